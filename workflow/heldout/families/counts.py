"""The families of counts. A weight multiplies a row's log-likelihood."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from scipy import special

from heldout.families.base import Family, GlmFamily
from heldout.families.links import LARGEST_EXPONENT, Log, Logit, exp
from heldout.families.observed import Observed
from heldout.families.roots import decreasing_root, smallest_whole_number
from heldout.language.values import Floats, Mask

# A negative binomial with a smaller alpha × mean cannot be told from a Poisson in floating point.
SMALLEST_ALPHA = 1e-8
# Past this count, y log y − y − log y! is lost to rounding and Stirling's series is exact.
LARGE_COUNT = 1e5


def _y_log_y(y: Floats) -> Floats:
    return y * np.log(np.maximum(y, np.finfo(float).tiny))


class Counts(Family):
    """Whole numbers from 0 up."""

    is_discrete = True
    needs: ClassVar[str] = "counts"

    def outside_support(self, observed: Observed) -> Mask:
        return np.asarray((observed.y < 0) | (observed.y != np.round(observed.y)))

    def variance(self, theta: Floats, observed: Observed) -> Floats:
        raise NotImplementedError

    def quantile(self, level: float, theta: Floats, observed: Observed) -> Floats:
        guess = self.mean(theta, observed) + special.ndtri(level) * np.sqrt(self.variance(theta, observed))
        return smallest_whole_number(
            lambda values, rows: self.cdf(values, theta[rows], observed[rows]) >= level, guess
        )


class Rates(Counts):
    """Counts with no upper limit."""

    natural_link = default_link = Log()

    @property
    def ratio_name(self) -> str:
        return "rate ratio"

    def theta_of_response(self, observed: Observed) -> Floats:
        return np.log(observed.y + 0.5)

    def possible_outcomes(self, theta: Floats, observed: Observed, least: float) -> Mask:
        above_zero = (observed.y > 0) | (exp(theta) > least)
        return np.column_stack([np.ones_like(above_zero), above_zero])


class Poisson(Rates):
    name = "poisson"
    wider_family: ClassVar[str | None] = "negative_binomial"

    @classmethod
    def variant(cls, is_quasi: bool, is_whole: bool) -> type[Family]:
        return QuasiPoisson if is_quasi else cls if is_whole else PoissonOfAmounts

    def deviance(self, theta: Floats, observed: Observed) -> Floats:
        # Written in the gap between the logarithms, so that huge counts keep their digits.
        y, positive = observed.y, np.where(observed.y > 0, observed.y, 1.0)
        gap = theta - np.log(positive)
        return np.asarray(2 * (positive * np.expm1(np.minimum(gap, LARGEST_EXPONENT)) - y * gap + (y == 0)))

    def derivatives(self, theta: Floats, observed: Observed) -> tuple[Floats, Floats]:
        mean = exp(theta)
        return observed.y - mean, mean

    @property
    def glm_family(self) -> GlmFamily:
        return GlmFamily("Poisson", {})

    def log_density(self, theta: Floats, observed: Observed) -> Floats:
        y = observed.y
        saturated, large = _y_log_y(y) - y - special.gammaln(y + 1), y > LARGE_COUNT
        saturated[large] = -np.log(2 * np.pi * y[large]) / 2 - 1 / (12 * y[large])
        return np.asarray(saturated - self.deviance(theta, observed) / 2)

    def cdf(self, values: Floats, theta: Floats, observed: Observed) -> Floats:
        return np.where(values < 0, 0.0, special.gammaincc(np.maximum(values, 0) + 1, exp(theta)))

    def variance(self, theta: Floats, observed: Observed) -> Floats:
        return exp(theta)


POISSON = Poisson.unfitted()


class PoissonOfAmounts(Poisson):
    """The Poisson's estimating equations, which hold for any amount from 0 up."""

    has_likelihood = False
    needs = "numbers from 0 up"
    wider_family = None

    def outside_support(self, observed: Observed) -> Mask:
        return np.asarray(observed.y < 0)

    def theta_of_response(self, observed: Observed) -> Floats:
        return np.log(observed.y + (observed.y.mean() / 2 or 0.5))

    def quantile(self, level: float, theta: Floats, observed: Observed) -> Floats:
        """Of the dispersion times a Poisson count, which has the right mean and variance, and its zeros."""
        dispersion = self.dispersion / observed.weights
        return dispersion * POISSON.quantile(level, theta - np.log(dispersion), observed)


