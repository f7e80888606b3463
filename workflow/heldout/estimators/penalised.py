"""The ridge and lasso estimators, and choosing a strength by cross-validation."""

from dataclasses import replace

import numpy as np

from heldout.blocks import map_blocks, progress
from heldout.config.model import Model
from heldout.config.model import Penalty as Settings
from heldout.design.matrix import Matrix
from heldout.design.scaling import Scaling
from heldout.errors import FitError, HeldoutError
from heldout.estimators.dispersion import log_likelihood_and_deviance, with_dispersion
from heldout.estimators.fitted import (
    NOTES,
    Coefficients,
    FittedModel,
    Status,
    Trace,
    Unavailable,
    Uncertainty,
    against_first_class,
)
from heldout.estimators.lasso_path import LassoPath
from heldout.estimators.ridge_path import RidgePath
from heldout.estimators.task import Design, Detail, Task
from heldout.families import Distribution, Family, Observed
from heldout.families.response import observe
from heldout.language.values import Floats
from heldout.prepare.splitting import folds
from heldout.store.summary import FitSummary, Penalty, StrengthSearch
from heldout.store.tables import Table

# The strengths that cross-validation tries, as multiples of a design's natural one.
RELATIVE_STRENGTHS = 10.0 ** np.arange(2, -6.5, -0.5)

# And those of the lasso, as multiples of the least that keeps no column.
LASSO_STRENGTHS = 10.0 ** np.linspace(0, -3, 19)
PATH_POINTS = 12
Path = RidgePath | LassoPath


def _path(model: Model, design: Design) -> Path:
    matrix, family, observed = design.matrix, design.family, design.observed
    if model.lasso:
        ridge = float(model.ridge.strength) if model.ridge else 0.0
        return LassoPath(matrix, family, observed, model.lasso.standardize, ridge)
    return RidgePath(matrix, family, observed, (model.ridge or Settings()).standardize)


def _distribution(matrix: Matrix, coefficients: Floats, family: Family, observed: Observed) -> Distribution:
    own = against_first_class(coefficients, family)
    product = np.vstack(list(map_blocks(lambda rows: matrix.lean_block(rows) @ own, matrix.lean_blocks)))
    product[~np.isfinite(product).all(axis=1)] = np.nan
    return family.distribution(observed.linear_predictor(product), observed)


def _held_out_deviance(task: Task, settings: Settings, training: Table, strengths: list[float]) -> Floats:
    """The mean for each strength, with the encoding learned again in each fold; NaN where a fit failed."""
    totals, count = np.zeros(len(strengths)), 0
    every_fold = list(folds(task.spec, training, settings.folds, settings.seed, task.ahead))
    for fitted, held in progress(every_fold, "choosing the strength"):
        try:
            design = Design.of(task, training.take(fitted))
        except HeldoutError as error:
            raise FitError(
                f"a fold that chooses the penalty's strength could not be fitted: {error}"
            ) from None
        family, others = design.family, training.take(held)
        path = _path(task.model, design)
        matrix, observed = Matrix.of(design.matrix.encoding, others), observe(task.response, family, others)
        usable = matrix.known & (observed.y >= 0) if family.classes else matrix.known
        count += int(usable.sum())
        for index in np.flatnonzero(~np.isnan(totals)):
            try:
                coefficients = path.solve(strengths[index])
            except FitError:
                totals[index:] = np.nan  # Weaker penalties are only harder to fit.
                break
            totals[index] += _distribution(matrix, coefficients, family, observed)[usable].deviance().sum()
    if not count or np.isnan(totals).all():
        raise FitError("no strength of the penalty could be scored by cross-validation. Give a fixed one")
    return totals / count


def _usual_strengths(path: Path) -> Floats:
    if isinstance(path, LassoPath):
        # With more columns than rows, the weakest would only interpolate.
        is_wide = len(path.slopes) > len(path.observed)
        return np.asarray(LASSO_STRENGTHS[: -6 if is_wide else None] * (path.largest_strength or 1.0))
    # Weak penalties are slow and seldom useful where the fit is iterative.
    relative = RELATIVE_STRENGTHS[2:-4:2] if path.is_iterative else RELATIVE_STRENGTHS
    return np.asarray(relative * (path.natural_strength or 1.0))


