"""Predictors that give the response away. Only plain cases: the audit warns of those that come close."""

import numpy as np
import pandas as pd

from heldout.audit.leakage import smallest_sum
from heldout.commands.drafting.draft import named
from heldout.language.values import as_labels, kind_of

# Leaves room for a total that was rounded.
EXACT = 1 - 1e-6
ROWS_A_PARAMETER = 3
FEWEST_ROWS = 20
MOST_COLUMNS = 200


def _summands(numbers: pd.DataFrame, response: pd.Series) -> list[str]:
    """Returns a smallest set of columns whose weighted sum is the response."""
    complete = numbers.notna().all(axis=1)
    numbers = numbers[complete]
    numbers = numbers.loc[:, numbers.std() > 0]
    if numbers.shape[1] > min(MOST_COLUMNS, len(numbers) / ROWS_A_PARAMETER - 1):
        return []
    return smallest_sum(numbers, response[complete], EXACT)[0]


def _tells_alone(column: pd.Series, response: pd.Series, has_classes: bool) -> bool:
    column, response = column.dropna(), response[column.notna()]
    if len(column) < FEWEST_ROWS or response.nunique() < 2:
        return False
    if kind_of(column) == "category":
        few = column.nunique() * ROWS_A_PARAMETER <= len(column)
        return few and bool(response.groupby(column, observed=True).nunique().max() == 1)
    if has_classes:
        spans = (
            column.groupby(as_labels(response), observed=True).agg(["min", "max", "size"]).sort_values("min")
        )
        # A class of a few rows lies at the end of some column by chance.
        is_sure = spans["size"].nlargest(2).min() >= FEWEST_ROWS / 2
        return bool(is_sure and (spans["max"].to_numpy()[:-1] < spans["min"].to_numpy()[1:]).all())
    ranks = column.rank()
    return bool((ranks == response.rank()).all() or (ranks == response.rank(ascending=False)).all())


def find_leaks(predictors: pd.DataFrame, response: pd.Series, has_classes: bool) -> dict[str, str]:
    """The reason for each column."""
    leaks = {
        name: "by itself it gives the response exactly, so it may have been computed from the response."
        for name, column in predictors.items()
        if _tells_alone(column, response, has_classes)
    }
    numbers = predictors[[name for name, column in predictors.items() if kind_of(column) == "number"]]
    while not has_classes:
        rest = numbers.drop(columns=list(leaks), errors="ignore").astype(float)
        found, how = _summands(rest, response), "weighted sum"
        if not found and response.min() > 0:
            found, how = _summands(np.log(rest.loc[:, rest.min() > 0]), np.log(response)), "product"
        if not found:
            break
        leaks |= dict.fromkeys(found, f"the response is an exact {how} of {named(found)}.")
    return leaks
