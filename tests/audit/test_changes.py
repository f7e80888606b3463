"""A warning's change, made to the dataset file, makes the warning go."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from ruamel.yaml import YAML
from scipy import signal

from audit.test_findings import BY_TIME, FAULTS, NONE, D, audit, finding_of, healthy, raised
from heldout.audit.checks import CHECKS
from heldout.audit.seasons import seasons_in
from heldout.display.changes import lines_to_write

WHO = D.index % 30
GROUPS = D.assign(who=WHO, y=D.y + 2 * D.noise[WHO].to_numpy())
CASES = FAULTS | {
    "baseline under case weights": (
        D.assign(w=1 + D["count"]),
        {"formula": "event ~ x", "family": "binomial", "weights": "w"},
        "",
    ),
    "calibration of counts": (D, {"formula": "wild_count ~ x", "family": "poisson"}, ""),
    "overdispersion of shares": (
        D.assign(n=40, k=np.random.default_rng(0).binomial(40, 1 / (1 + np.exp(D.noise)))),
        {"formula": "k ~ x", "family": "binomial", "trials": "n"},
        "",
    ),
    "few-clusters of a random effect": (D, {"formula": "y ~ x + (1 | g)"}, ""),
    "repeated-rows with slopes of their own": (
        GROUPS.assign(y=GROUPS.y + D.x * D.z[WHO].to_numpy()),
        {"formula": "y ~ x + z + (1 | who)"},
        "",
    ),
    "overfit by many terms": (
        D.join(pd.DataFrame(np.random.default_rng(1).normal(size=(len(D), 45))).add_prefix("n")),
        {"formula": "y ~ x + " + " + ".join(f"n{i}" for i in range(45)), "split": {"test": 0.9}},
        "",
    ),
    "repeated-rows within the random effect": (
        GROUPS.assign(pupil=D.index % 150, y=GROUPS.y + D.x[D.index % 150].to_numpy()),
        {"formula": "y ~ x + z + (1 | who)"},
        "",
    ),
    "season in place of a line": (
        FAULTS["season"][0].assign(day=D.t.dt.day_of_week),
        {"formula": "y ~ x + day + z"},
        "",
    ),
    "leakage behind a dot": (D[["t", "x", "y"]].assign(z=D.y), {"formula": "y ~ . - t"}, ""),
    "leakage in a product": (D.assign(z=D.y), {"formula": "y ~ x * z + g"}, ""),
    "unseen-level of whole groups": (
        GROUPS,
        {"formula": "y ~ x + C(who)", "split": {"by": "group", "column": "who"}},
        "",
    ),
}
# These call for other data, another model, or a term that only the author can think of.
NO_SETTING_HELPS = {
    *(
        "few-events",
        "calibration of survival",
        "drift",
        "baseline",
        "calibration",
        "calibration of classes",
        "few-clusters on one side",
        "few-clusters on one side of two ways",
    ),
    *("leakage of a class", "overfit by many terms", "impossible-prediction far out"),
    *(name for name in CASES if name.startswith(("bias", "staggered", "weak", "overident"))),
}


def merged(content, patch):
    """RFC 7386, section 2."""
    if not isinstance(patch, dict):
        return patch
    result = dict(content) if isinstance(content, dict) else {}
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = merged(result.get(key), value)
    return result


def change_of(results, check):
    findings = [one for one in results.audit["findings"] if one["check"] == check]
    assert findings[0]["severity"] in ("warn", "fail")
    return findings[0]["change"]


def after(study, change, name="case"):
    path = study.folder / "config" / "datasets" / f"{name}.yaml"
    yaml = YAML(typ="safe", pure=True)
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(merged(yaml.load(path), change), path)
    return study.run(name=name, until="assess")


@pytest.mark.parametrize("name", CASES)
@pytest.mark.slow
def test_the_change_clears_the_warning(study, name):
    data, settings, _ = CASES[name]
    check = name.split()[0]
    change = change_of(audit(study, data, **settings), check)
    assert (change is None) == (name in NO_SETTING_HELPS)
    if change:
        assert raised(after(study, change)) & {check, "aliased", "convergence"} == set()


def test_few_checks_never_warn_with_a_change():
    with_change = {name.split()[0] for name in CASES if name not in NO_SETTING_HELPS}
    assert set(CHECKS) - with_change == {
        "few-events",
        "bias",
        "convergence",
        "nesting",
        "staggered-treatment",
        "weak-instrument",
        "overidentification",
    }


def test_a_change_names_the_sweep_and_removes_what_no_longer_applies(study):
    errors = {"kind": "hac", "lags": 1}
    data = FAULTS["repeated-rows side by side in time"][0]
    results = audit(study, data, "y ~ poly(x, {k}) + z", sweep={"k": [1, 2]}, errors=errors)
    change = change_of(results, "repeated-rows")
    assert change == {"models": {"m": {"errors": {"lags": None, "kind": "cluster", "column": "firm"}}}}
    assert "      # Remove lags.\n      kind: cluster\n      column: firm" in lines_to_write(change)


def test_a_variant_restates_the_models_and_the_questions_that_it_inherits(study):
    models = {
        "small": {"formula": "wild_count ~ x", "family": "poisson"},
        "large": {"formula": "wild_count ~ x + z", "family": "poisson"},
        "other": {"formula": "wild_count ~ g", "family": "poisson"},
    }
    questions = {"q": {"test": ["small", "large"]}}
    study.write(D, models=models, questions=questions, split=NONE)
    (study.folder / "config" / "datasets" / "variant.yaml").write_text("extends: case\n")
    change = change_of(study.run(name="variant", until="assess"), "overdispersion")
    families = [model["family"] for model in change["models"].values()]
    assert families == ["negative_binomial", "negative_binomial", "poisson"]
    assert change["questions"] == questions
    assert len(after(study, change, "variant").table("answers.csv")) == 1


def test_the_lags_are_those_of_andrews(study):
    """Andrews (1991), equations 6.2 and 6.4."""
    data = FAULTS["autocorrelation"][0]
    residuals = smf.ols("y ~ x + z + g", data).fit().resid
    rho = residuals.autocorr()
    expected = 1.1447 * (4 * rho**2 / ((1 - rho) ** 2 * (1 + rho) ** 2) * len(data)) ** (1 / 3)
    change = change_of(audit(study, data, split=NONE), "autocorrelation")
    assert change["models"]["m"]["errors"]["lags"] == pytest.approx(expected, abs=1)


def test_an_answer_is_given_under_the_errors_that_a_warning_calls_for(study):
    data = GROUPS.assign(x=D.x[WHO].to_numpy())
    dataset = {"questions": {"q": {"slope": "x"}}}
    results = study.fit(data, "y ~ x + z", "report", dataset)
    (interval,) = finding_of(results, "repeated-rows")["other_intervals"]
    fit = smf.ols("y ~ x + z", data).fit(cov_type="cluster", cov_kwds={"groups": data.who}, use_t=True)
    assert [interval["low"], interval["high"]] == pytest.approx(fit.conf_int().loc["x"].tolist())
    assert "group: who" in results.page
    low, high = (f"{end:+.3g}".replace("-", "−") for end in fit.conf_int().loc["x"])
    assert f"With standard errors that are clustered by who, the interval is {low} to {high}." in results.page


def test_a_check_that_does_not_apply_is_not_shown_as_a_pass(study):
    results = study.fit(healthy(), "y ~ x", "report", {"split": BY_TIME})
    assert not finding_of(results, "excess-zeros")["applies"]
    assert "<li><strong>excess-zeros" in results.page
    assert "pass</span> <strong>aliased" in results.page


@pytest.mark.parametrize(("step", "count"), [("MS", 48), ("MS", 240), ("D", 1500), ("h", 500)])
@pytest.mark.parametrize("memory", [0, 0.7, 1])
def test_a_series_that_only_wanders_has_no_season(step, count, memory):
    times = pd.Series(pd.date_range("2001-01-01", periods=count, freq=step))
    alarms = 0
    for seed in range(200):
        noise = np.random.default_rng(seed).normal(size=count)
        alarms += bool(seasons_in(signal.lfilter([1], [1, -memory], noise), times))
    assert alarms <= 2


@pytest.mark.parametrize(
    ("step", "level", "function"),
    [
        ("h", "hour", "hour"),
        ("D", "day_of_week", "weekday"),
        ("MS", "month", "month"),
        ("QS", "quarter", "month"),
    ],
)
def test_a_season_is_named(step, level, function):
    times = pd.Series(pd.date_range("2001-01-01", periods=200, freq=step))
    values = 2 * (getattr(times.dt, level) % 2) + np.random.default_rng(0).normal(size=200)
    assert [season.function for season in seasons_in(values.to_numpy(), times)] == [function]


def test_training_rows_that_look_months_ahead_into_the_test_period_are_dropped(study):
    data = {"t": pd.date_range("2015-01-01", periods=60, freq="MS"), "x": D.x[:60]}
    dataset = {
        "derive": {"y": "lead(x, t, '2mo')"},
        "split": {"by": "time", "column": "t", "test_from": "2019-03-01"},
        "predict": {"next": {"latest": 1}},
    }
    results = study.fit(data, "y ~ x", "assess", dataset)
    assert results.audit["rows"]["train"] == 48
    assert results.table("predictions/next.csv").forecast_for[0].startswith("2020-02-01")


def test_a_column_of_few_values_is_added_as_a_term_and_not_clustered_by(study):
    data = D.assign(ward=[f"w{row % 6}" for row in range(len(D))])
    data["y"] = data.y + data.ward.map({f"w{ward}": 3 * (ward % 2) for ward in range(6)})
    change = change_of(study.fit(data, "y ~ x + z", "assess"), "repeated-rows")
    assert change == {"models": {"m": {"formula": "y ~ x + z + C(ward)"}}}
    assert not after(study, change).findings("repeated-rows")
