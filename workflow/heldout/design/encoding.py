"""The columns of a formula's design matrix, learned once on training rows and replayed on any rows."""

import itertools
import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from heldout.design.factors import Bound, Factor, Levels
from heldout.language.evaluate import Learned
from heldout.language.formulas import Term, term_name
from heldout.language.syntax import Node

INTERCEPT = "Intercept"


@dataclass(frozen=True)
class EncodedTerm:
    nodes: Term
    factors: tuple[Factor, ...]
    first_columns: tuple[int, ...]
    """Each is the first column of a factor that is used, so that 1 leaves out a reference level."""
    position: int
    """Its place in the formula."""

    @cached_property
    def name(self) -> str:
        return term_name(self.nodes)

    @cached_property
    def names_by_factor(self) -> list[list[str]]:
        pairs = zip(self.factors, self.first_columns, strict=True)
        return [factor.column_names[first:] for factor, first in pairs]

    @cached_property
    def predictors(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for node in self.nodes for name in node.columns))

    @property
    def reference_level(self) -> str | None:
        """The level that a categorical main effect leaves out, named as its column would be."""
        return self.factors[0].column_names[0] if self.first_columns == (1,) else None

    @property
    def filled_cells(self) -> int:
        """The most entries other than 0 that one row of its columns can have."""
        pairs = zip(self.factors, self.names_by_factor, strict=True)
        return math.prod(len(names) for factor, names in pairs if not isinstance(factor, Levels))

    @cached_property
    def width(self) -> int:
        return math.prod(len(names) for names in self.names_by_factor)

    @property
    def column_names(self) -> list[str]:
        """The first factor varies fastest, as in R."""
        return [":".join(reversed(names)) for names in itertools.product(*reversed(self.names_by_factor))]

    @property
    def categories(self) -> list[Levels]:
        return [factor for factor in self.factors if isinstance(factor, Levels)]

    @property
    def is_categorical(self) -> bool:
        """Whether all its columns are indicators."""
        return len(self.categories) == len(self.factors)

    def cells(self, bound: dict[Node, Bound]) -> NDArray[np.intp]:
        """Numbers each row's cell in the cross-classification of the term's categories."""
        codes: list[Any] = [bound[factor.node].codes for factor in self.categories]
        sizes = [len(factor.levels) for factor in self.categories]
        return np.asarray(np.ravel_multi_index(codes, sizes, mode="clip"))


@dataclass
class Encoding:
    intercept: bool
    terms: list[EncodedTerm]
    """Main effects come before interactions, which is the order in which R finds aliased columns."""
    predictors: list[str]
    medians: dict[str, float]
    learned: Learned
    seen_cells: dict[Term, NDArray[np.intp]] = field(default_factory=dict)

    @cached_property
    def spans(self) -> list[slice]:
        ends = list(itertools.accumulate((term.width for term in self.terms), initial=int(self.intercept)))
        return [slice(start, stop) for start, stop in itertools.pairwise(ends)]

    @cached_property
    def width(self) -> int:
        return self.intercept + sum(term.width for term in self.terms)

    @cached_property
    def column_names(self) -> list[str]:
        names = [name for term in self.terms for name in term.column_names]
        return [INTERCEPT, *names] if self.intercept else names

    @cached_property
    def factors(self) -> dict[Node, Factor]:
        return {factor.node: factor for term in self.terms for factor in term.factors}

    @property
    def categories(self) -> list[Levels]:
        return [factor for factor in self.factors.values() if isinstance(factor, Levels)]

    @cached_property
    def categorical_columns(self) -> list[Levels]:
        """The factors whose levels are those of a column, rather than of an expression."""
        return [factor for factor in self.categories if factor.inner.kind == "column"]

    @cached_property
    def levels(self) -> dict[str, list[str]]:
        """The levels of each of those columns, as its first factor has them, with the reference first."""
        return {factor.inner.value: factor.levels for factor in reversed(self.categorical_columns)}

    def imputed(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame.fillna(self.medians) if self.medians else frame

    def in_formula_order(self) -> list[EncodedTerm]:
        """Returns the terms that are reported, which are all but the strata."""
        return sorted(
            (term for term in self.terms if term is not self.strata), key=lambda term: term.position
        )

    @cached_property
    def strata(self) -> EncodedTerm | None:
        """The term whose coefficients hold the baseline hazards of a Cox model. It comes first."""
        return next((term for term in self.terms[:1] if term.nodes[0].calls("strata")), None)

    @cached_property
    def _terms_by_predictor(self) -> dict[str, list[EncodedTerm]]:
        terms: dict[str, list[EncodedTerm]] = {}
        for term in self.terms:
            for name in term.predictors:
                terms.setdefault(name, []).append(term)
        return terms

    def terms_with(self, name: str) -> list[EncodedTerm]:
        return self._terms_by_predictor.get(name, [])

    @cached_property
    def _span_of(self) -> dict[int, slice]:
        return {term.position: span for term, span in zip(self.terms, self.spans, strict=True)}

    def columns_of(self, terms: list[EncodedTerm]) -> NDArray[np.intp]:
        spans = [self._span_of[term.position] for term in terms]
        return np.concatenate([np.empty(0, np.intp), *(np.arange(span.start, span.stop) for span in spans)])

    @cached_property
    def _interactions(self) -> list[EncodedTerm]:
        return [term for term in self.terms if len(term.nodes) > 1]

    def interactions_with(self, term: EncodedTerm) -> list[EncodedTerm]:
        """Returns the terms that hold all of this term's factors, and more."""
        return [other for other in self._interactions if set(term.nodes) < set(other.nodes)]

    def of_terms(self, terms: list[EncodedTerm]) -> "Encoding":
        """Returns the encoding of some terms alone, with no intercept."""
        predictors = list(dict.fromkeys(name for term in terms for name in term.predictors))
        medians = {name: self.medians[name] for name in predictors if name in self.medians}
        return Encoding(False, terms, predictors, medians, self.learned, self.seen_cells)

    def describe_widest(self) -> str:
        term = max(self.terms, key=lambda term: term.width)
        text = f"{term.name} gives {term.width:,} of them"
        if term.categories:
            widest = max(term.categories, key=lambda factor: len(factor.levels))
            text += f', as "{widest.name}" has {len(widest.levels):,} levels (if it is an id, leave it out)'
        return text
