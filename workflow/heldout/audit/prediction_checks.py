"""Checks of each model's predictions, on its own rows and on those held out."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import special

from heldout.audit.clustering import unit_means
from heldout.audit.evidence import MOST_ROWS, Evidence, Finding
from heldout.audit.remedies import either, families_above_zero, less_flexible, simpler, to_family
from heldout.components import traits_of
from heldout.components.change import Change
from heldout.display.formats import SPLIT_NAMES
from heldout.language.values import Floats
from heldout.scoring.calibration import calibration_bins
from heldout.scoring.censored import calibration_at
from heldout.store.results import ModelFiles, probability_column

IMPOSSIBLE_SHARE = 0.001
SIGN_FEWEST_ROWS = 20
WILD_BAND = 0.5
COVERAGE_LOW = 0.8
COVERAGE_HIGH = 0.97
SURELY_WIDE = 0.93
CALIBRATION_GAP = 0.05
BIAS_SIZE = 0.5
BIAS_CHANCE = 0.005
BIAS_FEWEST_UNITS = 4


def _curve(model: ModelFiles) -> pd.Series:
    """With one predictor, the fitted curve between the rows is a prediction too."""
    if len(model.summary.predictors) != 1 or not model.summary.has_one_curve:
        return pd.Series([], dtype=float)
    return model.table("effects")["mean"].dropna()


def _wild_stretch(evidence: Evidence, model: ModelFiles, span: float) -> Iterator[Finding]:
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
            f"its curve is poorly determined where rows are few: at places between {effects.x.iloc[0]} = "
            f"{wild.x_value.min():,.4g} and {wild.x_value.max():,.4g}, its confidence band spans more than "
            f"{WILD_BAND:.0%} of the response's range. Its predictions there mean nothing. "
            f"Use {simpler(model.summary, 'fewer terms', 'a lower degree')}.",
            model.name,
            change=less_flexible(evidence, model, "I({})"),
        )


def _figure(value: float) -> str:
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:,.4g}"


def _negative(evidence: Evidence, model: ModelFiles, predicted: pd.Series, count: int) -> Finding:
    remedy = "Take such a prediction as 0."
    change = None
    if model.is_fitted and (families := families_above_zero(evidence, model.summary)):
        remedy = f"Use a family with a log link: {either(families)}."
        change = to_family(model.summary, families[0])
    return Finding(
        "warn" if count >= IMPOSSIBLE_SHARE * len(predicted) else "note",
        f"it predicts negative values for {count:,} of {len(predicted):,} rows (down to "
        f'{predicted.min():,.1f}), though "{evidence.spec.response.name}" is never negative. Those '
        f"predictions and their intervals cannot be right. {remedy}",
        model.name,
        change=change,
    )


def impossible_prediction(evidence: Evidence) -> Iterator[Finding]:
    if evidence.spec.has_classes or evidence.spec.has_follow_up:
        return
    response = evidence.response(evidence.table)
    name = evidence.spec.response.name
    low = float(response.min())
    high = float(response.max())
    never_negative = low >= 0 and len(response) >= SIGN_FEWEST_ROWS
    for model in evidence.own_models:
        splits = [split for split in ("train", "test", "cv") if model.has_predictions(split)]
        parts = {split: model.predictions(split, ["predicted"]).predicted.dropna() for split in splits}
        # Only the least and the greatest prediction of each part can be the farthest out.
        ends = {name: part.agg(["min", "max"]) for name, part in (parts | {"curve": _curve(model)}).items()}
        if (everywhere := pd.concat(ends).dropna()).empty:
            continue
        options = [pd.concat([parts["train"], parts["test"]]), *([parts["cv"]] if "cv" in parts else [])]
        predicted = max(options, key=lambda option: (option < -1e-9 * high).sum())
        negative = int((predicted < -1e-9 * high).sum()) if never_negative else 0
        excess = np.maximum(low - everywhere, everywhere - high).to_numpy()
        if excess.max() > high - low or (never_negative and not negative and everywhere.min() < -0.05 * high):
            split = everywhere.index[excess.argmax()][0]
            where = " in a fold of the cross-validation" if split == "cv" else ""
            yield Finding(
                "warn",
                f"its predictions go as far as {_figure(everywhere.iloc[excess.argmax()])}{where}, while "
                f'"{name}" runs from {low:,.6g} to {high:,.6g}. The fit extrapolates wildly where it has few '
                "rows or none, and its RMSE depends on whether a held-out row falls there. Use "
                f"{simpler(model.summary, 'fewer terms', 'a lower degree')}.",
                model.name,
                change=less_flexible(evidence, model) if model.is_fitted else None,
            )
            continue
        yield from _wild_stretch(evidence, model, high - low)
        if negative:
            yield _negative(evidence, model, predicted, negative)


def _is_beyond_chance(evidence: Evidence, errors: Floats, split: str) -> bool:
    """Makes a t test over the units of the bootstrap. The fit's own level is an estimate too."""
    means = unit_means(errors, evidence.scored.contests[split].bootstrap.unit)
    if len(means) < BIAS_FEWEST_UNITS:
        return False
    held_share = len(errors) / evidence.record.rows.train if split == "test" else 0.0
    error = means.std(ddof=1) * np.sqrt((1 + held_share) / len(means))
    return bool(abs(means.mean()) > special.stdtrit(len(means) - 1, 1 - BIAS_CHANCE / 2) * error)


