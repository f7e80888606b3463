"""One model from its fits to several completed tables, by Rubin's (1987) rules."""

from dataclasses import replace

import numpy as np

from heldout.design.encoding import EncodedTerm
from heldout.errors import FitError
from heldout.fitted.covariance import Covariance
from heldout.fitted.model import FittedModel
from heldout.fitted.samples import MissingInformation
from heldout.fitted.status import NOTES, Status, Unavailable
from heldout.fitted.wald import Test, wald_statistic
from heldout.language.values import Floats
from heldout.linear_algebra import r_factor


def _rescaled(directions: Floats, fit: FittedModel, first: FittedModel) -> Floats:
    """Takes directions of one fit's standardised coefficients to those of the first fit."""
    return np.stack([first.scaling.from_user(fit.scaling.to_user(of_output)) for of_output in directions])


def _covariance(fits: list[FittedModel], estimates: Floats) -> Covariance | Unavailable:
    """It is the mean covariance within the m draws, plus 1 + 1/m times that between their estimates."""
    first = fits[0]
    count = len(fits)
    parts = []
    for fit in fits:
        if isinstance(fit.covariance, Unavailable):
            return fit.covariance
        own = (fit.covariance.cholesky, fit.covariance.separated, fit.covariance.undefined)
        parts.append([_rescaled(directions, fit, first) for directions in own])
        df = fit.covariance.df
    within, separated, undefined = (np.concatenate(arrays, axis=2) for arrays in zip(*parts, strict=True))
    outputs, columns, _ = within.shape
    within = r_factor(within.reshape(outputs * columns, -1).T).T.reshape(outputs, columns, -1) / np.sqrt(
        count
    )
    between = (estimates - estimates.mean(axis=2, keepdims=True)) * np.sqrt((1 + 1 / count) / (count - 1))
    return Covariance(np.concatenate([within, between], axis=2), df, separated, undefined, draws=count)


def _term_test(fit: FittedModel, covariance: Covariance, term: EncodedTerm) -> Test | Unavailable:
    """In a type II test, the term's estimates are first made uncorrelated with its interactions'."""
    if isinstance(of_first_draw := fit.test_term(term), Unavailable):
        return of_first_draw
    encoding = fit.encoding
    status = fit.coefficients.status[:, :1] if fit.family.shares_slopes else fit.coefficients.status
    spans = [encoding.columns_of(terms) for terms in ([term], encoding.interactions_with(term))]
    for obstacle in (Status.SEPARATED, Status.NO_HC3):
        if (status[np.concatenate(spans)] == obstacle).any():
            return Unavailable(NOTES[obstacle], of_first_draw.df)

    def rows_of(columns: np.typing.NDArray[np.intp]) -> Floats:
        """Returns each estimate, followed by its row of the Cholesky factor."""
        places, outputs = np.nonzero(status[columns] == Status.TESTED)
        return np.column_stack(
            [fit.standardised[columns[places], outputs], covariance.cholesky[outputs, columns[places]]]
        )

    tested, given = map(rows_of, spans)
    tested -= np.linalg.lstsq(given[:, 1:].T, tested[:, 1:].T)[0].T @ given
    if len(tested) != of_first_draw.df:
        return Unavailable("some of its coefficients have no pooled standard error", of_first_draw.df)
    statistic = wald_statistic(tested[:, 0], covariance.for_joint_test(tested[:, 1:]), fit.summary.clusters)
    if isinstance(statistic, Unavailable):
        return replace(statistic, df=len(tested))
    return Test.of("Wald", statistic, len(tested), covariance.denominator_df(tested[:, 1:]))


def _with_inference(
    fit: FittedModel, covariance: Covariance, complete_case: FittedModel | None
) -> FittedModel:
    rows = [fit.scaling.to_user(factor) for factor in covariance.cholesky]
    is_tested = fit.coefficients.status == Status.TESTED
    errors = np.where(is_tested, np.linalg.norm(rows, axis=2).T, np.nan)
    shares = np.column_stack(list(map(covariance.share_between, rows)))
    df = np.column_stack(list(map(covariance.degrees_of_freedom, rows)))
    fractions = np.where(is_tested, shares + (1 - shares) * 2 / (df + 3), np.nan)
    compared = [np.full(errors.shape, np.nan)] * 2
    if complete_case and np.array_equal(complete_case.coefficients.aliased, fit.coefficients.aliased):
        compared = [complete_case.coefficients.estimates, complete_case.coefficients.std_errors]
    fit = replace(
        fit,
        coefficients=replace(fit.coefficients, std_errors=errors),
        components=(*fit.components, MissingInformation(fractions, *compared)),
    )
    terms = [term for term in fit.encoding.terms if term.position in fit.term_tests]
    return replace(fit, term_tests={term.position: _term_test(fit, covariance, term) for term in terms})


def pooled(fits: list[FittedModel], complete_case: FittedModel | None) -> FittedModel:
    """The fits share one encoding. The diagnostics are those of the first."""
    first = fits[0]
    if any(not np.array_equal(fit.coefficients.aliased, first.coefficients.aliased) for fit in fits):
        raise FitError("a coefficient is aliased in only some of the imputed tables. Merge its rare levels")
    estimates = np.concatenate(
        [_rescaled(fit.standardised.T[:, :, None], fit, first) for fit in fits], axis=2
    )
    standardised = estimates.mean(axis=2).T
    # A coefficient that has a fault in any draw has it in the pool. TESTED is the least status.
    status = np.max([fit.coefficients.status for fit in fits], axis=0)
    covariance = _covariance(fits, estimates)

    def mean_of(key: str) -> float | None:
        values = [getattr(fit.summary, key) for fit in fits]
        return None if None in values else float(np.mean(values))

    summary = first.summary.changed(
        **{key: mean_of(key) for key in ("dispersion", "r2", "adjusted_r2", "deviance")},
        separation=any(fit.summary.separation for fit in fits),
        log_likelihood=None,
        aic=None,
    )
    fit = replace(
        first,
        family=replace(first.family, dispersion=float(np.mean([fit.family.dispersion for fit in fits]))),
        coefficients=replace(first.coefficients, values=first.scaling.to_user(standardised), status=status),
        summary=summary,
        standardised=standardised,
        covariance=covariance,
        compares_deviances=False,
        statsmodels_call=None,
        components=tuple(
            draws[0].pooled(list(draws)) for draws in zip(*(fit.components for fit in fits), strict=True)
        ),
    )
    return _with_inference(fit, covariance, complete_case) if isinstance(covariance, Covariance) else fit
