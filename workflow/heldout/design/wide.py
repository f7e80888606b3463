"""The factors that give many columns: blocks of pixels or genes, their principal components, and words."""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from heldout.blocks import row_blocks
from heldout.design.factors import Bound, Factor
from heldout.errors import HeldoutError
from heldout.language.evaluate import Evaluator
from heldout.language.formulas import factor_columns
from heldout.language.functions import argument, count
from heldout.language.syntax import Node
from heldout.language.values import Floats
from heldout.store.tables import Table
from heldout.store.words import WordCounts, count_words

FEWEST_ROWS_OF_A_WORD = 2
NO_VARIANCE = 1e-13
MOST_MULTIPLIED = 100


@dataclass(frozen=True)
class Block(Factor):
    members: list[str]
    divisor: float

    @property
    def column_names(self) -> list[str]:
        return self.members

    def bind(self, table: Table, evaluator: Evaluator) -> Bound:
        values = evaluator.frame[self.members].to_numpy()
        known = ~np.isnan(values).any(axis=1) if values.dtype.kind == "f" else None
        if known is not None and not known.all():
            values = np.nan_to_num(values)
        return Bound(lambda rows: values[rows].T / self.divisor, known)


@dataclass(frozen=True)
class Components(Factor):
    block: Block
    mean: Floats
    loadings: Floats
    """They have a row for each component."""
    degree: int = 1
    """At 2, the squares and products of the components follow them."""

    @property
    def column_names(self) -> list[str]:
        prefix = argument(self.block.node, "prefix").value
        names = [f"PC{index}[{prefix}]" for index in range(1, len(self.loadings) + 1)]
        pairs = combinations_with_replacement(names, 2) if self.degree == 2 else ()
        return names + [f"{first}^2" if first == second else f"{first}:{second}" for first, second in pairs]

    def _expanded(self, scores: Floats) -> Floats:
        if self.degree == 1:
            return scores
        return np.vstack([scores, *(scores[index] * scores[index:] for index in range(len(scores)))])

    def bind(self, table: Table, evaluator: Evaluator) -> Bound:
        bound = self.block.bind(table, evaluator)
        scores = np.empty((len(self.loadings), len(table)))
        for rows in row_blocks(len(table), len(self.mean)):
            scores[:, rows] = self.loadings @ (bound.columns(rows) - self.mean[:, None])
        return Bound(lambda rows: self._expanded(scores[:, rows]), bound.known)


@dataclass(frozen=True)
class Words(Factor):
    """Indicators of words or, with inverse document frequencies `idf`, tf-idf rows of unit length."""

    vocabulary: pd.Index
    idf: Floats | None

    @property
    def column_names(self) -> list[str]:
        column = argument(self.node).value
        return [f"{column}[{word}]" for word in self.vocabulary.tolist()]

    def bind(self, table: Table, evaluator: Evaluator) -> Bound:
        column = argument(self.node).value
        words = _words_of(table, column)
        places = words.vocabulary.get_indexer(self.vocabulary)
        present = np.flatnonzero(places >= 0)
        matrix = words.counts[:, places[present]]
        # A word that these rows lack leaves its column empty.
        columns = present.astype(matrix.indices.dtype)[matrix.indices]
        shape = (len(table), len(self.vocabulary))
        values = np.ones(matrix.nnz) if self.idf is None else np.log(matrix.data) + 1
        matrix = sparse.csr_array((values, columns, matrix.indptr), shape)
        if self.idf is not None:
            matrix.data *= self.idf[matrix.indices]
            lengths = np.sqrt(matrix.power(2).sum(axis=1))
            matrix.data /= np.repeat(lengths, np.diff(matrix.indptr))
        known = table.frame[column].notna().to_numpy() if column in table.frame else None
        return Bound(lambda rows: matrix[rows].toarray().T, known, sparse=matrix)


def _words_of(table: Table, column: str) -> WordCounts:
    if column not in table.words:
        table.words[column] = count_words(table.frame[column])
    return table.words[column]


def _learn_block(node: Node, evaluator: Evaluator, predictors: list[str]) -> Block:
    members = factor_columns(node, predictors)
    for name, dtype in evaluator.frame.dtypes[members].items():
        if dtype.kind not in "fiu":
            raise HeldoutError(f'{node.written} takes in column "{name}", which does not hold numbers.')
    divisor = node.option("divide_by")
    return Block(node, members, float(divisor.value) if divisor else 1.0)


def principal_axes(bound: Bound, rows: int, width: int, wanted: int) -> tuple[Floats, Floats]:
    """Returns the mean and the leading axes. Each axis has its largest loading positive, to fix its sign."""
    blocks = row_blocks(rows, width)
    mean: Any = sum(bound.columns(block).sum(axis=1) for block in blocks) / rows
    centred = (bound.columns(block) - mean[:, None] for block in blocks)
    if width > rows:
        _, lengths, axes = np.linalg.svd(np.hstack(list(centred)).T, full_matrices=False)
        variances = lengths**2
    else:
        variances, axes = np.linalg.eigh(sum(part @ part.T for part in centred))
        variances = variances[::-1]
        axes = axes.T[::-1]
    # Past the block's rank a component is rounding. As a column of zeros it is reported as aliased.
    axes = np.where(variances[:wanted, None] > NO_VARIANCE * variances[0], axes[:wanted], 0.0)
    return mean, axes * np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]


def _learn_words(node: Node, table: Table) -> Words:
    words = _words_of(table, argument(node).value)
    frequency = np.bincount(words.counts.indices, minlength=len(words.vocabulary))
    if node.calls("words"):
        # A word that every row has, as "subject" in e-mail, is the intercept again.
        frequency = np.where(frequency < len(table), frequency, 0)
        chosen = np.argsort(-frequency, kind="stable")[: min(count(node, "top"), np.count_nonzero(frequency))]
    else:
        chosen = np.flatnonzero(frequency >= max(1, count(node, "min_rows", FEWEST_ROWS_OF_A_WORD)))
    if not len(chosen):
        raise HeldoutError(f"{node.written} finds no words in the training rows.")
    idf = 1 + np.log((1 + len(table)) / (1 + frequency[chosen])) if node.calls("tfidf") else None
    return Words(node, words.vocabulary[chosen], idf)


def learn_wide(node: Node, table: Table, evaluator: Evaluator, predictors: list[str]) -> Factor:
    if node.calls("words", "tfidf"):
        return _learn_words(node, table)
    if node.calls("starts_with"):
        return _learn_block(node, evaluator, predictors)
    block = _learn_block(argument(node), evaluator, predictors)
    wanted = count(node, "components")
    most = min(len(block.members), len(table) - 1)
    if not 1 <= wanted <= most:
        raise HeldoutError(f"{node.written}: the number of components must be between 1 and {most}.")
    if (degree := count(node, "degree", 1)) not in (1, 2):
        raise HeldoutError(f"{node.written}: the degree must be 1, or 2 for squares and products.")
    if degree == 2 and wanted > MOST_MULTIPLIED:
        raise HeldoutError(f"{node.written}: with degree=2, the most components are {MOST_MULTIPLIED}.")
    axes = principal_axes(block.bind(table, evaluator), len(table), len(block.members), wanted)
    return Components(node, block, *axes, degree)
