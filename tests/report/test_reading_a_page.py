"""What a reader finds on a page, and can do there."""

import json
import re
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
from matplotlib import font_manager

from browser import DESKTOP, chromium, faults_of, needs_chromium
from heldout.report.figures import fonts
from heldout.report.figures.marks import shortened
from heldout.report.results import DatasetResults
from heldout.report.tables import coefficients as coefficient_tables
from studies import Study

pytestmark = pytest.mark.slow

HOURS = 24 * 100


@pytest.fixture(scope="module")
def hourly(tmp_path_factory):
    """Row i is hour i. The response is y two hours later."""
    study, generator = Study(tmp_path_factory.mktemp("hourly")), np.random.default_rng(0)
    data = pd.DataFrame(
        {"t": pd.date_range("2024-01-01", periods=HOURS, freq="h"), "x": generator.normal(size=HOURS)}
    )
    data = data.assign(
        g=[f"g{row % 25}" for row in range(HOURS)], side=generator.choice(["_left", "right"], HOURS)
    )
    data = data.assign(
        y=generator.normal(size=HOURS) + 3 * data.x.shift(2, fill_value=0), built=1900 + data.index % 110
    )
    data.loc[4, "x"] = np.nan
    models = {"m": {"formula": "later ~ x * side + g"}, "weak": {"formula": "later ~ built"}}
    keys = {
        "derive": {"later": "lead(y, t, '2h')"},
        "columns": {"side": {"levels": {"_left": "_l", "right": "r"}}},
        "exclude": [{"where": "t == '2024-01-01 02:00'", "reason": "=a faulty meter"}],
        "split": {"by": "time", "column": "t", "test_from": "2024-03-01"},
        "predict": {"next": {"latest": 1}},
    }
    with chdir(study.folder):
        return data, study.write(data, models=models, **keys).run(until="report")


def test_a_split_in_time_leads_with_the_test_rows_at_the_times_that_they_forecast(hourly):
    data, results = hourly
    assert re.search('data-figure="(.*?)"', results.page)[1] == "timeline"
    timeline = json.loads((results.folder / "overview.json").read_text())["timeline"]
    series, week = data.set_index("t").y, timeline["close_up"]
    assert pd.to_datetime(week["times"][0], unit="D") == pd.Timestamp("2024-03-18")
    assert week["observed"] == pytest.approx(series["2024-03-18":"2024-03-24"].tolist())
    daily = series["2024-03-01 02:00":].resample("D").mean()
    assert timeline["whole"]["observed"] == pytest.approx(daily.tolist())


def test_a_forecast_has_its_date(hourly):
    last = hourly[1].table("predictions/next.csv", ["time", "forecast_for"]).iloc[-1]
    assert (last.time, last.forecast_for) == ("2024-04-09 23:00:00", "2024-04-10 01:00:00")
    assert "2024-04-10 01:00<" in hourly[1].page


def test_each_row_of_the_source_has_its_fate_and_the_reason(hourly):
    rows = pd.read_csv(hourly[1].folder / "rows.csv").fillna("").set_index("line")
    assert rows.row.tolist() == list(range(1, HOURS + 1))
    assert rows.loc[[2, 4, 6, 1441, 1442], ["fate", "reason"]].to_numpy().tolist() == [
        ["train", ""],
        ["dropped", "'=a faulty meter"],
        ["dropped", 'no value in "x"'],
        ["dropped", "a training row that looks ahead into the test period"],
        ["test", ""],
    ]


def test_totals_and_remarks_come_last_with_their_file_and_line(study):
    (study.folder / "part_1.csv").write_text("name,x,y\na,1,2\nb,2,5\nTotal,3,7\n\nMeasured twice\n")
    (study.folder / "part_2.csv").write_text("name,x,y\nc,3,4\nd,5,9\n")
    keys = {"source": {"path": "part_*.csv"}, "models": {"m": {"formula": "y ~ x"}}}
    rows = pd.read_csv(study.write(**keys).run(until="prepare").folder / "rows.csv")
    assert rows.row.fillna(0).tolist() == [1, 2, 3, 4, 0, 0]
    assert rows[["file", "line", "fate", "reason"]].to_numpy().tolist()[4:] == [
        ["part_1.csv", 4, "dropped", "totals row"],
        ["part_1.csv", 6, "dropped", "remark below the table"],
    ]


@pytest.mark.parametrize(("day", "time"), [("03/02/2024", ["2024-02-03"]), ("soon", [])])
def test_a_table_to_predict_keeps_a_clock_that_no_model_uses(study, day, time):
    (study.folder / "new.csv").write_text(f"day,x\n{day},3\n")
    data = {
        "day": [f"{one:02}/01/2024" for one in range(1, 7)],
        "x": [1, 2, 3, 4, 5, 7],
        "y": [1, 3, 2, 5, 4, 8],
    }
    keys = {
        "time": "day",
        "columns": {"day": {"format": "%d/%m/%Y"}},
        "predict": {"new": {"path": "new.csv"}},
    }
    predicted = pd.read_csv(study.fit(data, "y ~ x", "assess", keys).folder / "predictions" / "new.csv")
    assert list(predicted[predicted.model == "m"].get("time", [])) == time


def test_the_copies_of_a_tallied_row_are_counted(study):
    data = {"x": [1, 2, 3, 4], "y": [1, 3, 2, 5], "n": [30, 0, 20, 50]}
    results = study.fit(data, "y ~ x", "prepare", {"frequency": "n", "split": {"by": "random"}})
    rows = pd.read_csv(results.folder / "rows.csv")
    assert (rows.train + rows.test).tolist() == data["n"]
    assert (rows.test.sum(), rows.fate[1], rows.fate[3]) == (20, "dropped", "train and test")