class QuasiPoisson(PoissonOfAmounts):
    scales_errors = True


class NegativeBinomial(Rates):
    """Its dispersion is alpha, in variance = mean + alpha × mean². At 0 it is a Poisson."""

    name = "negative_binomial"
    has_dispersion = True

    def kernel(self, theta: Floats, y: Floats) -> Floats:
        log_odds = theta + np.log(self.dispersion)
        return np.asarray(y * special.log_expit(log_odds) + special.log_expit(-log_odds) / self.dispersion)

    def deviance(self, theta: Floats, observed: Observed) -> Floats:
        y = observed.y
        if not self.dispersion:
            return POISSON.deviance(theta, observed)
        return 2 * (np.where(y > 0, self.kernel(np.log(np.maximum(y, 1)), y), 0.0) - self.kernel(theta, y))

    def derivatives(self, theta: Floats, observed: Observed) -> tuple[Floats, Floats]:
        mean = exp(theta)
        damping = 1 + self.dispersion * mean
        return (observed.y - mean) / damping, mean / damping * (1 + self.dispersion * observed.y) / damping

    def dispersion_derivatives(self, theta: Floats, observed: Observed) -> tuple[Floats, Floats, Floats]:
        """Returns the score of log alpha, its observed information, and the information shared with theta."""
        y = observed.y
        mean = exp(theta)
        size = 1 / self.dispersion
        total = mean + size
        values, places = np.unique(y, return_inverse=True)
        digammas = (special.digamma(values + size) - special.digamma(size))[places]
        trigammas = (special.polygamma(1, values + size) - special.polygamma(1, size))[places]
        score = -size * (digammas - np.log1p(mean / size) + (mean - y) / total)
        information = score - size**2 * (trigammas + mean / (size * total) - (mean - y) / total**2)
        return score, information, size * mean * (y - mean) / total**2

    def information(self, theta: Floats, observed: Observed) -> Floats:
        return exp(theta) / (1 + self.dispersion * exp(theta))

    def fit_dispersion(self, theta: Floats, observed: Observed) -> float:
        mean, y, weights = exp(theta), observed.y, observed.weights
        excess = float(weights @ ((y - mean) ** 2 - y))
        if excess <= 0:
            return 0.0
        values, places = np.unique(y, return_inverse=True)
        totals = np.bincount(places, weights)

        def score(size: float) -> float:
            of_counts = totals @ (special.digamma(values + size) - special.digamma(size))
            return float(of_counts + weights @ ((mean - y) / (mean + size) - np.log1p(mean / size)))

        size = decreasing_root(score, float(weights @ mean**2) / excess, max(1, mean.max()) / SMALLEST_ALPHA)
        return 1 / size

    @property
    def glm_family(self) -> GlmFamily:
        return (
            GlmFamily("NegativeBinomial", {"alpha": self.dispersion})
            if self.dispersion
            else POISSON.glm_family
        )

    def log_density(self, theta: Floats, observed: Observed) -> Floats:
        alpha, y = self.dispersion, observed.y
        if not alpha:
            return POISSON.log_density(theta, observed)
        ways = -special.betaln(y + 1, 1 / alpha) - np.log(y + 1 / alpha)
        return np.asarray(ways + self.kernel(theta, y))

    def cdf(self, values: Floats, theta: Floats, observed: Observed) -> Floats:
        alpha = self.dispersion
        if not alpha:
            return POISSON.cdf(values, theta, observed)
        below = special.betainc(1 / alpha, np.maximum(values, 0) + 1, 1 / (1 + alpha * exp(theta)))
        return np.where(values < 0, 0.0, below)

    def variance(self, theta: Floats, observed: Observed) -> Floats:
        return exp(theta) * (1 + self.dispersion * exp(theta))


