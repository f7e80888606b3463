"""Counts and successes, averaged over normal random effects on the scale of the link.

The second output is the logarithm of a factor on the variance of those effects. Its estimate is 0, and its
standard error carries the uncertainty of that variance into averages over the population.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import special

from heldout.families import Family, Observed, family_named
from heldout.families.binomial import Binomial
from heldout.families.counts import NegativeBinomial, Poisson
from heldout.families.links import exp
from heldout.families.roots import smallest_whole_number
from heldout.language.values import Floats

# The integrals reach this many standard deviations to either side.
REACH = 6.5
NODES = 61
CENTRING_STEPS = 8


def _normal_nodes(largest_sd: float) -> Iterator[tuple[float, float]]:
    """Yields the trapezoidal rule for a standard normal, fine enough for the logistic function of sd × z."""
    nodes = np.linspace(-REACH, REACH, 1 + int(2 * REACH * np.clip(largest_sd, 1, 30)))
    weights = np.exp(-(nodes**2) / 2)
    return zip(nodes, weights / weights.sum(), strict=True)


class OverRandomEffects(Family):
    variant = "mixed"
    outputs = 2

    @cached_property
    def given_effects(self) -> Family:
        """The family of a row whose random effects are known."""
        return family_named(self.name)(self.link, self.dispersion, self.classes)

    def with_random_effects(self, observed: Observed, of_new: Floats, of_known: Floats) -> Observed:
        before = (observed.random_variance, observed.offset_variance)
        new, known = (0.0 if variance is None else variance for variance in before)
        return replace(observed, random_variance=new + of_new, offset_variance=known + of_known)

    def _sd(self, theta: Floats, observed: Observed) -> Floats:
        assert observed.random_variance is not None
        return np.sqrt(observed.random_variance * exp(theta[:, 1]))

    def _log_weights(self, eta: Floats, sd: Floats, observed: Observed) -> tuple[Floats, Floats]:
        """Returns the nodes and the logarithms of the weights of a quadrature rule, as nodes × rows.

        The likelihood of a large count is a narrow peak, and its distribution function a narrow step. So the
        nodes crowd around the mode of the random effect given the count, by a sinh transformation.
        """
        family = self.given_effects
        saturated = family.theta_of_response(observed)
        precision = sd**2 * family.information(saturated, observed)
        mode = precision / (1 + precision) * (saturated - eta) / sd
        for _ in range(CENTRING_STEPS):
            score, information = family.derivatives(eta + sd * mode, observed)
            precision = 1 + sd**2 * information
            mode += np.clip((sd * score - mode) / precision, -1 / sd, 1 / sd)
        width = 1 / np.sqrt(precision)
        low, high = (np.arcsinh(side * np.maximum(REACH, (REACH - side * mode) / width)) for side in (-1, 1))
        grid, spacing = np.linspace(low, high, NODES, retstep=True)
        z = mode + width * np.sinh(grid)
        return eta + sd * z, np.log(spacing * width * np.cosh(grid) / np.sqrt(2 * np.pi)) - z**2 / 2

    def _log_average(
        self, logarithm: Callable[[Floats, Observed], Floats], theta: Floats, observed: Observed
    ) -> Floats:
        """Returns the logarithm of a probability's average, given a function for its own logarithm."""
        result = logarithm(theta[:, 0], observed)
        sd = self._sd(theta, observed)
        if (is_new := sd > 0).any():
            nodes, log_weights = self._log_weights(theta[is_new, 0], sd[is_new], observed[is_new])
            at_nodes = [logarithm(eta, observed[is_new]) for eta in nodes]
            result[is_new] = special.logsumexp(at_nodes + log_weights, axis=0)
        return result

    def log_density(self, theta: Floats, observed: Observed) -> Floats:
        return self._log_average(self.given_effects.log_density, theta, observed)

    def cdf(self, values: Floats, theta: Floats, observed: Observed) -> Floats:
        def log_cdf(eta: Floats, rows: Observed) -> Floats:
            with np.errstate(divide="ignore"):
                return np.log(self.given_effects.cdf(rows.y, eta, rows))

        inside = np.clip(values, *self.bounds(observed))
        below = np.minimum(np.exp(self._log_average(log_cdf, theta, replace(observed, y=inside))), 1)
        return np.where(values < 0, 0.0, below)

    def quantile(self, level: float, theta: Floats, observed: Observed) -> Floats:
        shifted = theta[:, 0] + special.ndtri(level) * self._sd(theta, observed)
        return smallest_whole_number(
            lambda values, rows: self.cdf(values, theta[rows], observed[rows]) >= level,
            self.given_effects.mean(shifted, observed),
        )

    def log_effect(self, scale: str, theta: Floats) -> tuple[Floats, Floats]:
        """An odds ratio is for given random effects."""
        values, slopes = super().log_effect(scale, theta)
        return values[:, :1], slopes[:, :1]

    def location_slopes(self, theta: Floats) -> Floats:
        return np.tile([1.0, 0.0], (len(theta), 1))


class MixedRates(OverRandomEffects):
    def mean(self, theta: Floats, observed: Observed) -> Floats:
        return exp(theta[:, 0] + self._sd(theta, observed) ** 2 / 2)

    def expectation_slopes(self, theta: Floats, observed: Observed) -> Floats:
        mean = self.mean(theta, observed)
        return np.column_stack([mean, mean * self._sd(theta, observed) ** 2 / 2])[:, None, :]


class MixedPoisson(MixedRates, Poisson):
    pass


class MixedNegativeBinomial(MixedRates, NegativeBinomial):
    pass


class MixedBinomial(OverRandomEffects, Binomial):
    def _at_nodes(self, theta: Floats, observed: Observed) -> Iterator[tuple[Floats, float, Floats]]:
        """Yields each node's random effect, its weight, and the probability of success there."""
        sd = self._sd(theta, observed)
        for node, weight in _normal_nodes(np.nanmax(sd, initial=0)):
            yield node * sd, weight, special.expit(theta[:, 0] + node * sd)

    def _success(self, theta: Floats, observed: Observed) -> Floats:
        return np.asarray(sum(weight * success for _, weight, success in self._at_nodes(theta, observed)))

    def mean(self, theta: Floats, observed: Observed) -> Floats:
        return observed.trials * self._success(theta, observed)

    def expectation(self, theta: Floats, observed: Observed) -> Floats:
        mean = self.mean(theta, observed)
        return np.column_stack([1 - mean, mean] if self.classes else [mean])

    def expectation_slopes(self, theta: Floats, observed: Observed) -> Floats:
        slopes = np.zeros((2, len(theta)))
        for effect, weight, success in self._at_nodes(theta, observed):
            slope = weight * success * (1 - success)
            slopes[0] += slope
            slopes[1] += slope * effect / 2
        of_mean = (slopes * observed.trials).T
        return np.stack([-of_mean, of_mean] if self.classes else [of_mean], axis=1)


MIXED = {family.name: family for family in (MixedBinomial, MixedPoisson, MixedNegativeBinomial)}
