"""Location–scale models of a censored response (Kalbfleisch and Prentice, 2002, chapter 3).

The response, or for a time its logarithm, is a location plus a scale times a standard error term. The first
output is the location and the second the logarithm of the scale, so that intervals allow for both. A row's
*side* is 0 if its value was seen, 1 if the true value is higher, and −1 if it is lower.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import special

from heldout.config.combinations import FamilyOptions
from heldout.errors import HeldoutError
from heldout.families.base import Family
from heldout.families.links import Identity, Log, exp
from heldout.families.observed import Observed
from heldout.language.values import Floats, Mask

LOG_SCALE = "Log(scale)"
# A share of the range of the response.
NEARLY = 0.01


def _normal_log_density(z: Floats) -> Floats:
    return np.asarray(-(z**2 + np.log(2 * np.pi)) / 2)


class LocationScale(Family):
    """By default the error term is normal."""

    is_fitted_jointly = True
    has_scale_output = True

    @property
    def outputs(self) -> int:
        return 2

    def label_coefficients(self, rows: pd.DataFrame) -> pd.DataFrame:
        rows.loc[rows.output == 1, ["term", "whole_term", "has_ratio"]] = [LOG_SCALE, LOG_SCALE, False]
        return rows

    def sides(self, observed: Observed) -> Floats:
        raise NotImplementedError

    def error_term(self, z: Floats, sides: Floats | float) -> tuple[Floats, Floats, Floats]:
        """Returns the log density of z, or the log probability beyond it, and two derivatives of that."""
        log_tail = special.log_ndtr(-sides * z)
        hazard = sides * np.exp(_normal_log_density(z) - log_tail)
        is_seen = np.equal(sides, 0)
        return (
            np.where(is_seen, _normal_log_density(z), log_tail),
            np.where(is_seen, -z, -hazard),
            np.where(is_seen, -1.0, hazard * (z - hazard)),
        )

    def standardised(self, values: Floats | float, theta: Floats) -> Floats:
        return np.asarray((self.link(np.asarray(values)) - theta[:, 0]) / exp(theta[:, 1]))

    def log_density(self, theta: Floats, observed: Observed) -> Floats:
        sides = self.sides(observed)
        value, _, _ = self.error_term(self.standardised(observed.y, theta), sides)
        log_jacobian = theta[:, 1] + np.log(self.link.slope(self.link(observed.y)))
        return np.asarray(value - np.where(sides == 0, log_jacobian, 0.0))

    def point_mass(self, theta: Floats, observed: Observed) -> Floats:
        return np.where(self.sides(observed) == 0, 0.0, np.exp(self.log_density(theta, observed)))

    def cdf(self, values: Floats, theta: Floats, observed: Observed) -> Floats:
        """A row that is censored above takes in all that lies beyond it."""
        log_above, _, _ = self.error_term(self.standardised(values, theta), 1.0)
        return np.where(self.sides(observed) == 1, 1.0, -np.expm1(log_above))

    def joint_start(self, observed: Observed) -> Floats:
        linked = self.link(observed.y) - observed.offset
        return np.array([linked.mean(), np.log(linked.std() or 1.0)])

    def joint_derivatives(self, theta: Floats, observed: Observed) -> tuple[Floats, Floats]:
        sides = self.sides(observed)
        scale = exp(theta[:, 1])
        z = self.standardised(observed.y, theta)
        _, first, second = self.error_term(z, sides)
        score = np.column_stack([-first / scale, -z * first - (sides == 0)])
        shared = first + z * second
        hessian = np.array([[second / scale**2, shared / scale], [shared / scale, z * shared]])
        return score, -hessian.transpose(2, 0, 1)


@dataclass(frozen=True)
class Tobit(LocationScale):
    """Tobin's (1958) model. Its coefficients are of the uncensored response, and its mean of the recorded."""

    below: float = -np.inf
    above: float = np.inf

    name = "gaussian"
    variant = "tobit"
    stored_fields = ("below", "above")
    regression = "Tobit regression"
    natural_link = Identity()
    reaches_its_bounds = True
    needs = "numbers within the limits that censored gives"
    instead = "limits that hold every value. A value beyond a limit is written as that limit"

    @classmethod
    def chosen(cls, options: FamilyOptions, is_quasi: bool, is_whole: bool) -> Family:
        assert options.censored
        return replace(cls.unfitted(), **options.censored.model_dump(exclude_none=True))

    @property
    def limits(self) -> list[float]:
        return [limit for limit in (self.below, self.above) if np.isfinite(limit)]

    @property
    def options(self) -> dict[str, float | None]:
        return {"limit": self.below, "upper limit": self.above}

    def bounds(self, observed: Observed) -> tuple[float, float]:
        return self.below, self.above

    def outside_support(self, observed: Observed) -> Mask:
        return (observed.y < self.below) | (observed.y > self.above)

    def sides(self, observed: Observed) -> Floats:
        return np.asarray((observed.y >= self.above).astype(float) - (observed.y <= self.below))

    def joint_start(self, observed: Observed) -> Floats:
        """Refuses a limit that just misses a pile of values, which would otherwise not count as censored."""
        y = observed.y
        for key, limit, extreme in (("below", self.below, y.min()), ("above", self.above, y.max())):
            if 0 < abs(extreme - limit) < NEARLY * np.ptp(y) and (count := (y == extreme).sum()) > 1:
                raise HeldoutError(
                    f"no row is at the limit {limit:g}, but {count:,} are at {float(extreme)!r}. If those "
                    f"are the censored ones, write {key}: {float(extreme)!r}. If none is, remove {key}."
                )
        return super().joint_start(observed)

    def quantile(self, level: float, theta: Floats, observed: Observed) -> Floats:
        return np.asarray(
            np.clip(theta[:, 0] + special.ndtri(level) * exp(theta[:, 1]), self.below, self.above)
        )

    def location_slopes(self, theta: Floats) -> Floats:
        low = self.standardised(self.below, theta)
        high = self.standardised(self.above, theta)
        densities = np.exp(_normal_log_density(low)) - np.exp(_normal_log_density(high))
        return np.column_stack([special.ndtr(high) - special.ndtr(low), exp(theta[:, 1]) * densities])

    def expectation_slopes(self, theta: Floats, observed: Observed) -> Floats:
        return self.location_slopes(theta)[:, None, :]

    def mean(self, theta: Floats, observed: Observed) -> Floats:
        share_inside, from_spread = self.location_slopes(theta).T
        mean = share_inside * theta[:, 0] + from_spread
        for side, limit in ((1, self.below), (-1, self.above)):
            if np.isfinite(limit):
                mean = mean + limit * special.ndtr(side * self.standardised(limit, theta))
        return np.asarray(mean)


