"""Each sentence on an effect is true."""

import html
import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from estimators.in_memory import ROWS, fitted, terms
from heldout.report.results import DatasetResults
from heldout.report.text.readings import readings


def sentences(results):
    section = results.page.partition('id="model-m"')[2].partition("<h4>")[0]
    return [html.unescape(one) for one in re.findall(r"<li>([^<]*)</li>", section)]


def sentences_without_page(study, data, formula, dataset=None, **model):
    study.fit(data, formula, "assess", dataset, "all", **model)
    results = DatasetResults("case")
    return readings(results, results.models["m"])


def test_a_column_of_two_values_is_one_against_the_other_and_the_event_has_its_name(study):
    rows = pd.DataFrame({"ht": [1] * 12 + [0] * 188, "low": [1] * 8 + [0] * 4 + [1] * 47 + [0] * 141})
    (sentence,) = sentences_without_page(study, rows, "low ~ ht", family="binomial")
    assert sentence.startswith(
        "With no other predictor, the odds that low is “1” are 6.00 times as high where ht is 1 as where it "
        "is 0 (odds ratio; 95% CI 1.73"
    )


def test_a_fall_and_its_interval_have_the_same_sign(study):
    low, high = smf.ols("I(-real) ~ x", ROWS).fit().conf_int().loc["x"]
    (sentence,) = sentences_without_page(study, ROWS[["x"]].assign(y=-ROWS.real), "y ~ x")
    assert " lower for each" in sentence and "(difference −0." in sentence
    assert f"CI −{-low:.3f} to −{-high:.3f})" in sentence


def test_steps_are_in_the_units_of_the_data(study):
    pixels = pd.DataFrame(
        {"pixel1": ROWS.index * 3, "day": pd.date_range("2000-01-01", periods=72, freq="MS")}
    )
    pixels["y"] = 2 * pixels.pixel1 + ROWS.real / 1e4
    (block,) = sentences_without_page(study, pixels, "y ~ starts_with('pixel', divide_by=255)")
    assert "the mean of y is 2.00 higher for each increase of 1 in pixel1" in block
    (time,) = sentences_without_page(study, pixels, "y ~ day")
    assert "the mean of y is 72.0 higher for each increase of one year in day" in time


@pytest.mark.parametrize("formula", ["y ~ x + I(x^2)", "y ~ poly(x, 2)"])
def test_a_curve_is_described_whole_and_its_coefficients_are_marked(study, formula):
    x = np.linspace(0, 49, 99)
    results = study.fit({"x": x, "y": 1000 - (x - 30) ** 2 + np.cos(99 * x) / 100}, formula, "report")
    assert sentences(results) == [
        "As x goes from 0 to 49, the fitted mean of y rises from 100 to 1,000 near 30.0, then falls to 639."
    ]
    assert list(results.coefficients().part_of) == ["", "x", "x"]
    assert results.page.count(" †</td>") == 2
    assert "†" in (results.folder / "tables/models.md").read_text()


def test_a_square_made_under_derive_is_no_effect_of_its_own(study):
    assert sentences_without_page(study, ROWS, "real ~ x + square", {"derive": {"square": "x^2"}}) == []


def test_sentences_follow_the_audit(study):
    rows = ROWS[["x", "z", "real"]].assign(
        twin=ROWS.x + ROWS.z / 1000 + ROWS.index % 2 / 100, who=ROWS.index // 4
    )
    rows["real"] += 3 * ROWS.z[rows.who].to_numpy()
    (sentence,) = sentences_without_page(study, rows, "real ~ x + twin + z")
    assert "increase of 1 in z (" in sentence and sentence.endswith(
        'Rows with the same "who" are not independent, so the intervals may be wrong.'
    )


@pytest.mark.slow
def test_the_index_and_the_page_agree_on_a_model_that_too_few_rows_cannot_judge(study):
    rows = {"x": [0, 2, 2, 1, 2, 3, 0], "y": [-1, 4, 3, 0, 3, 5, -1], "part": ["train"] * 3 + ["test"] * 4}
    study.write(
        rows, split={"by": "column", "column": "part"}, models={"m": {"formula": "y ~ x"}}
    ).snakemake()
    pages = [study.results().page, (study.folder / "results/index.html").read_text()]
    standings = [re.search(r'<ul class="standings">.*?</ul>', page, re.DOTALL)[0] for page in pages]
    assert standings[0] == standings[1] and re.search(
        r"Scores <span[^>]*>warn</span> [^<]*baseline", standings[0]
    )


def test_a_wald_test_on_a_singular_covariance_is_withheld():
    rows = ROWS.assign(who=ROWS.index // 4, visit=ROWS.index % 4)
    table = terms(fitted(rows, "real ~ visit + C(who)", errors={"kind": "cluster", "column": "who"}))
    assert list(table.p_value.isna()) == [False, True] and "singular" in table.note["who"]


def test_tests_are_labelled_and_are_of_the_fit_that_is_quoted(study):
    keys = {"split": {"by": "random"}, "final_fit": True}
    assert (
        f">{smf.ols('real ~ x', ROWS).fit().fvalue:.1f}</td>"
        in study.fit(ROWS, "real ~ x", "report", keys).page
    )
    assert "Likelihood-ratio χ²" in study.fit(ROWS, "count ~ g", "report", family="poisson").page
