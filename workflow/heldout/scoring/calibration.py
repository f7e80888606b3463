"""Predicted probabilities against how often the class then occurs."""

import numpy as np
import pandas as pd

from heldout.outputs.predictions import probability_column

BINS = 10


def calibration_bins(rows: pd.DataFrame, classes: list[str]) -> pd.DataFrame:
    """Of the event with two classes, else of the predicted class: mean `said`, share `seen`, and `rows`."""
    probabilities = rows[[probability_column(label) for label in classes]].to_numpy(float)
    if len(classes) == 2:
        said, seen = probabilities[:, 1], rows.observed == classes[1]
    else:
        said, seen = probabilities.max(axis=1), rows.observed == rows.predicted
    grouped = pd.DataFrame({"said": said, "seen": seen.to_numpy(float)}).groupby(
        np.minimum(said * BINS // 1, BINS - 1)
    )
    return grouped.mean().assign(rows=grouped.size())
