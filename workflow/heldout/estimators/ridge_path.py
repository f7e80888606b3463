"""Ridge fits: the summed negative log-likelihood plus λ × ½‖β‖², with a free intercept."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import helmert

from heldout.blocks import row_blocks, sum_blocks
from heldout.design.matrix import Matrix
from heldout.design.scaling import refuse_overflow
from heldout.errors import HeldoutError
from heldout.estimators.basis import ROUNDING
from heldout.estimators.likelihood import Likelihood, Point, weighted_products
from heldout.estimators.linear_algebra import cholesky, triangular_inverse
from heldout.estimators.newton import minimise
from heldout.estimators.quasi_newton import DenseProblem, SparseProblem
from heldout.families import Distribution, Family, Observed
from heldout.language.values import Floats

MOST_NEWTON_PARAMETERS = 1000
MOST_CELLS = 250_000_000
MOST_DENSE_COLUMNS = 8000
CACHED_CELLS = 10_000_000


def moments(matrix: Matrix, sparse: Any, weights: Floats) -> tuple[Floats, Floats]:
    """Returns each column's weighted mean (0 without an intercept), and its root mean square about that."""
    total_weight = weights.sum()
    is_centred = matrix.encoding.intercept
    if sparse is not None:
        centre = weights @ sparse / total_weight if is_centred else np.zeros(matrix.width)
        cell_weights = np.repeat(weights, np.diff(sparse.indptr))
        deviations = sparse.data - centre[sparse.indices]
        squares = np.bincount(sparse.indices, cell_weights * deviations**2, matrix.width)
        weight_of_zeros = total_weight - np.bincount(sparse.indices, cell_weights, matrix.width)
        return centre, np.sqrt((squares + np.maximum(weight_of_zeros, 0) * centre**2) / total_weight)
    shift = matrix.block(matrix.blocks[0]).mean(axis=0) if is_centred else np.zeros(matrix.width)

    def sums(rows: slice) -> tuple[Floats, Floats]:
        shifted = matrix.block(rows)
        shifted -= shift
        with np.errstate(over="ignore"):
            return weights[rows] @ shifted, weights[rows] @ np.square(shifted, out=shifted)

    total, squares = sum_blocks(sums, matrix.blocks)
    if not is_centred:
        return shift, np.sqrt(squares / total_weight)
    mean = total / total_weight
    return shift + mean, np.sqrt(np.maximum(squares / total_weight - mean**2, 0))


