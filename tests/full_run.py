"""Checks of a finished default run in this clone. Run it by name after `make`; `make test` leaves it out."""

import json
import re

import pandas as pd
import pytest

from browser import DESKTOP, PHONE, chromium, faults_of, needs_chromium
from studies import ROOT, SHARED, Results, Study


def real(name):
    results = Results(ROOT / "results" / name)
    if not (results.folder / "manifest.json").is_file():
        assert not (SHARED / "mirror").is_dir(), f"the mirror has {name}, but the run went without it"
        pytest.skip(f"the real {name} data was not at hand")
    assert results.audit["data"] == "real"
    return results


def lowest(results, metric):
    return results.table("scores.csv").query("split == 'test' and metric == @metric").value.min()


def test_a_second_run_does_nothing_and_lists_the_answers():
    mirror = ["--config", "mirror=../shared/mirror"] if (ROOT.parent / "shared" / "mirror").is_dir() else []
    printed = Study(ROOT).snakemake(*mirror).stdout
    assert "Nothing to be done" in printed
    assert printed.count("/report.html") >= 6


def test_the_weather_is_real_and_no_simulation_stands_beside_it():
    results = real("weather_official")
    assert lowest(results, "rmse") <= 7.75
    assert results.score("rmse", "changes_gamma").value <= 7.8
    assert "changes_gamma" not in [
        one["model"]
        for one in results.audit["findings"]
        if one["check"] == "collinearity" and one["severity"] == "warn"
    ]
    assert results.score("share_below", "gust_90").value == pytest.approx(0.9, abs=0.02)
    assert "simulated/report.html" not in (ROOT / "results/index.html").read_text()


def test_no_assumption_about_units_is_broken():
    for folder in (ROOT / "results").glob("*/"):
        broken = Results(folder).findings("assumption")
        assert broken == [] or folder.name.startswith("weather_slides"), broken


def test_every_ledger_adds_up():
    pages = list((ROOT / "results").glob("*/report.html"))
    assert len(pages) >= 7
    for page in pages:
        rows = json.loads(page.with_name("audit.json").read_text())["rows"]
        assert rows["raw"] == rows["train"] + rows["test"] + sum(line["count"] for line in rows["dropped"])
        fates = pd.read_csv(page.with_name("rows.csv")).fate.value_counts()
        assert (fates.sum(), fates["train"], fates.get("test", 0)) == (
            rows["raw"],
            rows["train"],
            rows["test"],
        )


def test_bikes():
    results = real("bikes")
    assert lowest(results, "rmse") <= 66.9
    assert lowest(results, "log_loss") <= 5.29
    assert results.audit["rows"]["train"] + results.audit["rows"]["test"] == 17_379
    assert "repeats the last week" in results.page
    assert results.coefficients("simple_ols").estimate["temp"] == pytest.approx(7.67, abs=0.005)
    assert {claim["status"] for claim in results.audit["claims"]} == {"reproduced"}
    assert "grows" in results.findings("drift")[0]
    assert results.findings("overdispersion")
    assert "negative" in results.findings("impossible-prediction")[0]


def test_the_readmes_figures_are_those_of_this_run():
    readme = " ".join((ROOT / "README.md").read_text().split())
    rain = real("bikes").table("answers.csv").query("question == 'rain'").iloc[0]
    assert f"{rain.estimate:.3f} times as high in rain" in readme
    assert f"95% CI {rain.low:.3f} to {rain.high:.3f}" in readme
    assert f"RMSE {real('bikes').score('rmse', 'detailed_negative_binomial').value:.1f} bikes/h" in readme
    assert f"RMSE {real('weather_official').score('rmse', 'changes_gamma').value:.2f} km/h" in readme
    for name in ("enron", "mnist"):
        assert f"{lowest(real(name), 'error_rate'):.2%} wrong" in readme


def test_enron():
    results = real("enron")
    assert lowest(results, "error_rate") <= 0.012
    assert results.score("error_rate", "all_words", "cv").value == pytest.approx(0.026, abs=0.005)
    assert 10 < (results.coefficients("few_words").estimate != 0).sum() <= 100
    assert "the same words" in results.findings("duplicates", ["note"])[1]
    assert "Matches the pinned <code>members_sha256" in results.page or not (SHARED / "mirror").is_dir()
    assert "3,222" in results.findings("duplicates", ["note"])[0]
    assert '"enron" alone marks ham' in results.findings("leakage")[0]
    assert {claim["status"] for claim in results.audit["claims"]} == {"reproduced"}


def test_houses_and_lymphoma():
    assert "poorly determined" in " ".join(real("houses").findings("impossible-prediction"))
    errors = real("lymphoma").score("error_rate", "genes", "cv")
    assert errors.value <= 0.05 < errors.high


def test_mnist():
    results = real("mnist")
    assert lowest(results, "error_rate") <= 0.021
    assert results.score("error_rate", "pixels").value <= 0.076
    assert "Take the handwritten digits" in (ROOT / "results/lessons.html").read_text()
    assert "67 of the 784 pixels" in results.findings("aliased", ["note"])[0]
    weights = results.coefficients("pixels").drop("Intercept").estimate
    objective = (10 / 2 * (weights**2).sum() - results.summary("pixels")["log_likelihood"]) / 60_000
    assert objective == pytest.approx(0.2705331, abs=1e-6)


PAGES = sorted((ROOT / "results").glob("**/*.html"))


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@needs_chromium
@pytest.mark.parametrize("path", PAGES, ids=lambda path: str(path.relative_to(ROOT)))
def test_every_page_can_be_read_on_a_phone(browser, path):
    assert faults_of(browser, path) == []


@needs_chromium
@pytest.mark.parametrize("screen", [PHONE, DESKTOP], ids=["phone", "desktop"])
def test_the_first_screen_has_the_answer_its_picture_and_the_doubts(browser, screen):
    page = browser.new_page(viewport=screen)
    for path in (path for path in PAGES if path.name == "report.html"):
        page.goto(path.as_uri())
        for part in (".answer", ".doubts", "img"):
            assert page.locator(f".opening {part}").first.bounding_box()["y"] < screen["height"] - 100, path


def test_each_report_leads_with_the_picture_that_suits_its_data():
    for name, figure in {"bikes": "answers", "enron": "diagnostics_all_words", "mnist": "mistakes"}.items():
        assert re.search('data-figure="(.*?)"', real(name).page)[1] == figure
    assert "pixel351" not in real("mnist").page
    index = re.findall('id="dataset-(.*?)"', (ROOT / "results/index.html").read_text())
    assert index[:4] == ["bikes", "enron", "mnist", "weather_official"]
