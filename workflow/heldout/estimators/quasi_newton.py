"""Ridge fits with too many coefficients for Newton's method: L-BFGS in whitened coordinates."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import lapack

from heldout.blocks import map_blocks, row_blocks, sum_blocks
from heldout.errors import FitError
from heldout.families import Distribution, Family, Observed
from heldout.language.values import Floats

Linear = Callable[[Floats], Floats]
# The search ends when the gain that is left, by the whitened score, is below this share of the loss.
GAIN_LEFT = 1e-10
# Each round whitens anew. The curvature changes most at first, so the early rounds are short.
ROUNDS = (8, 14, 120, 200, 500, 1000, 2000)
MEMORY = 20
SINGLE_PRECISION_ABOVE = 10_000_000
# The curvature that whitens a dense design is taken from this many rows for each of its columns.
ROWS_A_COLUMN = 4


class Problem:
    def __init__(self, family: Family, observed: Observed, free: int, mixing: Floats | None) -> None:
        self.family, self.observed, self.free = family, observed, free
        self.mixing = np.eye(1) if mixing is None else mixing

    def product(self, coefficients: Floats) -> Floats:
        raise NotImplementedError

    def loss_and_score(self, product: Floats, change: Floats) -> tuple[float, Floats]:
        """After a change of the coefficients that gave `product`. Rounding then shrinks with the change."""
        raise NotImplementedError

    def whitening(self, curvature: Floats, penalty: Floats) -> tuple[Linear, Linear]:
        """A map, for each column of row weights, under which the curvature is about 1; and its transpose."""
        raise NotImplementedError

    def _fitted(self, product: Floats, observed: Observed) -> Distribution:
        return self.family.distribution(observed.linear_predictor(product), observed)

    def _of_rows(self, product: Floats, observed: Observed) -> tuple[float, Floats]:
        fitted = self._fitted(product, observed)
        with np.errstate(all="ignore"):
            return float(observed.weights @ fitted.deviance()) / 2, fitted.score() * observed.weights[:, None]

    def _curvature(self, product: Floats) -> tuple[Floats, Floats]:
        """Each row's, for each class by itself; and the map from those classes to the fitted outputs."""
        fitted, weights = self._fitted(product, self.observed), self.observed.weights[:, None]
        if self.family.outputs == 1:
            return weights * fitted.information().diagonal * self.mixing**2, np.eye(1)
        probabilities = fitted.probabilities()
        contrasts = np.column_stack([np.zeros(len(self.mixing)), self.mixing])
        contrasts -= contrasts.mean(axis=1, keepdims=True)
        return weights * probabilities * (1 - probabilities), contrasts.T

    def _round(self, start: Floats, penalty: Floats, steps: int) -> tuple[Floats, bool]:
        from scipy.optimize import minimize

        product = self.product(start @ self.mixing)
        curvature, to_outputs = self._curvature(product)
        forward, backward = self.whitening(curvature, penalty)
        converged: list[Floats] = []

        def change_by(flat: Floats) -> Floats:
            return forward(flat.reshape(len(start), -1)) @ to_outputs

        def objective(flat: Floats) -> tuple[float, Floats]:
            change = change_by(flat)
            loss, score = self.loss_and_score(product, change @ self.mixing)
            pull = penalty[:, None] * (start + change)
            loss += float((pull * (start + change)).sum()) / 2
            slope = backward((pull - score @ self.mixing.T) @ to_outputs.T).ravel()
            if slope @ slope / 2 <= GAIN_LEFT * loss < np.inf:
                converged.append(start + change)
            return loss, slope

        def stop_if_converged(_: Floats) -> None:
            if converged:
                raise StopIteration

        found = minimize(
            objective,
            np.zeros(len(start) * len(to_outputs)),
            jac=True,
            method="L-BFGS-B",
            callback=stop_if_converged,
            options={"maxiter": steps, "maxcor": MEMORY, "ftol": 0, "gtol": 0},
        )
        return (converged[-1], True) if converged else (start + change_by(found.x), False)

    def solve(self, strength: float, start: Floats | None) -> Floats:
        assert start is not None
        penalty = np.where(np.arange(len(start)) < self.free, 0.0, strength)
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
        self.matrix = np.empty((rows, width), self.precision)
        self.blocks = row_blocks(rows, width // 8)

        def fill(block: slice) -> None:
            self.matrix[block] = working(block)

        list(map_blocks(fill, row_blocks(rows, width)))

    def product(self, coefficients: Floats) -> Floats:
        narrow = coefficients.astype(self.precision)
        parts = map_blocks(lambda rows: self.matrix[rows] @ narrow, self.blocks)
        return np.asfortranarray(np.vstack(list(parts)), float)

    def loss_and_score(self, product: Floats, change: Floats) -> tuple[float, Floats]:
        narrow = change.astype(self.precision)

        def sums(rows: slice) -> tuple[float, Floats]:
            part = self.matrix[rows]
            loss, score = self._of_rows(product[rows] + part @ narrow, self.observed[rows])
            return loss, (score.T.astype(self.precision) @ part).T.astype(float)

        loss, score = sum_blocks(sums, self.blocks)
        return loss, score

    def _inverse_root(self, weights: Floats, penalty: Floats) -> Any:
        """From a systematic sample of the rows, each drawn in proportion to its weight."""
        wanted = ROWS_A_COLUMN * len(penalty)
        chances = (
            np.minimum(weights * (wanted / max(weights.sum(), 1e-300)), 1)
            if len(weights) > 2 * wanted
            else weights > 0
        )
        rows = np.flatnonzero(np.diff(np.floor(np.cumsum(chances) + 0.5), prepend=0))
        rooted = self.matrix[rows] * np.sqrt(weights[rows] / chances[rows])[:, None].astype(self.precision)
        products = (rooted.T @ rooted).astype(float)
        # The extra diagonal covers the rounding of the products.
        rounding = 100 * np.finfo(self.precision).eps * np.diag(products)
        triangle = np.linalg.cholesky(products + np.diag(penalty + rounding + 1e-30))
        return lapack.dtrtri(triangle, lower=True)[0].astype(self.precision)

    def whitening(self, curvature: Floats, penalty: Floats) -> tuple[Linear, Linear]:
        classes = [slice(index, index + 1) for index in range(curvature.shape[1])]
        roots = list(map_blocks(lambda one: self._inverse_root(curvature[:, one.start], penalty), classes))

        def each(maps: list[Any]) -> Linear:
            return lambda columns: np.column_stack(
                [
                    one @ column
                    for one, column in zip(maps, columns.T.astype(self.precision, "C"), strict=True)
                ]
            ).astype(float)

        return each([root.T for root in roots]), each(roots)


class SparseProblem(Problem):
    """Centring would fill the matrix, so it is done to the products instead."""

    def __init__(self, matrix: Any, centre: Floats, factor: Floats, *setting: Any) -> None:
        super().__init__(*setting)
        self.matrix = matrix.copy()
        self.matrix.data *= factor[matrix.indices]
        self.squares = self.matrix.power(2)
        self.centre = centre * factor

    def product(self, coefficients: Floats) -> Floats:
        return np.asarray(self.matrix @ coefficients - self.centre @ coefficients)

    def loss_and_score(self, product: Floats, change: Floats) -> tuple[float, Floats]:
        loss, score = self._of_rows(product + self.product(change), self.observed)
        return loss, self.matrix.T @ score - np.outer(self.centre, score.sum(axis=0))

    def whitening(self, curvature: Floats, penalty: Floats) -> tuple[Linear, Linear]:
        centre = self.centre[:, None]
        squares = self.squares.T @ curvature - 2 * centre * (self.matrix.T @ curvature)
        diagonal = np.maximum(squares + centre**2 * curvature.sum(axis=0), 0) + penalty[:, None] + 1e-100
        scale = 1 / np.sqrt(diagonal)
        return (lambda step: scale * step), (lambda slope: scale * slope)
