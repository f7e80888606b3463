"""A change of unit changes no conclusion, under any estimator."""

import numpy as np
import pandas as pd
import pytest

from estimators.in_memory import BLOCKWISE, ROWS, close, coefficients, effects, fitted, terms
from heldout.inference.predictions import predictions_of

D = ROWS.assign(
    grown=ROWS.real + 2 * np.sin(ROWS.firm) + ROWS.x * np.cos(2 * ROWS.firm),
    sparse=(ROWS["count"] + ROWS.wins) * ((ROWS.z < 5) | (ROWS.event == 1)),
)
QUASI = {"errors": {"kind": "quasi"}}
HC3 = {"errors": {"kind": "hc3"}}
CLUSTER = {"errors": {"kind": "cluster", "column": "firm"}}
CONTINUOUS = [
    ("real ~ x + g", {}),
    ("real ~ x + g", {"path": BLOCKWISE, **CLUSTER}),
    ("real ~ x + g", {"family": "laplace"}),
    ("real ~ x + g", {"family": "laplace", "quantile": 0.8}),
    ("amount ~ x + g", {"link": "log"}),
    ("amount ~ x + g", {"link": "log", "path": BLOCKWISE}),
    ("amount ~ x + g", {"family": "lognormal"}),
    ("amount ~ x + g", {"family": "gamma"}),
    ("amount ~ x + g", {"family": "gamma", "link": "identity"}),
    ("amount ~ x + g", {"family": "gamma", "path": BLOCKWISE, **HC3}),
    ("spent ~ x + g", {"family": "poisson", **QUASI}),
    ("spent ~ x + g", {"family": "poisson", **HC3}),
    ("spent ~ x + g", {"family": "tweedie"}),
    ("spent ~ x + g", {"family": "tweedie", "power": 1.7, "path": BLOCKWISE}),
    ("grown ~ x + g + (1 | firm)", {}),
    ("grown ~ x + g + (x | firm)", {}),
    ("amount ~ x + g + (1 | firm)", {"family": "lognormal"}),
]
FREE_DISPERSION = [*CONTINUOUS, ("wins ~ x + g", {"family": "binomial", "trials": "tries", **QUASI})]
EVERY_ESTIMATOR = [
    *FREE_DISPERSION,
    ("count ~ x + g", {"family": "negative_binomial"}),
    ("event ~ x + g", {"family": "binomial", "link": "probit"}),
    ("share ~ x + g", {"family": "beta"}),
    ("kind ~ x + g", {"family": "categorical"}),
    ("kind ~ x + g", {"family": "ordinal"}),
    ("sparse ~ x + g", {"family": "negative_binomial", "zero": "~ x"}),
]
USUAL_FITS = {}
factors = pytest.mark.parametrize("factor", [1e-9, 1e9])


def usual_fit(formula, keys, **more):
    """Both factors are set against one fit."""
    key = (formula, str(keys), str(more))
    if key not in USUAL_FITS:
        USUAL_FITS[key] = fitted(D, formula, **keys, **more)
    return USUAL_FITS[key]


def p_values(fit):
    return np.append(coefficients(fit).p_value.drop("Intercept", errors="ignore"), terms(fit).p_value)


def predictions(fit):
    table = pd.concat(predictions_of(fit.task.spec, fit.model, fit.training))
    return table[["predicted", "low_90", "high_90", "quantile_residual"]].to_numpy()


@factors
@pytest.mark.parametrize(
    ("formula", "keys"),
    [*FREE_DISPERSION, ("real ~ x + g", {"ridge": "cv"}), ("real ~ x + g", {"lasso": "cv"})],
    ids=str,
)
def test_the_unit_of_weights_that_divide_a_dispersion(formula, keys, factor):
    usual = usual_fit(formula, keys, weights="w")
    other = fitted(D.assign(w=D.w * factor), formula, weights="w", **keys)
    assert coefficients(other).estimate.to_numpy() == close(coefficients(usual).estimate, 1e-4, 1e-7)
    assert p_values(other) == close(p_values(usual), 1e-3)
    assert predictions(other) == close(predictions(usual), 1e-4, 1e-5)
    columns = ["mean", "low_90", "average", "average_high"]
    assert effects(other)[columns].to_numpy() == close(effects(usual)[columns], 1e-3, 1e-5)
    if usual.summary.random:
        share = usual.summary.random.intraclass_correlation
        assert other.summary.random.intraclass_correlation == close(share, 1e-4, 1e-8)


@factors
@pytest.mark.parametrize(("formula", "keys"), EVERY_ESTIMATOR, ids=str)
def test_the_unit_of_a_predictor(formula, keys, factor):
    usual = usual_fit(formula, keys, weights="w")
    other = fitted(D.assign(x=D.x * factor), formula, weights="w", **keys)
    assert p_values(other) == close(p_values(usual), 1e-3)


@factors
@pytest.mark.parametrize(("formula", "keys"), CONTINUOUS, ids=str)
def test_the_unit_of_a_continuous_response(formula, keys, factor):
    response = formula.split()[0]
    scaled = D.assign(**{response: D[response] * factor * np.pi})
    usual = usual_fit(formula, keys)
    other = fitted(scaled, formula, **keys)
    assert p_values(other) == close(p_values(usual), 1e-3)
