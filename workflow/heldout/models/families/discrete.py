"""The families with probabilities: counts and classes. A weight multiplies a row's log-likelihood."""

from typing import Any, ClassVar

import numpy as np
from scipy import special

from heldout.language.values import Floats
from heldout.models.families.base import LARGEST_EXPONENT, Family, Link, Observed, exp
from heldout.models.roots import decreasing_root, smallest_whole_number
from heldout.prepare.table import Mask

# A negative binomial with a smaller alpha × mean cannot be told from a Poisson in floating point.
SMALLEST_ALPHA = 1e-8
# Past this count, y log y − y − log y! is lost to rounding and Stirling's series is exact.
LARGE_COUNT = 1e5


def _y_log_y(y: Floats) -> Floats:
    return y * np.log(np.maximum(y, np.finfo(float).tiny))


class Poisson(Family):
    name = "poisson"
    link: ClassVar[Link] = "log"
    is_discrete = True
    needs = "counts"

    def outside_support(self, observed: Observed) -> Mask:
        return np.asarray((observed.y < 0) | (observed.y != np.round(observed.y)))

    def link_of_response(self, observed: Observed) -> Floats:
        return np.log(observed.y + 0.5)

    def deviance(self, eta: Floats, observed: Observed) -> Floats:
        # Written in the gap between the logarithms, so that huge counts keep their digits.
        y, at_least_1 = observed.y, np.maximum(observed.y, 1)
        gap = eta - np.log(at_least_1)
        return np.asarray(2 * (at_least_1 * np.expm1(np.minimum(gap, LARGEST_EXPONENT)) - y * gap + (y == 0)))

    def derivatives(self, eta: Floats, observed: Observed) -> tuple[Floats, Floats]:
        mean = exp(eta)
        return observed.y - mean, mean

    def possible_outcomes(self, eta: Floats, observed: Observed, least: float) -> Mask:
        above_zero = (observed.y > 0) | (exp(eta) > least)
        return np.column_stack([np.ones_like(above_zero), above_zero])

    def statsmodels_family(self) -> Any:
        from statsmodels.genmod import families

        return families.Poisson()

    def mean(self, eta: Floats, observed: Observed) -> Floats:
        return exp(eta)

    def log_likelihood(self, eta: Floats, observed: Observed) -> Floats:
        y = observed.y
        saturated, large = _y_log_y(y) - y - special.gammaln(y + 1), y > LARGE_COUNT
        saturated[large] = -np.log(2 * np.pi * y[large]) / 2 - 1 / (12 * y[large])
        return np.asarray(saturated - Poisson.deviance(self, eta, observed) / 2)

    def cdf(self, values: Floats, eta: Floats, observed: Observed) -> Floats:
        return np.where(values < 0, 0.0, special.gammaincc(np.maximum(values, 0) + 1, exp(eta)))

    def variance(self, eta: Floats, observed: Observed) -> Floats:
        return exp(eta)

    def quantile(self, level: float, eta: Floats, observed: Observed) -> Floats:
        guess = self.mean(eta, observed) + special.ndtri(level) * np.sqrt(self.variance(eta, observed))
        return smallest_whole_number(
            lambda values, rows: self.cdf(values, eta[rows], observed[rows]) >= level, guess
        )


class NegativeBinomial(Poisson):
    """Its dispersion is alpha, in variance = mean + alpha × mean². At 0 it is a Poisson."""

    name = "negative_binomial"
    has_dispersion = True

    def kernel(self, eta: Floats, y: Floats) -> Floats:
        log_odds = eta + np.log(self.dispersion)
        return np.asarray(y * special.log_expit(log_odds) + special.log_expit(-log_odds) / self.dispersion)

    def deviance(self, eta: Floats, observed: Observed) -> Floats:
        y = observed.y
        if not self.dispersion:
            return super().deviance(eta, observed)
        return 2 * (self.kernel(np.log(np.maximum(y, 1)), y) * (y > 0) - self.kernel(eta, y))

    def derivatives(self, eta: Floats, observed: Observed) -> tuple[Floats, Floats]:
        mean = exp(eta)
        damping = 1 + self.dispersion * mean
        return (observed.y - mean) / damping, mean / damping * (1 + self.dispersion * observed.y) / damping

    def information(self, eta: Floats, observed: Observed) -> Floats:
        return exp(eta) / (1 + self.dispersion * exp(eta))

    def fit_dispersion(self, eta: Floats, observed: Observed) -> float:
        mean, y, weights = exp(eta), observed.y, observed.weights
        excess = float(weights @ ((y - mean) ** 2 - y))
        if excess <= 0:
            return 0.0
        values, places = np.unique(y, return_inverse=True)
        totals = np.bincount(places, weights)

        def score(theta: float) -> float:
            of_counts = totals @ (special.digamma(values + theta) - special.digamma(theta))
            return float(of_counts + weights @ ((mean - y) / (mean + theta) - np.log1p(mean / theta)))

        theta = decreasing_root(score, float(weights @ mean**2) / excess, max(1, mean.max()) / SMALLEST_ALPHA)
        return 1 / theta

    def statsmodels_family(self) -> Any:
        from statsmodels.genmod import families

        return families.NegativeBinomial(alpha=self.dispersion) if self.dispersion else families.Poisson()

    def log_likelihood(self, eta: Floats, observed: Observed) -> Floats:
        alpha, y = self.dispersion, observed.y
        if not alpha:
            return super().log_likelihood(eta, observed)
        ways = -special.betaln(y + 1, 1 / alpha) - np.log(y + 1 / alpha)
        return np.asarray(ways + self.kernel(eta, y))

    def cdf(self, values: Floats, eta: Floats, observed: Observed) -> Floats:
        alpha = self.dispersion
        if not alpha:
            return super().cdf(values, eta, observed)
        below = special.betainc(1 / alpha, np.maximum(values, 0) + 1, 1 / (1 + alpha * exp(eta)))
        return np.where(values < 0, 0.0, below)

    def variance(self, eta: Floats, observed: Observed) -> Floats:
        return exp(eta) * (1 + self.dispersion * exp(eta))


