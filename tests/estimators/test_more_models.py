"""Other links, quasi errors, quantiles, ordinal, zero-inflated, lasso and mixed models: against R, and
whole."""

import json

import numpy as np
import pandas as pd
import pytest

from estimators.in_memory import HERE, INPUTS, ROWS, close, coefficients, fitted, forecasts, means, terms
from heldout.cli import main
from heldout.errors import FitError, HeldoutError
from heldout.jobs import fit as fit_job
from heldout.store.answers import read_answers

FROM_R = json.loads((HERE / "more_from_r.json").read_text())
D = ROWS.assign(
    plot=10 * ROWS.firm + (ROWS.years > 2),
    sparse=(ROWS["count"] + ROWS.wins) * ((ROWS.z < 5) | (ROWS.event == 1)),
)
D["grown"] = D.real + 2 * np.sin(D.firm) + D.x * np.cos(2 * D.firm) + np.cos(3 * D["plot"])
D["kind"] = pd.Categorical(D.kind, ordered=True)
NEW = {"x": [-1, 0.3], "g": ["a", "c"], "z": [2, 8], "years": [1, 2], "firm": [3, 99], "plot": [31, 990]}
QUASI, ZERO, WIDE = {"errors": {"kind": "quasi"}}, {"zero": "~ z", "exposure": "years"}, "~ x + z + g + years"
MODELS = {
    "probit": ("event ~ x + g", "binomial", {"link": "probit"}),
    "cloglog": ("event ~ x + g", "binomial", {"link": "cloglog"}),
    "binomial log": ("event ~ x + g", "binomial", {"link": "log"}),
    "binomial identity": ("event ~ x + g", "binomial", {"link": "identity"}),
    "gaussian log": ("amount ~ x + g", "gaussian", {"link": "log"}),
    "poisson identity": ("wins ~ x + g", "poisson", {"link": "identity"}),
    "quasipoisson": ("amount ~ x + g", "poisson", QUASI),
    "quasibinomial": ("wins ~ x + g", "binomial", QUASI | {"trials": "tries"}),
    "quantile": ("real ~ x + z", "laplace", {"quantile": 0.8}),
    "ordinal": ("kind ~ x + g", "ordinal", {"weights": "w"}),
    "zero poisson": ("sparse ~ x + g", "poisson", ZERO),
    "zero negbin": ("sparse ~ x + g", "negative_binomial", ZERO),
    "tweedie": ("spent ~ x + g", "tweedie", {"power": 1.4, "weights": "w"}),
    "tweedie hc3": ("spent ~ x + g", "tweedie", {"power": 1.4, "weights": "w", "errors": {"kind": "hc3"}}),
    "tweedie power": ("spent ~ x + g", "tweedie", {"exposure": "years"}),
    "beta": ("share ~ x + g", "beta", {"weights": "w"}),
    "lasso gaussian": (f"real {WIDE}", "gaussian", {"lasso": 6}),
    "lasso poisson": (f"count {WIDE}", "poisson", {"lasso": 20}),
    "lasso binomial": (f"event {WIDE}", "binomial", {"lasso": 2}),
    "lasso weights": (f"real {WIDE}", "gaussian", {"lasso": 6, "weights": "w"}),
    "lasso trials": (f"wins {WIDE}", "binomial", {"lasso": 5, "trials": "tries"}),
    "elastic net": (f"count {WIDE}", "poisson", {"lasso": 20, "ridge": 30}),
    "random intercepts": ("grown ~ x + g + (1 | firm)", "gaussian", {}),
    "random slopes": ("grown ~ x + g + (x | firm)", "gaussian", {}),
    "scaled slopes": ("grown ~ x + g + (scale(x) | firm)", "gaussian", {}),
    "nested": ("grown ~ x + g + (1 | firm/plot)", "gaussian", {}),
    "weighted": ("grown ~ x + g + (1 | firm)", "gaussian", {"weights": "w"}),
}
ONLY_AGAINST_R = (
    "cloglog",
    "weighted",
    "tweedie hc3",
    "zero poisson",
    "lasso gaussian",
    "lasso weights",
    "lasso trials",
)
ORDERED = {"columns": {"kind": {"levels": ["u", "v", "w"]}}}


def fit_of(name, rows=D):
    formula, family, keys = MODELS[name]
    return fitted(rows, formula, family=family, **keys)