def _class_bias(evidence: Evidence, model: ModelFiles, split: str) -> str | None:
    rows = evidence.scored_rows(model, split, ["observed", "probability"])
    labels = [label for label in model.summary.classes[::-1] if probability_column(label) in rows]
    errors = {
        label: (rows[probability_column(label)] - (rows.observed == label)).to_numpy(float)
        for label in labels
    }
    label = max(errors, key=lambda label: round(abs(errors[label].mean()), 9), default=None)
    if label is None or abs(errors[label].mean()) < CALIBRATION_GAP:
        return None
    if not _is_beyond_chance(evidence, errors[label], split):
        return None
    return (
        f'it expects "{label}" in {rows[probability_column(label)].mean():.0%} of the '
        f"{SPLIT_NAMES[split]} rows, and it occurs in {(rows.observed == label).mean():.0%}"
    )


def bias_of(evidence: Evidence, model: ModelFiles, split: str) -> str | None:
    """Says how its predictions of that split lie to one side, if they do."""
    if evidence.spec.has_classes:
        return _class_bias(evidence, model, split)
    if evidence.spec.has_follow_up:
        return None
    if level := traits_of(model.summary).share_below:
        share = evidence.score(model.name, split, "share_below")
        if share is None or abs(share.value - level) < CALIBRATION_GAP:
            return None
        text = f"{share.value:.0%} of the {SPLIT_NAMES[split]} rows lie below its {model.summary.centre}"
        return text if share.high < level or share.low > level else None
    rows = evidence.scored_rows(model, split, ["observed", "predicted"])
    errors = (rows.predicted - rows.observed).to_numpy(float)
    is_mean = model.summary.centre == "mean"
    judged = errors if is_mean else np.sign(errors)
    with np.errstate(all="ignore"):
        is_rounding = np.abs(errors).max(initial=0) <= 1e-9 * rows.observed.abs().max()
        is_large = abs(judged.mean()) >= BIAS_SIZE * judged.std() and not is_rounding
        if not (is_large and _is_beyond_chance(evidence, judged, split)):
            return None
    side = np.sign(judged.mean())
    gap = abs(errors.mean() if is_mean else np.median(errors))
    return (
        f"its predictions are too {'high' if side > 0 else 'low'} in "
        f"{int((np.sign(errors) == side).sum()):,} of the {len(errors):,} {SPLIT_NAMES[split]} rows, by "
        f"{_figure(gap)} {'on average' if is_mean else 'at the median'}"
    )


def bias(evidence: Evidence) -> Iterator[Finding]:
    remedy = (
        "The held-out rows differ from those that it was fitted to. Look for the term that would say how."
    )
    if evidence.spec.folded_by[0] == "time":
        remedy = "The level or the trend has changed. Fit on more recent rows, or add a term that follows it."
    for model in evidence.own_models:
        found = (bias_of(evidence, model, split) for split in evidence.held_out_splits(model))
        if seen := next(filter(None, found), None):
            yield Finding(
                "warn",
                f"{seen}, which worsens its scores and the coverage of its intervals. {remedy}",
                model.name,
            )


