"""A model's analysis of variance, or of deviance."""

import pandas as pd

from heldout.config.tables import Layout
from heldout.display import formats
from heldout.display.formats import rounded
from heldout.display.grid import Grid
from heldout.report.results import DatasetResults, ShownModel
from heldout.report.tables.layout import place_of, terms_not_shown
from heldout.report.text.terms import labelled_term

MOST_TERMS = 200
TEST_NAMES = {"F": "", "LR": "Likelihood-ratio ", "Wald": "Wald "}


def _with_residuals(table: pd.DataFrame, test: pd.Series) -> pd.DataFrame:
    residuals = {"label": "Residuals", "df": test.df_residual, "sum_of_squares": test.residual_sum_of_squares}
    return pd.concat([table, pd.DataFrame([residuals])], ignore_index=True)


def _columns(table: pd.DataFrame, test: pd.Series, digits: int | None) -> dict[str, list[str]]:
    """Returns the cells under each heading. `test` is a row that has a test, of the same kind as all."""
    has_squares = pd.notna(test.sum_of_squares)
    table = _with_residuals(table, test) if has_squares else table
    columns = {"Term": list(table.label), "df": [rounded(df, 0) for df in table.df]}
    if has_squares:
        columns["Sum of squares"] = [rounded(value, digits, 4) for value in table.sum_of_squares]
        columns["Mean square"] = [rounded(value, digits, 4) for value in table.sum_of_squares / table.df]
    elif test.distribution == "F":
        columns["Denominator df"] = [rounded(df, 1).removesuffix(".0") for df in table.df_residual]
    statistics = table.statistic.mask(table.statistic < formats.ROUNDING, 0)
    statistic = TEST_NAMES[test.test] + ("F" if test.distribution == "F" else "χ²")
    columns[statistic] = [rounded(value, digits) for value in statistics]
    columns["p"] = list(map(formats.p_value, table.p_value))
    if has_squares:
        columns[statistic][-1] = ""
        columns["p"][-1] = ""
    return columns


def anova_grid(
    results: DatasetResults, model: ShownModel, layout: Layout, is_narrow: bool = False
) -> Grid | None:
    """Returns the tests of whole terms, from the fit that is quoted. A narrow table fits a phone."""
    table = model.quoted("terms")
    tested = table[table.test != ""]
    table = table.assign(place=[place_of(layout, model, term) for term in table.term])
    table = table.dropna(subset="place").sort_values("place", kind="stable")
    if tested.empty or table.empty:
        return None
    notes = [
        f"Analysis of {model.wording.analysis_of} of {results.axis_label(results.response)} in the model "
        f"“{model.name}”, a {model.wording.regression}. Each term is tested after all the others, except the "
        "interactions that it is part of (type II tests); df is degrees of freedom.",
        "" if model.traits.has_classical_errors else f"The standard errors are {model.wording.errors}.",
        terms_not_shown(results, layout, model),
        f"These are the first {MOST_TERMS} of {len(table):,} terms." if len(table) > MOST_TERMS else "",
    ]
    table = table.head(MOST_TERMS)
    table = table.assign(label=[labelled_term(results, model.shapes.get(term), term) for term in table.term])
    notes += [f"No test of {row.label}: {row.note}." for row in table.itertuples() if row.note]
    columns = _columns(table, tested.iloc[0], layout.digits)
    if is_narrow:
        columns.pop("Mean square", None)
    rows = list(map(list, zip(*columns.values(), strict=True)))
    return Grid(list(columns), rows, " ".join(filter(None, notes)))
