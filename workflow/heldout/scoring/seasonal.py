"""The seasonal-naive forecast: the last season before the held-out rows, repeated."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from heldout.language.values import Floats, Mask, as_numbers, kind_of

# The share of its variance that a change over a whole season must have less than one over half a season.
LEAST_GAIN = 0.2
OFF_THE_GRID = 0.1


@dataclass(frozen=True)
class Season:
    name: str
    length: int
    steps: NDArray[np.int64]
    """Each row's place on the regular clock."""

    def forecast(self, values: Floats, fitted: Mask, held: Mask) -> Floats:
        """Returns, for each held-out row, the latest training value at the same point of the season."""
        known = pd.Series(values[fitted], self.steps[fitted]).sort_index()
        latest = known.groupby(known.index % self.length).last()
        return np.asarray(latest.reindex(self.steps[held] % self.length), float)


def _candidates(clock: pd.Series) -> list[Season]:
    times = as_numbers(clock, "")
    step = float(np.median(np.diff(np.sort(times))))
    lengths = {"year": 1.0}
    if kind_of(clock) == "time" and step >= 28:
        times = (clock.dt.year + clock.dt.month / 12).to_numpy(float)
        step = float(np.median(np.diff(np.sort(times))))
    elif kind_of(clock) == "time":
        lengths = {"day": 1, "week": 7} if step < 7 else {"year": 52 * 7}
    elif not 1000 < times.min() < times.max() < 3000:
        return []  # Numbers that are not years have no calendar.
    elif step < 1:
        step = 1 / round(1 / step)  # Months are often written to two or three decimals.
    if step <= 0:
        return []
    places = (times - times.min()) / step
    steps = np.round(places).astype(np.int64)
    counts = {name: length / step for name, length in lengths.items()}
    if np.abs(places - steps).max() > OFF_THE_GRID or len(np.unique(steps)) < len(steps):
        return []
    return [
        Season(name, round(count), steps)
        for name, count in counts.items()
        if round(count) > 1 and abs(count - round(count)) < OFF_THE_GRID
    ]


def find_season(clock: pd.Series, values: Floats, training: Mask) -> Season | None:
    """Returns the calendar's season that the training rows repeat most closely, if they repeat any."""
    repeated = []
    for season in _candidates(clock) if clock.is_unique and len(clock) > 1 else ():
        series = pd.Series(values[training], season.steps[training])
        whole, half = (
            (series - series.set_axis(series.index + lag)).dropna()
            for lag in (season.length, season.length // 2)
        )
        if len(whole) < season.length:
            continue
        if whole.var() < half.var() * (1 - max(LEAST_GAIN, 4 / np.sqrt(len(whole)))):
            repeated.append((whole.var(), season))
    return min(repeated, key=lambda pair: pair[0])[1] if repeated else None
