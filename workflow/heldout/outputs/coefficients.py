"""coefficients.csv: a row for each column of the design."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from heldout.design.encoding import INTERCEPT
from heldout.language.values import Floats
from heldout.models.fitting import Fit
from heldout.prepare.table import Mask

COLUMNS = ["term", "estimate", "std_error", "statistic", "p_value", "low", "high", "note"]
EXTRA_COLUMNS = ["ratio", "ratio_low", "ratio_high", "whole_term", "column_sd", "n"]
TOUCHED = 1e-8
COLLAPSED = 1e-6

ALIASED = "aliased: in the training rows it is a combination of other columns, so it has no estimate"
CONSTANT = "aliased: it is constant in the training rows, so it has no estimate"
SEPARATED = "separation: some training rows are predicted perfectly, so it has no finite estimate"
NO_HC3 = "HC3 is undefined: it rests on a row of leverage 1, such as the only row of a level"
NO_ROBUST = "its robust variance is 0, as when it varies only within one cluster, so it cannot be tested"
EXACT = "exact fit: no residual variance is left to give a standard error"
NO_ERROR = "its standard error could not be computed from so few distinct residuals"
PENALISED = "penalised: a ridge estimate has no standard error or p-value"
HELD_AT_ZERO = "constant in the training rows, so the penalty holds it at 0"


def critical_value(df: float) -> float:
    """For a 95% interval."""
    return float(special.stdtrit(df, 0.975) if np.isfinite(df) else special.ndtri(0.975))


def _to_user(fit: Fit) -> Floats:
    assert fit.solution
    basis = fit.solution.columns.basis
    return np.asarray(np.kron(np.eye(fit.family.outputs), basis.to_user(np.eye(basis.rank))), float)


def touched_by(combinations: Floats, directions: Floats) -> Mask:
    """Which linear combinations of the coefficients (in rows) change along any of the directions."""
    moves = np.linalg.norm(combinations @ directions, axis=1)
    return np.asarray(moves > TOUCHED * np.linalg.norm(combinations, axis=1))


def _moved(fit: Fit, directions: Floats) -> Mask:
    """Which of the user's coefficients change along any of the directions.

    The intercept is judged apart: beside a predictor far from 0, its own change would pass for rounding.
    """
    assert fit.solution
    basis = fit.solution.columns.basis
    to_standardised = basis.to_standardised(np.eye(basis.rank))
    to_intercept = basis.scaling.to_user(np.eye(len(basis.kept)))[0]
    moved = []
    for part in np.split(directions, fit.family.outputs):
        touched = touched_by(to_standardised, part)
        moves = to_standardised @ part * touched[:, None]
        size = np.abs(to_intercept) @ np.linalg.norm(moves, axis=1)
        touched[0] = np.linalg.norm(to_intercept @ moves) > TOUCHED * size
        moved.append(touched)
    return np.concatenate(moved)


def _inference(fit: Fit, estimates: Floats) -> dict[str, Any]:
    assert fit.solution
    to_user, covariance = _to_user(fit), fit.covariance

    def deviations(matrix: Floats) -> Floats:
        return np.asarray(np.sqrt(np.maximum(np.einsum("ij,ij->i", to_user @ matrix, to_user), 0)))

    errors = deviations(covariance.matrix)
    aliased = np.tile(fit.unused, fit.family.outputs)
    constant = aliased & np.tile(
        fit.spread <= 1e-12 * np.abs(fit.solution.columns.basis.scaling.centre), fit.family.outputs
    )
    separated = _moved(fit, fit.solution.runaway)
    is_robust = fit.task.model.errors.kind != "classical"
    reasons = [
        (constant, CONSTANT),
        (aliased, ALIASED),
        (separated, SEPARATED),
        (np.full(len(errors), fit.is_exact), EXACT),
        (_moved(fit, covariance.undefined), NO_HC3),
        (
            is_robust & (errors < COLLAPSED * deviations(fit.solution.bread * covariance.dispersion)),
            NO_ROBUST,
        ),
        (~(np.isfinite(errors) & (errors > 0)), NO_ERROR),
    ]
    notes = np.select([rows for rows, _ in reasons], [note for _, note in reasons], "")
    estimates, errors = (
        np.where(aliased | separated, np.nan, estimates),
        np.where(notes == "", errors, np.nan),
    )
    statistics, df = estimates / errors, covariance.df
    tail = special.stdtr(df, -np.abs(statistics)) if np.isfinite(df) else special.ndtr(-np.abs(statistics))
    margin = critical_value(df) * errors
    values = (estimates, errors, statistics, 2 * tail, estimates - margin, estimates + margin, notes)
    return dict(zip(COLUMNS[1:], values, strict=True))


def coefficient_table(fit: Fit) -> pd.DataFrame:
    encoding, outputs = fit.encoding, fit.coefficients.shape[1]
    estimates = fit.coefficients.T.ravel()
    if fit.solution:
        content = _inference(fit, estimates)
    else:
        content = {
            "estimate": estimates,
            "note": np.tile(np.where(fit.unused, HELD_AT_ZERO, PENALISED), outputs),
        }
    table = pd.DataFrame(content).reindex(columns=COLUMNS + EXTRA_COLUMNS)
    whole_terms = [INTERCEPT] * encoding.intercept + [
        term.name for term in encoding.terms for _ in range(term.width)
    ]
    table = table.assign(
        term=encoding.column_names * outputs,
        whole_term=whole_terms * outputs,
        column_sd=np.tile(fit.spread, outputs),
        n=len(fit.training),
    )
    if fit.family.link != "identity":
        with np.errstate(over="ignore"):
            ratios = np.exp(table[["estimate", "low", "high"]].to_numpy())
        table[["ratio", "ratio_low", "ratio_high"]] = np.where(np.isfinite(ratios), ratios, np.nan)
    if fit.family.name == "categorical":
        table["class"] = np.repeat(fit.family.classes[-outputs:], encoding.width)
    elif fit.family.classes:
        table["event"] = fit.family.classes[1]
    for column, median in encoding.medians.items():
        terms = [term.name for term in encoding.terms if any(column in node.columns for node in term.nodes)]
        if gaps := int(fit.training.frame[column].isna().sum()):
            rows, note = (
                table.whole_term.isin(terms),
                f"{gaps:,} gaps in {column} filled with the median, {median:g}",
            )
            table.loc[rows, "note"] = (table.note[rows] + "; " + note).str.removeprefix("; ")
    spans = [slice(0, int(encoding.intercept)), *(span for _, span in encoding.in_formula_order())]
    order = np.concatenate([np.arange(span.start, span.stop) for span in spans])
    return table.iloc[(np.arange(outputs)[:, None] * encoding.width + order).ravel()].reset_index(drop=True)


def reference_levels(fit: Fit) -> list[dict[str, str]]:
    """The levels that have no column of their own, since the others are measured from them."""
    return [
        {"whole_term": term.name, "term": term.factors[0].column_names[0]}
        for term, _ in fit.encoding.in_formula_order()
        if term.skips == (1,)
    ]
