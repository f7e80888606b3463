"""From a function of the coefficients to an estimate with its interval and p-value."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy import special

from heldout.families.links import Link
from heldout.fitted.model import FittedModel
from heldout.fitted.status import NOTES, Status, Unavailable
from heldout.inference.coefficients import critical_value
from heldout.language.values import Floats
from heldout.store.answers import Answer

NOT_POSITIVE = "a ratio needs two means above 0, and the model puts one at or below it"
ON_ABSORBED = (
    "it depends on the absorbed effects, which have no standard errors. A difference in a linear model has "
    "an interval, and so has a ratio (as: ratio) under the log link"
)


@dataclass(frozen=True)
class Estimand:
    """A function of the coefficients."""

    value: float
    gradient: Floats
    """It has the shape outputs × columns of the design matrix."""
    reason: str = ""
    """It says why the data cannot give the value, or is empty."""

    def __sub__(self, other: "Estimand") -> "Estimand":
        return Estimand(self.value - other.value, self.gradient - other.gradient, self.reason or other.reason)

    @classmethod
    def weighted_sum(cls, estimands: list["Estimand"], weights: Floats) -> "Estimand":
        return cls(
            float(weights @ [estimand.value for estimand in estimands]),
            np.tensordot(weights, [estimand.gradient for estimand in estimands], axes=1),
            next(filter(None, (estimand.reason for estimand in estimands)), ""),
        )

    def log(self) -> "Estimand":
        if not self.value > 0:
            return replace(self, reason=self.reason or NOT_POSITIVE)
        return Estimand(float(np.log(self.value)), self.gradient / self.value, self.reason)


@cache
def _critical_value(df: float, family_size: int) -> float:
    if family_size <= 2:
        return float(critical_value(df))
    from scipy.stats import studentized_range  # It is slow to import, and only Tukey's method needs it.

    return float(studentized_range.ppf(0.95, family_size, df) / np.sqrt(2))


def _p_value(t: float, df: float, family_size: int) -> float:
    plain = 2 * float(special.stdtr(df, -abs(t)) if np.isfinite(df) else special.ndtr(-abs(t)))
    if family_size <= 2:
        return plain
    from scipy.stats import studentized_range

    # Its integral is good to about 1e-11, and Tukey's p-value lies between the plain one and Bonferroni's.
    bonferroni = min(1.0, plain * family_size * (family_size - 1) / 2)
    return float(np.clip(studentized_range.sf(np.sqrt(2) * abs(t), family_size, df), plain, bonferroni))


def estimated(
    fit: FittedModel,
    estimand: Estimand,
    about: Answer,
    on_log_scale: bool = False,
    is_tested: bool = True,
    family_size: int = 2,
) -> Answer:
    """Fills in an answer by the delta method.

    A `family_size` above 2 adjusts for all pairs of that many levels, by Tukey's method (Kramer, 1956).
    """
    if estimand.reason:
        return replace(about, note=estimand.reason)
    back = np.exp if on_log_scale else np.positive
    value = estimand.value

    def without_error(reason: str) -> Answer:
        return replace(about, estimate=float(back(value)), note="; ".join(filter(None, [reason, about.note])))

    cholesky = fit.delta_method(estimand.gradient[None])
    if isinstance(cholesky, Unavailable):
        return without_error(cholesky.reason)
    error = float(np.linalg.norm(cholesky))
    if np.isnan(error):
        return without_error(ON_ABSORBED if fit.is_intercept_absorbed else NOTES[Status.NO_HC3])
    if error == 0:
        return without_error("it is the same whatever the coefficients are, so it has no standard error")
    df = round(float(fit.degrees_of_freedom(cholesky)[0]), 4)
    margin = _critical_value(df, family_size) * error
    return replace(
        about,
        estimate=float(back(value)),
        std_error=error * float(np.exp(value)) if on_log_scale else error,
        low=float(back(value - margin)),
        high=float(back(value + margin)),
        p_value=_p_value(value / error, df, family_size) if is_tested else np.nan,
    )


def within_range(mean: Answer, link: Link) -> Answer:
    """Remakes on the link's scale an interval that holds a negative count or an impossible probability."""
    with np.errstate(all="ignore"):
        centre, *ends = link(np.array([mean.estimate, mean.low, mean.high]))
    if np.isnan(mean.low) or np.isfinite(ends).all() or not np.isfinite(centre):
        return mean
    margin = (mean.high - mean.estimate) / link.slope(np.array([centre]))[0]
    low, high = link.inverse(np.array([centre - margin, centre + margin]))
    return replace(mean, low=float(low), high=float(high))
