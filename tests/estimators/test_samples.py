"""Surveys and imputation, against R's survey, mice and mitools (see samples_from_r.R)."""

import json
import re
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import heldout
from estimators.in_memory import close
from heldout.estimators.imputation.imputer import Imputer

ROWS = pd.read_csv(Path(__file__).with_name("samples_from_r.csv"))
FROM_R = json.loads(Path(__file__).with_name("samples_from_r.json").read_text())
DESIGN = {"weights": "pw", "strata": "stratum", "clusters": "psu", "population": "size"}
SURVEY = {"survey": DESIGN}
BY_PART = {"split": {"by": "column", "column": "part"}}
SEEN = "x_seen + arm_seen + z"
COX = {"family": "cox"}
FEW = {"impute": {"draws": 5}}
SURVEYS = {
    "gaussian": ("y ~ x + arm", {}),
    "binomial": ("ill ~ x + arm", {"family": "binomial"}),
    "poisson": ("count ~ x + arm", {"family": "poisson"}),
    "domain": ("y ~ x + arm", {"exclude": [{"where": "z <= 1", "reason": "another domain"}]}),
    "cox": ("Surv(time, dead) ~ x + arm + strata(stratum)", COX),
    "instruments": ("y ~ 1 | x ~ z", {}),
    "ordinal": ("grade ~ x + arm", {"family": "ordinal"}),
    "without_weights": ("y ~ x", {"survey": {key: DESIGN[key] for key in DESIGN if key != "weights"}}),
}


@pytest.mark.parametrize("name", SURVEYS)
def test_a_survey_has_the_estimates_and_tests_of_r(name):
    formula, keys = SURVEYS[name]
    fit = heldout.fit(formula, ROWS, **SURVEY | keys)
    expected = FROM_R[name]
    assert fit.coefficients.estimate.tolist() == close(expected["estimate"], 1e-5)
    assert fit.coefficients.std_error.tolist() == close(expected["std_error"], 1e-4)
    if "arm" in expected:
        assert fit.coefficients.p_value.tolist() == close(expected["p_value"], 1e-4)
        assert fit.terms.p_value[1] == close(expected["arm"], 1e-4)


def test_the_unit_of_sampling_weights_changes_nothing():
    rows = ROWS.assign(amount=np.exp(ROWS.y))
    plain, scaled = (
        heldout.fit("amount ~ x + arm", rows.assign(pw=rows.pw * unit), family="lognormal", **SURVEY)
        for unit in (1, 1000)
    )
    assert scaled.ask(means="arm").high.tolist() == close(plain.ask(means="arm").high)
    # A sampling weight is no precision, so rows that differ only in it are predicted alike.
    predicted = plain.predict(rows.iloc[[0, 0]].assign(pw=[5, 40]))
    assert predicted.high_90.iloc[0] == predicted.high_90.iloc[1]


def test_answers_descriptions_and_design_effects_are_weighted(study):
    expected = FROM_R["mean"]
    results = study.fit(ROWS, "y ~ arm", "report", SURVEY)
    baseline = results.coefficients("baseline").iloc[0]
    assert [baseline.estimate, baseline.design_effect] == close(
        [expected["estimate"], expected["design_effect"]]
    )
    described = results.table("description.csv")
    assert described.loc[0, ["mean", "sd"]].tolist() == close([expected["estimate"], expected["sd"]])
    assert described.share.dropna().tolist() == close(expected["shares"])
    assert "Design effect" in results.page and "AIC" not in results.page
    risks = heldout.fit("ill ~ x + arm", ROWS, family="binomial", **SURVEY).ask(means="arm")
    in_b = ROWS[ROWS.arm == "b"]
    assert [risks.estimate[1], risks.crude[1]] == close(
        [FROM_R["risk"], np.average(in_b.ill, weights=in_b.pw)]
    )


