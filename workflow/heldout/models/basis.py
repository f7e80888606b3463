"""From the user's columns to orthonormal ones and back.

Every unpenalised fit runs on Z = standardised X × R⁻¹, with Z′Z = n I. That makes the optimisers
indifferent to units and conditioning, and shows which columns are aliased.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from heldout.blocks import map_blocks, row_blocks, sum_blocks
from heldout.design.encoding import Matrix
from heldout.errors import HeldoutError
from heldout.language.values import Floats
from heldout.prepare.table import Mask

ALIASED_PIVOT = 1e-10
# What is left of a column may be mere rounding in its raw values, when those are large and vary little.
ROUNDING = 1e-14
# Summing X′X squares the condition number, so it is trusted only below this one.
WELL_CONDITIONED = 1e3
ESTIMABLE = 1e-6
SAMPLE_CELLS = 2_000_000
LARGEST_VALUE = 1e150


def sample_of(matrix: Matrix) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        return matrix.block(slice(0, len(matrix), max(1, len(matrix) * matrix.width // SAMPLE_CELLS)))


@dataclass(frozen=True)
class Scaling:
    """Centres and scales the columns that are not indicators. A rough centre does as well as the mean."""

    centre: Floats
    scale: Floats
    spans: list[slice]

    @classmethod
    def of(cls, matrix: Matrix) -> "Scaling":
        encoding = matrix.encoding
        terms = zip(encoding.terms, encoding.spans, strict=True)
        spans = [span for term, span in terms if len(term.categories) < len(term.factors)]
        sample = sample_of(matrix)
        refuse_overflow(matrix, np.abs(sample).max(axis=0))
        centre, scale = np.zeros(matrix.width), np.ones(matrix.width)
        for span in spans:
            centre[span] = sample[:, span].mean(axis=0) if encoding.intercept else 0.0
            spread = np.abs(sample[:, span] - centre[span]).max(axis=0)
            # A power of two divides without rounding.
            scale[span] = 2.0 ** np.round(np.log2(np.where(spread > 0, spread, 1.0)))
        return cls(centre, scale, spans)

    def block(self, matrix: Matrix, rows: slice) -> Floats:
        block = matrix.block(rows)
        for span in self.spans:
            block[:, span] -= self.centre[span]
            block[:, span] *= 1 / self.scale[span]
        return block

    def to_user(self, standardised: Floats) -> Floats:
        coefficients = standardised / self.scale[:, None]
        coefficients[0] -= self.centre @ coefficients
        return coefficients


def refuse_overflow(matrix: Matrix, sizes: Floats) -> None:
    for index in np.flatnonzero(~(sizes < LARGEST_VALUE)):
        name = matrix.encoding.column_names[index]
        raise HeldoutError(f"{name} is too large to compute with. Divide it by a constant, or use scale().")


def r_factor(columns: Floats) -> Floats:
    return np.asarray(np.linalg.qr(columns, mode="r"))


def _condition(triangle: Floats) -> float:
    return float(np.linalg.cond(triangle / np.linalg.norm(triangle, axis=0)))


def _triangle(matrix: Matrix, scaling: Scaling, try_sums: bool) -> Floats:
    """The R of the standardised design's QR decomposition."""
    if try_sums:

        def products(rows: slice) -> tuple[Floats]:
            block = scaling.block(matrix, rows)
            return (block.T @ block,)

        (gram,) = sum_blocks(products, matrix.blocks)
        refuse_overflow(matrix, np.sqrt(np.diag(gram)))
        try:
            triangle = np.linalg.cholesky(gram).T
            if _condition(triangle) < WELL_CONDITIONED:
                return np.asarray(triangle, dtype=float)
        except np.linalg.LinAlgError:
            pass
    blocks = matrix.blocks if try_sums else [slice(0, len(matrix))]
    triangle = np.empty((0, matrix.width))
    for part in map_blocks(lambda rows: r_factor(scaling.block(matrix, rows)), blocks):
        triangle = r_factor(np.vstack([triangle, part])) if len(triangle) else part
    refuse_overflow(matrix, np.abs(triangle).max(axis=0))
    return np.asarray(triangle, dtype=float)


def independent_columns(columns: Floats, least: Floats, rounding: Floats) -> Mask:
    """From left to right, those that have more than `least` left after the earlier ones are taken out.

    What is left must also exceed the `rounding` of all the columns involved: a duration that is the
    difference of two timestamps is known no better than they are.
    """
    width = columns.shape[1]
    kept = np.zeros(width, bool)
    axes, recipes = np.empty((width, len(columns))), np.zeros((width, width))
    found = 0
    for index, rest in enumerate(columns.T):
        shares = axes[:found] @ rest
        rest = rest - shares @ axes[:found]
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
        return _condition(self.triangle) < WELL_CONDITIONED

    def to_standardised(self, gamma: Floats) -> Floats:
        standardised = np.zeros((len(self.kept), gamma.shape[1]))
        standardised[self.kept] = solve_triangular(self.triangle, gamma, check_finite=False)
        return standardised

    def to_user(self, gamma: Floats) -> Floats:
        """Coefficients of Z, in columns, as coefficients of the user's design; 0 where aliased."""
        return self.scaling.to_user(self.to_standardised(gamma))

    def orthonormal(self, standardised: Floats) -> Floats:
        columns = standardised if self.kept.all() else standardised[:, self.kept]
        return np.asarray(solve_triangular(self.triangle, columns.T, trans="T", check_finite=False).T)

    @cached_property
    def _aliased_rounding(self) -> Floats:
        recipes = self.to_standardised(self.coordinates[:, ~self.kept])
        return np.asarray(self.rounding[~self.kept] + self.rounding @ np.abs(recipes))

    def replay(self, matrix: Matrix, rows: slice) -> tuple[Floats, Mask]:
        """Z for any rows, and whether each obeys the relations that made columns aliased in training."""
        standardised = self.scaling.block(matrix, rows)
        z = self.orthonormal(standardised)
        aliased, made_from = standardised[:, ~self.kept], self.coordinates[:, ~self.kept]
        if not aliased.size:
            return z, matrix.known[rows]
        allowed = ESTIMABLE * (1 + np.abs(z) @ np.abs(made_from)) + self._aliased_rounding
        return z, matrix.known[rows] & (np.abs(aliased - z @ made_from) <= allowed).all(axis=1)


class Columns:
    """Z on the training rows, in blocks: kept in memory, or made again for each pass."""

    def __init__(self, matrix: Matrix, basis: Basis, blockwise: bool) -> None:
        self.matrix, self.basis = matrix, basis
        self.blocks = row_blocks(len(matrix), matrix.width)
        self.dense: Floats | None = None
        if not blockwise:
            self.dense = np.asfortranarray(self.z(slice(0, len(matrix))))
        # Where it is safe, sums are taken over the standardised columns and turned afterwards.
        self.turns_later = blockwise and self.basis.is_well_conditioned
        identity = np.eye(self.basis.rank)
        self.turn = self.basis.to_standardised(identity) if self.turns_later else identity

    def z(self, rows: slice) -> Floats:
        if self.dense is not None:
            return self.dense[rows]
        return self.basis.orthonormal(self.basis.scaling.block(self.matrix, rows))

    def working(self, rows: slice) -> Floats:
        """Columns whose product with `turn` is Z."""
        return self.basis.scaling.block(self.matrix, rows) if self.turns_later else self.z(rows)
