"""terms.csv: a test of each whole term."""

import pandas as pd

from heldout.fitted.model import FittedModel
from heldout.fitted.wald import Test

COLUMNS = ["term", "df", "test", "statistic", "p_value", "note", "distribution", "df_residual"]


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
    return pd.DataFrame(rows, columns=COLUMNS).astype({"df": "Int64", **numbers})