class Binomial(Counts):
    """Successes out of trials. Of two classes, the second is the success."""

    name = "binomial"
    natural_link = default_link = Logit()
    needs = "counts between 0 and the number of trials"

    @classmethod
    def variant(cls, is_quasi: bool, is_whole: bool) -> type[Family]:
        return QuasiBinomial if is_quasi else cls

    @property
    def ratio_name(self) -> str:
        return "odds ratio" if self.link == self.natural_link else "risk ratio"

    def outside_support(self, observed: Observed) -> Mask:
        return super().outside_support(observed) | (observed.y > observed.trials)

    def support(self, observed: Observed) -> tuple[Floats | float, Floats | float]:
        return 0.0, observed.trials

    def theta_of_response(self, observed: Observed) -> Floats:
        return np.log((observed.y + 0.5) / (observed.trials - observed.y + 0.5))

    def kernel(self, theta: Floats, observed: Observed) -> Floats:
        failures = observed.trials - observed.y
        return np.asarray(observed.y * special.log_expit(theta) + failures * special.log_expit(-theta))

    def deviance(self, theta: Floats, observed: Observed) -> Floats:
        saturated = _y_log_y(observed.y) + _y_log_y(observed.trials - observed.y) - _y_log_y(observed.trials)
        return 2 * (saturated - self.kernel(theta, observed))

    def derivatives(self, theta: Floats, observed: Observed) -> tuple[Floats, Floats]:
        # 1 − p is computed apart, so that it keeps its digits near p = 1.
        success, failure = special.expit(theta), special.expit(-theta)
        score = observed.y * failure - (observed.trials - observed.y) * success
        return score, observed.trials * success * failure

    def probabilities(self, theta: Floats) -> Floats:
        return np.column_stack([special.expit(-theta), special.expit(theta)])

    def possible_outcomes(self, theta: Floats, observed: Observed, least: float) -> Mask:
        return np.column_stack([observed.y < observed.trials, observed.y > 0]) | (
            self.probabilities(theta) > least
        )

    @property
    def glm_family(self) -> GlmFamily:
        return GlmFamily("Binomial", {})

    def mean(self, theta: Floats, observed: Observed) -> Floats:
        return np.asarray(observed.trials * special.expit(theta))

    def log_density(self, theta: Floats, observed: Observed) -> Floats:
        y, trials = observed.y, observed.trials
        ways = special.gammaln(trials + 1) - special.gammaln(y + 1) - special.gammaln(trials - y + 1)
        return np.asarray(ways + self.kernel(theta, observed))

    def cdf(self, values: Floats, theta: Floats, observed: Observed) -> Floats:
        inside = np.clip(values, 0, observed.trials - 1)
        below = special.betainc(observed.trials - inside, inside + 1, special.expit(-theta))
        return np.where(values < 0, 0.0, np.where(values >= observed.trials, 1.0, below))

    def variance(self, theta: Floats, observed: Observed) -> Floats:
        return self.information(theta, observed)


class QuasiBinomial(Binomial):
    scales_errors = True
    has_likelihood = False

    def quantile(self, level: float, theta: Floats, observed: Observed) -> Floats:
        """Of the share in fewer trials, which has about the right variance."""
        fewer = np.maximum(np.round(observed.trials * observed.weights / self.dispersion), 1)
        successes = Binomial.unfitted().quantile(level, theta, replace(observed, trials=fewer))
        return np.asarray(successes / fewer * observed.trials)
