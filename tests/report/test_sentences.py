"""Pages say what a number is, what it covers and what its words mean."""

import html
import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from matplotlib.legend import Legend
from scipy import stats

from estimators.in_memory import ROWS
from heldout.cli import main
from heldout.display.formats import number
from heldout.display.glossary import terms_in
from heldout.report.figures.gallery import Gallery
from heldout.report.pages.definitions import with_definitions
from heldout.report.results import DatasetResults
from heldout.report.text.answers import answer_sentences


def text_of(page):
    return " ".join(html.unescape(re.sub(r"(?s)<(style|script).*?</\1>|<[^>]*>", " ", page)).split())


def answers(study, data, formula, dataset, **model):
    study.fit(data, formula, "assess", dataset, **model)
    return " ".join(answer_sentences(DatasetResults("case")))


def caption(page, figure):
    return text_of(
        page.partition(f'data-figure="{figure}"')[2].partition("<figcaption>")[2].partition("<span")[0]
    )


def visits():
    generator = np.random.default_rng(0)
    patient = np.repeat(np.arange(30), 6)
    y = 10 * generator.normal(size=30)[patient] + 2 * generator.normal(size=180)
    return pd.DataFrame({"patient": patient, "arm": np.where(patient % 2, "b", "a"), "y": y})


@pytest.mark.parametrize(
    ("family", "response", "scale", "name"),
    [
        ("binomial", "I(real > 1)", "odds_ratio", "odds ratio"),
        ("binomial", "I(real > 1)", "ratio", "risk ratio"),
        ("poisson", "count", "ratio", "rate ratio"),
        ("gamma", "I(count + 1)", "ratio", "ratio of means"),
        ("poisson", "count", "difference", "difference"),
    ],
)
def test_an_answer_has_the_name_that_a_textbook_gives_it(study, family, response, scale, name):
    keys = {"questions": {"q": {"compare": {"x": [0, 1]}, "as": scale}}}
    text = answers(study, ROWS, f"{response} ~ x + z", keys, family=family)
    assert re.search(rf"Adjusted for z, the [^(]*.* where x is 1 (as|than) where it is 0 \({name}", text)
    assert f"The crude (unadjusted) {name} is" in text


@pytest.mark.draws
def test_an_exposure_gives_rates_in_a_round_unit(study):
    """Group a has 12 deaths in 4,000 person-years, and b 30 in 2,000."""
    rows = {"g": list("aaabbb"), "deaths": [2, 4, 6, 5, 10, 15], "time": [500, 1500, 2000, 400, 600, 1000]}
    keys = {
        "columns": {"time": {"unit": "person-years"}},
        "questions": {"rates": {"means": "g"}, "more": {"compare": "g"}},
    }
    results = study.fit(rows, "deaths ~ g", "report", keys, family="poisson", exposure="time")
    text = text_of(results.page)
    assert "the rate of deaths is 3.000 per 1,000 person-years where g is “a”" in text
    assert "is higher by 12.0 per 1,000 person-years where g is “b” than where it is “a”" in text
    assert "5.00 times as high where g is “b” as where it is “a” (rate ratio;" in text
    drawn = (results.folder / "figures/effects_m.svg").read_text()
    assert "1,000" in drawn and ">0.0" not in drawn
    assert results.table("models/m/effects.csv").average.tolist() == pytest.approx([0.003, 0.015])


def test_a_rate_within_a_subgroup_is_for_that_subgroups_exposure(study):
    rows = {"g": list("abab"), "site": list("uuvv"), "y": [4, 8, 400, 1200], "time": [1, 1, 100, 100]}
    keys = {"questions": {"q": {"compare": "g", "by": "site"}}}
    text = answers(study, rows, "y ~ g * site", keys, family="poisson", exposure="time")
    assert re.findall(r"site is “(.)”, the rate of y is higher by (\S+) per unit of time", text) == [
        ("u", "4.00"),
        ("v", "8.00"),
    ]