class AcceleratedFailureTime(LocationScale):
    natural_link = Log()
    stored_fields: ClassVar[tuple[str, ...]] = ("horizon",)
    needs = "times above 0"
    instead = "family: cox, which takes a time of 0"

    @property
    def ratio_name(self) -> str:
        return "time ratio"

    def outside_support(self, observed: Observed) -> Mask:
        return observed.y <= 0

    def sides(self, observed: Observed) -> Floats:
        assert observed.event is not None
        return 1 - observed.event

    def mean(self, theta: Floats, observed: Observed) -> Floats:
        log_survival, _, _ = self.error_term(self.standardised(self.horizon or np.nan, theta), 1.0)
        return np.exp(log_survival)

    def expectation_slopes(self, theta: Floats, observed: Observed) -> Floats:
        z = self.standardised(self.horizon or np.nan, theta)
        log_survival, first, _ = self.error_term(z, 1.0)
        density = -first * np.exp(log_survival)
        return np.column_stack([density / exp(theta[:, 1]), density * z])[:, None, :]

    def location_slopes(self, theta: Floats) -> Floats:
        return np.tile([1.0, 0.0], (len(theta), 1))

    def log_effect(self, scale: str, theta: Floats) -> tuple[Floats, Floats]:
        return theta[:, :1], self.location_slopes(theta)[:, None, :]


class LognormalTimes(AcceleratedFailureTime):
    name = "lognormal"
    variant = "times"
    regression = "lognormal accelerated failure time model"


class Weibull(AcceleratedFailureTime):
    """Its error term has the distribution of the smallest extreme value."""

    name = "weibull"
    regression = "Weibull accelerated failure time model"

    def error_term(self, z: Floats, sides: Floats | float) -> tuple[Floats, Floats, Floats]:
        cumulative_hazard = exp(z)
        is_seen = np.equal(sides, 0)
        return is_seen * z - cumulative_hazard, is_seen - cumulative_hazard, -cumulative_hazard

    def log_effect(self, scale: str, theta: Floats) -> tuple[Floats, Floats]:
        """Its hazards are proportional too, with the logarithm −location / scale."""
        if scale != "hazard_ratio":
            return super().log_effect(scale, theta)
        log_hazard = -theta[:, 0] / exp(theta[:, 1])
        return log_hazard[:, None], np.column_stack([-exp(-theta[:, 1]), -log_hazard])[:, None, :]
