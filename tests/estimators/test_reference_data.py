"""NIST's certified values, and R 4.2.2 on real tables."""

import pandas as pd
import pytest

from estimators.in_memory import BLOCKWISE, both_paths, close, coefficients, fitted, means, summary_of, terms
from studies import SHARED, needs_shared

pytestmark = needs_shared
BIKES = "cnt ~ C(hr) * workingday + C(season) + yr + temp + I(temp^2) + hum + windspeed + C(weathersit)"
LONGLEY = [-3482258.63459582, 15.0618722713733, -0.035819179292591, -2.02022980381683, -1.03322686717359]
LONGLEY += [-0.0511041056535807, 1829.15146461355]
FILIP = [-1467.4896142298, -2772.17959193342, -2316.37108160893, -1127.97394098372, -354.478233703349]
FILIP += [-75.1242017393757, -10.8753180355343, -1.06221498588947, -0.0670191154593408]
FILIP += [-0.00246781078275479, -4.02962525080404e-05]


@pytest.fixture(scope="module")
def bikes():
    rows = pd.read_csv(SHARED / "mirror/bikes/hour.csv")
    return rows[rows.dteday < "2012-09-01"], rows[rows.dteday >= "2012-09-01"]


@both_paths
@pytest.mark.parametrize(
    ("name", "right", "certified", "tolerance"),
    [
        ("norris", "x", [-0.262323073774029, 1.00211681802045], 1e-10),
        ("pontius", "x + I(x^2)", [0.000673565789473684, 7.32059160401003e-07, -3.16081871345029e-15], 1e-10),
        ("noint1", "0 + x", [2.07438016528926], 1e-12),
        ("longley", ".", LONGLEY, 1e-10),
        ("filip", "poly(x, 10, raw=True)", FILIP, 1e-7),
        ("wampler1", "poly(x, 5, raw=True)", [1] * 6, 1e-8),
    ],
)
def test_nist(name, right, certified, tolerance, path):
    fit = fitted(pd.read_csv(SHARED / f"reference/nist/{name}.csv"), f"y ~ {right}", path)
    assert coefficients(fit).estimate.to_numpy() == close(certified, tolerance)


@both_paths
@pytest.mark.parametrize(
    ("family", "estimate", "error", "log_likelihood", "rmse"),
    [
        ("gaussian", 399.86183794, 9.06236106656, -82726.6061152, 104.708393365),
        ("poisson", 2.42779804984, 0.0137404390508, -130011.945543, 68.9379010092),
        ("negative_binomial", 2.50427998194, 0.0397531128685, -70523.356048, 69.1096934923),
        ("gamma", 2.51210063599, 0.0467959835503, -71538.1947562, 69.1076072812),
        ("lognormal", 2.60537896906, 0.048996911148, -72045.973067, 74.9272068065),
    ],
)
@pytest.mark.slow
def test_bikes(bikes, family, estimate, error, log_likelihood, rmse, path):
    training, test = bikes
    fit = fitted(training, BIKES, path, family=family)
    row = coefficients(fit).loc["hr[8]:workingday"]
    assert [row.estimate, row.std_error] == close([estimate, error], 1e-5)
    assert summary_of(fit)["log_likelihood"] == close(log_likelihood)
    assert ((means(fit, test) - test.cnt) ** 2).mean() ** 0.5 == close(rmse, 1e-5)


@pytest.mark.parametrize(
    ("errors", "expected"),
    [
        ({"kind": "hc3"}, 19.7368143929),
        ({"kind": "cluster", "column": "dteday"}, 44.0127018332),
        ({"kind": "hac", "lags": 24}, 43.333684971),
    ],
)
def test_bikes_with_robust_errors(bikes, errors, expected):
    assert coefficients(fitted(bikes[0], BIKES, BLOCKWISE, errors=errors)).std_error["temp"] == close(
        expected
    )


def test_ames():
    houses = pd.read_csv(SHARED / "mirror/houses/AmesHousing.txt", sep="\t")
    by_month = fitted(houses, "SalePrice ~ `Gr Liv Area` + C(`Mo Sold`)")
    assert terms(by_month).p_value["Mo Sold"] == close(0.77630328546)
    relevelled = {"columns": {"MS Zoning": {"reference": "RL"}}}
    by_zone = coefficients(fitted(houses, "SalePrice ~ `Gr Liv Area` + `MS Zoning`", dataset=relevelled))
    assert list(by_zone.loc["MS Zoning[RM]", ["estimate", "std_error"]]) == close(
        [-41979.319903, 2770.00315769]
    )
