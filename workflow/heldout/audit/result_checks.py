"""Checks of each model's predictions and scores."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from heldout.audit.evidence import MOST_ROWS, Evidence, Finding
from heldout.config.dataset import BASELINE
from heldout.scoring.calibration import calibration_bins
from heldout.scoring.verdicts import BETTER, TOO_FEW
from heldout.store.results import ModelFiles

IMPOSSIBLE_SHARE, SIGN_FEWEST_ROWS = 0.001, 20
WILD_BAND = 0.5
OVERFIT_RATIO, OVERFIT_SHARE = 1.3, 0.25
COVERAGE_LOW, COVERAGE_HIGH = 0.8, 0.97
CALIBRATION_GAP = 0.05
METRIC_NAMES = {"log_loss": "log loss", "rmse": "RMSE", "error_rate": "error rate"}


def _curve(model: ModelFiles) -> pd.Series:
    """With one predictor, the fitted curve between the rows is a prediction too."""
    if len(model.summary.predictors) != 1:
        return pd.Series([], dtype=float)
    return model.table("effects")["mean"].dropna()


def _wild_stretch(model: ModelFiles, span: float) -> Iterator[Finding]:
    """Where the band about a single predictor's curve flares, the curve follows a few rows."""
    if len(model.summary.predictors) != 1:
        return
    effects = model.table("effects")
    if effects.empty or effects.x_level.iloc[0]:
        return
    is_monotonic = effects["mean"].is_monotonic_increasing or effects["mean"].is_monotonic_decreasing
    wild = effects[effects.high - effects.low > WILD_BAND * span]
    if len(wild) and not is_monotonic:
        yield Finding(
            "warn",
            f"its curve goes wild where rows are few: at places between {effects.x.iloc[0]} = "
            f"{wild.x_value.min():,.4g} and {wild.x_value.max():,.4g}, its confidence band spans more than "
            f"{WILD_BAND:.0%} of the response's range. Its predictions there mean nothing. Use fewer terms, "
            "a lower degree or a penalty.",
            model.name,
        )


def impossible_prediction(evidence: Evidence) -> Iterator[Finding]:
    if evidence.spec.has_classes:
        return
    response, name = evidence.response(evidence.table), evidence.spec.response.name
    low, high = float(response.min()), float(response.max())
    never_negative = low >= 0 and len(response) >= SIGN_FEWEST_ROWS
    for model in evidence.own_models:
        predicted = pd.concat(
            [model.predictions(split, ["predicted"]).predicted for split in ("train", "test")]
        ).dropna()
        everywhere = pd.concat([predicted, _curve(model)])
        if everywhere.empty:
            continue
        excess = np.maximum(low - everywhere, everywhere - high).to_numpy()
        negative = int((predicted < -1e-9 * high).sum()) if never_negative else 0
        if excess.max() > high - low or (never_negative and not negative and everywhere.min() < -0.05 * high):
            yield Finding(
                "warn",
                f'its predictions go as far as {everywhere.iloc[excess.argmax()]:,.4g}, while "{name}" runs '
                "from "
                f"{low:,.6g} to {high:,.6g}. The fit goes wild where rows are few, and its RMSE hangs on "
                "whether a "
                "held-out row falls there. Use fewer terms, a lower degree or a penalty.",
                model.name,
            )
            continue
        yield from _wild_stretch(model, high - low)
        if negative:
            yield Finding(
                "warn" if negative >= IMPOSSIBLE_SHARE * len(predicted) else "note",
                f"it predicts negative values for {negative:,} of {len(predicted):,} rows (down to "
                f"{predicted.min():,.1f}), "
                f'though "{name}" is never negative. Those predictions and their intervals cannot be right. '
                "Use a family with a log link: poisson, negative_binomial or gamma.",
                model.name,
            )


