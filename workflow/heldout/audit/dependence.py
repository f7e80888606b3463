"""Checks of whether the rows are as independent as a model's standard errors assume."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from heldout.audit.clustering import Clustering, clustering, unit_means
from heldout.audit.evidence import BEYOND_CHANCE, MOST_ROWS, Evidence, Finding
from heldout.audit.remedies import takes, to_errors
from heldout.components import traits_of
from heldout.components.change import Change, adding
from heldout.config.model import CLUSTER_ROLES, Errors
from heldout.fitted.groups import is_constant_within
from heldout.language.english import counted
from heldout.language.syntax import quote
from heldout.language.values import Floats, is_whole, kind_of
from heldout.prepare.splitting import Codes, sorted_codes
from heldout.store.results import ModelFiles

MOST_COLUMNS = 200
FEWEST_LABELS = 5
FEWEST_NUMBERS = 8
ROWS_A_UNIT = 1.5
# A category that some model has as a term is a predictor, unless it has this many levels.
MANY_LEVELS = 15
LEAST_CORRELATION = 0.05
LEAST_DESIGN_EFFECT = 1.25
CHANCE = 0.002
SERIAL_CORRELATION = 0.3
SERIAL_ROWS = 1_000_000


@dataclass(frozen=True, eq=False)
class Candidate:
    """A column whose values may name units, in the first training rows."""

    name: str
    units: Codes
    levels: int
    """The number of its values."""
    amounts: Floats | None


def with_errors(evidence: Evidence) -> list[ModelFiles]:
    """Returns the fitted models that have standard errors."""
    inexact = [model for model in evidence.fitted if not model.summary.exact_fit]
    return [model for model in inexact if traits_of(model.summary).has_standard_errors]


def residuals_of(model: ModelFiles, count: int) -> Floats:
    """A row that the model leaves out gets 0, since an effect of its own would fit it exactly."""
    residuals = model.predictions("train", ["quantile_residual"]).quantile_residual
    return np.asarray(residuals.iloc[:count].fillna(0))


def _codes(evidence: Evidence, name: str) -> Codes:
    """Numbers the values of a column, in the same rows as a `Candidate`."""
    return sorted_codes(evidence.column(name).iloc[evidence.first_training_rows(MOST_ROWS)])


def _candidates(evidence: Evidence) -> Iterator[Candidate]:
    spec = evidence.spec
    rows = evidence.first_training_rows(MOST_ROWS)
    roles = [
        name
        for model in spec.own_models.values()
        for key, name in model.roles.items()
        if key not in CLUSTER_ROLES
    ]
    others = {*spec.response.columns, spec.frequency, *evidence.block_columns, *roles}
    names = [name for name, kind in evidence.record.columns.items() if name not in others and kind != "text"]
    lines = len(np.unique(evidence.table.row[rows]))
    for name in names[:MOST_COLUMNS]:
        column = evidence.column(name).iloc[rows]
        is_number = kind_of(column) == "number"
        if is_number and not is_whole(column):
            continue
        units = sorted_codes(column)
        count = int(units.max()) + 1
        fewest = FEWEST_NUMBERS if is_number else FEWEST_LABELS
        fewest = MANY_LEVELS if name in evidence.categories else fewest
        # A row with a missing value is a unit of its own.
        units[units < 0] = count + np.arange((units < 0).sum())
        if count >= fewest and units.max() < lines / ROWS_A_UNIT:
            amounts = column.fillna(column.median()).to_numpy(float) if is_number else None
            yield Candidate(name, units, count, amounts)


def _ignored(
    evidence: Evidence, model: ModelFiles, residuals: Floats, candidate: Candidate
) -> Clustering | None:
    """Returns the clustering that is left once the model's errors have allowed for theirs."""
    errors = model.summary.errors
    units = candidate.units
    amounts = candidate.amounts
    if candidate.name in (*model.summary.categories, *traits_of(model.summary).absorbed_columns):
        return None
    if errors.kind == "hac":
        # Lags cover what follows from the time, but not units that are seen side by side.
        is_side_by_side = evidence.clock and not is_constant_within(units, _codes(evidence, evidence.clock))
        if not is_side_by_side or np.bincount(units).max() <= (errors.lags or 0) + 1:
            return None
    ways = [_codes(evidence, name) for name in errors.columns]
    if any(is_constant_within(clusters, units) for clusters in ways):
        return None
    for clusters in ways:
        means = unit_means(residuals, clusters)
        if is_constant_within(units, clusters):
            first = np.unique(clusters, return_index=True)[1]
            return clustering(means, units[first], None if amounts is None else amounts[first])
        residuals = residuals - means[clusters]
    return clustering(residuals, units, amounts)


def _clustered_also_by(evidence: Evidence, model: ModelFiles, candidate: Candidate) -> Errors | None:
    """The model keeps its own clusters, unless they lie within the new ones."""
    clusters = model.summary.errors.columns
    kept = [name for name in clusters if not is_constant_within(candidate.units, _codes(evidence, name))]
    if len(kept) > 1 or not takes(model.summary, "cluster"):
        return None
    return Errors(kind="cluster", column=(*kept, candidate.name) if kept else candidate.name)


