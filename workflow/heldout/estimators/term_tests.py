"""A type II test of each whole term, as car::Anova makes (Fox and Weisberg, 2019).

A term is tested after all the others, except the interactions that it is part of. So its statistic is that
of the term and those interactions together, less that of the interactions alone.
"""

from typing import Any

import numpy as np

from heldout.blocks import progress
from heldout.design.encoding import EncodedTerm
from heldout.errors import FitError
from heldout.estimators.covariance import ParameterCovariance
from heldout.estimators.solution import Statuses, Unpenalised
from heldout.fitted.covariance import Covariance
from heldout.fitted.status import NOTES, Status, Unavailable
from heldout.fitted.wald import NO_WALD, Test, wald_statistic
from heldout.linear_algebra import congruent, eigenvalue_range


def _wald(solution: Unpenalised, covariance: ParameterCovariance, directions: Any) -> float | Unavailable:
    usual_variance = 0.0
    if covariance.is_robust and directions.shape[1]:
        usual_variance, _ = eigenvalue_range(congruent(solution.classical_covariance, directions))
    estimates = directions.T @ solution.parameters
    return wald_statistic(
        estimates, congruent(covariance.matrix, directions), covariance.clusters, usual_variance
    )


def term_tests(
    solution: Unpenalised,
    of_parameters: ParameterCovariance,
    covariance: Covariance | Unavailable,
    status: Statuses,
) -> dict[int, Test | Unavailable]:
    encoding = solution.design.matrix.encoding
    family = solution.family
    has_too_many = len(encoding.terms) > solution.most_refits and not family.is_least_squares
    name = "F" if family.has_free_dispersion else "LR"
    if of_parameters.is_robust or has_too_many:
        name = "Wald"

    def test(term: EncodedTerm) -> Test | Unavailable:
        columns = encoding.columns_of([term])
        interactions = encoding.columns_of(encoding.interactions_with(term))
        together = np.union1d(columns, interactions)
        directions = [solution.added_by(dropped) for dropped in (together, interactions)]
        df = directions[0].shape[1] - directions[1].shape[1]
        if not df:
            return Unavailable("aliased: it is a combination of the other terms", 0)
        for obstacle in (Status.EXACT, Status.SEPARATED, Status.NO_HC3):
            if (status[together] == obstacle).any():
                return Unavailable(NOTES[obstacle], df)
        if isinstance(covariance, Unavailable):
            return Unavailable(NO_WALD, df)
        # For least squares, the Wald statistic is that of the refit.
        if name == "Wald" or family.is_least_squares:
            statistics = [_wald(solution, of_parameters, added) for added in directions]
        else:
            try:
                # R's drop1 divides by deviance / df, which is far too small for sparse, bursty counts.
                statistics = [
                    solution.deviance_without(dropped) / solution.dispersion
                    for dropped in (together, interactions)
                ]
            except FitError:
                return Unavailable("the model without it could not be fitted", df)
        match statistics:
            case [float(with_term), float(without_term)]:
                return Test.of(
                    name,
                    with_term - without_term,
                    df,
                    solution.denominator_df(covariance, columns, interactions),
                )
        return Unavailable(NO_WALD, df)

    return {term.position: test(term) for term in progress(encoding.in_formula_order(), "testing terms")}
