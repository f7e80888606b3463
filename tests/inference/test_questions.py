"""Answers against emmeans and anova (see answers_from_r.R), and a reason wherever the data has none."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

from estimators.in_memory import RESPONSES, ROWS, close
from heldout.config.load import Catalogue
from heldout.errors import HeldoutError
from heldout.store.answers import read_answers

FROM_R = json.loads(Path(__file__).with_name("answers_from_r.json").read_text())
LINE = {"formula": "real ~ g * h + x"}
ASKED = {
    "tukey": (LINE, {"compare": "g", "by": "h", "pairs": "all"}),
    "means": (LINE, {"means": "g"}),
    "slope": ({"formula": "real ~ x * g"}, {"slope": "x", "by": "g"}),
    "two values": ({"formula": "real ~ poly(z, 2) + g"}, {"compare": {"z": [2, 5]}}),
    "clustered": (LINE | {"errors": {"kind": "cluster", "column": "firm"}}, {"compare": "h"}),
    "rate": (
        {"formula": "count ~ h + x + offset(log(years))", "family": "poisson"},
        {"compare": "h", "as": "ratio"},
    ),
    "odds": (
        {"formula": "cbind(wins, tries - wins) ~ g * h + x", "family": "binomial"},
        {"compare": "h", "by": "g", "as": "odds_ratio"},
    ),
    "classes": ({"formula": "kind ~ h", "family": "categorical"}, {"compare": "h"}),
}


def ask(study, models, question, rows=ROWS, until="assess", **keys):
    models = {"m": models} if "formula" in models else models
    results = study.write(
        rows, **{"split": {"by": "none"}, **keys}, models=models, questions={"q": question}
    ).run(until=until)
    return pd.DataFrame(read_answers(results.folder / "answers.csv"))


@pytest.mark.parametrize("name", ASKED)
def test_answers_are_those_of_emmeans(study, name):
    answers = ask(study, *ASKED[name], until="report")
    for column, expected in FROM_R[name].items():
        if (name, column) != ("means", "p_value"):
            assert answers[column].to_numpy() == close(expected, 2e-5), column


@pytest.mark.parametrize("family", ["gaussian", "gamma", "negative_binomial", "categorical"])
def test_nested_models_as_anova_tests_them(study, family):
    rights = {"large": "ns(z, 3) + g", "small": "z"}
    models = {
        name: {"formula": f"{RESPONSES[family]} ~ {right}", "family": family}
        for name, right in rights.items()
    }
    assert ask(study, models, {"test": list(models)}).p_value.to_numpy() == close(
        FROM_R[f"test {family}"]["p_value"], 1e-5
    )


def test_nested_models_under_robust_errors_and_with_an_aliased_column(study):
    models = {
        "small": {"formula": "real ~ z"},
        "large": {"formula": "real ~ z + x + I(x + z) + g", "errors": {"kind": "hc3"}},
    }
    assert ask(study, models, {"test": list(models)}).p_value.to_numpy() == close(
        FROM_R["test robust"]["p_value"]
    )


def test_the_crude_figure_is_that_of_the_rows_as_they_stand(study):
    means = ROWS.groupby(["g", "h"]).real.mean().unstack()
    assert ask(study, {"formula": "real ~ h + x"}, {"compare": "h", "by": "g"}).crude.to_numpy() == close(
        means.q - means.p
    )


def test_with_a_final_fit_the_answer_is_from_all_rows(study):
    answers = ask(study, {"formula": "real ~ x"}, {"slope": "x"}, split={"by": "random"}, final_fit=True)
    assert answers.estimate[0] == close(smf.ols("real ~ x", ROWS).fit().params.x)


def test_an_average_slope_is_the_marginal_effect(study):
    expected = smf.logit("event ~ x + z", ROWS).fit(disp=False).get_margeff()
    (answer,) = ask(study, {"formula": "event ~ x + z", "family": "binomial"}, {"slope": "x"}).itertuples()
    assert [answer.estimate, answer.std_error] == close([expected.margeff[0], expected.margeff_se[0]])


def test_a_slope_in_time_is_for_a_day(study):
    rows = ROWS.assign(day=pd.date_range("2024-01-01", periods=72, freq="7D"), step=7 * np.arange(72))
    answers = ask(study, {"formula": "real ~ day"}, {"slope": "day"}, rows, until="report")
    assert answers.estimate[0] == close(smf.ols("real ~ step", rows).fit().params.step, 1e-5)


def test_a_penalised_fit_answers_without_an_interval_and_says_why(study):
    (answer,) = ask(
        study, {"formula": "real ~ h + x", "ridge": 5}, {"compare": "h"}, until="report"
    ).itertuples()
    assert answer.estimate == close(study.results().coefficients().estimate["h[q]"])
    assert np.isnan(answer.low) and "penalised" in answer.note


@pytest.mark.parametrize(
    ("rows", "model", "question", "reasons"),
    [
        (
            ROWS.query("g != 'c' or h != 'q'"),
            LINE,
            {"compare": "h", "by": "g"},
            ["", "", "no such combination"],
        ),
        (ROWS.assign(twin=ROWS.h), {"formula": "real ~ h + twin"}, {"compare": "h"}, ["aliased"]),
        (ROWS.assign(twin=2 * ROWS.x), {"formula": "real ~ x + twin"}, {"slope": "x"}, ["aliased"]),
        (
            ROWS.assign(event=ROWS.event * (ROWS.g != "c")),
            {"formula": "event ~ g + x", "family": "binomial"},
            {"compare": "g", "as": "odds_ratio"},
            ["", "separation"],
        ),
        (ROWS, {"formula": "real ~ I(x > 0)"}, {"slope": "x"}, ["steps"]),
        (
            ROWS.assign(real=-ROWS.real.abs()),
            {"formula": "real ~ h"},
            {"compare": "h", "as": "ratio"},
            ["above 0"],
        ),
        (ROWS, {"formula": "real ~ x + offset(x)"}, {"slope": "x"}, ["offset"]),
        (
            ROWS,
            {"a": {"formula": "real ~ x"}, "b": {"formula": "real ~ z + g"}},
            {"test": ["a", "b"]},
            ["not nested"],
        ),
        (
            ROWS,
            {"a": {"formula": "real ~ x"}, "b": {"formula": "real ~ poly(x, 1)"}},
            {"test": ["a", "b"]},
            ["the same"],
        ),
    ],
)
def test_a_reason_and_no_number(study, rows, model, question, reasons):
    answers = ask(study, model, question, rows, until="report")
    assert [reason in note for reason, note in zip(reasons, answers.note, strict=True)] == [True] * len(
        reasons
    )
    assert list(answers.estimate.isna() & answers.p_value.isna()) == list(map(bool, reasons))
    assert "There is no answer" in study.results().page


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ({"compare": "x"}, "Give two values"),
        ({"compare": {"g": ["a", "d"]}}, 'no level "d"'),
        ({"compare": "z"}, 'no term in "z"'),
        ({"slope": "g"}, "Use compare: g"),
        ({"compare": "g", "as": "odds_ratio"}, "has no odds"),
        ({"means": "g", "pairs": "all"}, "means takes no pairs"),
        ({"means": "g", "slope": "x"}, "exactly one of"),
        ({"model": "n", "means": "g"}, 'no model "n"'),
        ({"means": "g", "by": "nothing"}, 'no column "nothing"'),
    ],
)
def test_a_question_that_makes_no_sense_is_refused(study, question, said):
    with pytest.raises(HeldoutError, match=said):
        ask(study, LINE, question)


def test_questions_are_not_inherited_with_other_models(study):
    study.write(ROWS, models={"m": LINE}, questions={"q": {"means": "g"}})
    study.write(name="same", extends="case").write(
        name="other", extends="case", models={"n": {"formula": "real ~ x"}}
    )
    assert [len(Catalogue()[name].spec.questions) for name in ("same", "other")] == [1, 0]


def test_a_claim_can_be_about_an_answer(study):
    of = {"question": "q", "by": "p", "what": "c - b"}
    claim = {
        "what": "it",
        "of": of,
        "published": FROM_R["tukey"]["estimate"][2],
        "tolerance": 1e-6,
        "citation": "emmeans",
    }
    ask(study, *ASKED["tukey"], claims=[claim])
    assert study.results().audit["claims"][0]["status"] == "reproduced"


def test_cbind_is_trials_and_a_new_row_is_one_trial(study):
    rows = ROWS[["x", "wins"]].assign(losses=ROWS.tries - ROWS.wins)
    Path("new.csv").write_text("x\n1\n")
    results = study.fit(rows, "cbind(wins, losses) ~ .", "report", {"predict": "new.csv"}, family="binomial")
    expected = smf.glm("wins + losses ~ x", rows, family=sm.families.Binomial()).fit()
    assert results.coefficients().estimate.to_numpy() == close(expected.params)
    assert results.table("predictions/new.csv").predicted.iloc[-1] == close(expected.predict({"x": [1]})[0])
