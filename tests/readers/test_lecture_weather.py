import pandas as pd
import pytest

from heldout.errors import HeldoutError
from heldout.readers.lecture_weather import MEASUREMENTS, read_lecture_weather
from sources.source_fixtures import SHARED, needs_shared, put

HEADER = ",".join(["time", *MEASUREMENTS])
VALUES = ",".join(f"{index}.5" for index in range(56))


def read(folder, train, test=f"2018010100,{VALUES}", header=HEADER):
    texts = {"train.csv": f"{header}\n{train}\n", "test.csv": f"{header}\n{test}\n"}
    return read_lecture_weather([put(folder / name, text.encode()) for name, text in texts.items()]).frame


@needs_shared
def test_the_real_header(tmp_path):
    header = (SHARED / "reference/lecture/weather_header.csv").read_text().strip()
    frame = read(tmp_path, f"2017123123,{VALUES}", header=header)
    assert list(frame) == ["time", "clock", *header.split(",")[1:], "file"]
    assert frame["LUZ_pressure"].tolist() == [29.5, 29.5]


def test_time_is_both_a_number_and_a_clock_and_columns_go_by_name(tmp_path):
    frame = read(tmp_path, f"2017123123,{VALUES}", header=",".join(["time", *reversed(MEASUREMENTS)]))
    assert (frame["time"].dtype, frame["time"].tolist()) == ("int64", [2017123123, 2018010100])
    assert frame["clock"].tolist() == [pd.Timestamp("2017-12-31 23:00"), pd.Timestamp("2018-01-01")]
    assert frame["file"].tolist() == list(frame["file"].cat.categories) == ["train", "test"]
    assert frame["BAS_wind_peak"].tolist() == [55.5, 55.5]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (f"2015023100,{VALUES}", '"2015023100", not YYYYMMDDHH'),
        (f"201501011,{VALUES}", '"201501011", not YYYYMMDDHH'),
        (f"2015010100,{VALUES[:50]}", "Expected 57 columns"),
        (f"2015010100,x{VALUES}", "x0.5"),
        (f"2015010100,inf{VALUES[3:]}", '"BAS_wind_peak" is infinite'),
        (f"2019010100,{VALUES}", "training file first"),
        ("", "no rows"),
    ],
)
def test_a_corrupt_file_is_named(tmp_path, row, message):
    with pytest.raises(HeldoutError, match=f"train.csv.*{message}"):
        read(tmp_path, row)
