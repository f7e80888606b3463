"""Conditioning a design: from standardised columns to orthonormal ones and back.

An unpenalised fit runs on Z = standardised X × R⁻¹, with Z′Z = n I. That makes the optimisers
indifferent to units and conditioning, and shows which columns are aliased.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import solve_triangular

from heldout.blocks import map_blocks, progress, row_blocks, sum_blocks
from heldout.design.matrix import DesignRows, Matrix, dense
from heldout.design.scaling import Scaling, refuse_overflow
from heldout.errors import HeldoutError
from heldout.estimators.linear_algebra import (
    LARGE,
    cholesky,
    condition_number,
    identity,
    r_factor,
    triangular_inverse,
)
from heldout.language.values import Floats, Mask

ALIASED_PIVOT = 1e-10
# What is left of a column may be mere rounding in its raw values, when those are large and vary little.
ROUNDING = 1e-14
# Summing X′X squares the condition number, so it is trusted only below this one.
WELL_CONDITIONED = 1e3


def _standardised(matrix: Matrix, scaling: Scaling, rows: slice) -> DesignRows:
    return scaling.apply(matrix.sparse_block(rows)) if matrix.has_many_levels else scaling.block(matrix, rows)


def _blocks_for_sums(matrix: Matrix, outputs: int = 1) -> list[slice]:
    """Each block gives a square matrix to add up, so it should be at least as large as one."""
    size = matrix.width * outputs
    if matrix.has_many_levels and outputs == 1:
        return row_blocks(len(matrix))
    return row_blocks(len(matrix), size, fewest=size if size > LARGE else None)


def _scaled_condition(upper: Floats) -> float:
    return condition_number(upper / np.linalg.norm(upper, axis=0))


def _triangle(matrix: Matrix, scaling: Scaling, blockwise: bool) -> Floats:
    """The R of the standardised design's QR decomposition."""
    if blockwise:

        def products(rows: slice) -> tuple[Floats]:
            block = _standardised(matrix, scaling, rows)
            return (dense(block.T @ block),)

        (gram,) = sum_blocks(products, _blocks_for_sums(matrix))
        refuse_overflow(matrix, np.sqrt(np.diag(gram)))
        upper = cholesky(gram)
        if upper is not None and _scaled_condition(upper) < WELL_CONDITIONED:
            return upper
    fewest = 4 * matrix.width if matrix.width > LARGE else None
    blocks = row_blocks(len(matrix), matrix.width, fewest) if blockwise else [slice(0, len(matrix))]
    triangle = np.empty((0, matrix.width))
    parts = map_blocks(lambda rows: r_factor(scaling.block(matrix, rows)), blocks)
    for _, part in zip(progress(blocks, "looking for aliased columns"), parts, strict=True):
        triangle = r_factor(np.vstack([triangle, part])) if len(triangle) else part
    refuse_overflow(matrix, np.abs(triangle).max(axis=0))
    return triangle


def independent_columns(triangle: Floats, least: Floats, rounding: Floats) -> Mask:
    """From left to right, those that have more than `least` left after the earlier ones are taken out.

    What is left must also exceed the `rounding` of all the columns involved: a duration that is the
    difference of two timestamps is known no better than they are.
    """
    height, width = triangle.shape
    # Up to the first dependent column, the diagonal is what is left of each.
    left = np.abs(np.diag(triangle))
    found = int(np.argmin(np.append(left > least[: len(left)], False)))
    leading = triangular_inverse(triangle[:found, :found]).T
    found = int(np.argmin(np.append(np.abs(leading) @ rounding[:found] < 1, False)))
    kept = np.arange(width) < found
    if found == width:
        return kept
    axes, recipes = np.eye(width, height), np.zeros((width, width))
    recipes[:found, :found] = leading[:found, :found]
    for index in range(found, width):
        shares = axes[:found] @ triangle[:, index]
        rest = triangle[:, index] - shares @ axes[:found]
        rest -= (axes[:found] @ rest) @ axes[:found]  # Once is not enough in floating point.
        recipe = np.append(-shares @ recipes[:found, :index], 1.0)
        length = np.linalg.norm(rest)
        if length > max(least[index], np.abs(recipe) @ rounding[: index + 1]):
            kept[index], axes[found], recipes[found, : index + 1] = True, rest / length, recipe / length
            found += 1
    return kept


