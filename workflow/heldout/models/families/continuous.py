"""The families with a density. A row of weight w has its dispersion divided by w."""

from typing import Any, ClassVar

import numpy as np
from scipy import special

from heldout.language.values import Floats
from heldout.models.families.base import Family, Link, Observed, exp
from heldout.models.roots import decreasing_root
from heldout.prepare.table import Mask

# Past this shape, log(a) − digamma(a) is lost to rounding and its series is exact.
LARGE_SHAPE = 1e5


class Gaussian(Family):
    name = "gaussian"
    link: ClassVar[Link] = "identity"
    has_dispersion = scales_errors = is_least_squares = True

    def to_link(self, values: Floats) -> Floats:
        return values

    def link_of_response(self, observed: Observed) -> Floats:
        return self.to_link(observed.y)

    def deviance(self, eta: Floats, observed: Observed) -> Floats:
        return (self.to_link(observed.y) - eta) ** 2

    def derivatives(self, eta: Floats, observed: Observed) -> tuple[Floats, Floats]:
        return self.to_link(observed.y) - eta, np.ones_like(eta)

    def fit_dispersion(self, eta: Floats, observed: Observed) -> float:
        return float(np.mean(observed.weights * self.deviance(eta, observed)))

    def spread(self, observed: Observed) -> Floats:
        return np.sqrt(self.dispersion / observed.weights)

    def mean(self, eta: Floats, observed: Observed) -> Floats:
        return eta

    def log_likelihood(self, eta: Floats, observed: Observed) -> Floats:
        variance = self.dispersion / observed.weights
        return -(np.log(2 * np.pi * variance) + self.deviance(eta, observed) / variance) / 2

    def cdf(self, values: Floats, eta: Floats, observed: Observed) -> Floats:
        return np.asarray(special.ndtr((self.to_link(values) - eta) / self.spread(observed)))

    def quantile(self, level: float, eta: Floats, observed: Observed) -> Floats:
        return eta + float(special.ndtri(level)) * self.spread(observed)


class Lognormal(Gaussian):
    name = "lognormal"
    link = "log"
    needs = "positive numbers"

    def outside_support(self, observed: Observed) -> Mask:
        return observed.y <= 0

    def to_link(self, values: Floats) -> Floats:
        return np.log(values)

    def mean(self, eta: Floats, observed: Observed) -> Floats:
        return exp(eta + self.dispersion / observed.weights / 2)

    def log_likelihood(self, eta: Floats, observed: Observed) -> Floats:
        return super().log_likelihood(eta, observed) - np.log(observed.y)

    def quantile(self, level: float, eta: Floats, observed: Observed) -> Floats:
        return exp(super().quantile(level, eta, observed))


class Laplace(Gaussian):
    """Its dispersion is the scale: the mean absolute residual."""

    name = "laplace"
    is_least_squares = False
    centre = "median"

    def deviance(self, eta: Floats, observed: Observed) -> Floats:
        return np.abs(observed.y - eta)

    def derivatives(self, eta: Floats, observed: Observed) -> tuple[Floats, Floats]:
        return np.sign(observed.y - eta), np.ones_like(eta)

    def spread(self, observed: Observed) -> Floats:
        return self.dispersion / observed.weights

    def log_likelihood(self, eta: Floats, observed: Observed) -> Floats:
        return -np.log(2 * self.spread(observed)) - self.deviance(eta, observed) / self.spread(observed)

    def cdf(self, values: Floats, eta: Floats, observed: Observed) -> Floats:
        tail = np.exp(-np.abs(values - eta) / self.spread(observed)) / 2
        return np.where(values < eta, tail, 1 - tail)

    def quantile(self, level: float, eta: Floats, observed: Observed) -> Floats:
        return eta - float(np.sign(level - 0.5) * np.log(2 * min(level, 1 - level))) * self.spread(observed)


class Gamma(Family):
    """Its dispersion is 1 / shape."""

    name = "gamma"
    link = "log"
    has_dispersion = scales_errors = True
    needs = "positive numbers"

    def outside_support(self, observed: Observed) -> Mask:
        return observed.y <= 0

    def link_of_response(self, observed: Observed) -> Floats:
        return np.log(observed.y)

    def deviance(self, eta: Floats, observed: Observed) -> Floats:
        gap = np.log(observed.y) - eta
        return 2 * (np.expm1(gap) - gap)

    def derivatives(self, eta: Floats, observed: Observed) -> tuple[Floats, Floats]:
        ratio = exp(np.log(observed.y) - eta)
        return ratio - 1, ratio

    def information(self, eta: Floats, observed: Observed) -> Floats:
        return np.ones_like(eta)

    def fit_dispersion(self, eta: Floats, observed: Observed) -> float:
        half_deviance = float(observed.weights @ self.deviance(eta, observed)) / 2
        weights, counts = np.unique(observed.weights, return_counts=True)

        def score(shape: float) -> float:
            shapes = shape * weights
            series = 1 / (2 * shapes) + 1 / (12 * shapes**2)
            gap = np.where(shapes > LARGE_SHAPE, series, np.log(shapes) - special.digamma(shapes))
            return float((counts * weights) @ gap) - half_deviance

        return 1 / decreasing_root(score, len(observed) / (2 * half_deviance))

    def statsmodels_family(self) -> Any:
        from statsmodels.genmod import families

        return families.Gamma(families.links.Log())

    def mean(self, eta: Floats, observed: Observed) -> Floats:
        return exp(eta)

    def log_likelihood(self, eta: Floats, observed: Observed) -> Floats:
        shape = observed.weights / self.dispersion
        stirling = np.log(shape / (2 * np.pi)) / 2 - 1 / (12 * shape)
        constant = np.where(
            shape > LARGE_SHAPE, stirling, shape * np.log(shape) - shape - special.gammaln(shape)
        )
        return np.asarray(constant - shape * self.deviance(eta, observed) / 2 - np.log(observed.y))

    def cdf(self, values: Floats, eta: Floats, observed: Observed) -> Floats:
        shape = observed.weights / self.dispersion
        return np.asarray(special.gammainc(shape, shape * values / exp(eta)))

    def quantile(self, level: float, eta: Floats, observed: Observed) -> Floats:
        shapes, places = np.unique(observed.weights / self.dispersion, return_inverse=True)
        return np.asarray(exp(eta) * (special.gammaincinv(shapes, level) / shapes)[places])
