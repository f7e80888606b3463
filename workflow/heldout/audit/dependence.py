"""Checks of whether the rows are as independent as a model's standard errors assume."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from heldout.audit.clustering import Clustering, clustering, unit_means
from heldout.audit.evidence import BEYOND_CHANCE, MOST_ROWS, Evidence, Finding
from heldout.audit.remedies import takes
from heldout.components import traits_of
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


@dataclass(frozen=True)
class Candidate:
    """A column whose values may name units, in the first training rows."""

    name: str
    units: Codes
    amounts: Floats | None


def with_errors(evidence: Evidence) -> list[ModelFiles]:
    inexact = [model for model in evidence.fitted if not model.summary.exact_fit]
    return [model for model in inexact if traits_of(model.summary).has_standard_errors]


def _first_training_rows(evidence: Evidence, most: int) -> np.typing.NDArray[np.intp]:
    """A random sample would leave few rows of each unit."""
    return np.flatnonzero(~evidence.table.is_test)[:most]


def _residuals(model: ModelFiles, count: int) -> Floats:
    return np.asarray(model.predictions("train", ["quantile_residual"]).quantile_residual.to_numpy()[:count])


def _candidates(evidence: Evidence) -> Iterator[Candidate]:
    spec = evidence.spec
    rows = _first_training_rows(evidence, MOST_ROWS)
    roles = [
        name for model in spec.own_models.values() for key, name in model.roles.items() if key != "errors"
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
        # A row with a gap is a unit of its own.
        units[units < 0] = count + np.arange((units < 0).sum())
        if count >= fewest and units.max() < lines / ROWS_A_UNIT:
            amounts = column.fillna(column.median()).to_numpy(float) if is_number else None
            yield Candidate(name, units, amounts)


def _is_constant_within(values: Codes, units: Codes) -> bool:
    of_unit = np.empty(int(units.max()) + 1, values.dtype)
    of_unit[units] = values
    return bool((of_unit[units] == values).all())


def _ignored(
    evidence: Evidence, model: ModelFiles, residuals: Floats, candidate: Candidate
) -> Clustering | None:
    """Returns the clustering that is left once the model's errors have allowed for theirs."""
    errors = model.summary.errors
    units = candidate.units
    amounts = candidate.amounts
    rows = _first_training_rows(evidence, MOST_ROWS)
    if candidate.name in model.summary.categories:
        return None
    if errors.kind == "hac":
        # Lags cover what follows from the time, but not units that are seen side by side.
        is_side_by_side = evidence.clock and not _is_constant_within(
            units, sorted_codes(evidence.column(evidence.clock).iloc[rows])
        )
        if not is_side_by_side or np.bincount(units).max() <= (errors.lags or 0) + 1:
            return None
    if errors.column:
        clusters = sorted_codes(evidence.column(errors.column).iloc[rows])
        if _is_constant_within(clusters, units):
            return None
        means = unit_means(residuals, clusters)
        if _is_constant_within(units, clusters):
            first = np.unique(clusters, return_index=True)[1]
            return clustering(means, units[first], None if amounts is None else amounts[first])
        residuals = residuals - means[clusters]
    return clustering(residuals, units, amounts)


def _remedy_for_units(evidence: Evidence, model: ModelFiles, name: str) -> str:
    if remedy := traits_of(model.summary).remedy_for_clustering:
        return remedy
    if not takes(model.summary, "cluster"):
        return "use a family whose errors can be clustered"
    if evidence.spec.group == name:
        return "use errors: {kind: cluster}"
    if evidence.spec.group or model.summary.errors.kind != "classical":
        return f"use errors: {{kind: cluster, column: {name}}}"
    return f"write group: {name}" + (
        f", or add (1 | {quote(name)}) to the formula" if takes(model.summary, "random") else ""
    )


def repeated_rows(evidence: Evidence) -> Iterator[Finding]:
    models = with_errors(evidence)
    candidates = list(_candidates(evidence)) if models else []
    for model in models:
        yield from evidence.own_findings(model, "repeated-rows")
    for model in models if candidates else ():
        residuals = _residuals(model, MOST_ROWS)
        found = {
            candidate.name: left
            for candidate in candidates
            if (left := _ignored(evidence, model, residuals, candidate))
            and left.correlation >= LEAST_CORRELATION
            and left.design_effect >= LEAST_DESIGN_EFFECT
            and left.p_value < CHANCE / len(candidates)
        }
        # The unit itself is more alike than any trait that it shares with other units.
        if name := max(found, key=lambda name: (-found[name].p_value, found[name].correlation), default=None):
            yield Finding(
                "warn",
                f'the residuals of rows that share a value of "{name}" have a correlation of '
                f"{found[name].correlation:.2f}, which its standard errors and p-values ignore. If that "
                "column names a unit that is measured repeatedly, "
                f"{_remedy_for_units(evidence, model, name)}. If it is a cause, add it to the formula, "
                "inside C().",
                model.name,
            )


def autocorrelation(evidence: Evidence) -> Iterator[Finding]:
    rows = _first_training_rows(evidence, SERIAL_ROWS)
    for model in with_errors(evidence) if evidence.possible_clocks else ():
        summary = model.summary
        if summary.errors.kind in ("hac", "cluster"):
            continue
        residuals = _residuals(model, SERIAL_ROWS)
        correlation, clock = evidence.serial_correlation(residuals, rows)
        if correlation < max(SERIAL_CORRELATION, BEYOND_CHANCE / np.sqrt(len(rows))):
            continue
        remedy = "Use errors: {kind: hac, lags: …}, with lags that span the correlation"
        if not takes(summary, "hac"):
            remedy = "It has no errors that allow for this. Quote its estimates without their intervals"
        elif evidence.record.clock.doubt:
            remedy += f", and write time: {clock}"
        yield Finding(
            "warn",
            f'residuals that follow one another in "{clock}" have a correlation of {correlation:.2f}, so '
            f"the {counted(summary.n, 'row')} hold less information than its standard errors and p-values "
            f"assume. {remedy}.",
            model.name,
        )
