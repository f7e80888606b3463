"""The two MeteoSwiss files of EPFL's Introduction to Machine Learning."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from heldout.errors import HeldoutError, located
from heldout.readers.known_columns import VARIABLES, parse_clock, read_columns
from heldout.readers.raw import RawTable

STATIONS = ("BAS", "GVE", "GUT", "LUG", "LUZ", "PUY", "BER", "CHU")
MEASUREMENTS = [f"{station}_{variable}" for station in STATIONS for variable in VARIABLES.values()]


def read_lecture_weather(paths: Sequence[Path]) -> RawTable:
    if len(paths) != 2:
        raise HeldoutError(
            f"the lecture_weather reader takes two files, training then test, not {len(paths)}."
        )
    train, test = (_read_file(path) for path in paths)
    if test["clock"].min() <= train["clock"].min():
        raise HeldoutError(f"{paths[1]} does not start after {paths[0]}. List the training file first.")
    frame = pd.concat([train, test], ignore_index=True)
    places = pd.concat([frame.pop("file"), frame.pop("line")], axis=1)
    frame["file"] = pd.Categorical.from_codes(np.repeat([0, 1], [len(train), len(test)]), ["train", "test"])
    return RawTable(frame, places=places)


def _read_file(path: Path) -> pd.DataFrame:
    with located(str(path)):
        frame = read_columns(path, ",", "utf8", texts=["time"], numbers=MEASUREMENTS)
        if frame.empty:
            raise HeldoutError("it has a header but no rows.")
        # strptime would also take a shorter number, as some other hour.
        whole = frame["time"].where(frame["time"].str.fullmatch("[0-9]{10}"))
        frame.insert(1, "clock", parse_clock(whole, "%Y%m%d%H", frame["time"], "YYYYMMDDHH"))
        frame["time"] = frame["time"].astype(np.int64)
    return frame
