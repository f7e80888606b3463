"""Ridge fits (Hoerl and Kennard, 1970), which minimise the summed negative log-likelihood plus λ‖β‖² / 2."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import helmert

from heldout.blocks import map_blocks, row_blocks, sum_blocks
from heldout.errors import HeldoutError
from heldout.estimators.glm.likelihood import Likelihood, weighted_products
from heldout.estimators.glm.newton import minimise
from heldout.estimators.penalised.path import Path, SparseBlocks
from heldout.estimators.penalised.quasi_newton import DenseProblem, SparseProblem
from heldout.estimators.task import Design
from heldout.families import Distribution
from heldout.language.values import Floats
from heldout.linear_algebra import cholesky, triangular_inverse

MOST_NEWTON_PARAMETERS = 1000
MOST_CELLS = 250_000_000
MOST_DENSE_COLUMNS = 8000
CACHED_CELLS = 10_000_000
SPARSE_CELLS_A_ROW = 64
# The strengths that cross-validation tries, as multiples of the mean nonzero eigenvalue of X′X.
RELATIVE_STRENGTHS = 10.0 ** np.arange(2, -6.5, -0.5)


class Ridge(Path):
    def __init__(self, design: Design, standardize: bool) -> None:
        matrix = design.matrix
        family = design.family
        rows = len(matrix)
        is_narrow = matrix.width * family.outputs <= MOST_NEWTON_PARAMETERS
        is_too_large = rows * matrix.width > MOST_CELLS or min(rows, matrix.width) > MOST_DENSE_COLUMNS
        if is_too_large and not (is_narrow or matrix.has_words):
            raise HeldoutError(
                f"a design of {rows:,} rows and {matrix.width:,} columns is too large for memory: "
                f"{matrix.encoding.describe_widest()}."
            )
        blocks = row_blocks(rows, SPARSE_CELLS_A_ROW) if matrix.has_words and not is_narrow else []
        sparse = list(zip(blocks, map_blocks(matrix.sparse_block, blocks), strict=True))
        super().__init__(design, sparse, np.ones(rows), standardize)
        # Every class is penalised alike, so what is fitted are orthonormal contrasts between classes.
        self.helmert = helmert(len(family.classes)) if family.is_multinomial else None
        self.contrasts = None if self.helmert is None else self.helmert[:, 1:] - self.helmert[:, :1]
        self.row_space: Floats | None = None
        self.is_iterative = bool(sparse) or min(rows, matrix.width) * family.outputs > MOST_NEWTON_PARAMETERS
        self.estimator = "ridge by L-BFGS" if self.is_iterative else "ridge by Newton"
        self._minimise = self._optimiser(sparse)
        width = matrix.width if self.row_space is None else self.intercepts + self.row_space.shape[1]
        self.latest = np.zeros((width, family.outputs))
        if self.contrasts is None:
            self.latest[: self.intercepts] = np.mean(
                family.linked_response(self.observed) - self.observed.offset
            )

    def _block(self, rows: slice) -> Floats:
        block = self.matrix.block(rows)
        block -= self.centre
        block *= self.multiplier
        return block

    def _optimiser(self, sparse: SparseBlocks) -> Callable[[Floats, Floats], Floats]:
        """Returns a function from each column's penalty and the starting values to the optimum."""
        rows = len(self.matrix)
        width = self.matrix.width
        setting = (self.family, self.observed, self.contrasts)
        if sparse:
            return SparseProblem(sparse, self.centre, self.multiplier, *setting).solve
        working: Callable[[slice], Floats] = self._block
        if width > rows + self.intercepts:
            # The solution lies in the span of the rows, which has few dimensions.
            whole = self._block(slice(0, rows))
            self.row_space, upper = np.linalg.qr(whole[:, self.intercepts :].T)
            working = np.hstack([whole[:, : self.intercepts], upper.T]).__getitem__
            width = rows + self.intercepts
        if self.is_iterative:
            return DenseProblem(working, width, *setting).solve
        if rows * width <= CACHED_CELLS:
            working = working(slice(0, rows)).__getitem__
        likelihood = Likelihood(
            self.family, self.observed, working, row_blocks(rows, width), np.eye(width), self.contrasts
        )

        def by_newton(penalty: Floats, start: Floats) -> Floats:
            optimum = minimise(likelihood, start.T.ravel(), np.tile(penalty, self.family.outputs))
            return likelihood.in_columns(optimum.parameters)

        return by_newton

    def _penalty(self, strength: float, width: int) -> Floats:
        return np.where(np.arange(width) < self.intercepts, 0.0, strength)

    def usual_strengths(self) -> Floats:
        rows = len(self.matrix)
        variances = (self.sd * self.multiplier)[self.intercepts :] ** 2
        eigenvalue = rows * float(variances.sum()) / max(1, min(rows, len(variances)))
        if self.family.has_free_dispersion:
            eigenvalue *= float(self.observed.weights.mean())  # The unit of precisions is arbitrary.
        # Weak penalties are slow and seldom useful where the fit is iterative.
        relative = RELATIVE_STRENGTHS[2:-4:2] if self.is_iterative else RELATIVE_STRENGTHS
        return np.asarray(relative * (eigenvalue or 1.0))

    def solve(self, strength: float) -> Floats:
        self.latest = self._minimise(self._penalty(strength, len(self.latest)), self.latest)
        solution = self.latest
        if self.row_space is not None:
            solution = np.vstack([solution[: self.intercepts], self.row_space @ solution[self.intercepts :]])
        coefficients = self.to_user(solution)
        return coefficients if self.helmert is None else coefficients @ self.helmert

    def posterior(self, fitted: Distribution, strength: float) -> tuple[Floats, float] | None:
        """The penalty is read as a normal prior."""
        width = self.matrix.width
        if width > MOST_NEWTON_PARAMETERS:
            return None

        def sums(rows: slice) -> tuple[Floats]:
            part = fitted[rows]
            return (weighted_products(self._block(rows), part.information().weighted(part.observed.weights)),)

        (information,) = sum_blocks(sums, self.matrix.blocks)
        penalty = self._penalty(strength, width)
        upper = cholesky(information + np.diag(penalty))
        if upper is None:
            return None
        factor = triangular_inverse(upper)
        return self.to_user(factor), width - float(penalty @ (factor**2).sum(axis=1))