@pytest.mark.parametrize(
    ("formula", "family", "metric"),
    [
        ("y ~ x", "gaussian", "rmse"),
        ("ill ~ x", "binomial", "auc"),
        ("Surv(time, dead) ~ x", "cox", "concordance"),
    ],
)
def test_held_out_scores_are_weighted(formula, family, metric):
    scores = heldout.fit(formula, ROWS, family=family, **SURVEY, **BY_PART).scores.set_index(
        ["split", "metric"]
    )
    assert scores.value["test", metric] == close(FROM_R[f"test_{metric}"])


def test_the_kaplan_meier_curve_is_weighted_and_its_counts_are_not(study):
    results = study.fit(ROWS, "Surv(time, dead) ~ x", "report", SURVEY, **COX)
    (curve,) = json.loads((results.folder / "overview.json").read_text())["follow_up"]["curves"]
    assert curve["median"] == [FROM_R["kaplan_meier"], None, None]
    assert curve["at_risk"][0] == len(ROWS)


@pytest.mark.parametrize("split", [{}, {"by": "random", "test": 0.3}])
def test_splits_and_folds_keep_a_cluster_whole(study, split):
    results = study.fit(ROWS, "y ~ x", dataset=SURVEY | {"split": split, "cross_validation": {"folds": 3}})
    folds = pd.read_parquet(results.folder / "models/m/cv_predictions.parquet").set_index("row").fold
    parts = folds.reindex(ROWS.index + 1, fill_value=0).to_numpy()
    assert set(parts) == {0, 1, 2, 3}
    assert ROWS.assign(part=parts).groupby(["stratum", "psu"]).part.nunique().max() == 1


@pytest.mark.parametrize(
    ("rows", "keys", "message"),
    [
        (ROWS[(ROWS.stratum < 4) | (ROWS.psu == 1)], SURVEY, 'stratum "4" of "stratum" has only one cluster'),
        (ROWS.assign(pw=ROWS.pw.mask(ROWS.index == 7)), SURVEY, "exclude those rows where is_missing(pw)"),
        (ROWS.assign(pw=ROWS.pw.mask(ROWS.index == 7, -9)), SURVEY, "cannot be negative"),
        (ROWS.assign(size=0.1), SURVEY, "no less than the 12 that were sampled"),
        (ROWS, SURVEY | {"weights": "pw"}, "Remove this model's weights and errors"),
        (ROWS, SURVEY | {"ridge": 1}, "has no standard errors, which survey needs"),
        (ROWS, FEW | {"family": "laplace"}, "use gaussian"),
        (ROWS.assign(x=np.nan), FEW, '"x"'),
    ],
)
def test_what_cannot_be_done_soundly_says_why(rows, keys, message):
    with pytest.raises(heldout.HeldoutError, match=re.escape(message)):
        heldout.fit("y ~ x", rows, **keys)


def test_a_survey_without_degrees_of_freedom_keeps_its_estimates_and_says_why():
    fit = heldout.fit("y ~ x + z + arm", ROWS[(ROWS.stratum < 3) & (ROWS.psu < 3)], **SURVEY)
    assert fit.coefficients.estimate.notna().all() and fit.coefficients.p_value.isna().all()
    assert "no degrees of freedom" in fit.coefficients.note[0]


@pytest.fixture
def draws_of_mice(monkeypatch):
    def with_response(_, rows):
        for draw in range(1, 6):
            arms = ROWS[f"arm_{draw}"].astype(rows.frame.arm_seen.dtype)
            yield replace(rows, frame=rows.frame.assign(x_seen=ROWS[f"x_{draw}"], arm_seen=arms))

    monkeypatch.setattr(Imputer, "with_response", with_response)


def test_the_same_draws_are_pooled_as_mice_pools_them(draws_of_mice):
    fit = heldout.fit(f"y ~ {SEEN}", ROWS, **FEW)
    expected = FROM_R["pooled"]
    table = fit.coefficients.rename(columns={"missing_information": "fmi"})
    for column in ("estimate", "std_error", "df", "fmi", "complete_case"):
        assert table[column].tolist() == close(expected[column]), column
    assert fit.terms.statistic[1] == close(expected["arm_f"])
    assert fit.terms.p_value[0] == close(table.p_value[1])
    answer = fit.ask(compare="arm_seen").iloc[0]
    assert [answer.estimate, answer.low] == close([table.estimate[2], table.low[2]], 1e-5)


