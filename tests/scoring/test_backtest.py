"""Scores period by period and group by group, and the seasonal-naive forecast."""

import numpy as np
import pandas as pd
import pytest

from heldout.errors import HeldoutError
from heldout.scoring.seasonal import find_season

NOISE = np.random.default_rng(0).normal(size=(2, 600))


def rmse(errors):
    return pytest.approx(np.sqrt(np.mean(np.square(errors))))


def season_of(clock, values):
    found = find_season(pd.Series(clock), values, np.ones(len(values), bool))
    return found and (found.name, found.length)


@pytest.mark.parametrize(
    ("step", "name", "length"),
    [("h", "week", 168), ("D", "week", 7), ("7D", "year", 52), ("ME", "year", 12), ("QS", "year", 4)],
)
def test_the_season_is_that_of_the_calendar_and_only_where_the_data_has_it(step, name, length):
    clock, kept = pd.date_range("1900-01-01", periods=600, freq=step), NOISE[1] < 1.5
    pattern = np.resize(3 * NOISE[1, :length], 600) + np.arange(600) / 50 + NOISE[0] / 3
    assert season_of(clock[kept], pattern[kept]) == (name, length)
    assert season_of(clock, NOISE[0]) is None
    assert season_of(clock, NOISE[0].cumsum()) is None


def test_numbers_have_a_season_only_as_years():
    pattern = np.resize(NOISE[1, :12], 600) + NOISE[0] / 9
    assert season_of(np.round(1949 + np.arange(600) / 12, 3), pattern) == ("year", 12)
    assert season_of(np.arange(600) / 12, pattern) is None


def test_each_period_is_predicted_from_the_rows_before_it(study):
    y = np.resize([1.0, 9, 4, 7, 2, 12, 5], 84) + NOISE[0, :84] / 2
    rows = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=84), "x": NOISE[1, :84], "y": y})
    keys = {"time": "day", "split": {"test_from": "2024-03-04"}, "cross_validation": {"folds": 2}}
    results = study.fit(rows.sample(frac=1, random_state=0), "y ~ x", "report", keys)
    table = results.table("backtest.csv").set_index(["model", "held_out"]).value
    for start in (21, 42, 63):
        held, name = slice(start, start + 21), f"{rows.day[start]:%F} to {rows.day[start + 20]:%F}"
        line = np.polyfit(rows.x[:start], y[:start], 1)
        assert table["m", name] == rmse(y[held] - np.polyval(line, rows.x[held]))
        assert table["baseline", name] == rmse(y[held] - y[:start].mean())
        assert table["seasonal naive (week)", name] == rmse(y[held] - np.resize(y[start - 7 : start], 21))
    assert "Backtest, period by period" in results.page


def test_folds_can_hold_out_groups_that_the_split_mixes(study):
    rows = pd.DataFrame({"site": np.resize(list("abc"), 90), "x": NOISE[0, :90]})
    rows = rows.assign(
        y=rows.x + np.resize([0, 2, 9], 90) + NOISE[1, :90], part=["train"] * 75 + ["test"] * 15
    )
    keys = {"split": {"by": "column", "column": "part"}, "cross_validation": {"folds": 3, "group": "site"}}
    results = study.fit(rows, "y ~ .", "report", keys)
    assert results.coefficients().index.tolist() == ["Intercept", "x"]
    table = results.table("backtest.csv").query("model == 'm'").set_index("held_out").value
    for site, held in rows[:75].groupby("site"):
        others = rows[:75].drop(held.index)
        assert table[site] == rmse(held.y - np.polyval(np.polyfit(others.x, others.y, 1), held.x))
    assert "never seen" in results.page
    with pytest.raises(HeldoutError, match='the folds follow "part"'):
        study.fit(rows, "y ~ x", dataset=keys | {"split": {"by": "group", "column": "part"}})
