"""Predictions for rows without a response, with the uncertainty of the mean."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from heldout.design.encoding import Matrix
from heldout.language.values import Floats
from heldout.models.covariance import variance_of_eta
from heldout.models.fitting import Fit
from heldout.models.response import conditions
from heldout.outputs.coefficients import critical_value, touched_by
from heldout.outputs.predictions import forecast
from heldout.prepare.table import Table

UNKNOWN = "no prediction: a value is missing or invalid, or the fitted rows had no such level or combination"


def _variance(fit: Fit, matrix: Matrix) -> Floats:
    """Of each row's outputs; NaN where the fit gives none."""
    outputs = fit.family.outputs
    variance = np.full((len(matrix), outputs, outputs), np.nan)
    if fit.solution is None:
        return variance
    invalid = np.hstack([fit.solution.runaway, fit.covariance.undefined])
    for rows in matrix.blocks:
        z, _ = fit.solution.columns.basis.replay(matrix, rows)
        touched = np.any(
            [touched_by(z, part) for part in invalid.reshape(outputs, z.shape[1], invalid.shape[1])], axis=0
        )
        variance[rows] = np.where(touched[:, None, None], np.nan, variance_of_eta(z, fit.covariance.matrix))
    return variance


def _class_bands(fit: Fit, eta: Floats, variance: Floats, critical: float) -> dict[str, Floats]:
    """By the delta method on each class's log odds against the rest, which keeps the band within 0 and 1."""
    probabilities = fit.family.probabilities(eta)
    bands: dict[str, Floats] = {}
    for index, label in enumerate(fit.family.classes):
        others = np.where(np.arange(probabilities.shape[1]) == index, 0.0, probabilities)
        slope = (np.eye(probabilities.shape[1])[index] - others / others.sum(axis=1, keepdims=True))[:, 1:]
        margin = critical * np.sqrt(np.einsum("ia,iab,ib->i", slope, variance, slope))
        log_odds = np.log(probabilities[:, index] / others.sum(axis=1))
        bands |= {
            f"low[{label}]": special.expit(log_odds - margin),
            f"high[{label}]": special.expit(log_odds + margin),
        }
    return bands


def forecasts_for(fit: Fit, table: Table) -> pd.DataFrame:
    """A weight, exposure or number of trials that the table lacks counts as 1."""
    matrix, observed = fit.encoding.bind(table, strict=False), conditions(fit.task.model, table)
    with np.errstate(all="ignore"):
        eta = fit.eta(matrix, observed)
        columns: dict[str, Any] = {"row": table.row, **forecast(fit, eta, observed)}
        variance = _variance(fit, matrix)
        critical = critical_value(fit.covariance.df) if fit.solution else np.nan
        if fit.family.classes:
            columns |= _class_bands(fit, eta, variance, critical)
        else:
            margin = critical * np.sqrt(variance[:, 0, 0])
            columns["mean_low"] = fit.family.mean(eta - margin, observed)
            columns["mean_high"] = fit.family.mean(eta + margin, observed)
    frame = pd.DataFrame(columns)
    return frame.assign(note=np.where(frame.predicted.isna(), UNKNOWN, ""))
