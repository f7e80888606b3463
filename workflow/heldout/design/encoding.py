"""A formula's columns, learned once on training rows and replayed on any rows."""

import itertools
import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heldout.blocks import row_blocks
from heldout.config.dataset import Dataset
from heldout.config.model import Model
from heldout.config.usage import Kinds, model_terms, predictor_columns
from heldout.design.factors import Bound, Factor, Levels, learn_plain
from heldout.errors import HeldoutError
from heldout.language.evaluate import Evaluator, Learned
from heldout.language.formulas import WIDE, Term, term_name
from heldout.language.syntax import Node
from heldout.language.values import Floats
from heldout.prepare.table import Mask, Table

INTERCEPT = "Intercept"
WIDEST_DESIGN = 2_000_000


@dataclass(frozen=True)
class EncodedTerm:
    nodes: Term
    factors: tuple[Factor, ...]
    skips: tuple[int, ...]
    """For each factor: 1 where its reference level has no column, else 0."""
    position: int
    """Its place in the formula."""

    @property
    def name(self) -> str:
        return term_name(self.nodes)

    @cached_property
    def parts(self) -> list[list[str]]:
        return [factor.column_names[skip:] for factor, skip in zip(self.factors, self.skips, strict=True)]

    @property
    def width(self) -> int:
        return math.prod(len(names) for names in self.parts)

    @property
    def column_names(self) -> list[str]:
        """The first factor varies fastest, as in R."""
        return [":".join(reversed(names)) for names in itertools.product(*reversed(self.parts))]

    @property
    def categories(self) -> list[Levels]:
        return [factor for factor in self.factors if isinstance(factor, Levels)]

    def cells(self, bound: dict[Node, Bound]) -> NDArray[np.intp]:
        codes: list[Any] = [bound[factor.node].codes for factor in self.categories]
        sizes = [len(factor.levels) for factor in self.categories]
        return np.asarray(np.ravel_multi_index(codes, sizes, mode="clip"))


@dataclass
class Encoding:
    intercept: bool
    terms: list[EncodedTerm]
    """Main effects before interactions, which is the order in which R finds aliased columns."""
    predictors: list[str]
    medians: dict[str, float]
    learned: Learned
    seen_cells: dict[Term, NDArray[np.intp]] = field(default_factory=dict)

    @cached_property
    def spans(self) -> list[slice]:
        ends = list(itertools.accumulate((term.width for term in self.terms), initial=int(self.intercept)))
        return [slice(start, stop) for start, stop in itertools.pairwise(ends)]

    @property
    def width(self) -> int:
        return self.intercept + sum(term.width for term in self.terms)

    @cached_property
    def column_names(self) -> list[str]:
        return [INTERCEPT] * self.intercept + [name for term in self.terms for name in term.column_names]

    @property
    def factors(self) -> dict[Node, Factor]:
        return {factor.node: factor for term in self.terms for factor in term.factors}

    def in_formula_order(self) -> list[tuple[EncodedTerm, slice]]:
        return sorted(zip(self.terms, self.spans, strict=True), key=lambda pair: pair[0].position)

    def describe_widest(self) -> str:
        term = max(self.terms, key=lambda one: one.width)
        text = f"{term.name} gives {term.width:,} of them"
        if term.categories:
            widest = max(term.categories, key=lambda factor: len(factor.levels))
            text += f', as "{widest.name}" has {len(widest.levels):,} levels (if it is an id, leave it out)'
        return text

    def bind(self, table: Table, strict: bool = True) -> "Matrix":
        """Unless `strict`, a row on which a term has no value is unknown instead of an error."""
        evaluator = Evaluator(table.frame.fillna(self.medians) if self.medians else table.frame, self.learned)
        bound = {node: factor.bind(table, evaluator) for node, factor in self.factors.items()}
        if strict:
            refuse_undefined(evaluator, table)
        known = np.ones(len(table), bool)
        for one in bound.values():
            if one.known is not None:
                known &= one.known
        for term in self.terms:
            if len(term.categories) > 1:
                cells = term.cells(bound)
                # The first rows to be bound are the training rows.
                if term.nodes not in self.seen_cells:
                    self.seen_cells[term.nodes] = np.unique(cells)
                known &= np.isin(cells, self.seen_cells[term.nodes])
        return Matrix(self, bound, known)


