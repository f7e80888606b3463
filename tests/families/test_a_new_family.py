"""A family takes one definition and its name in the schema. These two are defined here alone."""

import runpy

import numpy as np
import pytest
from scipy import stats

from estimators.in_memory import BLOCKWISE, ROWS, STATSMODELS, close
from heldout.config.combinations import FAMILY_KEYS, FamilyKeys
from heldout.families import counts
from heldout.families.base import StatsmodelsFamily
from heldout.families.binomial import Binomial
from heldout.families.continuous import ExponentialDispersion
from heldout.families.links import Log, Probit


class InverseGaussian(ExponentialDispersion):
    name = "inverse_gaussian"
    natural_link = Log()
    needs = "positive numbers"
    in_statsmodels = StatsmodelsFamily("InverseGaussian", {})

    def outside_support(self, observed):
        return observed.y <= 0

    def deviance(self, theta, observed):
        return (observed.y * np.exp(-theta) - 1) ** 2 / observed.y

    def derivatives(self, theta, observed):
        return (observed.y * np.exp(-theta) - 1) * np.exp(-theta), np.exp(-theta)

    def _frozen(self, theta, observed):
        shape = observed.weights / self.dispersion
        return stats.invgauss(np.exp(theta) / shape, scale=shape)

    def log_density(self, theta, observed):
        return self._frozen(theta, observed).logpdf(observed.y)

    def cdf(self, values, theta, observed):
        return self._frozen(theta, observed).cdf(values)

    def quantile(self, level, theta, observed):
        return self._frozen(theta, observed).ppf(level)


class ProbitBinomial(Binomial):
    name = "probit_binomial"

    @classmethod
    def unfitted(cls, classes=()):
        return cls(Probit(), classes=classes)


# In R, with glm.control(epsilon = 1e-14): the estimate of x, and its standard error.
CASES = [
    (
        InverseGaussian,
        "positive",
        "amount",
        [0.3543808, 0.10667927],
    ),  # glm(amount ~ x + g, inverse.gaussian("log"))
    (
        ProbitBinomial,
        "successes",
        "event",
        [0.15459289, 0.16861059],
    ),  # glm(factor(event) ~ x + g, binomial("probit"))
]


@pytest.mark.parametrize(("family", "kind", "response", "from_r"), CASES)
@pytest.mark.parametrize(("path", "estimator"), [(STATSMODELS, "statsmodels"), (BLOCKWISE, "blockwise")])
@pytest.mark.slow
def test_it_is_fitted_scored_audited_and_reported(
    study, monkeypatch, family, kind, response, from_r, path, estimator
):
    monkeypatch.setattr(counts, family.__name__, family, raising=False)
    monkeypatch.setitem(
        FAMILY_KEYS, family.name, FamilyKeys(f"counts:{family.__name__}", kind, ("log",), takes=())
    )
    models = {"m": {"formula": f"{response} ~ x + g", "family": family.name}}
    study.write(ROWS, models=models, split={"by": "none"}, cross_validation={"folds": 3})
    results = study.run(until="report", blockwise_above=path)
    table = results.coefficients()
    assert [table.estimate["x"], table.std_error["x"]] == close(from_r)
    assert results.summary()["estimator"] == estimator
    assert np.isfinite(results.score("log_loss", split="cv").value)
    assert f"The family is {family.name}" in results.page
    assert ("times as high" in results.page) == table.ratio.notna().all() == (family is InverseGaussian)
    assert "the odds" not in results.page and "log odds" not in results.page
    refitted = runpy.run_path(results.folder / "models/m/refit.py")["coefficients"]
    assert refitted.to_numpy() == close(table.estimate)