def _off_probabilities(evidence: Evidence, model: ModelFiles, split: str) -> str | None:
    rows = model.predictions(split, ["observed", "predicted", "probability"], MOST_ROWS).dropna()
    if rows.empty or not any(name.startswith("probability[") for name in rows.columns):
        return None
    bins = calibration_bins(rows, model.summary.classes)
    gap = np.average((bins.predicted - bins.observed).abs(), weights=bins.rows)
    by_chance = np.average(np.sqrt(bins.predicted * (1 - bins.predicted) / bins.rows), weights=bins.rows)
    if gap < max(CALIBRATION_GAP, 2 * by_chance):
        return None
    return (
        f"its probabilities are on average {100 * gap:.0f} percentage points from how often the class "
        f"occurs in the {SPLIT_NAMES[split]} rows, which undermines them and any decision by cost"
    )


def _off_survival(evidence: Evidence, model: ModelFiles, split: str) -> str | None:
    rows = evidence.scored_rows(model, split, ["observed", "event", "start", "predicted"])
    horizon = model.summary.horizon or 0
    if "start" in rows or (bins := calibration_at(rows, horizon)).empty:
        return None
    gap = np.average((bins.predicted - bins.observed).abs(), weights=bins.rows)
    # Censoring widens the band of a Kaplan–Meier estimate, which is about four standard errors across.
    by_chance = np.fmax(
        np.sqrt(bins.predicted * (1 - bins.predicted) / bins.rows), (bins.high - bins.low) / 4
    )
    if gap < max(CALIBRATION_GAP, 2 * np.average(by_chance, weights=bins.rows)):
        return None
    return (
        f"its probabilities of no event by time {horizon:,.10g} are on average {100 * gap:.0f} percentage "
        f"points from the Kaplan–Meier estimates in the {SPLIT_NAMES[split]} rows"
    )


def _off_intervals(evidence: Evidence, model: ModelFiles, split: str) -> str | None:
    if (coverage := evidence.score(model.name, split, "coverage_90")) is None:
        return None
    is_narrow = coverage.value < COVERAGE_LOW and coverage.high < 0.9
    # An interval of whole numbers, or one from an exact 0, holds at least 90%, and often much more.
    is_exact = not model.summary.meaning.has_mass_at_zero
    is_wide = coverage.value > COVERAGE_HIGH and coverage.low > SURELY_WIDE and is_exact
    if not (is_narrow or is_wide):
        return None
    return (
        f"its 90% prediction intervals hold {coverage.value:.0%} of the {SPLIT_NAMES[split]} rows, so "
        f"they are too {'narrow or off centre' if is_narrow else 'wide'}, and its log loss suffers"
    )


def _calibration_remedy(evidence: Evidence, model: ModelFiles, split: str) -> tuple[str, Change | None]:
    summary = model.summary
    wider = summary.meaning.wider_family
    trained = evidence.score(model.name, "train", "coverage_90")
    if bias_of(evidence, model, split):
        advice = "The cause is that its predictions lie to one side: see bias."
    elif not model.is_fitted:
        advice = "Correct the column of predictions."
    elif evidence.spec.has_classes:
        advice = "Look for a missing term, or try another ridge penalty."
    elif evidence.spec.has_follow_up:
        advice = "Look for a missing term or a curve, or use fewer terms if the events are few."
    elif trained is not None and COVERAGE_LOW <= trained.value <= COVERAGE_HIGH:
        advice = (
            f"They hold {trained.value:.0%} of its own rows, so the held-out rows scatter differently, or "
            "it has fitted noise. Go by the held-out errors."
        )
    elif wider:
        return f"Use family: {wider}.", to_family(summary, wider)
    else:
        advice = (
            "The residuals do not have its family's shape. Look at their Q-Q plot, and for a missing term."
        )
    return advice, None


def calibration(evidence: Evidence) -> Iterator[Finding]:
    look = _off_probabilities if evidence.spec.has_classes else _off_intervals
    look = _off_survival if evidence.spec.has_follow_up else look
    for model in evidence.own_models:
        for split in evidence.held_out_splits(model):
            if seen := look(evidence, model, split):
                remedy, change = _calibration_remedy(evidence, model, split)
                yield Finding("warn", f"{seen}. {remedy}", model.name, change=change)
                break
