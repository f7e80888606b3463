"""The columns that the imputation models regress on."""

import numpy as np
import pandas as pd

from heldout.config.dataset import Dataset
from heldout.language.evaluate import Evaluator
from heldout.language.values import Floats, Mask, as_labels, as_numbers, kind_of


def encoded(column: pd.Series, is_learned_from: Mask, as_levels: bool = False) -> Floats:
    """Returns a standardised number, or centred indicators of its levels. A missing value is 0."""
    if as_levels or kind_of(column) == "category":
        levels = column[is_learned_from].dropna().unique()
        codes = pd.Index(levels.tolist()).get_indexer(column.astype(object))
        # One indicator says all of two levels. With more, matching needs the probability of each.
        values = (codes[:, None] == np.arange(len(levels) == 2, len(levels))).astype(float)
        values[column.isna()] = np.nan
        return np.asarray(np.nan_to_num(values - np.nanmean(values[is_learned_from], axis=0)))
    numbers = as_numbers(column, str(column.name))
    known = numbers[is_learned_from]
    return np.asarray(np.nan_to_num((numbers - np.nanmean(known)) / (np.nanstd(known) or 1)))[:, None]


def _cumulative_hazard(stops: Floats, events: Floats, starts: Floats | None) -> Floats:
    """Returns the Nelson–Aalen estimate over each row's follow-up."""
    times = np.sort(stops[events == 1])
    at_risk = len(stops) - np.sort(stops).searchsorted(times)
    if starts is not None:
        at_risk -= len(starts) - np.sort(starts).searchsorted(times)
    cumulative = np.append(0.0, np.cumsum(1 / at_risk))
    before = 0.0 if starts is None else cumulative[times.searchsorted(starts, "right")]
    return np.asarray(cumulative[times.searchsorted(stops, "right")] - before)


def of_response(spec: Dataset, frame: pd.DataFrame) -> list[pd.Series]:
    """A time to an event is given as the event and the cumulative hazard (White and Royston, 2009).

    A number also comes with its rank, which serves where it is skewed.
    """
    response = Evaluator(frame).value(spec.response)
    roles = {key: frame[name] for key, name in spec.first_model.roles.items() if name in frame}
    if spec.has_classes:
        return [as_labels(response)]
    if spec.has_follow_up:
        events = as_numbers(roles["event"], "event")
        starts = roles["start"].to_numpy(float) if "start" in roles else None
        return [pd.Series(events), pd.Series(_cumulative_hazard(response.to_numpy(float), events, starts))]
    rates = as_numbers(response, spec.response.name) / roles.get("trials", roles.get("exposure", 1.0))
    return [pd.Series(rates), pd.Series(rates).rank()]
