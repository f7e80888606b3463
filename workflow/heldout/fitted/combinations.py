"""Linear combinations of coefficients, and whether the training rows can estimate them."""

from dataclasses import dataclass

import numpy as np

from heldout.design.matrix import DesignRows
from heldout.design.scaling import Scaling
from heldout.language.values import Floats, Mask

# A change along a direction is more than rounding from this share of what it would be if nothing cancelled.
BEYOND_ROUNDING = 1e-8
ESTIMABLE = 1e-6
ESTIMABLE_SHARE = 1e-9


@dataclass(frozen=True)
class Combinations:
    """Rows of a design matrix, or other weights on the coefficients. Each is a row of `weights` plus `base`.

    Rows that differ from one another in a few of thousands of columns are cheap this way.
    """

    weights: DesignRows
    base: Floats | None = None

    def __matmul__(self, other: Floats) -> Floats:
        product = np.asarray(self.weights @ other)
        if self.base is not None:
            product += self.base @ other
        return product

    def __abs__(self) -> "Combinations":
        return Combinations(abs(self.weights), None if self.base is None else np.abs(self.base))

    def standardised(self, scaling: Scaling) -> "Combinations":
        base = None if self.base is None else scaling.apply(self.base[None, :])[0]
        return Combinations(scaling.apply(self.weights), base)

    def moves_along(self, directions: Floats) -> Mask:
        """Returns which combinations change when the coefficients move along a column of `directions`."""
        moves = np.linalg.norm(self @ directions, axis=1)
        return np.asarray(moves > BEYOND_ROUNDING * (abs(self) @ np.linalg.norm(directions, axis=1)))


@dataclass(frozen=True)
class Aliasing:
    """The linear dependencies among the standardised columns of the design matrix."""

    null_space: Floats
    """A combination of the columns that is 0 in every training row, for each aliased column."""
    rounding: Floats
    """How far from 0 each of those may be, from the rounding of the raw values."""

    @property
    def aliased_columns(self) -> np.typing.NDArray[np.intp]:
        """In each combination, the aliased column is the last with a weight of 1."""
        return np.asarray(len(self.null_space) - 1 - (self.null_space[::-1] == 1).argmax(axis=0))

    def is_estimable(self, rows: Combinations) -> Mask:
        """A combination is estimable if it is orthogonal to the null space (Searle, 1971)."""
        allowed = ESTIMABLE + self.rounding + ESTIMABLE_SHARE * (abs(rows) @ np.abs(self.null_space))
        return np.asarray((np.abs(rows @ self.null_space) <= allowed).all(axis=1))
