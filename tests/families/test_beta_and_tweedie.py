"""What test_families.py and the comparisons with R leave untried of these two families."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats
from statsmodels.othermod.betareg import BetaModel

from estimators.in_memory import ROWS, close, coefficients, fitted
from heldout.errors import FitError, HeldoutError
from heldout.families import Distribution, Observed
from heldout.families.tweedie import Tweedie
from heldout.store.answers import read_answers

MEANS = np.array([0.05, 1.0, 7.0, 40.0])
WEIGHTS = np.array([1.0, 0.5, 2.0, 3.0])


def series(function, y, power, dispersion):
    """The sum over every number of jumps that matters, from scipy's Poisson and gamma."""
    rate = MEANS ** (2 - power) * WEIGHTS / (dispersion * (2 - power))
    jumps = np.arange(1, 200 + 2 * rate.max())[:, None]
    shape = (2 - power) / (power - 1)
    gamma = stats.gamma(jumps * shape, scale=MEANS / (rate * shape))
    return np.exp(-rate), (stats.poisson(rate).pmf(jumps) * getattr(gamma, function)(y)).sum(axis=0)


@pytest.mark.parametrize("power", [1.05, 1.5, 1.95])
@pytest.mark.parametrize("dispersion", [0.005, 0.3, 10])
def test_tweedies_distribution(power, dispersion):
    family = replace(Tweedie.unfitted(), power=power, dispersion=dispersion)
    found = Distribution(family, np.log(MEANS), Observed.of(MEANS, WEIGHTS))
    y = 1.1 * MEANS
    zero, density = series("pdf", y, power, dispersion)
    assert np.exp(found.log_density(y)) == close(density, 1e-6)
    assert np.exp(found.log_density(0 * y)) == close(zero)
    assert found.cdf(y) == close(zero + series("cdf", y, power, dispersion)[1], 1e-5)
    for level in (0.05, 0.95):
        quantile = found.quantile(level)
        assert ((quantile == 0) == (zero >= level)).all()
        assert found.cdf(quantile) == close(np.maximum(zero, level), 0, 1e-3)


def test_a_level_whose_amounts_are_all_0_is_separated():
    rows = ROWS.assign(spent=ROWS.spent * (ROWS.g != "c"))
    table = coefficients(fitted(rows, "spent ~ x + g", family="tweedie", power=1.5))
    others = coefficients(fitted(rows[rows.g != "c"], "spent ~ x + g", family="tweedie", power=1.5))
    assert table.estimate.to_numpy() == close([*others.estimate, None])


@pytest.mark.parametrize("keys", [{}, {"power": 1.5}])
def test_degenerate_amounts(keys):
    with pytest.raises(FitError, match="0 in every training row"):
        fitted(ROWS.assign(spent=0.0), "spent ~ x", family="tweedie", **keys)
    assert fitted(ROWS.assign(spent=np.exp(ROWS.x)), "spent ~ x", family="tweedie", **keys).summary.exact_fit


def test_models_of_other_powers_are_not_nested(study):
    models = {
        "less": {"formula": "spent ~ 1", "family": "tweedie", "power": 1.2},
        "m": {"formula": "spent ~ x", "family": "tweedie", "power": 1.5},
    }
    results = study.write(ROWS, models=models, questions={"q": {"test": ["less", "m"]}}).compute()
    assert "different powers" in read_answers(results.folder / "answers.csv")[0].note
    assert results.summary("baseline")["family_parameters"] == {"power": 1.2}


def beta_in_statsmodels(rows=ROWS):
    return BetaModel.from_formula("share ~ x + g", rows)


@pytest.mark.parametrize(
    ("errors", "options"),
    [
        ({"kind": "cluster", "column": "firm"}, {"cov_type": "cluster", "cov_kwds": {"groups": ROWS.firm}}),
        ({"kind": "hac", "lags": 3}, {"cov_type": "hac", "cov_kwds": {"maxlags": 3}}),
    ],
)
def test_betas_robust_errors_are_statsmodels(errors, options):
    expected = beta_in_statsmodels().fit(method="newton", disp=False, **options).bse
    table = coefficients(fitted(ROWS, "share ~ x + g", family="beta", errors=errors))
    assert table.std_error.to_numpy() == close(expected.iloc[[0, 3, 1, 2]], 1e-5)


def test_betas_hc3_is_the_jackknife_by_one_newton_step():
    estimates = beta_in_statsmodels().fit(method="newton", disp=False).params.to_numpy()
    others = [beta_in_statsmodels(ROWS.drop(row)) for row in ROWS.index]
    steps = np.array([np.linalg.solve(one.hessian(estimates), one.score(estimates)) for one in others])
    table = coefficients(fitted(ROWS, "share ~ x + g", family="beta", errors={"kind": "hc3"}))
    assert table.std_error.to_numpy() == close(np.linalg.norm(steps, axis=0)[[0, 3, 1, 2]], 1e-4)


@pytest.mark.parametrize("precision", [0.8, 50, 1e6])
@pytest.mark.parametrize("intercept", [0, -7])
def test_a_beta_is_fitted_at_any_precision(precision, intercept):
    generator = np.random.default_rng(0)
    x = generator.normal(size=2000)
    mean = special.expit(intercept + x / 2)
    precision /= special.expit(intercept)
    y = generator.beta(precision * mean, precision * (1 - mean)).clip(1e-300, 1 - 1e-16)
    fit = fitted({"x": x, "y": y}, "y ~ x", family="beta")
    slope = coefficients(fit).loc["x"]
    assert abs(slope.estimate - 0.5) < 3 * slope.std_error
    assert 1 / fit.family.dispersion == close(precision, 0.1)


@pytest.mark.parametrize(("family", "value"), [("beta", 1.0), ("beta", 0.0), ("tweedie", -1.0)])
def test_a_response_outside_the_support_is_refused_with_its_line(study, family, value):
    with pytest.raises(HeldoutError, match=f'{family} family needs .* "share" holds .*line 5'):
        study.fit(ROWS.assign(share=ROWS.share.mask(ROWS.index == 3, value)), "share ~ x", family=family)


def test_a_beta_is_asked_for_an_odds_ratio(study):
    questions = {"q": {"compare": "h", "as": "odds_ratio"}}
    results = study.fit(ROWS, "share ~ x + h", "report", {"questions": questions}, family="beta")
    (answer,) = read_answers(results.folder / "answers.csv")
    assert answer.estimate == close(results.coefficients().ratio["h[q]"])
    assert "the odds of the mean share are" in results.page and "Its precision is" in results.page


@pytest.mark.parametrize(("response", "metric"), [("spent", "rmse"), ("amount", "log_loss")])
def test_the_probability_of_a_zero_is_not_set_against_a_density(study, response, metric):
    models = {name: {"formula": f"{response} ~ x", "family": name} for name in ("tweedie", "gaussian")}
    results = study.write(ROWS.assign(spent=ROWS.spent / 1e6), models=models).compute()
    against_best = results.table("comparisons.csv").query("model == 'gaussian' and against == 'best'")
    assert list(against_best.metric) == [metric] and "gaussian" not in against_best.other.iloc[0]