@pytest.mark.parametrize(
    ("name", "left", "keys"), [("survey", "y", {}), ("survey_cox", "Surv(time, dead)", COX)]
)
def test_the_same_draws_of_a_survey_are_pooled_as_mitools_pools_them(draws_of_mice, name, left, keys):
    table = heldout.fit(f"{left} ~ {SEEN}", ROWS, **FEW, **SURVEY, **keys).coefficients
    assert table.estimate.tolist() == close(FROM_R[f"pooled_{name}"]["estimate"], 1e-5)
    assert table.std_error.tolist() == close(FROM_R[f"pooled_{name}"]["std_error"], 1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "left", "keys"),
    [
        ("binomial", "ill", {"family": "binomial"}),
        ("cox", "Surv(time, dead)", COX),
        ("survey_cox", "Surv(time, dead)", COX | SURVEY),
    ],
)
def test_its_own_draws_give_what_those_of_mice_do(name, left, keys):
    table = heldout.fit(f"{left} ~ {SEEN}", ROWS, impute={"draws": 100}, **keys).coefficients
    expected = FROM_R[f"imputed_{name}"]
    assert ((table.estimate - expected["estimate"]).abs() < 0.35 * table.std_error).all()
    assert table.std_error.tolist() == close(expected["std_error"], 0.12)


def simulated(rows=2000):
    draw = np.random.default_rng(0)
    x, z, noise = draw.normal(size=(3, rows))
    return pd.DataFrame({"x": x, "z": z, "noise": noise, "is_lost": draw.random(rows) < 0.4})


def test_estimates_are_imputed_with_the_response():
    """Without it, the slope of a column that is 40% missing would be 0.6."""
    rows = simulated()
    fit = heldout.fit("y ~ x + z", rows.assign(y=rows.x + rows.noise, x=rows.x.mask(rows.is_lost)), **FEW)
    assert fit.coefficients.estimate[1] == pytest.approx(1, abs=0.08)


def test_a_held_out_row_is_predicted_without_any_held_out_response_or_predictor(study):
    keys = FEW | BY_PART
    is_test = ROWS.part == "test"
    is_other = is_test & ROWS.x_seen.notna() & ROWS.arm_seen.notna()
    changed = ROWS.assign(y=ROWS.y.mask(is_test, -10 * ROWS.y), x_seen=ROWS.x_seen.mask(is_other, 50))
    before, after = (study.fit(rows, f"y ~ {SEEN}", dataset=keys).predictions() for rows in (ROWS, changed))
    assert before.predicted.notna().all()
    assert after.predicted[~is_other].tolist() == close(before.predicted[~is_other], 1e-9)


def test_the_intervals_of_incomplete_rows_allow_for_the_missing_values(study):
    rows = simulated()
    data = rows.assign(y=2 * rows.x + rows.z + rows.noise, x=rows.x.mask(rows.is_lost))
    predicted = study.fit(data, "y ~ x + z", dataset={"impute": {}}).predictions()[rows.is_lost]
    assert predicted.observed.between(predicted.low_90, predicted.high_90).mean() == pytest.approx(
        0.9, abs=0.04
    )
    # Given z alone, y is normal with a variance of 5.
    assert predicted.log_likelihood.mean() == pytest.approx(-np.log(2 * np.pi * np.e * 5) / 2, abs=0.15)


def test_a_derived_column_is_computed_from_the_imputed_values():
    derive = {"twice": "2 * x_seen", "band": "cut(twice, [-inf, -1, 1, inf])"}
    written = heldout.fit("y ~ I(2 * x_seen) + z + cut(x_seen, [-inf, -0.5, 0.5, inf])", ROWS, **FEW)
    derived = heldout.fit("y ~ twice + z + band", ROWS, derive=derive, **FEW)
    assert derived.coefficients.estimate.tolist() == close(written.coefficients.estimate)


