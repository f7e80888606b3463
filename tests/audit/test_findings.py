"""Each check fires on data built to have its fault, and stays quiet on data built without."""

import hashlib
import json
import re

import numpy as np
import pandas as pd
import pytest

from heldout.audit.checks import CHECKS
from heldout.audit.patches import patch_for
from heldout.audit.weights import looks_like_sampling_weights
from heldout.config.load import Catalogue
from heldout.config.settings import load_settings
from heldout.errors import FitError
from heldout.jobs.assess import gather
from studies import ROOT, SHARED, needs_shared

N = 600
BY_TIME = {"by": "time", "column": "t", "test_from": "2021-05-01"}
RANDOM = {"by": "random"}
NONE = {"by": "none"}


def healthy(seed=0):
    generator = np.random.default_rng(seed)
    x, z, noise = generator.normal(size=(3, N))
    return pd.DataFrame(
        {
            "t": pd.date_range("2020-01-01", periods=N),
            "x": x,
            "z": z,
            "g": generator.choice(list("abc"), N),
            "noise": noise,
            "y": 20 + 2 * x + z + noise,
            "count": generator.poisson(np.exp(1 + x / 2)),
            "wild_count": generator.negative_binomial(1, 1 / (1 + np.exp(2 + x))),
            "event": (generator.logistic(size=N) < 2 * x).astype(int),
        }
    )


def audit(study, data, formula="y ~ x + z + g", split=BY_TIME, dataset=None, **model):
    return study.fit(data, formula, "assess", {"split": split, **(dataset or {})}, **model)


def found_by(check, study, data, formula="y ~ x + z + g", split=BY_TIME, dataset=None, **model):
    """Runs that check alone, which takes a fraction of the time of `audit`."""
    study.fit(data, formula, "fit", {"split": split, **(dataset or {})}, **model)
    return list(CHECKS[check].run(gather(Catalogue()["case"], load_settings({}))))


def warnings_of(check, study, data, *arguments, **keys):
    findings = found_by(check, study, data, *arguments, **keys)
    return [finding.message for finding in findings if finding.severity in ("warn", "fail")]


def raised(results):
    return {one["check"] for one in results.audit["findings"] if one["severity"] in ("warn", "fail")}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("formula", "family", "split"),
    [
        ("y ~ x + z + g + I(x^2)", "gaussian", BY_TIME),
        ("count ~ x + g", "poisson", RANDOM),
        ("wild_count ~ x", "negative_binomial", RANDOM),
        ("Surv(exp(noise + x), z > 0) ~ x + g", "lognormal", RANDOM),
        ("event ~ x + g", "binomial", BY_TIME),
        ("cut(y, [-inf, 18, 20, 22, inf]) ~ x + z", "ordinal", RANDOM),
    ],
)
def test_a_model_that_is_right_raises_nothing(study, seed, formula, family, split):
    results = audit(
        study, healthy(seed), formula, split, {"assume": [{"that": "x < 9", "otherwise": "."}]}, family=family
    )
    assert raised(results) == set()
    assert {one["check"] for one in results.audit["findings"]} == set(CHECKS)


