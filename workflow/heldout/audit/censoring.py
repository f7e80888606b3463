"""A duration that has not ended for some rows, which no family here allows for."""

import re
from collections.abc import Callable, Iterable, Iterator

import pandas as pd

from heldout.audit.evidence import Evidence, Finding
from heldout.language.english import words_of
from heldout.language.values import kind_of

DURATION = re.compile(
    r"(fu|s|surv|survival|event|life)?time|duration|surv(ival)?|tenure|follow(up)?|lifespan|spell"
    r"|los|tte|os|pfs|(day|week|month|year|hour|cycle)s|week|t"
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
NOT_HANDLED = (
    "These models do not handle censoring: they take every duration as complete, so they understate "
    "durations and distort the effects. Use a survival model, such as Cox's, in another program."
)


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


def censoring(evidence: Evidence) -> Iterator[Finding]:
    names = [name for name, kind in evidence.record.columns.items() if kind in ("number", "category")]
    for name in evidence.spec.response.columns if not evidence.spec.has_classes else ():
        if status := status_column(evidence.column(name), names, evidence.column):
            yield Finding(
                "warn",
                f'"{name}" looks like a duration, and "{status}" like a note of whether it had ended, so '
                f"some durations are probably censored. {NOT_HANDLED}",
            )
