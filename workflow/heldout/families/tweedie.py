"""Amounts with exact zeros, by Tweedie's family with a power between 1 and 2 (Jørgensen, 1987).

The variance is the dispersion times the mean to that power. An amount is the sum of a Poisson number of gamma
jumps, so its density is a series over that number (Dunn and Smyth, 2005).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from heldout.blocks import row_blocks
from heldout.config.combinations import FamilyOptions
from heldout.errors import FitError
from heldout.families.base import Family, StatsmodelsFamily
from heldout.families.continuous import ExponentialDispersion
from heldout.families.links import Log, exp
from heldout.families.observed import Observed
from heldout.language.values import Floats, Mask

TERMS = 64
# Nearer to 1 the likelihood has many peaks, and nearer to 2 it allows no zeros.
POWERS = (1.05, 1.95)
SETTLED = 1e-4
# Quantiles are interpolated between log rates that lie this far apart.
LATTICE = 0.005


def _jumps(centres: Floats, variance_ratio: float) -> tuple[Floats, Floats]:
    """Returns, in a row for each centre, the numbers of jumps to sum over, and the stride between them.

    They span 8 standard deviations each way. Wider terms are smooth, so a stride loses no precision.
    """
    strides = np.maximum(np.ceil(16 * np.sqrt(centres * variance_ratio) / TERMS), 1)[:, None]
    return np.maximum(centres[:, None] - strides * TERMS / 2, 1) + strides * np.arange(TERMS), strides


@dataclass(frozen=True)
class Tweedie(ExponentialDispersion):
    power: float = 1.5
    estimates_power: bool = False
    name = "tweedie"
    stored_fields = ("power", "estimates_power")
    natural_link = Log()
    reaches_its_bounds = True
    needs = "numbers from 0 up"

    @classmethod
    def chosen(cls, options: FamilyOptions, is_quasi: bool, is_whole: bool) -> Family:
        return replace(cls.unfitted(), power=options.power or cls.power, estimates_power=not options.power)

    @property
    def options(self) -> dict[str, float | None]:
        return {"power": None if self.estimates_power else self.power}

    @property
    def reported_parameters(self) -> dict[str, float]:
        return {"estimated power" if self.estimates_power else "power": self.power}

    @property
    def nuisance_parameters(self) -> int:
        return 1 + self.estimates_power

    @property
    def in_statsmodels(self) -> StatsmodelsFamily:
        return StatsmodelsFamily("Tweedie", {"var_power": self.power})

    def outside_support(self, observed: Observed) -> Mask:
        return observed.y < 0

    def theta_of_response(self, observed: Observed) -> Floats:
        return np.log(np.where(observed.y > 0, observed.y, observed.y.mean() / 2 or 0.5))

    def deviance(self, theta: Floats, observed: Observed) -> Floats:
        p = self.power
        log_ratio = theta - np.log(np.where(observed.y > 0, observed.y, exp(theta) + 1e-300))
        of_amounts = np.expm1((2 - p) * log_ratio) / (2 - p) - np.expm1((1 - p) * log_ratio) / (1 - p)
        return 2 * np.where(
            observed.y > 0, observed.y ** (2 - p) * of_amounts, exp((2 - p) * theta) / (2 - p)
        )

    def derivatives(self, theta: Floats, observed: Observed) -> tuple[Floats, Floats]:
        of_response = observed.y * exp((1 - self.power) * theta)
        expected = self.information(theta, observed)
        return of_response - expected, (self.power - 1) * of_response + (2 - self.power) * expected

    def information(self, theta: Floats, observed: Observed) -> Floats:
        return exp((2 - self.power) * theta)

    def possible_outcomes(self, theta: Floats, observed: Observed, least: float) -> Mask:
        return super().possible_outcomes((2 - self.power) * theta, observed, least)

    @property
    def _shape(self) -> float:
        """The gamma shape of one jump."""
        return (2 - self.power) / (self.power - 1)

    def _rate(self, theta: Floats, observed: Observed) -> Floats:
        """Returns the mean number of jumps."""
        return observed.weights * self.information(theta, observed) / (self.dispersion * (2 - self.power))

    def point_mass(self, theta: Floats, observed: Observed) -> Floats:
        return np.where(observed.y == 0, np.exp(-self._rate(theta, observed)), 0.0)

    def log_density(self, theta: Floats, observed: Observed) -> Floats:
        """At 0 it is the log probability."""
        rate = self._rate(theta, observed)
        log_density = -rate
        positive = observed.y > 0
        log_y = np.log(observed.y[positive])
        scaled = self._shape * rate[positive] * exp(log_y - theta[positive])
        # The largest term is near the rate that a mean of y would have. Many rows share that, once rounded.
        centres, places = np.unique(np.round(self._rate(log_y, observed[positive])), return_inverse=True)
        jumps, strides = _jumps(centres, self.power - 1)
        constants = np.log(strides) - special.gammaln(jumps + 1) - special.gammaln(jumps * self._shape)
        terms = (
            constants[places]
            + jumps[places] * (np.log(rate[positive]) + self._shape * np.log(scaled))[:, None]
        )
        log_density[positive] += special.logsumexp(terms, axis=1) - scaled - log_y
        return log_density

    def _cdf_of_ratio(self, ratio: Floats, rate: Floats) -> Floats:
        """Returns the probability of at most this ratio of the amount to its mean."""
        jumps, strides = _jumps(np.round(rate), 1.0)
        poisson = np.exp(special.xlogy(jumps, rate[:, None]) - rate[:, None] - special.gammaln(jumps + 1))
        below = special.gammainc(jumps * self._shape, (self._shape * rate * ratio)[:, None])
        return np.asarray(np.exp(-rate) + (strides * poisson * below).sum(axis=1))

    def cdf(self, values: Floats, theta: Floats, observed: Observed) -> Floats:
        return self._cdf_of_ratio(values * exp(-theta), self._rate(theta, observed))

    def quantile(self, level: float, theta: Floats, observed: Observed) -> Floats:
        """Its ratio to the mean depends on the rate alone. Markov's inequality gives a bound on it."""
        from scipy.optimize.elementwise import find_root

        rate = self._rate(theta, observed)
        is_positive = np.exp(-rate) < level
        steps = np.log(rate[is_positive]) / LATTICE
        lattice = np.union1d(np.floor(steps), np.ceil(steps))
        ratios = np.zeros(len(rate))
        if len(lattice):
            root = find_root(
                lambda ratio, rate: self._cdf_of_ratio(ratio, rate) - level,
                (0.0, 1 / (1 - level)),
                args=(np.exp(lattice * LATTICE),),
                tolerances={"xatol": 1e-10},
            )
            ratios[is_positive] = np.interp(steps, lattice, np.nan_to_num(root.x))
        return ratios * exp(theta)

    def _maximised(self, theta: Floats, observed: Observed, powers: tuple[float, float]) -> "Tweedie":
        """Returns the family of greatest likelihood at these means, with a power in the given range."""
        from scipy.optimize import minimize

        if not observed.y.any():
            raise FitError("the response is 0 in every training row")
        # With the mean response as the unit, the dispersion hardly moves with the power.
        unit = float(observed.y.mean())
        start = super().fit_dispersion(theta, observed) / unit ** (2 - self.power)

        def family_at(parameters: Floats) -> Tweedie:
            power = float(parameters[0])
            return replace(
                self, power=power, dispersion=float(start * np.exp(parameters[1]) * unit ** (2 - power))
            )

        def loss(parameters: Floats) -> float:
            family = family_at(parameters)
            blocks = row_blocks(len(theta), TERMS)
            return -sum(family.log_density(theta[rows], observed[rows]).sum() for rows in blocks) / len(theta)

        options = {"ftol": 1e-13, "gtol": 1e-7}
        return family_at(
            minimize(loss, [self.power, 0.0], jac="3-point", bounds=[powers, (-10, 10)], options=options).x
        )

    def fit_dispersion(self, theta: Floats, observed: Observed) -> float:
        return self._maximised(theta, observed, (self.power, self.power)).dispersion

    @property
    def variance_parameter(self) -> float | None:
        return self.power if self.estimates_power else None

    def with_variance_parameter(self, theta: Floats, observed: Observed) -> Family:
        best = self._maximised(theta, observed, POWERS)
        return self if abs(best.power - self.power) < SETTLED else best