def _trace(path: LassoPath, strength: float) -> Trace:
    """From the strength at which the first column enters, down to this one."""
    strengths = np.geomspace(max(path.largest_strength, strength), strength, PATH_POINTS)
    return Trace(strengths, np.column_stack([path.solve(one)[:, 0] for one in strengths]))


def _penalty(task: Task, settings: Settings, training: Table, path: Path) -> Penalty:
    if settings.strength != "cv":
        return Penalty(standardize=settings.standardize, strength=settings.strength)
    strengths = sorted(settings.candidates or _usual_strengths(path).tolist(), reverse=True)
    deviances = _held_out_deviance(task, settings, training, strengths)
    search = StrengthSearch(
        candidates=strengths, deviances=deviances.tolist(), folds=settings.folds, seed=settings.seed
    )
    best = strengths[int(np.nanargmin(deviances))]
    return Penalty(standardize=settings.standardize, strength=best, cross_validation=search)


def _uncertainty(path: Path, fitted: Distribution, strength: float) -> Uncertainty | None:
    if (found := path.posterior_root(fitted, strength)) is None:
        return None
    (root, effective), rows = found, len(fitted.observed)
    if not fitted.family.scales_errors:
        return Uncertainty(root[None], np.inf)
    df = max(rows - effective, 1.0)
    return Uncertainty(root[None] * np.sqrt(fitted.family.dispersion * rows / df), df)


class Penalised:
    def supports(self, task: Task, design: Design) -> bool:
        return task.model.penalty is not None

    def fit(self, task: Task, design: Design, detail: Detail) -> FittedModel:
        model, matrix, family = task.model, design.matrix, design.family
        path = _path(model, design)
        penalty = _penalty(task, model.penalty or Settings(), design.training, path)
        trace = (
            _trace(path, penalty.strength)
            if isinstance(path, LassoPath) and detail == Detail.EVERYTHING
            else None
        )
        values = path.solve(penalty.strength)
        is_exact, log_likelihood, deviance, uncertainty = False, None, None, None
        has_intervals = detail >= Detail.INTERVALS and not family.classes
        if family.has_dispersion or has_intervals or detail == Detail.EVERYTHING:
            fitted = _distribution(matrix, values, family, design.observed)
            if family.has_dispersion:
                family, is_exact = with_dispersion(fitted)
            fitted = replace(fitted, family=family)
            log_likelihood, deviance = log_likelihood_and_deviance(fitted)
            uncertainty = _uncertainty(path, fitted, penalty.strength) if has_intervals else None
        status = np.full(values.shape, Status.PENALISED, np.int8)
        ridge: Penalty | None = penalty
        lasso = None
        if isinstance(path, LassoPath):
            status[values == 0] = Status.LEFT_OUT
            ridge, lasso = (
                Penalty(standardize=penalty.standardize, strength=path.ridge) if path.ridge else None,
                penalty,
            )
        status[path.constant] = Status.HELD_AT_ZERO
        no_errors = Unavailable(NOTES[Status.PENALISED])
        return FittedModel(
            response=task.response,
            encoding=matrix.encoding,
            family=family,
            coefficients=Coefficients(values, np.full(values.shape, np.nan), status, path.spread),
            summary=FitSummary(
                n=len(design.training),
                estimator=path.estimator,
                exact_fit=is_exact,
                ridge=ridge,
                lasso=lasso,
                log_likelihood=None if is_exact else log_likelihood,
                deviance=deviance,
                dispersion=family.dispersion,
            ),
            scaling=Scaling.none(matrix.width),
            standardised=against_first_class(values, family),
            relations=None,
            covariance=no_errors,
            term_tests={term.position: no_errors for term in matrix.encoding.terms},
            variance_inflation={},
            uncertainty=uncertainty,
            trace=trace,
        )
