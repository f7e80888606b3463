"""Columns that count: identical rows, trials, or the exposure over which events happen."""

import math
import re

import numpy as np
import pandas as pd
from scipy import optimize, special

from heldout.commands.drafting.family import looks_like_a_count
from heldout.commands.drafting.predictors import is_id
from heldout.language.english import words_of
from heldout.language.values import Floats, is_whole, kind_of

FREQUENCY = re.compile(
    r"freq|frequency|counts?|n|times|number|tally|total|people|persons|respondents|cases|weights?"
)
TRIALS = re.compile(
    r"n|trials?|total|tested|tries|attempts|attempted|size|sampled?|examined|treated|exposed|sown|planted|shots|questions"
)
EXPOSURE = re.compile(
    r"exposure|expo|(person|patient|p)?(years|yrs)|population|pop|holders|risk|effort|offset"
)
MAYBE_EXPOSURE = re.compile(
    r"service|(month|week|day|hour|minute|mile)s|time|duration|followup|area|km|size|n|total"
)
OUTCOMES = (
    ("cases", "controls"),
    ("success(es)?|passed", "failures?|failed"),
    ("dead|died|deaths|killed", "alive|survived|survivors"),
    ("admitted|accepted", "rejected"),
    ("wins|won", "losses|lost"),
    ("yes", "no"),
    ("positives?", "negatives?"),
)
# By chance, this many pairs of lines would be alike. A tally has none.
TELLING_PAIRS, TELLING_PAIRS_IF_NAMED = 10, 0.6
FEWEST_LINES, FULL_SHARE = 8, 0.75
# How much the counts' logarithm grows with that of an exposure.
PROPORTIONAL, ROUGHLY_PROPORTIONAL = (0.85, 1.15), (0.5, 1.5)
WIDE_RANGE, FEWEST_AMOUNTS, MOSTLY = 10, 3, 0.5
# Where no share reaches this, the column is rather an exposure.
FEWEST_SUCCESSES = 0.1
# By chance, the response would pass the column in this many rows.
TELLING_ROWS = 5
MOST_TRIED, MOST_COLUMNS = 20, 200


def is_count(column: pd.Series) -> bool:
    return kind_of(column) == "number" and is_whole(column) and column.min() >= 0


def is_named(column: pd.Series, pattern: re.Pattern[str]) -> bool:
    return any(map(pattern.fullmatch, words_of(str(column.name))))


def _tallies(column: pd.Series, others: pd.DataFrame) -> bool:
    """Whether the other columns list each of their combinations once, which chance would not do."""
    if words_of(str(column.name)) == ["freq"]:
        return not others.duplicated().any()
    pairs, cells = math.comb(len(others), 2), 1
    alike = float(pairs)
    for _, other in others.items():
        counts = other.value_counts(dropna=False)
        alike, cells = alike * float(special.comb(counts, 2).sum()) / pairs, cells * int((counts > 0).sum())
        if alike < TELLING_PAIRS_IF_NAMED:
            return False
    is_a_full_table = len(others) >= max(FEWEST_LINES, FULL_SHARE * cells)
    is_telling = is_named(column, FREQUENCY) or is_a_full_table or alike >= TELLING_PAIRS
    return is_telling and not others.duplicated().any()


def frequency_column(frame: pd.DataFrame, response: str) -> str | None:
    names = [name for name, column in frame.items() if name != response and is_count(column)]
    for name in sorted(names, key=lambda name: not is_named(frame[name], FREQUENCY))[:MOST_TRIED]:
        column, others = frame[name], frame.drop(columns=name)
        if column.max() < 2 or is_id(column) or (np.diff(np.sort(column.to_numpy())) == 1).all():
            continue
        # In a tally, lines differ in the response alone. In an experiment, the other columns name the line.
        has_lines_for_each_outcome = (
            others.shape[1] > 1 and others.drop(columns=response).duplicated().mean() >= 0.25
        )
        is_called_freq = words_of(name) in (["freq"], ["frequency"])
        if (has_lines_for_each_outcome or is_called_freq) and _tallies(column, others):
            return str(name)
    return None