@pytest.mark.parametrize("name", MODELS)
def test_against_r(name):
    fit = fit_of(name)
    table = coefficients(fit)
    found = {
        **{
            column: table[column].to_numpy
            for column in ("estimate", "std_error", "p_value", "df")
            if column in table
        },
        "term_p": terms(fit).p_value.to_numpy,
        "aic": lambda: [fit.summary.aic],
        "parameters": lambda: list(fit.family.reported_parameters.values()),
        "log_likelihood": lambda: [fit.summary.log_likelihood],
        "predicted": lambda: (
            means(fit, NEW)[..., 1] if len(fit.family.classes) == 2 else means(fit, NEW).ravel()
        ),
        "variances": lambda: sorted(one.variance for one in fit.summary.random.components),
    }
    for key, expected in FROM_R[name].items():
        assert found[key]() == close(
            sorted(expected) if key == "variances" else expected,
            1e-3 if key in ("p_value", "term_p") else 2e-4,
        ), key


@pytest.mark.parametrize("name", [name for name in MODELS if name not in ONLY_AGAINST_R])
@pytest.mark.slow
def test_each_is_whole(study, name):
    formula, family, keys = MODELS[name]
    keys = {key: value for key, value in keys.items() if key != "weights"}
    models = {
        "m": {"formula": formula, "family": family, **keys},
        "less": {"formula": formula.replace("x + ", "", 1), "family": family, **keys},
    }
    questions = {"slope": {"model": "m", "slope": "x"}, "test": {"test": ["less", "m"]}}
    D.drop(columns="firm")[:3].to_csv("new.csv", index=False)
    rows = pd.concat([D.assign(x=D.x + copy / 1000) for copy in range(12 if "link" in keys else 2)])
    results = study.write(
        rows,
        models=models,
        questions=questions,
        cross_validation={"folds": 2},
        predict="new.csv",
        final_fit=True,
        **ORDERED,
    ).run(until="report")
    assert main(["verify"]) == main(["show", "case"]) == 0
    assert results.summary()["converged"] and not results.summary()["cv_failure"]
    assert results.table("scores.csv").query("model == 'm' and split == 'cv'").value.notna().any()
    assert results.table("models/m/effects.csv").average.notna().any()
    predicted = results.table("predictions/new.csv").query("model == 'm'")
    if "low_90" in predicted:
        assert ((predicted.low_90 <= predicted.predicted) & (predicted.predicted < predicted.high_90)).all()
    slope, *_, test = read_answers(results.folder / "answers.csv")
    assert np.isfinite(slope.estimate)
    if "lasso" not in keys:
        assert slope.low < slope.estimate < slope.high
        # With an estimated power the question is a Wald test, and the term test holds the power fixed.
        if name != "tweedie power":
            assert test.p_value == close(results.table("models/m/final_terms.csv").p_value[0], 0.02)
    assert ("times as high for each increase of 1 in x (odds ratio" in results.page) == (
        name in ("quasibinomial", "ordinal", "beta", "lasso binomial")
    )


def test_pairs_in_a_mixed_model_have_satterthwaites_degrees_of_freedom(study):
    results = study.fit(
        D, MODELS["random intercepts"][0], "assess", {"questions": {"q": {"compare": "g", "pairs": "all"}}}
    )
    assert [one.p_value for one in read_answers(results.folder / "answers.csv")] == close(
        FROM_R["mixed pairs"]["p_value"], 1e-3
    )


def test_a_new_group_gets_the_population_and_the_wider_interval():
    fit = fit_of("random intercepts")
    known, new = forecasts(fit, {"x": [0, 0], "g": ["a", "a"], "firm": [3, 99]}).itertuples()
    assert new.predicted == close(coefficients(fit).estimate["Intercept"])
    assert (
        new.high_90 - new.low_90
        > 2 * 1.645 * np.sqrt(sum(FROM_R["random intercepts"]["variances"]))
        > known.high_90 - known.low_90
    )


def test_groups_that_do_not_differ_are_a_fit_on_the_boundary(study):
    rows = D.assign(y=D.real - D.groupby("firm").real.transform("mean"))
    results = study.fit(rows, "y ~ x + (1 | firm)", "report")
    assert results.summary()["random"]["intraclass_correlation"] == 0
    assert "boundary" in results.findings("convergence", ["note"])[0]


def test_a_quantile_is_scored_against_the_constant_one_and_does_not_compete(study):
    models = {
        "mean": {"formula": "real ~ x"},
        "high": {"formula": "real ~ x", "family": "laplace", "quantile": 0.9},
    }
    results = study.write(D, models=models).run(until="report")
    test = results.predictions("high").query("split == 'test'")
    gaps = test.observed - test.predicted
    assert results.score("pinball", "high").value == close(np.maximum(0.9 * gaps, -0.1 * gaps).mean())
    assert results.score("share_below", "high").value == close((gaps <= 0).mean())
    rows = results.table("comparisons.csv").query("model == 'high'")
    assert rows[["other", "metric"]].to_numpy().tolist() == [["baseline_laplace", "pinball"]]


def test_amounts_have_no_log_loss(study):
    results = study.fit(D, "amount ~ x", "report", {"split": {}}, family="poisson", errors={"kind": "hc3"})
    assert "no likelihood" in results.score("log_loss").note and results.summary()["aic"] is None
    with pytest.raises(HeldoutError, match="kind: hc3"):
        study.fit(D, "amount ~ x", family="poisson")


