"""What ridge and lasso fits share: standardised columns, solved for one strength after another."""

from typing import Any

import numpy as np

from heldout.blocks import sum_blocks
from heldout.design.matrix import DesignMatrix
from heldout.design.scaling import refuse_overflow
from heldout.estimators.basis import ROUNDING
from heldout.estimators.task import Design
from heldout.families import Distribution
from heldout.language.values import Floats


def _moments(matrix: DesignMatrix, sparse: Any, weights: Floats) -> tuple[Floats, Floats]:
    """Returns each column's weighted mean (0 without an intercept), and its root mean square about that."""
    total_weight = weights.sum()
    is_centred = matrix.encoding.intercept
    if sparse is not None:
        centre = weights @ sparse / total_weight if is_centred else np.zeros(matrix.width)
        cell_weights = np.repeat(weights, np.diff(sparse.indptr))
        squares = np.bincount(
            sparse.indices, (centre[sparse.indices] - sparse.data) ** 2 * cell_weights, matrix.width
        )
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


class Path:
    """Each strength is solved from the solution at the one before. The intercept is never penalised."""

    estimator: str

    def __init__(self, design: Design, sparse: Any, weights: Floats, standardize: bool) -> None:
        """`sparse` is the design matrix, if it is held that way, and `weights` are those of its moments."""
        self.matrix = design.matrix
        self.family = design.family
        self.observed = design.observed
        self.intercepts = int(self.matrix.encoding.intercept)
        self.centre, self.sd = _moments(self.matrix, sparse, weights)
        refuse_overflow(self.matrix, self.sd)
        self.is_constant = self.sd <= ROUNDING * np.abs(self.centre)
        self.multiplier = 1 / np.where(self.is_constant, np.inf, self.sd if standardize else 1.0)
        self.is_constant[: self.intercepts] = False
        self.centre[: self.intercepts] = 0.0
        self.multiplier[: self.intercepts] = 1.0

    def to_user(self, coefficients: Floats) -> Floats:
        """Takes the coefficients of the centred and multiplied columns to those of the user's columns."""
        coefficients = coefficients * self.multiplier[:, None]
        coefficients[: self.intercepts] -= self.centre @ coefficients
        return coefficients

    def usual_strengths(self) -> Floats:
        """Returns the strengths that cross-validation tries unless it is given some."""
        raise NotImplementedError

    def solve(self, strength: float) -> Floats:
        """Returns the user's coefficients, with one column or, for several classes, one for each."""
        raise NotImplementedError

    def posterior(self, fitted: Distribution, strength: float) -> tuple[Floats, float] | None:
        """Returns a Cholesky factor of the coefficients' covariance at a dispersion of 1, and their effective
        number. It returns None where they are too many."""
        raise NotImplementedError
