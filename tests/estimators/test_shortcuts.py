"""Fits that save work reach the optimum that statsmodels reaches from its own start."""

import numpy as np
import pytest
import statsmodels.api as sm

from estimators.in_memory import BLOCKWISE, FROM_R, RESPONSES, ROWS, close, coefficients, fitted
from heldout.errors import FitError
from heldout.estimators.fitting import fit_model
from heldout.estimators.glm import estimator, start
from heldout.estimators.task import Detail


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
