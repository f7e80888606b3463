"""Every family, with weights, exposure, trials and each kind of error, against R (see from_r.R)."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from scipy import special, stats

from estimators.in_memory import (
    BLOCKWISE,
    FROM_R,
    RESPONSES,
    ROWS,
    both_paths,
    close,
    coefficients,
    fitted,
    forecasts,
    means,
    summary_of,
    terms,
)
from heldout import blocks
from heldout.design.matrix import DesignMatrix

NEW = {"x": [-1, 0.3, 4], "z": [-2, 5, 12], "g": list("abc"), "h": list("qpq"), "years": [1, 2, 3]}
ERRORS = {"hc3": {}, "cluster": {"column": "firm"}, "hac": {"lags": 3}}
MODELS = [name for name in FROM_R if "~" not in name and "categorical" not in name]
FORMULAS = [name for name in FROM_R if "~" in name]


@pytest.fixture(autouse=True)
def _several_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "MOST_ROWS", 25)


def fit_of(name, path, **more):
    family, *roles = name.split()
    model = {role: {"weights": "w", "exposure": "years"}[role] for role in roles}
    if family == "trials":
        return fitted(ROWS, "wins ~ x + g", path, family="binomial", trials="tries", **model, **more)
    return fitted(ROWS, f"{RESPONSES[family]} ~ x + g", path, family=family, **model, **more)


@both_paths
@pytest.mark.parametrize("name", MODELS)
def test_estimates_and_classical_tests(name, path):
    fit, expected = fit_of(name, path), FROM_R[name]
    table, summary = coefficients(fit), summary_of(fit)
    assert fit.summary.estimator == ("blockwise" if path == BLOCKWISE else "statsmodels")
    assert table.estimate.to_numpy() == close(expected["estimate"], abs=1e-7)
    assert table.std_error.to_numpy() == close(expected["classical"])
    assert table.p_value.to_numpy() == close(expected["p_value"], 1e-5)
    assert terms(fit).p_value.to_numpy() == close(expected["term_p"], 1e-5)
    assert [summary["deviance"]] == close(expected["deviance"])
    assert [summary["diagnostics"]["largest_cooks_distance"]] == close(expected["cook"], 1e-5)
    if "gaussian" in name:
        assert [summary["adjusted_r2"]] == close(expected["adjusted_r2"])
    # R's gamma AIC is not at the maximum, and its lognormal one is that of log(amount).
    # It also rounds a binomial's weights.
    if "gamma" not in name and name != "binomial weights":
        jacobian = 2 * np.log(ROWS.amount).sum() * ("lognormal" in name)
        assert [summary["aic"] - jacobian] == close(expected["aic"])


@both_paths
def test_hc1_is_that_of_statsmodels(path):
    fit = fitted(ROWS, "real ~ x + z", path, weights="w", errors={"kind": "hc1"})
    expected = smf.wls("real ~ x + z", ROWS, weights=ROWS.w).fit(cov_type="HC1")
    assert coefficients(fit).std_error.to_numpy() == close(expected.bse)


@both_paths
@pytest.mark.parametrize("name", MODELS)
def test_robust_errors(name, path):
    for kind, setting in ERRORS.items():
        fit = fit_of(name, path, errors={"kind": kind, **setting})
        table = coefficients(fit)
        assert table.std_error.to_numpy() == close(FROM_R[name][kind], 1e-5), kind
        if kind == "cluster":
            assert table.p_value.to_numpy() == close(2 * stats.t.sf(table.statistic.abs(), 9 - 1))
        if kind == "hc3":
            wald = terms(fit).loc["g"]
            assert wald.test == "Wald"
            assert [wald.statistic * (2 if fit.family.has_free_dispersion else 1)] == close(
                FROM_R[name]["wald_hc3"], 1e-5
            )


@pytest.mark.parametrize("name", [name for name in MODELS if "lognormal" not in name])
def test_the_band_of_the_mean(name):
    fit = fit_of(name, BLOCKWISE)
    link, error = np.array(FROM_R[name]["link"]), np.array(FROM_R[name]["link_se"])
    margin = error * (stats.t(68) if name.split()[0] in ("gaussian", "gamma") else stats.norm).ppf(0.975)
    inverse = {"identity": np.asarray, "log": np.exp, "logit": special.expit}[fit.family.link.name]
    names = (
        ["probability[1]", "low[1]", "high[1]"]
        if fit.family.classes
        else ["predicted", "mean_low", "mean_high"]
    )
    assert (
        close(inverse([link, link - margin, link + margin]), 1e-5) == forecasts(fit, NEW)[names].to_numpy().T
    )


@both_paths
@pytest.mark.parametrize("errors", ["classical", "hc3"])
@pytest.mark.parametrize("name", [name for name in MODELS if name.startswith(("gaussian", "lognormal"))])
def test_prediction_intervals_are_those_of_predict_lm(name, errors, path):
    ends = (
        forecasts(fit_of(name, path, errors={"kind": errors}), NEW)[["low_90", "high_90"]].to_numpy().ravel()
    )
    assert (np.log(ends) if "lognormal" in name else ends) == close(FROM_R[name]["interval"])


@both_paths
@pytest.mark.parametrize("name", FORMULAS)
def test_formulas_give_the_columns_tests_and_extrapolations_of_r(name, path):
    family, right = name.split(" ~ ")
    fit, expected = fitted(ROWS, f"{RESPONSES[family]} ~ {right}", path, family=family), FROM_R[name]
    # R lists main effects first, whatever the formula's order.
    table = coefficients(fit).loc[fit.encoding.column_names]
    assert table.estimate.to_numpy() == close(expected["estimate"], abs=1e-8)
    assert table.std_error.to_numpy() == close(expected["classical"], 1e-5)
    tests = terms(fit).loc[[term.name for term in fit.encoding.terms]].dropna(subset="df")
    assert list(tests.df) == expected["term_df"]
    assert tests.p_value.to_numpy(float) == close(expected["term_p"], 1e-5)
    predicted = means(fit, NEW | {"w": [1, 2, 3], "tries": [4, 5, 6]})
    assert (np.log(predicted) if family == "poisson" else predicted) == close(expected["link"])


@both_paths
@pytest.mark.parametrize("name", ["categorical", "categorical weights"])
def test_categorical(name, path):
    fit, expected = fit_of(name, path), FROM_R[name]
    table = coefficients(fit)
    assert list(table["class"]) == ["v"] * 4 + ["w"] * 4
    assert table.estimate.to_numpy() == close(expected["estimate"], abs=1e-6)
    assert table.std_error.to_numpy() == close(expected["classical"])
    assert terms(fit).statistic.to_numpy() == close(expected["term_lr"])
    assert list(terms(fit).df) == [2, 4]
    assert [summary_of(fit)["aic"]] == close(expected["aic"])
    assert means(fit, NEW).ravel() == close(expected["probabilities"], 1e-5)


@pytest.mark.parametrize("kind", ERRORS)
def test_categorical_with_two_classes_has_the_binomial_robust_errors(kind):
    fit = fitted(ROWS, "event ~ x + g", family="categorical", errors={"kind": kind, **ERRORS[kind]})
    assert coefficients(fit).std_error.to_numpy() == close(FROM_R["binomial"][kind], 1e-5)


def test_hac_lags_count_rows_in_time_order():
    timed = ROWS.assign(day=np.datetime64("2024-01-01") + np.arange(len(ROWS))).sample(frac=1, random_state=0)
    fit = fitted(timed, "real ~ x + g", dataset={"time": "day"}, errors={"kind": "hac", "lags": 3})
    assert coefficients(fit).std_error.to_numpy() == close(FROM_R["gaussian"]["hac"])


@pytest.mark.parametrize("family", [name for name in RESPONSES if name not in ("laplace", "ordinal")])
def test_threads_change_no_bit(family, monkeypatch):
    tables = []
    for threads in ("1", "2"):
        monkeypatch.setenv(blocks.THREADS_VARIABLE, threads)
        fit = fit_of(f"{family} weights", BLOCKWISE, errors={"kind": "hc3"})
        assert len(DesignMatrix.of(fit.encoding, fit.training).blocks) == 3
        tables.append(coefficients(fit))
    assert tables[0].equals(tables[1])
