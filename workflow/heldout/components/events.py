"""The audit's checks of a model of times to an event."""

from collections.abc import Iterator

import numpy as np

from heldout.components.base import Finding
from heldout.components.change import Change, FormulaEdit, adding, dropping, in_turn
from heldout.config.model import Model
from heldout.display.formats import stated_p
from heldout.language.english import counted, listed
from heldout.language.formulas import term_name
from heldout.language.syntax import quote
from heldout.language.values import Mask, as_labels, as_numbers
from heldout.store.results import ModelFiles
from heldout.store.summary import TermShape
from heldout.store.tables import Table

# Peduzzi et al. (1995) ask for ten, and Vittinghoff and McCulloch (2007) find little harm down to five.
ENOUGH_EVENTS = 10
FEWEST_EVENTS = 5
SIGNIFICANCE = 0.01
LEAST_CHI2_AN_EVENT = 0.005


def _events(model: ModelFiles, table: Table) -> Mask:
    column = model.summary.roles["event"]
    return np.asarray((as_numbers(table.frame[column], column) == 1) & ~table.is_test)


def _dropping(settings: Model, shapes: list[TermShape], table: Table) -> FormulaEdit:
    names = {shape.term for shape in shapes}
    terms = settings.parsed.terms(list(table.frame))
    return dropping([term for term in terms if term_name(term) in names])


def few_events(model: ModelFiles, settings: Model, table: Table) -> Iterator[Finding]:
    events = int(_events(model, table).sum())
    coefficients = sum(shape.width for shape in model.summary.terms)
    if events < ENOUGH_EVENTS * coefficients:
        yield Finding(
            "warn" if events < FEWEST_EVENTS * coefficients else "note",
            f"it has {counted(events, 'event')} for {counted(coefficients, 'coefficient')}. With fewer than "
            f"{ENOUGH_EVENTS} for each, estimates tend to be too large and intervals are unreliable, "
            "however many rows are censored. Keep at most "
            f"{counted(max(events // ENOUGH_EVENTS, 1), 'coefficient')}, chosen by what is known of the "
            "subject and not by their p-values, or follow more people for longer.",
        )


def levels_without_events(model: ModelFiles, settings: Model, table: Table) -> Iterator[Finding]:
    is_event = _events(model, table)
    two_valued = [shape.columns[0] for shape in model.summary.terms if shape.two_values]
    for name in [*model.summary.categories, *two_valued]:
        labels = as_labels(table.frame[name])
        with_events = labels[is_event].value_counts()
        present = labels[~table.is_test].dropna().unique()
        if empty := [str(label) for label in present if not with_events[label]]:
            kept = [str(label) for label in labels.cat.categories if with_events[label]]
            merged = f"{kept[-1]} or {' or '.join(empty)}"
            levels = {
                str(label): merged if label in (*empty, kept[-1]) else str(label)
                for label in labels.cat.categories
            }
            own = [shape for shape in model.summary.terms if name in shape.columns]
            yield Finding(
                "warn",
                f'no training row has an event where "{name}" is {listed(empty)}, so the ratio for such a '
                "level has no finite estimate. Merge it with a similar level or, if only one other is "
                "left, leave the term out and report the counts with the log-rank test.",
                terms=(name,),
                change=Change(columns={name: {"levels": levels, "reference": None}})
                if kept[1:]
                else Change(formula=_dropping(settings, own, table)),
            )


def _as_strata(name: str, table: Table) -> str:
    """A number with many values is cut at its quartiles."""
    column = table.frame[name]
    if column.nunique() <= 4 or column.dtype == "category":
        return f"strata({quote(name)})"
    quartiles = np.unique(np.nanquantile(as_numbers(column, name), [0.25, 0.5, 0.75], method="lower"))
    return f"strata(cut({quote(name)}, [-inf, {', '.join(f'{value:.10g}' for value in quartiles)}, inf]))"


def non_proportional(model: ModelFiles, settings: Model, table: Table) -> Iterator[Finding]:
    tests = model.summary.diagnostics.proportional_hazards or {}
    least_excess = LEAST_CHI2_AN_EVENT * _events(model, table).sum()
    for shape in model.summary.terms:
        test = tests.get(shape.term)
        if test and test.p_value < SIGNIFICANCE / len(tests) and test.statistic - test.df >= least_excess:
            change = None
            if len(shape.columns) == 1:
                own = [other for other in model.summary.terms if other.columns == shape.columns]
                stratified = adding([_as_strata(shape.columns[0], table)])
                change = Change(formula=in_turn(stratified, _dropping(settings, own, table)))
            yield Finding(
                "warn",
                f"the hazard ratio of {shape.term} changes during follow-up (test of the scaled Schoenfeld "
                f"residuals: χ²({test.df}) = {test.statistic:,.1f}, {stated_p(test.p_value)}), so the one "
                "that is reported is an average, which depends on how long people were followed. If you "
                "only adjust for it, make it strata. If it is what you ask about, make it strata too, and "
                "compare the probabilities of no event at chosen times, with at.",
                terms=(shape.term,),
                change=change,
            )