def test_a_value_that_a_whole_group_lacks_is_imputed_for_the_group():
    rows = simulated().assign(person=lambda rows: rows.index // 10)
    trait = rows.x[rows.person].to_numpy()
    rows["y"] = trait + rows.z[rows.person].to_numpy() + rows.noise
    full = heldout.fit("y ~ trait", rows.assign(trait=trait), group="person").coefficients
    lacking = rows.assign(trait=np.where(rows.is_lost[rows.person], np.nan, trait))
    imputed = heldout.fit("y ~ trait", lacking, group="person", impute={}).coefficients
    assert imputed.estimate[1] == pytest.approx(full.estimate[1], abs=0.1)
    assert full.std_error[1] < imputed.std_error[1] < 1.6 * full.std_error[1]


def test_an_imputation_allows_for_absorbed_effects():
    rows = simulated().assign(firm=lambda rows: rows.index // 8)
    level = 2 * rows.z[rows.firm].to_numpy()
    rows = rows.assign(y=rows.x + 3 * level + rows.noise, x=(rows.x + level).mask(rows.is_lost))
    fit = heldout.fit("y ~ x | firm", rows, impute={"draws": 10})
    assert fit.coefficients.estimate.item() == pytest.approx(1, abs=0.1)


def test_the_draws_follow_the_seed_alone(monkeypatch):
    def estimates(seed, threads):
        monkeypatch.setenv("HELDOUT_THREADS", threads)
        return heldout.fit(
            f"y ~ {SEEN}", ROWS, impute={"draws": 3, "seed": seed}
        ).coefficients.estimate.tolist()

    assert estimates(0, "1") == estimates(0, "2") != estimates(1, "1")


def test_the_refit_script_and_the_methods_of_a_survey_are_those_of_its_fits(study):
    results = study.fit(ROWS, "ill ~ x", "report", SURVEY | {"final_fit": True}, family="binomial")
    refitted = runpy.run_path(str(results.folder / "models/m/refit.py"))["coefficients"]
    assert refitted.tolist() == close(results.coefficients().estimate)
    assert "48 clusters of psu" in results.page and "on 43 degrees of freedom" in results.page


@pytest.mark.parametrize(
    ("term", "derive"), [("far", {"far": "abs(x) > 1"}), ("I(abs(x) > 1)", {})], ids=["derived", "written"]
)
def test_a_band_of_an_imputed_column_keeps_its_effect(term, derive):
    rows = simulated()
    rows = rows.assign(
        y=2 * (rows.x.abs() > 1) + rows.z + rows.noise, z=rows.z + rows.x, x=rows.x.mask(rows.is_lost)
    )
    complete, imputed = (
        heldout.fit(f"y ~ {term} + z", rows, derive=derive, **keys).coefficients.estimate[1]
        for keys in ({}, FEW)
    )
    assert imputed == pytest.approx(complete, abs=0.15)


def test_a_row_that_may_not_belong_to_the_subgroup_is_not_imputed_into_it():
    rows = simulated()
    rows = rows.assign(y=rows.z + rows.noise, x=rows.x.mask(rows.is_lost))
    for limit, expected in ((0, (rows.x >= 0).sum()), (-3, (~(rows.x < -3)).sum())):
        fit = heldout.fit("y ~ z + x", rows, exclude=[{"where": f"x < {limit}", "reason": "too low"}], **FEW)
        assert fit.coefficients.n[0] == expected


def test_an_imputation_allows_for_a_slope_that_differs_with_the_sampling_weight():
    rows = simulated().assign(pw=lambda rows: 1 + 9 * (rows.index % 2))
    rows = rows.assign(y=np.where(rows.pw > 1, 1, -1) * rows.x + rows.noise, x=rows.x.mask(rows.is_lost))
    fit = heldout.fit("y ~ x", rows, survey={"weights": "pw"}, **FEW)
    assert fit.coefficients.estimate[1] == pytest.approx(9 / 11, abs=0.08)


def test_the_remedy_for_sampling_weights_keeps_the_clusters():
    findings = heldout.fit("y ~ x", ROWS, weights="pw", errors={"kind": "cluster", "column": "psu"}).findings
    change = findings.query("check == 'sampling-weights'").change.item()
    assert change["survey"] == {"weights": "pw", "clusters": "psu"}
