"""The sentences that are computed from the results."""

import math
from collections import Counter

import pandas as pd

from heldout.config.dataset import BASELINE
from heldout.language.english import counted, listed
from heldout.language.formulas import WIDE
from heldout.report import formats
from heldout.report.formats import metric_in_sentence, number
from heldout.report.results import SPLIT_NAMES, DatasetResults
from heldout.scoring.verdicts import BETTER, TOO_FEW, UNCLEAR
from heldout.store.results import ModelFiles
from heldout.store.summary import Summary, TermShape

READINGS = 3
CURRENCY_SIGNS = ("$", "£", "€", "¥")
PLURAL_UNITS = (
    "years",
    "months",
    "weeks",
    "days",
    "hours",
    "minutes",
    "seconds",
    "points",
    "pounds",
    "miles",
)


def _one(unit: str) -> str:
    return unit.removesuffix("s") if unit in PLURAL_UNITS else unit


def with_unit(text: str, unit: str) -> str:
    """A range such as "0 to 1" describes a scale, and does not read as a unit after a number."""
    if unit in CURRENCY_SIGNS:
        return f"−{unit}{text[1:]}" if text.startswith("−") else unit + text
    return text if not unit or " to " in unit else f"{text} {unit}"


def leading_model(results: DatasetResults) -> str | None:
    """The best on held-out rows; without any, the closest fit to the training rows."""
    if results.held_out:
        return results.best
    fits = {name: results.score(name, "train", results.plain_metric) for name in results.models}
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


def answer(results: DatasetResults) -> str:
    model, split = leading_model(results), results.held_out or "train"
    response, row = results.label(results.response), results.score(model or "", split, results.plain_metric)
    if model is None or row is None:
        return f"No model could be scored on the {SPLIT_NAMES[split]} rows. The audit says why."
    measured = (
        f"an {metric_in_sentence(results.plain_metric)} of {stated_score(results, model, split)} "
        f"on {counted(row.n, f'{SPLIT_NAMES[split]} row')}"
    )
    if model != BASELINE:
        measured += f", against {stated_score(results, BASELINE, split, False)} with no predictor"
    if not results.held_out:
        return (
            f"The closest fit to {response} is “{model}”, with {measured}. No rows were held out, so this "
            "flatters it."
        )
    by = metric_in_sentence(results.overview.best_by or "")
    if model == BASELINE:
        return (
            f"By {by}, no model predicts {response} better than the baseline, which uses no predictor and "
            f"has {measured}."
        )
    sentences = [f"The best model of {response}, by {by}, is “{model}”. It has {measured}."]
    to_baseline = results.comparison(model, "baseline")
    if to_baseline and to_baseline.verdict == TOO_FEW:
        sentences.append("There are too few independent rows to tell it from that baseline.")
    elif to_baseline and to_baseline.verdict != BETTER:
        outcome = (
            "there is no clear difference from" if to_baseline.verdict == UNCLEAR else "it is worse than"
        )
        sentences.append(f"In {metric_in_sentence(to_baseline.metric)}, {outcome} that baseline.")
    to_best = results.comparisons.query("against == 'best' and model != @BASELINE")
    if close := [f"“{name}”" for name in to_best.model[to_best.verdict == UNCLEAR]]:
        sentences.append(f"There is no clear difference between it and {listed(close)}.")
    return " ".join(sentences)


def short_answer(results: DatasetResults) -> str:
    """A few words, for a row of a table."""
    model, split = leading_model(results), results.held_out or "train"
    if model is None or results.score(model, split, results.plain_metric) is None:
        return "no model could be scored"
    metric = f"{'cv' if split == 'cv' else SPLIT_NAMES[split]} {metric_in_sentence(results.plain_metric)}"
    score = f"{metric} {stated_score(results, model, split, with_interval=False)}"
    if model == BASELINE:
        return f"no model beats the baseline: {score}"
    doubt = results.comparison(model, "baseline")
    against = "not clearly below the baseline's" if doubt and doubt.verdict != BETTER else "baseline"
    return f"{model}: {score} ({against} {stated_score(results, BASELINE, split, with_interval=False)})"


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
        how = {"time": "forward in time", "group": "by group"}.get(split.by, "at random")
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


def errors_name(summary: Summary) -> str:
    return f"robust ({summary.meaning.own_errors})" if summary.meaning.own_errors else summary.errors.kind


