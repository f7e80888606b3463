"""The design matrix Z of the random effects, and the factor Λ of their covariance (Bates and others, 2015).

The effects are Λu, where u is independent normal. Λ repeats a lower triangular factor for each group, and
`theta` lists the triangles of one grouping after another.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from heldout.errors import HeldoutError
from heldout.fitted.groups import Groups
from heldout.fitted.random_effects import random_design
from heldout.language.evaluate import Learned
from heldout.language.random_effects import RandomPart, RandomTerms
from heldout.language.values import Floats, kind_of
from heldout.linear_algebra import r_factor, triangular_inverse
from heldout.prepare.splitting import Codes
from heldout.store.tables import Table


@dataclass(frozen=True)
class Block:
    """The effects of one grouping: each group has one for each of the orthonormal `columns`."""

    term: RandomPart
    groups: Groups
    columns: Floats
    standardising: Floats
    """Takes the term's own columns to those."""
    learned: Learned
    start: int = 0
    """The place of its first effect among all."""

    @property
    def size(self) -> int:
        return int(self.columns.shape[1])

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + len(self.groups) * self.size)

    def places(self, groups: Codes) -> Codes:
        """Returns the places of these groups' effects, with a row for each group."""
        return np.asarray(self.start + groups[:, None] * self.size + np.arange(self.size))

    def is_nested_in(self, other: "Block") -> bool:
        has_same_columns = (self.term.intercept, self.term.slopes) == (
            other.term.intercept,
            other.term.slopes,
        )
        is_finer = len(self.groups) > len(other.groups)
        return has_same_columns and is_finer and self.groups.lies_within(other.groups.codes)


def _block(term: RandomPart, grouping: tuple[str, ...], training: Table, most_effects: int) -> Block:
    for slope in term.slopes:
        if slope.kind == "column" and kind_of(training.frame[slope.value]) == "category":
            raise HeldoutError(
                f'"{slope.name}" is a category, and a random slope needs a number. The nearest is '
                f"(1 | {term.group_columns[0]}/{slope.written})."
            )
    groups = Groups.of(grouping, training)
    if not 1 < len(groups) <= most_effects / (term.intercept + len(term.slopes)):
        raise HeldoutError(
            f'"{groups.name}" has {len(groups):,} groups in {len(training):,} training rows. '
            f"{term.written} needs two or more, and more rows than effects."
        )
    learned: Learned = {}
    columns = random_design(term, training, learned)
    scaled = columns / np.maximum(np.abs(columns).max(axis=0), 1e-300)
    if not np.isfinite(columns).all() or np.linalg.matrix_rank(scaled) < columns.shape[1]:
        raise HeldoutError(
            f"the slopes of {term.written} must have a value in every row, and each vary on its own."
        )
    standardising = triangular_inverse(r_factor(columns / np.sqrt(len(columns))))
    return Block(term, groups, columns @ standardising, standardising, learned)


class RandomDesign:
    def __init__(self, random: RandomTerms, training: Table, most_effects: int) -> None:
        """A grouping may have at most `most_effects` effects."""
        self.written = random.written
        distinct = {
            (term.intercept, term.slopes, frozenset(grouping)): _block(term, grouping, training, most_effects)
            for term in random.terms
            for grouping in term.groupings
        }
        self.blocks: list[Block] = []
        """The grouping with the most effects comes last."""
        for block in sorted(distinct.values(), key=lambda block: (block.span.stop, block.groups.name)):
            self.blocks.append(replace(block, start=self.blocks[-1].span.stop if self.blocks else 0))
        self.columns = np.hstack([block.columns for block in self.blocks])
        """Each row's entries of Z."""
        self.places = np.hstack([block.places(block.groups.codes) for block in self.blocks])
        """The columns of Z that those entries are in."""
        self.count = self.blocks[-1].span.stop
        triangles = [np.tri(block.size) for block in self.blocks]
        self.is_free = sparse.block_diag(triangles).toarray() > 0
        """The entries of `factor` that theta fills."""

    def as_sparse(self, entries: Floats) -> sparse.csr_array:
        """Returns the matrix that has these entries where Z has its own."""
        starts = np.arange(len(entries) + 1) * entries.shape[1]
        return sparse.csr_array((entries.ravel(), self.places.ravel(), starts), (len(entries), self.count))

    @cached_property
    def start(self) -> Floats:
        """The theta of Λ = I. A search cannot start from 0, where the likelihood is flat."""
        return np.asarray(np.eye(len(self.is_free))[self.is_free])

    def factor(self, theta: Floats) -> Floats:
        """Returns the part of Λ that multiplies one row's `columns`."""
        factor = np.zeros(self.is_free.shape)
        factor[self.is_free] = theta
        return factor

    def factors(self, theta: Floats) -> list[Floats]:
        """Returns the triangle of each grouping."""
        factor = self.factor(theta)
        ends = np.cumsum([block.size for block in self.blocks])
        return [
            factor[end - block.size : end, end - block.size : end]
            for block, end in zip(self.blocks, ends, strict=True)
        ]

    @cached_property
    def _numbered_factor(self) -> Any:
        """Λ with each entry's place in theta, counted from 1, instead of its value."""
        pairs = zip(self.blocks, self.factors(np.arange(1.0, len(self.start) + 1)), strict=True)
        repeated = [sparse.kron(sparse.eye_array(len(block.groups)), lower, "csc") for block, lower in pairs]
        return sparse.block_diag(repeated, format="csc").astype(int)

    def whole_factor(self, theta: Floats) -> Any:
        numbered = self._numbered_factor
        return sparse.csc_array((theta[numbered.data - 1], numbered.indices, numbered.indptr), numbered.shape)

    def mean_variance(self, theta: Floats) -> float:
        """Returns the variance that new groups add to a row, on average. The columns are orthonormal."""
        return float(theta @ theta)
