"""Times to an event, the Tobit model and the conditional logit, against R (see survival_from_r.R)."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import heldout
from estimators.in_memory import close, fitted, means
from heldout.scoring.censored import concordant_pairs

ROWS = pd.read_csv(Path(__file__).with_name("survival_from_r.csv"))
FROM_R = json.loads(Path(__file__).with_name("survival_from_r.json").read_text())
NEW = pd.DataFrame({"x": [0.5], "arm": ["b"], "site": [2]})
PLAIN = "Surv(time, dead) ~ x + arm"
LATE = "Surv(entry, time, dead) ~ x + arm + strata(site)"
COX = {"family": "cox", "horizon": 15}
MODELS = {
    "efron": (PLAIN, COX),
    "breslow": (PLAIN, COX | {"ties": "breslow"}),
    "weights": (PLAIN, COX | {"weights": "w"}),
    "strata": (f"{PLAIN} + strata(site)", COX),
    "entry": (LATE, COX | {"weights": "w"}),
    "matched": ("case ~ x + arm + strata(set)", {"family": "binomial"}),
    "weibull": (PLAIN, {"family": "weibull", "horizon": 15}),
    "lognormal": (PLAIN, {"family": "lognormal"}),
    "tobit": ("spent ~ x + arm", {"censored": {"below": 0, "above": 2.5}}),
}


def fit_of(name):
    formula, keys = MODELS[name]
    return heldout.fit(formula, ROWS, **keys)


@pytest.mark.parametrize("name", MODELS)
def test_estimates_and_predictions_are_those_of_r(name):
    fit = fit_of(name)
    expected = FROM_R[name]
    assert fit.coefficients.estimate.tolist() == close(expected["estimate"], 1e-5)
    assert fit.coefficients.std_error.tolist() == close(expected["std_error"], 1e-5)
    assert f"ikelihood {expected['log_likelihood']:#,.5g}".replace("-", "−") in " ".join(repr(fit).split())
    if "survival" in expected:
        (predicted,) = fit.predict(NEW)[["predicted", "mean_low", "mean_high"]].to_numpy()
        assert predicted == close(expected["survival"], 1e-5)


@pytest.mark.parametrize("name", ["efron", "breslow", "weights", "strata", "entry"])
def test_the_test_of_proportional_hazards_is_cox_zph(study, name):
    formula, keys = MODELS[name]
    summary = study.fit(ROWS, formula, **{key: keys[key] for key in keys if key != "horizon"}).summary()
    tests = summary["diagnostics"]["proportional_hazards"]
    assert [tests[term]["statistic"] for term in ("x", "arm")] == close(FROM_R[name]["zph"], 1e-5)
    assert summary["estimator"] == ("Newton" if "weights" in keys else "statsmodels")


def test_clustered_errors_are_rs_with_the_correction_for_small_samples():
    fit = heldout.fit(LATE, ROWS, weights="w", errors={"kind": "cluster", "column": "clinic"}, **COX)
    correction = np.sqrt(30 / 29 * 239 / 237)
    assert fit.coefficients.std_error.tolist() == close(
        correction * np.array(FROM_R["clustered"]["std_error"]), 1e-5
    )


def test_a_clustered_interval_of_survival_is_the_jackknifes():
    keys = {"family": "cox", "horizon": 15, "ties": "breslow"}
    formula = f"{PLAIN} + strata(site)"
    rows = ROWS.assign(clinic=ROWS.index % 12, nudge=1.0)

    def log_hazard(weights):
        model = {"weights": "nudge", "errors": {"kind": "hc1"}, "family": "cox", "ties": "breslow"}
        fit = fitted(rows.assign(nudge=weights), formula, dataset={"horizon": 15}, **model)
        return np.log(-np.log(means(fit, NEW)[0]))

    whole = log_hazard(1.0)
    influence = [(log_hazard(1 + 1e-4 * (rows.clinic == clinic)) - whole) / 1e-4 for clinic in range(12)]
    low = (
        heldout.fit(formula, rows, errors={"kind": "cluster", "column": "clinic"}, **keys)
        .predict(NEW)
        .mean_low[0]
    )
    t_quantile = 2.200985
    expected = t_quantile * np.linalg.norm(influence) * np.sqrt(12 / 11 * 239 / 237)
    assert np.log(-np.log(low)) - whole == close(expected, 1e-2)


def test_answers():
    fit = fit_of("efron")
    assert fit.ask(means="arm", at=30).estimate.tolist() == close(FROM_R["means"], 1e-5)
    assert fit.ask(compare="arm", as_="hazard_ratio").estimate.tolist() == close(
        np.exp(FROM_R["efron"]["estimate"][1:]), 1e-5
    )
    stratified = fit_of("strata")
    assert stratified.terms.statistic.tolist()[1] == close(FROM_R["arm_test"], 1e-5)
    assert "no one ratio" in stratified.ask(compare={"site": [1, 2]}, as_="hazard_ratio").note[0]
    *_, of_b, _, log_scale = FROM_R["weibull"]["estimate"]
    weibull = fit_of("weibull")
    assert weibull.ask(compare="arm", as_="ratio").estimate[0] == close(np.exp(of_b), 1e-5)
    assert weibull.ask(compare="arm", as_="hazard_ratio").estimate[0] == close(
        np.exp(-of_b / np.exp(log_scale)), 1e-5
    )
    assert fit_of("matched").ask(compare="arm", as_="odds_ratio").estimate.tolist() == close(
        np.exp(FROM_R["matched"]["estimate"][1:]), 1e-5
    )


def test_the_mean_of_a_tobit_model_is_that_of_the_recorded_response():
    intercept, slope, of_b, _, log_scale = FROM_R["tobit"]["estimate"]
    draws = np.random.default_rng(0).normal(intercept + slope / 2 + of_b, np.exp(log_scale), 10**6)
    fit = fit_of("tobit")
    assert fit.predict(NEW).predicted[0] == close(draws.clip(0, 2.5).mean(), 2e-3)
    assert "mean of the uncensored (latent) spent" in " ".join(repr(fit).split())


def test_held_out_scores_are_those_of_r(study):
    dataset = {"split": {"by": "column", "column": "part"}, "horizon": 15.5}
    results = study.fit(ROWS, PLAIN, "assess", dataset, family="cox")
    assert [results.score("brier", model).value for model in ("m", "baseline")] == close(
        FROM_R["brier"], 1e-5
    )
    concordance, error = FROM_R["concordance"]
    score = results.score("concordance")
    assert score.value == close(concordance)
    assert (score.high - score.low) / 4 == close(error, 0.1)
    assert set(results.table("scores.csv").metric) == {"brier", "concordance"}
    scores = heldout.fit("Surv(entry, time, dead) ~ x + arm", ROWS, **COX).scores
    assert dict(zip(scores.metric, scores.value, strict=True)) == {
        "concordance": pytest.approx(FROM_R["entry_concordance"])
    }


def test_pairs_are_counted_as_a_loop_would():
    rows = ROWS.assign(observed=ROWS.time, event=ROWS.dead, start=ROWS.entry, predicted=ROWS.x.round(1)).head(
        60
    )
    expected = np.zeros((2, len(rows)))
    for first in rows[rows.event == 1].itertuples():
        for other in rows.itertuples():
            if other.start < first.time and (other.time, 1 - other.event) > (first.time, 0):
                agrees = (np.sign(other.predicted - first.predicted) + 1) / 2
                expected[:, [first.Index, other.Index]] += [[agrees], [1]]
    assert concordant_pairs(rows).tolist() == expected.tolist()


def test_the_page_opens_with_the_curves(study):
    dataset = {"questions": {"q": {"compare": "arm", "as": "hazard_ratio"}}}
    results = study.fit(ROWS, PLAIN, "report", dataset, family="cox")
    follow_up = json.loads((results.folder / "overview.json").read_text())["follow_up"]
    assert [curve["median"] for curve in follow_up["curves"]] == FROM_R["medians"]
    assert [
        curve["at_risk"][follow_up["ticks"].index(time)]
        for curve in follow_up["curves"]
        for time in (0, 20, 40)
    ] == FROM_R["at_risk"]
    assert follow_up["log_rank"]["statistic"] == close(FROM_R["log_rank"])
    assert re.search(r'data-figure="(\w+)"', results.page)[1] == "survival"
    assert "the hazard of the event is" in results.page and "RMSE" not in results.page
    events = results.table("description_by.csv").query("level == 'event' and by == 'b'").n
    assert events.tolist() == [ROWS.dead[ROWS.arm == "b"].sum()]


PEOPLE = pd.DataFrame(
    {
        "id": np.repeat(range(20), 2),
        "a": [0, 5] * 20,
        "b": [5, 9] * 20,
        "e": [0, 1, 0, 0] * 10,
        "x": ROWS.x[:40],
    }
)


@pytest.mark.parametrize(
    ("rows", "formula", "keys", "message"),
    [
        (
            ROWS.assign(time=ROWS.time.mask(ROWS.index == 3, -2)),
            PLAIN,
            {},
            r"is negative: it is -2 \(case.csv, line 5\)",
        ),
        (
            ROWS.assign(dead=ROWS.dead.mask(ROWS.index == 3, 2)),
            PLAIN,
            {},
            "line 5.*competing risks.*cause-specific",
        ),
        (ROWS.assign(dead=ROWS.dead + 1), PLAIN, {}, r"as in Surv\(time, dead == 2\)"),
        (ROWS.assign(dead=0), PLAIN, {}, "no training row has an event"),
        (
            PEOPLE.assign(b=PEOPLE.b.mask(PEOPLE.index == 1, 4)),
            "Surv(a, b, e) ~ x",
            {},
            r"not after its start at 5 \(case.csv, line 3\)",
        ),
        (
            PEOPLE.assign(a=PEOPLE.a.mask(PEOPLE.index == 3, 4)),
            "Surv(a, b, e) ~ x",
            {"group": "id"},
            'id "1" overlap.*line 5',
        ),
        (PEOPLE, "Surv(a, b, e) ~ x", {"split": {"by": "random"}}, "identifies a person as group"),
        (
            PEOPLE,
            "Surv(a, b, e) ~ x",
            {"group": "id", "split": {"by": "random"}},
            "must be held out together",
        ),
        (ROWS, "time ~ x", {}, r"needs Surv\(time, event\)"),
        (ROWS, PLAIN, {"horizon": 999}, "too late, since in the training rows the longest follow-up"),
        (ROWS, PLAIN, {"questions": {"q": {"compare": "arm", "as": "ratio"}}}, "no constant time ratio"),
        (ROWS, "Surv(time, dead) ~ x:strata(site)", {}, "must be added on its own"),
    ],
)
def test_bad_input_is_refused(study, rows, formula, keys, message):
    with pytest.raises(heldout.HeldoutError, match=message):
        study.fit(rows, formula, dataset=keys, family="cox")


def test_what_is_matched_on_is_aliased_and_costs_no_prediction():
    rows = ROWS.assign(age=ROWS.set * 1.7)
    fit = heldout.fit("case ~ age + x + arm + strata(set)", rows, family="binomial")
    assert fit.coefficients.estimate.tolist() == close([None, *FROM_R["matched"]["estimate"]], 1e-5)
    assert fit.scores.n[0] == len(rows)
    with pytest.raises(heldout.HeldoutError, match="a matched set must be held out together"):
        heldout.fit("case ~ x + strata(set)", rows, family="binomial", split={"by": "random"})


@pytest.mark.parametrize("family", ["cox", "weibull"])
def test_a_level_without_events_has_no_estimate_and_spares_the_others(family):
    rows = ROWS.assign(dead=ROWS.dead * (ROWS.arm != "c"))
    table = heldout.fit(PLAIN, rows, family=family).coefficients.set_index("term")
    without = heldout.fit(PLAIN, rows[rows.arm != "c"], family=family).coefficients.set_index("term")
    assert np.isnan(table.estimate["arm[c]"])
    assert table.std_error[without.index].tolist() == close(without.std_error, 1e-4)


def test_fractional_weights_need_robust_errors_and_their_unit_changes_nothing():
    with pytest.raises(heldout.HeldoutError, match="kind: hc1"):
        heldout.fit(PLAIN, ROWS.assign(w=ROWS.w / 7), weights="w", **COX)
    for unit in (1 / 7, 100.5):
        fit = heldout.fit(PLAIN, ROWS.assign(w=ROWS.w * unit), weights="w", errors={"kind": "hc1"}, **COX)
        assert fit.coefficients.std_error.tolist() == close(
            np.sqrt(240 / 237) * np.array(FROM_R["fractional"]["std_error"]), 1e-5
        )
        assert not fit.findings.query(
            "check in ['influence', 'proportional-hazards'] and severity == 'warn'"
        ).size


def test_no_probability_is_given_beyond_the_follow_up_of_a_stratum():
    is_cut = (ROWS.arm == "b") & (ROWS.time > 6)
    rows = ROWS.assign(time=ROWS.time.mask(is_cut, 6), dead=ROWS.dead.mask(is_cut, 0))
    fit = heldout.fit("Surv(time, dead) ~ x + strata(arm)", rows, family="cox")
    (answer,) = fit.ask(compare="arm", at=20).itertuples()
    assert np.isnan(answer.estimate) and 'ends at 6 where arm is "b"' in answer.note
    assert "no event by time 6 " in " ".join(repr(fit).split())


def test_recurrent_events_give_hazard_ratios_and_no_probabilities():
    rows = PEOPLE.assign(e=[1, 1, 0, 1, 0, 0, 1, 0] * 5, arm=PEOPLE.id % 3 == 0)
    fit = heldout.fit("Surv(a, b, e) ~ arm", rows, family="cox", group="id")
    assert fit.ask(compare="arm", as_="hazard_ratio").low.notna().all()
    assert fit.ask(means="arm", at=7).note.str.contains("several events").all()
    assert "effects" not in fit.figures
    with pytest.raises(heldout.HeldoutError, match="several events"):
        fit.predict(rows)


def test_a_limit_that_just_misses_the_censored_rows_is_refused():
    rows = ROWS.assign(spent=ROWS.spent.clip(0.1).astype("float32"))
    with pytest.raises(heldout.HeldoutError, match=r"write below: 0\.10000000149"):
        heldout.fit("spent ~ x", rows, censored={"below": 0.1})


def test_a_column_that_marks_censoring_is_not_taken_for_the_event_in_silence():
    fit = heldout.fit("Surv(time, censored) ~ x", ROWS.assign(censored=1 - ROWS.dead), family="cox")
    assert "formula='Surv(time, censored == 0) ~ x'" in repr(fit)


def test_the_date_on_which_follow_up_ended_is_no_order_of_the_rows():
    rows = ROWS.assign(began=pd.Timestamp("2020-01-01"))
    rows["ended"] = rows.began + pd.to_timedelta(rows.time, "D")
    fit = heldout.fit("Surv(ended - began, dead) ~ x + arm", rows, family="cox")
    assert fit.coefficients.estimate.tolist() == close(FROM_R["efron"]["estimate"], 1e-5)
    assert "warn" not in fit.findings.severity.tolist()


def test_a_model_that_predicts_no_held_out_row_gets_no_verdict():
    fit = heldout.fit(
        "Surv(time, dead) ~ x + strata(clinic)", ROWS, family="cox", group="clinic", split={"by": "group"}
    )
    assert repr(fit).startswith("No model could be scored")
    assert 'whole values of "clinic" are held out' in fit.findings.message[0]
