"""Which rows to hold out."""

import re
from typing import Any

import pandas as pd

from heldout.commands.drafting.draft import Draft
from heldout.commands.drafting.family import is_whole
from heldout.commands.drafting.predictors import is_id
from heldout.language.values import kind_of

SMALL_TABLE = 200
FOLDS = 10
TEST_SHARE, FEWEST_TEST, MOST_TEST = 0.2, 0.05, 0.5
MOST_GAPS = 0.05
FEWEST_GROUPS = 30
FEWEST_TIMES = 3
YEAR_NAME = re.compile(r"(?i)year|yr|jahr|année|año|anno")
BIRTH_NAME = re.compile(r"(?i)birth|born|(\b|_)dob(\b|_)")


def _is_clock(column: pd.Series) -> bool:
    if column.isna().mean() > MOST_GAPS or BIRTH_NAME.search(str(column.name)):
        return False
    if kind_of(column) == "number" and YEAR_NAME.fullmatch(str(column.name)):
        return is_whole(column) and 1500 < column.min() < column.max() < 2200
    return kind_of(column) == "time"


def _test_from(times: pd.Series) -> Any:
    """The start of about the last fifth, or None if ties allow nothing near that."""
    times = times.dropna()
    exact = times.sort_values().iloc[int((1 - TEST_SHARE) * len(times))]
    is_time = kind_of(times) == "time"
    starts = [exact.floor("D"), exact.floor("s")] if is_time else [exact]
    for start in [*starts, times[times > exact].min()]:
        if FEWEST_TEST <= (times >= start).mean() <= (MOST_TEST if start >= exact else 1.5 * TEST_SHARE):
            return str(start).removesuffix(" 00:00:00") if is_time else int(start)
    return None


def _holds_the_split(column: pd.Series) -> bool:
    return kind_of(column) == "category" and {one.casefold() for one in column.dropna().unique()} == {
        "train",
        "test",
    }


def group_column(frame: pd.DataFrame) -> str | None:
    """An id that repeats, such as a patient's over several visits. Its rows are not independent."""
    for name, column in frame.items():
        if is_id(column) and column.notna().all() and FEWEST_GROUPS <= column.nunique() <= len(column) / 1.5:
            return str(name)
    return None


def choose_split(draft: Draft, frame: pd.DataFrame, response: str) -> None:
    """`frame` holds the rows that have a response."""
    draft.keys["split"], reason = _split(frame.drop(columns=response), frame[response])
    draft.reasons["split"].append(reason)
    if draft.keys["split"]["by"] == "none":
        # A gap can still cost a row, and a fold needs one.
        draft.keys["cross_validation"] = {"folds": max(2, min(FOLDS, len(frame) - 1))}


def _split(others: pd.DataFrame, response: pd.Series) -> tuple[dict[str, Any], str]:
    for name, column in others.items():
        if _holds_the_split(column):
            return {
                "by": "column",
                "column": name,
            }, f'"{name}" says which rows are for training and which for the test.'
    if len(others) < SMALL_TABLE:
        return {"by": "none"}, (
            f"{len(others)} rows are too few to spare a test set, so the coefficients use every row and the "
            "scores come from cross-validation."
        )
    clocks = [name for name, column in others.items() if _is_clock(column)]
    for name in sorted(clocks, key=lambda name: kind_of(others[name]) != "time"):
        start = _test_from(others[name])
        if start is None or others[name][others[name] < start].nunique() < FEWEST_TIMES:
            continue
        is_test = others[name] >= start
        # In a table that is sorted by the response, the early rows may hold one class alone.
        if response[~is_test].nunique() >= min(
            response.nunique(), 2 if kind_of(response) == "number" else len(response)
        ):
            return {"by": "time", "column": name, "test_from": start}, (
                f"The models learn from the past and are tested on the latest "
                f'{is_test.mean():.0%} of the rows, by "{name}".'
            )
    if group := group_column(others):
        return {"by": "group", "column": group, "test": TEST_SHARE, "seed": 0}, (
            f'"{group}" repeats, so a fifth of its values are held out, each with all of its rows.'
        )
    return {
        "by": "random",
        "test": TEST_SHARE,
        "seed": 0,
    }, "A random fifth of the rows is held out for the test."
