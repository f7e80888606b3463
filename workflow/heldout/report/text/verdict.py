"""The sentences that are computed from the results."""

import math

from heldout.display import formats
from heldout.display.formats import metric_in_sentence
from heldout.language.english import counted, listed
from heldout.report import doubts
from heldout.report.results import SPLIT_NAMES, DatasetResults
from heldout.report.text.quantities import averaged_unit, singular, with_unit
from heldout.scoring.verdicts import BETTER, TOO_FEW, UNCLEAR
from heldout.store.summary import Summary, TermShape


def leading_model(results: DatasetResults) -> str | None:
    """The best on held-out rows; without any that can judge, the closest fit to the training rows."""
    if results.best is None and (unjudged := results.overview.unjudged):
        return min(unjudged, key=lambda name: results.models[name].summary.aic or math.inf)
    if results.held_out:
        return results.best
    fits = {name: results.score(name, "train", results.plain_metric) for name in results.models}
    levels = [model.summary.quantile for model in results.models.values() if fits[model.name]]
    fits = {
        name: fit
        for name, fit in fits.items()
        if levels and results.models[name].summary.quantile == levels[0]
    }
    return min((name for name in fits if fits[name]), key=lambda name: fits[name].value, default=None)


def stated_score(results: DatasetResults, model: str, split: str, with_interval: bool = True) -> str:
    metric = results.plain_metric
    row = results.score(model, split, metric)
    if row is None:
        return formats.NOTHING
    text = with_unit(
        formats.score(row.value, metric), "" if results.has_classes else results.unit(results.response)
    )
    bounds = formats.interval(row.low, row.high, metric)
    return f"{text} (95% interval {bounds})" if bounds and with_interval else text


def _unjudged(results: DatasetResults, model: str) -> str:
    weights = results.models[model].summary.roles["weights"]
    return (
        f"“{model}” is fitted with the weights in {weights}, but the scores count each row once, so they "
        f"cannot say how well it predicts. If {weights} counts identical rows, write frequency: {weights} "
        "in place of weights."
    )


def _against_others(results: DatasetResults, model: str) -> list[str]:
    sentences, to_baseline = [], results.comparison(model, "baseline")
    if to_baseline and to_baseline.verdict == TOO_FEW:
        sentences.append("There are too few independent rows to tell it from that baseline.")
    elif to_baseline and to_baseline.verdict != BETTER:
        outcome = (
            "there is no clear difference from" if to_baseline.verdict == UNCLEAR else "it is worse than"
        )
        sentences.append(f"In {metric_in_sentence(to_baseline.metric)}, {outcome} that baseline.")
    to_best = results.comparisons.query("against == 'best' and verdict == @UNCLEAR")
    if close := [f"“{name}”" for name in to_best.model if results.baseline_of(name)]:
        sentences.append(f"There is no clear difference between it and {listed(close)}.")
    return sentences


def _verdict(results: DatasetResults, model: str) -> list[str]:
    split, response, baseline = (
        results.held_out or "train",
        results.label(results.response),
        results.baseline_of(model),
    )
    measured = (
        f"{'a' if results.plain_metric == 'pinball' else 'an'} {metric_in_sentence(results.plain_metric)} "
        f"of {stated_score(results, model, split)} on "
        f"{counted(results.score(model, split, results.plain_metric).n, f'{SPLIT_NAMES[split]} row')}"
    )
    if results.plain_metric == "pinball":
        response = f"the {results.models[model].summary.centre} of {response}"
    if baseline and results.score(baseline, split, results.plain_metric) is None:
        measured += ", and its baseline has no score to set that against"
    elif baseline:
        measured += f", against {stated_score(results, baseline, split, False)} with no predictor"
    if not results.held_out:
        return [
            f"The closest fit to {response} is “{model}”, with {measured}. No rows were held out, so this "
            "flatters it."
        ]
    by = metric_in_sentence(results.overview.best_by or "")
    if not baseline:
        return [
            f"By {by}, no model predicts {response} better than the baseline, which uses no predictor and "
            f"has {measured}."
        ]
    return [
        f"The best model of {response}, by {by}, is “{model}”. It has {measured}.",
        *_against_others(results, model),
    ]


def answer(results: DatasetResults) -> str:
    model, split = leading_model(results), results.held_out or "train"
    if model is None or results.score(model, split, results.plain_metric) is None:
        return f"No model could be scored on the {SPLIT_NAMES[split]} rows. The audit says why."
    if model in results.overview.unjudged:
        return _unjudged(results, model)
    sentences = _verdict(results, model)
    raised = (one.check for one in doubts.findings_on(results, model, "scores") if one.is_raised)
    # The verdict has said how it stands to the baseline.
    if checks := [check for check in dict.fromkeys(raised) if check != "baseline"]:
        sentences.append(f"The audit doubts these scores ({', '.join(checks)}).")
    return " ".join(sentences)


