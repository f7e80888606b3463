"""Fits that save work reach the optimum that statsmodels reaches from its own start."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.optimize import linprog

from estimators.in_memory import BLOCKWISE, FROM_R, RESPONSES, ROWS, close, coefficients, fitted, terms
from heldout.design.cells import Cells
from heldout.design.matrix import DesignMatrix
from heldout.errors import FitError
from heldout.estimators.fitting import fit_model
from heldout.estimators.glm import estimator, quantile, start
from heldout.estimators.task import Detail
from heldout.families import Observed
from heldout.families.counts import Poisson


@pytest.mark.parametrize("family", ["gaussian", "gamma", "poisson", "negative_binomial", "binomial"])
def test_only_a_reported_fit_goes_on_to_statsmodels(family):
    reported = fitted(ROWS, f"{RESPONSES[family]} ~ x + g", family=family)
    fold = fit_model(reported.task, reported.training, Detail.INTERVALS)
    assert (reported.summary.estimator, fold.summary.estimator) == ("statsmodels", "Newton")
    assert fold.coefficients.values[:, 0] == close(FROM_R[family]["estimate"])
    if not fold.family.classes:
        errors = np.linalg.norm(fold.scaling.to_user(fold.predictive_covariance.cholesky[0]), axis=1)
        assert errors == close(FROM_R[family]["classical"], 1e-5)


def test_a_separated_fold_stops_where_a_reported_fit_does():
    reported = fitted(ROWS.assign(event=ROWS.event * (ROWS.g != "c")), "event ~ x + g", family="binomial")
    fold = fit_model(reported.task, reported.training, Detail.PREDICTIONS)
    assert fold.summary.separation
    assert (fold.coefficients.values == reported.coefficients.values).all()


@pytest.mark.parametrize(
    "family", ["gaussian", "lognormal", "gamma", "poisson", "negative_binomial", "binomial", "categorical"]
)
def test_statsmodels_makes_a_reported_fit_without_our_optimiser(monkeypatch, family):
    def fail(*_):
        raise FitError("no step lowers the loss")

    for module in (estimator, start):
        monkeypatch.setattr(module, "minimise", fail)
    fit = fitted(ROWS, f"{RESPONSES[family]} ~ x + g", family=family)
    assert (fit.summary.estimator, fit.summary.covariance_by) == ("statsmodels", "statsmodels")
    assert coefficients(fit).estimate.to_numpy() == close(FROM_R[family]["estimate"], 1e-5)


def test_classes_get_a_pilot_from_fewer_rows(monkeypatch):
    generator = np.random.default_rng(0)
    x = generator.normal(size=600)
    kind = (np.outer(x, [0, 1, -1, 2]) + generator.gumbel(size=(600, 4))).argmax(axis=1)
    strides, minimise = [], start.minimise

    def noted(likelihood, values):
        strides.append(likelihood.blocks[0].step)
        return minimise(likelihood, values)

    monkeypatch.setattr(start, "PILOT_ROWS", 600)
    monkeypatch.setattr(start, "minimise", noted)
    fit = fitted({"x": x, "kind": np.array(list("abcd"))[kind]}, "kind ~ x", BLOCKWISE, family="categorical")
    assert strides == [3]
    assert fit.coefficients.values == close(sm.MNLogit(kind, sm.add_constant(x)).fit(disp=False).params)


def test_sums_by_cell_give_the_fit_and_the_robust_errors_of_the_whole_matrix(monkeypatch):
    monkeypatch.setattr("heldout.design.cells.ROWS_A_BLOCK", 700)
    generator = np.random.default_rng(0)
    rows = pd.DataFrame({name: generator.choice(list("abcde"), 2000) for name in "gh"})
    rows["x"] = generator.normal(50, 3, len(rows))
    rows["count"] = generator.poisson(np.exp((rows.x - 50) / 5 + (rows.g == "b")))
    formula = "count ~ x + g * h"
    fit = fitted(rows, formula, BLOCKWISE, family="poisson", errors={"kind": "hc1"})
    assert Cells.of(DesignMatrix.at(fit.encoding, rows), fit.scaling)
    expected = sm.GLM.from_formula(formula, rows, family=sm.families.Poisson()).fit(cov_type="HC0")
    names = expected.params.index.str.replace("T.", "")
    found = coefficients(fit).loc[names]
    assert found.estimate.to_numpy() == close(expected.params)
    assert found.std_error.to_numpy() == close(expected.bse * np.sqrt(len(rows) / expected.df_resid))


@pytest.mark.parametrize("level", [0.02, 0.5, 0.9])
@pytest.mark.parametrize("step", [1, 1000])
@pytest.mark.parametrize("digits", [0, 6])
def test_a_quantile_of_the_nearest_rows_has_the_least_loss_of_all_rows(monkeypatch, level, step, digits):
    monkeypatch.setattr(quantile, "MANY_ROWS", 100)
    monkeypatch.setattr(quantile, "SMALL_STEP", step)
    generator = np.random.default_rng(0)
    rows = pd.DataFrame({"x": generator.exponential(size=1500).round(digits), "rare": np.arange(1500) < 4})
    rows["rare"] = rows.rare.astype(float)
    rows["y"] = (rows.x + 9 * rows.rare + (1 + rows.x) * generator.standard_t(2, len(rows))).round(digits)
    design = sm.add_constant(rows[["x", "rare"]]).to_numpy()
    # By duality, the least loss is the greatest y′d with X′d = 0 and d between level − 1 and level.
    least = -linprog(-rows.y, A_eq=design.T, b_eq=np.zeros(3), bounds=(level - 1, level)).fun
    fit = fitted(rows, "y ~ x + rare", family="laplace", quantile=level)
    residuals = rows.y - design @ fit.coefficients.values[:, 0]
    assert residuals @ (level - (residuals < 0)) == close(least, 1e-9)


@pytest.mark.parametrize("level", [0.05, 0.95])
def test_many_rows_look_up_the_poisson_quantiles_of_scipy(level):
    means = np.append(np.geomspace(1e-4, 300, 5000), np.nan)
    found = Poisson("log").quantile(level, np.log(means), Observed.of(np.zeros(len(means))))
    np.testing.assert_array_equal(found, stats.poisson.ppf(level, means))


@pytest.mark.parametrize("effect", [0, 0.05, 1.5])
def test_a_refit_that_ends_early_gives_the_statistic_to_nine_digits(effect):
    x, z = np.random.default_rng(0).normal(size=(2, 5000))
    y = np.random.default_rng(1).poisson(np.exp(3 + effect * x + z / 2))
    larger, smaller = (
        sm.GLM(y, sm.add_constant(columns), sm.families.Poisson()).fit(tol=1e-13).deviance
        for columns in (np.column_stack([x, z]), z)
    )
    fit = fitted({"x": x, "z": z, "y": y}, "y ~ x + z", family="poisson")
    assert terms(fit).statistic["x"] == close(smaller - larger, 1e-9, 1e-9)
