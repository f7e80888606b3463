"""Cox's (1972) proportional hazards model.

Theta is the logarithm of a row's cumulative hazard at the horizon. So the intercept, with the coefficients of
any strata, holds the baseline hazard there, and its uncertainty reaches every interval of a prediction.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from heldout.config.combinations import FamilyOptions
from heldout.families.base import Family
from heldout.families.links import Log, LogMinusLog, exp
from heldout.families.observed import Observed
from heldout.language.values import Floats


@dataclass(frozen=True)
class BaselineHazard:
    """The cumulative hazard at each time of an event, as a multiple of its value at the horizon."""

    strata: pd.Index
    stratum: Floats
    """For each time, the place of its stratum in `strata`."""
    times: Floats
    cumulative: Floats

    def at(
        self, times: Floats, labels: np.typing.NDArray[np.object_] | None, just_before: bool = False
    ) -> Floats:
        stratum = np.zeros(len(times)) if labels is None else self.strata.get_indexer(labels)
        # Complex numbers sort by their real part first.
        steps = self.stratum + 1j * self.times
        last = steps.searchsorted(stratum + 1j * times, "left" if just_before else "right") - 1
        return np.where((last >= 0) & (self.stratum[last] == stratum), self.cumulative[last], 0.0)


@dataclass(frozen=True)
class Cox(Family):
    ties: str = "efron"
    baseline: BaselineHazard | None = None
    is_recurrent: bool = False

    name = "cox"
    stored_fields = ("horizon", "ties", "baseline", "is_recurrent")
    regression = "Cox proportional hazards model"
    natural_link = Log()
    compares_risk_sets = True

    @classmethod
    def chosen(cls, options: FamilyOptions, is_quasi: bool, is_whole: bool) -> Family:
        return replace(cls.unfitted(), ties=options.ties or "efron")

    @property
    def ratio_name(self) -> str:
        return "hazard ratio"

    @property
    def why_only_ratios(self) -> str | None:
        if not self.is_recurrent:
            return None
        return (
            "some people have several events, so the model gives no probability of having none. For that, "
            "exclude the rows after each person's first event"
        )

    @property
    def options(self) -> dict[str, float | None]:
        return {"treatments of tie": self.ties == "efron"}

    def label_coefficients(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows[rows.column > 0]

    def mean(self, theta: Floats, observed: Observed) -> Floats:
        return LogMinusLog().inverse(theta)

    def _survival(self, theta: Floats, observed: Observed, just_before: bool = False) -> Floats:
        """Returns the probability of no event from each row's start to its stop."""
        assert self.baseline
        hazard = self.baseline.at(observed.y, observed.stratum, just_before)
        if observed.start is not None:
            hazard = hazard - self.baseline.at(observed.start, observed.stratum)
        return np.exp(-hazard * exp(theta))

    def log_density(self, theta: Floats, observed: Observed) -> Floats:
        """A partial likelihood gives no density to a single row."""
        return np.full(len(theta), np.nan)

    def cdf(self, values: Floats, theta: Floats, observed: Observed) -> Floats:
        """A censored row takes in all that lies beyond it."""
        return np.where(observed.event == 1, 1 - self._survival(theta, replace(observed, y=values)), 1.0)

    def point_mass(self, theta: Floats, observed: Observed) -> Floats:
        after = self._survival(theta, observed)
        return np.where(observed.event == 1, self._survival(theta, observed, just_before=True) - after, after)
