import json
import re
import shutil
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML
from scipy import stats

from browser import chromium, needs_chromium
from heldout.config.settings import load_settings
from heldout.lessons.page import write_lessons
from heldout.planning.state import State
from heldout.store.listing import Entry
from studies import ROOT, Study

pytestmark = pytest.mark.slow

X, Y = np.array([0, 2, 2]), np.array([-1, 4, 3])


def shipped(name):
    """With fewer training sets and penalties, which is where the time goes."""
    keys = YAML(typ="safe").load(ROOT / "config" / "datasets" / f"{name}.yaml")
    keys["source"]["simulate"]["repeats"] = 10
    keys["source"]["simulate"]["learning_curves"]["sizes"] = [10, 100]
    if "ridge" in keys["models"]:
        keys["models"]["ridge"]["sweep"]["ridge"] = [0.0001]
    return keys


def text_of(html):
    return " ".join(re.sub(r"<[^>]+>", " ", html).split())


def lessons(study, listing):
    write_lessons(listing)
    return (study.folder / "results" / "lessons.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("course"))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(study.folder)
        for name in ("blackboard", "sine"):
            study.write(name=name, **shipped(name)).run(name, until="report")
        study.listing = State(load_settings({})).listing()
        study.page = lessons(study, study.listing)
    return study


@pytest.fixture
def copy_of_course(course, study):
    shutil.copytree(course.folder, study.folder, dirs_exist_ok=True)
    return study


def test_the_blackboard_gives_the_figures_that_are_worked_by_hand(course):
    results = course.results("blackboard")
    claims = [(claim["reproduced"], claim["status"]) for claim in results.audit["claims"]]
    assert [value for value, _ in claims] == pytest.approx([-1, 2.25, 1 / 6, 1 / 6, 0.59375])
    assert [status for _, status in claims] == ["reproduced"] * 4 + ["differs"]
    line = json.loads((results.folder / "truth.json").read_text())["models"]["line"]
    expected = [(0.25 * x) ** 2 + 0.25 for x in range(4)]
    assert [one["expected"] for one in line["conditional"]] == pytest.approx(expected)
    assert [one["test"] for one in line["conditional"]] == pytest.approx([0, 1.25**2, 0.5**2, 0.75**2])
    assert line["joint"]["mse"]["value"] == pytest.approx(0.25**2 * 3 + 0.25)
    assert "(0.25 x₀)² + σ²" in results.page


def test_degree_nine_overfits_and_is_tamed_by_ridge_and_by_rows(course):
    results = course.results("sine")
    truth = json.loads((results.folder / "truth.json").read_text())
    loss = {name: one["joint"]["mse"]["value"] for name, one in truth["models"].items()}
    assert loss["degree_9"] > 5 * max(loss["degree_3"], loss["ridge_0.0001"])
    assert truth["learning_curves"]["degree_9"][-1]["test"]["median"] == pytest.approx(0.09 * 1.1, rel=0.1)
    page = text_of(results.page)
    assert "Term degree = 0 degree = 1 degree = 3 degree = 9" in page
    assert "degree_9 has 10 coefficients for 10 training rows" in page


def test_the_lessons_work_the_line_out_in_agreeing_ways(course):
    page = text_of(course.page)
    assert page.count("−1.0000 2.2500 0.16667") == 4
    assert "3 θ₀ + 4 θ₁ = 6 and 4 θ₀ + 8 θ₁ = 14" in page
    likelihood = stats.norm(-1 + 2.25 * X, 6**-0.5).logpdf(Y).sum()
    assert f"σ² = 0.16667, with a log-likelihood of −{-likelihood:.4f}" in page
    assert "the lecture gives 0.21875, and this run 0.59375" in page
    assert re.search(r"1,000 0 −1,\d{3} 10,000 0 −1\d,\d{3}", page)
    test = course.results("sine").clean.query("split == 'test'")
    assert f"is 0 on the training rows and {(test.y**2).mean():.3f} on the test rows" in page


def test_the_page_is_self_contained_and_its_links_lead_somewhere(course):
    assert len(course.page.encode()) < 3_000_000
    sources = re.findall(r'src="([^"]*)"', course.page)
    assert course.page.count("data-figure=") == 5 and all(source.startswith("data:") for source in sources)
    links = set(re.findall(r'<a href="([^"#]*)#?([^"]*)"', course.page)) - {("index.html", "")}
    assert ("sine/report.html", "sweep-degree") in links
    for file, anchor in links:
        target = (course.folder / "results" / (file or "lessons.html")).read_text(encoding="utf-8")
        assert not anchor or f'id="{anchor}"' in target


def test_stand_ins_and_missing_datasets_are_named_as_what_they_are(course, copy_of_course):
    assert "no current results for the spam data" in course.page
    texts = ["prize now"] * 6 + ["hello now"] * 2 + ["prize lunch"] * 3 + ["hello lunch"] * 9
    mail = pd.DataFrame({"text": texts, "label": ["spam"] * 8 + ["ham"] * 12})
    model = {"formula": "label ~ words(text, 4)", "family": "binomial", "ridge": 1}
    copy_of_course.write(mail, "mail", split={"by": "none"}, models={"m": model}).run("mail")
    entry = Entry("mail", "Mail", "simulated", "current", replaces=("enron",))
    absent = Entry("houses", "Ames", "real", "unavailable")
    page = lessons(copy_of_course, [*course.listing, entry, absent])
    assert "houses/report.html" not in page
    for phrase in ("mail simulated in place of enron", "houses unavailable", "“prize”"):
        assert phrase in text_of(page)
    for quotient in ("6 / 20 = 0.300", "9 / 20 = 0.450", "6 / 9 = 0.667"):
        assert quotient in text_of(page)


def test_the_page_follows_a_changed_blackboard_or_says_why_it_cannot(course, copy_of_course):
    keys = shipped("blackboard")
    keys["source"]["simulate"]["train"]["points"][1]["y"] = 6
    copy_of_course.write(name="blackboard", **keys).run("blackboard", until="truth")
    assert text_of(lessons(copy_of_course, course.listing)).count("−1.0000 2.7500 1.5000") == 4
    page = lessons(copy_of_course, [replace(entry, status="failed") for entry in course.listing])
    assert page.count("The worked example is left out") == 4
    assert "<script>" not in page


def test_no_latex_is_left_in_the_formulas(course):
    formulas = re.findall("<math.*?</math>", course.page)
    assert any("<mfrac>" in one for one in formulas)
    assert [one for one in formulas if "\\" in one] == []


@needs_chromium
def test_the_sliders_move_the_line_the_residuals_the_loss_and_the_likelihood(course):
    with chromium() as browser:
        page, errors = browser.new_page(viewport={"width": 360, "height": 800}), []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto((course.folder / "results" / "lessons.html").as_uri())

        def shown(name):
            return float(page.inner_text(f"#{name}").replace("−", "-"))

        def drawn(selector, *keys):
            found = page.locator(f"#machine {selector}").all()
            return np.array([[float(one.get_attribute(key)) for one in found] for key in keys])

        across, heights = drawn("circle", "cx", "cy")
        pixels_a_unit = heights[2] - heights[1]
        for (intercept, slope), sigma in product([(0, 1), (-2, 3)], [0.5, 2]):
            for name, value in {"intercept": intercept, "slope": slope, "sigma": sigma}.items():
                page.fill(f"#{name}", str(value))
            residuals = Y - intercept - slope * X
            likelihood = stats.norm(0, sigma).logpdf(residuals).sum()
            assert shown("squared-loss") == pytest.approx(np.mean(residuals**2), rel=1e-3)
            assert shown("log-likelihood") == pytest.approx(likelihood, rel=1e-3)
            assert shown("product") == pytest.approx(np.exp(likelihood), rel=1e-3)
            (ends,) = drawn(".residuals line", "y2")
            assert (ends - heights) / pixels_a_unit == pytest.approx(residuals, abs=1e-9)
            line = drawn(".fit", "x1", "x2", "y1", "y2").ravel()
            assert np.interp(across, line[:2], line[2:]) == pytest.approx(ends)
        page.goto("about:blank")
        page.go_back()
        for name in ("intercept", "slope", "sigma"):
            assert shown(f"{name}-value") == pytest.approx(float(page.input_value(f"#{name}")), rel=1e-3)
        page.click("#best")
        best = [shown(name) for name in ("intercept-value", "slope-value", "sigma-value", "squared-loss")]
        assert best == pytest.approx([-1, 2.25, 6**-0.5, 1 / 6], rel=1e-3)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert not errors
