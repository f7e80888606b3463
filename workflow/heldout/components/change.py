"""A change to the dataset file, as a check asks for it."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from heldout.errors import HeldoutError
from heldout.language.formulas import Term, parse_formula

FormulaEdit = Callable[[str], str]


@dataclass(frozen=True)
class Change:
    model: Mapping[str, Any] = field(default_factory=dict)
    """New values for keys of the finding's model. None removes a key."""
    every_model: Mapping[str, Any] = field(default_factory=dict)
    formula: FormulaEdit | None = None
    """Is given that model's formula as the file has it, which may hold a sweep's {key}."""
    every_formula: FormulaEdit | None = None
    dataset: Mapping[str, Any] = field(default_factory=dict)
    """New values for top-level keys."""
    columns: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """New values for keys of these columns."""
    exclusion: Mapping[str, str] | None = None
    """Is added to `exclude`."""


def _of_predictors(edit: FormulaEdit) -> FormulaEdit:
    """Confines an edit to what stands before any absorbed effects and instruments."""

    def confined(formula: str) -> str:
        depth = 0
        for token in re.finditer(r"""`.*?`|".*?"|'.*?'|[()|]""", formula):
            depth += (token[0] == "(") - (token[0] == ")")
            if token[0] == "|" and not depth:
                return f"{edit(formula[: token.start()].rstrip())} {formula[token.start() :]}"
        return edit(formula.rstrip())

    return confined


def adding(terms: Iterable[str]) -> FormulaEdit:
    added = list(terms)
    return _of_predictors(lambda formula: " + ".join([formula, *added]))


def replacing(old: str, new: str) -> FormulaEdit:
    return lambda formula: formula.replace(old, new)


def with_left_side(left: str) -> FormulaEdit:
    return lambda formula: f"{left} ~{formula.partition('~')[2]}"


def in_turn(first: FormulaEdit, second: FormulaEdit) -> FormulaEdit:
    return lambda formula: second(first(formula))


def _without(formula: str, term: Term) -> str:
    """Cuts the term out where it stands alone. One that a dot or a product implies is subtracted."""
    written = ":".join(factor.written for factor in term)
    pattern = re.escape(written)
    shorter = re.sub(rf"(?<=[~+])\s*{pattern}\s*\+|\s*\+\s*{pattern}\s*$", "", formula, count=1)
    try:
        before, after = parse_formula(formula), parse_formula(shorter)
        if not before.has_dot and after.terms() == [other for other in before.terms() if other != term]:
            return shorter
    except HeldoutError:
        pass  # A sweep's formula cannot be parsed until its values are put in.
    return f"{formula} - {written}"


def dropping(terms: list[Term]) -> FormulaEdit:
    def edit(formula: str) -> str:
        for term in terms:
            formula = _without(formula, term)
        return formula

    return _of_predictors(edit)
