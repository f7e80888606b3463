"""One contract for all families, against scipy.stats. It has no Tweedie: see test_beta_and_tweedie.py."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

from estimators.in_memory import RESPONSES, ROWS, close, fitted
from heldout.families import Distribution, Observed, family_named

FAMILIES = {name: family_named(name) for name in RESPONSES}
ETA = np.array([-3.0, -0.4, 0.0, 1.2, 5.0])
WEIGHTS, TRIALS, DISPERSION = np.array([1, 0.5, 2, 3, 1]), np.array([1, 4, 9, 30, 200]), 0.7
SPREAD, MEAN = DISPERSION / WEIGHTS, np.exp(ETA)
DISTRIBUTIONS = {
    "gaussian": stats.norm(ETA, SPREAD**0.5),
    "laplace": stats.laplace(ETA, SPREAD),
    "lognormal": stats.lognorm(SPREAD**0.5, scale=MEAN),
    "gamma": stats.gamma(1 / SPREAD, scale=MEAN * SPREAD),
    "beta": stats.beta(special.expit(ETA / 4) / DISPERSION, special.expit(-ETA / 4) / DISPERSION),
    "poisson": stats.poisson(MEAN),
    "negative_binomial": stats.nbinom(1 / DISPERSION, 1 / (1 + DISPERSION * MEAN)),
    "binomial": stats.binom(TRIALS, special.expit(ETA)),
    "categorical": stats.binom(2, special.expit(ETA)),
}
DISTRIBUTIONS["ordinal"] = DISTRIBUTIONS["categorical"]
every_family = pytest.mark.parametrize("name", FAMILIES)


def setting(name, level):
    observed = Observed.of(DISTRIBUTIONS[name].ppf(level), WEIGHTS, trials=TRIALS)
    if name == "categorical":
        # The softmax of these is the binomial of two trials.
        return FAMILIES[name].unfitted(tuple("abc")), np.column_stack([ETA + np.log(2), 2 * ETA]), observed
    if name == "ordinal":
        above = np.column_stack([DISTRIBUTIONS[name].sf(count) for count in (0, 1)])
        return FAMILIES[name].unfitted(tuple("abc")), special.logit(above), observed
    return (
        replace(FAMILIES[name].unfitted(), dispersion=DISPERSION),
        ETA / 4 if name == "beta" else ETA,
        observed,
    )


@pytest.mark.parametrize("name", DISTRIBUTIONS)
@pytest.mark.parametrize("level", [0.001, 0.05, 0.45, 0.95, 0.9999])
def test_distribution(name, level):
    (family, eta, observed), expected = setting(name, level), DISTRIBUTIONS[name]
    found, density = (
        Distribution(family, eta, observed),
        expected.logpmf if family.is_discrete else expected.logpdf,
    )
    assert (found.probabilities() @ [0, 1, 2] if family.classes else found.mean()) == close(
        expected.mean(), 1e-10
    )
    assert found.quantile(level) == close(observed.y, 1e-10)
    assert found.cdf(observed.y) == close(expected.cdf(observed.y), 1e-10)
    assert found.log_density(observed.y) == close(density(observed.y), 1e-10)


@pytest.mark.parametrize(
    "name", [name for name in DISTRIBUTIONS if name not in ("laplace", "ordinal", "beta")]
)
def test_derivatives_are_those_of_the_deviance(name):
    family, eta, observed = setting(name, 0.8)
    step = 1e-5 * (np.array([1.0, 0.0]) if family.classes else 1)
    score, curvature = Distribution(family, eta, observed).derivatives()
    below, above = (Distribution(family, eta + side, observed) for side in (-step, step))
    assert (below.deviance() - above.deviance()) / 4e-5 == close(score[:, 0], 1e-5, 1e-8)
    assert (below.score() - above.score()) / 2e-5 == close(curvature.matrices()[:, 0], 1e-5)


@pytest.mark.parametrize("name", [name for name, family in FAMILIES.items() if family.has_dispersion])
def test_the_dispersion_maximises_the_weighted_likelihood(name):
    fit = fitted(ROWS, f"{RESPONSES[name]} ~ x", family=name, weights="w")
    predicted, counted = fit.predict(fit.training), ROWS.w if not fit.family.weights_are_precisions else 1
    totals = []
    for factor in (0.9999, 1, 1.0001):
        nearby = replace(predicted, family=replace(fit.family, dispersion=fit.family.dispersion * factor))
        totals.append((nearby.log_density(ROWS[RESPONSES[name]].to_numpy(float)) * counted).sum())
    assert np.argmax(totals) == 1


@every_family
def test_every_family_writes_the_same_tables(study, name):
    results = study.fit(
        ROWS,
        f"{RESPONSES[name]} ~ x + g",
        dataset={"columns": {"kind": {"levels": list("uvw")}}},
        family=name,
    )
    table, summary, predictions = results.coefficients(), results.summary(), results.predictions()
    assert list(table.columns[:7]) == ["estimate", "std_error", "statistic", "p_value", "low", "high", "note"]
    assert list(table.index[:4]) == (
        ["x", "g[b]", "g[c]", "u|v"] if name == "ordinal" else ["Intercept", "x", "g[b]", "g[c]"]
    )
    assert ((table.low < table.estimate) & (table.estimate < table.high) & (table.n == len(ROWS))).all()
    assert results.terms().p_value.between(0, 1).to_dict() == {"x": True, "g": True}
    assert list(predictions.columns[:5]) == ["row", "split", "observed", "predicted", "log_likelihood"]
    assert summary["log_likelihood"] == close(predictions.log_likelihood.sum())
    assert summary["aic"] == close(
        2 * (len(table) + FAMILIES[name].has_dispersion + (name == "tweedie") - summary["log_likelihood"])
    )
    # The counts are overdispersed, which only the poisson model gets wrong.
    assert (stats.kstest(predictions.quantile_residual, "norm").pvalue < 0.05) == (name == "poisson")
