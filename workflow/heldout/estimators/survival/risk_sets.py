"""Sums over the risk sets of a Cox model, in time proportional to the number of rows.

The distinct times of events are numbered, one stratum after another. A row is at risk for a run of them, so a
sum over every risk set is one cumulative sum. Under Efron's (1977) method, the k-th of d tied events has a
risk set from which the share k / d of each of those d rows has gone.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from heldout.families import Observed
from heldout.language.values import Floats
from heldout.prepare.splitting import Codes


def _indicators(places: NDArray[np.intp], rows: NDArray[np.intp], shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows)), (places[rows], rows)), shape)


class RiskSets:
    def __init__(self, observed: Observed, strata: Codes, is_efron: bool) -> None:
        # Complex numbers sort by their real part first.
        stops = strata + 1j * observed.y
        events = np.flatnonzero(observed.event == 1)
        self.events = events[np.argsort(stops[events], kind="stable")]
        """The rows that end in an event. Arrays of events are in this order."""
        steps, first, self.time_of_event, ties = np.unique(
            stops[self.events], return_index=True, return_inverse=True, return_counts=True
        )
        self.times = steps.imag
        self.stratum = steps.real.astype(np.intp)
        opening = self.stratum.searchsorted(strata)
        entering = (
            opening if observed.start is None else steps.searchsorted(strata + 1j * observed.start, "right")
        )
        leaving = steps.searchsorted(stops, "right")
        shape = (len(steps), len(observed))
        # Backwards in time, a row joins at its last time at risk and goes at the one before its first.
        self._changes = _indicators(leaving - 1, np.flatnonzero(leaving > opening), shape)
        self._changes -= _indicators(entering - 1, np.flatnonzero(entering > opening), shape)
        self._tied = _indicators(leaving - 1, self.events, shape)
        self._by_time = _indicators(self.time_of_event, np.arange(len(events)), (len(steps), len(events)))
        rank = np.arange(len(events)) - first[self.time_of_event]
        self._gone = (is_efron * rank / ties[self.time_of_event])[:, None]
        self._ties = ties[:, None]
        self.event_weights = self.mean_of_ties(observed.weights[self.events, None])[:, 0]

    def per_time(self, of_events: Floats) -> Floats:
        return np.asarray(self._by_time @ of_events)

    def mean_of_ties(self, of_events: Floats) -> Floats:
        return np.asarray((self.per_time(of_events) / self._ties)[self.time_of_event])

    def accumulated(self, of_times: Floats, step: int = 1) -> Floats:
        """Returns cumulative sums within each stratum, which go backwards in time if `step` is −1."""
        if self.stratum[0] == self.stratum[-1]:
            return of_times[::step].cumsum(axis=0)[::step]
        return np.asarray(pd.DataFrame(of_times[::step]).groupby(self.stratum[::step]).cumsum())[::step]

    def over_rows(self, of_rows: Floats) -> Floats:
        """Returns, for each event, the sum over its risk set. Both arrays have columns."""
        sums = self.accumulated(self._changes @ of_rows, -1)[self.time_of_event]
        return np.asarray(sums - self._gone * (self._tied @ of_rows)[self.time_of_event])

    def over_events(self, of_events: Floats) -> Floats:
        """Returns, for each row, the sum over the events for which it is at risk."""
        sums = self._changes.T @ self.accumulated(self.per_time(of_events))
        return np.asarray(sums - self._tied.T @ self.per_time(self._gone * of_events))


@dataclass(frozen=True)
class Comparisons:
    """Each event against its risk set, at some linear predictor."""

    sets: RiskSets
    columns: Floats
    eta: Floats
    weights: Floats

    @cached_property
    def risks(self) -> Floats:
        return np.asarray(self.weights * np.exp(self.eta))[:, None]

    @cached_property
    def totals(self) -> Floats:
        return self.sets.over_rows(self.risks)

    @cached_property
    def hazards(self) -> Floats:
        """What each event adds to the cumulative baseline hazard."""
        return np.asarray(self.sets.event_weights[:, None] / self.totals)

    @cached_property
    def means(self) -> Floats:
        """The mean of each column in each event's risk set, weighted by the risks."""
        return self.sets.over_rows(self.risks * self.columns) / self.totals

    @property
    def log_likelihood(self) -> float:
        events = self.sets.events
        return float(
            self.weights[events] @ self.eta[events] - self.sets.event_weights @ np.log(self.totals[:, 0])
        )

    @cached_property
    def schoenfeld_residuals(self) -> Floats:
        events = self.sets.events
        return np.asarray(
            self.weights[events, None] * (self.columns[events] - self.sets.mean_of_ties(self.means))
        )

    def information(self, factors: Floats | float = 1.0) -> Floats:
        """Returns the sum over the events of the covariance in the risk set, each times its factor."""
        factors = np.reshape(factors, (-1, 1))
        expected_events = self.risks * self.sets.over_events(factors * self.hazards)
        weighted_means = factors * self.sets.event_weights[:, None] * self.means
        return np.asarray((expected_events * self.columns).T @ self.columns - weighted_means.T @ self.means)

    def score_residuals(self) -> Floats:
        """Returns each row's part in the score (Lin and Wei, 1989)."""
        expected = self.columns * self.sets.over_events(self.hazards)
        residuals = self.risks * (self.sets.over_events(self.hazards * self.means) - expected)
        residuals[self.sets.events] += self.schoenfeld_residuals
        return np.asarray(residuals)
