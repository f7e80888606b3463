"""Ridge fits with too many coefficients for Newton's method, by preconditioned L-BFGS.

The preconditioner is an approximate inverse Cholesky factor of the information, made anew in each round
(Nocedal and Wright, 2006, chapter 7).
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import lapack

from heldout.blocks import map_blocks, row_blocks, sum_blocks
from heldout.errors import FitError
from heldout.estimators.penalised.path import SparseBlocks
from heldout.families import Distribution, Family, Observed
from heldout.language.values import Floats

Linear = Callable[[Floats], Floats]
# The search ends when the gain that is left, by the preconditioned score, is below this share of the loss.
GAIN_LEFT = 1e-10
# These are the steps of each round. The information changes most at first, so the early rounds are short.
ROUNDS = (8, 14, 120, 200, 500, 1000, 2000)
MEMORY = 20
SINGLE_PRECISION_ABOVE = 10_000_000
# The preconditioner of a dense design is taken from this many rows for each of its columns.
ROWS_A_COLUMN = 4


class Problem:
    def __init__(self, family: Family, observed: Observed, contrasts: Floats | None) -> None:
        self.family = family
        self.observed = observed
        self.contrasts = np.eye(1) if contrasts is None else contrasts

    def product(self, coefficients: Floats) -> Floats:
        raise NotImplementedError

    def loss_and_score(self, product: Floats, change: Floats) -> tuple[float, Floats]:
        """Evaluates a change of the coefficients that gave `product`, so that rounding shrinks with it."""
        raise NotImplementedError

    def preconditioner(self, information: Floats, penalty: Floats) -> tuple[Linear, Linear]:
        """Returns a map that makes each class's information about the identity, and its transpose."""
        raise NotImplementedError

    def _of_rows(self, product: Floats, observed: Observed) -> tuple[float, Floats]:
        fitted = Distribution.at(self.family, product, observed)
        with np.errstate(all="ignore"):
            return float(observed.weights @ fitted.deviance()) / 2, fitted.score() * observed.weights[:, None]

    def _row_information(self, product: Floats) -> tuple[Floats, Floats]:
        """Returns each row's information for each class alone, and the map from classes to the contrasts."""
        fitted = Distribution.at(self.family, product, self.observed)
        weights = self.observed.weights[:, None]
        if self.family.outputs == 1:
            return weights * fitted.information().diagonal * self.contrasts**2, np.eye(1)
        probabilities = fitted.probabilities()
        contrasts = np.column_stack([np.zeros(len(self.contrasts)), self.contrasts])
        contrasts -= contrasts.mean(axis=1, keepdims=True)
        return weights * probabilities * (1 - probabilities), contrasts.T

    def _round(self, start: Floats, penalty: Floats, steps: int) -> tuple[Floats, bool]:
        from scipy.optimize import minimize

        product = self.product(start @ self.contrasts)
        information, to_outputs = self._row_information(product)
        forward, backward = self.preconditioner(information, penalty)
        converged: list[Floats] = []

        def change_by(flat: Floats) -> Floats:
            return forward(flat.reshape(len(start), -1)) @ to_outputs

        def objective(flat: Floats) -> tuple[float, Floats]:
            change = change_by(flat)
            loss, score = self.loss_and_score(product, change @ self.contrasts)
            penalty_gradient = penalty[:, None] * (start + change)
            loss += float((penalty_gradient * (start + change)).sum()) / 2
            gradient = backward((penalty_gradient - score @ self.contrasts.T) @ to_outputs.T).ravel()
            if gradient @ gradient / 2 <= GAIN_LEFT * loss < np.inf:
                converged.append(start + change)
            return loss, gradient

        def stop_if_converged(_: Floats) -> None:
            if converged:
                raise StopIteration

        result = minimize(
            objective,
            np.zeros(len(start) * len(to_outputs)),
            jac=True,
            method="L-BFGS-B",
            callback=stop_if_converged,
            options={"maxiter": steps, "maxcor": MEMORY, "ftol": 0, "gtol": 0},
        )
        return (converged[-1], True) if converged else (start + change_by(result.x), False)

    def solve(self, penalty: Floats, start: Floats) -> Floats:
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
        rounded = coefficients.astype(self.precision)
        parts = map_blocks(lambda rows: self.matrix[rows] @ rounded, self.blocks)
        return np.asfortranarray(np.vstack(list(parts)), float)

    def loss_and_score(self, product: Floats, change: Floats) -> tuple[float, Floats]:
        rounded = change.astype(self.precision)

        def sums(rows: slice) -> tuple[float, Floats]:
            part = self.matrix[rows]
            loss, score = self._of_rows(product[rows] + part @ rounded, self.observed[rows])
            return loss, (score.T.astype(self.precision) @ part).T.astype(float)

        loss, score = sum_blocks(sums, self.blocks)
        return loss, score

    def _inverse_cholesky(self, weights: Floats, penalty: Floats) -> Any:
        """Estimates it from a systematic sample of the rows, drawn in proportion to their weights."""
        wanted = ROWS_A_COLUMN * len(penalty)
        chances: Any = weights > 0
        if len(weights) > 2 * wanted:
            chances = np.minimum(weights * (wanted / max(weights.sum(), 1e-300)), 1)
        rows = np.flatnonzero(np.diff(np.floor(np.cumsum(chances) + 0.5), prepend=0))
        weighted = self.matrix[rows] * np.sqrt(weights[rows] / chances[rows])[:, None].astype(self.precision)
        products = (weighted.T @ weighted).astype(float)
        # The extra diagonal covers the rounding of the products.
        rounding = 100 * np.finfo(self.precision).eps * np.diag(products)
        lower = np.linalg.cholesky(products + np.diag(penalty + rounding + 1e-30))
        return lapack.dtrtri(lower, lower=True)[0].astype(self.precision)

    def preconditioner(self, information: Floats, penalty: Floats) -> tuple[Linear, Linear]:
        classes = [slice(index, index + 1) for index in range(information.shape[1])]
        factors = list(
            map_blocks(lambda own: self._inverse_cholesky(information[:, own.start], penalty), classes)
        )

        def by_class(matrices: list[Any], columns: Floats) -> Floats:
            pairs = zip(matrices, columns.T.astype(self.precision, "C"), strict=True)
            return np.column_stack([matrix @ column for matrix, column in pairs]).astype(float)

        return partial(by_class, [factor.T for factor in factors]), partial(by_class, factors)


