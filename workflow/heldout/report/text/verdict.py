"""The sentences on which model predicts best, and how well."""

import math

from heldout.display import formats
from heldout.display.formats import SPLIT_NAMES, as_loss, metric_in_sentence, with_unit
from heldout.language.english import counted, listed
from heldout.report import doubts
from heldout.report.results import DatasetResults
from heldout.report.text.quantities import averaged
from heldout.scoring.verdicts import BETTER, TOO_FEW, UNCLEAR


def _closest_by(results: DatasetResults) -> str:
    """Returns the score that ranks fits to the training rows.

    If one class is rare, every model may predict the other in all rows, and so have the same error rate.
    """
    classifiers = [name for name in results.models if results.score(name, "train", "error_rate")]
    if classifiers and all(results.score(name, "train", "log_loss") for name in classifiers):
        return "log_loss"
    return results.plain_metric


def leading_model(results: DatasetResults) -> str | None:
    """Returns the best model on held-out rows or, failing that, the closest fit to the training rows."""
    own = list(results.own_models.values())
    if own and not any(model.traits.competes for model in own):
        return own[0].name
    if results.best is None and (unjudged := results.overview.unjudged):
        return min(unjudged, key=lambda name: results.models[name].summary.aic or math.inf)
    if results.held_out:
        return results.best
    competing = [name for name, model in results.models.items() if model.traits.competes]
    metric = _closest_by(results)
    rows = {name: results.score(name, "train", metric) for name in competing}
    levels = {name: results.models[name].traits.share_below for name, row in rows.items() if row}
    # Only models of the same quantile, or of none, compete.
    rivals = [name for name, level in levels.items() if level == next(iter(levels.values()))]
    return min(rivals, key=lambda name: as_loss(rows[name].value, metric), default=None)


def with_its_unit(results: DatasetResults, score: float) -> str:
    """Formats a value of the score that sentences quote."""
    unit = results.unit(results.response) if results.plain_metric in ("rmse", "pinball") else ""
    return with_unit(formats.score(score, results.plain_metric), unit)


def stated_score(results: DatasetResults, model: str, split: str, with_interval: bool = True) -> str:
    metric = results.plain_metric
    row = results.score(model, split, metric)
    if row is None:
        return formats.NOTHING
    text = with_its_unit(results, row.value)
    bounds = formats.interval(row.low, row.high, metric)
    return f"{text} (95% CI {bounds})" if bounds and with_interval else text


def _unjudged(results: DatasetResults, model: str) -> str:
    weights = results.models[model].summary.roles["weights"]
    return (
        f"“{model}” is fitted with the weights in {weights}, but the scores count each row once, so they "
        f"cannot say how well it predicts. If {weights} counts identical rows, write frequency: {weights} "
        "in place of weights."
    )


def _not_competing(results: DatasetResults) -> list[str]:
    return [name for name, model in results.own_models.items() if not model.traits.competes]


def _estimates_an_effect(model: str) -> str:
    return f"The model “{model}” estimates an effect, and so is not judged by how well it predicts."


def _against_others(results: DatasetResults, model: str) -> list[str]:
    sentences = []
    to_baseline = results.comparison(model, "baseline")
    if to_baseline and to_baseline.verdict == TOO_FEW:
        sentences.append("There are too few independent rows to tell it from that baseline.")
    elif to_baseline and to_baseline.verdict != BETTER:
        is_unclear = to_baseline.verdict == UNCLEAR
        outcome = "there is no clear difference from" if is_unclear else "it is worse than"
        sentences.append(f"In {metric_in_sentence(to_baseline.metric)}, {outcome} that baseline.")
    to_best = results.comparisons.query("against == 'best' and verdict == @UNCLEAR")
    if close := [f"“{name}”" for name in to_best.model if name in results.own_models]:
        sentences.append(f"There is no clear difference between it and {listed(close)}.")
    return sentences


def _lower_elsewhere(results: DatasetResults, model: str) -> list[str]:
    """The best model by log loss need not have the least of the score that is quoted."""
    split = results.quoted_split
    competing = (name for name, rival in results.models.items() if rival.traits.competes)
    rivals = [name for name in competing if name not in results.overview.unjudged]
    rows = [results.score(name, split, results.plain_metric) for name in [model, *rivals]]
    lowest = min(filter(None, rows), key=lambda row: as_loss(row.value, row.metric))
    score = with_its_unit(results, lowest.value)
    if results.models[model].traits.share_below or score == with_its_unit(results, rows[0].value):
        return []
    return [f"The lowest {metric_in_sentence(lowest.metric)}, {score}, is that of “{lowest.model}”."]


def _against_season(results: DatasetResults, model: str) -> list[str]:
    split = results.quoted_split
    if (naive := results.seasonal_naive.get(split)) is None:
        return []
    repeated = "of the training rows throughout" if split == "test" else "before each fold"
    is_better = naive.rmse < results.score(model, split, "rmse").value
    return [
        f"The seasonal-naive forecast, which repeats the last {naive.season} {repeated}, "
        f"{'does better, with' if is_better else 'has'} an RMSE of {with_its_unit(results, naive.rmse)}."
    ]


