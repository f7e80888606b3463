"""The design matrix of some rows, built a block at a time."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from heldout.blocks import row_blocks
from heldout.design.encoding import EncodedTerm, Encoding
from heldout.design.factors import Bound
from heldout.errors import HeldoutError
from heldout.language.evaluate import Evaluator
from heldout.language.syntax import Node
from heldout.language.values import Floats, Mask
from heldout.store.tables import Table

# Rows of a design matrix, as a numpy array or a scipy.sparse one.
DesignRows = Any
# Sparse sums pay from this many columns, when at most this share of a row is not 0.
SPARSE_FROM = 300
SPARSE_SHARE = 0.1


def dense(rows: DesignRows) -> Floats:
    return np.asarray(rows.toarray() if sparse.issparse(rows) else rows)


def refuse_undefined(evaluator: Evaluator, table: Table) -> None:
    for written, rows in evaluator.undefined.items():
        raise HeldoutError(
            f"{written} has no value ({table.locate(rows)}). Exclude those rows, or change the term; "
            "log1p takes zeros where log does not."
        )


@dataclass(frozen=True)
class DesignMatrix:
    encoding: Encoding
    bound: dict[Node, Bound]
    known: Mask
    """It is False for a row with a missing value, or with a level or a cell that training lacked."""

    @staticmethod
    def of(encoding: Encoding, table: Table, strict: bool = True) -> "DesignMatrix":
        """Unless `strict`, a row on which a term has no value is unknown instead of an error."""
        evaluator = Evaluator(encoding.imputed(table.frame), encoding.learned)
        bound = {node: factor.bind(table, evaluator) for node, factor in encoding.factors.items()}
        if strict:
            refuse_undefined(evaluator, table)
        known = np.ones(len(table), bool)
        for values in bound.values():
            if values.known is not None:
                known &= values.known
        for term in encoding.terms:
            if len(term.categories) > 1:
                cells = term.cells(bound)
                # The first rows to be bound are the training rows.
                if term.nodes not in encoding.seen_cells:
                    encoding.seen_cells[term.nodes] = np.unique(cells)
                known &= np.isin(cells, encoding.seen_cells[term.nodes])
        return DesignMatrix(encoding, bound, known)

    @staticmethod
    def at(encoding: Encoding, points: pd.DataFrame) -> "DesignMatrix":
        """Returns the design matrix at chosen values of the predictors, which need not all be valid."""
        return DesignMatrix.of(encoding, Table.of(points), strict=False)

    def __len__(self) -> int:
        return len(self.known)

    @property
    def width(self) -> int:
        return self.encoding.width

    @cached_property
    def blocks(self) -> list[slice]:
        return row_blocks(len(self), self.width)

    @cached_property
    def has_words(self) -> bool:
        return any(values.sparse is not None for values in self.bound.values())

    @cached_property
    def has_many_levels(self) -> bool:
        filled_cells = 1 + sum(term.filled_cells for term in self.encoding.terms)
        return self.width >= SPARSE_FROM and filled_cells <= SPARSE_SHARE * self.width

    def _term_block(self, term: EncodedTerm, rows: slice) -> NDArray[Any]:
        pairs = zip(term.nodes, term.first_columns, strict=True)
        product, *others = (self.bound[node].columns(rows)[first:] for node, first in pairs)
        for part in others:
            product = (part[:, None, :] * product[None, :, :]).reshape(-1, part.shape[1])
        return product

    def block(self, rows: slice) -> Floats:
        """Returns dense rows, stored with each column contiguous."""
        out = np.empty((self.width, len(self.known[rows])))
        out[: self.encoding.intercept] = 1.0
        for term, span in zip(self.encoding.terms, self.encoding.spans, strict=True):
            out[span] = self._term_block(term, rows)
        return out.T

    def _sparse_term(self, term: EncodedTerm, rows: slice) -> sparse.csr_array:
        if (words := self.bound[term.nodes[0]].sparse) is not None:
            return words[rows]
        count = len(self.known[rows])
        places = np.zeros((count, 1), np.int64)
        values = np.ones((count, 1))
        stride = 1
        for node, first, names in zip(term.nodes, term.first_columns, term.names_by_factor, strict=True):
            bound = self.bound[node]
            if bound.codes is None:
                factor_places = np.arange(len(names))[None, :]
                factor_values = bound.columns(rows).T
            else:
                level = bound.codes[rows, None].astype(np.int64) - first
                factor_places = np.maximum(level, 0)
                factor_values = level >= 0
            places = (stride * factor_places[:, :, None] + places[:, None, :]).reshape(count, -1)
            values = (factor_values[:, :, None] * values[:, None, :]).reshape(count, -1)
            stride *= len(names)
        starts = np.arange(count + 1) * places.shape[1]
        return sparse.csr_array((values.ravel(), places.ravel(), starts), (count, term.width))

    def sparse_block(self, rows: slice) -> sparse.csr_array:
        intercept = sparse.csr_array(np.ones((len(self.known[rows]), int(self.encoding.intercept))))
        parts = [self._sparse_term(term, rows) for term in self.encoding.terms]
        return sparse.hstack([intercept, *parts], format="csr")

    def lean_block(self, rows: slice) -> DesignRows:
        """Returns sparse rows where most entries are 0, and otherwise dense ones."""
        return self.sparse_block(rows) if self.has_words or self.has_many_levels else self.block(rows)

    @property
    def lean_blocks(self) -> list[slice]:
        return row_blocks(len(self)) if self.has_words or self.has_many_levels else self.blocks
