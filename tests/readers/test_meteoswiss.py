import numpy as np
import pandas as pd
import pytest

from heldout.errors import HeldoutError
from heldout.readers.meteoswiss import read_meteoswiss
from sources.source_fixtures import SHARED, needs_shared, put

HEADER = "station_abbr;reference_timestamp;fu3010h1;prestah0;tre200h0;rre150h0;sre000h0;fu3010h0;dkl010h0"


@pytest.fixture
def part(tmp_path):
    def write(station, name, peaks):
        rows = [f"{station};02.01.2025 {hour:02}:00;{peak};2;3;4;5;6;" for hour, peak in peaks.items()]
        return put(
            tmp_path / f"ogd-smn_{station.lower()}_h_{name}.csv", "\r\n".join([HEADER, *rows, ""]).encode()
        )

    return write


@needs_shared
def test_the_real_files():
    frame = read_meteoswiss(sorted((SHARED / "reference/meteoswiss").glob("*.csv"))).frame
    assert frame.shape == (240 * 24, 22)
    last = frame.iloc[-1]
    assert last["clock"] == pd.Timestamp("2025-08-28 23:00")
    assert last.filter(like="INT_").to_dict() == {
        "INT_wind_peak": 61.9,
        "INT_pressure": 943.3,
        "INT_temperature": 15.9,
        "INT_precipitation": 6.6,
        "INT_sunshine_duration": 0,
        "INT_wind_mean": 20.2,
        "INT_wind_direction": 237,
    }


def test_stations_are_joined_by_the_clock_not_by_row(part):
    table = read_meteoswiss([part("LUZ", "recent", {3: 13, 1: 11}), part("BAS", "recent", {2: 22, 3: 23})])
    assert table.frame["clock"].tolist() == list(pd.date_range("2025-01-02 01:00", periods=3, freq="h"))
    np.testing.assert_equal(table.frame["LUZ_wind_peak"].to_numpy(), [11, np.nan, 13])
    np.testing.assert_equal(table.frame["BAS_wind_peak"].to_numpy(), [np.nan, 22, 23])
    assert [column for column, _ in table.notes] == ["LUZ_wind_direction", "BAS_wind_direction"]
    assert table.dropped == []


@pytest.mark.parametrize("step", [1, -1])
def test_the_more_settled_part_wins_an_overlap(part, step):
    parts = [part("LUZ", "now", {2: 12, 3: 99, 4: 14}), part("LUZ", "historical_2020-2029", {2: 12, 3: 13})]
    table = read_meteoswiss(parts[::step])
    assert table.frame["LUZ_wind_peak"].tolist() == [12, 13, 14]
    assert ["now" in row.file for row in table.dropped] == [True, True]
    assert "disagree on 1 " in table.notes[0][1]


def test_a_disagreement_between_equals_is_an_error(part):
    with pytest.raises(HeldoutError, match=r"h_a.csv and .*h_b.csv: station LUZ .* 02.01.2025 01:00"):
        read_meteoswiss([part("LUZ", "a", {1: 11}), part("LUZ", "b", {1: 12})])


@pytest.mark.parametrize(
    "content",
    [
        b"",
        bytes(range(256)) * 4,
        b"a;b\r\n1;2\r\n",
        f"{HEADER}\r\nLUZ;01.01.2025 00:00;1;96".encode(),
        f"{HEADER}\r\nLUZ;2025-01-01 00:00;1;2;3;4;5;6;7".encode(),
        f"{HEADER}\r\n;01.01.2025 00:00;1;2;3;4;5;6;7".encode(),
    ],
)
def test_a_corrupt_file_is_named(tmp_path, content):
    with pytest.raises(HeldoutError, match=r"bad\.csv: "):
        read_meteoswiss([put(tmp_path / "bad.csv", content)])


@needs_shared
def test_hours_before_2018_are_noted():
    old = SHARED / "reference/meteoswiss_parts/ogd-smn_chu_h_historical_2000-2009.csv"
    new = SHARED / "reference/meteoswiss_parts/ogd-smn_ber_h_recent.csv"
    (hours,) = (note for column, note in read_meteoswiss([old, new]).notes if column is None)
    assert "The 9,999 earlier hours" in hours
    assert read_meteoswiss([new]).notes == []


def test_only_this_years_part_may_be_empty(part):
    full = part("LUZ", "historical_2020-2029", {1: 11})
    assert len(read_meteoswiss([full, part("LUZ", "recent", {})]).frame) == 1
    with pytest.raises(HeldoutError, match=r"2010-2019\.csv: it has a header but no rows"):
        read_meteoswiss([full, part("LUZ", "historical_2010-2019", {})])


def test_a_gap_between_one_stations_files_is_seen_though_another_station_has_those_hours(part):
    whole = [part("BAS", "historical", {1: 1, 2: 2}), part("BAS", "recent", {3: 3, 4: 4, 6: 6})]
    apart = [part("LUZ", "historical", {1: 1, 2: 2}), part("LUZ", "recent", {4: 4, 6: 6})]
    assert read_meteoswiss(whole).absent_hours == []
    (absent,) = read_meteoswiss([*whole, *apart]).absent_hours
    assert (absent.stations, absent.first, absent.count) == (["LUZ"], "2025-01-02 03:00", 1)


def test_hours_in_neither_file_around_new_year_get_a_finding(study):
    for name, start in {"historical_2020-2029": "2025-12-29", "recent": "2026-01-01"}.items():
        hours = pd.date_range(start, periods=48, freq="h")
        rows = [f"LUZ;{hour:%d.%m.%Y %H:%M};{hour.hour % 7};{hour.hour};3;4;5;6;7" for hour in hours]
        put(study.folder / f"luz_h_{name}.csv", "\r\n".join([HEADER, *rows]).encode())
    source = {"reader": "meteoswiss", "path": "luz_h_*.csv"}
    results = study.write(source=source, models={"m": {"formula": "LUZ_wind_peak ~ LUZ_pressure"}}).run()
    (message,) = results.findings("missing")
    assert "no file of LUZ has the 24 hours from 2025-12-31 00:00 to 2025-12-31 23:00 UTC" in message
