"""From averages and their gradients to an estimate with its interval and p-value."""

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


@dataclass(frozen=True)
class Estimand:
    """A function of the coefficients."""

    value: float
    gradient: Floats
    """Outputs × columns of the design."""
    reason: str = ""
    """Why the data cannot give it."""

    def __sub__(self, other: "Estimand") -> "Estimand":
        return Estimand(self.value - other.value, self.gradient - other.gradient, self.reason or other.reason)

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


def _p_value(statistic: float, df: float, family_size: int) -> float:
    single = 2 * float(
        special.stdtr(df, -abs(statistic)) if np.isfinite(df) else special.ndtr(-abs(statistic))
    )
    if family_size <= 2:
        return single
    from scipy.stats import studentized_range

    # Its integral is good to about 1e-11, and the adjusted value must lie between these two.
    bounds = single, min(1.0, single * family_size * (family_size - 1) / 2)
    return float(np.clip(studentized_range.sf(np.sqrt(2) * abs(statistic), family_size, df), *bounds))


def _std_error(fit: FittedModel, estimand: Estimand) -> tuple[float, float] | Unavailable:
    """With its degrees of freedom."""
    root = fit.delta_method(estimand.gradient[None])
    if isinstance(root, Unavailable):
        return root
    error = float(np.linalg.norm(root))
    if np.isnan(error):
        return Unavailable(NOTES[Status.NO_HC3])
    if not error > 0:
        return Unavailable("the model fixes it, so it has no standard error")
    return error, round(float(fit.degrees_of_freedom(root)[0]), 4)


def estimated(
    fit: FittedModel,
    estimand: Estimand,
    about: Answer,
    on_log_scale: bool = False,
    is_tested: bool = True,
    family_size: int = 2,
) -> Answer:
    """By the delta method. With a `family_size` above 2, adjusted for all pairs of that many levels."""
    if estimand.reason:
        return replace(about, note=estimand.reason)
    back = np.exp if on_log_scale else np.positive
    value, found = estimand.value, _std_error(fit, estimand)
    if isinstance(found, Unavailable):
        return replace(
            about, estimate=float(back(value)), note="; ".join(filter(None, [found.reason, about.note]))
        )
    error, df = found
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
    """An interval that would hold a negative count, or an impossible probability, is made on that scale
    instead."""
    with np.errstate(all="ignore"):
        centre, *ends = link(np.array([mean.estimate, mean.low, mean.high]))
    if np.isnan(mean.low) or np.isfinite(ends).all() or not np.isfinite(centre):
        return mean
    margin = (mean.high - mean.estimate) / link.slope(np.array([centre]))[0]
    low, high = link.inverse(np.array([centre - margin, centre + margin]))
    return replace(mean, low=float(low), high=float(high))