def _scope_of_log_loss(results: DatasetResults) -> list[str]:
    """Says which models were compared, where that is not all of those that have a log loss."""
    if not results.other_log_losses:
        return []
    alike = {results.best, *results.comparisons.query("against == 'best' and metric == 'log_loss'").model}
    compared = listed(f"“{name}”" for name in results.models if name in alike)
    left_out = listed(f"“{name}”" for name in results.other_log_losses)
    return [
        f"The comparison by log loss covers only {compared}. It leaves out {left_out}: a model that treats "
        f"{results.label(results.response)} as continuous gives densities instead of probabilities, so its "
        "log loss is on another scale."
    ]


def _verdict(results: DatasetResults, model: str) -> list[str]:
    split = results.quoted_split
    response = results.label(results.response)
    baseline = results.baseline_of(model)
    metric = metric_in_sentence(results.plain_metric)
    article = "an" if metric[0] in "aeiouMR" else "a"
    rows = counted(results.score(model, split, results.plain_metric).n, f"{SPLIT_NAMES[split]} row")
    measured = f"{article} {metric} of {stated_score(results, model, split)} on {rows}"
    if results.models[model].traits.share_below:
        response = f"the {results.models[model].summary.centre} of {response}"
    if not results.models[model].traits.predicts_the_response:
        response = "the order of the events"
        if results.plain_metric == "brier":
            response = f"the {averaged(results, results.models[model].summary)}"
    if baseline and results.score(baseline, split, results.plain_metric) is None:
        measured += ", and its baseline has no score to set that against"
    elif baseline:
        measured += f", against {stated_score(results, baseline, split, False)} for the baseline"
    if not results.held_out:
        opening = "The" if _closest_by(results) == results.plain_metric else "Judged by log loss, the"
        return [
            f"{opening} closest fit to {response} is “{model}”, with {measured}. No rows were held out, so "
            "expect larger errors on new data."
        ]
    by = metric_in_sentence(results.overview.best_by or "")
    scope = _scope_of_log_loss(results)
    among = f"Of the models that can be compared by {by},"
    if not baseline:
        none = f"{among} none" if scope else f"By {by}, no model"
        return [
            f"{none} predicts {response} better than the baseline, which uses no predictor and has "
            f"{measured}.",
            *scope,
            *_against_season(results, model),
        ]
    best = f"{among} “{model}”" if scope else f"Judged by {by}, the model “{model}”"
    return [
        f"{best} predicts {response} best. It has {measured}.",
        *_against_others(results, model),
        *scope,
        *_against_season(results, model),
        *_lower_elsewhere(results, model),
    ]


def _has_scores(results: DatasetResults) -> bool:
    """Tells whether the leading model has a score, and a model other than a baseline has one too."""
    scored = [
        name for name in results.models if results.score(name, results.quoted_split, results.plain_metric)
    ]
    return leading_model(results) in scored and any(map(results.baseline_of, scored))


def answer(results: DatasetResults) -> str:
    model = leading_model(results)
    split = results.quoted_split
    if model and not results.models[model].traits.competes:
        return _estimates_an_effect(model)
    if model is None or not _has_scores(results):
        scores = results.scores[(results.scores.split == split) & results.scores.value.isna()]
        scores = scores[scores.metric == results.plain_metric]
        metric = metric_in_sentence(results.plain_metric)
        why = f"There is no {metric}: {scores.note.iloc[0]}." if len(scores) else "The audit says why."
        return f"No model could be scored on the {SPLIT_NAMES[split]} rows. {why}"
    if model in results.overview.unjudged:
        return _unjudged(results, model)
    warnings = doubts.warnings_on(results, model, "scores")
    # The verdict says how it stands to the baseline.
    warnings = [finding for finding in warnings if finding.check != "baseline"]
    left_out = map(_estimates_an_effect, _not_competing(results))
    return " ".join([*_verdict(results, model), *doubts.briefs(warnings), *left_out])


def short_answer(results: DatasetResults) -> str:
    """Returns a few words, for a row of a table."""
    model = leading_model(results)
    split = results.quoted_split
    if model and not results.models[model].traits.competes:
        return f"{model}: estimates an effect, and is not judged by its scores"
    if model is None or not _has_scores(results):
        return "no model could be scored"
    if model in results.overview.unjudged:
        return "no verdict: the scores ignore the weights (see frequency)"
    metric = f"{SPLIT_NAMES[split]} {metric_in_sentence(results.plain_metric)}"
    score = f"{metric} {stated_score(results, model, split, with_interval=False)}"
    if (baseline := results.baseline_of(model)) is None:
        if left_out := listed([*results.other_log_losses, *_not_competing(results)]):
            return f"no model that can be compared beats the baseline: {score} (not compared: {left_out})"
        return f"no model beats the baseline: {score}"
    if results.score(baseline, split, results.plain_metric) is None:
        return f"{model}: {score} (its baseline has no score)"
    doubt = results.comparison(model, "baseline")
    is_unclear = doubt and doubt.verdict != BETTER and results.overview.best_by == doubt.metric
    against = "not clearly better than the baseline's" if is_unclear else "baseline"
    against += f" {stated_score(results, baseline, split, with_interval=False)}"
    if naive := results.seasonal_naive.get(split):
        against += f"; seasonal naive {with_its_unit(results, naive.rmse)}"
    return f"{model}: {score} ({against})"