@dataclass(frozen=True)
class Basis:
    scaling: Scaling
    kept: Mask
    coordinates: Floats
    """Every standardised column, aliased or not, as a combination of the columns of Z."""
    rounding: Floats
    """How far each standardised column may be off, from the rounding of its raw values."""

    @classmethod
    def of(cls, matrix: Matrix, blockwise: bool) -> "Basis":
        scaling = Scaling.of(matrix)
        triangle = _triangle(matrix, scaling, blockwise) / np.sqrt(len(matrix))
        rounding = ROUNDING * np.hypot(np.linalg.norm(triangle, axis=0), scaling.centre / scaling.scale)
        spread = np.linalg.norm(triangle[int(matrix.encoding.intercept) :], axis=0)
        kept = independent_columns(triangle, ALIASED_PIVOT * spread, rounding)
        if not kept.any():
            raise HeldoutError("every column of the design is 0, and there is no intercept.")
        if not kept.all():
            triangle = np.linalg.qr(triangle[:, kept])[0].T @ triangle
        return cls(scaling, kept, triangle, rounding)

    @property
    def rank(self) -> int:
        return len(self.coordinates)

    @cached_property
    def triangle(self) -> Floats:
        return np.triu(self.coordinates[:, self.kept])

    @cached_property
    def is_well_conditioned(self) -> bool:
        return _scaled_condition(self.triangle) < WELL_CONDITIONED

    def to_standardised(self, gamma: Floats) -> Floats:
        standardised = np.zeros((len(self.kept), gamma.shape[1]))
        standardised[self.kept] = solve_triangular(self.triangle, gamma, check_finite=False)
        return standardised

    @cached_property
    def recipes(self) -> Floats:
        """Each aliased column, as a combination of the standardised columns that are kept."""
        return self.to_standardised(self.coordinates[:, ~self.kept])

    @property
    def aliased_rounding(self) -> Floats:
        return np.asarray(self.rounding[~self.kept] + self.rounding @ np.abs(self.recipes))

    def unscaled_condition_number(self) -> float:
        unscaled = self.triangle * self.scaling.scale[self.kept]
        unscaled[0] += self.triangle[0, 0] * self.scaling.centre[self.kept]
        return condition_number(unscaled)

    def orthonormal(self, standardised: Floats) -> Floats:
        columns = standardised if self.kept.all() else standardised[:, self.kept]
        return np.asarray(solve_triangular(self.triangle, columns.T, trans="T", check_finite=False).T)


class Columns:
    """The columns that an optimiser sees, on the training rows: `working(rows) @ transform`.

    They are Z, held in memory or made again for each pass. A wide design that is well conditioned already
    is only scaled, which keeps its zeros and saves a product of large matrices in every step.
    """

    def __init__(self, matrix: Matrix, basis: Basis, outputs: int, blockwise: bool) -> None:
        self.matrix, self.basis = matrix, basis
        self.blocks = _blocks_for_sums(matrix, outputs)
        self.small_blocks = row_blocks(len(matrix), matrix.width * outputs)
        self.in_memory: Floats | None = None
        if not blockwise:
            self.in_memory = np.asfortranarray(self._orthonormal(slice(0, len(matrix))))
        # Where it is safe, sums are taken over the standardised columns and transformed afterwards.
        self.transforms_later = blockwise and basis.is_well_conditioned
        self.is_only_scaled = self.transforms_later and basis.rank > LARGE
        self.transform: Any = identity(basis.rank)
        if self.is_only_scaled:
            self.lengths = np.linalg.norm(basis.triangle, axis=0)
            self.transform = identity(matrix.width)[:, basis.kept] @ sparse.diags_array(1 / self.lengths)
        elif self.transforms_later:
            self.transform = basis.to_standardised(np.eye(basis.rank))

    def _orthonormal(self, rows: slice) -> Floats:
        return self.basis.orthonormal(self.basis.scaling.block(self.matrix, rows))

    def working(self, rows: slice) -> DesignRows:
        if self.transforms_later:
            return _standardised(self.matrix, self.basis.scaling, rows)
        return self._orthonormal(rows) if self.in_memory is None else self.in_memory[rows]

    def z(self, rows: slice) -> DesignRows:
        return self.working(rows) @ self.transform if self.transforms_later else self.working(rows)

    def to_standardised(self, gamma: Floats) -> Floats:
        """From coefficients of these columns. Aliased ones get 0."""
        if self.is_only_scaled:
            return np.asarray(self.transform @ gamma)
        return self.basis.to_standardised(gamma)

    @cached_property
    def standardising(self) -> Floats:
        """`to_standardised` as a matrix."""
        return self.to_standardised(np.eye(self.basis.rank))

    @cached_property
    def aliased(self) -> Floats:
        """Each aliased column, as a combination of these."""
        if self.is_only_scaled:
            return np.asarray(self.basis.recipes[self.basis.kept] * self.lengths[:, None])
        return self.basis.coordinates[:, ~self.basis.kept]
