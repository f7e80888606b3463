"""Which rows to hold out."""

from typing import Any

import pandas as pd

from heldout.commands.drafting.draft import Draft
from heldout.commands.drafting.rows import RowStructure, is_clock
from heldout.language.values import kind_of
from heldout.store.tables import SPLITS

SMALL_TABLE, SHORT_SERIES = 200, 30
FOLDS, FORWARD_FOLDS = 10, 3
TEST_SHARE, FEWEST_TEST, MOST_TEST = 0.2, 0.05, 0.5
FEWEST_GROUPS = 30
FEWEST_TIMES = 3


def _test_from(times: pd.Series) -> Any:
    """The start of about the last fifth, or None if ties allow nothing near that."""
    times = times.dropna()
    exact = times.sort_values().iloc[int((1 - TEST_SHARE) * len(times))]
    is_time = kind_of(times) == "time"
    starts = [exact.floor("D"), exact.floor("s")] if is_time else [exact]
    for start in [*starts, times[times > exact].min()]:
        if FEWEST_TEST <= (times >= start).mean() <= (MOST_TEST if start >= exact else 1.5 * TEST_SHARE):
            return (
                str(start).removesuffix(" 00:00:00") if is_time else start.item() if start % 1 else int(start)
            )
    return None


def _holds_the_split(column: pd.Series) -> bool:
    if kind_of(column) != "category":
        return False
    return {label.casefold() for label in column.dropna().unique()} == set(SPLITS)


def _by_time(
    others: pd.DataFrame, response: pd.Series, series: str | None
) -> tuple[dict[str, Any], str] | None:
    clocks = [series] if series else [name for name, column in others.items() if is_clock(column)]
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
                f"The models are fitted to the earlier rows and tested on the latest "
                f'{is_test.mean():.0%} of the rows, by "{name}".'
            )
    return None


def _split(
    others: pd.DataFrame, response: pd.Series, structure: RowStructure, rows: int
) -> tuple[dict[str, Any], str]:
    for name, column in others.items():
        if _holds_the_split(column):
            reason = f'"{name}" says which rows are for training and which for testing.'
            return {"by": "column", "column": name}, reason
    group, is_series = structure.group, bool(structure.time and not structure.group)
    too_few = (
        "too few to spare a test set, so the coefficients use every row and the scores come from "
        "cross-validation, which predicts each part (fold) of the rows from a fit to the others."
    )
    if rows < (SHORT_SERIES if is_series else SMALL_TABLE):
        return {"by": "none"}, f"{rows} rows are {too_few}"
    if group and (count := others[group].nunique()) < FEWEST_GROUPS:
        return _by_time(others, response, structure.time) or (
            {"by": "none"},
            f'{count} values of "{group}" are {too_few}',
        )
    if group:
        return {"by": "group", "column": group, "test": TEST_SHARE, "seed": 0}, (
            f'"{group}" identifies groups of rows, so a fifth of the groups are held out for testing.'
        )
    at_random = {"by": "random", "test": TEST_SHARE, "seed": 0}
    return _by_time(others, response, structure.time) or (
        at_random,
        "A random fifth of the rows is held out to test the models.",
    )


def choose_split(
    draft: Draft, frame: pd.DataFrame, response: str, structure: RowStructure, needs_all_rows: bool
) -> None:
    """`frame` holds the rows that have a response."""
    if needs_all_rows:
        draft.keys["split"] = {"by": "none"}
        draft.reasons["split"].append("An effect is best estimated from all rows, so none is held out.")
        return
    if structure.start and not structure.group:
        draft.keys["split"] = {"by": "none"}
        draft.reasons["split"].append("No column says which rows are of one person, so none is held out.")
        return
    rows = int(frame[structure.frequency].sum()) if structure.frequency else len(frame)
    draft.keys["split"], reason = _split(frame.drop(columns=response), frame[response], structure, rows)
    draft.reasons["split"].append(reason)
    if draft.keys["split"]["by"] == "none":
        units = frame[structure.group].nunique() if structure.group else rows
        folds = FORWARD_FOLDS if structure.time and not structure.group else FOLDS
        # A missing value can still cost a row, and a fold needs one.
        draft.keys["cross_validation"] = {"folds": max(2, min(folds, units - 1))}
