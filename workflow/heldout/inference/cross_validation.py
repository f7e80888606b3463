"""Each training row's prediction from the fold that held it out."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from heldout.blocks import progress
from heldout.errors import FitError, HeldoutError
from heldout.language.values import Mask
from heldout.store.tables import Table

# It takes the rows to fit and the rows to predict.
Predict = Callable[[Table, Table], Iterable[pd.DataFrame]]


def cross_validated(predict: Predict, training: Table, folds: list[tuple[Mask, Mask]]) -> pd.DataFrame:
    """Raises FitError if a fold cannot be fitted."""
    parts = []
    for number, (fitted, held) in enumerate(progress(folds, "cross-validating"), start=1):
        try:
            predictions = list(predict(training.take(fitted), training.take(held)))
        except (FitError, HeldoutError) as error:
            raise FitError(f"fold {number} of {len(folds)} could not be fitted: {error}") from None
        parts += [part.assign(split="cv", fold=number) for part in predictions]
    places = np.concatenate([np.flatnonzero(held) for _, held in folds])
    joined = pd.concat(parts, ignore_index=True).iloc[np.argsort(places)]
    # A class that a fold's training rows lacked has probability 0 there.
    probabilities = [name for name in joined.columns if name.startswith("probability[")]
    predicted = joined.predicted.notna()
    joined.loc[predicted, probabilities] = joined.loc[predicted, probabilities].fillna(0.0)
    return joined
