"""Rounding noise, which pages show as the 0 that it stands for. The files keep every digit."""

import math
from dataclasses import replace

import pandas as pd

from heldout.store.answers import Answer

# A share of the size of the numbers that a figure was computed from.
NOISE = 1e-13
# A share of a figure's own standard error.
NOTHING_BESIDE_ERROR = 1e-10
IN_RESPONSE_UNITS = {"rmse": 1, "mae": 1, "pinball": 1, "mse": 2}


def _zeroed(table: pd.DataFrame, columns: list[str], limits: pd.Series) -> pd.DataFrame:
    return table.assign(**{name: table[name].mask(table[name].abs() <= limits, 0.0) for name in columns})


def in_coefficients(table: pd.DataFrame) -> pd.DataFrame:
    if table.empty:
        return table
    sizes = (table.estimate * table.column_sd.where(table.column_sd > 0, 1)).abs()
    by_error = table.estimate.abs() <= NOTHING_BESIDE_ERROR * table.std_error
    is_noise = by_error | (table.std_error.isna() & (sizes <= NOISE * sizes.max()))
    cleaned = table.assign(estimate=table.estimate.mask(is_noise, 0.0))
    return cleaned.assign(ratio=table.ratio.mask(is_noise, 1.0)) if "ratio" in table else cleaned


def in_scores(scores: pd.DataFrame, baseline: str, exact_fits: list[str]) -> pd.DataFrame:
    """An error is set against that of the baseline."""
    if scores.empty:
        return scores
    yardsticks = scores[scores.model == baseline].groupby("metric").value.max()
    limits = scores.metric.map(yardsticks) * (1000 * NOISE) ** scores.metric.map(IN_RESPONSE_UNITS)
    is_exact = scores.model.isin(exact_fits) & (scores.split == "train") & limits.notna()
    return _zeroed(scores, ["value", "low", "high"], limits.mask(is_exact, math.inf))


def in_comparisons(comparisons: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    if comparisons.empty:
        return comparisons
    limits = 10 * NOISE * comparisons.metric.map(scores.value.abs().groupby(scores.metric).median())
    return _zeroed(comparisons, ["difference", "low", "high"], limits)


def in_description(table: pd.DataFrame) -> pd.DataFrame:
    return _zeroed(table, ["mean", "sd", "min", "max"], NOISE * table[["min", "max"]].abs().max(axis=1))


def in_answer(answer: Answer) -> Answer:
    if abs(answer.estimate) <= NOTHING_BESIDE_ERROR * (answer.high - answer.low):
        answer = replace(answer, estimate=0.0)
    if abs(answer.crude) <= NOTHING_BESIDE_ERROR * (answer.crude_high - answer.crude_low):
        answer = replace(answer, crude=0.0)
    return answer
