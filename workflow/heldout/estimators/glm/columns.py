"""The columns that a GLM's optimiser sees, whose coefficients are its parameters."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from heldout.design.cells import Cells
from heldout.design.matrix import DesignMatrix, DesignRows, dense
from heldout.estimators.basis import ALIASED, Basis, blocks_for_sums, independent_columns, standardised_rows
from heldout.estimators.glm.likelihood import Likelihood
from heldout.estimators.solution import Indices
from heldout.families import Family, Observed
from heldout.language.values import Floats
from heldout.linear_algebra import LARGE, complement, identity, r_factor


class Columns:
    """They are `working(rows) @ transform`, which is one of these:

    - the orthonormal columns Z, held in memory or made again for each pass, with no transform;
    - in a well-conditioned large design, the standardised columns, whose sums are transformed to those of Z;
    - if that design is also wide, the standardised columns at unit length, which keeps them sparse.
    """

    def __init__(self, matrix: DesignMatrix, basis: Basis, outputs: int, blockwise: bool) -> None:
        self.matrix = matrix
        self.basis = basis
        self.in_memory = None if blockwise else np.asfortranarray(self._orthonormal(slice(0, len(matrix))))
        self.transforms_sums = blockwise and basis.is_well_conditioned
        self.is_only_scaled = self.transforms_sums and basis.rank > LARGE
        may_go_by_cell = self.transforms_sums and outputs == 1 and not self.is_only_scaled
        self.cells = Cells.of(matrix, basis.scaling) if may_go_by_cell else None
        self.blocks = self.cells.blocks if self.cells else blocks_for_sums(matrix, outputs)
        self.transform: Any = identity(basis.rank)
        if self.is_only_scaled:
            self.lengths = np.linalg.norm(basis.r, axis=0)
            self.transform = identity(matrix.width)[:, basis.kept] @ sparse.diags_array(1 / self.lengths)
        elif self.transforms_sums:
            self.transform = basis.to_standardised(np.eye(basis.rank))

    def _orthonormal(self, rows: slice) -> Floats:
        return self.basis.orthonormal(self.basis.scaling.block(self.matrix, rows))

    def working(self, rows: slice) -> DesignRows:
        if self.cells:
            return self.cells.block(rows)
        if self.transforms_sums:
            return standardised_rows(self.matrix, self.basis.scaling, rows)
        return self._orthonormal(rows) if self.in_memory is None else self.in_memory[rows]

    def z(self, rows: slice) -> DesignRows:
        return self.working(rows) @ self.transform if self.transforms_sums else self.working(rows)

    def likelihood(self, family: Family, observed: Observed) -> Likelihood:
        return Likelihood(family, observed, self.working, self.blocks, self.transform)

    def to_standardised(self, coefficients: Floats) -> Floats:
        if self.is_only_scaled:
            return np.asarray(self.transform @ coefficients)
        return self.basis.to_standardised(coefficients)

    @cached_property
    def _to_standardised(self) -> Floats:
        return self.to_standardised(np.eye(self.basis.rank))

    def added_by(self, columns: Indices) -> Any:
        """Returns orthonormal directions that the model has only with these columns of the design matrix."""
        basis = self.basis
        own = columns[basis.kept[columns]]
        if not len(own):
            return np.empty((basis.rank, 0))
        if self.is_only_scaled:
            places = np.cumsum(basis.kept)[own] - 1
            added = sparse.csc_array(
                (np.ones(len(own)), places, np.arange(len(own) + 1)), (basis.rank, len(own))
            )
            sizes = 1 / self.lengths[places]
        else:
            added = np.linalg.qr(self._to_standardised[own].T).Q
            sizes = np.linalg.norm(self._to_standardised[own], axis=1)
        if basis.aliasing is None:
            return added

        # Without these columns, an aliased column that is made from them takes part of their place.
        null_space = basis.aliasing.null_space
        aliased = basis.coordinates[:, ~basis.kept]
        if self.is_only_scaled:
            aliased = -null_space[basis.kept] * self.lengths[:, None]
        least = np.maximum(ALIASED * np.linalg.norm(aliased, axis=0), basis.aliasing.rounding)
        enters = (np.abs(null_space[own]) > sizes[:, None] * least).any(axis=0)
        enters &= ~np.isin(np.flatnonzero(~basis.kept), columns)
        if not enters.any():
            return added
        taken = added.T @ aliased[:, enters]
        taken = taken[:, independent_columns(r_factor(taken), least[enters], np.zeros(enters.sum()))]
        return dense(added) @ complement(taken)
