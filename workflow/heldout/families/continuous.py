"""The normal, lognormal and gamma families. A row of weight w has its dispersion divided by w."""

from dataclasses import replace

import numpy as np
from scipy import special

from heldout.families.base import Family, StatsmodelsFamily
from heldout.families.links import Identity, Log, exp
from heldout.families.observed import Observed
from heldout.families.roots import decreasing_root
from heldout.language.values import Floats, Mask

# Past this shape, log(a) − digamma(a) is lost to rounding, and Stirling's series is exact.
LARGE_SHAPE = 1e5


class ExponentialDispersion(Family):
    """A family whose variance is a function of the mean, times a free dispersion over the row's weight."""

    has_dispersion = True
    has_free_dispersion = True
    weights_are_precisions = True


class LeastSquares(ExponentialDispersion):
    """A response that is normal on the scale of the natural link."""

    @property
    def is_least_squares(self) -> bool:
        return self.link == self.natural_link

    def deviance(self, theta: Floats, observed: Observed) -> Floats:
        return (self.natural_link(observed.y) - theta) ** 2

    def derivatives(self, theta: Floats, observed: Observed) -> tuple[Floats, Floats]:
        return self.natural_link(observed.y) - theta, np.ones_like(theta)

    def with_random_effects(self, observed: Observed, of_new: Floats, of_known: Floats) -> Observed:
        """A row's variance is the dispersion over its weight, so a lower weight adds to it."""
        return replace(observed, weights=1 / (1 / observed.weights + (of_new + of_known) / self.dispersion))

    def sd(self, observed: Observed) -> Floats:
        return np.sqrt(self.dispersion / observed.weights)

    def log_density(self, theta: Floats, observed: Observed) -> Floats:
        variance = self.dispersion / observed.weights
        return -(np.log(2 * np.pi * variance) + self.deviance(theta, observed) / variance) / 2

    def cdf(self, values: Floats, theta: Floats, observed: Observed) -> Floats:
        return np.asarray(special.ndtr((self.natural_link(values) - theta) / self.sd(observed)))

    def quantile(self, level: float, theta: Floats, observed: Observed) -> Floats:
        return self.natural_link.inverse(theta + float(special.ndtri(level)) * self.sd(observed))


class Gaussian(LeastSquares):
    name = "gaussian"
    regression = "linear regression"
    natural_link = Identity()
    loss_name = "squared"

    @property
    def in_statsmodels(self) -> StatsmodelsFamily:
        return StatsmodelsFamily("Gaussian", {})


class Lognormal(LeastSquares):
    name = "lognormal"
    regression = "linear regression on the log scale"
    natural_link = Log()
    needs = "positive numbers"

    def outside_support(self, observed: Observed) -> Mask:
        return observed.y <= 0

    def theta_of_mean(self, mean: Floats, dispersion: float) -> Floats:
        return np.log(mean) - dispersion / 2

    def mean(self, theta: Floats, observed: Observed) -> Floats:
        return exp(theta + self.dispersion / observed.weights / 2)

    def log_density(self, theta: Floats, observed: Observed) -> Floats:
        return super().log_density(theta, observed) - np.log(observed.y)


class Gamma(ExponentialDispersion):
    """Its dispersion is 1 / shape."""

    name = "gamma"
    natural_link = Log()
    needs = "positive numbers"

    def outside_support(self, observed: Observed) -> Mask:
        return observed.y <= 0

    def deviance(self, theta: Floats, observed: Observed) -> Floats:
        log_ratio = np.log(observed.y) - theta
        return 2 * (np.expm1(log_ratio) - log_ratio)

    def derivatives(self, theta: Floats, observed: Observed) -> tuple[Floats, Floats]:
        ratio = exp(np.log(observed.y) - theta)
        return ratio - 1, ratio

    def information(self, theta: Floats, observed: Observed) -> Floats:
        return np.ones_like(theta)

    def fit_dispersion(self, theta: Floats, observed: Observed) -> float:
        half_deviance = float(observed.weights @ self.deviance(theta, observed)) / 2
        weights, counts = np.unique(observed.weights, return_counts=True)

        def score(shape: float) -> float:
            shapes = shape * weights
            series = 1 / (2 * shapes) + 1 / (12 * shapes**2)
            difference = np.where(shapes > LARGE_SHAPE, series, np.log(shapes) - special.digamma(shapes))
            return float((counts * weights) @ difference) - half_deviance

        return 1 / decreasing_root(score, len(observed) / (2 * half_deviance))

    @property
    def in_statsmodels(self) -> StatsmodelsFamily:
        return StatsmodelsFamily("Gamma", {})

    def log_density(self, theta: Floats, observed: Observed) -> Floats:
        shape = observed.weights / self.dispersion
        stirling = np.log(shape / (2 * np.pi)) / 2 - 1 / (12 * shape)
        constant = np.where(
            shape > LARGE_SHAPE, stirling, shape * np.log(shape) - shape - special.gammaln(shape)
        )
        return np.asarray(constant - shape * self.deviance(theta, observed) / 2 - np.log(observed.y))

    def cdf(self, values: Floats, theta: Floats, observed: Observed) -> Floats:
        shape = observed.weights / self.dispersion
        return np.asarray(special.gammainc(shape, shape * values / exp(theta)))

    def quantile(self, level: float, theta: Floats, observed: Observed) -> Floats:
        shapes, places = np.unique(observed.weights / self.dispersion, return_inverse=True)
        return np.asarray(exp(theta) * (special.gammaincinv(shapes, level) / shapes)[places])
