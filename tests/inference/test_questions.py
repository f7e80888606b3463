"""Answers against emmeans and anova (see answers_from_r.R), and a reason wherever the data has none."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import heldout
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
    study.write(rows, **{"split": {"by": "none"}, **keys}, models=models, questions={"q": question})
    results = study.run(until=until) if until == "report" else study.compute()
    return pd.DataFrame(read_answers(results.folder / "answers.csv"))


@pytest.mark.parametrize("name", ASKED)
def test_answers_are_those_of_emmeans(name):
    model, question = ASKED[name]
    fit = heldout.fit(data=ROWS, **model, questions={"q": question})
    assert "95% CI" in repr(fit).partition("Model main")[0]
    answers = fit.ask(**question)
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


def test_the_crude_figure_is_that_of_the_rows_as_they_stand():
    means = ROWS.groupby(["g", "h"]).real.mean().unstack()
    assert heldout.fit("real ~ h + x", ROWS).ask(compare="h", by="g").crude.to_numpy() == close(
        means.q - means.p
    )


def test_with_a_final_fit_the_answer_is_from_all_rows():
    answers = heldout.fit("real ~ x", ROWS, split={"by": "random"}, final_fit=True).ask(slope="x")
    assert answers.estimate[0] == close(smf.ols("real ~ x", ROWS).fit().params.x)


def test_an_average_slope_is_the_marginal_effect():
    expected = smf.logit("event ~ x + z", ROWS).fit(disp=False).get_margeff()
    (answer,) = heldout.fit("event ~ x + z", ROWS, family="binomial").ask(slope="x").itertuples()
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


def test_a_part_of_a_date_has_no_slope(study):
    rows = ROWS.assign(day=pd.date_range("2020-01-01", periods=72, freq="MS"))
    assert "steps" in ask(study, {"formula": "real ~ year(day)"}, {"slope": "day"}, rows).note[0]


def test_a_predictor_that_is_also_the_offset_is_not_read_as_its_coefficient(study):
    answers = ask(study, {"formula": "real ~ h + z + offset(z)"}, {"compare": "h"}, until="report")
    assert answers.crude[0] == close(ROWS.groupby("h").real.mean().diff().q)
    assert "increase of 1 in z" not in study.results().page
    assert study.results().table("models/m/effects.csv").query("x == 'z'").average.isna().all()


def test_subgroups_of_a_model_with_no_interaction_say_that_they_share_one_effect(study):
    answers = ask(study, {"formula": "real ~ h + g"}, {"compare": "h", "by": "g"}, until="report")
    assert answers.crude.nunique() == 3 and "assumes one effect at every level" in study.results().page


def test_trials_and_a_frequency_give_one_answer(study):
    counted = ask(
        study, {"formula": "cbind(wins, tries - wins) ~ h * g", "family": "binomial"}, {"compare": "h"}
    )
    lines = pd.concat([ROWS.assign(won=1, times=ROWS.wins), ROWS.assign(won=0, times=ROWS.tries - ROWS.wins)])
    tallied = ask(
        study, {"formula": "won ~ h * g", "family": "binomial"}, {"compare": "h"}, lines, frequency="times"
    )
    assert counted[["estimate", "std_error"]].to_numpy() == close(tallied[["estimate", "std_error"]])


def test_the_interval_of_a_probability_stays_above_0(study):
    rows = {"g": list("aaaabbbb"), "y": [1, 0, 0, 0, 1, 1, 0, 0]}
    low_odds = np.exp(-1.959964 * np.sqrt(1 + 1 / 3)) / 3
    assert ask(study, {"formula": "y ~ g", "family": "binomial"}, {"means": "g"}, rows).low[0] == close(
        low_odds / (1 + low_odds)
    )


def test_an_effect_is_estimable_beside_an_interaction_that_the_blocks_confound(study):
    a, b = np.tile([0, 0, 1, 1], 18), np.tile([0, 1, 0, 1], 18)
    rows = pd.DataFrame({"a": a, "b": b, "block": np.where(a == b, "same", "other"), "y": ROWS.real})
    answers = ask(study, {"formula": "y ~ block + a * b"}, {"compare": "a"}, rows)
    assert answers.estimate[0] == close(rows.groupby("a").y.mean().diff()[1])


def test_separation_that_both_models_share_does_not_stop_their_test(study):
    rows = ROWS.assign(event=ROWS.event * (ROWS.g != "c"))
    models = {
        name: {"formula": f"event ~ {right}", "family": "binomial"}
        for name, right in (("a", "g"), ("b", "g + x"))
    }
    fits = [smf.logit(one["formula"], rows.query("g != 'c'")).fit(disp=False).llf for one in models.values()]
    assert ask(study, models, {"test": ["a", "b"]}, rows).statistic[0] == close(2 * (fits[1] - fits[0]))


def test_a_ratio_of_logarithms_is_refused(study):
    with pytest.raises(HeldoutError, match="lognormal"):
        ask(study, {"formula": "log(amount) ~ h"}, {"compare": "h", "as": "ratio"})


@pytest.mark.parametrize("spread", [1e2, 1e6, 1e9])
@pytest.mark.parametrize(
    ("term", "derivative"),
    [
        ("log1p(income)", lambda income: 1 / (1 + income)),
        ("log(income + 0.001)", lambda income: 1 / (0.001 + income)),
        ("I(income^3)", lambda income: 3 * income**2),
    ],
)
def test_an_average_slope_follows_a_term_that_bends_sharply_in_some_rows(study, spread, term, derivative):
    generator = np.random.default_rng(0)
    income = np.round(spread * generator.lognormal(size=80)) * (np.arange(80) % 5 > 0)
    rows = {"income": income, "y": np.log1p(income) + generator.normal(size=80)}
    results = study.fit(rows, f"y ~ {term}", "assess", {"questions": {"q": {"slope": "income"}}})
    (answer,) = read_answers(results.folder / "answers.csv")
    expected = results.coefficients().loc[term, ["estimate", "std_error"]] * derivative(income).mean()
    assert [answer.estimate, answer.std_error] == close(expected)


@pytest.mark.parametrize(
    "keys", [{"formula": "count ~ x + square"}, {"formula": "count ~ x", "offset": "square"}]
)
def test_a_column_cannot_change_alone_if_another_is_derived_from_it_in_two_steps(keys):
    rows = pd.DataFrame({"x": np.linspace(0, 1, 40), "count": [1, 4, 2, 8] * 10})
    derive = {"centred": "x - 0.2", "square": "centred^2"}
    fit = heldout.fit(keys["formula"], rows, family="poisson", derive=derive, offset=keys.get("offset"))
    answer = fit.ask(slope="x").iloc[0]
    assert np.isnan(answer.estimate) and ("derived" in answer.note or "offset" in answer.note)


def test_two_curves_of_one_column_cannot_move_apart_but_a_trend_and_a_step_can():
    x = np.arange(40.0)
    rows = pd.DataFrame({"x": x, "y": 0.5 * x + 3 * (x >= 20) + np.cos(7 * x) / 1000})
    derive = {"centred": "x - 20", "square": "x^2", "after": "x >= 20"}
    answer = heldout.fit("y ~ centred + square", rows, derive=derive).ask(slope="centred").iloc[0]
    assert np.isnan(answer.estimate) and "same column" in answer.note
    fit = heldout.fit("y ~ centred + after", rows, derive=derive)
    assert fit.ask(compare="after").estimate.item() == pytest.approx(3, abs=0.01)


def test_a_column_that_only_helps_to_find_a_lag_can_change_alone():
    hours = np.arange(96)
    rows = pd.DataFrame({"date": pd.Timestamp("2024-01-01") + pd.to_timedelta(hours // 24, "D")})
    rows = rows.assign(hour=hours % 24, x=np.sin(hours), y=2 * (hours % 24) + np.cos(3 * hours) / 100)
    derive = {"clock": "as_time(date + hour / 24)", "before": "lag(x, clock, '1h')"}
    fit = heldout.fit("y ~ hour + before", rows, derive=derive)
    assert fit.ask(slope="hour").estimate.item() == pytest.approx(2, abs=0.01)
