"""The paths for thousands of columns or many classes, at sizes where the plain ones can check them."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from estimators.in_memory import BLOCKWISE, close, coefficients, effects, fitted, forecasts, summary_of, terms
from heldout import linear_algebra
from heldout.design import matrix
from heldout.estimators import basis
from heldout.estimators.glm import columns, newton, start
from heldout.estimators.glm.influence import FittedRows
from heldout.estimators.glm.solution import GlmSolution

generator = np.random.default_rng(0)
ROWS = pd.DataFrame({"g": generator.integers(60, size=900), "x": generator.normal(50, 3, size=900)})
ROWS["h"], ROWS["of_g"] = generator.integers(2, size=900), np.sin(ROWS.g)
ROWS["count"] = generator.poisson(np.exp(ROWS.of_g + (ROWS.x - 50) / 9))
ROWS["none_in_3"] = ROWS["count"].mask(ROWS.g == 3, 0)
NUMBERS = ["estimate", "std_error"]


@pytest.mark.parametrize(
    ("formula", "model"),
    [
        ("count ~ x + C(g)", {}),
        ("count ~ C(g) * x + C(h)", {"errors": {"kind": "hc3"}}),
        ("count ~ of_g + C(g) + x", {"family": "poisson"}),
        ("none_in_3 ~ C(g) + x", {"family": "poisson"}),
        (
            "count ~ 0 + C(g) + x",
            {"family": "negative_binomial", "errors": {"kind": "cluster", "column": "g"}},
        ),
        ("h ~ x + C(g)", {"family": "categorical", "errors": {"kind": "hac", "lags": 2}}),
    ],
)
def test_sparse_sums_give_what_statsmodels_does(monkeypatch, formula, model):
    def described(fit):
        numbers = [coefficients(fit)[NUMBERS], terms(fit)[["df", "statistic"]].astype(float)]
        diagnostics = summary_of(fit)["diagnostics"]
        numbers += [forecasts(fit, ROWS[ROWS.g != 3][:40]).select_dtypes("number")]
        numbers += [list(diagnostics["variance_inflation"].values()), diagnostics["largest_cooks_distance"]]
        return np.concatenate([np.ravel(one) for one in numbers])

    expected = described(fitted(ROWS, formula, **model))
    monkeypatch.setattr(matrix, "SPARSE_FROM", 20)
    for module in (basis, columns, linear_algebra, newton, start):
        monkeypatch.setattr(module, "LARGE", 20)
    fit = fitted(ROWS, formula, BLOCKWISE, **model)
    assert matrix.DesignMatrix.of(fit.encoding, fit.training).has_many_levels
    assert described(fit) == close(expected, 1e-6, 1e-8)


def test_with_too_many_terms_to_refit_the_tests_are_walds(monkeypatch):
    monkeypatch.setattr(GlmSolution, "most_refits", 1)
    table = terms(fitted(ROWS, "count ~ x + h", family="poisson"))
    assert set(table.test) == {"Wald"}
    assert table.p_value.to_numpy() == close(smf.poisson("count ~ x + h", ROWS).fit(disp=False).pvalues[1:])


def test_screening_finds_the_row_of_most_influence_among_many_classes(monkeypatch):
    rows = ROWS.assign(kind=ROWS.g % 25)
    screened = fitted(rows, "kind ~ x + h", family="categorical").summary
    monkeypatch.setattr(FittedRows, "distance_bounds", lambda rows, _: (np.zeros(len(rows.z)),) * 2)
    assert screened.estimator == "blockwise"
    assert screened.diagnostics == fitted(rows, "kind ~ x + h", family="categorical").summary.diagnostics


def test_each_effect_of_a_wide_model_is_its_prediction_with_the_others_held():
    rows = pd.DataFrame(np.random.default_rng(1).normal(5, 2, size=(120, 41))).add_prefix("x")
    fit = fitted(rows, "x0 ~ .")
    table = effects(fit)
    assert table.effect.nunique() == 40
    curve = table[table.x == "x17"]
    grid = pd.DataFrame([rows.median()] * len(curve)).assign(x17=curve.x_value.to_numpy())
    expected = (
        smf.ols("x0 ~ " + " + ".join(rows.columns[1:]), rows).fit().get_prediction(grid).summary_frame()
    )
    assert curve[["mean", "low", "high"]].to_numpy() == close(
        expected[["mean", "mean_ci_lower", "mean_ci_upper"]]
    )