class SparseProblem(Problem):
    """Centring would fill the matrix, so it is done to the products instead."""

    def __init__(self, blocks: SparseBlocks, centre: Floats, factor: Floats, *setting: Any) -> None:
        super().__init__(*setting)
        self.blocks = blocks
        for _, part in self.blocks:
            part.data *= factor[part.indices]
        self.centre = centre * factor

    def product(self, coefficients: Floats) -> Floats:
        parts = [part @ coefficients for _, part in self.blocks]
        return np.asarray(np.vstack(parts) - self.centre @ coefficients)

    def loss_and_score(self, product: Floats, change: Floats) -> tuple[float, Floats]:
        product = product - self.centre @ change

        def sums(block: tuple[slice, Any]) -> tuple[float, Floats, Floats]:
            rows, part = block
            loss, score = self._of_rows(product[rows] + part @ change, self.observed[rows])
            return loss, part.T @ score, score.sum(axis=0)

        loss, score, total = sum_blocks(sums, self.blocks)
        return loss, score - np.outer(self.centre, total)

    def preconditioner(self, information: Floats, penalty: Floats) -> tuple[Linear, Linear]:
        def sums(block: tuple[slice, Any]) -> tuple[Floats, Floats]:
            rows, part = block
            return part.T @ information[rows], part.power(2).T @ information[rows]

        totals, squares = sum_blocks(sums, self.blocks)
        centre = self.centre[:, None]
        centred = squares - 2 * centre * totals + centre**2 * information.sum(axis=0)
        scale = 1 / np.sqrt(np.maximum(centred, 0) + penalty[:, None] + 1e-100)
        return (lambda step: scale * step), (lambda gradient: scale * gradient)
