"""Checks of each model's scores: against its own training scores, and against its baseline's."""

from collections.abc import Iterator

import numpy as np

from heldout.audit.evidence import Evidence, Finding, for_each_fit
from heldout.audit.prediction_checks import bias_of
from heldout.audit.remedies import less_flexible, simpler
from heldout.components import traits_of
from heldout.components.change import Change
from heldout.display.formats import SPLIT_NAMES, as_loss, metric_in_sentence
from heldout.language.english import listed
from heldout.scoring.comparisons import Comparison, Contest
from heldout.scoring.verdicts import BETTER, NOT_JUDGED, TOO_FEW, UNCLEAR, WORSE
from heldout.store.audit import Severity
from heldout.store.results import ModelFiles

OVERFIT_RATIO = 1.3
OVERFIT_SHARE = 0.25
CLEAR_TERM = 0.01


def _overfit(evidence: Evidence, model: ModelFiles, split: str) -> Finding | None:
    traits = traits_of(model.summary)
    has_classes = evidence.spec.has_classes
    metric = traits.own_scores.loss if traits.own_scores else "log_loss" if has_classes else "rmse"
    if as_loss(1, metric) < 0:
        return None
    names = (model.name, evidence.spec.baseline_of(evidence.spec.all_models[model.name]))
    found = [evidence.score(name, part, metric) for name in names for part in ("train", split)]
    scores = [score for score in found if score is not None]
    if len(scores) < len(found):
        return None
    train, held, base_train, base_held = (score.value for score in scores)
    # What the baseline loses too is a change in the data, not overfitting.
    expected = train * max(1.0, base_held / base_train if base_train else 1.0)
    is_large = held - expected >= OVERFIT_SHARE * base_train if has_classes else held > 1e-6 * base_held
    if not is_large or held < OVERFIT_RATIO * expected or scores[1].low <= expected:
        return None
    remedy = simpler(model.summary, "fewer terms", "more rows")
    cause = f"It has fitted noise or a pattern that does not last. Use {remedy}."
    change = less_flexible(evidence, model)
    if bias_of(evidence, model, split):
        change = None
        cause = "Its held-out predictions lie to one side: see bias."
    by, _ = evidence.spec.validated_by if split == "cv" else evidence.spec.folded_by
    is_of_new_groups = traits.group_columns and by == "group"
    if is_of_new_groups:
        cause = "That is to be expected: the training rows are predicted with their own group's effects."
    return Finding(
        "note" if np.isnan(scores[1].low) or is_of_new_groups else "warn",
        f"its {metric_in_sentence(metric)} is {train:.3g} on the training rows but {held:.3g} on the "
        f"{SPLIT_NAMES[split]} rows, so its training scores promise too much. {cause}",
        change=change,
    )


@for_each_fit
def overfit(evidence: Evidence, model: ModelFiles) -> Iterator[Finding]:
    findings = filter(None, (_overfit(evidence, model, split) for split in evidence.held_out_splits(model)))
    yield from sorted(findings, key=lambda finding: finding.severity != "warn")[:1]


def _measured(comparison: Comparison) -> str:
    metric = metric_in_sentence(comparison.metric)
    text = f"{SPLIT_NAMES[comparison.split]} {metric} differs by {comparison.difference:+.3g}"
    if comparison.verdict == TOO_FEW:
        return text
    return f"{text} (95% interval {comparison.low:+.3g} to {comparison.high:+.3g})"


def _has_a_clear_term(model: ModelFiles) -> bool:
    p_values = model.table("terms").p_value.dropna()
    return len(p_values) > 0 and bool(p_values.min() < CLEAR_TERM / len(p_values))


def _short_of_baseline(evidence: Evidence, model: ModelFiles, contest: Contest, found: Comparison) -> Finding:
    plain = contest.to_baseline(model.name, contest.plain_metric)
    best = evidence.scored.best
    to_best = best and best.model != model.name and contest.to_baseline(best.model)
    # Beside a model that does beat its baseline, a weak one is only a comparison.
    severity: Severity = "note" if to_best and to_best.verdict == BETTER else "warn"
    if found.verdict == TOO_FEW:
        cause = "The independent held-out rows are too few to tell. Hold out more, or cross-validate."
    elif plain and plain.verdict == BETTER and found.verdict == UNCLEAR and found.difference < 0:
        severity = "note"
        cause = f"It does predict more closely: its {_measured(plain)}."
    elif plain and plain.verdict == BETTER:
        cause = (
            f"It does predict more closely: its {_measured(plain)}. It is too sure of those predictions, so "
            "quote them without their intervals or probabilities."
        )
    elif found.verdict == UNCLEAR and _has_a_clear_term(model):
        severity = "note"
        cause = "Its terms have clear effects, but too small ones for so few held-out rows to show a gain."
    else:
        cause = "These scores are no evidence that it predicts. Find better predictors, or more rows."
    if evidence.spec.questions:
        severity = "note"
        cause = "An effect can be well estimated by a model that predicts single rows poorly."
    return Finding(
        severity,
        "it is not shown to beat the baseline of its family, which uses no predictor: its "
        f"{_measured(found)}. {cause}",
        model.name,
    )


def _weights(evidence: Evidence) -> Iterator[Finding]:
    by_column: dict[str, list[str]] = {}
    for name, weighting in evidence.scored.weightings.items():
        if weighting.has_case_weights or weighting.may_have_case_weights:
            by_column.setdefault(str(evidence.spec.all_models[name].weights), []).append(name)
    for column, names in by_column.items():
        seen = (
            f'the rows of {listed(names)} are weighted by "{column}" in the fit, but count once each in the '
            "scores"
        )
        is_unjudged = bool(set(names) & set(evidence.scored.unjudged))
        verdict = ", so no verdict is drawn from those" if is_unjudged else ""
        yield Finding(
            "warn" if is_unjudged else "note",
            f"{seen}{verdict}. If that column counts identical rows, write frequency: {column} in place of "
            "weights.",
            change=Change(dataset={"frequency": column}, every_model={"weights": None}),
        )


def baseline(evidence: Evidence) -> Iterator[Finding]:
    yield from _weights(evidence)
    if not (held_out := evidence.scored.held_out):
        yield Finding(
            "note",
            "no rows are held out, so every score is a training score and flatters its model. "
            "Add a split, or cross-validate.",
            change=Change(dataset={"cross_validation": {"folds": 5}}),
        )
        return
    failed = {model.name for model in evidence.models if not model.summary.converged}
    for model in evidence.own_models:
        own_baseline = evidence.spec.baseline_of(evidence.spec.all_models[model.name])
        if own_baseline in failed and model.name not in failed:
            text = "its baseline could not be fitted, so it is not shown to predict better than no predictor."
            yield Finding("note", text, model.name)
        for split, contest in evidence.scored.contests.items():
            found = contest.to_baseline(model.name)
            if not found or found.verdict in (BETTER, NOT_JUDGED):
                continue
            # Folds that merely leave it open do not unsettle a verdict on the test rows.
            if split == held_out or found.verdict == WORSE:
                yield _short_of_baseline(evidence, model, contest, found)
                break