def trials_column(others: pd.DataFrame, response: pd.Series) -> str | None:
    """Whole numbers that the response never passes: by their name, or since chance would have it pass
    them."""
    if not is_count(response) or response.max() < 2:
        return None
    for name in sorted(others, key=lambda name: not is_named(others[name], TRIALS)):
        column = others[name]
        if not is_count(column) or is_id(column) or (response > column).any() or (response == column).all():
            continue
        beyond = (len(response) - np.sort(response.to_numpy()).searchsorted(column.dropna(), "right")).mean()
        shares = (response / column)[column > 0]
        reaches_it = (shares == 1).sum() >= 2 and beyond >= TELLING_ROWS
        if reaches_it or (is_named(column, TRIALS) and shares.max() >= FEWEST_SUCCESSES):
            return str(name)
    return None


def failures_column(others: pd.DataFrame, response: pd.Series) -> str | None:
    """The count of the opposite outcome, by the names of both."""
    for pair in OUTCOMES if is_count(response) and response.max() > 1 else ():
        for own, opposite in (pair, pair[::-1]):
            if is_named(response, re.compile(f"n?({own})")):
                wanted = re.compile(f"n?({opposite})")
                return next(
                    (name for name, one in others.items() if is_named(one, wanted) and is_count(one)), None
                )
    return None


def _elasticity(amounts: Floats, counts: Floats) -> float:
    """Returns the slope of a Poisson regression on the logarithm of the amounts alone."""
    logarithms = np.log(amounts)
    wanted = counts @ logarithms / counts.sum()

    def gap(slope: float) -> float:
        return float(special.softmax(slope * logarithms) @ logarithms - wanted)

    return float(optimize.brentq(gap, -5, 5)) if gap(-5) < 0 < gap(5) else np.nan


def _share_explained(amounts: Floats, counts: Floats) -> float:
    """Returns the share of the Poisson deviance that counts in proportion to the amounts explain."""
    left = special.kl_div(counts, amounts * counts.sum() / amounts.sum()).sum()
    return float(1 - left / max(special.kl_div(counts, counts.mean()).sum(), np.finfo(float).tiny))


def _is_an_exposure(column: pd.Series, response: pd.Series, is_typical_count: bool) -> bool:
    """The plainer its name, the less the rows must show that the counts are proportional to it."""
    amounts, counts = (values[column > 0].to_numpy(float) for values in (column, response))
    slope = _elasticity(amounts, counts)
    is_wide = amounts.max() >= WIDE_RANGE * amounts.min()
    is_roughly_so = ROUGHLY_PROPORTIONAL[0] <= slope <= ROUGHLY_PROPORTIONAL[1]
    if is_named(column, EXPOSURE):
        # Over a narrow range, the slope says little.
        return is_roughly_so or (is_typical_count and not is_wide and 0 < slope < 2)
    if is_named(column, MAYBE_EXPOSURE):
        return is_typical_count and is_roughly_so
    is_so = PROPORTIONAL[0] <= slope <= PROPORTIONAL[1] and _share_explained(amounts, counts) >= MOSTLY
    return is_typical_count and is_wide and is_so


def exposure_column(others: pd.DataFrame, response: pd.Series) -> str | None:
    if not is_count(response):
        return None
    is_typical_count = looks_like_a_count(response)
    for name in sorted(others, key=lambda name: not is_named(others[name], EXPOSURE))[:MOST_COLUMNS]:
        column = others[name]
        if kind_of(column) != "number" or column.min() < 0 or is_id(column) or response[column == 0].any():
            continue
        if column[column > 0].nunique() < FEWEST_AMOUNTS or not response[column > 0].any():
            continue
        # A part of the count is proportional to it too, and never above it.
        has_the_name = is_named(column, EXPOSURE) or is_named(column, MAYBE_EXPOSURE)
        is_a_part = is_whole(column) and (column <= response).all() and not has_the_name
        if not is_a_part and _is_an_exposure(column, response, is_typical_count):
            return str(name)
    return None
