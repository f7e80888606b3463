"""Predictions for rows without a response, with the uncertainty of the mean."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from heldout.blocks import map_blocks, row_blocks
from heldout.config.dataset import Dataset
from heldout.design.matrix import DesignMatrix
from heldout.errors import HeldoutError
from heldout.families import Distribution, Family, Observed
from heldout.fitted.combinations import Combinations
from heldout.fitted.model import Estimates, FittedModel
from heldout.fitted.status import Unavailable
from heldout.inference.coefficients import critical_value
from heldout.inference.predictions import forecast
from heldout.language.values import Floats, Mask
from heldout.store.results import probability_column
from heldout.store.tables import Table

UNKNOWN = "no prediction: a value is missing or invalid, or the fitted rows had no such level or combination"
# Each block multiplies a whole covariance matrix, so it should not be short.
FEWEST_ROWS = 1024


def mean_and_band_columns(family: Family) -> list[list[str]]:
    """Names the columns of the mean and its confidence limits, or those of each class's probability."""
    by_class = [[probability_column(label), f"low[{label}]", f"high[{label}]"] for label in family.classes]
    return by_class or [["predicted", "mean_low", "mean_high"]]


def _bands(predicted: Distribution, estimates: Estimates | Unavailable) -> Floats:
    """Returns each row's 95% confidence interval: of its mean, or of each class's probability."""
    family = predicted.family
    rows = len(predicted.eta)
    if isinstance(estimates, Unavailable):
        return np.full((rows, 2 * max(1, len(family.classes))), np.nan)
    critical = critical_value(estimates.df)[:, None]
    if family.outputs == 1:
        margin = (critical * estimates.std_errors)[:, 0]
        ends = [replace(predicted, eta=predicted.eta + side * margin).expectation() for side in (-1, 1)]
    else:
        # It is made on the natural scale, which keeps the interval of a probability within 0 and 1.
        link = family.expectation_link
        one_trial = replace(predicted.observed, trials=np.ones(rows))
        centre = link(family.expectation(predicted.theta, one_trial))
        margin = critical * family.expectation_errors(predicted.theta, one_trial, estimates.cholesky)
        ends = [predicted.observed.trials[:, None] * link.inverse(centre + side * margin) for side in (-1, 1)]
    return np.sort(np.stack(ends, axis=2), axis=2).reshape(rows, -1)


@np.errstate(all="ignore")
def forecasts_at(
    spec: Dataset, fit: FittedModel, design: Callable[[slice], Combinations], known: Mask, given: Observed
) -> pd.DataFrame:
    """Predicts for rows of a design matrix, which `design` returns a block at a time."""
    family = fit.family
    names = [name for _, *limits in mean_and_band_columns(family) for name in limits]
    linear_predictor = np.empty((len(known), family.outputs))
    bands = np.empty((len(known), len(names)))
    errors = np.empty(len(known))

    @np.errstate(all="ignore")
    def fill(rows: slice) -> None:
        block = design(rows)
        linear_predictor[rows] = np.where(known[rows, None], fit.linear_predictor(block), np.nan)
        predicted = Distribution.at(family, linear_predictor[rows], given[rows])
        errors[rows] = fit.location_errors(block, predicted)
        bands[rows] = _bands(predicted, fit.contrast(block))

    cells_a_row = fit.standardised.size * family.outputs
    list(map_blocks(fill, row_blocks(len(known), cells_a_row, FEWEST_ROWS // family.outputs + 1)))
    predicted = Distribution.at(family, linear_predictor, given)
    return pd.DataFrame(forecast(spec, fit, predicted, errors) | dict(zip(names, bands.T, strict=True)))


def forecasts_for(spec: Dataset, fit: FittedModel, table: Table) -> pd.DataFrame:
    """A weight, exposure or number of trials that the table lacks counts as 1."""
    if reason := fit.family.why_only_ratios:
        raise HeldoutError(f"new rows cannot be predicted: {reason}.")
    matrix = DesignMatrix.of(fit.encoding, table, strict=False)
    given = fit.conditions(table)
    frame = forecasts_at(spec, fit, lambda rows: Combinations(matrix.lean_block(rows)), matrix.known, given)
    reasons = fit.unknown_levels(table)
    reasons = np.where(reasons == "", UNKNOWN, "no prediction: " + reasons)
    notes = pd.DataFrame({"note": np.where(frame.predicted.isna(), reasons, "")}, dtype="str")
    return pd.concat([pd.DataFrame({"row": table.row}), frame, notes], axis=1)