def test_the_lasso_chooses_its_strength_and_shows_its_path(study):
    x = np.random.default_rng(0).normal(size=(150, 20))
    rows = pd.DataFrame(x[:, 1:]).add_prefix("x").assign(y=3 * x[:, 1] + x[:, 0])
    results = study.fit(rows, "y ~ .", "report", lasso="cv")
    table = results.coefficients()
    assert (
        table.estimate["x0"] == close(3, 0.1)
        and (table.estimate == 0).sum() >= 8
        and table.p_value.isna().all()
    )
    assert "The lasso kept" in results.page and (results.folder / "figures/path_m.svg").is_file()


def test_no_excess_zeros_and_separation_give_no_estimate():
    table = coefficients(
        fitted(D.assign(n=D.wins + 1 - (D.index == 0) * (D.wins + 1)), "n ~ 1", family="poisson", zero="~ 1")
    )
    assert list(table.estimate.isna()) == [False, True] and "all the zeros" in table.note.iloc[1]
    top = D.assign(kind=D.kind.mask(D.g == "c", "w"))
    assert list(coefficients(fitted(top, "kind ~ x + g", family="ordinal")).estimate.isna()) == [
        False,
        False,
        True,
        False,
        False,
    ]


def test_a_fit_at_the_end_of_the_range_is_no_fit():
    with pytest.raises(FitError, match="poisson family with robust errors"):
        fitted(D.assign(event=D.event | (D.x > 0.5)), "event ~ x", family="binomial", link="log")


@pytest.mark.parametrize(
    ("formula", "keys", "nearest"),
    [
        ("amount ~ x + (1 | firm)", {"family": "gamma"}, "kind: cluster, column: firm"),
        ("real ~ x + (poly(x, 2) | firm)", {}, "cannot be a random slope"),
        (
            "I(wins / tries) ~ x",
            {"family": "binomial", "trials": "tries"},
            r"round\(I\(wins / tries\) \* tries",
        ),
        ("I(wins / tries) ~ x", {"family": "binomial", "weights": "tries"}, "trials: tries"),
        ("real ~ x + (g | firm)", {}, "firm/g"),
        ("real ~ x + (1 | firm)", {"ridge": 1}, "takes no ridge"),
        ("kind ~ x", {"family": "ordinal"}, "levels"),
        ("event ~ x", {"family": "ordinal"}, "family: binomial"),
        ("kind ~ x", {"family": "categorical", "lasso": 1}, "nearest is ridge"),
        ("real ~ x", {"link": "probit"}, "It has: identity, log"),
        ("real ~ x", QUASI, "hc3"),
        ("real ~ x", {"quantile": 0.9}, "family: laplace"),
        ("count ~ x", {"family": "poisson", "zero": "~ 1", **QUASI}, "negative_binomial"),
    ],
)
def test_what_is_not_supported_names_what_is(study, formula, keys, nearest):
    with pytest.raises(HeldoutError, match=nearest):
        study.fit(ROWS, formula, **keys)


def test_a_slope_that_differs_between_groups_must_be_random(study):
    generator, unit = np.random.default_rng(0), np.repeat(np.arange(20), 10)
    rows = pd.DataFrame({"unit": unit, "x": np.tile(np.arange(10), 20)})
    rows["even"] = 5 * generator.normal(size=20)[unit] + rows.x + generator.normal(size=200)
    rows["uneven"] = rows.even + rows.x * generator.normal(size=20)[unit] / 2
    assert (
        "slope of x differs"
        in study.fit(rows, "uneven ~ x + (1 | unit)", "assess").findings("repeated-rows")[0]
    )
    assert study.fit(rows, "uneven ~ x + (x | unit)", "assess").findings("repeated-rows") == []
    results = study.fit(
        rows, "even ~ x + (1 | unit)", "report", {"group": "unit", "cross_validation": {"folds": 10}}
    )
    assert results.findings("repeated-rows") == results.findings("overfit") == []
    assert "own group's effects" in results.findings("overfit", ["note"])[0]
    assert results.summary()["aic"] is None and "Restricted log-likelihood" in results.page


def test_mild_overdispersion_is_a_note(study):
    counts = np.random.default_rng(0).negative_binomial(10, 10 / 13, 3000)
    results = study.fit({"y": counts, "x": np.arange(3000) % 7}, "y ~ x", "assess", family="poisson")
    assert "1.3 times" in results.findings("overdispersion", ["note"])[0]


def test_the_advice_for_shares_gives_the_fit_of_the_successes():
    rows = D.assign(share=(D.wins / D.tries).round(3))
    fit = fitted(rows, "round(share * tries) ~ x + g", family="binomial", trials="tries", **QUASI)
    assert coefficients(fit).estimate.to_numpy() == close(FROM_R["quasibinomial"]["estimate"])


