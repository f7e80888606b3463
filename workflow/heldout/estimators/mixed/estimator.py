"""Choosing the estimator of a mixed model."""

from heldout.errors import HeldoutError
from heldout.estimators.mixed.generalised import GeneralisedMixedSolution
from heldout.estimators.mixed.linear import LinearMixedSolution
from heldout.estimators.solution import Solution
from heldout.estimators.task import Design
from heldout.language.random_effects import RandomTerms

MOST_CELLS = 50_000_000


def fit_mixed(design: Design, terms: RandomTerms) -> Solution:
    if len(design.matrix) * design.matrix.width > MOST_CELLS:
        raise HeldoutError(
            f"a mixed model may have {MOST_CELLS:,} cells in its design. Use clustered errors instead."
        )
    solution = LinearMixedSolution if design.family.is_least_squares else GeneralisedMixedSolution
    return solution(design, terms)
