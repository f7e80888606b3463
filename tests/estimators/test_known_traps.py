"""Small tables on which plain pandas and statsmodels give a plausible wrong number. Values are R's."""

import numpy as np
import pandas as pd
import pytest

from estimators.in_memory import INPUTS, both_paths, close, coefficients, fitted, means, summary_of
from heldout.errors import HeldoutError

BINOMIAL, POISSON, GAMMA = ({"family": name} for name in ("binomial", "poisson", "gamma"))
COUNTS = {"family": "negative_binomial"}


def rows_of(name, split="train"):
    rows = pd.read_csv(INPUTS / f"{name}.csv")
    return rows[rows.split == split] if "split" in rows else rows


@both_paths
@pytest.mark.parametrize(
    ("file", "formula", "model", "term", "estimate", "error"),
    [
        ("response_coding", "ytext ~ treated", BINOMIAL, "treated", np.log(9), 1.632993161855452),
        ("response_coding", "y12 ~ treated", BINOMIAL, "treated", np.log(9), 1.632993161855452),
        ("binomial_trials", "dead ~ dose", BINOMIAL | {"trials": "n"}, "dose", np.log(16), 0.322749),
        ("epoch_time", "y ~ t_ms", {}, "t_ms", 1.36946387e-07, 6.11502573e-09),
        ("year_cubic", "y ~ year + I(year**2) + I(year**3)", {}, "I(year**3)", 0.0201272654, 0.000424072868),
        ("powers", "y ~ x + I(x^2)", {}, "I(x^2)", 0.49985015, None),
        ("int_overflow", "y ~ I(pop**3/1e18)", {}, "I(pop**3/1e18)", 0.155447217, None),
        ("names", "y ~ `a-b`", {}, "a-b", -0.148680352, None),
        ("names", "y ~ `Mass (kg)`", {}, "Mass (kg)", 0.493006993, None),
        ("collinear", "y ~ a + b + total", {}, "b", -0.0415730337, None),
        ("collinear", "y ~ a + batch", {}, "a", 0.493006993, None),
        ("separation_quasi", "y ~ g", BINOMIAL, "g[b]", np.log(3), None),
        ("separation_quasi", "count ~ g", POISSON, "g[b]", np.log(2), None),
        ("gamma_nonconverged", "y ~ x", GAMMA, "x", 0.11378179, None),
        ("negbin", "y ~ g", COUNTS, "g[b]", 0.887303195, 0.252305458),
        ("negbin_scale", "y ~ income", COUNTS, "income", 4.01029495e-05, None),
    ],
)
def test_estimates(file, formula, model, term, estimate, error, path):
    row = coefficients(fitted(rows_of(file), formula, path, **model)).loc[term]
    assert row.estimate == close(estimate, 1e-5)
    assert row.std_error == close(error, 1e-5) if error else row.std_error > 0


@both_paths
@pytest.mark.parametrize(
    ("file", "formula", "model", "term", "why"),
    [
        ("collinear", "y ~ a + b + total", {}, "total", "combination"),
        ("collinear", "y ~ a + batch", {}, "batch", "constant"),
        ("separation_quasi", "y ~ g", BINOMIAL, "g[c]", "separation"),
        ("separation_quasi", "count ~ g", POISSON, "g[c]", "separation"),
        ("lone_level", "y ~ g", {"errors": {"kind": "hc3"}}, "g[c]", "leverage 1"),
    ],
)
def test_only_the_affected_term_loses_its_test(file, formula, model, term, why, path):
    table = coefficients(fitted(rows_of(file), formula, path, **model))
    assert list(table.index[table.p_value.isna()]) == [term]
    assert why in table.note[term]


@both_paths
@pytest.mark.parametrize(
    ("file", "formula", "model", "expected"),
    [
        ("exposure_predict", "claims ~ g", POISSON | {"exposure": "years"}, [10, 2]),
        ("stateful", "y ~ center(x)", {}, [7.002778, 7.501111, 7.999444]),
        ("unseen_level", "y ~ site", {}, [11, None]),
        ("gamma", "y ~ x", GAMMA, [21.2599669, 31.0101542]),
    ],
)
def test_predictions(file, formula, model, expected, path):
    assert means(fitted(rows_of(file), formula, path, **model), rows_of(file, "test")) == close(expected)


@both_paths
@pytest.mark.parametrize(
    ("file", "formula", "model", "expected"),
    [
        ("binomial_trials", "dead ~ dose", BINOMIAL | {"trials": "n"}, -11.3085949),
        ("gamma", "y ~ x", GAMMA, -3.59642144),
        ("mnlogit_ok", "y ~ x", {"family": "categorical"}, -9.9985135),
    ],
)
def test_log_likelihood(file, formula, model, expected, path):
    assert summary_of(fitted(rows_of(file), formula, path, **model))["log_likelihood"] == close(expected)


@pytest.mark.parametrize(
    ("file", "formula", "model", "message"),
    [
        ("response_coding", "y3 ~ treated", BINOMIAL, "y3.*categorical"),
        ("powers", "y ~ x + x**2", {}, r"I\("),
        ("powers", "y ~ I(__import__('math').pi * x)", {}, "__import__"),
        ("exposure_predict", "claims ~ yeras", {}, "yeras.*years"),
        ("log_domain", "y ~ log(x0)", {}, r"log\(x0\).*line"),
        ("gamma_zero", "y ~ x", GAMMA, "gamma.*positive"),
        ("gamma_zero", "neg ~ x", POISSON, "neg.*-1"),
    ],
)
def test_refusals(study, file, formula, model, message):
    with pytest.raises(HeldoutError, match=message):
        study.fit(INPUTS / f"{file}.csv", formula, **model)


def test_true_is_the_event(study):
    row = (
        study.fit(INPUTS / "response_coding.csv", "ybool ~ treated", **BINOMIAL).coefficients().loc["treated"]
    )
    assert (row.estimate, row.event.lower()) == (close(np.log(9)), "true")


def test_rows_of_weight_0_add_no_degrees_of_freedom(study):
    table = study.fit(INPUTS / "weights_missing.csv", "y ~ x_full", weights="w_zero").coefficients()
    assert table.std_error["x_full"] == close(0.360555128)
