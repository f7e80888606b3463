"""Columns of times. Days and times of day repeat far more than cells do, so each is read apart."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from heldout.readers.table.cells import Cells, ColumnError, Mask, as_mask, blanked, matches, sample
from heldout.readers.table.types import dates
from heldout.readers.table.types.zones import with_offsets

Times = NDArray[np.datetime64]
CLOCK = (
    r"(?i)^(?:(?P<hour>[0-9][0-9]?):(?P<minute>[0-5][0-9])(?::(?P<second>[0-5][0-9](?:[.,][0-9]+)?))?"
    r"[ \x{202f}]?(?P<half>[ap]m)? ?"
    r"(?P<zone>(?:Z|UTC|GMT)?(?:(?P<hours>[-+](?:0?[0-9]|1[0-4])):?(?P<minutes>[0-5][0-9])?)?))?$"
)
# A constant, so that a file reads the same in any year.
LATEST_UNASKED = 2030
IN_UTC = "Times with an offset were converted to UTC."


def read_times(cells: Cells) -> Times:
    cells.values = with_offsets(cells)
    times = _by_format(cells, cells.declared.format) if cells.declared.format else _as_iso(cells)
    if times is None:
        times = _by_spelling(cells)
    elif not cells.declared.format:
        return times
    return _in_their_century(cells, _turned_back(cells, times))


def _as_iso(cells: Cells) -> Times | None:
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            # Arrow goes on to the end after a failure, slowly, so try a few cells first.
            pc.cast(pa.array(sample(cells.values), pa.string()), pa.timestamp("us", zone))
            times = pc.cast(cells.values, pa.timestamp("us", zone)).cast(pa.timestamp("us"))
            cells.notes += [IN_UTC] if zone else []
            return np.asarray(times)
    return None


def _turned_back(cells: Cells, times: Times) -> Times:
    """A spreadsheet that expects the month first converts 01/02 wrongly, and leaves 13/02 as text."""
    converted = matches(cells.values, "^[0-9]{4}-[0-9]{2}-[0-9]{2}")
    if not converted.any() or cells.declared.swapped is False:
        return times
    left = as_mask(cells.values.is_valid()) & ~converted
    clock = pd.DatetimeIndex(times)
    turns = converted & (clock.day <= 12) & (clock.day != clock.month)
    if cells.declared.swapped:
        if (impossible := converted & (clock.day > 12)).any():
            raise cells.fault(
                impossible, "whose day cannot have been a month. Remove swapped, or correct it."
            )
        old = clock[turns]
        days = pd.to_datetime({"year": old.year, "month": old.day, "day": old.month}).to_numpy()
        times = times.copy()
        times[turns] = days + (old - old.normalize()).to_numpy()
        cells.notes.append("In the dates that a spreadsheet had converted, day and month were changed back.")
        return times
    are_unordered = left.any() and matches(cells.values, "^[0-9]{1,2}[-/.] ?[0-9]{1,2}[-/.]")[left].all()
    # In text, a date or two in another spelling are more likely to have been typed so.
    are_enough = turns.any() and (cells.stored is not None or (turns.sum() > 1 and (turns | left).sum() > 3))
    if are_unordered and are_enough and (clock.day[left] > 12).all() and (clock.day[converted] <= 12).all():
        raise cells.fault(
            turns,
            f"while every date with a day above 12 is text, such as {cells.example(left)}. A spreadsheet "
            f"has probably swapped day and month in the others. To swap them back, write "
            f"{cells.setting('swapped: true')}; if they are right, swapped: false.",
        )
    return times


def _in_their_century(cells: Cells, times: Times) -> Times:
    """Move years of two digits, which come here between 1969 and 2068, into their century."""
    if format := cells.declared.format:
        short = as_mask(cells.values.is_valid()) & ("%y" in format) & ~matches(cells.values, "^....-..-..")
    else:
        short = as_mask(cells.values.is_valid()) & ~matches(cells.values, "^[^:]*[0-9]{4}")
    if not short.any():
        return times
    clock = pd.DatetimeIndex(times)
    latest = cells.declared.latest_year
    if latest is None:
        if (late := short & (clock.year > LATEST_UNASKED)).any():
            raise cells.fault(
                late,
                "whose century cannot be told. Give the latest year that the column can hold, as in "
                f"{cells.setting('latest_year: 2024')}.",
            )
        cells.notes.append(f"Years of two digits were taken to lie between 1969 and {LATEST_UNASKED}.")
        return times
    centuries = (latest - clock.year.to_numpy()) // 100
    times = times.copy()
    for count in np.unique(centuries[short]):
        rows = short & (centuries == count)
        times[rows] = (clock[rows] + pd.DateOffset(years=100 * int(count))).to_numpy()
    cells.notes.append(f"Years of two digits were taken to lie between {latest - 99} and {latest}.")
    return times


def _by_format(cells: Cells, format: str) -> Times:
    try:
        if "%" not in format:
            raise ValueError("it has no field such as %Y")
        format = format.replace("%Z", "%z") if matches(cells.values, "[-+][0-9:]+$").any() else format
        # pandas reads "now" and "today" as the present, whatever the format.
        text = blanked(cells.values, ~matches(cells.values, "[0-9]")).to_pandas()
        parsed = pd.to_datetime(text, format=format, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        example = cells.setting('format: "%d/%m/%Y"')
        raise ColumnError(
            f'{cells.file}: format "{format}" of column "{cells.name}" cannot be used: {error}. '
            f"Write it like {example}."
        ) from None
    times: Times = parsed.dt.tz_localize(None).to_numpy().astype("datetime64[us]")
    if cells.stored is not None or cells.declared.swapped is not None:
        # The format is that of the cells that a spreadsheet left as text.
        stored = matches(cells.values, r"^\d{4}-\d\d-\d\d( \d\d:\d\d:[\d.]+)?$")
        stored &= np.isnat(times) if cells.stored is None else cells.stored
        converted = cells.values.filter(pa.array(stored)).to_pandas()
        times[stored] = pd.to_datetime(converted, format="ISO8601", errors="coerce").to_numpy()
    if (wrong := np.isnat(times) & as_mask(cells.values.is_valid())).any():
        raise cells.stray(wrong, f'a time in the format "{format}"')
    cells.notes += [IN_UTC] if "%z" in format.lower() else []
    return times


def _by_spelling(cells: Cells) -> Times:
    present = as_mask(cells.values.is_valid())
    parts = pc.extract_regex(cells.values.fill_null(""), dates.DAY_AND_CLOCK)
    days, day_codes = _distinct(pc.struct_field(parts, "day"))
    clocks, clock_codes = _distinct(pc.struct_field(parts, "clock"))
    del parts
    spellings = days.to_pylist()
    declared = bool(cells.declared.implied_type)
    readings = {
        order: np.array([dates.read_day(day, order, declared) for day in spellings], dtype="datetime64[D]")
        for order in dates.ORDERS
    }
    failures = {order: int(np.isnat(reading).sum()) for order, reading in readings.items()}
    best, *rivals = (order for order in dates.ORDERS if failures[order] == min(failures.values()))
    since_midnight, zoned = _read_clocks(clocks)
    times: Times = readings[best][day_codes] + since_midnight[clock_codes]
    if (wrong := np.isnat(times) & present).any():
        example = cells.setting('format: "%Y%m%d%H"')
        advice = f" If it is a time in another spelling, give its format, as in {example}."
        raise cells.stray(
            wrong, "a valid date like the others" if (~wrong & present).any() else "a date", advice
        )
    for rival in rivals:
        if (differs := (readings[rival] != readings[best])[day_codes] & present).any():
            text = cells.first(differs)[0]
            first, second = (f'format: "{dates.strptime_format(text, order)}"' for order in (best, rival))
            raise cells.fault(
                differs,
                f"and the order of day, month and year cannot be told. Write {cells.setting(first)} "
                f"or {cells.setting(second)}.",
            )
    if (with_zone := zoned[clock_codes]).any():
        if (without := present & ~with_zone).any():
            raise cells.fault(
                without,
                f"with no offset, but also {cells.example(with_zone)}. Give an offset to all or none.",
            )
        cells.notes.append(IN_UTC)
    if len(set(failures.values())) > 1:
        first = {"d": "day", "m": "month", "y": "year"}[best[0]]
        unordered = np.any([reading != readings[best] for reading in readings.values()], axis=0)
        example = cells.example(unordered[day_codes] & present)
        cells.notes.append(f"Dates such as {example} were read with the {first} first.")
    return times


def _distinct(values: Any) -> tuple[Any, NDArray[np.integer]]:
    distinct = values.unique()
    return distinct, np.asarray(pc.index_in(values, value_set=distinct))


def _read_clocks(clocks: Any) -> tuple[NDArray[np.timedelta64], Mask]:
    """Return the time since midnight less any offset (NaT if not valid), and which have an offset."""
    parts = pc.extract_regex(clocks, CLOCK)

    def number(name: str) -> NDArray[np.float64]:
        text = pc.replace_substring(pc.struct_field(parts, name), ",", ".")
        return np.asarray(pc.cast(pc.if_else(pc.equal(text, ""), "0", text), pa.float64()))

    hour = number("hour")
    half = pc.struct_field(parts, "half")
    has_half = matches(half, ".")
    seconds = 3600 * np.where(has_half, hour % 12 + 12 * matches(half, "[pP]"), hour)
    seconds += 60 * number("minute") + number("second")
    seconds[(seconds > 86_400) | (has_half & (hour > 12))] = np.nan
    seconds -= 3600 * number("hours") + 60 * np.copysign(number("minutes"), number("hours"))
    return np.round(seconds * 1e6).astype("timedelta64[us]"), matches(pc.struct_field(parts, "zone"), ".")