class Binomial(Poisson):
    """Successes out of trials. Of two classes, the second is the success."""

    name = "binomial"
    link = "logit"
    needs = "counts between 0 and the number of trials"

    def outside_support(self, observed: Observed) -> Mask:
        return super().outside_support(observed) | (observed.y > observed.trials)

    def link_of_response(self, observed: Observed) -> Floats:
        return np.log((observed.y + 0.5) / (observed.trials - observed.y + 0.5))

    def kernel(self, eta: Floats, observed: Observed) -> Floats:
        failures = observed.trials - observed.y
        return np.asarray(observed.y * special.log_expit(eta) + failures * special.log_expit(-eta))

    def deviance(self, eta: Floats, observed: Observed) -> Floats:
        saturated = _y_log_y(observed.y) + _y_log_y(observed.trials - observed.y) - _y_log_y(observed.trials)
        return 2 * (saturated - self.kernel(eta, observed))

    def derivatives(self, eta: Floats, observed: Observed) -> tuple[Floats, Floats]:
        # 1 − p is computed apart, so that it keeps its digits near p = 1.
        success, failure = special.expit(eta), special.expit(-eta)
        score = observed.y * failure - (observed.trials - observed.y) * success
        return score, observed.trials * success * failure

    def probabilities(self, eta: Floats) -> Floats:
        return np.column_stack([special.expit(-eta), special.expit(eta)])

    def possible_outcomes(self, eta: Floats, observed: Observed, least: float) -> Mask:
        return np.column_stack([observed.y < observed.trials, observed.y > 0]) | (
            self.probabilities(eta) > least
        )

    def statsmodels_family(self) -> Any:
        from statsmodels.genmod import families

        return families.Binomial()

    def mean(self, eta: Floats, observed: Observed) -> Floats:
        return np.asarray(observed.trials * special.expit(eta))

    def log_likelihood(self, eta: Floats, observed: Observed) -> Floats:
        y, trials = observed.y, observed.trials
        ways = special.gammaln(trials + 1) - special.gammaln(y + 1) - special.gammaln(trials - y + 1)
        return np.asarray(ways + self.kernel(eta, observed))

    def cdf(self, values: Floats, eta: Floats, observed: Observed) -> Floats:
        inside = np.clip(values, 0, observed.trials - 1)
        below = special.betainc(observed.trials - inside, inside + 1, special.expit(-eta))
        return np.where(values < 0, 0.0, np.where(values >= observed.trials, 1.0, below))

    def variance(self, eta: Floats, observed: Observed) -> Floats:
        return self.information(eta, observed)


class Categorical(Family):
    """Softmax, with the first class as the reference. Its quantiles follow the order of the classes."""

    name = "categorical"
    link = "logit"
    is_discrete = True

    @property
    def outputs(self) -> int:
        return len(self.classes) - 1

    def _logits(self, eta: Floats) -> Floats:
        """With the reference class, and shifted so that the largest of a row is 0."""
        logits = np.zeros((len(eta), len(self.classes)), order="F")
        logits[:, 1:] = eta.reshape(len(eta), self.outputs)
        return np.asarray(logits - logits.max(axis=1, keepdims=True))

    def _indicators(self, observed: Observed) -> Mask:
        return np.asarray(np.arange(len(self.classes))[:, None] == observed.y).T

    def probabilities(self, eta: Floats) -> Floats:
        odds = np.exp(self._logits(eta))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def link_of_response(self, observed: Observed) -> Floats:
        indicators = self._indicators(observed).astype(float)
        return np.asarray(indicators[:, 1:] - indicators[:, :1])

    def deviance(self, eta: Floats, observed: Observed) -> Floats:
        return -2 * self.log_likelihood(eta, observed)

    def score(self, eta: Floats, observed: Observed) -> Floats:
        return np.asarray((self._indicators(observed) - self.probabilities(eta))[:, 1:])

    def derivatives(self, eta: Floats, observed: Observed) -> tuple[Floats, Floats]:
        probabilities = self.probabilities(eta)
        # 1 − p as the sum of the others, so that it keeps its digits near p = 1.
        others = (probabilities @ (1 - np.eye(len(self.classes))))[:, 1:]
        own = probabilities[:, 1:]
        information = -own[:, :, None] * own[:, None, :]
        np.einsum("ijj->ij", information)[:] = own * others
        return np.where(self._indicators(observed)[:, 1:], others, -own), information

    def possible_outcomes(self, eta: Floats, observed: Observed, least: float) -> Mask:
        return self._indicators(observed) | (self.probabilities(eta) > least)

    def mean(self, eta: Floats, observed: Observed) -> Floats:
        """The mean of the classes' indicators."""
        return self.probabilities(eta)

    def log_likelihood(self, eta: Floats, observed: Observed) -> Floats:
        logits = self._logits(eta)
        return np.asarray(
            (logits * self._indicators(observed)).sum(axis=1) - np.log(np.exp(logits).sum(axis=1))
        )

    def cdf(self, values: Floats, eta: Floats, observed: Observed) -> Floats:
        return np.asarray(
            (self.probabilities(eta) * (np.arange(len(self.classes)) <= values[:, None])).sum(axis=1)
        )

    def quantile(self, level: float, eta: Floats, observed: Observed) -> Floats:
        return np.asarray((self.probabilities(eta).cumsum(axis=1)[:, :-1] < level).sum(axis=1), dtype=float)
