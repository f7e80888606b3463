"""Mixed GLMs, absorbed effects and instruments, against R (see groups_from_r.R)."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import integrate, special, stats

import heldout
from estimators.in_memory import close, coefficients, fitted, forecasts, summary_of, terms
from heldout.errors import FitError
from heldout.inference.predictions import predictions_of

ROWS = pd.read_csv(Path(__file__).with_name("groups_from_r.csv"))
FROM_R = json.loads(Path(__file__).with_name("groups_from_r.json").read_text())
SHARES = {"family": "binomial", "trials": "tries"}
RATES = {"family": "poisson", "exposure": "tries"}
BY_FIRM = {"errors": {"kind": "cluster", "column": "firm"}}
HC1 = {"errors": {"kind": "hc1"}}
MIXED = {
    "intercept": ("event ~ x + arm + (1 | firm)", {"family": "binomial"}),
    "slope": ("wins ~ x + arm + (x | firm)", SHARES),
    "uncorrelated": ("wins ~ x + arm + (1 | firm) + (0 + x | firm)", SHARES),
    "nested": ("count ~ x + arm + (1 | region/branch)", RATES),
    "weighted": ("count ~ x + arm + (1 | firm)", {"family": "poisson", "weights": "w"}),
    "crossed": ("count ~ x + arm + (x | firm) + (1 | year)", RATES | {"family": "negative_binomial"}),
    "linear": ("y ~ x + arm + (x | firm) + (1 | year)", {}),
}
EXACT = {
    "absorbed": ("y ~ x + arm | firm + year", {"weights": "w"}),
    "absorbed_hc1": ("y ~ x + arm | year + firm", {"weights": "w"} | HC1),
    "absorbed_clustered": ("y ~ x + arm | year + firm", {"weights": "w"} | BY_FIRM),
    "absorbed_cells": ("y ~ x + arm | firm + region:year", {}),
    "absorbed_poisson": ("count ~ x + arm | firm + year", RATES),
    "two_way_logistic": (
        "event ~ x",
        {"family": "binomial", "errors": {"kind": "cluster", "column": ["firm", "year"]}},
    ),
    "instruments": ("y ~ x | p ~ z1 + z2", {}),
    "instruments_hc1": ("y ~ x | p ~ z1 + z2", HC1),
    "instruments_absorbed": ("y ~ x | firm | p ~ z1", BY_FIRM),
    "two_endogenous": ("y ~ x | p + q ~ z1 + z2 + z3", {"weights": "w"}),
}


def fit_of(name, rows=ROWS):
    formula, keys = (MIXED | EXACT)[name]
    return fitted(rows, formula, **keys)


@pytest.mark.parametrize("name", MIXED)
def test_mixed_models_are_those_of_glmmtmb_and_lmer(name):
    fit = fit_of(name)
    expected = FROM_R[name]
    table = coefficients(fit)
    assert table.estimate.tolist() == close(expected["estimate"], 1e-3, 1e-4)
    assert table.std_error.tolist() == close(expected["std_error"], 1e-3)
    assert fit.summary.log_likelihood == close(expected["log_likelihood"], 1e-7)
    variances = sorted(effect.variance for effect in fit.summary.random.components if effect.grouping)
    assert variances == close(np.atleast_1d(expected["variances"]), 2e-3)
    if "p_value" in expected:
        assert table.p_value.tolist() == close(expected["p_value"], 1e-2)


@pytest.mark.parametrize("name", EXACT)
def test_absorbed_effects_instruments_and_two_way_clusters_are_those_of_r(name):
    fit = fit_of(name)
    expected = FROM_R[name]
    table = coefficients(fit)
    assert table.estimate.tolist() == close(expected["estimate"])
    assert table.std_error.tolist() == close(expected["std_error"], 1e-5)
    if "arm" in expected:
        assert terms(fit).p_value["arm"] == close(expected["arm"], 1e-5)
    if "f" in expected:
        assert fit.summary.instruments.first_stages[0].f_statistic == close(expected["f"])
    if "overidentification" in expected:
        assert fit.summary.instruments.overidentification.statistic == close(expected["overidentification"])


def test_the_first_stage_is_in_the_units_of_its_columns():
    (stage,) = fit_of("instruments").summary.instruments.first_stages
    assert [row.estimate for row in stage.coefficients] == close(FROM_R["first_stage"]["estimate"])
    assert [row.std_error for row in stage.coefficients] == close(FROM_R["first_stage"]["std_error"])


def test_a_mean_is_averaged_over_the_population_and_an_odds_ratio_is_for_a_given_group():
    fit = heldout.fit(MIXED["intercept"][0], ROWS, family="binomial")
    mean = fit.ask(means="arm").set_index("level").loc["b"]
    assert [mean.estimate, mean.std_error] == close(FROM_R["population"], 1e-3)
    ratio = fit.ask(compare="arm", as_="odds_ratio").estimate[0]
    assert ratio == close(np.exp(FROM_R["intercept"]["estimate"][2]), 1e-3)


@pytest.mark.parametrize("family", ["binomial", "poisson", "negative_binomial"])
def test_a_row_of_a_new_group_is_scored_by_integrating_over_the_random_effect(family):
    response = "wins" if family == "binomial" else "count"
    keys = SHARES if family == "binomial" else {"family": family}
    fit = fitted(ROWS, f"{response} ~ x + (1 | firm)", **keys)
    intercept, slope = coefficients(fit).estimate
    sd = fit.summary.random.components[0].variance ** 0.5
    rows = fit.training.take(np.argsort(ROWS[response].to_numpy())[[0, 180, -1]])
    rows.frame["firm"] = 999
    (predicted,) = predictions_of(fit.task.spec, fit.model, rows)

    def density(z, row):
        eta = intercept + slope * row.x + sd * z
        if family == "binomial":
            return stats.binom.pmf(row.wins, row.tries, special.expit(eta)) * stats.norm.pdf(z)
        if family == "poisson":
            return stats.poisson.pmf(row["count"], np.exp(eta)) * stats.norm.pdf(z)
        size = 1 / fit.family.dispersion
        return stats.nbinom.pmf(row["count"], size, size / (size + np.exp(eta))) * stats.norm.pdf(z)

    z = np.linspace(-8, 8, 4001)
    expected = [integrate.simpson(density(z, row), x=z) for _, row in rows.frame.iterrows()]
    assert predicted.log_likelihood.tolist() == close(np.log(expected), 1e-4)


def test_groups_that_do_not_differ_lie_on_the_boundary_and_give_the_plain_fit():
    rows = pd.concat([ROWS.head(40).assign(firm=firm) for firm in range(8)])
    mixed = fitted(rows, "event ~ x + (1 | firm)", family="binomial")
    plain = coefficients(fitted(rows, "event ~ x", family="binomial"))
    assert mixed.summary.random.on_boundary
    assert coefficients(mixed).std_error.tolist() == close(plain.std_error, 1e-4)


def test_a_separated_level_of_a_mixed_model_leaves_the_other_estimates_alone():
    rows = ROWS.assign(event=ROWS.event * (ROWS.arm != "c"))
    table = coefficients(fit_of("intercept", rows))
    expected = coefficients(fit_of("intercept", rows[rows.arm != "c"]))
    assert table.estimate.tolist() == close([*expected.estimate, None], 1e-3)
    assert table.std_error.tolist() == close([*expected.std_error, None], 1e-3)


def test_absorbed_effects_predict_as_dummies_do_and_say_why_a_new_level_has_no_prediction():
    fit = fit_of("absorbed")
    assert fit.summary.absorbed.within_r2 == close(FROM_R["absorbed"]["within_r2"])
    predicted = forecasts(fit, ROWS.head(4).assign(year=[*ROWS.year[:3], 11]))
    assert predicted.predicted.tolist() == close([*FROM_R["absorbed"]["predicted"], None])
    assert predicted.note[3] == "no prediction: the fit has no effect for its level of year"


def test_singletons_and_groups_of_zeros_are_counted_and_change_nothing():
    zeros = ROWS.head(5).assign(firm=41, count=0)
    # The second is alone only once the first has gone.
    singletons = ROWS.head(2).assign(firm=42, year=[11, 1], count=3)
    plain, padded = (
        fitted(rows, "count ~ x | firm + year", **RATES, **BY_FIRM)
        for rows in (ROWS, pd.concat([ROWS, zeros, singletons]))
    )
    summary = summary_of(padded)
    assert (summary["n"], summary["clusters"]) == (len(ROWS), 40)
    assert (summary["absorbed"]["singletons"], summary["absorbed"]["rows_of_zeros"]) == (2, 5)
    assert coefficients(padded).std_error.tolist() == close(coefficients(plain).std_error)


def test_a_predictor_that_the_effects_absorb_is_named_and_changes_nothing():
    rows = ROWS.assign(size=np.sqrt(ROWS.firm) + ROWS.year**2)
    fit = heldout.fit("y ~ size + x + arm | firm + year", rows, weights="w")
    assert fit.coefficients.estimate.tolist() == close([None, *FROM_R["absorbed"]["estimate"]])
    assert fit.coefficients.std_error.tolist() == close([None, *FROM_R["absorbed"]["std_error"]])
    assert "no estimate for size" in fit.findings.query("check == 'aliased'").message.item()


@pytest.mark.parametrize(
    ("formula", "keys", "message"),
    [
        ("y ~ x | p + q ~ z1", {}, "too few instruments: 1 instrument for 2 endogenous columns"),
        ("y ~ x | firm | p ~ region", {}, "leave nothing of region"),
        ("y ~ x | p ~ x", {}, "already its own instrument"),
        ("y ~ x + p | p ~ z1", {}, '"p" is endogenous'),
        ("y ~ x | z1", {}, "it is a measurement"),
        ("y ~ x + p | x + z1", {}, "For instruments, write y ~ x | d ~ z"),
        ("y ~ region | firm", {}, "leaves nothing to estimate"),
        ("y ~ x | firm", {"errors": {"kind": "hc3"}}, "Use kind: hc1"),
        ("event ~ x | firm", {"family": "binomial"}, "strata(column)"),
        ("event ~ C(firm) + (1 | firm)", {"family": "binomial"}, "cannot be estimated"),
        ("y ~ x", {"errors": {"kind": "cluster", "column": ["firm", "firm"]}}, "two different columns"),
    ],
)
def test_a_model_that_cannot_be_fitted_says_why(formula, keys, message):
    with pytest.raises((heldout.HeldoutError, FitError, ValueError), match=re.escape(message)):
        fitted(ROWS, formula, **keys)


@pytest.mark.parametrize(
    "terms",
    ["treated * post | firm + year", "treated:post | firm + year", "treated:post + C(firm) + C(year)"],
)
def test_a_difference_in_differences_is_a_contrast_and_its_columns_alone_have_no_answer(terms):
    rows = ROWS.assign(treated=(ROWS.firm > 20).astype(int), post=(ROWS.year > 5).astype(int))
    fit = heldout.fit(f"y ~ {terms}", rows, group="firm")
    expected = smf.ols("y ~ treated:post + C(firm) + C(year)", rows).fit().params["treated:post"]
    sides = {"1": 1, "0": -1}
    assert fit.ask(contrast={"treated": sides, "post": sides}).estimate.item() == close(expected)
    alone = fit.ask(compare="treated").iloc[0]
    assert np.isnan(alone.estimate) and "constant within the levels of firm" in alone.note
    assert "the fitted mean" not in repr(fit)
    assert "warn" not in set(fit.findings.query("check == 'aliased'").severity)
