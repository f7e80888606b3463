"""Predicted probabilities against how often the class then occurs."""

import numpy as np
import pandas as pd

from heldout.store.results import probability_column, weights_of

BINS = 10


def calibration_bins(rows: pd.DataFrame, classes: list[str]) -> pd.DataFrame:
    """Bins the probability of the event or, with more than two classes, that of the likeliest class."""
    probabilities = rows[[probability_column(label) for label in classes]].to_numpy(float)
    if len(classes) == 2:
        predicted = probabilities[:, 1]
        observed = rows.observed == classes[1]
    else:
        predicted = probabilities.max(axis=1)
        observed = rows.observed == rows.predicted
    pairs = pd.DataFrame({"predicted": predicted, "observed": observed.to_numpy(float)})
    bins = np.minimum(predicted * BINS // 1, BINS - 1)
    weights = pd.Series(weights_of(rows))
    means = pairs.mul(weights, axis=0).groupby(bins).sum().div(weights.groupby(bins).sum(), axis=0)
    return means.assign(rows=weights.groupby(bins).size())