class RidgePath:
    """One design, solved for one strength after another, each from the solution before."""

    def __init__(self, matrix: Matrix, family: Family, observed: Observed, standardize: bool) -> None:
        self.matrix, self.family, self.observed = matrix, family, observed
        self.free = int(matrix.encoding.intercept)
        rows, width = len(matrix), matrix.width
        few = width * family.outputs <= MOST_NEWTON_PARAMETERS
        if not (few or matrix.has_words) and (
            rows * width > MOST_CELLS or min(rows, width) > MOST_DENSE_COLUMNS
        ):
            raise HeldoutError(
                f"a design of {rows:,} rows and {width:,} columns is too large for memory: "
                f"{matrix.encoding.describe_widest()}."
            )
        sparse = matrix.sparse_block(slice(None)) if matrix.has_words and not few else None
        self.centre, spread = moments(matrix, sparse, np.ones(rows))
        refuse_overflow(matrix, spread)
        self.spread = spread
        self.constant = spread <= ROUNDING * np.abs(self.centre)
        self.factor = np.where(
            self.constant, 0.0, 1 / np.where(self.constant, 1.0, spread) if standardize else 1.0
        )
        self.natural_strength = (
            rows * float(np.sum((spread * self.factor) ** 2)) / max(1, min(rows, width - self.free))
        )
        if family.scales_errors:
            self.natural_strength *= float(observed.weights.mean())  # The unit of precisions is arbitrary.
        self.centre[: self.free], self.factor[: self.free], self.constant[: self.free] = 0.0, 1.0, False
        # Every class is penalised alike: the fitted outputs are orthonormal contrasts between classes.
        self.contrasts = helmert(len(family.classes)) if family.is_multinomial else None
        self.mixing = None if self.contrasts is None else self.contrasts[:, 1:] - self.contrasts[:, :1]
        self.axes: Floats | None = None
        self.is_iterative = not few and (
            sparse is not None or min(rows, width) * family.outputs > MOST_NEWTON_PARAMETERS
        )
        self.estimator = "ridge by L-BFGS" if self.is_iterative else "ridge by Newton"
        self._solve = self._solver(sparse)
        self.latest: Floats | None = None

    def _block(self, rows: slice) -> Floats:
        block = self.matrix.block(rows)
        block -= self.centre
        block *= self.factor
        return block

    def _solver(self, sparse: Any) -> Callable[[float, Floats | None], Floats]:
        rows, width = len(self.matrix), self.matrix.width
        setting = (self.family, self.observed, self.free, self.mixing)
        if sparse is not None:
            return SparseProblem(sparse, self.centre, self.factor, *setting).solve
        working: Callable[[slice], Floats] = self._block
        if width > rows + self.free:
            # The solution lies in the span of the rows, which has few dimensions.
            whole = self._block(slice(0, rows))
            self.axes, triangle = np.linalg.qr(whole[:, self.free :].T)
            working, width = np.hstack([whole[:, : self.free], triangle.T]).__getitem__, rows + self.free
        if self.is_iterative:
            return DenseProblem(working, width, *setting).solve
        if rows * width <= CACHED_CELLS:
            working = working(slice(0, rows)).__getitem__
        likelihood = Likelihood(
            self.family, self.observed, working, row_blocks(rows, width), np.eye(width), self.mixing
        )
        return lambda strength, start: self._newton(likelihood, strength, start)

    def _newton(self, likelihood: Likelihood, strength: float, start: Floats | None) -> Floats:
        width = likelihood.transform.shape[1]
        penalty = np.tile(np.where(np.arange(width) < self.free, 0.0, strength), self.family.outputs)

        def at(coefficients: Floats) -> Point:
            point = likelihood.at(coefficients)
            return replace(
                point,
                loss=point.loss + float(penalty @ coefficients**2) / 2,
                score=point.score - penalty * coefficients,
                information=point.information + np.diag(penalty),
            )

        flat = self._level(width).T.ravel() if start is None else start.T.ravel()
        return likelihood.in_columns(minimise(at, at(flat), likelihood, rescale=True).coefficients)

    def posterior_root(self, fitted: Distribution, strength: float) -> tuple[Floats, float] | None:
        """With the penalty read as a normal prior, for one output at a dispersion of 1: a root of the
        covariance of the user's coefficients, and their effective number. None for a very wide design."""
        if self.matrix.width > MOST_NEWTON_PARAMETERS:
            return None

        def sums(rows: slice) -> tuple[Floats]:
            part = fitted[rows]
            return (weighted_products(self._block(rows), part.information().weighted(part.observed.weights)),)

        (information,) = sum_blocks(sums, self.matrix.blocks)
        penalty = np.where(np.arange(self.matrix.width) < self.free, 0.0, strength)
        if (upper := cholesky(information + np.diag(penalty))) is None:
            return None
        root = triangular_inverse(upper)
        effective = self.matrix.width - float(penalty @ (root**2).sum(axis=1))
        root = root * self.factor[:, None]
        root[: self.free] -= self.centre @ root
        return root, effective

    def _level(self, width: int) -> Floats:
        """A start with only the intercept set."""
        start = np.zeros((width, self.family.outputs))
        if self.mixing is None:
            start[: self.free] = np.mean(self.family.linked_response(self.observed) - self.observed.offset)
        return start

    def solve(self, strength: float) -> Floats:
        """Coefficients in the user's units. A categorical fit has a column for every class, summing to 0."""
        if self.latest is None and self.is_iterative:
            self.latest = self._level(
                self.matrix.width if self.axes is None else self.axes.shape[1] + self.free
            )
        self.latest = solution = self._solve(strength, self.latest)
        if self.axes is not None:
            solution = np.vstack([solution[: self.free], self.axes @ solution[self.free :]])
        coefficients = solution * self.factor[:, None]
        coefficients[: self.free] -= self.centre @ coefficients
        return coefficients if self.contrasts is None else coefficients @ self.contrasts