def short_answer(results: DatasetResults) -> str:
    """A few words, for a row of a table."""
    model, split = leading_model(results), results.held_out or "train"
    if model is None or results.score(model, split, results.plain_metric) is None:
        return "no model could be scored"
    if model in results.overview.unjudged:
        return "no verdict: the scores ignore the weights (see frequency)"
    metric = f"{'cv' if split == 'cv' else SPLIT_NAMES[split]} {metric_in_sentence(results.plain_metric)}"
    score = f"{metric} {stated_score(results, model, split, with_interval=False)}"
    if (baseline := results.baseline_of(model)) is None:
        return f"no model beats the baseline: {score}"
    if results.score(baseline, split, results.plain_metric) is None:
        return f"{model}: {score} (its baseline has no score)"
    doubt = results.comparison(model, "baseline")
    is_unclear = doubt and doubt.verdict != BETTER and results.overview.best_by == doubt.metric
    against = "not clearly below the baseline's" if is_unclear else "baseline"
    return f"{model}: {score} ({against} {stated_score(results, baseline, split, with_interval=False)})"


def describe_rows(results: DatasetResults) -> str:
    keys, lines, sentences = results.overview.row_keys, results.audit.rows.lines, []
    if lines is not None:
        sentences.append(
            f"Each of the source's {lines:,} lines stands for as many rows as its frequency, "
            f"{keys['frequency']}, and every count here is of the table written out."
        )
    if "group" in keys:
        sentences.append(f"Rows that share a value of {keys['group']} are of one unit.")
    return " ".join(sentences)


def describe_split(results: DatasetResults) -> str:
    split, periods = results.overview.split, results.overview.periods
    text = {
        "random": (
            f"A random {split.test:.0%} of the rows{' of each class' if results.has_classes else ''} "
            f"are held out (seed {split.seed})."
        ),
        "group": (
            f"A random {split.test:.0%} of the values of {split.column} are held out, each with all "
            f"its rows (seed {split.seed})."
        ),
        "time": (
            f"The rows from {split.test_from} on are held out."
            if split.test_from
            else f"The rows with the latest {split.test:.0%} of the times are held out."
        ),
        "column": f"The column {split.column} says which rows are held out.",
        "none": "There is no test set: the coefficients come from all rows.",
    }[split.by]
    if folds := results.overview.cross_validation:
        how = {"time": "forward in time", "group": f"by {folds.group or 'group'}"}.get(folds.by, "at random")
        text += (
            f" The training rows are cross-validated in {folds.folds} folds, {how}, learning everything "
            "again in each."
        )
    if periods:
        spans = [
            f"from {' to '.join(ends)} in the {SPLIT_NAMES[part]} rows"
            for part, ends in (("train", periods.train), ("test", periods.test))
            if ends
        ]
        text += f" The column {periods.column} runs {', and '.join(spans)}."
    return text


def penalty_name(summary: Summary) -> str:
    """Such as "lasso penalty λ = 2.00"."""
    parts = []
    for name, penalty in (("lasso", summary.lasso), ("ridge", summary.ridge)):
        if penalty:
            chosen = (
                ", chosen by cross-validation within the training rows" if penalty.cross_validation else ""
            )
            parts.append(f"{name} penalty λ = {formats.number(penalty.strength)}{chosen}")
    return " and ".join(parts)


def errors_name(summary: Summary) -> str:
    if summary.random:
        return "of the mixed model, with Satterthwaite's degrees of freedom"
    return f"robust ({summary.meaning.own_errors})" if summary.meaning.own_errors else summary.errors.kind


def coefficient_unit(results: DatasetResults, summary: Summary, shape: TermShape | None) -> str:
    """`shape` is the term's entry in summary.json; None for the intercept."""
    own = averaged_unit(results, summary)
    scale = {
        "difference": own,
        "ratio": "log ratio" if shape else f"log {own}".strip(),
        "odds ratio": "log odds",
        "other": summary.link or "",
    }[summary.meaning.effect]
    if shape is None or shape.kind in ("category", "words", "curve") or shape.two_values == [0, 1]:
        return scale
    if shape.divisor != 1:
        return f"{scale} per {shape.divisor:,g} units".strip()
    numbers = [name for name in shape.columns if name not in summary.categories]
    if not numbers and shape.columns:
        return scale
    per = (
        singular("days" if results.is_time(numbers[0]) else results.unit(numbers[0]))
        if shape.kind == "column"
        else ""
    )
    return f"{scale} per {per if per and ' to ' not in per else 'unit'}" if scale or per else ""
