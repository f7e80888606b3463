"""Whether a model's `weights` are really the sampling weights of a survey."""

import re
from collections.abc import Iterator

import pandas as pd

from heldout.audit.evidence import Evidence, Finding
from heldout.components.change import Change
from heldout.language.english import listed

# These include the names that NHANES, IPUMS, the BRFSS and the European Social Survey use.
OF_SURVEYS = re.compile(
    r"(?i)pw|(p|d|an|pspw?)(wt|weight|ght)|wt(mec|int|saf|fa|ssall).*|"
    r".*(samp|survey|svy|design|final|fnl|pop|per|person|hh|house|rak|post|expan|llcp)"
    r"\w*?[_. ]?(wt|wgt|weight)s?"
)
OF_ANY_WEIGHT = re.compile(r"(?i)w|.*(wt|wgt|weight)s?\d*")
# A row of a sample usually stands for at least this many members of the population.
LEAST_MEAN = 5


def looks_like_sampling_weights(column: pd.Series) -> bool:
    """With a plain name, they must be inverse probabilities, or be scaled to a mean of 1."""
    if column.nunique() < 2:
        return False
    if OF_SURVEYS.fullmatch(str(column.name)):
        return True
    is_scaled = abs(column.mean() - 1) < 0.01
    is_inverse = column.min() >= 1 and column.mean() >= LEAST_MEAN
    return bool(
        OF_ANY_WEIGHT.fullmatch(str(column.name)) and (column % 1).any() and (is_scaled or is_inverse)
    )


def sampling_weights(evidence: Evidence) -> Iterator[Finding]:
    models = evidence.spec.own_models
    for name in dict.fromkeys(filter(None, (model.weights for model in models.values()))):
        # A weight that the file computes under a plain name is usually an inverse variance.
        is_computed = name in evidence.spec.derive and not OF_SURVEYS.fullmatch(name)
        if is_computed or not looks_like_sampling_weights(evidence.column(name)):
            continue
        users = listed(key for key, model in models.items() if model.weights == name)
        clusters = {column for model in models.values() for column in model.errors.columns}
        survey = {"weights": name, "clusters": min(clusters)} if clusters else {"weights": name}
        change = Change(dataset={"survey": survey}, every_model={"weights": None, "errors": None})
        yield Finding(
            "warn",
            f'"{name}" looks like a sampling weight, but is given as the weights of {users}. Answers, '
            "descriptions and scores then count each row once, and the standard errors are not those of the "
            "survey's design. If the rows are a survey sample, give it under survey, with any strata and "
            "clusters. That goes with no mixed or penalised model.",
            change=change if len(clusters) < 2 else None,
        )