def test_a_mixed_model_says_how_much_groups_and_rows_differ(study):
    rows = visits()
    fit = smf.mixedlm("y ~ arm", rows, groups=rows.patient).fit()
    keys = {"columns": {"y": {"unit": "mmHg"}}}
    text = text_of(study.fit(rows, "y ~ arm + (1 | patient)", "report", keys).page)
    between = number(fit.cov_re.iloc[0, 0] ** 0.5)
    assert f"between the 30 groups by patient with a standard deviation of {between} mmHg" in text
    assert f"rows differ with a standard deviation of {number(fit.scale**0.5)} mmHg" in text
    for term in ("REML", "Mixed model", "Type II test", "Dispersion", "RMSE", "Log loss", "Baseline model"):
        assert f"{term} : " in text


def test_of_several_intervals_one_without_a_warning_is_to_be_quoted(study, capsys):
    models = {"plain": {"formula": "y ~ arm"}, "mixed": {"formula": "y ~ arm + (1 | patient)"}}
    results = study.write(visits(), models=models, split={"by": "none"}).run(until="report")
    text = text_of(results.page)
    assert "from “plain” (warning: repeated-rows)" in text
    assert "Quote that of “mixed”, the only one" in text
    assert main(["show", "case", "plain"]) == 0
    shown = " ".join(capsys.readouterr().out.split())
    assert "Quote that of “mixed”" in shown and "- RMSE: root mean squared error" in shown


def test_a_sentence_and_a_caption_say_which_levels_they_cover(study):
    generator = np.random.default_rng(0)
    rows = pd.DataFrame({"g": [f"g{row % 12:02}" for row in range(240)], "x": generator.normal(size=240)})
    page = study.fit(rows.assign(y=rows.x + generator.normal(size=240)), "y ~ g * x", "report").page
    assert "For only 8 of the 12 values of g (“g00”, " in text_of(page)
    assert "only 8 of the 12 values of g" in caption(page, "effects_m")


@pytest.mark.draws
def test_the_opening_picture_and_the_pairs_plot_are_of_the_question(study, monkeypatch):
    titles = []
    add = Gallery.add

    def spy(gallery, name, drawn, caption):
        titles.extend((name, legend.get_title().get_text()) for legend in drawn.figure.findobj(Legend))
        return add(gallery, name, drawn, caption)

    monkeypatch.setattr(Gallery, "add", spy)
    rows = ROWS.assign(w=ROWS.z**2, day=pd.date_range("2024-01-01", periods=len(ROWS)))
    keys = {"split": {"by": "time", "column": "day", "test": 0.2}, "questions": {"q": {"compare": "g"}}}
    results = study.fit(rows, "real ~ x * g + z + w", "report", keys)
    assert re.search('data-figure="(.*?)"', results.page)[1] == "answers"
    assert 'data-figure="timeline"' in results.page
    assert ">g<" in (results.folder / "figures/pairs.svg").read_text()
    assert {name for name, _ in titles} >= {"answers", "timeline", "scores", "effects_m"}
    assert all(title for _, title in titles)


@pytest.mark.draws
def test_captions_describe_only_what_is_drawn(study):
    page = study.fit(ROWS, "real ~ g", "report", {"questions": {"q": {"means": "g"}}}, ridge=1).page
    absent = {
        "answers": "interval|vertical",
        "pairs": "line",
        "scores": "Lines|held-out",
        "effects_m": "Bands|Bars|other predictors|Each panel",
        "forest_m": "interval|standard deviation",
        "fit": "band",
        "diagnostics_m": "±7|darker",
    }
    for figure, words in absent.items():
        assert caption(page, figure) and not re.search(words, caption(page, figure)), figure


def test_the_seasonal_naive_forecast_stands_beside_the_best_model(study):
    months = np.arange(72)
    y = 10 * np.sin(months * np.pi / 6) + months / 12 + np.cos(months**2) / 10
    rows = {"month": pd.date_range("2000-01-01", periods=72, freq="MS"), "y": y}
    keys = {"split": {"by": "time", "column": "month", "test_from": "2005-01-01"}}
    results = study.fit(rows, "y ~ month", "report", keys)
    rmse = number(np.sqrt(np.mean((y[60:] - y[48:60]) ** 2)))
    opening = text_of(results.page.partition('id="data"')[0])
    assert f"last year of the training rows throughout, does better, with an RMSE of {rmse}." in opening
    assert f"seasonal naive {rmse}" in (results.folder / "manifest.json").read_text()


