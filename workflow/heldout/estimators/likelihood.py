"""A likelihood and its derivatives, as sums over blocks of rows.

Coefficients are flat, with one output after another.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from heldout.blocks import map_blocks, sum_blocks
from heldout.design.matrix import DesignRows, dense
from heldout.estimators.linear_algebra import congruent, for_each_output
from heldout.families import Distribution, Family, Observed
from heldout.families.base import Curvature
from heldout.language.values import Floats


@dataclass(frozen=True)
class Point:
    """Half the deviance at some coefficients, with the score and the information there."""

    coefficients: Floats
    loss: float
    score: Floats
    information: Floats

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.loss) and np.isfinite(self.information).all())


def by_output(block: DesignRows, weights: Floats) -> DesignRows:
    """Each row times each of its weights, side by side."""
    if weights.shape[1] == 1:
        return sparse.diags_array(weights[:, 0]) @ block if sparse.issparse(block) else block * weights
    return (weights[:, :, None] * dense(block)[:, None, :]).reshape(len(weights), -1)


def weighted_products(block: DesignRows, curvature: Curvature) -> Floats:
    """Σ W ⊗ x x′, where W is each row's curvature."""
    if curvature.factor is None:
        rooted = by_output(block, np.sqrt(curvature.diagonal))
        return dense(rooted.T @ rooted)
    block, spread = dense(block), by_output(block, curvature.factor)
    products, width = -(spread.T @ spread), block.shape[1]
    for output, weights in enumerate(curvature.diagonal.T):
        own = slice(output * width, (output + 1) * width)
        products[own, own] = (block.T * weights) @ block
    return np.asarray(products)


@dataclass(frozen=True)
class Likelihood:
    """Over coefficients of the columns `working(rows) @ transform`."""

    family: Family
    observed: Observed
    working: Callable[[slice], DesignRows]
    blocks: list[slice]
    transform: Any
    mixing: Floats | None = None
    """The outputs are these combinations of the fitted ones."""

    @property
    def size(self) -> int:
        return int(self.transform.shape[1]) * self.family.outputs

    @cached_property
    def _mean_response(self) -> float:
        return float(np.abs(self.observed.y / self.observed.trials).mean()) or 1.0

    @property
    def predictor_unit(self) -> float:
        """The usual size of a linear predictor, which under the identity link has the response's unit."""
        return self._mean_response if self.family.link.effect == "difference" else 1.0

    @cached_property
    def deviance_unit(self) -> float:
        """The usual size of a row's unweighted deviance, which a free dispersion leaves to the response's
        unit. Tolerances are shares of it, so that this unit changes no result."""
        if self.family.has_likelihood and not self.family.scales_errors:
            return 1.0
        with np.errstate(all="ignore"):
            level = self.family.link(np.array([self._mean_response]))
            information = self.family.distribution(level, Observed.of(np.ones(1))).information().diagonal
        return float(np.nan_to_num(information[0, 0])) * self.predictor_unit**2 or 1.0

    def in_columns(self, coefficients: Floats) -> Floats:
        return coefficients.reshape(self.family.outputs, -1).T

    @cached_property
    def _to_working(self) -> Any:
        if self.mixing is None:
            return for_each_output(self.transform, self.family.outputs)
        return np.kron(self.mixing.T, self.transform)

    def distribution(self, coefficients: Floats) -> Distribution:
        """Of every row."""
        own = self.in_columns(self._to_working @ coefficients)
        product = np.empty((len(self.observed), self.family.outputs))
        parts = map_blocks(lambda rows: self.working(rows) @ own, self.blocks)
        for rows, part in zip(self.blocks, parts, strict=True):
            product[rows] = part
        return self.family.distribution(self.observed.linear_predictor(product), self.observed)

    def at(self, coefficients: Floats, expected: bool = False) -> Point:
        own = self.in_columns(self._to_working @ coefficients)

        def sums(rows: slice) -> tuple[Any, ...]:
            block, observed = self.working(rows), self.observed[rows]
            with np.errstate(all="ignore"):
                fitted = self.family.distribution(observed.linear_predictor(block @ own), observed)
                score, curvature = (
                    (fitted.score(), fitted.information()) if expected else fitted.derivatives()
                )
                return (
                    (observed.weights * fitted.deviance()).sum() / 2,
                    ((observed.weights * score.T) @ block).ravel(),
                    weighted_products(block, curvature.weighted(observed.weights)),
                )

        with np.errstate(all="ignore"):
            loss, score, information = sum_blocks(sums, self.blocks)
            score, information = self._to_working.T @ score, congruent(information, self._to_working)
        return Point(coefficients, float(loss), score, information)

    def within(self, directions: Any) -> "Likelihood":
        transform = self.transform @ directions
        height, width = transform.shape
        if 2 * width > height:
            return replace(self, transform=transform)
        # With few directions left, it is cheaper to transform each block than to sum over all its columns.
        return replace(self, working=lambda rows: self.working(rows) @ transform, transform=np.eye(width))
