"""A family that suits the response."""

import numpy as np
import pandas as pd

from heldout.config.source import Column
from heldout.errors import HeldoutError
from heldout.language.values import as_labels, kind_of
from heldout.prepare.levels import levels_in

FEWEST_ROWS = 3
MOST_CLASSES = 50
# Prices and ages are whole numbers too, but counts come near zero.
SMALLEST_COUNT = 5
UNDERDISPERSED, OVERDISPERSED = 0.6, 1.5
SKEWED = 1.0


def is_skewed(values: pd.Series) -> bool:
    """Positive, with a long right tail that a logarithm mostly removes."""
    return bool(values.min() > 0 and values.skew() > max(SKEWED, 2 * abs(np.log(values).skew())))


def is_whole(values: pd.Series) -> bool:
    return bool((values.dropna() % 1 == 0).all())


def check_response(response: pd.Series) -> None:
    """`response` has no gaps."""
    name, kind, distinct = f'the response "{response.name}"', kind_of(response), response.nunique()
    if len(response) < FEWEST_ROWS:
        raise HeldoutError(f"{name} has a value in {len(response)} of the rows, and needs {FEWEST_ROWS}.")
    if distinct == 1:
        raise HeldoutError(f"{name} is constant, so there is nothing to predict.")
    if kind in ("time", "text"):
        raise HeldoutError(f"{name} is a column of type {kind}. Choose a column of numbers or of classes.")
    if kind == "category" and (distinct > MOST_CLASSES or distinct > max(2, len(response) / 2)):
        raise HeldoutError(
            f"{name} holds {distinct:,} different labels in {len(response):,} rows, such as "
            f'"{response.iloc[0]}", which is too many for classes. Choose another column, or declare it '
            "as type: number with --columns."
        )


def choose_family(response: pd.Series, declared: Column) -> tuple[str, str]:
    """The family, and what the response is like."""
    distinct = response.nunique()
    if distinct == 2 and (kind_of(response) == "category" or is_whole(response)):
        first, event = levels_in(as_labels(response), declared, str(response.name))
        return "binomial", f'has two classes (the models give the odds of "{event}" against "{first}")'
    if kind_of(response) == "category":
        return "categorical", f"has {distinct} classes"
    if is_whole(response) and 0 <= response.min() <= SMALLEST_COUNT and response.skew() > 0:
        ratio = response.var() / response.mean()
        if ratio >= UNDERDISPERSED:
            family = "negative_binomial" if ratio > OVERDISPERSED else "poisson"
            return family, f"looks like a count, with a variance {ratio:,.1f} times its mean"
    if is_skewed(response):
        return "lognormal", "is positive, with a long tail to the right"
    return "gaussian", "is a number"