def overfit(evidence: Evidence) -> Iterator[Finding]:
    metric, split = "log_loss" if evidence.spec.has_classes else "rmse", evidence.scored.held_out
    for model in evidence.fitted:
        found = [
            evidence.score(name, part, metric) for name in (model.name, BASELINE) for part in ("train", split)
        ]
        scores = [one for one in found if one is not None]
        if len(scores) < len(found):
            continue
        train, held, base_train, base_held = (one.value for one in scores)
        # What the baseline loses too is a change in the data, not overfitting.
        expected = train * max(1.0, base_held / base_train if base_train else 1.0)
        is_large = (
            held - expected >= OVERFIT_SHARE * base_train
            if evidence.spec.has_classes
            else held > 1e-6 * base_held
        )
        if is_large and held >= OVERFIT_RATIO * expected and not scores[1].low <= expected:
            yield Finding(
                "note" if np.isnan(scores[1].low) else "warn",
                f"its {METRIC_NAMES[metric]} is {train:.3g} on the training rows but {held:.3g} on the "
                f"{evidence.held_out_name} rows. It has fitted noise or a pattern that does not last, so "
                "its training scores and prediction intervals promise too much. Use fewer terms, more rows "
                "or a stronger ridge penalty.",
                model.name,
            )


def baseline(evidence: Evidence) -> Iterator[Finding]:
    if not evidence.scored.held_out:
        yield Finding(
            "note",
            "no rows are held out, so every score is a training score and flatters its model. "
            "Add a split, or cross_validation: {folds: 5}.",
        )
    comparisons = evidence.scored.comparisons
    for row in comparisons[
        (comparisons.against == "baseline") & (comparisons.verdict != BETTER)
    ].itertuples():
        interval = "" if row.verdict == TOO_FEW else f", 95% interval {row.low:+.3g} to {row.high:+.3g}"
        yield Finding(
            "note" if row.verdict == TOO_FEW and row.difference < 0 else "warn",
            f"it is not shown to beat the baseline, which uses no predictor: its {evidence.held_out_name} "
            f"{METRIC_NAMES[row.metric]} differs by {row.difference:+.3g}{interval} ({row.verdict}). Its "
            "scores are no evidence that it predicts. Find better predictors, or more rows.",
            row.model,
        )


def _class_calibration(evidence: Evidence, model: ModelFiles, split: str) -> Iterator[Finding]:
    if not model.has_predictions(split):
        return
    rows = model.predictions(split, ["observed", "predicted", "probability"], MOST_ROWS).dropna()
    if rows.empty or not any(name.startswith("probability[") for name in rows.columns):
        return
    bins = calibration_bins(rows, model.summary.classes)
    gap = np.average((bins.predicted - bins.observed).abs(), weights=bins.rows)
    by_chance = np.average(np.sqrt(bins.predicted * (1 - bins.predicted) / bins.rows), weights=bins.rows)
    if gap >= max(CALIBRATION_GAP, 2 * by_chance):
        yield Finding(
            "warn",
            f"its probabilities are on average {100 * gap:.0f} percentage points from how often the class "
            f"occurs in the {evidence.held_out_name} rows, which undermines them and any decision by cost. "
            "Look for a missing term, or choose a ridge penalty by cross-validation.",
            model.name,
        )


def calibration(evidence: Evidence) -> Iterator[Finding]:
    split = evidence.scored.held_out
    for model in evidence.own_models if split else ():
        if evidence.spec.has_classes:
            yield from _class_calibration(evidence, model, str(split))
        elif (coverage := evidence.score(model.name, split, "coverage_90")) is not None:
            narrow = coverage.value < COVERAGE_LOW and coverage.high < 0.9
            # An interval of whole numbers holds at least 90%, and often much more.
            wide = coverage.value > COVERAGE_HIGH and coverage.low > 0.9 and not model.summary.discrete
            if narrow or wide:
                yield Finding(
                    "warn",
                    f"its 90% prediction intervals hold {coverage.value:.0%} of the "
                    f"{evidence.held_out_name} rows, so they are too {'narrow' if narrow else 'wide'}, and "
                    "its log loss suffers. Try a family with another spread.",
                    model.name,
                )