@dataclass(frozen=True)
class Matrix:
    """The design on some rows. It is built a block at a time."""

    encoding: Encoding
    bound: dict[Node, Bound]
    known: Mask
    """False for a row with a gap, or with a level or a cell that training did not have."""

    def __len__(self) -> int:
        return len(self.known)

    @cached_property
    def width(self) -> int:
        return self.encoding.width

    @cached_property
    def blocks(self) -> list[slice]:
        return row_blocks(len(self), self.width)

    @property
    def is_sparse(self) -> bool:
        return any(one.sparse is not None for one in self.bound.values())

    def term_block(self, term: EncodedTerm, rows: slice) -> NDArray[Any]:
        parts = [
            self.bound[node].columns(rows)[skip:] for node, skip in zip(term.nodes, term.skips, strict=True)
        ]
        product = parts[0]
        for part in parts[1:]:
            product = (part[:, None, :] * product[None, :, :]).reshape(-1, part.shape[1])
        return product

    def block(self, rows: slice) -> Floats:
        """Rows by columns, each column contiguous."""
        out = np.empty((self.width, len(range(*rows.indices(len(self))))))
        out[: self.encoding.intercept] = 1.0
        for term, span in zip(self.encoding.terms, self.encoding.spans, strict=True):
            out[span] = self.term_block(term, rows)
        return out.T

    def sparse(self) -> Any:
        from scipy import sparse

        parts = [sparse.csr_array(np.ones((len(self), int(self.encoding.intercept))))]
        for term in self.encoding.terms:
            part = self.bound[term.nodes[0]].sparse
            if part is None:
                blocks = row_blocks(len(self), term.width)
                part = sparse.vstack(
                    [sparse.csr_array(self.term_block(term, rows).T, dtype=float) for rows in blocks]
                )
            parts.append(part)
        return sparse.hstack(parts, format="csr")


def refuse_undefined(evaluator: Evaluator, table: Table) -> None:
    for written, rows in evaluator.undefined.items():
        raise HeldoutError(
            f"{written} has no value ({table.locate(rows)}). Exclude those rows, or change the term; "
            "log1p takes zeros where log does not."
        )


def _skips(terms: list[Term], factors: dict[Node, Factor], intercept: bool) -> list[tuple[int, ...]]:
    """R's rule: a category drops its reference level where the rest of its term is also in the model."""
    has_constant = intercept
    all_skips = []
    for index, term in enumerate(terms):
        skips = []
        for node in term:
            factor, rest = factors[node], set(term) - {node}
            if not isinstance(factor, Levels):
                skips.append(0)
                continue
            covered = any(rest <= set(earlier) for earlier in terms[:index]) if rest else has_constant
            has_constant = has_constant or not rest
            # A lone level keeps its column, so that the table shows the term as aliased.
            skips.append(int(covered and len(factor.levels) > 1))
        all_skips.append(tuple(skips))
    return all_skips


def learn(spec: Dataset, model: Model, kinds: Kinds, training: Table) -> Matrix:
    """The design on the training rows. Its `encoding` replays it on others."""
    in_formula = model_terms(spec, model, kinds)
    predictors = predictor_columns(spec, model, kinds)
    filled = [name for name in predictors if name in spec.columns and spec.columns[name].fill == "median"]
    medians = {name: float(training.frame[name].median()) for name in filled}
    for name in (name for name, median in medians.items() if np.isnan(median)):
        raise HeldoutError(f'column "{name}" has no value in the training rows, so it has no median.')
    evaluator = Evaluator(training.frame.fillna(medians) if medians else training.frame)
    factors: dict[Node, Factor] = {}
    for node in dict.fromkeys(node for term in in_formula for node in term):
        if node.calls(*WIDE):
            from heldout.design.wide import learn_wide

            factors[node] = learn_wide(node, training, evaluator, predictors)
        elif text := next((name for name in node.columns if kinds[name] == "text"), None):
            raise HeldoutError(f'column "{text}" is text. Use words({text}, 100) or tfidf({text}).')
        else:
            factors[node] = learn_plain(node, evaluator, spec)
    refuse_undefined(evaluator, training)
    positions = {term: index for index, term in enumerate(in_formula)}
    ordered = sorted(in_formula, key=len)
    terms = [
        EncodedTerm(term, tuple(factors[node] for node in term), skips, positions[term])
        for term, skips in zip(ordered, _skips(ordered, factors, model.parsed.intercept), strict=True)
    ]
    encoding = Encoding(
        model.parsed.intercept, [one for one in terms if one.width], predictors, medians, evaluator.learned
    )
    if encoding.width > WIDEST_DESIGN:
        raise HeldoutError(
            f"{encoding.width:,} columns are too many for memory: {encoding.describe_widest()}."
        )
    if not encoding.width:
        raise HeldoutError("the formula gives no columns and no intercept.")
    return encoding.bind(training)
