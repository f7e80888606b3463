"""A stand-in for the lecture's weather files. docs/data-sources.md describes the process."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from heldout.language.values import Floats
from heldout.store.files import atomic

# Mean pressure (hPa), mean temperature (°C), and position east and south of Luzern (100 km).
STATIONS = {
    "BAS": (980.0, 11.4, -0.5, -0.6),
    "GVE": (969.0, 11.4, -1.7, 0.9),
    "GUT": (965.5, 10.3, 0.7, -0.6),
    "LUG": (983.0, 13.5, 0.5, 1.1),
    "LUZ": (964.0, 10.6, 0.0, 0.0),
    "PUY": (964.0, 11.8, -1.2, 0.6),
    "BER": (953.0, 9.9, -0.6, 0.1),
    "CHU": (952.0, 10.8, 0.9, 0.2),
}
TEST_FROM = np.datetime64("2018-01-01T00", "h")
TRAINING_HOURS, TEST_HOURS = 26_304, 17_520  # 2015 to 2017, and 2018 to 2019
HORIZON = 5
GAMMA_SHAPE = 4.0
OUTAGES_PER_HOUR, LONGEST_OUTAGE = 0.01, 6


def _hours(size: int | None) -> NDArray[np.datetime64]:
    """Fewer hours still meet at the start of 2018. The first are drawn only to give the later ones a past."""
    hours = size or TRAINING_HOURS + TEST_HOURS
    before = round(hours * TRAINING_HOURS / (TRAINING_HOURS + TEST_HOURS))
    return TEST_FROM + np.arange(-before - HORIZON, hours - before)


def least_rmse(seed: int, size: int | None, times: NDArray[np.datetime64], response: Floats) -> float | None:
    """Expected of the true mean at these times; None unless the response is Luzern's peak 5 hours later."""
    clock = _hours(size)
    columns, means = _measurements(np.random.default_rng(seed), clock)
    later = (times.astype("datetime64[h]") - clock[0]).astype(int) + HORIZON
    if later.min() < 0 or later.max() >= len(clock) or (columns["LUZ_wind_peak"][later] != response).any():
        return None
    return float(np.sqrt(np.mean(means[later] ** 2) / GAMMA_SHAPE))


def write_weather(folder: Path, seed: int, size: int | None) -> list[Path]:
    """Write the training file and the test file."""
    rng, clock = np.random.default_rng(seed), _hours(size)
    table = pa.table({"time": _as_number(clock), **_measurements(rng, clock)[0]})
    complete = _complete_hours(rng, len(clock))
    complete[:HORIZON] = False
    paths = []
    for part, rows in (("train", clock < TEST_FROM), ("test", clock >= TEST_FROM)):
        paths.append(folder / f"weather_simulated_{part}.csv")
        with atomic(paths[-1]) as partial, partial.open("wb") as file:
            file.write(f"{','.join(table.column_names)}\n".encode())
            options = pyarrow.csv.WriteOptions(include_header=False)
            pyarrow.csv.write_csv(table.filter(rows & complete), file, options)
    return paths


def _measurements(
    rng: np.random.Generator, clock: NDArray[np.datetime64]
) -> tuple[dict[str, Floats], Floats]:
    """Every column, and the true mean of Luzern's peak."""
    n = len(clock)
    hour = clock.astype(np.int64) % 24
    afternoon = np.cos(2 * np.pi * (hour - 14) / 24)
    summer = np.cos(2 * np.pi * ((clock - clock.astype("datetime64[Y]")).astype(np.int64) / 24 - 200) / 365)
    daylight = np.cos(2 * np.pi * (hour - 12) / 24) + 0.45 * summer > 0
    system, warmth = _wandering(rng, n, 2, memory=72)
    eastward, southward, alps, damp = _wandering(rng, n, 4, memory=18)

    pressures = {}
    for station, (mean, _, east, south) in STATIONS.items():
        slope = 0.6 * east * eastward + 0.5 * south * southward + (2.8 * alps if station == "LUG" else 0)
        pressures[station] = np.round(mean + 7 * system + slope - 0.4 * afternoon + rng.normal(0, 0.25, n), 1)
    anomaly = {station: pressures[station] - STATIONS[station][0] for station in STATIONS}
    forcing = (
        -0.025 * anomaly["LUZ"]
        + 0.25 * (anomaly["GVE"] - anomaly["LUZ"])
        + 0.06 * (anomaly["LUG"] - anomaly["BAS"])
    )
    log_peak = np.log(12) + np.roll(forcing, HORIZON) + 0.3 * afternoon

    columns: dict[str, Floats] = {}
    for station, (_, mean_temperature, _, _) in STATIONS.items():
        breeze, cloud, local_warmth = _wandering(rng, n, 3, memory=8)
        cloud = 0.5 * cloud + 0.6 * damp - 0.6 * system
        own_log_peak = log_peak if station == "LUZ" else 0.6 * log_peak + 0.4 * np.log(14) + 0.3 * breeze
        peak = np.maximum(rng.gamma(GAMMA_SHAPE, np.exp(own_log_peak) / GAMMA_SHAPE), 0.4)
        temperature = (
            mean_temperature + 9 * summer + (3 - 0.8 * cloud) * afternoon + 3 * warmth + local_warmth
        )
        heading = np.where(eastward + 0.5 * breeze < 0.3, 235, 50) + rng.normal(0, 40, n)
        variables = {
            "wind_peak": peak,
            "pressure": pressures[station],
            "temperature": temperature,
            "precipitation": (cloud > 1.15) * rng.exponential(1.0, n),
            "sunshine_duration": np.round(daylight * np.clip(25 - 45 * cloud + rng.normal(0, 10, n), 0, 60)),
            "wind_mean": peak * rng.uniform(0.3, 0.6, n),
            "wind_direction": np.round(heading) % 360,
        }
        # Adding zero turns -0.0 into 0.0.
        columns |= {f"{station}_{name}": np.round(values, 1) + 0.0 for name, values in variables.items()}
    return columns, np.exp(log_peak)


def _wandering(rng: np.random.Generator, n: int, count: int, memory: int) -> Floats:
    """`count` stationary AR(1) series of variance 1, whose correlation falls by e in `memory` hours."""
    # A convolution, since a loop over the hours is slow and scipy's filter is slow to import.
    kernel = np.exp(-np.arange(10 * memory) / memory)
    kernel /= np.linalg.norm(kernel)
    shocks = rng.standard_normal((count, n + len(kernel) - 1))
    return np.array([np.convolve(series, kernel, mode="valid") for series in shocks])


def _complete_hours(rng: np.random.Generator, n: int) -> NDArray[np.bool_]:
    complete = np.ones(n, dtype=bool)
    for start in rng.choice(n, round(n * OUTAGES_PER_HOUR), replace=False):
        complete[start : start + rng.integers(1, LONGEST_OUTAGE + 1)] = False
    return complete


def _as_number(clock: NDArray[np.datetime64]) -> NDArray[np.int64]:
    """YYYYMMDDHH."""
    digits = str.maketrans("", "", "-T")
    return np.array([int(text.translate(digits)) for text in np.datetime_as_string(clock).tolist()])
