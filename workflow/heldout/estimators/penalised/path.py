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

SparseBlocks = list[tuple[slice, Any]]
"""A sparse design matrix, as blocks of rows with their places."""


def _sparse_moments(blocks: SparseBlocks, weights: Floats, is_centred: bool) -> tuple[Floats, Floats]:
    total_weight = weights.sum()
    (total,) = sum_blocks(lambda block: (weights[block[0]] @ block[1],), blocks)
    centre = total / total_weight if is_centred else np.zeros(len(total))

    def sums(block: tuple[slice, Any]) -> tuple[Any, ...]:
        rows, part = block
        cell_weights = np.repeat(weights[rows], np.diff(part.indptr))
        squares = (centre[part.indices] - part.data) ** 2 * cell_weights
        return tuple(np.bincount(part.indices, values, len(centre)) for values in (squares, cell_weights))

    squares, weight_of_cells = sum_blocks(sums, blocks)
    weight_of_zeros = np.maximum(total_weight - weight_of_cells, 0)
    return centre, np.sqrt((squares + weight_of_zeros * centre**2) / total_weight)


def _moments(matrix: DesignMatrix, sparse: SparseBlocks, weights: Floats) -> tuple[Floats, Floats]:
    """Returns each column's weighted mean (0 without an intercept), and its root mean square about that."""
    total_weight = weights.sum()
    is_centred = matrix.encoding.intercept
    if sparse:
        return _sparse_moments(sparse, weights, is_centred)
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

    def __init__(self, design: Design, sparse: SparseBlocks, weights: Floats, standardize: bool) -> None:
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
