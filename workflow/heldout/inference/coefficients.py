"""coefficients.csv: a row for each column of the design."""

import numpy as np
import pandas as pd
from scipy import special

from heldout.design.encoding import INTERCEPT, Encoding
from heldout.estimators.fitted import NOTES, Covariance, FittedModel, Status
from heldout.store.summary import Reference, TermShape
from heldout.store.tables import Table

COLUMNS = [
    *("term", "estimate", "std_error", "statistic", "p_value", "low", "high", "note"),
    *("ratio", "ratio_low", "ratio_high", "whole_term", "column_sd", "n"),
]
RATIOS = ("ratio", "odds ratio")


def critical_value(df: float) -> float:
    """For a 95% interval."""
    return float(special.stdtrit(df, 0.975) if np.isfinite(df) else special.ndtri(0.975))


def _in_formula_order(encoding: Encoding, outputs: int) -> list[int]:
    spans = [slice(0, int(encoding.intercept)), *(span for _, span in encoding.in_formula_order())]
    order = np.concatenate([np.arange(span.start, span.stop) for span in spans])
    return list((np.arange(outputs)[:, None] * encoding.width + order).ravel())


def _note_filled_gaps(table: pd.DataFrame, encoding: Encoding, training: Table) -> None:
    for column, median in encoding.medians.items():
        if gaps := int(training.frame[column].isna().sum()):
            rows = table.whole_term.isin([term.name for term in encoding.terms if column in term.predictors])
            note = f"{gaps:,} gaps in {column} filled with the median, {median:g}"
            table.loc[rows, "note"] = (table.note[rows] + "; " + note).str.removeprefix("; ")


def coefficient_table(fit: FittedModel, training: Table, shapes: list[TermShape]) -> pd.DataFrame:
    encoding, coefficients, family = fit.encoding, fit.coefficients, fit.family
    outputs, df = coefficients.values.shape[1], fit.summary.df_tests or np.inf
    estimates, errors = coefficients.estimates.T.ravel(), coefficients.std_errors.T.ravel()
    statistics, margin = estimates / errors, critical_value(df) * errors
    tail = special.stdtr(df, -np.abs(statistics)) if np.isfinite(df) else special.ndtr(-np.abs(statistics))
    whole_terms = [term.name for term in encoding.terms for _ in range(term.width)]
    table = pd.DataFrame(
        {
            "term": encoding.column_names * outputs,
            "estimate": estimates,
            "std_error": errors,
            "statistic": statistics,
            "p_value": 2 * tail,
            "low": estimates - margin,
            "high": estimates + margin,
            "note": np.array([NOTES[status] for status in Status], object)[coefficients.status.T.ravel()],
            "whole_term": ([INTERCEPT, *whole_terms] if encoding.intercept else whole_terms) * outputs,
            "column_sd": np.tile(coefficients.column_sd, outputs),
            "n": fit.summary.n,
        }
    ).reindex(columns=COLUMNS)
    if family.link.effect in RATIOS:
        with np.errstate(over="ignore"):
            ratios = np.exp(table[["estimate", "low", "high"]].to_numpy())
        table[["ratio", "ratio_low", "ratio_high"]] = np.where(np.isfinite(ratios), ratios, np.nan)
    if family.is_multinomial:
        table["class"] = np.repeat(family.classes[-outputs:], encoding.width)
    elif family.classes:
        table["event"] = family.classes[1]
    parts = {shape.term: " × ".join(shape.columns) for shape in shapes if shape.is_partial}
    table["part_of"] = [parts.get(term, "") for term in table.whole_term]
    _note_filled_gaps(table, encoding, training)
    return table.iloc[_in_formula_order(encoding, outputs)].reset_index(drop=True)


def covariance_table(fit: FittedModel) -> pd.DataFrame | None:
    """In the order of coefficients.csv, and empty where a coefficient has no standard error."""
    if not isinstance(fit.covariance, Covariance):
        return None
    encoding, family, order = fit.encoding, fit.family, _in_formula_order(fit.encoding, fit.family.outputs)
    root = np.vstack([fit.scaling.to_user(of_output) for of_output in fit.covariance.root])
    root[fit.coefficients.status.T.ravel() != Status.TESTED] = np.nan
    names = encoding.column_names
    if family.is_multinomial:
        names = [f"{name} | {label}" for label in family.classes[1:] for name in names]
    root, labels = root[order], pd.Series(names).iloc[order]
    # A column of the user's may be called "term" or "Intercept".
    header = pd.Series(["term", *labels])
    header += header.groupby(header).cumcount().map(lambda count: f" ({count + 1})" if count else "")
    table = pd.DataFrame(root @ root.T, columns=list(header[1:]))
    return pd.concat([pd.DataFrame({"term": list(labels)}), table], axis=1)


def path_table(fit: FittedModel) -> pd.DataFrame | None:
    """Of the columns that the lasso keeps at some strength."""
    if fit.trace is None:
        return None
    kept, count = (
        np.flatnonzero(fit.trace.values.any(axis=1))[int(fit.encoding.intercept) :],
        len(fit.trace.strengths),
    )
    columns = {
        "term": np.repeat(np.array(fit.encoding.column_names, object)[kept], count),
        "strength": np.tile(fit.trace.strengths, len(kept)),
        "estimate": fit.trace.values[kept].ravel(),
        "column_sd": np.repeat(fit.coefficients.column_sd[kept], count),
    }
    return pd.DataFrame(columns)


def terms_with(fit: FittedModel, *statuses: Status) -> list[str]:
    found = np.asarray(np.isin(fit.coefficients.status, statuses).any(axis=1))
    return [fit.encoding.column_names[index] for index in _in_formula_order(fit.encoding, 1) if found[index]]


def reference_levels(fit: FittedModel) -> list[Reference]:
    return [
        Reference(whole_term=term.name, term=term.reference_level)
        for term, _ in fit.encoding.in_formula_order()
        if term.reference_level
    ]
