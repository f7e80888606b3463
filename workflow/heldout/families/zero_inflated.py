"""Counts that are 0 for certain with some probability, and otherwise those of another family."""

from typing import ClassVar

import numpy as np
from scipy import special

from heldout.families.counts import Counts, NegativeBinomial, Poisson, Rates
from heldout.families.links import Log, exp
from heldout.families.observed import Observed
from heldout.language.values import Floats


class ZeroInflated(Counts):
    """The first output is the log mean of the count, and the second the log odds of an excess zero."""

    natural_link = default_link = Log()
    parts = ("count", "zero")
    of_count: ClassVar[type[Rates]]

    @property
    def count(self) -> Rates:
        return self.of_count(self.link, self.dispersion)

    @property
    def ratio_name(self) -> str:
        return "ratio"

    @property
    def outputs(self) -> int:
        return 2

    def mean(self, theta: Floats, observed: Observed) -> Floats:
        return np.asarray(exp(theta[:, 0]) * special.expit(-theta[:, 1]))

    def location_slopes(self, theta: Floats) -> Floats:
        return np.column_stack([np.ones(len(theta)), -special.expit(theta[:, 1])])

    def expectation_slopes(self, theta: Floats, observed: Observed) -> Floats:
        return np.asarray(self.mean(theta, observed)[:, None] * self.location_slopes(theta))[:, None, :]

    def variance(self, theta: Floats, observed: Observed) -> Floats:
        spread = (
            self.count.variance(theta[:, 0], observed) + special.expit(theta[:, 1]) * exp(theta[:, 0]) ** 2
        )
        return np.asarray(special.expit(-theta[:, 1]) * spread)

    def log_density(self, theta: Floats, observed: Observed) -> Floats:
        counted = special.log_expit(-theta[:, 1]) + self.count.log_density(theta[:, 0], observed)
        of_zero: Floats = np.logaddexp(special.log_expit(theta[:, 1]), counted)
        return np.asarray(np.where(observed.y == 0, of_zero, counted))

    def cdf(self, values: Floats, theta: Floats, observed: Observed) -> Floats:
        excess = special.expit(theta[:, 1])
        return np.where(
            values < 0, 0.0, excess + (1 - excess) * self.count.cdf(values, theta[:, 0], observed)
        )


class ZeroInflatedPoisson(ZeroInflated):
    name = Poisson.name
    of_count = Poisson
    wider_family = Poisson.wider_family


class ZeroInflatedNegativeBinomial(ZeroInflated):
    name = NegativeBinomial.name
    of_count = NegativeBinomial
    has_dispersion = True


ZERO_INFLATED = {family.name: family for family in (ZeroInflatedPoisson, ZeroInflatedNegativeBinomial)}
