"""The Kaplan–Meier estimate and the log-rank test, for rows that may enter late."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from heldout.language.values import Floats
from heldout.store.results import weights_of
from heldout.store.summary import ScoreTest


@dataclass(frozen=True)
class KaplanMeier:
    rows: pd.DataFrame
    """They have the columns `observed` and `event`, and may have `start` and a sampling `weight`."""

    def at_risk(self, times: Floats) -> Floats:
        """Counts the rows that are followed at each time: they started before it, and stop no earlier."""

        def from_then_on(column: pd.Series) -> Floats:
            order = np.argsort(column.to_numpy())
            totals = np.append(weights_of(self.rows)[order][::-1].cumsum()[::-1], 0.0)
            return np.asarray(totals[column.to_numpy()[order].searchsorted(times)])

        return from_then_on(self.rows.observed) - (
            from_then_on(self.rows.start) if "start" in self.rows else 0
        )

    @cached_property
    def events(self) -> pd.Series:
        """The number of events at each time that has any."""
        events = self.rows[self.rows.event == 1]
        return pd.Series(weights_of(events)).groupby(events.observed.to_numpy()).sum()

    @cached_property
    def curve(self) -> pd.DataFrame:
        """The probability of no event by each such time, with Greenwood's 95% band on the log-log scale."""
        events = self.events.to_numpy(float)
        at_risk = self.at_risk(self.events.index.to_numpy())
        survival = np.cumprod(np.maximum(1 - events / at_risk, 0))
        with np.errstate(all="ignore"):
            error = np.sqrt(np.cumsum(events / at_risk / (at_risk - events))) / -np.log(survival)
            factor = np.exp(special.ndtri(0.975) * error)
            ends = {"low": survival**factor, "high": survival ** (1 / factor)}
        if "weight" in self.rows:
            # Greenwood's variance holds only for a simple random sample.
            ends = dict.fromkeys(ends, np.full(len(events), np.nan))
        return pd.DataFrame({"survival": survival, **ends}, self.events.index)

    def at(self, time: float) -> pd.Series:
        before = self.curve.loc[:time]
        return before.iloc[-1] if len(before) else pd.Series({"survival": 1.0, "low": np.nan, "high": np.nan})

    def median(self, column: str = "survival") -> float:
        """Returns the time at which a curve falls to a half, or the middle of its stay there."""
        curve = self.curve[column]
        reached = curve.index[curve <= 0.5 + 1e-12]
        passed = curve.index[curve < 0.5 - 1e-12]
        return float(np.mean([*reached[:1], *passed[:1]])) if len(reached) else np.nan


def log_rank(groups: list[KaplanMeier]) -> ScoreTest | None:
    """Returns Mantel's (1966) test that the groups have the same curve, if they can be compared."""
    events = pd.concat([group.events for group in groups], axis=1, sort=True).fillna(0)
    at_risk = np.column_stack([group.at_risk(events.index.to_numpy()) for group in groups])
    all_events = events.to_numpy().sum(axis=1)
    all_at_risk = at_risk.sum(axis=1)
    shares = at_risk / all_at_risk[:, None]
    excess = events.to_numpy().sum(axis=0) - all_events @ shares
    spread = all_events * (all_at_risk - all_events) / np.maximum(all_at_risk - 1, 1)
    variance = np.diag(spread @ shares) - (shares.T * spread) @ shares
    if not (df := int(np.linalg.matrix_rank(variance, tol=1e-9 * spread.sum()))):
        return None
    statistic = float(excess @ np.linalg.pinv(variance, rcond=1e-9) @ excess)
    return ScoreTest(statistic=statistic, df=df, p_value=special.chdtrc(df, statistic))
