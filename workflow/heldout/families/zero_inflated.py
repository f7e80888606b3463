"""Counts that are 0 with some probability, and otherwise those of another family (Lambert, 1992)."""

from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import special

from heldout.families.counts import Counts, NegativeBinomial, Poisson, Rates
from heldout.families.links import Log, exp
from heldout.families.observed import Observed
from heldout.language.values import Floats, Mask

# A probability of an excess zero, or an alpha × the mean, that is below this is 0.
VANISHED = 1e-4


class ZeroInflated(Counts):
    """The first output is the log mean of the count, and the second the log odds of an excess zero."""

    natural_link = Log()
    variant = "zero-inflated"
    is_fitted_jointly = True
    outputs = 2
    parts = ("count", "zero")
    ratio_name = "ratio"
    of_count: ClassVar[type[Rates]]

    @property
    def count(self) -> Rates:
        return self.of_count(self.link, self.dispersion)

    def label_coefficients(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(part=np.array(self.parts)[rows.output])

    def mean(self, theta: Floats, observed: Observed) -> Floats:
        return np.asarray(exp(theta[:, 0]) * special.expit(-theta[:, 1]))

    def location_slopes(self, theta: Floats) -> Floats:
        return np.column_stack([np.ones(len(theta)), -special.expit(theta[:, 1])])

    def expectation_slopes(self, theta: Floats, observed: Observed) -> Floats:
        return np.asarray(self.mean(theta, observed)[:, None] * self.location_slopes(theta))[:, None, :]

    def variance(self, theta: Floats, observed: Observed) -> Floats:
        from_zeros = special.expit(theta[:, 1]) * exp(theta[:, 0]) ** 2
        return np.asarray(
            special.expit(-theta[:, 1]) * (self.count.variance(theta[:, 0], observed) + from_zeros)
        )

    def log_density(self, theta: Floats, observed: Observed) -> Floats:
        counted = special.log_expit(-theta[:, 1]) + self.count.log_density(theta[:, 0], observed)
        of_zero: Floats = np.logaddexp(special.log_expit(theta[:, 1]), counted)
        return np.asarray(np.where(observed.y == 0, of_zero, counted))

    def joint_derivatives(self, theta: Floats, observed: Observed) -> tuple[Floats, Floats]:
        """They follow from those of the count by Louis's (1982) identity, with each row's posterior
        probability of being a count and not an excess zero."""
        count = self.count
        size = 3 if isinstance(count, NegativeBinomial) and count.dispersion else 2
        score = np.zeros((len(theta), size))
        information = np.zeros((len(theta), size, size))
        score[:, 0], information[:, 0, 0] = count.derivatives(theta[:, 0], observed)
        if isinstance(count, NegativeBinomial) and count.dispersion:
            score[:, 2], information[:, 2, 2], shared = count.dispersion_derivatives(theta[:, 0], observed)
            information[:, 0, 2] = shared
            information[:, 2, 0] = shared
        score[:, 1] = -1.0
        log_odds_of_count = count.log_density(theta[:, 0], observed) - theta[:, 1]
        is_count = np.where(observed.y == 0, special.expit(log_odds_of_count), 1.0)[:, None]
        information -= (1 - is_count)[:, :, None] * score[:, :, None] * score[:, None, :]
        information *= is_count[:, :, None]
        information[:, 1, 1] += special.expit(theta[:, 1]) * special.expit(-theta[:, 1])
        score *= is_count
        score[:, 1] += special.expit(-theta[:, 1])
        return score, information

    def joint_start(self, observed: Observed) -> Floats:
        log_rate = np.log((observed.y.sum() + 0.5) / np.exp(observed.offset).sum())
        excess_zeros = np.clip((observed.y == 0).mean() / 2, 0.01, 0.9)
        return np.array([log_rate, special.logit(excess_zeros), -0.5])

    def has_negligible_dispersion(self, theta: Floats) -> bool:
        return self.has_dispersion and bool(self.dispersion * exp(theta[:, 0]).mean() < VANISHED)

    def negligible_outputs(self, theta: Floats) -> Mask:
        return np.array([False, special.expit(theta[:, 1]).max() < VANISHED])

    def cdf(self, values: Floats, theta: Floats, observed: Observed) -> Floats:
        excess = special.expit(theta[:, 1])
        return np.where(
            values < 0, 0.0, excess + (1 - excess) * self.count.cdf(values, theta[:, 0], observed)
        )


class ZeroInflatedPoisson(ZeroInflated):
    name = Poisson.name
    regression = Poisson.regression
    of_count = Poisson
    wider_family = Poisson.wider_family


class ZeroInflatedNegativeBinomial(ZeroInflated):
    name = NegativeBinomial.name
    regression = NegativeBinomial.regression
    of_count = NegativeBinomial
    has_dispersion = True


ZERO_INFLATED = {family.name: family for family in (ZeroInflatedPoisson, ZeroInflatedNegativeBinomial)}
