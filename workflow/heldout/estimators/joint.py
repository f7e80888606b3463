"""What ordinal and zero-inflated fits share: from a joint likelihood's optimum to a FittedModel."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import pandas as pd

from heldout.errors import FitError, HeldoutError
from heldout.estimators.basis import Basis
from heldout.estimators.fitted import (
    Coefficients,
    Covariance,
    FittedModel,
    Status,
    Test,
    Unavailable,
    Uncertainty,
)
from heldout.estimators.from_solution import moved_coefficients, relations_of
from heldout.estimators.influence import inflation_within_units, variance_inflation
from heldout.estimators.joint_likelihood import JointLikelihood, JointOptimum
from heldout.estimators.linear_algebra import square_root
from heldout.estimators.maximum_likelihood import refuse_oversized
from heldout.estimators.task import Design, Detail, Task
from heldout.estimators.term_tests import result_of
from heldout.estimators.wald import Indices, wald_tests
from heldout.families import Family
from heldout.language.values import Floats, Mask
from heldout.store.summary import Diagnostics, FitSummary

MOST_CELLS, MOST_COLUMNS = 50_000_000, 300
# Beyond this many rows or terms, statsmodels and a fit for each term take too long.
MOST_ROWS_FOR_STATSMODELS, MOST_REFITS = 20_000, 30
# A separated direction is known only this well.
UNMOVED = 1e-3


@dataclass(frozen=True)
class JointFit:
    family: Family
    likelihood: JointLikelihood
    optimum: JointOptimum
    to_standardised: Floats
    """Outputs × columns of the design × parameters."""
    status: np.typing.NDArray[np.int8]
    """TESTED, or why a coefficient has no estimate."""
    estimator: str
    diagnostics: Diagnostics


class Problem(Protocol):
    basis: Basis

    def solve(self, present: Mask, is_for_a_test: bool = False) -> JointFit:
        """With these columns of the design."""


def standardised_design(design: Design) -> tuple[Basis, Floats]:
    matrix, family = design.matrix, design.family
    refuse_oversized(matrix, family)
    if not matrix.encoding.intercept:
        raise HeldoutError("this model needs its intercept. Take the 0 or the - 1 out of the formula.")
    predictors = family.outputs + 1
    if matrix.width > MOST_COLUMNS or len(matrix) * predictors * (2 * matrix.width + predictors) > MOST_CELLS:
        raise HeldoutError(
            f"{len(matrix):,} rows and {matrix.width:,} columns are too many for an ordinal or a "
            "zero-inflated model. Use fewer, or the nearest plain family: categorical or negative_binomial."
        )
    basis = Basis.of(matrix, blockwise=False)
    return basis, basis.scaling.block(matrix, slice(None))


def whitening(basis: Basis, columns: Mask) -> Floats:
    """From the coefficients of orthonormal columns that span these, to those of the standardised design."""
    found = np.zeros((len(columns), int(columns.sum())))
    found[columns] = np.linalg.inv(np.linalg.qr(basis.coordinates[:, columns], mode="r"))
    return found


def _root(task: Task, design: Design, solved: JointFit) -> tuple[Floats, int | None]:
    root, column = solved.optimum.root, task.model.errors.column
    if column is None:
        return root, None
    scores = pd.DataFrame(solved.likelihood.row_scores(solved.optimum.point.coefficients))
    totals = scores.groupby(pd.factorize(design.training.frame[column])[0]).sum().to_numpy()
    if (count := len(totals)) < 2:
        raise HeldoutError(f'clustered errors need two clusters or more, and "{column}" has one in training.')
    spread = totals @ root @ root.T
    correction = count / (count - 1) * (len(scores) - 1) / max(len(scores) - len(root), 1)
    return square_root(correction * spread.T @ spread), count


def _likelihood_ratio(problem: Problem, solved: JointFit, own: Indices, above: Indices) -> Test | Unavailable:
    places = np.arange(len(solved.status))
    try:
        larger = problem.solve(~np.isin(places, above), is_for_a_test=True) if len(above) else solved
        smaller = problem.solve(~np.isin(places, np.union1d(own, above)), is_for_a_test=True)
    except FitError:
        return Unavailable("the model without it could not be fitted")
    df = int(larger.to_standardised.any(axis=(0, 1)).sum() - smaller.to_standardised.any(axis=(0, 1)).sum())
    return result_of("LR", 2 * (smaller.optimum.point.loss - larger.optimum.point.loss), df, np.inf)


def _term_tests(problem: Problem, solved: JointFit, fit: FittedModel) -> dict[int, Test | Unavailable]:
    encoding, tests = fit.encoding, wald_tests(fit)
    if fit.summary.clusters or len(encoding.terms) > MOST_REFITS:
        return tests
    for term in (one for one in encoding.terms if isinstance(tests[one.position], Test)):
        own, above = encoding.columns_of([term]), encoding.columns_of(encoding.interactions_with(term))
        tests[term.position] = _likelihood_ratio(problem, solved, own, above)
    return tests


def fit_jointly(task: Task, design: Design, problem: Problem, detail: Detail) -> FittedModel:
    basis, encoding = problem.basis, design.matrix.encoding
    solved, scaling = problem.solve(np.ones(encoding.width, bool)), basis.scaling
    mapping, point = solved.to_standardised, solved.optimum.point
    separated = mapping @ solved.optimum.separated
    separated[np.linalg.norm(separated, axis=2) <= UNMOVED * np.linalg.norm(mapping, axis=2)] = 0.0
    separated[(solved.status == Status.NO_EXCESS).T] = 0.0
    separated = separated[:, :, separated.any(axis=(0, 1))]
    status = np.where(
        moved_coefficients(scaling, separated) & (solved.status == Status.TESTED),
        Status.SEPARATED,
        solved.status,
    ).astype(np.int8)
    root, clusters = _root(task, design, solved) if detail >= Detail.ERRORS else (solved.optimum.root, None)
    errors = np.column_stack([np.linalg.norm(scaling.to_user(one), axis=1) for one in mapping @ root])
    standardised, df = (mapping @ point.coefficients).T, clusters - 1.0 if clusters else np.inf
    inflation, family = variance_inflation(encoding, basis), solved.family
    parameters = int(mapping.any(axis=(0, 1)).sum()) + family.has_dispersion
    fit = FittedModel(
        response=task.response,
        encoding=encoding,
        family=family,
        coefficients=Coefficients(
            values=scaling.to_user(standardised),
            std_errors=np.where(status == Status.TESTED, errors, np.nan),
            status=status,
            column_sd=np.linalg.norm(basis.coordinates[1:], axis=0) * scaling.scale,
        ),
        summary=FitSummary(
            n=len(design.training),
            estimator=solved.estimator,
            covariance_by="heldout",
            separation=bool(separated.size),
            log_likelihood=-point.loss,
            aic=2 * (parameters + point.loss),
            rank=parameters,
            df_residual=len(design.training) - parameters,
            dispersion=family.dispersion,
            df_tests=df if clusters else None,
            clusters=clusters,
            diagnostics=solved.diagnostics.changed(
                variance_inflation=dict(inflation),
                inflation_within_units=inflation_within_units(task, encoding, basis),
            ),
        ),
        scaling=scaling,
        standardised=standardised,
        relations=relations_of(basis),
        covariance=Covariance(mapping @ root, df, separated, separated[:, :, :0]),
        term_tests={},
        variance_inflation=inflation,
        uncertainty=None if family.classes else Uncertainty(mapping @ solved.optimum.root, np.inf),
    )
    return replace(fit, term_tests=_term_tests(problem, solved, fit)) if detail == Detail.EVERYTHING else fit
