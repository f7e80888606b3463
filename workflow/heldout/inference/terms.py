"""terms.csv: a test of each whole term."""

import numpy as np
import pandas as pd

from heldout.estimators.fitted import FittedModel, Test

COLUMNS = ["term", "df", "test", "statistic", "p_value", "note"]


def term_table(fit: FittedModel) -> pd.DataFrame:
    rows: list[tuple[object, ...]] = []
    for term, _ in fit.encoding.in_formula_order():
        test = fit.test_term(term)
        if isinstance(test, Test):
            rows.append((term.name, test.df, test.name, test.statistic, test.p_value, np.nan))
        else:
            rows.append((term.name, test.df, np.nan, np.nan, np.nan, test.reason))
    return pd.DataFrame(rows, columns=COLUMNS).astype({"df": "Int64"})
