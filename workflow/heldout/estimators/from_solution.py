"""From an unpenalised optimum to a FittedModel, which keeps nothing of the optimiser."""

from dataclasses import replace

import numpy as np

from heldout.design.scaling import Scaling
from heldout.estimators.basis import Basis
from heldout.estimators.covariance import SolutionCovariance, classical_covariance, covariance_of
from heldout.estimators.dispersion import log_likelihood_and_deviance, pearson_dispersion
from heldout.estimators.fitted import (
    NOTES,
    TOUCHED,
    Coefficients,
    Combinations,
    Covariance,
    FittedModel,
    Relations,
    Status,
    Unavailable,
    Uncertainty,
)
from heldout.estimators.influence import inflation_within_units, most_influential, variance_inflation
from heldout.estimators.linear_algebra import square_root
from heldout.estimators.solution import Solution
from heldout.estimators.task import Design, Detail, Task
from heldout.estimators.term_tests import term_tests
from heldout.language.values import Floats, Mask
from heldout.prepare.splitting import sorted_codes
from heldout.store.summary import Diagnostics, FitSummary

# A robust error below this share of the classical one is rounding.
COLLAPSED = 1e-6


def relations_of(basis: Basis) -> Relations | None:
    if basis.kept.all():
        return None
    vanishing = -basis.recipes
    vanishing[~basis.kept] = np.eye(vanishing.shape[1])
    return Relations(vanishing, basis.aliased_rounding)


def _standardised(solution: Solution, directions: Floats) -> Floats:
    parts = np.split(directions, solution.likelihood.family.outputs)
    return np.stack([solution.columns.to_standardised(part) for part in parts])


def _without_rounding(solution: Solution, directions: Floats) -> Floats:
    """Unit directions as standardised ones, with 0 for each coefficient that only rounding moves."""
    moves = _standardised(solution, directions)
    if moves.size:
        reach = np.linalg.norm(solution.columns.standardising, axis=1)
        moves[np.linalg.norm(moves, axis=2) <= TOUCHED * reach] = 0.0
    return moves


def moved_coefficients(scaling: Scaling, directions: Floats) -> Mask:
    """Which of the user's coefficients change along any of them. The intercept takes in the centres."""
    moved = np.asarray(directions.any(axis=2)).T
    intercept = Combinations(np.eye(1, len(moved))).standardised(scaling)
    moved[0] = [intercept.moves_along(of_output)[0] for of_output in directions]
    return np.asarray(moved)


def _std_errors(scaling: Scaling, root: Floats) -> Floats:
    return np.column_stack([np.linalg.norm(scaling.to_user(of_output), axis=1) for of_output in root])


def _estimates_only(task: Task, design: Design, solution: Solution) -> FittedModel:
    basis, encoding = solution.columns.basis, design.matrix.encoding
    scaling, standardised = basis.scaling, solution.columns.to_standardised(solution.gamma)
    column_sd = np.linalg.norm(basis.coordinates[int(encoding.intercept) :], axis=0) * scaling.scale
    status = np.full(standardised.shape, Status.NOT_ASKED, np.int8)
    status[moved_coefficients(scaling, _without_rounding(solution, solution.separated))] = Status.SEPARATED
    status[~basis.kept] = Status.ALIASED
    status[~basis.kept & (column_sd <= 1e-12 * np.abs(scaling.centre))] = Status.CONSTANT
    return FittedModel(
        response=task.response,
        encoding=encoding,
        family=solution.likelihood.family,
        coefficients=Coefficients(
            scaling.to_user(standardised), np.full(status.shape, np.nan), status, column_sd
        ),
        summary=FitSummary(
            n=len(design.training),
            estimator=solution.optimum.estimator,
            exact_fit=solution.is_exact,
            separation=bool(solution.separated.size),
            rank=basis.rank,
            df_residual=solution.residual_df,
        ),
        scaling=scaling,
        standardised=standardised,
        relations=relations_of(basis),
        covariance=Unavailable(NOTES[Status.NOT_ASKED]),
        term_tests={},
        variance_inflation={},
    )


def _uncertainty(solution: Solution) -> Uncertainty:
    """From the classical covariance whatever the model's errors, as in R's predict."""
    found = classical_covariance(solution)
    root = square_root(found) if np.isfinite(found).all() else np.empty((len(found), 0))
    df = float(solution.residual_df) if solution.likelihood.family.scales_errors else np.inf
    return Uncertainty(_standardised(solution, root), df)


