"""A duration that has not ended for some rows, and the Surv() that allows for it."""

import re
from collections.abc import Callable, Iterable, Iterator

import pandas as pd

from heldout.audit.evidence import Evidence, Finding
from heldout.components.change import Change, dropping, in_turn, with_left_side
from heldout.config.model import Model
from heldout.language.english import words_of
from heldout.language.syntax import column_node, quote
from heldout.language.values import as_labels, kind_of, number_in, sort_levels
from heldout.prepare.follow_up import event_condition

DURATION = re.compile(
    r"(fu|s|surv|survival|event|life)?time|duration|surv(ival)?|tenure|follow(up)?|lifespan|spell"
    r"|los|tte|os|pfs|(day|week|month|year|hour|cycle)s|week|t|t?stop"
)
STATUS = re.compile(
    r"status|fustat|events?|dead|died|deaths?|deceased|alive|delta|observed|fail(ed|ure)?|relapsed?|churn(ed)?"
    r"|recurr(ed|ence)|arrest(ed)?|ended|outcome"
)
STATE = re.compile(
    r"censor\w*|yes|no|y|n|true|false|living|ongoing|active|open|closed|lost|left|running|complete\w*"
)
# These give their own meaning to the word that follows, as in marital status.
OTHER_STATUS = re.compile(r"marital|smok\w*|employ\w*|social|socio\w*|insur\w*|economic|visa|member\w*")
MOST_STATES, FEWEST_DURATIONS = 3, 5
# A column of such a name says that the event was not seen.
NO_EVENT = re.compile(r"censored|alive|living|ongoing|active|open|lost|running|no|n|false|censor\w+")
UNCLEAR = re.compile(r"cens(or)?")
STARTS = {"stop": "start", "end": "start", "exit": "entry"}


def _holds_states(column: pd.Series) -> bool:
    if not 2 <= column.nunique() <= MOST_STATES:
        return False
    words = [word for label in column.dropna().unique() for word in words_of(str(label))]
    return not words or any(STATUS.fullmatch(word) or STATE.fullmatch(word) for word in words)


def status_column(
    response: pd.Series, names: Iterable[str], column: Callable[[str], pd.Series]
) -> str | None:
    """The column that probably says which durations had ended, by its name and the response's."""
    if kind_of(response) != "number" or response.min() < 0 or response.nunique() < FEWEST_DURATIONS:
        return None
    is_duration = any(map(DURATION.fullmatch, words_of(str(response.name))))
    for name in (other for other in names if other != response.name):
        words = words_of(name)
        is_status = any(map(STATUS.fullmatch, words)) and not any(map(OTHER_STATUS.fullmatch, words))
        says_so = any(word == "cens" or word.startswith("censor") for word in words)
        if (says_so or (is_duration and is_status)) and _holds_states(column(name)):
            return name
    return None


def _says_no_event(text: str) -> bool:
    return any(map(NO_EVENT.fullmatch, words_of(text)))


def event_of(status: pd.Series, times: pd.Series) -> str:
    """Returns the label of a status of two values that probably means the event.

    Where no word says, it is the higher code, as in R. But a column named cens is coded both ways round, and
    there it is the code that the longest time does not have, since follow-up ends with censoring.
    """
    labels = as_labels(status)
    first, second = sort_levels([str(label) for label in labels.dropna().unique()])
    if any(map(UNCLEAR.fullmatch, words_of(str(status.name)))):
        return first if labels[times == times.max()].mode().tolist()[:1] == [second] else second
    if _says_no_event(second) and not _says_no_event(first):
        first, second = second, first
    is_yes_or_no = number_in(second) is not None or second.casefold() in ("yes", "y", "true")
    return first if is_yes_or_no and _says_no_event(str(status.name)) else second


def start_column(response: str, names: Iterable[str]) -> str | None:
    """Returns the column that is named as the start of the interval that the response ends."""
    wanted = {response.casefold().replace(end, start) for end, start in STARTS.items()}
    return next((name for name in names if name != response and name.casefold() in wanted), None)


def surv_of(times: pd.Series, status: pd.Series, start: str | None) -> str:
    """Returns the left side of a formula. The event is written out, so that a reader sees the guess."""
    event = event_condition(str(status.name), event_of(status, times))
    return f"Surv({', '.join([*map(quote, filter(None, [start, str(times.name)])), event])})"


def _to_cox(evidence: Evidence, left: str, status: str) -> Change:
    """The status becomes part of the response, so it is no longer a predictor."""
    kept = ("formula", "weights", "offset", "errors", "sweep", "description")
    removed = dict.fromkeys(key for key in Model.model_fields if key not in kept)
    edit = dropping([(column_node(status),)]) if status in evidence.predictors else str
    return Change(every_formula=in_turn(edit, with_left_side(left)), every_model=removed | {"family": "cox"})


def _reversed_event(evidence: Evidence) -> Iterator[Finding]:
    """Looks only at a bare column. An author who wrote a condition has said what is meant."""
    formula = evidence.spec.first_model.parsed
    if formula.event is None or formula.event.kind != "column":
        return
    status = evidence.column(formula.event.value)
    event = event_of(status, evidence.response(evidence.table)) if status.nunique() == 2 else ""
    if event.casefold() in ("0", "false"):
        left = f"{formula.left.rpartition(',')[0]}, {event_condition(formula.event.value, event)})"
        yield Finding(
            "warn",
            f'"{status.name}" seems to mark the censored times, but is taken to mark the events, which '
            f"would make every result wrong. If so, write {left}. If not, write the other value in that "
            "condition.",
            change=Change(every_formula=with_left_side(left)),
            brief="The events and the censored times may have been taken the wrong way round.",
        )


def censoring(evidence: Evidence) -> Iterator[Finding]:
    spec = evidence.spec
    if spec.has_follow_up:
        yield from _reversed_event(evidence)
    if spec.has_classes or spec.has_follow_up or all(model.censored for model in spec.own_models.values()):
        return
    names = [name for name, kind in evidence.record.columns.items() if kind in ("number", "category")]
    for name in spec.response.columns:
        if status := status_column(evidence.column(name), names, evidence.column):
            change = None
            remedy = f'"{status}" has three values, so choose one as the event, in Surv({quote(name)}, …).'
            if evidence.column(status).nunique() == 2:
                left = surv_of(evidence.column(name), evidence.column(status), start_column(name, names))
                remedy = f"Write {left} before the ~, with family: cox, and check that this is the event."
                change = _to_cox(evidence, left, status)
            yield Finding(
                "warn",
                f'"{name}" looks like a duration, and "{status}" like a note of whether it had ended, so '
                "some durations are probably censored. These models take every duration as complete, so "
                f"they understate durations and distort the effects. {remedy}",
                change=change,
            )
