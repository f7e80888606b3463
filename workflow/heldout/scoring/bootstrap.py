"""A seeded bootstrap over the units that the split treats as independent."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse, special

from heldout.language.values import Floats
from heldout.prepare.splitting import sorted_codes

REPLICATES = 2000
FEWEST_UNITS = 5
# More units than this are pooled at random, which leaves the variance of a mean as it was.
MOST_UNITS = 1000
MOST_SCORE_BINS = 2000
TAIL = 0.025


def time_blocks(times: pd.Series) -> NDArray[np.integer]:
    """Returns about 2 ∛n runs of consecutive rows, for a block bootstrap. Rows of one time stay together."""
    ranks = times.rank(method="min", na_option="bottom").to_numpy() - 1
    return sorted_codes(pd.Series(ranks * round(2 * len(times) ** (1 / 3)) // max(len(times), 1)))


@dataclass(frozen=True)
class Bootstrap:
    """The same draws serve every model, so differences between models are paired."""

    unit: NDArray[np.integer]
    draws: Floats
    """They count how often each unit, in the columns, is drawn in each replicate."""

    @classmethod
    def over(cls, unit: NDArray[np.integer], seed: int) -> "Bootstrap":
        generator = np.random.default_rng(seed)
        count = int(unit.max(initial=-1)) + 1
        if count > MOST_UNITS:
            unit = (generator.permutation(count) % MOST_UNITS)[unit]
            count = MOST_UNITS
        if count < FEWEST_UNITS:
            return cls(unit, np.empty((0, count)))
        return cls(unit, generator.multinomial(count, np.full(count, 1 / count), REPLICATES).astype(float))

    def _sums(self, values: Any) -> Floats:
        with np.errstate(invalid="ignore"):
            return self.draws @ np.bincount(self.unit, values, self.draws.shape[1])

    def means(self, values: Floats, weights: Floats | None = None) -> Floats:
        return self._sums(values if weights is None else values * weights) / self._sums(weights)

    def aucs(self, scores: Floats, is_event: NDArray[np.bool_], weights: Floats) -> Floats:
        distinct, bins = np.unique(scores, return_inverse=True)
        if len(distinct) > MOST_SCORE_BINS:
            bins = bins * MOST_SCORE_BINS // len(distinct)
        shape = (self.draws.shape[1], int(bins.max()) + 1)
        events, others = (
            self.draws @ sparse.csr_array((weights[rows], (self.unit[rows], bins[rows])), shape)
            for rows in (is_event, ~is_event)
        )
        return area_under_curve(events, others)

    def interval(self, replicates: Floats) -> tuple[float, float]:
        """Returns the expanded percentile interval (Hesterberg, 2015), as few units understate the spread."""
        usable = replicates[np.isfinite(replicates)]
        if len(usable) < REPLICATES / 2:
            return np.nan, np.nan
        count = self.draws.shape[1]
        tail = special.ndtr(np.sqrt(count / (count - 1)) * special.stdtrit(count - 1, TAIL))
        low, high = np.quantile(usable, [tail, 1 - tail])
        return float(low), float(high)


def area_under_curve(events: Floats, others: Floats) -> Floats:
    """Takes the counts of each class at each score, rising along the last axis. A tie counts half."""
    beaten = others.cumsum(axis=-1) - others / 2
    with np.errstate(invalid="ignore"):
        return np.asarray((events * beaten).sum(axis=-1) / (events.sum(axis=-1) * others.sum(axis=-1)))


def wilson(share: float, count: int) -> tuple[float, float]:
    """Returns Wilson's (1927) score interval for a proportion."""
    z = float(special.ndtri(1 - TAIL))
    margin = z * np.sqrt(share * (1 - share) / count + z**2 / (4 * count**2))
    low, high = ((share + z**2 / (2 * count) + side) / (1 + z**2 / count) for side in (-margin, margin))
    return max(0.0, min(low, share)), min(1.0, max(high, share))
