"""The family of successes out of trials. A weight multiplies a row's log-likelihood."""

from dataclasses import replace

import numpy as np
from scipy import special

from heldout.config.combinations import FamilyOptions
from heldout.families.base import Family, StatsmodelsFamily
from heldout.families.counts import Counts, y_log_y
from heldout.families.links import Logit
from heldout.families.observed import Observed
from heldout.language.values import Floats, Mask


class Binomial(Counts):
    """Of two classes, the second is the success."""

    name = "binomial"
    regression = "logistic regression"
    natural_link = Logit()
    needs = "counts between 0 and the number of trials"

    @classmethod
    def chosen(cls, options: FamilyOptions, is_quasi: bool, is_whole: bool) -> Family:
        return QuasiBinomial.unfitted() if is_quasi else cls.unfitted()

    @property
    def ratio_name(self) -> str:
        return "odds ratio" if self.link == self.natural_link else "risk ratio"

    def outside_support(self, observed: Observed) -> Mask:
        return super().outside_support(observed) | (observed.y > observed.trials)

    def bounds(self, observed: Observed) -> tuple[Floats | float, Floats | float]:
        return 0.0, observed.trials

    def theta_of_response(self, observed: Observed) -> Floats:
        return np.log((observed.y + 0.5) / (observed.trials - observed.y + 0.5))

    def kernel(self, theta: Floats, observed: Observed) -> Floats:
        failures = observed.trials - observed.y
        return np.asarray(observed.y * special.log_expit(theta) + failures * special.log_expit(-theta))

    def deviance(self, theta: Floats, observed: Observed) -> Floats:
        saturated = y_log_y(observed.y) + y_log_y(observed.trials - observed.y) - y_log_y(observed.trials)
        return 2 * (saturated - self.kernel(theta, observed))

    def derivatives(self, theta: Floats, observed: Observed) -> tuple[Floats, Floats]:
        # 1 − p is computed apart, so that it keeps its digits near p = 1.
        success = special.expit(theta)
        failure = special.expit(-theta)
        score = observed.y * failure - (observed.trials - observed.y) * success
        return score, observed.trials * success * failure

    def probabilities(self, theta: Floats) -> Floats:
        return np.column_stack([special.expit(-theta), special.expit(theta)])

    def possible_outcomes(self, theta: Floats, observed: Observed, least: float) -> Mask:
        were_observed = np.column_stack([observed.y < observed.trials, observed.y > 0])
        return were_observed | (self.probabilities(theta) > least)

    @property
    def in_statsmodels(self) -> StatsmodelsFamily:
        return StatsmodelsFamily("Binomial", {})

    def mean(self, theta: Floats, observed: Observed) -> Floats:
        return np.asarray(observed.trials * special.expit(theta))

    def log_density(self, theta: Floats, observed: Observed) -> Floats:
        failures = observed.trials - observed.y
        log_ways = (
            special.gammaln(observed.trials + 1)
            - special.gammaln(observed.y + 1)
            - special.gammaln(failures + 1)
        )
        return np.asarray(log_ways + self.kernel(theta, observed))

    def cdf(self, values: Floats, theta: Floats, observed: Observed) -> Floats:
        inside = np.clip(values, 0, observed.trials - 1)
        below = special.betainc(observed.trials - inside, inside + 1, special.expit(-theta))
        return np.where(values < 0, 0.0, np.where(values >= observed.trials, 1.0, below))

    def variance(self, theta: Floats, observed: Observed) -> Floats:
        return self.information(theta, observed)


class QuasiBinomial(Binomial):
    variant = "quasi"
    regression = "quasi-binomial logistic regression"
    has_free_dispersion = True
    has_likelihood = False

    def quantile(self, level: float, theta: Floats, observed: Observed) -> Floats:
        """Returns the quantile of the share in fewer trials, which has about the right variance."""
        fewer = np.maximum(np.round(observed.trials * observed.weights / self.dispersion), 1)
        successes = Binomial.unfitted().quantile(level, theta, replace(observed, trials=fewer))
        return np.asarray(successes / fewer * observed.trials)
