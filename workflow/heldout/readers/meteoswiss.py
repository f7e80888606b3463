"""MeteoSwiss's open hourly files: one for each station and period."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from heldout.errors import HeldoutError, located
from heldout.readers.known_columns import VARIABLES, parse_clock, read_columns
from heldout.readers.raw import DroppedRow, RawTable
from heldout.store.clean import AbsentHours

# Where two parts hold the same hour, the earlier one here is kept: it has had longer to be corrected.
PARTS = ("historical", "recent", "now")
NEW_HOURS_FROM = pd.Timestamp("2018-01-01")
OLD_HOURS = (
    "MeteoSwiss changed what an hour means at the start of 2018: 16:00 stood for 15:50 to 16:40 before, and "
    "stands for 15:10 to 16:00 since. The {count:,} earlier hours are taken as written, so their effects of "
    "the hour of day are 40 minutes off those of later years."
)
HOUR = pd.Timedelta(hours=1)
LONG_GAP = pd.Timedelta(days=7)
REPEATED = "a station's hour that another of its files also holds"


def read_meteoswiss(paths: Sequence[Path]) -> RawTable:
    """A row for every hour that any station has. A station that lacks the hour is missing there."""
    parts = [part for part in map(_read_file, paths) if len(part)]
    if not parts:
        raise HeldoutError(f"{paths[0]}: it has a header but no rows.")
    rows = pd.concat(parts, ignore_index=True)
    keys = ["station", "clock"]
    distinct = rows.sort_values("part", kind="stable").drop_duplicates([*keys, "part", *VARIABLES.values()])
    _refuse_conflicts(distinct[distinct.duplicated([*keys, "part"], keep=False)])
    kept = distinct.drop_duplicates(keys)
    stations = [
        kept[kept["station"] == station]
        .set_index("clock")[list(VARIABLES.values())]
        .add_prefix(f"{station}_")
        for station in rows["station"].unique()
    ]
    table = RawTable(pd.concat(stations, axis=1, sort=True).sort_index().reset_index())
    # An hour has a line at each station. That of the first station to have it stands for all.
    table.places = kept.sort_index().drop_duplicates("clock").sort_values("clock")[["file", "line"]]
    repeats = rows.drop(index=kept.index)
    table.dropped = [
        DroppedRow(REPEATED, file, line) for file, line in zip(repeats["file"], repeats["line"], strict=True)
    ]
    if revised := len(distinct.drop_duplicates([*keys, *VARIABLES.values()])) - len(kept):
        order = " before ".join(PARTS)
        table.notes.append((None, f"Overlapping files disagree on {revised:,} rows; kept {order}."))
    for name in table.frame.columns[table.frame.isna().all()]:
        table.notes.append((name, "The station's files hold no value for it."))
    if count := int((table.frame["clock"] < NEW_HOURS_FROM).sum()):
        table.notes.append((None, OLD_HOURS.format(count=count)))
    table.absent_hours = list(_absent_hours(kept))
    return table


def _absent_hours(kept: pd.DataFrame) -> Iterator[AbsentHours]:
    """Where a station's files do not meet, or one of them skips a long time."""
    hours = kept.sort_values("clock", kind="stable")
    previous = hours.groupby("station")[["clock", "file"]].shift()
    step = hours["clock"] - previous["clock"]
    is_after_gap = (step > LONG_GAP) | ((step > HOUR) & (hours["file"] != previous["file"]))
    gaps = hours.assign(first=previous["clock"] + HOUR, last=hours["clock"] - HOUR)[is_after_gap]
    for (first, last), stations in gaps.groupby(["first", "last"])["station"]:
        yield AbsentHours(
            stations=sorted(stations),
            first=f"{first:%Y-%m-%d %H:%M}",
            last=f"{last:%Y-%m-%d %H:%M}",
            count=(last - first) // HOUR + 1,
        )


def _read_file(path: Path) -> pd.DataFrame:
    words = re.split(r"[_.]", path.name)
    with located(str(path)):
        texts = ["station_abbr", "reference_timestamp"]
        frame = read_columns(path, ";", "cp1252", texts=texts, numbers=list(VARIABLES))
        # On 1 January a `recent` file has no hour yet.
        if frame.empty and not {"recent", "now"} & set(words):
            raise HeldoutError("it has a header but no rows.")
        if (nameless := frame["station_abbr"] == "").any():
            raise HeldoutError(f"data row {nameless.argmax() + 1:,} names no station.")
        stamps = frame.pop("reference_timestamp")
        frame["clock"] = parse_clock(stamps, "%d.%m.%Y %H:%M", stamps, "dd.mm.yyyy HH:MM")
    part = next((rank for rank, name in enumerate(PARTS) if name in words), len(PARTS))
    return frame.rename(columns={"station_abbr": "station", **VARIABLES}).assign(part=part)


def _refuse_conflicts(conflicts: pd.DataFrame) -> None:
    if len(conflicts):
        station, clock = conflicts.iloc[0][["station", "clock"]]
        files = conflicts.loc[(conflicts["station"] == station) & (conflicts["clock"] == clock), "file"]
        raise HeldoutError(
            f"{' and '.join(files.unique())}: station {station} has two different rows for "
            f"{clock:%d.%m.%Y %H:%M}, and nothing says which is right. Keep one."
        )