def test_the_page_lists_the_changes_and_links_every_file(hourly):
    results = hourly[1]
    assert "lead(y, t, &#39;2h&#39;)" in results.page
    assert "_left → _l, right → r" in results.page
    files = {path.relative_to(results.folder).as_posix() for path in results.folder.rglob("*.*")}
    assert files - set(re.findall('href="(.*?)"', results.page)) == {"report.html"}


def test_years_have_no_thousands_mark_and_a_legend_keeps_an_underscore(hourly):
    results = hourly[1]
    assert "1900 to 2009" in results.page
    assert not re.search(r"1,9\d\d ±", results.page)
    assert ">_l<" in (results.folder / "figures/effects_m.svg").read_text().partition("legend_1")[2]


def test_a_class_that_starts_with_an_underscore_is_in_the_legend_and_the_confusion_table(study):
    x = np.arange(40)
    results = study.fit(
        {"x": x, "y": np.where((x >= 20) ^ np.isin(x, [3, 30, 35]), "_b", "_a")},
        "y ~ x",
        "report",
        family="binomial",
    )
    assert ">_b<" in (results.folder / "figures/diagnostics_m.svg").read_text().partition("legend_1")[2]
    predicted = results.predictions()
    expected = pd.crosstab(predicted.observed, predicted.predicted).to_numpy().ravel().tolist()
    matrix = results.page.partition(' matrix">')[2].partition("</table>")[0]
    assert list(map(int, re.findall(r">(\d+)</td>", matrix))) == expected


def test_rounding_noise_is_zero(study):
    x = np.tile([-0.1, 0.3, -0.3, 0.1], 5)
    results = study.fit(
        {"x": x, "z": np.arange(20) / 10, "y": 0.7 + 0.3 * np.arange(20) / 10}, "y ~ x + z", "report"
    )
    assert re.findall(r"\de−1\d", results.page + (results.folder / "tables/models.md").read_text()) == []


def test_a_term_is_whole_or_says_that_it_is_not(hourly):
    with chdir(hourly[1].folder.parents[1]):
        results = DatasetResults("case")
        model = results.models["m"]
        table = model.table("coefficients")
        wide = pd.concat([table, *[table[table.whole_term == "g"]] * 2], ignore_index=True)
        grid = coefficient_tables.coefficient_grid(results, model, wide, [], room=40)
    names = [row[0] for row in grid.rows]
    assert [name.split()[0] for name in names[:4]] == ["Intercept", "x", "side[r]", "x:side[r]"]
    assert names[4].startswith("g\nonly the 20 largest of 72")
    assert len(names) == 25


def test_a_script_gets_an_installed_font_or_the_page_says_so(study, monkeypatch):
    """Of matplotlib's own fonts, only STIX has script letters, and none has Chinese."""
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [str(font_manager.findfont("STIXGeneral"))])
    fonts._installed_font_with.cache_clear()
    results = study.fit({"𝒜": range(20), "価": np.sin(range(20))}, "価 ~ 𝒜", "report")
    fonts._installed_font_with.cache_clear()
    assert "none that is installed has “価”" in results.page
    assert "STIXGeneral" in (results.folder / "figures/pairs.svg").read_text()


@needs_chromium
def test_long_tables_are_sorted_and_searched_and_links_unfold(hourly):
    results = hourly[1]
    path, estimates = results.folder / "report.html", results.coefficients().estimate
    with chromium() as browser:
        assert faults_of(browser, path) == []
        names = "#model-m .long td:first-child:visible"
        plain = browser.new_page(java_script_enabled=False)
        plain.goto(path.as_uri())
        assert plain.locator(names).count() == len(estimates) + 2  # With the reference levels.

        page = browser.new_page(viewport=DESKTOP)
        page.goto(path.as_uri())
        page.click("#model-m .long button:text('Estimate')")
        shown = page.locator(names).all_inner_texts()
        places = [place for place, name in enumerate(shown) if name.startswith("g[")]
        assert places == list(range(places[0], places[0] + 25))
        levels = pd.concat([pd.Series({"g[g0]": 0}), estimates.filter(like="g[")])
        assert [shown[place] for place in places] == levels.sort_values().index.tolist()
        page.fill("#model-m .search input", "G2")
        assert page.locator(names).count() == 6
        assert page.inner_text("#model-m .search output").startswith("Only 6 of 30")

        assert not page.is_visible("#model-weak")
        page.goto(f"{path.as_uri()}#model-weak")
        assert page.is_visible("#model-weak")
        assert page.locator("nav").bounding_box()["y"] == 0


def test_shortened_labels_can_still_be_told_apart():
    assert shortened(["Independent-Democrat", "Independent-Republican"], 13) == [
        "Independ…crat",
        "Independ…ican",
    ]
    assert shortened(["Visit number 1 of the trial", "Visit number 2 of the trial"], 13) == [
        "1. Visit…rial",
        "2. Visit…rial",
    ]


def test_a_baseline_that_wins_lends_the_page_no_clean_record(study):
    x = np.arange(60) % 2
    data = {
        "x": x,
        "y": np.where(np.arange(60) < 40, x, -x) + np.arange(60) % 3,
        "part": ["train"] * 40 + ["test"] * 20,
    }
    page = study.fit(data, "y ~ x", "report", {"split": {"by": "column", "column": "part"}}).page
    opening = page[: page.index('id="data"')]
    assert "no model predicts y better" in opening
    assert "badge pass" not in opening.partition("What could undermine it")[2]
