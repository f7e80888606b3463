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
    rows: list[tuple[object, ...]] = []
    for term in fit.encoding.in_formula_order():
        test = fit.test_term(term)
        if isinstance(test, Test):
            distribution = "chi-squared" if test.df_residual is None else "F"
            figures = (test.statistic, test.p_value)
            rows.append((term.name, test.df, test.name, *figures, None, distribution, test.df_residual))
        else:
            rows.append((term.name, test.df, None, None, None, test.reason, None, None))
    numbers = dict.fromkeys(("statistic", "p_value", "df_residual"), float)
    table = pd.DataFrame(rows, columns=COLUMNS[:-2]).astype({"df": "Int64", **numbers})
    # Under robust errors or random effects, an F is no ratio of mean squares.
    has_squares = fit.family.is_least_squares and fit.compares_deviances
    mean_square = (fit.summary.dispersion or nan) if has_squares else nan
    return table.assign(
        sum_of_squares=table.statistic * table.df.astype(float) * mean_square,
        residual_sum_of_squares=table.df_residual * mean_square,
    )
