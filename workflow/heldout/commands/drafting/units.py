"""The column that names a unit which is measured repeatedly, such as a patient over several visits."""

import re

import numpy as np
import pandas as pd

from heldout.audit.clustering import clustering
from heldout.commands.drafting.counts import is_named
from heldout.commands.drafting.predictors import MOST_LEVELS, is_id
from heldout.language.english import words_of
from heldout.language.values import Floats, is_whole, kind_of
from heldout.prepare.splitting import Codes, sorted_codes

UNIT = re.compile(
    r"patient|subject|subj|participant|respondent|person|individual|child|student|pupil|customer|client|user"
    r"|household|family|mother|litter|animal|mouse|rat|chick|cow|tree|school|classroom|clinic|hospital|ward"
    r"|centre|center|site|village|firm|company|store|shop|country|cluster|unit|pid"
)
ID_WORDS = {"id", "no", "nr", "num", "number", "code", "name"}
# What is measured or assigned, however often its values repeat.
NO_UNIT = re.compile(
    r"age|years?|yr|months?|mnth|weeks?|days?|weekday|hours?|hr|time|date|period|visit|wave|dose|level|score"
    r"|treatment|trt|arm|condition|variety|genotype|size|count|price|weight|height|temp|temperature"
)
FEWEST_NAMED, FEWEST_UNITS, ENOUGH_UNITS = 8, 10, 15
ROWS_A_UNIT = 1.5
MOST_GAPS = 0.05
MOST_COLUMNS = 100
CHANCE, LEAST_CORRELATION = 0.001, 0.05
EVEN_SIZES, MOST_SINGLE = 1.6, 0.3
ROWS_A_COEFFICIENT = 10
# A column that has one value in more rows than this is constant within units by chance.
USUAL_SHARE = 0.9


def is_named_as_unit(column: pd.Series) -> bool:
    words = [word for word in words_of(str(column.name)) if word not in ID_WORDS]
    return is_id(column) or (len(words) == 1 and bool(UNIT.fullmatch(words[0])))


def _repeats(column: pd.Series) -> bool:
    kind = kind_of(column)
    if kind not in ("category", "number") or (kind == "number" and not is_whole(column)):
        return False
    fewest = FEWEST_NAMED if is_named_as_unit(column) else FEWEST_UNITS
    return bool(
        column.isna().mean() <= MOST_GAPS and fewest <= column.nunique() <= column.count() / ROWS_A_UNIT
    )


def _has_a_trait(units: Codes, others: pd.DataFrame) -> bool:
    """A column, such as a patient's sex, that varies between units and never within one."""
    return any(
        other.value_counts(normalize=True, dropna=False).max() <= USUAL_SHARE
        and other.groupby(units, observed=True).nunique(dropna=False).max() == 1
        for _, other in others.items()
    )


def _has_occasions(units: Codes, others: pd.DataFrame) -> bool:
    """A column, such as the visit, that takes much the same few values in each unit, and each of them
    once."""
    most = min(2 * int(np.bincount(units).max()), len(units) // FEWEST_UNITS * 2)
    return any(
        other.nunique() <= most and not pd.DataFrame({"unit": units, "value": other}).duplicated().any()
        for _, other in others.items()
    )


def _looks_serial(column: pd.Series) -> bool:
    """Numbers that were handed out have few holes, and are not commoner at one end or in the middle."""
    sizes = column.value_counts().sort_index()
    thirds = [part.mean() for part in np.array_split(sizes.to_numpy(), 3)]
    return bool(max(thirds) <= EVEN_SIZES * min(thirds) and (sizes == 1).mean() <= MOST_SINGLE)


def _unexplained(response: pd.Series, others: pd.DataFrame) -> Floats:
    """The ranks of the response, less what the other numbers explain, which could hide the units'
    likeness."""
    ranks = pd.Series(sorted_codes(response)).rank().to_numpy()
    numbers = others.select_dtypes("number").rank().fillna(len(others) / 2).to_numpy(float)
    if len(ranks) < ROWS_A_COEFFICIENT * numbers.shape[1]:
        return np.asarray(ranks)
    design = np.column_stack([np.ones(len(ranks)), numbers])
    return np.asarray(ranks - design @ np.linalg.lstsq(design, ranks)[0])


def _is_a_unit(column: pd.Series, others: pd.DataFrame, response: pd.Series) -> bool:
    """Judges by the structure of the table alone, without the column's name."""
    known = column.notna()
    column, others, response = column[known], others[known], response[known]
    units, is_number = sorted_codes(column), kind_of(column) == "number"
    count = int(units.max()) + 1
    is_in_runs, are_many = np.count_nonzero(np.diff(units)) + 1 == count, count**2 >= len(units)
    # A number may be an amount that was measured, one that was set, like a dose, or one that comes round,
    # like the hour.
    if is_number and not (is_in_runs or (are_many and _looks_serial(column))):
        return False
    alike = clustering(_unexplained(response, others), units, column.to_numpy(float) if is_number else None)
    is_clustered = alike.p_value < CHANCE and alike.correlation >= LEAST_CORRELATION
    if is_clustered and (is_number or count > MOST_LEVELS):
        return True
    has_trait, has_occasions = _has_a_trait(units, others), _has_occasions(units, others)
    if is_number:
        return has_occasions and (has_trait or (is_in_runs and are_many and count >= ENOUGH_UNITS))
    return has_trait or has_occasions


def group_column(others: pd.DataFrame, response: pd.Series) -> str | None:
    repeating = [str(name) for name, column in others.items() if _repeats(column)]
    # The fewest values first: a school before its pupils, as long as the schools are enough.
    by_name = sorted(
        (name for name in repeating if is_named_as_unit(others[name])),
        key=lambda name: others[name].nunique(),
    )
    if by_name:
        return next((name for name in by_name if others[name].nunique() >= ENOUGH_UNITS), by_name[-1])
    if others.shape[1] > MOST_COLUMNS:
        return None
    # The most values first: a patient before the patient's height.
    for name in sorted(repeating, key=lambda name: -others[name].nunique()):
        column = others[name]
        if not is_named(column, NO_UNIT) and _is_a_unit(column, others.drop(columns=name), response):
            return name
    return None