def test_a_term_is_explained_once_and_again_if_that_was_in_a_folded_part():
    page = with_definitions(
        "<p>RMSE</p><details><p>RMSE, AIC</p></details><p>AIC</p><h4>AIC</h4><code>REML</code></main>"
    )
    assert re.findall("<dfn>(.*?)<|(</details>)", page) == [
        ("RMSE", ""),
        ("AIC", ""),
        ("", "</details>"),
        ("AIC", ""),
    ]


def test_a_name_in_quotes_or_inside_a_word_is_no_term():
    assert terms_in("The model “the baseline” of PROCEDURE, where baseline is “deviance”") == []


@pytest.mark.parametrize(
    ("slope", "verdict", "in_brief"),
    [
        (0, "none predicts y better than the baseline", "(not compared: line)"),
        (4, "“counts” predicts y best.", "counts: test RMSE"),
    ],
)
def test_a_verdict_by_log_loss_says_which_models_it_compares(study, slope, verdict, in_brief):
    """A normal density can exceed 1, so the line has the lower log loss for the very same predictions."""
    x = np.arange(80) % 2
    y = 5 + slope * x + np.isin(np.arange(80), [1, 2, 3, 5, 6, 7, 9, 61, 62, 64])
    rows = {"x": x, "y": y, "part": ["train"] * 60 + ["test"] * 20}
    models = {"line": {"formula": "y ~ x"}, "counts": {"formula": "y ~ x", "family": "poisson"}}
    results = study.write(rows, models=models, split={"by": "column", "column": "part"}).run(until="report")
    means = np.polyval(np.polyfit(x[:60], y[:60], 1), x[60:])
    poisson_loss = -stats.poisson.logpmf(y[60:], means).mean()
    assert results.score("log_loss", "line").value < results.score("log_loss", "baseline_poisson").value
    assert results.score("log_loss", "line").value < poisson_loss
    assert results.score("log_loss", "counts").value == pytest.approx(poisson_loss)
    text = text_of(results.page)
    assert f"Of the models that can be compared by log loss, {verdict}" in text
    assert "log loss covers only “baseline_poisson” and “counts”. It leaves out “line”: a model" in text
    assert "has the best test log loss of the models that can be compared by it." in text
    assert in_brief in (results.folder / "manifest.json").read_text()


def test_a_rare_event_does_not_make_the_baseline_the_closest_fit(study):
    # The risks are 5% and 30%, so both models predict no event, and get 35 of 200 rows wrong.
    rows = {"g": ["a"] * 100 + ["b"] * 100, "y": [1] * 5 + [0] * 95 + [1] * 30 + [0] * 70}
    text = text_of(study.fit(rows, "y ~ g", "report", {"split": {"by": "none"}}, family="binomial").page)
    assert (
        "Judged by log loss, the closest fit to y is “m”, with an error rate of 17.5% on 200 training rows, "
        "against 17.5% for the baseline."
    ) in text


@pytest.mark.parametrize(
    ("kind", "extremes"),
    [
        ("means", [("4 estimates", "lowest", "b"), ("4 estimates", "highest", "c")]),
        ("compare", [("4 associations", "strongest", "c")]),
    ],
)
def test_of_many_answers_the_most_extreme_are_put_in_sentences(study, kind, extremes):
    means = {"a": 5, "b": 2, "c": 20, "d": 7} | ({"e": 6} if kind == "compare" else {})
    rows = {"g": list(means) * 2, "y": [mean + error for error in (-1, 1) for mean in means.values()]}
    text = answers(study, rows, "y ~ g", {"split": {"by": "none"}, "questions": {"q": {kind: "g"}}})
    assert re.findall(r"Of the (\d \w+), this is the (\w+)\. .*?where g is “(.)”", text) == extremes
