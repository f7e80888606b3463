"""The likelihood of a GLM and its derivatives, as sums over blocks of rows.

The parameters are the coefficients of one output after another, and the loss is half the deviance.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from heldout.blocks import map_blocks, sum_blocks
from heldout.design.cells import RowsByCell
from heldout.design.matrix import DesignRows, dense
from heldout.estimators.solution import Evaluation
from heldout.families import Distribution, Family, Observed
from heldout.families.distribution import Information
from heldout.language.values import Floats
from heldout.linear_algebra import congruent, for_each_output


def by_output(block: DesignRows, weights: Floats) -> DesignRows:
    """Multiplies each row by each of its weights, and puts the products side by side."""
    if weights.shape[1] == 1:
        return sparse.diags_array(weights[:, 0]) @ block if sparse.issparse(block) else block * weights
    return (weights[:, :, None] * dense(block)[:, None, :]).reshape(len(weights), -1)


def weighted_products(block: DesignRows, information: Information) -> Floats:
    """Returns X′WX. With several outputs that is the sum of W ⊗ xx′, where W is a row's information."""
    if isinstance(block, RowsByCell):
        return block.cross_products(information.diagonal[:, 0])
    if information.off_diagonal is None:
        weighted = by_output(block, np.sqrt(information.diagonal))
        return dense(weighted.T @ weighted)
    block = dense(block)
    weighted = by_output(block, information.off_diagonal)
    products = -(weighted.T @ weighted)
    diagonal_blocks = by_output(block, information.diagonal).T @ block
    width = block.shape[1]
    for output in range(information.diagonal.shape[1]):
        own = slice(output * width, (output + 1) * width)
        products[own, own] = diagonal_blocks[own]
    return np.asarray(products)


@dataclass(frozen=True)
class Likelihood:
    """Its design matrix is `working(rows) @ transform`."""

    family: Family
    observed: Observed
    working: Callable[[slice], DesignRows]
    blocks: list[slice]
    transform: Any
    contrasts: Floats | None = None
    """If given, the outputs are these combinations of the fitted linear predictors."""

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
        if self.family.has_likelihood and not self.family.has_free_dispersion:
            return 1.0
        with np.errstate(all="ignore"):
            level = self.family.link(np.array([self._mean_response]))
            information = Distribution(self.family, level, Observed.of(np.ones(1))).information().diagonal
        return float(np.nan_to_num(information[0, 0])) * self.predictor_unit**2 or 1.0

    def in_columns(self, parameters: Floats) -> Floats:
        return parameters.reshape(self.family.outputs, -1).T

    @cached_property
    def _to_working(self) -> Any:
        if self.contrasts is None:
            return for_each_output(self.transform, self.family.outputs)
        return np.kron(self.contrasts.T, self.transform)

    def distribution(self, parameters: Floats) -> Distribution:
        coefficients = self.in_columns(self._to_working @ parameters)
        product = np.empty((len(self.observed), self.family.outputs))
        parts = map_blocks(lambda rows: self.working(rows) @ coefficients, self.blocks)
        for rows, part in zip(self.blocks, parts, strict=True):
            product[rows] = part
        return Distribution.at(self.family, product, self.observed)

    def at(self, parameters: Floats, expected: bool = False) -> Evaluation:
        """The information is the one for Newton's method, unless the `expected` one is asked for."""
        coefficients = self.in_columns(self._to_working @ parameters)

        def sums(rows: slice) -> tuple[Any, ...]:
            block = self.working(rows)
            observed = self.observed[rows]
            with np.errstate(all="ignore"):
                fitted = Distribution.at(self.family, block @ coefficients, observed)
                score, information = (
                    (fitted.score(), fitted.information()) if expected else fitted.derivatives()
                )
                return (
                    (observed.weights * fitted.deviance()).sum() / 2,
                    ((observed.weights * score.T) @ block).ravel(),
                    weighted_products(block, information.weighted(observed.weights)),
                )

        with np.errstate(all="ignore"):
            loss, score, information = sum_blocks(sums, self.blocks)
            score = self._to_working.T @ score
            information = congruent(information, self._to_working)
        return Evaluation(parameters, float(loss), score, information)

    def within(self, directions: Any) -> "Likelihood":
        """Returns the likelihood of the smaller model that has only these directions."""
        transform = self.transform @ directions
        height, width = transform.shape
        if 3 * width > height:
            return replace(self, transform=transform)
        # With few directions left, it is cheaper to transform each block than to sum over all its columns.
        return replace(self, working=lambda rows: self.working(rows) @ transform, transform=np.eye(width))