def test_bursty_counts_are_tested_against_pearsons_dispersion(study):
    models = {
        name: {"formula": formula, "family": "poisson", **QUASI}
        for name, formula in (("m", "y ~ g + x"), ("less", "y ~ x"))
    }
    study.write(
        INPUTS / "bursty_counts.csv",
        models=models,
        split={"by": "none"},
        questions={"q": {"test": ["less", "m"]}},
    )
    results = study.compute()
    # R: anova(glm(y ~ x, quasipoisson), glm(y ~ g + x, quasipoisson), test = "F"), at epsilon 1e-14
    assert results.terms().p_value["g"] == close(0.13070506889)
    assert read_answers(results.folder / "answers.csv")[0].p_value == close(0.13070506889)


@pytest.mark.parametrize(
    "right",
    [
        "C(firm) + x + (1 | firm)",
        "C(firm) * x + (x | firm)",
        "C(firm) + x + (1 | firm/plot)",
        "x + (I(firm > 4) | firm)",
        "h + (1 | h)",
    ],
)
def test_a_variance_that_the_rows_cannot_identify_has_no_estimate(right):
    with pytest.raises(FitError, match="cannot be estimated"):
        fitted(D, f"grown ~ {right}")


def test_a_zero_inflated_negative_binomial_without_overdispersion_is_the_poisson_one():
    rows = pd.read_csv(INPUTS / "zero_no_dispersion.csv")
    fit = fitted(rows, "y ~ g + x", family="negative_binomial", zero="~ 1")
    # R: pscl::zeroinfl(y ~ g + x | 1, dist = "poisson")
    expected = [1.2404426348, -0.1096645889, 0.2073166284, -0.9479761978]
    assert coefficients(fit).estimate.to_numpy() == close(expected, 1e-4)
    assert fit.family.dispersion == 0


@pytest.mark.parametrize("seed", range(25))
def test_a_zero_inflated_negative_binomial_fits_at_least_as_well_as_the_poisson_one(seed):
    generator = np.random.default_rng(seed)
    x = generator.normal(size=200)
    rows = {"x": x, "y": generator.poisson(np.exp(seed % 5 + x / 3)) * (generator.random(200) > 0.3)}
    poisson, wider = (
        fitted(rows, "y ~ x", family=name, zero="~ 1") for name in ("poisson", "negative_binomial")
    )
    assert wider.summary.log_likelihood >= poisson.summary.log_likelihood - 1e-6


@pytest.mark.parametrize(
    ("size", "right", "level", "is_unique"),
    [
        (8, "g", 0.75, False),
        (9, "g", 0.75, True),
        (8, "g", 0.7, True),
        (8, "1", 0.5, False),
        (9, "1", 0.5, True),
        (8, "x", 0.5, True),
    ],
)
def test_a_quantile_that_falls_between_two_rows_is_not_unique(size, right, level, is_unique):
    rows = D.assign(real=D.real + D.index / 1e3).groupby("g").head(size)
    fit = fitted(rows, f"real ~ {right}", family="laplace", quantile=level)
    assert fit.summary.diagnostics.is_unique == is_unique


def test_ties_at_a_quantile_leave_it_unique():
    fit = fitted({"y": [1, 2, 2, 3, 5, 7, 7, 9], "g": list("aaaabbbb")}, "y ~ g", family="laplace")
    assert fit.summary.diagnostics.is_unique


@pytest.mark.parametrize("level", [0.1, 0.5, 0.9])
def test_a_constant_quantile_is_that_of_the_rows_written_out(level):
    fit = fitted(D, "real ~ 1", family="laplace", quantile=level, weights="tries")
    expected = np.quantile(np.repeat(D.real, D.tries), level, method="averaged_inverted_cdf")
    assert coefficients(fit).estimate.iloc[0] == close(expected)
    assert fit.summary.estimator == "sorting"


@pytest.mark.parametrize("split", [{}, {"by": "none"}])
@pytest.mark.parametrize("failing", ["~ 1", ""], ids=["the baseline", "every model"])
def test_a_baseline_that_cannot_be_fitted_leaves_a_report(study, monkeypatch, failing, split):
    real = fit_job.fit_model

    def fail(task, *more):
        if task.model.formula.endswith(failing):
            raise FitError("the search stopped")
        return real(task, *more)

    monkeypatch.setattr(fit_job, "fit_model", fail)
    results = study.fit(D, "real ~ x", "report", {"split": split})
    assert "the search stopped" in results.findings("convergence")[0]
    assert ("its baseline has no score" if failing else "No model could be scored") in results.page
    if failing:
        assert not results.findings("baseline", ["pass"])
        assert main(["show", "case"]) == 0
