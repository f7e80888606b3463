"""A family that suits the response."""

import numpy as np
import pandas as pd

from heldout.commands.drafting.orders import natural_order
from heldout.config.source import Column
from heldout.errors import HeldoutError
from heldout.families.choice import MOST_ORDERED_CLASSES
from heldout.language.values import as_labels, is_whole, kind_of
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


def check_response(response: pd.Series) -> None:
    """`response` has no missing values."""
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


def looks_like_a_count(response: pd.Series) -> bool:
    is_near_zero = is_whole(response) and 0 <= response.min() <= SMALLEST_COUNT and response.nunique() > 2
    return bool(is_near_zero and response.skew() > 0 and response.var() / response.mean() >= UNDERDISPERSED)


def _family_of_counts(ratio: float) -> str:
    return "negative_binomial" if ratio > OVERDISPERSED else "poisson"


def choose_family(
    response: pd.Series, declared: Column, exposure: pd.Series | None, has_trials: bool
) -> tuple[str, str]:
    """The family, and what the response is like."""
    distinct = response.nunique()
    if has_trials:
        return "binomial", "counts successes"
    if exposure is not None:
        expected = exposure[exposure > 0] * response[exposure > 0].sum() / exposure.sum()
        ratio = float(((response - expected) ** 2 / expected).mean())
        nature = f"is a count, with {ratio:,.1f} times the variance of a Poisson model with a constant rate"
        return _family_of_counts(ratio), nature
    if distinct == 2 and (kind_of(response) == "category" or is_whole(response)):
        first, event = levels_in(as_labels(response), declared, str(response.name))
        return (
            "binomial",
            f'has two classes (the models give the odds that it is "{event}" rather than "{first}")',
        )
    if kind_of(response) == "category":
        may_be_ordered = distinct <= MOST_ORDERED_CLASSES and declared.reference is None
        if may_be_ordered and natural_order(list(response.unique()), is_strict=True):
            nature = f"has {distinct} classes in an order (if the order means nothing, use categorical)"
            return "ordinal", nature
        return "categorical", f"has {distinct} classes"
    if looks_like_a_count(response):
        ratio = response.var() / response.mean()
        return _family_of_counts(ratio), f"looks like a count, with a variance {ratio:,.1f} times its mean"
    if is_skewed(response):
        return "lognormal", "is positive, with a long tail to the right"
    return "gaussian", "is a number"