D = healthy()
LATE, FIRST = D.t >= BY_TIME["test_from"], D.index == 0
WANDERING = pd.Series(D.noise).ewm(alpha=0.1).mean() * 10
PANEL = D.assign(firm=D.index % 30, year=D.index // 30)
COX = {"formula": "Surv(days, event) ~ x + g", "family": "cox"}
FAULTS = {
    "missing": (D.assign(z=D.z.mask(D.index % 10 == 0)), {}, '"z" (60'),
    "duplicates": (pd.concat([D, D[:200]]), {"split": RANDOM}, "also occur in training"),
    "leakage": (D.assign(z=D.y - 3 * D.x), {}, '"x" and "z"'),
    "leakage by product": (D.assign(x=D.y / np.exp(D.z), z=np.exp(D.z)), {}, "a product"),
    "leakage of a class": (
        D.assign(g=np.where(D.event, "paid", "open")),
        {"formula": "event ~ g", "family": "binomial"},
        '"g" alone',
    ),
    "time-overlap": (D.assign(y=D.y + 3 * WANDERING), {"split": RANDOM}, "by: time"),
    "drift": (D.assign(y=D.y + 3 * LATE), {}, "grows"),
    "drift of a predictor": (D.assign(z=D.z + 3 * LATE), {}, '"z" (+'),
    "unseen-level": (D.assign(g=D.g.mask(D.index == N - 1, "new")), {}, '"new" of g'),
    "rare-level": (D.assign(g=D.g.mask(D.index < 2, "odd")), {}, "g[odd] (2 rows)"),
    "assumption": (
        D,
        {"dataset": {"assume": [{"that": "g != 'a'", "otherwise": "Mend it."}]}},
        f"{(D.g == 'a').sum()} rows",
    ),
    "aliased": (D.assign(z=2 * D.x), {}, "z cannot be told"),
    "collinearity": (D.assign(z=D.x + D.z / 10), {}, "VIF"),
    "separation": (
        D.assign(event=D.event.mask(D.g == "c", 1)),
        {"formula": "event ~ x + g", "family": "binomial"},
        "g[c]",
    ),
    "overdispersion": (D, {"formula": "wild_count ~ x", "family": "poisson"}, "negative_binomial"),
    "heteroscedasticity": (D.assign(y=20 + 5 * D.x + D.noise * np.exp(D.x / 2)), {}, "hc3"),
    "autocorrelation": (D.assign(y=D.y + WANDERING), {}, "hac"),
    "season": (D.assign(y=D.y + 2 * (D.t.dt.day_of_week > 4)), {}, "C(weekday(t))"),
    "influence": (D.assign(x=D.x.mask(FIRST, 99)), {}, "line 2"),
    "impossible-prediction": (D, {"formula": "wild_count ~ x"}, "negative values"),
    "impossible-prediction far out": (D.assign(x=D.x.mask(D.index == N - 1, 500)), {}, "extrapolates wildly"),
    "impossible-prediction between rows": (
        D.assign(x=D.x.mask(FIRST, 7), y=D.noise.mask(FIRST, 0)),
        {"formula": "y ~ bs(x, df=4)"},
        "confidence band",
    ),
    "overfit": (
        D.assign(g=D.index % 40)[:100],
        {"formula": "y ~ x + poly(z, 15)", "split": {"test": 0.8}},
        "fitted noise",
    ),
    "baseline": (D, {"formula": "noise ~ x"}, "not shown to beat"),
    "calibration": (D.assign(y=D.y + 2 * D.noise * LATE), {}, "too narrow"),
    "repeated-rows": (D.assign(who=D.index // 4, y=D.y + D.noise[D.index // 4].to_numpy()), {}, '"who"'),
    "repeated-rows of a slope": (
        D.assign(who=D.index % 50, y=D.y + D.noise[D.index % 50].to_numpy()),
        {"formula": "y ~ x + z + who"},
        '"who"',
    ),
    "repeated-rows above the clusters": (
        D.assign(pupil=D.index // 2, school=D.index // 20, y=D.y + D.noise[D.index // 20].to_numpy()),
        {"dataset": {"group": "pupil"}},
        '"school"',
    ),
    "repeated-rows side by side in time": (
        D.assign(t=D.t[D.index // 20 * 20].to_numpy(), firm=D.index % 20, y=D.y + 2 * (D.index % 2)),
        {"errors": {"kind": "hac", "lags": 1}},
        '"firm"',
    ),
    "few-clusters": (D, {"errors": {"kind": "cluster", "column": "g"}}, '3 clusters of "g"'),
    "few-clusters on one side": (
        D.assign(site=D.index % 40, treated=(D.index % 40 < 2).astype(int)),
        {"formula": "y ~ x + treated", "dataset": {"group": "site"}},
        'treated is "1" in only 2',
    ),
    "bias": (D.assign(y=D.y - 2 * LATE), {}, "too high in"),
    "bias of a median": (D.assign(y=D.y + 2 * LATE), {"family": "laplace"}, "too low in"),
    "bias of a probability": (
        D.assign(event=D.event.mask(LATE, 1)),
        {"formula": "event ~ x", "family": "binomial"},
        "occurs in 100%",
    ),
    "bias in the folds": (
        D.assign(y=D.y + D.index / 50),
        {"split": {"by": "none"}, "dataset": {"time": "t", "cross_validation": {"folds": 5}}},
        "cross-validated rows",
    ),
    "impossible-prediction in a fold": (
        D.assign(z=D.index),
        {
            "formula": "y ~ x + poly(z, 6)",
            "split": {"by": "none"},
            "dataset": {"time": "t", "cross_validation": {}},
        },
        "in a fold",
    ),
    "excess-zeros": (
        D.assign(count=D["count"] * (D.z < 0.5)),
        {"formula": "count ~ x", "family": "poisson"},
        "zero: ~ 1",
    ),
    "unequal-odds": (
        D.assign(grade=(D.noise > -0.5).astype(int) * (1 + D.event)),
        {"formula": "grade ~ x", "family": "ordinal"},
        "family: categorical",
    ),
    "censoring": (
        D.assign(days=D.y).rename(columns={"event": "died"}),
        {"formula": "days ~ x + died"},
        "Surv(days, died == 1)",
    ),
    "proportional-hazards": (
        D.assign(days=np.exp(D.noise * np.where(D.g == "a", 3, 0.5))),
        COX,
        "of g changes",
    ),
    "proportional-hazards of a number": (D.assign(days=np.exp(D.noise * np.exp(D.x))), COX, "of x changes"),
    "aliased by absorbed effects": (
        PANEL.assign(z=PANEL.firm**2),
        {"formula": "y ~ x + z | firm"},
        "no estimate for z: the absorbed effects of firm",
    ),
    "unseen-level of an absorbed effect": (PANEL, {"formula": "y ~ x + z | year"}, "their level of year"),
    "repeated-rows within absorbed effects": (
        PANEL.assign(y=D.y + 2 * D.z[PANEL.firm].to_numpy() * (PANEL.year - 10)),
        {"formula": "y ~ x + z | year + firm", "split": NONE},
        'Cluster them by "firm"',
    ),
    "repeated-rows across the clusters": (
        PANEL.assign(y=D.y + 2 * D.z[PANEL.year].to_numpy()),
        {"errors": {"kind": "cluster", "column": "firm"}, "split": NONE},
        "by it as well",
    ),
    "repeated-rows across the random effect": (
        PANEL.assign(y=D.y + 2 * D.z[PANEL.year].to_numpy() + D.x[PANEL.firm].to_numpy()),
        {"formula": "y ~ x + z + (1 | firm)", "split": NONE},
        "give it a random intercept",
    ),
    "season with absorbed effects": (
        PANEL.assign(y=D.y + 3 * (D.t.dt.day_of_week > 4)),
        {"formula": "y ~ x + z | firm"},
        "C(weekday(t))",
    ),
    "staggered-treatment": (
        PANEL.assign(law=(PANEL.year >= 5 + 10 * (PANEL.firm % 3)).astype(int)),
        {"formula": "y ~ x + z + law | firm + year", "split": NONE},
        'law does not start in the same "year" for every "firm"',
    ),
    "staggered-treatment in an event study": (
        PANEL.assign(since=np.where(PANEL.firm % 3, (PANEL.year - 5 * (PANEL.firm % 3)).clip(-3, 3), -1)),
        {"formula": "y ~ x + z + C(since) + C(firm) + C(year)", "split": NONE, "dataset": {"group": "firm"}},
        "since does not start",
    ),
    "staggered-treatment in named periods": (
        PANEL.assign(
            law=(PANEL.year >= 5 + 10 * (PANEL.firm % 3)).astype(int), year=PANEL.year.map("week {}".format)
        ),
        {"formula": "y ~ x + z + law + C(firm) + year", "split": NONE},
        "law does not start",
    ),
    "few-clusters on one side of two ways": (
        PANEL.assign(law=((PANEL.firm == 0) & (PANEL.year >= 10)).astype(int)),
        {
            "formula": "y ~ x + law | firm + year",
            "split": NONE,
            "errors": {"kind": "cluster", "column": ["year", "firm"]},
        },
        'law is "1" in only 1',
    ),
    "missing beside a penalty": (D.assign(z=D.z.mask(D.index % 10 == 0)), {"ridge": 1}, "or fill its"),
    "sampling-weights": (D.assign(finalwt=np.exp(5 + D.z / 3)), {"weights": "finalwt"}, "under survey"),
    "weak-instrument": (D.assign(w=D.x / 20 + D.z[::-1].to_numpy()), {"formula": "y ~ z | x ~ w"}, "by w"),
    "overidentification": (
        D.assign(v=D.x + D.noise, w=D.x + D.z[::-1].to_numpy()),
        {"formula": "y ~ z | x ~ v + w"},
        "(v and w) give different estimates",
    ),
    "few-events": (D.assign(days=D.y, event=D.event * (D.index < 25)), COX, "for 3 coefficients"),
    "no-events": (D.assign(days=D.y, event=D.event * (D.g != "b")), COX, '"g" is b'),
    "calibration of survival": (
        D.assign(days=np.exp(D.noise + 3 * (D.index > len(D) * 0.7)), event=1),
        COX,
        "Kaplan–Meier",
    ),
    "calibration of classes": (
        D.assign(event=D.event.mask(LATE, 1 - D.event)),
        {"formula": "event ~ x", "family": "binomial"},
        "percentage points",
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_found(study, name):
    data, settings, words = FAULTS[name]
    assert words in " ".join(warnings_of(name.split()[0], study, data, **settings))


def test_a_fit_that_fails_is_a_finding_and_not_an_error(study, monkeypatch):
    def give_up(*_):
        raise FitError("it went round in circles")

    monkeypatch.setattr("heldout.estimators.fitting.fit_quantile", give_up)
    models = {"good": {"formula": "y ~ x"}, "bad": {"formula": "y ~ x", "family": "laplace"}}
    results = study.write(D, models=models).run(until="report")
    assert "round in circles" in results.findings("convergence", ["fail"])[0]
    assert "could not be fitted" in results.page
    assert results.score("rmse", "good").n == N / 5


def test_the_remedy_silences_the_finding(study):
    remedies = {"autocorrelation": {"kind": "hac", "lags": 30}, "heteroscedasticity": {"kind": "hc3"}}
    for check, errors in remedies.items():
        assert not warnings_of(check, study, FAULTS[check][0], errors=errors)


def test_a_group_silences_repeated_rows_and_so_does_a_curve_in_a_whole_number(study):
    assert raised(audit(study, FAULTS["repeated-rows"][0], split={}, dataset={"group": "who"})) == set()
    ages = D.assign(age=20 + D.index % 40).assign(y=lambda one: one.y + (one.age - 40) ** 2 / 100)
    assert not warnings_of("repeated-rows", study, ages, split=RANDOM)


def test_a_remedy_is_one_that_the_response_and_the_family_allow(study):
    spreading = FAULTS["heteroscedasticity"][0]
    assert "gamma" in warnings_of("heteroscedasticity", study, spreading.assign(y=spreading.y + 20))[0]
    assert "gamma" not in warnings_of("heteroscedasticity", study, spreading.assign(y=spreading.y - 20))[0]
    (message,) = warnings_of("impossible-prediction", study, D, "wild_count ~ x")
    assert ("negative_binomial" in message, "gamma" in message) == (True, False)
    wandering = FAULTS["autocorrelation"][0]
    assert "hac" not in warnings_of("autocorrelation", study, wandering, family="laplace")[0]


def test_a_close_forecast_that_is_off_to_one_side_is_not_said_to_be_no_forecast(study):
    data = D.assign(y=10 * D.x + D.noise / 10 + LATE)
    results = study.fit(data, "y ~ x", "report", {"split": BY_TIME})
    assert results.score("r2").value > 0.95
    assert "does predict more closely" in results.findings("baseline")[0]
    assert "see bias" in results.findings("calibration")[0]
    assert "no model predicts" not in results.page and "no evidence that it predicts" not in results.page


def test_a_finding_says_what_it_undermines(study):
    found = {}
    for name in ("drift", "collinearity", "autocorrelation"):
        found |= {
            one["check"]: one
            for one in audit(study, FAULTS[name][0]).audit["findings"]
            if one["check"] == name
        }
    assert [one["undermines"] for one in found.values()] == [["scores"], ["coefficients"], ["intervals"]]
    assert set(found["collinearity"]["terms"]) == {"x", "z"}


def test_few_distinct_values_are_not_copies(study):
    coarse = D.assign(x=D.x.round(), z=D.z.round(), y=D.y.round())
    assert not warnings_of("duplicates", study, coarse, split=RANDOM)


def test_a_small_effect_in_many_rows_is_not_a_warning(study):
    generator = np.random.default_rng(0)
    x = generator.normal(size=60_000)
    late = np.arange(len(x)) >= 50_000
    y = x + generator.normal(size=len(x)) * np.exp(x / 20) + 0.1 * late
    results = audit(
        study,
        {"x": x, "y": y, "s": np.where(late, "test", "train")},
        "y ~ x",
        {"by": "column", "column": "s"},
    )
    assert raised(results) == set()


def test_claims_are_reproduced_or_differ(study):
    def claim(published, **of):
        return {
            "what": "it",
            "of": of,
            "published": published,
            "tolerance": 0.01,
            "citation": "c",
            "reason": "why",
        }

    claims = [
        claim(2.25, model="m", term="x"),
        claim(1 / 6, model="m", metric="mse", split="train"),
        claim(4, rows="raw"),
    ]
    claims.append(claim(4 / 3, column="x", quantity="mean", split="train"))
    found = study.fit({"x": [0, 2, 2], "y": [-1, 4, 3]}, "y ~ x", "assess", {"claims": claims}).audit[
        "claims"
    ]
    assert [one["status"] for one in found] == ["reproduced", "reproduced", "differs", "reproduced"]
    assert (found[2]["reproduced"], found[2]["reason"]) == (3, "why")


def test_the_provenance_holds_the_hashes_of_the_files(study):
    record = study.write(D, models={"m": {"formula": "y ~ x + z + g"}}).run().audit["provenance"]
    recorded = {
        "case.csv": record["sources"][0]["sha256"],
        "data/clean/case.parquet": record["clean_table"]["sha256"],
    }
    for path, found in (recorded | record["dataset_files"]).items():
        assert found == hashlib.sha256((study.folder / path).read_bytes()).hexdigest()
    assert record["libraries"]["numpy"] == np.__version__


@pytest.mark.parametrize(
    ("reader", "keys", "metric"),
    [
        (
            "enron",
            {"models": {"m": {"formula": "label ~ words(text, 1500)", "family": "binomial", "ridge": 300}}},
            "error_rate",
        ),
        (
            "lecture_weather",
            {
                "derive": {"y": "lead(LUZ_wind_peak, clock, '5h')"},
                "models": {
                    "m": {
                        "formula": "y ~ LUZ_pressure + GVE_pressure + LUG_pressure + BAS_pressure"
                        " + C(hour(clock))",
                        "family": "gamma",
                    }
                },
            },
            "rmse",
        ),
    ],
)
def test_a_good_model_of_a_stand_in_comes_near_its_irreducible_loss(study, reader, keys, metric):
    results = study.write(source={"reader": reader, "stand_in": {"size": 8000}}, **keys).compute()
    least, reached = (
        json.loads((results.folder / "overview.json").read_text())["irreducible"],
        results.score(metric),
    )
    # The weather model is the process itself; the other must learn 1,500 rates.
    assert reached.low * (1 if metric == "rmse" else 0.3) < least < reached.high


def test_the_description_is_that_of_pandas(study):
    table = audit(study, D).table("description.csv").set_index(["column", "level", "split"])
    assert table.loc[("x", "", "test"), ["n", "mean", "sd"]].tolist() == pytest.approx(
        [LATE.sum(), D.x[LATE].mean(), D.x[LATE].std()]
    )
    assert table.n["g", "b", "train"] == (D.g[~LATE] == "b").sum()


@needs_shared
def test_the_parts_of_the_bike_count_are_a_leak(study):
    results = study.fit(
        SHARED / "mirror" / "bikes" / "hour.csv", "cnt ~ temp + casual + registered", "assess"
    )
    assert '"casual" and "registered" all but gives' in results.findings("leakage", ["fail"])[0]


def test_every_check_is_in_the_manual():
    manual = (ROOT / "docs" / "audit.md").read_text()
    assert [name for name in CHECKS if f"| `{name}` |" not in manual] == []


def test_rows_that_are_fitted_exactly_are_no_measure_of_spread(study):
    noise = np.random.default_rng(0).normal(size=60)
    data = {"g": [f"alone {index}" for index in range(30)] + ["a", "b"] * 15}
    data["y"] = noise + np.repeat([0, 50], 30)
    assert not warnings_of("heteroscedasticity", study, data, "y ~ g", NONE)


def finding_of(results, check):
    (finding,) = [one for one in results.audit["findings"] if one["check"] == check]
    return finding


def test_events_over_person_time_are_not_overdispersed(study):
    generator, rows = np.random.default_rng(0), healthy()
    time = generator.weibull(0.5, N) * np.exp(-rows.x)
    rows = rows.assign(time=np.minimum(time, 2), event=(time < 2).astype(int))
    results = audit(study, rows, "event ~ x", NONE, family="poisson", exposure="time")
    assert results.summary()["diagnostics"]["pearson_dispersion"] > 2
    assert "0 or 1" in results.findings("overdispersion", ["pass"])[0]


def panel(treated=2, periods=6):
    generator = np.random.default_rng(0)
    unit, period = np.divmod(np.arange(30 * periods), periods)
    rows = pd.DataFrame({"unit": [f"u{one}" for one in unit], "period": period})
    rows["tax"] = 10 * generator.normal(size=30)[unit] + generator.normal(size=len(rows))
    rows["price"] = rows.tax + generator.normal(size=len(rows)) / 10
    rows["treated"] = (unit < treated).astype(int)
    rows["post"] = (period == periods - 1).astype(int)
    rows["dose"] = rows.treated * rows.post * (1 + unit)
    return rows.assign(y=rows.tax + generator.normal(size=len(rows)))


@pytest.mark.parametrize(("right", "terms"), [("tax + unit", []), ("tax + price + unit", ["price", "tax"])])
def test_collinearity_is_judged_within_units_that_have_their_own_effects(study, right, terms):
    results = audit(study, panel(), f"y ~ {right}", NONE)
    assert results.summary()["diagnostics"]["variance_inflation"]["tax"] > 10
    assert sorted(finding_of(results, "collinearity")["terms"]) == terms


@pytest.mark.parametrize("term", ["treated:post", "I(treated * post)", "dose", "C(treated):C(post)"])
@pytest.mark.parametrize(("treated", "is_raised"), [(1, True), (4, True), (15, False)])
def test_few_treated_clusters_are_found_however_the_term_is_written(study, term, treated, is_raised):
    errors = {"kind": "cluster", "column": "unit"}
    formula = f"y ~ {term} + tax + unit + C(period)"
    (finding,) = found_by("few-clusters", study, panel(treated), formula, NONE, errors=errors)
    assert (f"in only {treated}" in finding.message) == is_raised
    assert (finding.terms == ("unit",)) != is_raised and len(finding.terms) == 1


def test_few_control_clusters_are_found_in_a_product(study):
    found = warnings_of(
        "few-clusters", study, panel(28), "y ~ I(treated * post) + unit", NONE, {"group": "unit"}
    )
    assert 'treated is "0" in only 2' in found[0]


def test_aliasing_doubts_only_the_coefficients_that_take_in_its_effect(study):
    n, p, k = np.tile(np.indices((2, 2, 2)).reshape(3, -1), 3)
    block = [f"b{one}" for one in 2 * (np.arange(24) // 8) + (n + p + k) % 2]
    rows = {"block": block, "N": n, "P": p, "K": k, "y": 5 * n + healthy().noise[:24]}
    dataset = {"questions": {"q": {"compare": "N"}}}
    results = study.fit(rows, "y ~ block + N * P * K", "report", dataset)
    assert finding_of(results, "aliased")["terms"] == ["N:P:K", "block[b1]", "block[b3]", "block[b5]"]
    assert "than where it is 0 (difference" in results.page
    assert "their effects are mixed together" not in results.page.partition('id="data"')[0]

    results = study.fit(healthy().assign(total=lambda d: d.x + d.z), "y ~ x + z + total + g", "report")
    assert finding_of(results, "aliased")["terms"] == ["total", "x", "z"]
    assert re.search(r"where it is “a” \(difference[^<]*</li>", results.page)
    assert not re.search(r"where it is “a” \(difference[^<]*mixed together", results.page)


def test_a_predictor_that_drifts_is_held_against_the_models_that_use_it(study):
    models = {"plain": {"formula": "y ~ x"}, "dated": {"formula": "y ~ x + t"}}
    results = study.write(healthy(), models=models, split=BY_TIME).compute()
    assert finding_of(results, "drift")["model"] == "dated"


@pytest.mark.parametrize(
    ("marker", "is_raised"),
    [
        (lambda d: d.event * (d.z > -1) * d.y, True),
        (lambda d: np.where(d.event & (d.z > -1), d.g, "none"), True),
        (lambda d: d.event * (d.z > 1) * d.y, False),
        (lambda d: (d.z > -1) * d.y, False),
    ],
)
def test_a_predictor_that_only_one_class_has_is_a_leak(study, marker, is_raised):
    found = warnings_of(
        "leakage", study, D.assign(spent=marker), "event ~ x + spent", NONE, family="binomial"
    )
    assert ['"spent" differs' in text for text in found] == [True] * is_raised


def test_a_baseline_that_is_not_unique_draws_no_note(study):
    results = audit(study, healthy(), "y ~ x", NONE, family="laplace")
    assert not results.summary("baseline")["diagnostics"]["is_unique"]
    assert results.findings("convergence", ["note"]) == []


@pytest.mark.parametrize("seed", range(3))
def test_a_panel_whose_treatment_starts_at_one_time_raises_nothing(study, seed):
    rows = healthy(seed).assign(firm=PANEL.firm, year=PANEL.year).sample(frac=0.8, random_state=seed)
    rows["law"] = np.where((rows.year >= 10) & (rows.firm < 15), "passed", "none")
    rows["grown"] = (rows.year > rows.firm % 15).astype(int)
    assert raised(audit(study, rows, "y ~ x + z + law + grown | year + firm", NONE)) == set()


@pytest.mark.parametrize("classes", [[5], [3, 4, 5]], ids=["balanced", "unbalanced"])
@pytest.mark.parametrize("terms", ["(1 | class) + (1 | school)", "(1 | school) + (1 | class)"])
def test_labels_that_repeat_across_parents_are_offered_as_nested_the_right_way_round(study, classes, terms):
    school = D.index // 50
    rows = D.assign(school=school, **{"class": D.index % np.take(classes, school, mode="wrap")})
    rows["y"] += 2 * D.z[school].to_numpy() + D.x[5 * school + rows["class"]].to_numpy()
    (finding,) = found_by("nesting", study, rows, f"y ~ x + z + {terms}", NONE)
    change = patch_for(finding.change, Catalogue()["case"], finding.model)
    assert change["models"]["m"]["formula"] == "y ~ x + z + " + terms.replace("class", "school:class")


def test_a_model_with_instruments_does_not_compete(study):
    rows = D.assign(w=D.x + D.z[::-1].to_numpy() / 10)
    models = {"iv": {"formula": "y ~ z | x ~ w"}, "poor": {"formula": "y ~ x"}}
    results = study.write(rows, models=models).run(until="report")
    assert results.score("rmse", "iv").value < results.score("rmse", "poor").value
    assert "the model “poor” predicts y best" in results.page
    assert "“iv” estimates an effect, and so is not judged" in results.page
    assert "iv" not in set(results.table("comparisons.csv").model)
    alone = study.write(rows, "alone", models={"iv": models["iv"]}).run("alone", until="report")
    assert "“iv” estimates an effect, and so is not judged" in alone.page


@pytest.mark.parametrize(
    ("name", "values", "is_sampling"),
    [
        ("WTMEC2YR", [81528, 14509], True),
        ("sample_weight", [1, 2], True),
        ("weight", [44.2, 15.1], True),
        ("wt", [0.6, 1.4], True),
        ("weight", [3, 12], False),
        ("w", [0.02, 7.5], False),
        ("precision", [44.2, 15.1], False),
    ],
)
def test_sampling_weights_are_told_from_precisions_and_counts(name, values, is_sampling):
    assert looks_like_sampling_weights(pd.Series(values, name=name)) == is_sampling
