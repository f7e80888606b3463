"""coefficients.csv: a row for each column of the design."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import special

from heldout.design.encoding import INTERCEPT, Encoding
from heldout.estimators.fitted import ESTIMABLE, NOTES, Covariance, FittedModel, Status
from heldout.language.values import Floats
from heldout.store.summary import Reference, TermShape
from heldout.store.tables import Table

COLUMNS = [
    *("term", "estimate", "std_error", "statistic", "p_value", "low", "high", "note"),
    *("ratio", "ratio_low", "ratio_high", "whole_term", "column_sd", "n"),
]
THRESHOLD = "Threshold"
RATIOS = ("ratio", "odds ratio")


def critical_value(df: Floats | float) -> Floats:
    """For a 95% interval. With infinite degrees of freedom it is the normal one."""
    return np.asarray(special.stdtrit(df, 0.975))


def _in_formula_order(encoding: Encoding, outputs: int) -> list[int]:
    spans = [slice(0, int(encoding.intercept)), *(span for _, span in encoding.in_formula_order())]
    order = np.concatenate([np.arange(span.start, span.stop) for span in spans])
    return list((np.arange(outputs)[:, None] * encoding.width + order).ravel())


@dataclass(frozen=True)
class Layout:
    """Of the coefficients of one output after another."""

    terms: list[str]
    signs: Floats
    order: list[int]
    """Those that a table lists."""


def _layout(fit: FittedModel) -> Layout:
    encoding, family, outputs = fit.encoding, fit.family, fit.coefficients.values.shape[1]
    terms, signs = encoding.column_names * outputs, np.ones(outputs * encoding.width)
    if not family.is_ordered:
        is_absent = fit.coefficients.status.T.ravel() == Status.ABSENT
        return Layout(
            terms, signs, [place for place in _in_formula_order(encoding, outputs) if not is_absent[place]]
        )
    # As in R's polr, a threshold is subtracted from, and follows the slopes.
    intercepts = slice(None, None, encoding.width)
    terms[intercepts], signs[intercepts] = ["|".join(pair) for pair in pairwise(family.classes)], -1.0
    return Layout(terms, signs, [*_in_formula_order(encoding, 1)[1:], *range(len(terms))[intercepts]])


def _root(fit: FittedModel) -> Floats:
    assert isinstance(fit.covariance, Covariance)
    return np.vstack([fit.scaling.to_user(of_output) for of_output in fit.covariance.root])


def _note_filled_gaps(table: pd.DataFrame, encoding: Encoding, training: Table) -> None:
    for column, median in encoding.medians.items():
        if gaps := int(training.frame[column].isna().sum()):
            rows = table.whole_term.isin([term.name for term in encoding.terms if column in term.predictors])
            note = f"{gaps:,} gaps in {column} filled with the median, {median:g}"
            table.loc[rows, "note"] = (table.note[rows] + "; " + note).str.removeprefix("; ")


def coefficient_table(fit: FittedModel, training: Table, shapes: list[TermShape]) -> pd.DataFrame:
    encoding, coefficients, family = fit.encoding, fit.coefficients, fit.family
    outputs, layout = coefficients.values.shape[1], _layout(fit)
    estimates, errors = coefficients.estimates.T.ravel() * layout.signs, coefficients.std_errors.T.ravel()
    df = (
        fit.degrees_of_freedom(_root(fit))
        if fit.random
        else np.full(len(errors), fit.summary.df_tests or np.inf)
    )
    statistics, margin = estimates / errors, critical_value(df) * errors
    whole_terms = [term.name for term in encoding.terms for _ in range(term.width)]
    table = pd.DataFrame(
        {
            "term": layout.terms,
            "estimate": estimates,
            "std_error": errors,
            "statistic": statistics,
            "p_value": 2 * special.stdtr(df, -np.abs(statistics)),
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
    elif len(family.classes) == 2:
        table["event"] = family.classes[1]
    if family.is_ordered:
        table.loc[layout.signs < 0, ["whole_term", "ratio", "ratio_low", "ratio_high"]] = [
            THRESHOLD,
            *[np.nan] * 3,
        ]
    if family.parts:
        table["part"] = np.repeat(family.parts, encoding.width)
    if fit.random:
        table["df"] = np.where(np.isnan(errors), np.nan, df)
    parts = {shape.term: " × ".join(shape.columns) for shape in shapes if shape.is_partial}
    table["part_of"] = [parts.get(term, "") for term in table.whole_term]
    _note_filled_gaps(table, encoding, training)
    return table.iloc[layout.order].reset_index(drop=True)


def covariance_table(fit: FittedModel) -> pd.DataFrame | None:
    """In the order of coefficients.csv, and empty where a coefficient has no standard error."""
    if not isinstance(fit.covariance, Covariance):
        return None
    family, layout = fit.family, _layout(fit)
    root, names = _root(fit) * layout.signs[:, None], layout.terms
    root[fit.coefficients.status.T.ravel() != Status.TESTED] = np.nan
    if outputs := family.classes[1:] if family.is_multinomial else family.parts:
        names = [
            f"{name} | {label}"
            for name, label in zip(names, np.repeat(outputs, fit.encoding.width), strict=True)
        ]
    root, labels = root[layout.order], pd.Series(names).iloc[layout.order]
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


def aliased_with(fit: FittedModel) -> list[str]:
    """Returns the coefficients that take in the effect of an aliased column.

    The terms within an aliased interaction are not among them, since they are never read without it.
    """
    if fit.relations is None:
        return []
    encoding = fit.encoding
    shares = np.abs(fit.relations.vanishing) * (fit.coefficients.column_sd / fit.scaling.scale)[:, None]
    is_involved = shares > ESTIMABLE * shares.max(axis=0)
    aliased = fit.relations.aliased_columns
    for term, span in zip(encoding.terms, encoding.spans, strict=True):
        is_involved[span, np.isin(aliased, encoding.columns_of(encoding.interactions_with(term)))] = False
    is_involved[aliased] = False
    return [encoding.column_names[index] for index in np.flatnonzero(is_involved.any(axis=1))]


def reference_levels(fit: FittedModel) -> list[Reference]:
    return [
        Reference(whole_term=term.name, term=term.reference_level)
        for term, _ in fit.encoding.in_formula_order()
        if term.reference_level
    ]
