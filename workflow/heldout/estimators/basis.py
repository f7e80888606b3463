"""An orthonormal basis of the design matrix, and its aliased columns.

The standardised design matrix has the QR decomposition X = ZR, scaled so that Z′Z = nI. An unpenalised fit
runs on Z, which makes its optimiser indifferent to units and collinearity.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular

from heldout.blocks import map_blocks, progress, row_blocks, sum_blocks
from heldout.design.cells import Cells
from heldout.design.matrix import DesignMatrix, DesignRows, dense
from heldout.design.scaling import Scaling, refuse_overflow
from heldout.errors import HeldoutError
from heldout.estimators.task import Design
from heldout.fitted.combinations import Aliasing
from heldout.language.values import Floats, Mask
from heldout.linear_algebra import LARGE, cholesky, condition_number, r_factor, triangular_inverse

# A column is aliased if the earlier ones leave less than this share of its spread unexplained.
ALIASED = 1e-10
# What is left of a column may be mere rounding in its raw values, when those are large and vary little.
ROUNDING = 1e-14
# Forming X′X squares the condition number, so it is trusted only below this one.
WELL_CONDITIONED = 1e3
MOST_COEFFICIENTS = 4000
# A category that has a level for each row is an id, if the rows are more than this.
FEWEST_IDS = 100


def standardised_rows(matrix: DesignMatrix, scaling: Scaling, rows: slice) -> DesignRows:
    return scaling.apply(matrix.sparse_block(rows)) if matrix.has_many_levels else scaling.block(matrix, rows)


def blocks_for_sums(matrix: DesignMatrix, outputs: int = 1) -> list[slice]:
    """Each block gives a square matrix to add up, so it should be at least as large as one."""
    size = matrix.width * outputs
    if matrix.has_many_levels and outputs == 1:
        return row_blocks(len(matrix))
    return row_blocks(len(matrix), size, fewest=size if size > LARGE else None)


def _is_well_conditioned(upper: Floats) -> bool:
    return condition_number(upper / np.linalg.norm(upper, axis=0)) < WELL_CONDITIONED


def _decomposed(matrix: DesignMatrix, scaling: Scaling, blockwise: bool) -> Floats:
    """Returns R: in blocks by the Cholesky factor of X′X where that is safe, and otherwise by QR."""

    def cross_products(rows: slice) -> tuple[Floats]:
        if cells:
            by_cell = cells.block(rows)
            return (by_cell.cross_products(np.ones(len(by_cell.numbers))),)
        block = standardised_rows(matrix, scaling, rows)
        return (dense(block.T @ block),)

    if blockwise:
        cells = Cells.of(matrix, scaling)
        (products,) = sum_blocks(cross_products, cells.blocks if cells else blocks_for_sums(matrix))
        refuse_overflow(matrix, np.sqrt(np.diag(products)))
        upper = cholesky(products)
        if upper is not None and _is_well_conditioned(upper):
            return upper
    fewest = 4 * matrix.width if matrix.width > LARGE else None
    blocks = row_blocks(len(matrix), matrix.width, fewest) if blockwise else [slice(0, len(matrix))]
    upper = np.empty((0, matrix.width))
    parts = map_blocks(lambda rows: r_factor(scaling.block(matrix, rows)), blocks)
    for _, part in zip(progress(blocks, "looking for aliased columns"), parts, strict=True):
        upper = r_factor(np.vstack([upper, part])) if len(upper) else part
    refuse_overflow(matrix, np.abs(upper).max(axis=0))
    return upper


def independent_columns(upper: Floats, least: Floats, rounding: Floats) -> Mask:
    """Returns the columns of R whose residual on the earlier independent ones is longer than `least`.

    The residual must also exceed the `rounding` of all the columns involved: a duration that is the
    difference of two timestamps is known no better than they are.
    """
    height, width = upper.shape
    # Up to the first dependent column, the diagonal holds the lengths of the residuals.
    lengths = np.abs(np.diag(upper))
    rank = int(np.argmin(np.append(lengths > least[: len(lengths)], False)))
    leading = triangular_inverse(upper[:rank, :rank]).T
    rank = int(np.argmin(np.append(np.abs(leading) @ rounding[:rank] < 1, False)))
    kept = np.arange(width) < rank
    if rank == width:
        return kept
    # From there on it is Gram–Schmidt. Row k of `weights` makes the k-th unit vector from the columns.
    unit_vectors = np.eye(width, height)
    weights = np.zeros((width, width))
    weights[:rank, :rank] = leading[:rank, :rank]
    for column in range(rank, width):
        projection = unit_vectors[:rank] @ upper[:, column]
        residual = upper[:, column] - projection @ unit_vectors[:rank]
        residual -= (unit_vectors[:rank] @ residual) @ unit_vectors[:rank]  # Once leaves rounding errors.
        combination = np.append(-projection @ weights[:rank, :column], 1.0)
        length = np.linalg.norm(residual)
        if length > max(least[column], np.abs(combination) @ rounding[: column + 1]):
            kept[column] = True
            unit_vectors[rank] = residual / length
            weights[rank, : column + 1] = combination / length
            rank += 1
    return kept


def refuse_oversized(design: Design, most_cells: float = np.inf, instead: str = "fewer columns") -> None:
    """Refuses a design matrix that no unpenalised estimator can take, or that is too large for this one."""
    encoding = design.matrix.encoding
    rows = len(design.matrix)
    size = f"the design has {encoding.width:,} columns"
    widest = encoding.describe_widest() if encoding.terms else ""
    if encoding.width > rows:
        raise HeldoutError(
            f"{size} and only {rows:,} training rows, so there is no unique fit: {widest}. "
            "Use fewer columns, or add a ridge penalty (ridge: cv)."
        )
    for factor in (factor for term in encoding.terms for factor in term.categories):
        if len(factor.levels) == rows > FEWEST_IDS:
            raise HeldoutError(
                f'"{factor.name}" has {rows:,} levels, one for each training row, so it can predict no '
                "other row. If it is an id, leave it out."
            )
    if encoding.width * design.family.outputs > MOST_COEFFICIENTS:
        raise HeldoutError(
            f"{size}, and more than {MOST_COEFFICIENTS:,} coefficients are too many for memory without a "
            f"penalty: {widest}. Use fewer columns, add a ridge penalty (ridge: cv), or absorb a category, "
            "as in y ~ x | firm."
        )
    width = encoding.width - (encoding.strata.width if encoding.strata else 0)
    if rows * width > most_cells:
        raise HeldoutError(
            f"{size} and {rows:,} rows, and this kind of model has memory for at most {most_cells:,} cells"
            f"{widest and ': '}{widest}. Use fewer rows, or {instead}."
        )


@dataclass(frozen=True)
class Basis:
    scaling: Scaling
    kept: Mask
    """The columns that are not aliased."""
    coordinates: Floats
    """Every standardised column, aliased or not, as a combination of the columns of Z."""
    rounding: Floats
    """How far each standardised column may be off, from the rounding of its raw values."""

    @classmethod
    def of(cls, matrix: DesignMatrix, blockwise: bool) -> "Basis":
        scaling = Scaling.of(matrix)
        upper = _decomposed(matrix, scaling, blockwise) / np.sqrt(len(matrix))
        return cls.of_factor(matrix, scaling, upper)

    @classmethod
    def of_factor(
        cls, matrix: DesignMatrix, scaling: Scaling, upper: Floats, least: Floats | None = None
    ) -> "Basis":
        """`upper` is R / √n, of the standardised columns or of what is left of them within strata.

        A column is aliased if the earlier ones leave less of it than `least`.
        """
        rounding = ROUNDING * np.hypot(np.linalg.norm(upper, axis=0), scaling.centre / scaling.scale)
        spread = np.linalg.norm(upper[int(matrix.encoding.intercept) :], axis=0)
        kept = independent_columns(upper, ALIASED * spread if least is None else least, rounding)
        if not kept.any():
            raise HeldoutError("every column of the design is 0, and there is no intercept.")
        if not kept.all():
            upper = np.linalg.qr(upper[:, kept]).Q.T @ upper
        return cls(scaling, kept, upper, rounding)

    @property
    def rank(self) -> int:
        return len(self.coordinates)

    @cached_property
    def r(self) -> Floats:
        """The R of the columns that are kept."""
        return np.triu(self.coordinates[:, self.kept])

    @cached_property
    def is_well_conditioned(self) -> bool:
        return _is_well_conditioned(self.r)

    def to_standardised(self, coefficients: Floats) -> Floats:
        """Takes coefficients of Z to those of the standardised columns. Aliased columns get 0."""
        standardised = np.zeros((len(self.kept), coefficients.shape[1]))
        standardised[self.kept] = solve_triangular(self.r, coefficients, check_finite=False)
        return standardised

    def added_by(self, columns: NDArray[np.intp], skipped: int) -> Floats:
        """Returns the directions, after the first `skipped`, that a model without these columns lacks."""
        others = np.delete(self.coordinates[skipped:], columns, axis=1)
        _, sizes, directions = np.linalg.svd(others.T, full_matrices=len(others.T) < len(others))
        return np.asarray(directions[(sizes > ALIASED).sum() :].T)

    def orthonormal(self, standardised: Floats) -> Floats:
        """Takes rows of the standardised design matrix to rows of Z."""
        columns = standardised if self.kept.all() else standardised[:, self.kept]
        return np.asarray(solve_triangular(self.r, columns.T, trans="T", check_finite=False).T)

    @cached_property
    def aliasing(self) -> Aliasing | None:
        if self.kept.all():
            return None
        null_space = -self.to_standardised(self.coordinates[:, ~self.kept])
        null_space[~self.kept] = np.eye(null_space.shape[1])
        return Aliasing(null_space, self.rounding @ np.abs(null_space))

    def unscaled_condition_number(self) -> float:
        unscaled = self.r * self.scaling.scale[self.kept]
        unscaled[0] += self.r[0, 0] * self.scaling.centre[self.kept]
        return condition_number(unscaled)
