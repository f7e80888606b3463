"""What the pages show of the data, against the standard library's statistics and counts made by hand."""

import contextlib
import json
import statistics

import numpy as np
import pandas as pd
import pytest

from heldout.errors import HeldoutError
from studies import Study

DAYS = pd.date_range("2024-01-01", periods=40)
ROWS = pd.DataFrame(
    {
        "day": DAYS,
        "old": [np.nan if index == 4 else index**2 % 11 for index in range(40)],
        "shift": ["early", "early", "early", "late"] * 10,
        "y": [index + index % 3 for index in range(40)],
    }
)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("overview")
    keys = {
        "rename": {"old": "x"},
        "derive": {"double": "2 * x"},
        "split": {"by": "time", "column": "day", "test_from": "2024-01-31"},
        "describe_by": "shift",
    }
    with contextlib.chdir(folder):
        return Study(folder).fit(ROWS, "y ~ double + shift", "assess", keys)


@pytest.fixture(scope="module")
def overview(results):
    return json.loads((results.folder / "overview.json").read_text())


def test_numbers_are_described_by_split_without_the_dropped_row(results):
    table = results.table("description.csv").set_index(["column", "split"]).sort_index()
    for split, indices in (("train", [*range(4), *range(5, 30)]), ("test", range(30, 40))):
        values = [2 * (index**2 % 11) for index in indices]
        (row,) = table.loc[[("double", split)]].to_dict("records")
        assert [row[key] for key in ("n", "mean", "sd", "median", "max")] == pytest.approx(
            [
                len(values),
                statistics.mean(values),
                statistics.stdev(values),
                statistics.median(values),
                max(values),
            ]
        )
        assert (row["missing"], row["missing_in_source"]) == (0, 1)


def test_a_levels_share_is_of_its_own_split(results):
    late = results.table("description.csv").query("level == 'late'")
    assert late.n.tolist() == [7, 3]
    assert late.share.tolist() == pytest.approx([7 / 29, 3 / 10])


def test_the_description_by_a_column_takes_in_the_test_rows(results):
    table = results.table("description_by.csv")
    assert "shift" not in set(table.column)
    response = table.query("column == 'y'").set_index("by")
    assert response.n.to_dict() == {"early": 29, "late": 10, "": 39}
    assert response["mean"]["late"] == pytest.approx(statistics.mean(ROWS.y[3::4]))


def test_the_periods_and_the_changes(overview):
    assert overview["periods"] == {
        "column": "day",
        "train": ["2024-01-01", "2024-01-30"],
        "test": ["2024-01-31", "2024-02-09"],
    }
    assert [tuple(change.values()) for change in overview["changes"]] == [
        ("x", "renamed", "from old"),
        ("double", "derived", "2 * x"),
    ]


def test_the_timeline_has_each_test_row_at_its_own_day(overview):
    course = overview["timeline"]["whole"]
    assert course["observed"] == ROWS.y[30:].tolist()
    assert pd.to_datetime(course["times"], unit="D").tolist() == DAYS[30:].tolist()


def test_a_forecast_is_drawn_at_the_time_that_it_is_for(study):
    keys = {
        "derive": {"later": "lead(y, day, '2d')"},
        "split": {"by": "time", "column": "day", "test_from": "2024-01-31"},
    }
    folder = study.fit(ROWS, "later ~ y", "assess", keys).folder
    course = json.loads((folder / "overview.json").read_text())["timeline"]["whole"]
    assert pd.to_datetime(course["times"], unit="D").tolist() == DAYS[32:].tolist()
    assert course["observed"] == ROWS.y[32:].tolist()


def test_levels_beyond_the_thirtieth_are_counted_together(study):
    rows = pd.DataFrame(
        {"g": [f"g{index:02}" for index in range(33)] * 3, "y": [n**2 % 13 for n in range(99)]}
    )
    levels = study.fit(rows, "y ~ g", "assess").table("description.csv").query("level != ''")
    assert levels.iloc[-1][["level", "n"]].tolist() == ["(3 other levels)", 9]
    assert levels.share.sum() == pytest.approx(1)


def test_a_column_of_many_values_cannot_divide_the_description(study):
    with pytest.raises(HeldoutError, match='describe_by: "day" has more than 20 values'):
        study.fit(ROWS, "y ~ shift", "assess", {"describe_by": "day"})
