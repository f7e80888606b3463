"""From any estimator's solution to a FittedModel, which keeps nothing of the optimiser."""

from dataclasses import replace

import numpy as np

from heldout.config.sample import Survey
from heldout.estimators.collinearity import inflation_within_units, variance_inflation
from heldout.estimators.covariance import ParameterCovariance, covariance_of, under_random_sampling
from heldout.estimators.solution import Solution, Statuses, Unpenalised
from heldout.estimators.task import Detail, Task
from heldout.estimators.term_tests import term_tests
from heldout.fitted.covariance import Covariance
from heldout.fitted.model import Coefficients, FittedModel, against_first_class
from heldout.fitted.samples import DesignEffects
from heldout.fitted.status import NOTES, Status, Unavailable
from heldout.language.values import Floats
from heldout.linear_algebra import pivoted_cholesky
from heldout.store.summary import FitSummary, SurveySummary

# A robust standard error below this share of the classical one is rounding.
COLLAPSED = 1e-6


def _std_errors(solution: Solution, cholesky: Floats) -> Floats:
    return np.column_stack([np.linalg.norm(solution.scaling.to_user(factor), axis=1) for factor in cholesky])


def _standard_errors(
    solution: Unpenalised, of_parameters: ParameterCovariance
) -> tuple[Covariance | Unavailable, Floats, Statuses]:
    """Returns the covariance of the coefficients, their standard errors, and why any has none."""
    reason = of_parameters.fault
    status = np.full((len(solution.column_sd), solution.family.outputs), reason, np.int8)
    if not np.isfinite(of_parameters.matrix).all():
        return Unavailable(NOTES[reason]), np.full(status.shape, np.nan), status
    cholesky = pivoted_cholesky(of_parameters.matrix)
    covariance = Covariance(
        cholesky=solution.to_standardised(cholesky),
        df=of_parameters.df,
        separated=solution.separated_coefficients,
        undefined=solution.standardised_directions(of_parameters.undefined),
        variation=solution.covariance_variation(cholesky),
    )
    errors = _std_errors(solution, covariance.cholesky)
    status[np.isfinite(errors) & (errors > 0)] = Status.TESTED
    if of_parameters.is_robust:
        classical = solution.to_standardised(pivoted_cholesky(solution.classical_covariance))
        status[errors < COLLAPSED * _std_errors(solution, classical)] = Status.NO_ROBUST
    status[solution.moved_coefficients(covariance.undefined)] = Status.NO_HC3
    return covariance, errors, status


def _with_collinearity(task: Task, solution: Unpenalised, summary: FitSummary) -> FitSummary:
    encoding = solution.design.matrix.encoding
    diagnostics = summary.diagnostics.changed(
        variance_inflation=variance_inflation(encoding, solution.basis),
        inflation_within_units=inflation_within_units(task, encoding, solution.basis),
    )
    return summary if solution.is_exact else summary.changed(diagnostics=diagnostics)


def _with_survey(survey: Survey, fit: FittedModel, solution: Unpenalised) -> FittedModel:
    """A weighted likelihood is no likelihood of the sample, so it is not reported."""
    frame = solution.design.training.frame
    record = SurveySummary(
        **survey.model_dump(),
        fitted_strata=frame[survey.strata].nunique() if survey.strata else 1,
        fitted_clusters=fit.summary.clusters,
        df=fit.summary.df_tests,
    )
    simple = solution.to_standardised(pivoted_cholesky(under_random_sampling(solution)))
    with np.errstate(all="ignore"):
        effects = DesignEffects((fit.coefficients.std_errors / _std_errors(solution, simple)) ** 2)
    summary = fit.summary.changed(survey=record, log_likelihood=None, aic=None)
    return replace(fit, summary=summary, components=(*fit.components, effects))


def _with_inference(task: Task, fit: FittedModel, solution: Unpenalised, detail: Detail) -> FittedModel:
    of_parameters = covariance_of(task, solution)
    covariance, errors, status = _standard_errors(solution, of_parameters)
    status = np.where(fit.coefficients.status == Status.NOT_ASKED, status, fit.coefficients.status)
    errors[status != Status.TESTED] = np.nan
    summary = fit.summary.changed(
        covariance_by=of_parameters.made_by,
        dispersion=solution.dispersion if fit.family.has_free_dispersion else fit.family.dispersion,
        df_tests=of_parameters.df if np.isfinite(of_parameters.df) else None,
        clusters=of_parameters.clusters,
    )
    is_reported = detail == Detail.EVERYTHING
    return replace(
        fit,
        coefficients=replace(fit.coefficients, std_errors=errors, status=status),
        covariance=covariance,
        summary=_with_collinearity(task, solution, summary) if is_reported else summary,
        term_tests=term_tests(solution, of_parameters, covariance, status) if is_reported else {},
        compares_deviances=solution.compares_deviances and not of_parameters.is_robust,
    )


def fitted_model(task: Task, solution: Solution, detail: Detail) -> FittedModel:
    standardised = solution.to_standardised(solution.parameters[:, None])[:, :, 0].T
    status = solution.status()
    status[status == Status.TESTED] = Status.NOT_ASKED
    summary = solution.summary()
    needs_intervals = detail >= Detail.INTERVALS and not solution.family.classes
    fit = FittedModel(
        response=solution.design.response,
        encoding=solution.design.matrix.encoding,
        family=solution.family,
        coefficients=Coefficients(
            solution.scaling.to_user(standardised), np.full(status.shape, np.nan), status, solution.column_sd
        ),
        summary=solution.with_goodness_of_fit(summary) if detail == Detail.EVERYTHING else summary,
        scaling=solution.scaling,
        standardised=against_first_class(standardised, solution.family),
        aliasing=solution.aliasing,
        covariance=Unavailable(
            NOTES[Status.NOT_ASKED if isinstance(solution, Unpenalised) else Status.PENALISED]
        ),
        predictive_covariance=solution.predictive_covariance() if needs_intervals else None,
        term_tests={},
        compares_deviances=False,
        statsmodels_call=solution.statsmodels_call,
        components=solution.components,
    )
    if isinstance(solution, Unpenalised) and detail >= Detail.ERRORS:
        fit = _with_inference(task, fit, solution, detail)
        return _with_survey(task.spec.survey, fit, solution) if task.spec.survey else fit
    return fit
