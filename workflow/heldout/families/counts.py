"""The families of counts. A weight multiplies a row's log-likelihood."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from scipy import special

from heldout.config.combinations import FamilyOptions
from heldout.families.base import Family, StatsmodelsFamily
from heldout.families.links import LARGEST_EXPONENT, Log, exp
from heldout.families.observed import Observed
from heldout.families.roots import decreasing_root, smallest_whole_number
from heldout.language.values import Floats, Mask

# A negative binomial with a smaller alpha × mean cannot be told from a Poisson in floating point.
SMALLEST_ALPHA = 1e-8
# Past this count, y log y − y − log y! is lost to rounding and Stirling's series is exact.
LARGE_COUNT = 1e5
ROWS_A_COUNT = 5


def y_log_y(y: Floats) -> Floats:
    return y * np.log(np.maximum(y, np.finfo(float).tiny))


class Counts(Family):
    """Whole numbers from 0 up."""

    is_discrete = True
    reaches_its_bounds = True
    needs: ClassVar[str] = "counts"

    def outside_support(self, observed: Observed) -> Mask:
        return np.asarray((observed.y < 0) | (observed.y != np.round(observed.y)))

    def quantile(self, level: float, theta: Floats, observed: Observed) -> Floats:
        guess = self.mean(theta, observed) + special.ndtri(level) * np.sqrt(self.variance(theta, observed))
        return smallest_whole_number(
            lambda values, rows: self.cdf(values, theta[rows], observed[rows]) >= level, guess
        )


class Rates(Counts):
    """Counts with no upper limit."""

    natural_link = Log()
    ratio_name = "rate ratio"

    def theta_of_response(self, observed: Observed) -> Floats:
        return np.log(observed.y + 0.5)

    def expectation_slopes(self, theta: Floats, observed: Observed) -> Floats:
        return self.mean(theta, observed)[:, None, None]


class Poisson(Rates):
    name = "poisson"
    regression = "Poisson regression"
    wider_family: ClassVar[str | None] = "negative_binomial"

    @classmethod
    def chosen(cls, options: FamilyOptions, is_quasi: bool, is_whole: bool) -> Family:
        if is_quasi:
            return QuasiPoisson.unfitted()
        return cls.unfitted() if is_whole else PoissonOfAmounts.unfitted()

    def deviance(self, theta: Floats, observed: Observed) -> Floats:
        # It is written in log(mean / y), so that huge counts keep their precision.
        y = observed.y
        positive = np.where(y > 0, y, 1.0)
        log_ratio = theta - np.log(positive)
        excess = positive * np.expm1(np.minimum(log_ratio, LARGEST_EXPONENT))
        return np.asarray(2 * (excess - y * log_ratio + (y == 0)))

    def derivatives(self, theta: Floats, observed: Observed) -> tuple[Floats, Floats]:
        mean = exp(theta)
        return observed.y - mean, mean

    @property
    def in_statsmodels(self) -> StatsmodelsFamily:
        return StatsmodelsFamily("Poisson", {})

    def log_density(self, theta: Floats, observed: Observed) -> Floats:
        y = observed.y
        saturated = y_log_y(y) - y - special.gammaln(y + 1)
        large = y > LARGE_COUNT
        saturated[large] = -np.log(2 * np.pi * y[large]) / 2 - 1 / (12 * y[large])
        return np.asarray(saturated - self.deviance(theta, observed) / 2)

    def cdf(self, values: Floats, theta: Floats, observed: Observed) -> Floats:
        return np.where(values < 0, 0.0, special.gammaincc(np.maximum(values, 0) + 1, exp(theta)))

    def quantile(self, level: float, theta: Floats, observed: Observed) -> Floats:
        """Where the rows far outnumber the possible counts, it looks their means up in a table of those."""
        mean = exp(theta)
        largest = np.fmax.reduce(mean, initial=0.0)
        if not largest < len(mean) / ROWS_A_COUNT:
            return super().quantile(level, theta, observed)
        (most,) = super().quantile(level, np.log([largest + 1]), Observed.of(np.zeros(1)))
        # Each count is the quantile up to this mean.
        limits = special.gammainccinv(np.arange(most + 1) + 1, level)
        return np.where(np.isnan(mean), np.nan, limits.searchsorted(mean))

    def variance(self, theta: Floats, observed: Observed) -> Floats:
        return exp(theta)


POISSON = Poisson.unfitted()


class PoissonOfAmounts(Poisson):
    """The Poisson's estimating equations, which hold for any amount from 0 up (Wedderburn, 1974)."""

    variant = "amounts"
    has_likelihood = False
    needs = "numbers from 0 up"
    wider_family = None

    def outside_support(self, observed: Observed) -> Mask:
        return np.asarray(observed.y < 0)

    def theta_of_response(self, observed: Observed) -> Floats:
        return np.log(observed.y + (observed.y.mean() / 2 or 0.5))

    def quantile(self, level: float, theta: Floats, observed: Observed) -> Floats:
        """Returns the quantile of the dispersion times a Poisson count, which has the right variance."""
        dispersion = self.dispersion / observed.weights
        return dispersion * POISSON.quantile(level, theta - np.log(dispersion), observed)


class QuasiPoisson(PoissonOfAmounts):
    variant = "quasi"
    regression = "quasi-Poisson regression"
    has_free_dispersion = True


class NegativeBinomial(Rates):
    """Its dispersion is alpha, in variance = mean + alpha × mean². At 0 it is a Poisson."""

    name = "negative_binomial"
    regression = "negative binomial regression"
    has_dispersion = True

    def kernel(self, theta: Floats, y: Floats) -> Floats:
        """Returns the part of the log density that depends on the mean."""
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

    @property
    def variance_parameter(self) -> float:
        return self.dispersion

    def with_variance_parameter(self, theta: Floats, observed: Observed) -> Family:
        """Finds the root of the score of 1 / alpha, as MASS::theta.ml does."""
        mean = exp(theta)
        y = observed.y
        weights = observed.weights
        excess = float(weights @ ((y - mean) ** 2 - y))
        if excess <= 0:
            return replace(self, dispersion=0.0)
        values, places = np.unique(y, return_inverse=True)
        totals = np.bincount(places, weights)

        def score(size: float) -> float:
            of_counts = totals @ (special.digamma(values + size) - special.digamma(size))
            return float(of_counts + weights @ ((mean - y) / (mean + size) - np.log1p(mean / size)))

        size = decreasing_root(score, float(weights @ mean**2) / excess, max(1, mean.max()) / SMALLEST_ALPHA)
        return replace(self, dispersion=1 / size)

    @property
    def in_statsmodels(self) -> StatsmodelsFamily:
        if not self.dispersion:
            return POISSON.in_statsmodels
        return StatsmodelsFamily("NegativeBinomial", {"alpha": self.dispersion})

    def log_density(self, theta: Floats, observed: Observed) -> Floats:
        if not self.dispersion:
            return POISSON.log_density(theta, observed)
        size = 1 / self.dispersion
        log_ways = -special.betaln(observed.y + 1, size) - np.log(observed.y + size)
        return np.asarray(log_ways + self.kernel(theta, observed.y))

    def cdf(self, values: Floats, theta: Floats, observed: Observed) -> Floats:
        alpha = self.dispersion
        if not alpha:
            return POISSON.cdf(values, theta, observed)
        below = special.betainc(1 / alpha, np.maximum(values, 0) + 1, 1 / (1 + alpha * exp(theta)))
        return np.where(values < 0, 0.0, below)

    def variance(self, theta: Floats, observed: Observed) -> Floats:
        return exp(theta) * (1 + self.dispersion * exp(theta))