def _is_an_omitted_predictor(evidence: Evidence, model: ModelFiles, candidate: Candidate) -> bool:
    """Levels that are too few to cluster by can each have a coefficient, if no predictor follows them."""
    predictors = (_codes(evidence, name) for name in model.summary.narrow_predictors)
    is_few = candidate.levels < MANY_LEVELS
    return is_few and not any(is_constant_within(codes, candidate.units) for codes in predictors)


def _ignored_units(
    evidence: Evidence, model: ModelFiles, candidate: Candidate, correlation: float
) -> Finding:
    spec = evidence.spec
    name = candidate.name
    seen = (
        f'rows that share a value of "{name}" are not independent: their residuals have a correlation of '
        f"{correlation:.2f}, which the standard errors and p-values ignore."
    )
    if _is_an_omitted_predictor(evidence, model, candidate):
        return Finding(
            "warn",
            f"{seen} It has too few values to cluster by, so add C({quote(name)}) to the formula.",
            model.name,
            change=Change(formula=adding([f"C({quote(name)})"])),
            brief=f'The response also depends on "{name}", which the model leaves out.',
        )
    errors = _clustered_also_by(evidence, model, candidate)
    change = to_errors(errors) if errors else None
    remedy = "cluster the standard errors by it" if errors else "use a family whose errors can be clustered"
    if model.summary.errors.columns and not (errors and errors.column == name):
        remedy = "cluster the standard errors by it as well, which is possible in up to two ways"
    elif change and not (spec.row_keys or spec.split.by == "time"):
        change = replace(change, dataset={"group": name})
        remedy = f"write group: {name}, which clusters the standard errors by it"
    if traits_of(model.summary).group_columns:
        remedy = "give it a random intercept"
        change = Change(formula=adding([f"(1 | {quote(name)})"]))
    return Finding(
        "warn",
        f"{seen} If that column names a unit that is measured repeatedly, {remedy}. If it is a cause, add "
        f"C({quote(name)}) to the formula instead.",
        model.name,
        change=change,
        brief=f'Rows with the same "{name}" are not independent, so the intervals may be wrong.',
        errors=errors,
    )


def repeated_rows(evidence: Evidence) -> Iterator[Finding]:
    models = [] if evidence.spec.survey else with_errors(evidence)
    candidates = list(_candidates(evidence)) if models else []
    for model in models:
        yield from evidence.own_findings(model, "repeated-rows")
    for model in models if candidates else ():
        residuals = residuals_of(model, MOST_ROWS)
        found = {
            candidate: left
            for candidate in candidates
            if (left := _ignored(evidence, model, residuals, candidate))
            and left.correlation >= LEAST_CORRELATION
            and left.design_effect >= LEAST_DESIGN_EFFECT
            and left.p_value < CHANCE / len(candidates)
        }
        # The unit itself is more alike than any trait that it shares with other units.
        if unit := max(found, key=lambda unit: (-found[unit].p_value, found[unit].correlation), default=None):
            yield _ignored_units(evidence, model, unit, found[unit].correlation)


def _lags_for(correlation: float, rows: int) -> int:
    """Returns the bandwidth of Andrews (1991) for Bartlett's kernel and a first-order autoregression."""
    bounded = min(correlation, 0.99)
    bandwidth = 1.1447 * (4 * bounded**2 / (1 - bounded**2) ** 2 * rows) ** (1 / 3)
    return max(1, min(round(bandwidth), rows // 4))


def autocorrelation(evidence: Evidence) -> Iterator[Finding]:
    rows = evidence.first_training_rows(SERIAL_ROWS)
    for model in with_errors(evidence) if evidence.possible_clocks else ():
        summary = model.summary
        if summary.errors.kind in ("hac", "cluster", "survey"):
            continue
        correlation, clock = evidence.serial_correlation(residuals_of(model, SERIAL_ROWS), rows)
        if correlation < max(SERIAL_CORRELATION, BEYOND_CHANCE / np.sqrt(len(rows))):
            continue
        errors = None
        change = None
        remedy = "This kind of model has no standard errors that allow for it, so do not quote its intervals"
        if takes(summary, "hac"):
            errors = Errors(kind="hac", lags=_lags_for(correlation, summary.n))
            change = to_errors(errors)
            remedy = f"Use Newey-West (hac) standard errors, which allow for it, with {errors.lags} lags"
            if evidence.record.clock.doubt:
                # Naming a time column would otherwise change the split too.
                split = evidence.spec.split
                kept = {"by": split.by, **split.model_dump(exclude_unset=True)}
                change = replace(change, dataset={"time": clock, "split": kept})
                remedy += f", and write time: {clock}"
        yield Finding(
            "warn",
            f'residuals that follow one another in "{clock}" have a correlation of {correlation:.2f}, so '
            f"the {counted(summary.n, 'row')} hold less information than the standard errors and p-values "
            f"assume. {remedy}.",
            model.name,
            change=change,
            errors=errors,
        )
