"""The scores of one model on one set of rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from heldout.config.dataset import Dataset
from heldout.inference.predictions import cost_matrix
from heldout.language.values import Floats
from heldout.scoring.bootstrap import Bootstrap, area_under_curve, wilson
from heldout.scoring.censored import brier_losses, concordant_pairs
from heldout.store.results import probability_column, weights_of
from heldout.store.summary import Summary

NEEDED = (
    "observed",
    "predicted",
    "log_likelihood",
    "low_90",
    "high_90",
    "decision",
    "probability",
    "event",
    "start",
)
SHARES = ("error_rate", "coverage_90", "share_below")
SEPARATED = "separation: the loss of a row that is confidently wrong depends on where the optimiser stopped"


@dataclass(frozen=True)
class Score:
    value: float
    replicates: Floats | None = None
    low: float = np.nan
    high: float = np.nan
    note: str = ""


def plain_metric(spec: Dataset) -> str:
    """Returns the score by which any two of a dataset's models can be compared."""
    if spec.has_follow_up:
        # Where predictors change during follow-up, a person has no one prediction for the horizon.
        return "concordance" if spec.first_model.parsed.start else "brier"
    return "error_rate" if spec.has_classes else "rmse"


def _concordance(rows: pd.DataFrame, bootstrap: Bootstrap | None) -> tuple[float, Floats | None]:
    concordant, comparable = concordant_pairs(rows)
    value = concordant.sum() / comparable.sum()
    if bootstrap is None:
        return value, None
    # A pair is drawn as often as the product of its rows, which to first order doubles each row's part.
    return value, (2 * bootstrap.means(concordant) / bootstrap.means(comparable) - value).clip(0, 1)


def _row_losses(
    rows: pd.DataFrame, spec: Dataset, summary: Summary, training_mean: float
) -> Iterator[tuple[str, Any]]:
    """Yields each metric that is a mean over rows, with its values. A long table holds one at a time."""
    if summary.horizon:
        if "start" not in rows:
            yield "brier", brier_losses(rows, summary.horizon)
        return
    if not summary.quantile:
        yield "log_loss", -rows.log_likelihood
    if spec.has_classes:
        yield "error_rate", rows.observed != rows.predicted
        if spec.costs:
            classes = summary.classes
            truth, decided = (pd.Index(classes).get_indexer(rows[name]) for name in ("observed", "decision"))
            yield "cost", np.where(truth < 0, 1.0, cost_matrix(spec, classes)[truth, decided])
        return
    error = (rows.observed - rows.predicted).to_numpy(float)
    if summary.quantile:
        yield "pinball", error * (summary.quantile - (error < 0))
        # A row that the fit passes through is on it, whatever the rounding.
        yield "share_below", error <= 1e-9 * np.abs(error).mean()
    else:
        yield "mse", error**2
        yield "mae", np.abs(error)
        yield "about_mean", (rows.observed.to_numpy(float) - training_mean) ** 2
    if "low_90" in rows:
        is_covered = rows.observed.between(rows.low_90, rows.high_90)
        yield "coverage_90", np.where(rows.low_90.isna(), np.nan, is_covered)


def _auc(rows: pd.DataFrame, event: str, bootstrap: Bootstrap | None) -> tuple[float, Floats | None]:
    scores = rows[probability_column(event)].to_numpy(float)
    is_event = (rows.observed == event).to_numpy(bool)
    distinct, bins = np.unique(scores, return_inverse=True)
    weights = weights_of(rows)
    counts = (
        np.bincount(bins, chosen * weights, len(distinct)).astype(float) for chosen in (is_event, ~is_event)
    )
    return float(area_under_curve(*counts)), bootstrap.aucs(scores, is_event, weights) if bootstrap else None


def _why_none(metric: str, value: float, summary: Summary) -> str:
    if np.isinf(value):
        return "infinite: an observed outcome was given probability 0"
    if metric == "auc":
        return "these rows hold only one class"
    if metric == "brier":
        return "none of these rows is followed until the horizon"
    if metric == "concordance":
        return "none of these rows has an event while another is still followed"
    if metric == "r2":
        return "the response never differs from the training mean"
    if not summary.meaning.has_likelihood:
        return "the model has a mean and a variance, but no likelihood"
    return (
        "an exact fit has no residual variance"
        if summary.exact_fit
        else "point predictions have no likelihood"
    )


def _with_interval(metric: str, value: float, replicates: Floats, bootstrap: Bootstrap) -> Score:
    low, high = bootstrap.interval(replicates)
    if np.isnan(low):
        return Score(value, replicates, note="too few independent rows for an interval")
    if metric in SHARES:
        # With no error among the rows, every resample has none either; Wilson's interval knows better.
        least, most = wilson(value, len(bootstrap.unit))
        low = min(low, least)
        high = max(high, most)
    elif low == high and metric in ("auc", "cost", "concordance"):
        return Score(value, replicates, note="every resample gives this value, so there is no interval")
    return Score(value, replicates, low, high)


def scores_of(
    rows: pd.DataFrame, spec: Dataset, summary: Summary, training_mean: float, bootstrap: Bootstrap | None
) -> dict[str, Score]:
    classes = summary.classes
    estimates: dict[str, tuple[float, Any]] = {}
    with np.errstate(all="ignore"):
        weights = weights_of(rows)
        for metric, loss in _row_losses(rows, spec, summary, training_mean):
            values = np.asarray(loss, float)
            replicates = bootstrap.means(values, weights) if bootstrap else np.empty(0)
            estimates[metric] = np.average(values, weights=weights), replicates
        if "mse" in estimates:
            mse, mse_replicates = estimates["mse"]
            total, total_replicates = estimates.pop("about_mean")
            estimates["rmse"] = np.sqrt(mse), np.sqrt(mse_replicates)
            estimates["r2"] = 1 - mse / total, 1 - mse_replicates / total_replicates
        elif summary.horizon:
            estimates["concordance"] = _concordance(rows, bootstrap)
        elif len(classes) == 2 and probability_column(classes[1]) in rows:
            estimates["auc"] = _auc(rows, classes[1], bootstrap)
    scores = {}
    for metric, (value, replicates) in estimates.items():
        if not np.isfinite(value):
            note = _why_none(metric, np.nan if metric == "r2" else value, summary)
            scores[metric] = Score(np.nan, note=note)
        elif bootstrap:
            scores[metric] = _with_interval(metric, float(value), replicates, bootstrap)
        else:
            scores[metric] = Score(float(value))
    if bootstrap and summary.separation and "log_loss" in scores and not scores["log_loss"].note:
        scores["log_loss"] = replace(scores["log_loss"], note=SEPARATED)
    return scores
