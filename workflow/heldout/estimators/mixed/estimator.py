"""Choosing the estimator of a mixed model."""

from heldout.estimators.basis import refuse_oversized
from heldout.estimators.mixed.generalised import GeneralisedMixedSolution
from heldout.estimators.mixed.linear import LinearMixedSolution
from heldout.estimators.solution import Solution
from heldout.estimators.task import Design
from heldout.language.random_effects import RandomTerms

MOST_CELLS = 50_000_000


def fit_mixed(design: Design, terms: RandomTerms) -> Solution:
    refuse_oversized(design, MOST_CELLS, instead="clustered errors in place of the random effects")
    solution = LinearMixedSolution if design.family.is_least_squares else GeneralisedMixedSolution
    return solution(design, terms)
