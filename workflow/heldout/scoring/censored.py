"""Scores of the predicted probability of no event by the horizon, which allow for censored times.

Rows have the columns of predictions.parquet: `observed`, `event`, `predicted` and perhaps `start`.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from heldout.language.values import Floats
from heldout.scoring.kaplan_meier import KaplanMeier
from heldout.store.results import weights_of

MOST_BINS = 5
FEWEST_ROWS_A_BIN = 20
Counts = NDArray[np.int64]


def brier_losses(rows: pd.DataFrame, horizon: float) -> Floats:
    """Returns squared errors, each divided by the probability of still being followed (Graf et al., 1999).

    A row that is censored before the horizon gets 0. At any one time, events come before censoring.
    """
    times = rows.observed.to_numpy(float)
    is_event = rows.event.to_numpy() == 1
    has_failed = is_event & (times <= horizon)
    if times.max() < horizon and not is_event[times == times.max()].all():
        return np.full(len(rows), np.nan)
    censoring = pd.DataFrame(
        {
            "observed": np.where(is_event, np.nextafter(times, -np.inf), times),
            "event": ~is_event,
            "weight": weights_of(rows),
        }
    )
    followed = KaplanMeier(censoring).curve.survival
    chance = np.append(1.0, followed)[followed.index.searchsorted(np.minimum(times, horizon))]
    weights = (has_failed | (times >= horizon)) / chance
    return np.asarray(weights * (~has_failed - rows.predicted.to_numpy(float)) ** 2)


def _lower_and_equal(
    values: Counts, weights: Floats, first: Counts, last: Counts, asked: Counts
) -> tuple[Floats, Floats]:
    """Sums, for each `asked`, the weights of the lower and of the equal ones among values[first:last].

    It is a wavelet matrix (Claude et al., 2015): each pass sorts by one bit, so no pair of rows is formed.
    """
    lower = np.zeros(len(asked))
    for bit in reversed(range(int(max(values.max(initial=0), asked.max(initial=0))).bit_length())):
        is_zero = (values >> bit) & 1 == 0
        zeros_before = np.append(0, is_zero.cumsum())
        is_one = (asked >> bit) & 1 == 1
        lower += is_one * _total(weights * is_zero, first, last)
        first, last = (
            np.where(is_one, zeros_before[-1] + end - zeros_before[end], zeros_before[end])
            for end in (first, last)
        )
        order = np.argsort(~is_zero, kind="stable")
        values = values[order]
        weights = weights[order]
    return lower, _total(weights, first, last)


def _total(weights: Floats, first: Counts, last: Counts) -> Floats:
    before = np.append(0.0, weights.cumsum())
    return np.asarray(before[last] - before[first])


def _pairs(
    keys: Floats, ranks: Counts, weights: Floats, after: Floats, until: Floats, asked: Counts
) -> Floats:
    """Counts the rows with after < key ≤ until: those that rank lower than asked (a tie as half), and all."""
    order = np.argsort(keys)
    first, last = (keys[order].searchsorted(end, "right") for end in (after, until))
    lower, equal = _lower_and_equal(ranks[order], weights[order], first, last, asked)
    return np.stack([lower + equal / 2, _total(weights[order], first, last)])


def concordant_pairs(rows: pd.DataFrame) -> Floats:
    """Returns, for each row, its concordant pairs and all its comparable ones (Harrell et al., 1982).

    A pair is comparable if one row has an event while the other is still followed, and concordant if that
    row had the lower probability of no event. A pair counts as the product of its rows' sampling weights.
    """
    survival = np.unique(rows.predicted.to_numpy(float).round(12), return_inverse=True)[1]
    risk = survival.max() - survival
    is_event = rows.event.to_numpy() == 1
    times = rows.observed.to_numpy(float)
    starts = rows.start.to_numpy(float) if "start" in rows else np.full(len(rows), -np.inf)
    # Events at one time are not compared with each other, but are with the rows that are censored then.
    stops = np.where(is_event, np.nextafter(times, -np.inf), times)
    weights = weights_of(rows)
    counts = _pairs(times[is_event], survival[is_event], weights[is_event], starts, stops, survival)
    just_before = stops[is_event]
    end = np.full(len(just_before), np.inf)
    counts[:, is_event] += _pairs(stops, risk, weights, just_before, end, risk[is_event])
    if "start" in rows:
        counts[:, is_event] -= _pairs(starts, risk, weights, just_before, end, risk[is_event])
    return counts * weights


def calibration_at(rows: pd.DataFrame, horizon: float) -> pd.DataFrame:
    """Bins the rows by their predictions, and returns the mean and the Kaplan–Meier estimate of each bin."""
    count = max(1, min(MOST_BINS, len(rows) // FEWEST_ROWS_A_BIN))
    bins = (rows.predicted.round(12).rank(method="min") - 1) * count // len(rows)
    lines = []
    for _, part in rows.groupby(bins):
        observed = KaplanMeier(part).at(horizon)
        # The estimate does not exist once the last row has been censored.
        if part.observed.max() >= horizon or not observed.survival:
            lines.append(
                [
                    np.average(part.predicted, weights=weights_of(part)),
                    *observed[["survival", "low", "high"]],
                    len(part),
                ]
            )
    return pd.DataFrame(lines, columns=["predicted", "observed", "low", "high", "rows"])
