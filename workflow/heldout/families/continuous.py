"""The families with a density. A row of weight w has its dispersion divided by w."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from heldout.families.base import Family, GlmFamily
from heldout.families.links import Identity, Log, exp
from heldout.families.observed import Observed
from heldout.families.roots import decreasing_root
from heldout.language.values import Floats, Mask

# Past this shape, log(a) − digamma(a) is lost to rounding and its series is exact.
LARGE_SHAPE = 1e5
PERCENTILES = 101


class LeastSquares(Family):
    """A response that is normal on the scale of the link."""

    has_dispersion = scales_errors = True

    @property
    def is_least_squares(self) -> bool:
        return self.link == self.natural_link

    def deviance(self, theta: Floats, observed: Observed) -> Floats:
        return (self.natural_link(observed.y) - theta) ** 2

    def derivatives(self, theta: Floats, observed: Observed) -> tuple[Floats, Floats]:
        return self.natural_link(observed.y) - theta, np.ones_like(theta)

    def fit_dispersion(self, theta: Floats, observed: Observed) -> float:
        return float(np.mean(observed.weights * self.deviance(theta, observed)))

    def spread(self, observed: Observed) -> Floats:
        return np.sqrt(self.dispersion / observed.weights)

    def log_density(self, theta: Floats, observed: Observed) -> Floats:
        variance = self.dispersion / observed.weights
        return -(np.log(2 * np.pi * variance) + self.deviance(theta, observed) / variance) / 2

    def cdf(self, values: Floats, theta: Floats, observed: Observed) -> Floats:
        return np.asarray(special.ndtr((self.natural_link(values) - theta) / self.spread(observed)))

    def quantile(self, level: float, theta: Floats, observed: Observed) -> Floats:
        return self.natural_link.inverse(theta + float(special.ndtri(level)) * self.spread(observed))


class Gaussian(LeastSquares):
    name = "gaussian"
    natural_link = default_link = Identity()
    loss_name = "squared"

    @property
    def glm_family(self) -> GlmFamily:
        return GlmFamily("Gaussian", {})


class Lognormal(LeastSquares):
    name = "lognormal"
    natural_link = default_link = Log()
    needs = "positive numbers"

    def outside_support(self, observed: Observed) -> Mask:
        return observed.y <= 0

    def theta_of_mean(self, mean: Floats, dispersion: float) -> Floats:
        return np.log(mean) - dispersion / 2

    def mean(self, theta: Floats, observed: Observed) -> Floats:
        return exp(theta + self.dispersion / observed.weights / 2)

    def log_density(self, theta: Floats, observed: Observed) -> Floats:
        return super().log_density(theta, observed) - np.log(observed.y)


class Laplace(Family):
    """Its dispersion is the scale: the mean absolute residual."""

    name = "laplace"
    natural_link = default_link = Identity()
    has_dispersion = scales_errors = is_least_absolute = True
    loss_name = "absolute"
    level = 0.5

    @property
    def centre(self) -> str:
        return "median"

    def deviance(self, theta: Floats, observed: Observed) -> Floats:
        return np.abs(observed.y - theta)

    def derivatives(self, theta: Floats, observed: Observed) -> tuple[Floats, Floats]:
        return np.sign(observed.y - theta), np.ones_like(theta)

    def fit_dispersion(self, theta: Floats, observed: Observed) -> float:
        return float(np.mean(observed.weights * self.deviance(theta, observed)))

    def spread(self, observed: Observed) -> Floats:
        return self.dispersion / observed.weights

    def log_density(self, theta: Floats, observed: Observed) -> Floats:
        return -np.log(2 * self.spread(observed)) - self.deviance(theta, observed) / self.spread(observed)

    def cdf(self, values: Floats, theta: Floats, observed: Observed) -> Floats:
        tail = np.exp(-np.abs(values - theta) / self.spread(observed)) / 2
        return np.where(values < theta, tail, 1 - tail)

    def quantile(self, level: float, theta: Floats, observed: Observed) -> Floats:
        return theta - float(np.sign(level - 0.5) * np.log(2 * min(level, 1 - level))) * self.spread(observed)


@dataclass(frozen=True)
class Quantile(Laplace):
    """Any one quantile, by the pinball loss. It says nothing of the shape of the rest of the distribution."""

    level: float = 0.5
    residual_quantiles: Floats = field(default_factory=lambda: np.zeros(PERCENTILES))
    has_likelihood = False
    loss_name = "pinball"

    @property
    def centre(self) -> str:
        return f"{100 * self.level:g}% quantile"

    def deviance(self, theta: Floats, observed: Observed) -> Floats:
        return 2 * (observed.y - theta) * (self.level - (observed.y < theta))

    def with_spread(self, theta: Floats, observed: Observed, residual_df: int) -> Family:
        residuals = (observed.y - theta) * observed.weights
        return replace(self, residual_quantiles=np.quantile(residuals, np.linspace(0, 1, PERCENTILES)))

    def quantile(self, level: float, theta: Floats, observed: Observed) -> Floats:
        return (
            theta
            + np.interp(level, np.linspace(0, 1, PERCENTILES), self.residual_quantiles) / observed.weights
        )


class Gamma(Family):
    """Its dispersion is 1 / shape."""

    name = "gamma"
    natural_link = default_link = Log()
    has_dispersion = scales_errors = True
    needs = "positive numbers"

    def outside_support(self, observed: Observed) -> Mask:
        return observed.y <= 0

    def deviance(self, theta: Floats, observed: Observed) -> Floats:
        gap = np.log(observed.y) - theta
        return 2 * (np.expm1(gap) - gap)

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
            gap = np.where(shapes > LARGE_SHAPE, series, np.log(shapes) - special.digamma(shapes))
            return float((counts * weights) @ gap) - half_deviance

        return 1 / decreasing_root(score, len(observed) / (2 * half_deviance))

    @property
    def glm_family(self) -> GlmFamily:
        return GlmFamily("Gamma", {})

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
