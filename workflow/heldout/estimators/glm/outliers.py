"""Rows with a predictor far beyond all others, such as 99999999 for a missing value.

Columns made orthonormal over such a row leave the other rows no digits to differ in. That matters where
the row is predicted perfectly, since it then carries no information and the others decide the fit.
"""

from dataclasses import dataclass

import numpy as np

from heldout.blocks import map_blocks
from heldout.design.matrix import DesignMatrix
from heldout.design.scaling import sample_of
from heldout.language.values import Floats, Mask

# As a multiple of the column's usual distance from its median.
FAR = 1e4


@dataclass(frozen=True)
class Trimmed(DesignMatrix):
    """A design with one of its ordinary rows in place of each far one."""

    far: Mask
    ordinary: Floats

    @property
    def has_many_levels(self) -> bool:
        return False  # Only its dense blocks are trimmed.

    def block(self, rows: slice) -> Floats:
        block = super().block(rows)
        block[self.far[rows]] = self.ordinary
        return block


def trim(matrix: DesignMatrix) -> Trimmed | None:
    """Returns None where no row is far."""
    sample = sample_of(matrix)
    centre = np.median(sample, axis=0)
    distances = abs(sample - centre).T
    usual = np.array([np.median(column[column > 0]) if column.any() else np.inf for column in distances])
    parts = map_blocks(
        lambda rows: (abs(matrix.block(rows) - centre) > FAR * usual).any(axis=1), matrix.blocks
    )
    far = np.concatenate(list(parts))
    if far.all() or not far.any():
        return None
    first = int(far.argmin())
    return Trimmed(matrix.encoding, matrix.bound, matrix.known, far, matrix.block(slice(first, first + 1)))
