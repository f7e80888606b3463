"""Each refit.py is run, and must give the coefficients of its model."""

import runpy
import warnings

import numpy as np
import pandas as pd
import pytest

from estimators.in_memory import INPUTS, RESPONSES, ROWS, close

DATA = ROWS.assign(
    when=pd.Timestamp("2023-11-01") + pd.to_timedelta(ROWS.index * 53, "h"),
    day=pd.Timestamp("2023-11-01") + pd.to_timedelta(ROWS.years, "D"),
    flag=ROWS.z > 4,
    gappy=ROWS.z.mask(ROWS.index % 7 == 0),
    p1=np.sin(ROWS.index),
    p2=np.cos(ROWS.index) * 2,
    p3=(ROWS.index % 5.0).where(ROWS.index > 2),
    row=ROWS.tries,
    text=[
        f"Free_{a} OFFER, it's über {b}{b} 4{c}" for a, b, c in zip(ROWS.g, ROWS.h, ROWS.years, strict=True)
    ],
    **{'it\'s "odd"': ROWS.kind + "'"},
)
COLUMNS = {"gappy": {"fill": "median"}, "p3": {"fill": "median"}, "text": {"type": "text"}}
TERMS = [
    "x * g + C(years) + h:z + row",
    "0 + g:h + log(z) + I(-x^2 / 2 + pi) + sqrt(abs(x)) + I(2^x)",
    "poly(x, 3) + poly(amount, 2, raw=True) + bs(z, df=5) + h:bs(tries, knots=[5], degree=1)",
    'center(x) + scale(z) + gappy + flag + x:flag + cut(amount, [0, 1, 3, inf]) + `it\'s "odd"`',
    "I(g == 'a') + I(x > 0 and not z < 3) + I(firm in [1, 2]) + I(kind != 'u' or flag) + C(tries > 4) + C(w)",
    "when + hour(when) + C(weekday(when)) + month(when) + I(when > '2024-01-15') + C(day)",
    "x + z + I(x + z) + g",
    "starts_with('p', divide_by=2)",
    "pca(starts_with('p'), 2) + words(text, 12)",
]
MODELS = [(RESPONSES[name], {"family": name}) for name in RESPONSES if name not in ("ordinal", "beta")]
MODELS += [
    (RESPONSES[name], {"family": name, "weights": "w"}) for name in ("gaussian", "laplace", "binomial")
]
MODELS += [
    (RESPONSES[name], {"family": name, "weights": "w", "exposure": "years"})
    for name in ("lognormal", "gamma", "poisson", "negative_binomial")
]
MODELS += [
    ("event", {"family": "binomial", "link": "probit"}),
    ("amount", {"link": "log"}),
    ("amount", {"family": "poisson", "errors": {"kind": "quasi"}}),
    ("real", {"family": "laplace", "quantile": 0.8}),
    ("wins", {"family": "binomial", "trials": "tries", "weights": "w"}),
    ("flag", {"family": "binomial"}),
]


def assert_refits(results, model):
    with warnings.catch_warnings(action="ignore"):
        found = runpy.run_path(results.folder / "models" / model / "refit.py")["coefficients"]
    expected = results.coefficients(model).estimate.dropna()
    assert set(found.index) == set(expected.index)
    # QuantReg only nears the least absolute loss.
    tolerance = 1e-3 if results.summary(model)["family"] == "laplace" else 1e-5
    assert found.loc[expected.index.unique()].to_numpy().T.ravel() == close(expected, tolerance), model


def test_every_kind_of_term(study):
    models = {f"m{index}": {"formula": f"real ~ {right}"} for index, right in enumerate(TERMS)}
    results = study.write(DATA, columns=COLUMNS, models=models).compute(until="own models")
    for name in models:
        assert_refits(results, name)


@pytest.mark.parametrize(("response", "model"), MODELS, ids=str)
def test_every_family(study, response, model):
    assert_refits(study.fit(DATA, f"{response} ~ x + tries", **model), "m")


@pytest.mark.parametrize(
    ("file", "formula", "family"),
    [
        ("gamma_nonconverged", "y ~ x", "gamma"),
        ("negbin_scale", "y ~ income", "negative_binomial"),
        ("epoch_time", "y ~ t_ms", "gaussian"),
        ("epoch_time", "y ~ t_ms", "laplace"),
        ("mnlogit_ok", "y ~ I(x + 1e7)", "categorical"),
        ("year_cubic", "y ~ year + I(year^2) + I(year^3)", "gaussian"),
        ("year_cubic", "I(abs(y)) ~ year + I(year^2) + I(year^3)", "gamma"),
    ],
)
def test_hard_fits(study, file, formula, family):
    assert_refits(study.fit(INPUTS / f"{file}.csv", formula, family=family), "m")


@pytest.mark.parametrize(
    ("formula", "model"),
    [
        ("years ~ x", {"family": "ordinal"}),
        ("count ~ x", {"family": "poisson", "zero": "~ 1"}),
        ("real ~ x + (1 | firm)", {}),
        ("real ~ x", {"lasso": 1}),
    ],
)
def test_no_recipe_fits_a_plainer_model_in_place_of_the_one_reported(study, formula, model):
    results = study.fit(DATA, formula, **model)
    assert results.summary()["converged"] and not (results.folder / "models/m/refit.py").exists()
