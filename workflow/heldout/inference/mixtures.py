"""The predictions of rows with missing predictors: a mixture of their predictions under each draw."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import pandas as pd
from scipy import special

from heldout.config.dataset import Dataset
from heldout.fitted.model import FittedModel
from heldout.inference.predictions import class_columns, predictions_of
from heldout.language.values import Floats, Mask
from heldout.store.results import probability_column
from heldout.store.tables import Table


def _interval(means: Floats, lows: Floats, highs: Floats, is_discrete: bool) -> dict[str, Floats]:
    """Widens each side of the draws' intervals by the spread of their means, as if both were normal."""
    between = special.ndtri(0.95) ** 2 * means.var(axis=0)
    ends = {}
    for name, side, bounds in (("low_90", -1, lows), ("high_90", 1, highs)):
        end = means.mean(axis=0) + side * np.sqrt(((bounds - means) ** 2).mean(axis=0) + between)
        end = np.clip(end, bounds.min(axis=0), bounds.max(axis=0))
        ends[name] = end.round() if is_discrete else end
    return ends


@np.errstate(all="ignore")
def _mixed(spec: Dataset, fit: FittedModel, draws: list[pd.DataFrame]) -> pd.DataFrame:
    def of(column: str) -> Floats:
        return np.array([draw[column] for draw in draws], float)

    columns = {"log_likelihood": special.logsumexp(of("log_likelihood"), axis=0) - np.log(len(draws))}
    columns["quantile_residual"] = special.ndtri(
        special.ndtr(of("quantile_residual").clip(-7, 7)).mean(axis=0)
    )
    if classes := fit.family.classes:
        probabilities = [of(probability_column(label)).mean(axis=0) for label in classes]
        return draws[0].assign(**columns, **class_columns(spec, classes, np.column_stack(probabilities)))
    if "low_90" in draws[0]:
        columns |= _interval(of("predicted"), of("low_90"), of("high_90"), fit.family.is_discrete)
    return draws[0].assign(**columns, predicted=of("predicted").mean(axis=0))


def mixture_predictions(
    spec: Dataset, fit: FittedModel, completed: Iterator[Table], is_incomplete: Mask
) -> pd.DataFrame:
    def predicted(rows: Table) -> pd.DataFrame:
        return pd.concat(predictions_of(spec, fit, rows), ignore_index=True)

    first = next(completed)
    predictions = predicted(first)
    if not is_incomplete.any():
        return predictions
    draws = [predicted(table.take(is_incomplete)) for table in chain([first], completed)]
    mixed = _mixed(spec, fit, draws).set_axis(np.flatnonzero(is_incomplete))
    return pd.concat([predictions[~is_incomplete], mixed]).sort_index()
