"""Ridge fits with too many coefficients for Newton's method: L-BFGS in whitened coordinates."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from heldout.blocks import map_blocks, row_blocks, sum_blocks
from heldout.errors import FitError
from heldout.language.values import Floats
from heldout.models.families import Family, Observed
from heldout.models.newton import by_row

Linear = Callable[[Floats], Floats]
# The search ends when the gain that is left, by the whitened score, is below this share of the loss.
GAIN_LEFT = 1e-9
# The curvature changes most at first, so the early rounds are short.
ROUNDS = (6, 12, 60, 200, 500, 1000, 2000)
MEMORY = 20
SINGLE_PRECISION_ABOVE = 10_000_000


class Problem:
    def __init__(self, family: Family, observed: Observed, free: int, mixing: Floats | None) -> None:
        self.family, self.observed, self.free = family, observed, free
        self.mixing = np.eye(1) if mixing is None else mixing

    def loss_and_score(self, coefficients: Floats) -> tuple[float, Floats]:
        raise NotImplementedError

    def whitening(self, coefficients: Floats, penalty: Floats) -> tuple[Linear, Linear]:
        """A map under which the curvature here is about 1 in every direction, and its transpose."""
        raise NotImplementedError

    def _eta(self, product: Any, observed: Observed) -> Floats:
        return np.asarray(product[:, 0] + observed.offset if product.shape[1] == 1 else product, dtype=float)

    def _of_rows(self, product: Any, observed: Observed) -> tuple[float, Floats]:
        eta = self._eta(product, observed)
        with np.errstate(all="ignore"):
            score = by_row(observed.weights, self.family.score(eta, observed)).reshape(len(eta), -1)
            return float((observed.weights * self.family.deviance(eta, observed)).sum()) / 2, score

    def _curvature(self, product: Any, observed: Observed) -> Floats:
        """Of each row, averaged over the fitted outputs."""
        information = self.family.information(self._eta(product, observed), observed)
        outputs = self.family.outputs
        mixed = information.reshape(-1, outputs**2) @ (self.mixing.T @ self.mixing).ravel()
        return np.asarray(observed.weights * np.maximum(mixed, 0) / outputs)

    def _round(self, start: Floats, penalty: Floats, steps: int) -> tuple[Floats, bool]:
        from scipy.optimize import minimize

        forward, backward = self.whitening(start, penalty)
        converged: list[Floats] = []

        def objective(flat: Floats) -> tuple[float, Floats]:
            coefficients = start + forward(flat.reshape(start.shape))
            loss, score = self.loss_and_score(coefficients @ self.mixing)
            pull = penalty[:, None] * coefficients
            loss += float((pull * coefficients).sum()) / 2
            slope = backward(pull - score @ self.mixing.T).ravel()
            if slope @ slope / 2 <= GAIN_LEFT * loss < np.inf:
                converged.append(coefficients)
            return loss, slope

        def stop_if_converged(_: Floats) -> None:
            if converged:
                raise StopIteration

        options = {"maxiter": steps, "maxcor": MEMORY, "ftol": 0, "gtol": 0}
        found = minimize(
            objective,
            np.zeros(start.size),
            jac=True,
            method="L-BFGS-B",
            callback=stop_if_converged,
            options=options,
        )
        return (converged[-1], True) if converged else (start + forward(found.x.reshape(start.shape)), False)

    def solve(self, strength: float, start: Floats | None) -> Floats:
        assert start is not None
        penalty = strength * (np.arange(len(start)) >= self.free).astype(float)
        for steps in ROUNDS:
            start, converged = self._round(start, penalty, steps)
            if converged:
                return start
        raise FitError(f"the score is still not 0 after {sum(ROUNDS):,} L-BFGS steps. Try a stronger penalty")


class DenseProblem(Problem):
    def __init__(self, working: Callable[[slice], Floats], width: int, *setting: Any) -> None:
        super().__init__(*setting)
        rows = len(self.observed)
        # Reading the design from memory is most of the cost, and single precision halves it.
        self.precision = np.float32 if rows * width > SINGLE_PRECISION_ABOVE else np.float64
        self.blocks = row_blocks(rows, width // 4)
        parts = map_blocks(lambda block: np.ascontiguousarray(working(block), self.precision), self.blocks)
        self.parts = {block.start: part for block, part in zip(self.blocks, parts, strict=True)}

    def loss_and_score(self, coefficients: Floats) -> tuple[float, Floats]:
        narrow = np.ascontiguousarray(coefficients.T, self.precision)

        def sums(rows: slice) -> tuple[float, Floats]:
            part = self.parts[rows.start]
            loss, score = self._of_rows((narrow @ part.T).T, self.observed[rows])
            return loss, (score.T.astype(self.precision) @ part).T.astype(float)

        loss, score = sum_blocks(sums, self.blocks)
        return loss, score

    def whitening(self, coefficients: Floats, penalty: Floats) -> tuple[Linear, Linear]:
        narrow = (coefficients @ self.mixing).astype(self.precision)

        def sums(rows: slice) -> tuple[Floats]:
            part = self.parts[rows.start]
            rooted = part * np.sqrt(self._curvature(part @ narrow, self.observed[rows]))[:, None].astype(
                self.precision
            )
            return ((rooted.T @ rooted).astype(float),)

        (products,) = sum_blocks(sums, self.blocks)
        # The extra diagonal covers the rounding of the products.
        rounding = 100 * np.finfo(self.precision).eps * np.diag(products)
        triangle = np.linalg.cholesky(products + np.diag(penalty + rounding + 1e-100))
        inverse = solve_triangular(triangle, np.eye(len(triangle)), lower=True)
        return (lambda step: inverse.T @ step), (lambda slope: inverse @ slope)


class SparseProblem(Problem):
    """Centring would fill the matrix, so it is done to the products instead."""

    def __init__(self, matrix: Any, centre: Floats, factor: Floats, *setting: Any) -> None:
        super().__init__(*setting)
        self.matrix = matrix.copy()
        self.matrix.data *= factor[matrix.indices]
        self.centre = centre * factor

    def _product(self, coefficients: Floats) -> Floats:
        return np.asarray(self.matrix @ coefficients - self.centre @ coefficients)

    def loss_and_score(self, coefficients: Floats) -> tuple[float, Floats]:
        loss, score = self._of_rows(self._product(coefficients), self.observed)
        return loss, self.matrix.T @ score - np.outer(self.centre, score.sum(axis=0))

    def whitening(self, coefficients: Floats, penalty: Floats) -> tuple[Linear, Linear]:
        curvature = self._curvature(self._product(coefficients @ self.mixing), self.observed)
        squares = curvature @ self.matrix.power(2) - 2 * self.centre * (curvature @ self.matrix)
        diagonal = np.maximum(squares + self.centre**2 * curvature.sum(), 0) + penalty + 1e-100
        scale = 1 / np.sqrt(diagonal)[:, None]
        return (lambda step: scale * step), (lambda slope: scale * slope)
