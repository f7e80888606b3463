"""terms.csv: a test of each whole term."""

from math import nan

import pandas as pd

from heldout.fitted.model import FittedModel
from heldout.fitted.wald import Test

COLUMNS = [
    *("term", "df", "test", "statistic", "p_value", "note", "distribution", "df_residual"),
    *("sum_of_squares", "residual_sum_of_squares"),
]


def term_table(fit: FittedModel) -> pd.DataFrame:
    # Under robust errors or random effects, an F is no ratio of mean squares.
    has_squares = fit.family.is_least_squares and fit.compares_deviances
    mean_square = (fit.summary.dispersion or nan) if has_squares else nan
    rows: list[tuple[object, ...]] = []
    for term in fit.encoding.in_formula_order():
        test = fit.test_term(term)
        if isinstance(test, Test):
            distribution = "chi-squared" if test.df_residual is None else "F"
            df_residual = nan if test.df_residual is None else float(test.df_residual)
            figures = (test.statistic, test.p_value)
            squares = (test.statistic * test.df * mean_square, df_residual * mean_square)
            rows.append((term.name, test.df, test.name, *figures, None, distribution, df_residual, *squares))
        else:
            rows.append((term.name, test.df, None, nan, nan, test.reason, None, nan, nan, nan))
    table = pd.DataFrame(rows, columns=COLUMNS)
    table["df"] = table.df.astype("Int64")
    return table
