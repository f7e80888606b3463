"""Centring and scaling a design's columns, so that their units and origins cost no digits."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from heldout.design.matrix import DesignMatrix, DesignRows
from heldout.errors import HeldoutError
from heldout.language.values import Floats

SAMPLE_CELLS = 2_000_000
LARGEST_VALUE = 1e150


def sample_of(matrix: DesignMatrix) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        return matrix.block(slice(0, len(matrix), max(1, len(matrix) * matrix.width // SAMPLE_CELLS)))


def refuse_overflow(matrix: DesignMatrix, sizes: Floats) -> None:
    for index in np.flatnonzero(~(sizes < LARGEST_VALUE)):
        name = matrix.encoding.column_names[index]
        raise HeldoutError(f"{name} is too large to compute with. Divide it by a constant, or use scale().")


@dataclass(frozen=True)
class Scaling:
    """Indicators stay as they are. A rough centre does as well as the mean."""

    centre: Floats
    scale: Floats

    @classmethod
    def none(cls, width: int) -> "Scaling":
        return cls(np.zeros(width), np.ones(width))

    @classmethod
    def of(cls, matrix: DesignMatrix) -> "Scaling":
        encoding = matrix.encoding
        sample = sample_of(matrix)
        refuse_overflow(matrix, np.abs(sample).max(axis=0))
        centre = np.zeros(matrix.width)
        scale = np.ones(matrix.width)
        for term, span in zip(encoding.terms, encoding.spans, strict=True):
            if term.is_categorical:
                continue
            would_fill_zeros = term.categories and matrix.has_many_levels
            if encoding.intercept and not would_fill_zeros:
                centre[span] = sample[:, span].mean(axis=0)
            spread = np.abs(sample[:, span] - centre[span]).max(axis=0)
            # A power of two divides without rounding.
            scale[span] = 2.0 ** np.round(np.log2(np.where(spread > 0, spread, 1.0)))
        return cls(centre, scale)

    @cached_property
    def _changed(self) -> list[slice]:
        edges = np.flatnonzero(np.diff((self.centre != 0) | (self.scale != 1), prepend=False, append=False))
        return [slice(start, stop) for start, stop in edges.reshape(-1, 2)]

    def block(self, matrix: DesignMatrix, rows: slice) -> Floats:
        """Returns standardised rows of the design matrix, as `apply` does but without a copy."""
        block = matrix.block(rows)
        for span in self._changed:
            block[:, span] -= self.centre[span]
            block[:, span] *= 1 / self.scale[span]
        return block

    def apply(self, weights: DesignRows) -> DesignRows:
        """Turns weights on the user's coefficients into weights on the standardised ones."""
        if not self._changed:
            return weights
        if not sparse.issparse(weights):
            standardised = np.array(weights, float)
            for span in self._changed:
                standardised[:, span] -= weights[:, :1] * self.centre[span]
                standardised[:, span] /= self.scale[span]
            return standardised
        centred = weights - weights[:, [0]] @ sparse.csr_array(self.centre[None, :])
        return centred @ sparse.diags_array(1 / self.scale)

    def to_user(self, standardised: Floats) -> Floats:
        """Returns coefficients in the user's units, with a column for each output."""
        coefficients = standardised / self.scale[:, None]
        coefficients[0] -= self.centre @ coefficients
        return coefficients

    def from_user(self, coefficients: Floats) -> Floats:
        standardised = coefficients * self.scale[:, None]
        standardised[0] += self.centre @ coefficients
        return standardised
