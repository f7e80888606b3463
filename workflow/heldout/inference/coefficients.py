"""coefficients.csv and covariance.csv, which have a row for each coefficient."""

from collections import Counter

import numpy as np
import pandas as pd
from scipy import special

from heldout.design.encoding import INTERCEPT, Encoding
from heldout.fitted.combinations import ESTIMABLE
from heldout.fitted.covariance import Covariance
from heldout.fitted.model import FittedModel
from heldout.fitted.status import NOTES, Status
from heldout.language.english import counted
from heldout.language.values import Floats
from heldout.store.summary import Reference, TermShape
from heldout.store.tables import Table

COLUMNS = [
    *("term", "estimate", "std_error", "statistic", "p_value", "low", "high", "note"),
    *("ratio", "ratio_low", "ratio_high", "whole_term", "column_sd", "n"),
]
RATIOS = ("ratio", "odds ratio")
# What a family may label its coefficients with.
LABELS = ["class", "event", "part"]


def critical_value(df: Floats | float) -> Floats:
    """Returns the t quantile of a 95% interval. For infinite `df` it is the normal one."""
    return np.asarray(special.stdtrit(df, 0.975))


def _in_formula_order(encoding: Encoding) -> np.typing.NDArray[np.intp]:
    return np.append(np.arange(int(encoding.intercept)), encoding.columns_of(encoding.in_formula_order()))


def _listed(fit: FittedModel) -> pd.DataFrame:
    """Returns the coefficients that tables list: their names, their places in the fit, and their signs."""
    encoding = fit.encoding
    order = _in_formula_order(encoding)
    outputs, places = np.nonzero(fit.coefficients.status[order].T != Status.ABSENT)
    whole_terms = [INTERCEPT] * encoding.intercept
    whole_terms += [term.name for term in encoding.terms for _ in range(term.width)]
    rows = {
        "output": outputs,
        "column": order[places],
        "term": np.array(encoding.column_names, object)[order[places]],
        "whole_term": np.array(whole_terms, object)[order[places]],
        "sign": 1.0,
        "has_ratio": fit.family.link.effect in RATIOS,
    }
    return fit.family.label_coefficients(pd.DataFrame(rows)).reset_index(drop=True)


def _cholesky(fit: FittedModel, covariance: Covariance, listed: pd.DataFrame) -> Floats:
    """Returns the rows of the listed coefficients in the Cholesky factor of their covariance."""
    factors = np.stack([fit.scaling.to_user(factor) for factor in covariance.cholesky])
    return np.asarray(factors[listed.output, listed.column] * listed.sign.to_numpy()[:, None])


def _note_filled_values(table: pd.DataFrame, encoding: Encoding, training: Table) -> None:
    for column, median in encoding.medians.items():
        if missing := int(training.frame[column].isna().sum()):
            rows = table.whole_term.isin([term.name for term in encoding.terms_with(column)])
            note = f"{counted(missing, 'missing value')} in {column} filled with the median, {median:g}"
            table.loc[rows, "note"] = (table.note[rows] + "; " + note).str.removeprefix("; ")


def coefficient_table(fit: FittedModel, training: Table, shapes: list[TermShape]) -> pd.DataFrame:
    listed = _listed(fit)
    places = (listed.column.to_numpy(), listed.output.to_numpy())
    estimate = fit.coefficients.estimates[places] * listed.sign.to_numpy()
    std_error = fit.coefficients.std_errors[places]
    columns: dict[str, object] = {
        "estimate": estimate,
        "std_error": std_error,
        "note": np.array([NOTES[status] for status in Status], object)[fit.coefficients.status[places]],
        "column_sd": fit.coefficients.column_sd[listed.column],
        "n": fit.summary.n,
    }
    df: Floats | float = fit.summary.df_tests or np.inf
    if isinstance(fit.covariance, Covariance) and not fit.covariance.has_one_df:
        df = fit.covariance.degrees_of_freedom(_cholesky(fit, fit.covariance, listed))
        columns["df"] = np.where(np.isnan(std_error), np.nan, df)
    low = estimate - critical_value(df) * std_error
    high = estimate + critical_value(df) * std_error
    with np.errstate(all="ignore"):
        statistic = estimate / std_error
        ratios = np.exp([estimate, low, high])
    ratios = np.where(np.isfinite(ratios) & listed.has_ratio.to_numpy(bool), ratios, np.nan)
    columns |= {
        "statistic": statistic,
        "p_value": 2 * special.stdtr(df, -np.abs(statistic)),
        "low": low,
        "high": high,
    }
    columns |= dict(zip(["ratio", "ratio_low", "ratio_high"], ratios, strict=True))
    parts = {shape.term: " × ".join(shape.columns) for shape in shapes if shape.is_partial}
    columns["part_of"] = [parts.get(term, "") for term in listed.whole_term]
    own: dict[str, Floats] = {}
    for component in fit.components:
        own |= component.coefficient_columns(places, listed.sign.to_numpy())
    columns |= {name: listed[name].array for name in ("term", "whole_term", *LABELS) if name in listed} | own
    names = (*COLUMNS, *LABELS, "df", "part_of", *own)
    table = pd.DataFrame({name: columns[name] for name in names if name in columns})
    _note_filled_values(table, fit.encoding, training)
    return table


def covariance_table(fit: FittedModel) -> pd.DataFrame | None:
    """It is in the order of coefficients.csv, and is empty where a coefficient has no standard error."""
    if not isinstance(fit.covariance, Covariance):
        return None
    listed = _listed(fit)
    cholesky = _cholesky(fit, fit.covariance, listed)
    cholesky[fit.coefficients.status[listed.column, listed.output] != Status.TESTED] = np.nan
    outputs = listed.get("class", listed.get("part"))
    labels = listed.term if outputs is None else listed.term + " | " + outputs
    # A column of the user's may be called "term" or "Intercept".
    seen = Counter(["term"])
    header = []
    for label in labels:
        seen[label] += 1
        header.append(label if seen[label] == 1 else f"{label} ({seen[label]})")
    table = pd.DataFrame(cholesky @ cholesky.T, columns=header)
    table.insert(0, "term", labels)
    return table


def terms_with(fit: FittedModel, *statuses: Status) -> list[str]:
    has_status = np.asarray(np.isin(fit.coefficients.status, statuses).any(axis=1))
    names = fit.encoding.column_names
    return [names[index] for index in _in_formula_order(fit.encoding) if has_status[index]]


def aliased_with(fit: FittedModel) -> list[str]:
    """Returns the coefficients that take in the effect of an aliased column.

    The terms within an aliased interaction are not among them, since they are never read without it.
    """
    if fit.aliasing is None:
        return []
    encoding = fit.encoding
    shares = np.abs(fit.aliasing.null_space) * (fit.coefficients.column_sd / fit.scaling.scale)[:, None]
    is_involved = shares > ESTIMABLE * shares.max(axis=0)
    aliased = fit.aliasing.aliased_columns
    for term, span in zip(encoding.terms, encoding.spans, strict=True):
        is_involved[span, np.isin(aliased, encoding.columns_of(encoding.interactions_with(term)))] = False
    is_involved[aliased] = False
    return [encoding.column_names[index] for index in np.flatnonzero(is_involved.any(axis=1))]


def reference_levels(fit: FittedModel) -> list[Reference]:
    return [
        Reference(whole_term=term.name, term=term.reference_level)
        for term in fit.encoding.in_formula_order()
        if term.reference_level
    ]
