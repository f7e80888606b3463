"""Prediction intervals of every family hold about 90% of new rows, though the fit had few."""

import numpy as np
import pytest

from estimators.in_memory import fitted, forecasts

DRAWS = {
    "gaussian": lambda rng, eta: rng.normal(eta),
    "laplace": lambda rng, eta: rng.laplace(eta),
    "gamma": lambda rng, eta: rng.gamma(4, np.exp(eta) / 4),
    "poisson": lambda rng, eta: rng.poisson(200 * np.exp(eta)),
    "negative_binomial": lambda rng, eta: rng.negative_binomial(20, 20 / (20 + 20 * np.exp(eta))),
    "binomial": lambda rng, eta: rng.binomial(400, 1 / (1 + np.exp(-eta))),
}


@pytest.mark.parametrize(
    ("family", "more"),
    [*((family, {}) for family in DRAWS), ("gaussian", {"ridge": 1}), ("poisson", {"ridge": 1})],
)
@pytest.mark.slow
def test_coverage_with_four_rows_for_each_coefficient(family, more):
    rng, held = np.random.default_rng(0), []
    for _ in range(60):
        x = rng.normal(size=(6, 128))
        y = DRAWS[family](rng, 0.3 * x[0])
        rows = {**{f"x{index}": one for index, one in enumerate(x)}, "y": y, "n": np.full(128, 400)}
        keys = {"family": family, **more, **({"trials": "n"} if family == "binomial" else {})}
        fit = fitted(
            {name: one[:28] for name, one in rows.items()}, "y ~ x0 + x1 + x2 + x3 + x4 + x5", **keys
        )
        found = forecasts(fit, {name: one[28:] for name, one in rows.items()})
        held.append(((found.low_90 <= y[28:]) & (y[28:] <= found.high_90)).mean())
    assert 0.87 <= np.mean(held) <= 0.94
