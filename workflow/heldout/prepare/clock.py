"""Which column puts the rows in time order, and whether that order is in doubt."""

import numpy as np
import pandas as pd

from heldout.config.dataset import Dataset
from heldout.errors import HeldoutError
from heldout.language.english import listed
from heldout.language.values import Floats, as_numbers, kind_of
from heldout.prepare.splitting import Codes, sorted_codes
from heldout.store.clean import Clock

MOST_COLUMNS_TRIED = 50
SHORTEST_SERIES = 3


def _runs_one_way(times: Floats, groups: Codes) -> bool:
    """The rows are sorted by group."""
    steps = np.diff(times)[np.diff(groups) == 0]
    return bool((steps >= 0).all() or (steps <= 0).all())


def _comes_back(times: Floats, groups: Codes) -> bool:
    """Whether a time that was left occurs again in its group."""
    starts = np.append(True, (np.diff(times) != 0) | (np.diff(groups) != 0))
    return bool(pd.DataFrame({"time": times[starts], "group": groups[starts]}).duplicated().any())


def _unit_column(frame: pd.DataFrame, times: Floats) -> str | None:
    """A column with a series for each of its values, where those series overlap in time."""
    names = [name for name in frame if kind_of(frame[name]) in ("category", "number")]
    for name in names[:MOST_COLUMNS_TRIED]:
        units = sorted_codes(frame[name])
        starts = np.flatnonzero(np.append(True, np.diff(units) != 0))
        if len(starts) != units.max() + 1 or not 1 < len(starts) <= len(units) / SHORTEST_SERIES:
            continue
        first, last = np.minimum.reduceat(times, starts), np.maximum.reduceat(times, starts)
        order = np.argsort(first)
        if _runs_one_way(times, units) and (first[order][1:] < last[order][:-1]).any():
            return str(name)
    return None


def _doubt(spec: Dataset, frame: pd.DataFrame, column: str, is_declared: bool) -> str | None:
    times = as_numbers(frame[column], column)
    if np.isnan(times).any():
        return (
            f'"{column}" has missing values. If it is the time column, write time: {column}, which drops '
            "those rows."
        )
    groups: Codes = np.zeros(len(times), np.int8)
    if spec.group:
        groups = sorted_codes(frame[spec.group])
        order = np.argsort(groups, kind="stable")
        times, groups = times[order], groups[order]
    if _runs_one_way(times, groups):
        return None
    unit = None if spec.group else _unit_column(frame, times)
    if unit or _comes_back(times, groups):
        if spec.group:
            return (
                f'"{column}" starts again within a value of "{spec.group}". Name the smaller unit as group:, '
                "or a column of more precise times as time:."
            )
        return (
            f'"{column}" starts again partway through the rows, as it does when several units are stacked. '
            f"Write time: {column}, and group: {unit or 'with the column that names the unit'}."
        )
    if is_declared:
        return None
    return f'the rows are not in the order of "{column}". If it is the time column, write time: {column}.'


def find_clock(spec: Dataset, frame: pd.DataFrame) -> Clock:
    declared = spec.time or (spec.split.column if spec.split.by == "time" else None)
    if declared:
        if kind_of(frame[declared]) not in ("time", "number"):
            raise HeldoutError(
                f'time: column "{declared}" is a {kind_of(frame[declared])}, so it has no order in time. '
                "Declare it under columns, with type: time and its format."
            )
        return Clock(column=declared, doubt=_doubt(spec, frame, declared, is_declared=True))
    columns = [str(name) for name in frame.select_dtypes("datetime")]
    if len(columns) > 1:
        names = listed(f'"{name}"' for name in columns)
        return Clock(
            doubt=f"{names} all hold times. Say which one orders the rows, with time: in the dataset file."
        )
    if columns:
        return Clock(column=columns[0], doubt=_doubt(spec, frame, columns[0], is_declared=False))
    return Clock()
