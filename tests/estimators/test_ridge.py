"""Each solver against scikit-learn, whose penalties differ from ours only by a constant."""

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from estimators.in_memory import RESPONSES, ROWS, close, coefficients, fitted, means
from heldout.estimators.penalised import quasi_newton
from heldout.estimators.penalised import ridge as ridge_fits
from heldout.prepare.splitting import folds

STRENGTH = 3.0


def reference(family, design, y, weights, intercept=True):
    newton = {"solver": "newton-cholesky", "tol": 1e-12, "fit_intercept": intercept}
    if family == "gaussian":
        model = Ridge(STRENGTH, fit_intercept=intercept)
    elif family == "poisson":
        model = PoissonRegressor(alpha=STRENGTH / weights.sum(), **newton)
    else:
        model = LogisticRegression(C=1 / STRENGTH, **newton)
    model.fit(design, y, sample_weight=weights)
    return np.atleast_2d(model.coef_), getattr(model, "predict_proba", model.predict)(design)


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("solver", ["newton", "wide", "dense", "wide dense", "sparse", "single precision"])
@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "categorical"])
def test_against_scikit_learn(family, solver, standardize, monkeypatch):
    iterative = solver not in ("newton", "wide")
    if iterative:
        monkeypatch.setattr(ridge_fits, "MOST_NEWTON_PARAMETERS", 0)
    if solver == "single precision":
        monkeypatch.setattr(quasi_newton, "SINGLE_PRECISION_ABOVE", 0)
    generator, width = np.random.default_rng(0), 90 if "wide" in solver else 6
    names = [f"p{index:02}" for index in range(width)]
    design = pd.DataFrame(generator.normal(2, np.linspace(0.3, 3, width), (len(ROWS), width)), columns=names)
    rows, right = pd.concat([ROWS, design], axis=1), "starts_with('p')"
    if solver == "sparse":
        design = design > 2
        rows, right = (
            ROWS.assign(text=[" ".join(design.columns[row]) for row in design.values]),
            "words(text, 6)",
        )
    penalty = {"strength": STRENGTH, "standardize": standardize}
    fit = fitted(rows, f"{RESPONSES[family]} ~ {right}", family=family, weights="w", ridge=penalty)
    design = design[[name.removeprefix("text[").removesuffix("]") for name in fit.encoding.column_names[1:]]]
    scale = design.std(ddof=0).to_numpy() if standardize else 1.0
    slopes, predicted = reference(family, design / scale, ROWS[RESPONSES[family]], ROWS.w)
    tolerance = 1e-3 if iterative else 1e-6
    assert fit.summary.estimator == ("ridge by L-BFGS" if iterative else "ridge by Newton")
    assert close(slopes / scale, tolerance, tolerance) == fit.coefficients.values[1:].T
    assert means(fit, rows) == close(predicted, tolerance, tolerance)


def test_without_an_intercept_the_unit_of_a_column_does_not_stop_the_search():
    penalty = {"strength": STRENGTH * 1e18, "standardize": False}
    fit = fitted(ROWS.assign(x=ROWS.x * 1e9), "count ~ 0 + x", family="poisson", ridge=penalty)
    slopes, _ = reference("poisson", ROWS[["x"]], ROWS["count"], np.ones(len(ROWS)), intercept=False)
    assert fit.coefficients.values * 1e9 == close(slopes)


def test_exposure_and_trials_satisfy_the_penalised_score_equations():
    penalty, design = {"strength": STRENGTH, "standardize": False}, np.column_stack([ROWS.x * 0 + 1, ROWS.x])
    rate = fitted(ROWS, "count ~ x", family="poisson", exposure="years", ridge=penalty).coefficients.values[
        :, 0
    ]
    odds = fitted(ROWS, "wins ~ x", family="binomial", trials="tries", ridge=penalty).coefficients.values[
        :, 0
    ]
    assert design.T @ (ROWS["count"] - ROWS.years * np.exp(design @ rate)) == close(
        [0, STRENGTH * rate[1]], abs=1e-7
    )
    residuals = ROWS.wins - ROWS.tries * special.expit(design @ odds)
    assert design.T @ residuals == close([0, STRENGTH * odds[1]], abs=1e-7)


def test_penalised_estimates_have_no_tests_and_a_constant_stays_at_0():
    table = coefficients(fitted(ROWS.assign(same=0.1), "real ~ x + same", ridge=1.0))
    assert table.p_value.isna().all() and table.note["x"].startswith("penalised")
    assert table.estimate["same"] == 0


def test_cross_validation_standardises_within_each_fold():
    strengths = [300.0, 10.0, 0.1]
    fit = fitted(ROWS, "real ~ x + z + amount", ridge={"candidates": strengths})
    design, squares = ROWS[["x", "z", "amount"]], np.zeros(3)
    for inside, held in folds(fit.task.spec, fit.training, 5, 0):
        for index, strength in enumerate(strengths):
            model = make_pipeline(StandardScaler(), Ridge(strength)).fit(design[inside], ROWS.real[inside])
            squares[index] += ((model.predict(design[held]) - ROWS.real[held]) ** 2).sum()
    assert fit.summary.ridge.cross_validation.deviances == close(squares / len(ROWS))
    assert fit.summary.ridge.strength == strengths[squares.argmin()]
