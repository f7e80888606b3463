"""Checks of panels: units that are seen in several periods, with an effect for each unit."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from heldout.audit.dependence import SERIAL_CORRELATION, SERIAL_ROWS, residuals_of
from heldout.audit.evidence import BEYOND_CHANCE, Evidence, Finding, for_each_fit
from heldout.audit.remedies import to_errors
from heldout.components import traits_of
from heldout.config.model import Errors
from heldout.language.evaluate import Evaluator
from heldout.language.formulas import WIDE, Term, levelled
from heldout.language.values import Mask, as_labels, kind_of
from heldout.prepare.splitting import Codes, sorted_codes
from heldout.store.results import ModelFiles

# A treatment is one that starts if at least this share of the treated units never leave it.
STAYING = 0.9
FEWEST_UNITS = 10
PERIOD_NAME = re.compile(r"(?i)(^|_)(t|year|yr|time|period|wave|quarter|month|week|day|date)$")


@dataclass(frozen=True)
class Panel:
    """The first training rows, by unit and period."""

    unit: str
    period: str
    units: Codes
    periods: Codes


def _in_time_order(column: pd.Series) -> Codes:
    """Labels such as months need not sort by time, so they are taken in the order in which they occur."""
    is_unordered = kind_of(column) == "category" and not column.cat.ordered
    if is_unordered and pd.to_numeric(column.cat.categories, errors="coerce").isna().any():
        return np.asarray(pd.factorize(column)[0])
    return sorted_codes(column)


def panels_of(evidence: Evidence, model: ModelFiles) -> list[Panel]:
    """Takes the likeliest of the model's effects for that of the periods, and each other for the units'."""
    absorbed = traits_of(model.summary).absorbed_columns
    clusters = model.summary.errors.columns
    effects = dict.fromkeys([*absorbed, *model.summary.categories])
    if len(effects) < 2 or not (absorbed or clusters or any(map(PERIOD_NAME.search, effects))):
        return []
    rows = evidence.first_training_rows(SERIAL_ROWS)
    codes = {name: _in_time_order(evidence.column(name).iloc[rows]) for name in effects}

    def unlikeliness(name: str) -> tuple[bool, bool, bool, bool, int]:
        is_named = bool(PERIOD_NAME.search(name))
        return name != evidence.clock, not is_named, name not in absorbed, name in clusters, codes[name].max()

    period = min(effects, key=unlikeliness)
    units = [
        name
        for name in effects
        if name != period and (name in (*absorbed, *clusters) or codes[name].max() + 1 >= FEWEST_UNITS)
    ]
    return [Panel(unit, period, codes[unit], codes[period]) for unit in units]


def _treated_rows(values: pd.Series, is_levelled: bool) -> Mask | None:
    """A treatment has two values, or is a category that counts the periods since its start."""
    if values.nunique() == 2:
        return np.asarray(sorted_codes(values) == 1)
    if is_levelled or kind_of(values) == "category":
        labels = as_labels(values).cat
        periods = pd.to_numeric(labels.categories, errors="coerce")
        if periods.min() < 0:
            return np.asarray((periods >= 0)[labels.codes])
    return None


def _is_staggered(panel: Panel, is_treated: Mask) -> bool | None:
    """Whether one unit is treated while another is still to be. It is None if no treatment starts."""
    first_treated = np.full(panel.units.max() + 1, np.inf)
    last_untreated = np.full(len(first_treated), -1.0)
    np.minimum.at(first_treated, panel.units[is_treated], panel.periods[is_treated].astype(float))
    np.maximum.at(last_untreated, panel.units[~is_treated], panel.periods[~is_treated].astype(float))
    switches = np.isfinite(first_treated) & (last_untreated >= 0)
    stays = np.isfinite(first_treated) & (last_untreated < first_treated)
    if not switches.any() or stays[switches].mean() < STAYING:
        return None
    return bool(last_untreated[stays].max() >= first_treated[stays].min())


def _is_by_period(term: Term, panel: Panel) -> bool:
    """An effect for each period is the usual cure, and needs no warning."""
    return any(factor.columns == [panel.period] for factor in term)


@for_each_fit
def staggered_treatment(evidence: Evidence, model: ModelFiles) -> Iterator[Finding]:
    if not (panels := panels_of(evidence, model)):
        return
    evaluator = Evaluator(evidence.table.frame.iloc[evidence.first_training_rows(SERIAL_ROWS)])
    factors = [
        factor for term in evidence.terms_of(model) for factor in term if not _is_by_period(term, panels[0])
    ]
    # The treatment is the column that is asked about or, failing that, the first that starts at some time.
    factors.sort(key=lambda factor: evidence.asked_columns.isdisjoint(factor.columns))
    for factor in dict.fromkeys(factors):
        if factor.calls(*WIDE, "poly", "bs", "ns"):
            continue
        values = evaluator.value(levelled(factor))
        is_treated = _treated_rows(values, is_levelled=levelled(factor) is not factor)
        if is_treated is None:
            continue
        # Which of two labels means "treated" is not known.
        sides = [is_treated, ~is_treated] if kind_of(values) == "category" else [is_treated]
        verdicts = [(panel, _is_staggered(panel, side)) for panel in panels for side in sides]
        if panel := next((panel for panel, is_staggered in verdicts if is_staggered), None):
            yield Finding(
                "warn",
                f'the treatment in {levelled(factor).name} does not start in the same "{panel.period}" for '
                f'every "{panel.unit}". With effects for both, units that are already treated serve as '
                "controls for those that start later. "
                "If the effect changes with time or differs between units, the "
                "estimate can then be far from any unit's effect, and even have the wrong sign. Compare each "
                "starting period with the units that are never treated, by excluding the other rows.",
            )
        if any(is_staggered is not None for _, is_staggered in verdicts):
            return


@for_each_fit
def correlated_within_units(evidence: Evidence, model: ModelFiles) -> Iterator[Finding]:
    """An absorbed effect takes out a unit's mean, but not the likeness of one period to the next."""
    absorbed = traits_of(model.summary).absorbed_columns
    if not absorbed or model.summary.exact_fit or model.summary.errors.kind in ("cluster", "hac", "survey"):
        return
    rows = evidence.first_training_rows(SERIAL_ROWS)
    residuals = residuals_of(model, SERIAL_ROWS)
    codes = {name: sorted_codes(evidence.column(name).iloc[rows]) for name in absorbed}
    correlations = {}
    by_chance = {}
    for name, units in codes.items():
        # Without an effect for the periods, the rows of a unit are taken in the order of the table.
        order = np.lexsort([*(other for other in codes.values() if other is not units), units])
        products = (residuals[order][1:] * residuals[order][:-1])[np.diff(units[order]) == 0]
        correlations[name] = products.mean() / residuals.var()
        # Taking out a unit's mean makes independent errors correlate negatively.
        by_chance[name] = -(units.max() + 1) / max(len(products), 1)
    name = max(correlations, key=lambda name: correlations[name] - by_chance[name])
    if correlations[name] - by_chance[name] >= max(SERIAL_CORRELATION, BEYOND_CHANCE / np.sqrt(len(rows))):
        errors = Errors(kind="cluster", column=name)
        yield Finding(
            "warn",
            f'within a value of "{name}", successive residuals have a correlation of '
            f"{correlations[name]:.2f}, where independent errors would give {by_chance[name]:.2f}. "
            "The absorbed effects do not allow for that, so the standard errors are probably too small. "
            f'Cluster them by "{name}".',
            change=to_errors(errors),
            errors=errors,
        )
