"""Shares strictly between 0 and 1, by beta regression (Ferrari and Cribari-Neto, 2004).

A row has the shapes mean × precision and (1 − mean) × precision. The dispersion is 1 / precision, and a
weight multiplies a row's log-likelihood.
"""

import numpy as np
from scipy import special

from heldout.families.base import Family
from heldout.families.links import Logit
from heldout.families.observed import Observed
from heldout.language.values import Floats, Mask


class Beta(Family):
    name = "beta"
    regression = "beta regression"
    natural_link = Logit()
    has_dispersion = True
    is_fitted_jointly = True
    needs = "shares strictly between 0 and 1"
    odds_of = "odds of the mean {}"
    ratio_name = "odds ratio"

    @property
    def reported_parameters(self) -> dict[str, float]:
        return {"precision": 1 / self.dispersion}

    def _shapes(self, theta: Floats) -> tuple[Floats, Floats]:
        return special.expit(theta) / self.dispersion, special.expit(-theta) / self.dispersion

    def outside_support(self, observed: Observed) -> Mask:
        return (observed.y <= 0) | (observed.y >= 1)

    def log_density(self, theta: Floats, observed: Observed) -> Floats:
        a, b = self._shapes(theta)
        return np.asarray(
            (a - 1) * np.log(observed.y) + (b - 1) * np.log1p(-observed.y) - special.betaln(a, b)
        )

    def cdf(self, values: Floats, theta: Floats, observed: Observed) -> Floats:
        return np.asarray(special.betainc(*self._shapes(theta), values))

    def quantile(self, level: float, theta: Floats, observed: Observed) -> Floats:
        return np.asarray(special.betaincinv(*self._shapes(theta), level))

    def joint_start(self, observed: Observed) -> Floats:
        return np.array([special.logit(observed.y.mean()) - observed.offset.mean(), -1.0])

    def joint_derivatives(self, theta: Floats, observed: Observed) -> tuple[Floats, Floats]:
        """They follow by the chain rule from those in the two shapes."""
        a, b = self._shapes(theta)
        precision = 1 / self.dispersion
        score_a = np.log(observed.y) - special.digamma(a) + special.digamma(precision)
        score_b = np.log1p(-observed.y) - special.digamma(b) + special.digamma(precision)
        trigamma_a = special.polygamma(1, a)
        trigamma_b = special.polygamma(1, b)
        # As theta rises, a rises and b falls at this rate. As log dispersion rises, both fall in proportion.
        slope = a * b / precision
        score = np.column_stack([slope * (score_a - score_b), -a * score_a - b * score_b])
        of_theta = slope**2 * (trigamma_a + trigamma_b) - score[:, 0] * (b - a) / precision
        shared = score[:, 0] - slope * (a * trigamma_a - b * trigamma_b)
        of_dispersion = score[:, 1] + a**2 * trigamma_a + b**2 * trigamma_b
        of_dispersion -= precision**2 * special.polygamma(1, precision)
        return score, np.array([[of_theta, shared], [shared, of_dispersion]]).transpose(2, 0, 1)