def coefficient_unit(results: DatasetResults, summary: Summary, shape: TermShape | None) -> str:
    """`shape` is the term's entry in summary.json; None for the intercept."""
    own = results.unit(results.response)
    scale = {
        "difference": own,
        "ratio": "log ratio" if shape else f"log {own}".strip(),
        "odds ratio": "log odds",
        "other": summary.link or "",
    }[summary.meaning.effect]
    if shape is None or shape.kind in ("category", "words", "curve"):
        return scale
    numbers = [name for name in shape.columns if name not in summary.categories]
    if not numbers and shape.columns:
        return scale
    per = (
        _one("days" if results.is_time(numbers[0]) else results.unit(numbers[0]))
        if shape.kind == "column"
        else ""
    )
    return f"{scale} per {per if per and ' to ' not in per else 'unit'}" if scale or per else ""


def effect_sizes(table: pd.DataFrame) -> pd.Series:
    """The change in the linear predictor for one standard deviation of each column."""
    return (table.estimate * table.column_sd).abs().fillna(0)


def _change(results: DatasetResults, summary: Summary, row: pd.Series, step: float) -> str:
    response = results.label(results.response)
    estimate, *ends = (step * row[name] for name in ("estimate", "low", "high"))
    if summary.meaning.effect == "difference":
        size = with_unit(number(abs(estimate)), results.unit(results.response))
        text = f"{size} {'more' if estimate > 0 else 'less'} {summary.centre} {response}"
        bounds = [number(end) for end in sorted(end * math.copysign(1, estimate) for end in ends)]
    else:
        what = f"the mean of {response}"
        if "class" in row:
            against = "the average class" if summary.ridge else summary.classes[0]
            what = f"the odds of {row['class']} against {against}"
        elif summary.meaning.effect == "odds ratio":
            what = f"the odds of {summary.event or 'success'}"
        factor, *bounds = (formats.ratio(math.exp(min(value, 700))) for value in (estimate, *ends))
        text = f"{factor} times {what}"
    if len(summary.terms) > 1 or summary.terms[0].kind in WIDE:
        text += ", all else equal"
    if not pd.isna(row.low):
        doubt = ", which includes no effect" if row.low < 0 < row.high else ""
        text += f" (95% interval {' to '.join(bounds)}{doubt})"
    return f"goes with {text}."


def _cause(results: DatasetResults, summary: Summary, shape: TermShape, row: pd.Series) -> tuple[str, float]:
    """What changes, in words, and by how many units of its column."""
    column = shape.columns[0] if shape.columns else row.term
    if shape.kind == "words":
        return f"The word “{row.term[len(column) + 1 : -1]}”", 1.0
    if shape.kind == "category":
        reference = next(one.term for one in summary.references if one.whole_term == row.whole_term)
        level, reference = (term[len(row.whole_term) + 1 : -1] for term in (row.term, reference))
        name = results.label(column) if row.whole_term == column else row.whole_term
        return f"{name} “{level}” rather than “{reference}”", 1.0
    is_ordinary = 0.3 <= row.column_sd <= (1000 if summary.meaning.effect == "difference" else 30)
    step = 1.0 if is_ordinary else 10.0 ** math.floor(math.log10(row.column_sd))
    if shape.kind == "tfidf":
        return f"{step:g} more tf-idf weight on the word “{row.term[len(column) + 1 : -1]}”", step
    unit = "days" if results.is_time(column) else results.unit(column)
    return f"{with_unit(f'{step:,g}', _one(unit) if step == 1 else unit)} more {results.label(column)}", step


def readings(results: DatasetResults, model: ModelFiles, table: pd.DataFrame) -> list[str]:
    """The largest effects in words. A column that is in several terms has no single effect to read."""
    summary = model.summary
    if summary.meaning.effect == "other":
        return []
    uses = Counter(name for shape in summary.terms for name in shape.columns)
    has_reference = {one.whole_term for one in summary.references}
    shapes = {
        shape.term: shape
        for shape in summary.terms
        if (shape.kind in ("column", *WIDE) or shape.term in has_reference)
        and all(uses[name] == 1 for name in shape.columns)
    }
    sizes = effect_sizes(table[table.whole_term.isin(shapes)])
    sentences = []
    for _, row in table.loc[sizes[sizes > 0].nlargest(READINGS).index].iterrows():
        cause, step = _cause(results, summary, shapes[row.whole_term], row)
        sentences.append(f"{cause} {_change(results, summary, row, step)}")
    return sentences
