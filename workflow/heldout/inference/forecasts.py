"""Predictions for rows without a response, with the uncertainty of the mean."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from heldout.blocks import row_blocks
from heldout.config.dataset import Dataset
from heldout.design.matrix import Matrix
from heldout.estimators.fitted import Combinations, Estimates, FittedModel
from heldout.families import Distribution, Observed
from heldout.inference.coefficients import critical_value
from heldout.inference.predictions import forecast
from heldout.language.values import Floats, Mask
from heldout.store.tables import Table

UNKNOWN = "no prediction: a value is missing or invalid, or the fitted rows had no such level or combination"


def _log_odds_errors(probabilities: Floats, root: Floats) -> Floats:
    """Of each class against the rest, by the delta method."""
    rows, likeliest = np.arange(len(root)), probabilities.argmax(axis=1)
    root = np.concatenate([np.zeros_like(root[:, :1]), root], axis=1)
    # Measured from the likeliest class, no difference below loses its digits near a probability of 1.
    root -= root[rows, likeliest][:, None, :]
    rest = 1 - probabilities
    rest[rows, likeliest] = np.where(np.arange(rest.shape[1]) == likeliest[:, None], 0.0, probabilities).sum(
        axis=1
    )
    mean = np.einsum("ik,ikd->id", probabilities, root)
    return np.asarray(np.linalg.norm((root - mean[:, None, :]) / rest[:, :, None], axis=2))


def _bands(predicted: Distribution, estimates: Estimates | None) -> Floats:
    """Rows × (low, high), for the mean or for one class after another."""
    family, count = predicted.family, len(predicted.eta)
    if estimates is None:
        return np.full((count, 2 * max(1, len(family.classes))), np.nan)
    critical = critical_value(estimates.df)[:, None]
    if family.outputs == 1:
        margin = (critical * estimates.std_errors)[:, 0]
        ends = [
            family.distribution(predicted.eta + side, predicted.observed).expectation()
            for side in (-margin, margin)
        ]
        return np.sort(np.stack(ends, axis=2), axis=2).reshape(count, -1)
    # On the natural scale, which keeps the band of a probability within 0 and 1.
    link, centres = family.natural_link, family.natural_link(predicted.expectation())
    if family.is_multinomial:
        errors = _log_odds_errors(predicted.probabilities(), estimates.root)
    else:
        errors = np.linalg.norm(predicted.expectation_slopes() @ estimates.root, axis=2) / link.slope(centres)
    return np.stack([link.inverse(centres + side * critical * errors) for side in (-1, 1)], axis=2).reshape(
        count, -1
    )


def forecasts_at(
    spec: Dataset,
    fit: FittedModel,
    design: Callable[[slice], Combinations],
    known: Mask,
    conditions: Observed,
) -> pd.DataFrame:
    """For rows of the design, which `design` gives a block at a time."""
    family, names = fit.family, ["mean_low", "mean_high"]
    if family.classes:
        names = [f"{end}[{label}]" for label in family.classes for end in ("low", "high")]
    product, bands = np.empty((len(known), family.outputs)), np.empty((len(known), len(names)))
    errors = np.empty(len(known))
    with np.errstate(all="ignore"):
        for rows in row_blocks(
            len(known), fit.standardised.size * family.outputs, fewest=256 // family.outputs + 1
        ):
            combinations, given = design(rows), conditions[rows]
            product[rows] = np.where(known[rows, None], fit.linear_predictor(combinations), np.nan)
            estimates = fit.contrast(combinations)
            predicted = family.distribution(given.linear_predictor(product[rows]), given)
            errors[rows] = fit.location_errors(combinations, predicted)
            bands[rows] = _bands(predicted, estimates if isinstance(estimates, Estimates) else None)
    predicted = family.distribution(conditions.linear_predictor(product), conditions)
    return pd.DataFrame(forecast(spec, fit, predicted, errors) | dict(zip(names, bands.T, strict=True)))


def forecasts_for(spec: Dataset, fit: FittedModel, table: Table) -> pd.DataFrame:
    """A weight, exposure or number of trials that the table lacks counts as 1."""
    matrix, conditions = Matrix.of(fit.encoding, table, strict=False), fit.conditions(table)
    frame = forecasts_at(
        spec, fit, lambda rows: Combinations(matrix.lean_block(rows)), matrix.known, conditions
    )
    notes = pd.DataFrame({"note": np.where(frame.predicted.isna(), UNKNOWN, "")})
    return pd.concat([pd.DataFrame({"row": table.row}), frame, notes], axis=1)
