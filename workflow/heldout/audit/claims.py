"""Published figures against this run's."""

import math
from typing import Any

import pandas as pd

from heldout.audit.evidence import Evidence
from heldout.config.claims import Claim, Figure
from heldout.errors import HeldoutError, located, require_known
from heldout.language.values import as_numbers
from heldout.store.answers import Answer
from heldout.store.audit import ClaimRecord


def _pick(name: str, choices: dict[str, Any], what: str) -> Any:
    require_known(what, name, choices)
    return choices[name]


def _answered(figure: Figure, evidence: Evidence) -> Any:
    answers = [answer for answer in evidence.answers if answer.question == figure.question]
    for key in ("by", "what"):
        if (wanted := getattr(figure, key)) is not None:
            # A minus sign is hard to type.
            by_label: dict[str, list[Answer]] = {}
            for answer in answers:
                by_label.setdefault(getattr(answer, key).replace("−", "-"), []).append(answer)
            answers = _pick(wanted.replace("−", "-"), by_label, f"answer with the {key}")
    if len(answers) > 1:
        raise HeldoutError(
            f"the question has {len(answers)} answers. Choose one with what and by, as in answers.csv."
        )
    (answer,) = answers
    is_test = evidence.spec.questions[answer.question].test
    return answer.statistic if is_test else getattr(answer, figure.quantity or "estimate")


def _measure(figure: Figure, evidence: Evidence) -> Any:
    if figure.question:
        return _answered(figure, evidence)
    if figure.rows:
        return getattr(evidence.record.rows, figure.rows)
    if figure.raw_class:
        return _pick(figure.raw_class, evidence.record.raw_classes, "class")
    if figure.column:
        if figure.column not in evidence.record.columns:
            return None
        rows = evidence.table.frame[figure.column][evidence.table.is_test == (figure.split == "test")]
        numbers = pd.Series(as_numbers(rows, figure.column))
        return numbers.agg("std" if figure.quantity == "sd" else figure.quantity)
    model = next(model for model in evidence.models if model.name == figure.model)
    if not model.summary.converged:
        return None
    if figure.metric:
        score = evidence.score(model.name, figure.split, figure.metric)
        return None if score is None else score.value
    if figure.summary:
        numeric = {key: value for key, value in model.summary if isinstance(value, int | float | None)}
        return _pick(figure.summary, numeric, "number in summary.json named")
    table = model.table("coefficients")
    outputs = table.get("class", table.get("part"))
    terms = table.term if outputs is None else table.term + " | " + outputs
    values = dict(zip(terms, table[figure.quantity or "estimate"], strict=True))
    return _pick(str(figure.term), values, "term")


def check_claim(claim: Claim, evidence: Evidence, applies: bool) -> ClaimRecord:
    with located(f'claim "{claim.what}"'):
        value = _measure(claim.of, evidence) if applies else None
    stated = claim.model_dump(include={"what", "published", "tolerance", "citation"})
    if value is None or math.isnan(value):
        reason = (
            "This run has no such figure." if applies else "This is not the data that it was published for."
        )
        return ClaimRecord(**stated, reproduced=None, status="not checked", reason=reason)
    if abs(value - claim.published) <= claim.tolerance + 1e-12 * abs(claim.published):
        return ClaimRecord(**stated, reproduced=value, status="reproduced", reason="")
    return ClaimRecord(**stated, reproduced=value, status="differs", reason=claim.reason)