def _with_errors(
    fit: FittedModel, solution: Solution, found: SolutionCovariance, is_robust: bool
) -> FittedModel:
    errors = np.full(fit.standardised.shape, np.nan)
    status = np.full(errors.shape, Status.EXACT if solution.is_exact else Status.NO_ERROR, np.int8)
    covariance: Covariance | Unavailable = Unavailable(NOTES[Status(status[0, 0])])
    if np.isfinite(found.matrix).all():
        covariance = Covariance(
            root=_standardised(solution, square_root(found.matrix)),
            df=found.df,
            separated=_without_rounding(solution, solution.separated),
            undefined=_without_rounding(solution, found.undefined),
        )
        errors = _std_errors(fit.scaling, covariance.root)
        status[np.isfinite(errors) & (errors > 0)] = Status.TESTED
        if is_robust:
            classical = _standardised(solution, square_root(solution.bread * found.dispersion))
            status[errors < COLLAPSED * _std_errors(fit.scaling, classical)] = Status.NO_ROBUST
        status[moved_coefficients(fit.scaling, covariance.undefined)] = Status.NO_HC3
    status = np.where(fit.coefficients.status == Status.NOT_ASKED, status, fit.coefficients.status)
    about_errors = {
        "covariance_by": found.made_by,
        "dispersion": found.dispersion if fit.family.scales_errors else fit.family.dispersion,
        "df_tests": found.df if np.isfinite(found.df) else None,
        "clusters": found.clusters,
    }
    return replace(
        fit,
        coefficients=replace(
            fit.coefficients, std_errors=np.where(status == Status.TESTED, errors, np.nan), status=status
        ),
        covariance=covariance,
        summary=fit.summary.changed(**about_errors),
    )


def _diagnostics(
    task: Task, design: Design, solution: Solution, dispersion: float, inflation: dict[str, float]
) -> Diagnostics:
    condition = solution.columns.basis.unscaled_condition_number()
    if solution.is_exact:
        return Diagnostics(condition_number=condition)
    family, pearson, distance, place = solution.likelihood.family, None, None, None
    zeros = expected = None
    if family.is_discrete and family.has_likelihood and not family.classes:
        pearson, observed = pearson_dispersion(solution.fitted, solution.residual_df), design.observed
        zeros = float(observed.weights @ (observed.y == 0))
        expected = float(observed.weights @ solution.fitted.cdf(np.zeros(len(observed))))
    if not family.is_least_absolute:
        row, distance = most_influential(solution, dispersion)
        place = design.training.locate(np.arange(len(design.training)) == row)
    return Diagnostics(
        variance_inflation=dict(inflation),
        inflation_within_units=inflation_within_units(task, design.matrix.encoding, solution.columns.basis),
        pearson_dispersion=pearson,
        largest_cooks_distance=distance,
        most_influential=place,
        zeros=zeros,
        expected_zeros=expected,
        condition_number=condition,
        is_unique=solution.optimum.is_unique,
    )


def _goodness(solution: Solution, intercept: bool) -> dict[str, float]:
    """By their keys in the summary."""
    family, observed = solution.likelihood.family, solution.likelihood.observed
    log_likelihood, deviance = log_likelihood_and_deviance(solution.fitted)
    found = {"deviance": deviance}
    if family.has_likelihood and not solution.is_exact:
        parameters = solution.likelihood.size + int(family.has_dispersion)
        found |= {"log_likelihood": log_likelihood, "aic": 2 * (parameters - log_likelihood)}
    if family.is_least_squares:
        target = family.linked_response(observed) - observed.offset
        centre = np.average(target, weights=observed.weights) if intercept else 0.0
        unexplained = float(deviance / (observed.weights @ (target - centre) ** 2))
        found["r2"] = 1 - unexplained
        if solution.residual_df:
            found["adjusted_r2"] = 1 - unexplained * (len(observed) - int(intercept)) / solution.residual_df
    return found


def fitted_model(task: Task, design: Design, solution: Solution, detail: Detail) -> FittedModel:
    fit = _estimates_only(task, design, solution)
    if detail >= Detail.INTERVALS and not (fit.family.classes or solution.is_exact):
        fit = replace(fit, uncertainty=_uncertainty(solution))
    if detail < Detail.ERRORS:
        return fit
    errors = task.model.errors
    column = task.spec.group if errors.kind == "hac" else errors.column
    found = covariance_of(solution, errors, sorted_codes(design.training.frame[column]) if column else None)
    is_robust = errors.is_robust
    fit = _with_errors(fit, solution, found, is_robust)
    if detail < Detail.EVERYTHING:
        return fit
    inflation = variance_inflation(fit.encoding, solution.columns.basis)
    diagnostics = _diagnostics(task, design, solution, found.dispersion, inflation)
    goodness = _goodness(solution, fit.encoding.intercept)
    return replace(
        fit,
        summary=fit.summary.changed(**goodness, diagnostics=diagnostics),
        term_tests=term_tests(fit.encoding, solution, found, is_robust or fit.family.is_least_absolute),
        variance_inflation=inflation,
    )
