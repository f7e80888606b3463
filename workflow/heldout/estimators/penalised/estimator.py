"""A penalised fit, at a given strength or at one chosen by cross-validation."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from heldout.blocks import map_blocks, progress, sum_blocks
from heldout.config.model import Model
from heldout.config.model import Penalty as Settings
from heldout.design.matrix import DesignMatrix
from heldout.design.scaling import Scaling
from heldout.errors import FitError, HeldoutError
from heldout.estimators.glm.dispersion import log_likelihood_and_deviance, with_dispersion
from heldout.estimators.penalised.lasso import Lasso
from heldout.estimators.penalised.path import Path
from heldout.estimators.penalised.ridge import Ridge
from heldout.estimators.solution import Solution, Statuses
from heldout.estimators.task import Design, Detail, Task
from heldout.families import Distribution, Family, Observed
from heldout.families.response import observe
from heldout.fitted.covariance import PredictiveCovariance
from heldout.fitted.model import against_first_class
from heldout.fitted.status import Status
from heldout.language.values import Floats, Mask
from heldout.prepare.splitting import folds
from heldout.store.summary import FitSummary, Penalty, StrengthSearch
from heldout.store.tables import Table


def _path(model: Model, design: Design) -> Path:
    if model.lasso:
        return Lasso(design, model.lasso.standardize, float(model.ridge.strength) if model.ridge else 0.0)
    return Ridge(design, (model.ridge or Settings()).standardize)


def _deviances(
    matrix: DesignMatrix, solutions: list[Floats], family: Family, observed: Observed, usable: Mask
) -> Floats:
    """Returns the deviance of the usable rows at each set of coefficients, from one pass over the rows."""
    coefficients = np.hstack(solutions)

    def sums(rows: slice) -> tuple[Floats]:
        products = (matrix.lean_block(rows) @ coefficients)[usable[rows]]
        products[~np.isfinite(products)] = np.nan
        given = observed[rows][usable[rows]]
        parts = np.split(products, len(solutions), axis=1)
        return (np.array([Distribution.at(family, part, given).deviance().sum() for part in parts]),)

    return np.asarray(sum_blocks(sums, matrix.lean_blocks)[0])


def _held_out_deviances(task: Task, settings: Settings, training: Table, strengths: list[float]) -> Floats:
    """Returns the mean for each strength, or NaN where a fit failed. Each fold learns its own encoding."""
    totals = np.zeros(len(strengths))
    count = 0
    every_fold = list(folds(task.spec, training, settings.folds, settings.seed, task.ahead))
    for fitted, held in progress(every_fold, "choosing the strength"):
        try:
            design = Design.of(task, training.take(fitted))
        except HeldoutError as error:
            raise FitError(
                f"a fold that chooses the penalty's strength could not be fitted: {error}"
            ) from None
        path = _path(task.model, design)
        held_out = training.take(held)
        matrix = DesignMatrix.of(design.matrix.encoding, held_out)
        observed = observe(design.response, design.family, held_out)
        usable = matrix.known & (observed.y >= 0) if design.family.classes else matrix.known
        count += int(usable.sum())
        solutions = []
        for index in np.flatnonzero(~np.isnan(totals)):
            try:
                solutions.append(against_first_class(path.solve(strengths[index]), design.family))
            except FitError:
                totals[index:] = np.nan  # Weaker penalties are only harder to fit.
                break
        if solutions:
            totals[: len(solutions)] += _deviances(matrix, solutions, design.family, observed, usable)
    if not count or np.isnan(totals).all():
        raise FitError("no strength of the penalty could be scored by cross-validation. Give a fixed one")
    return totals / count


def _chosen_penalty(task: Task, training: Table, path: Path) -> Penalty:
    settings = task.model.penalty or Settings()
    if settings.strength != "cv":
        return Penalty(standardize=settings.standardize, strength=settings.strength)
    strengths = sorted(settings.candidates or path.usual_strengths().tolist(), reverse=True)
    deviances = _held_out_deviances(task, settings, training, strengths)
    search = StrengthSearch(
        candidates=strengths, deviances=deviances.tolist(), folds=settings.folds, seed=settings.seed
    )
    best = strengths[int(np.nanargmin(deviances))]
    return Penalty(standardize=settings.standardize, strength=best, cross_validation=search)


class PenalisedSolution(Solution):
    """Its parameters are the user's coefficients."""

    def __init__(self, design: Design, path: Path, penalty: Penalty) -> None:
        self.design = design
        self.path = path
        self.penalty = penalty
        self.coefficients = path.solve(penalty.strength)
        self.parameters = self.coefficients.T.ravel()
        self.estimator = path.estimator
        self.scaling = Scaling.none(design.matrix.width)
        self.column_sd = path.sd
        self.family = design.family
        if self.family.has_dispersion:
            self.family = with_dispersion(self.fitted)
            self.fitted = replace(self.fitted, family=self.family)
            self.is_exact = not self.family.dispersion

    @cached_property
    def fitted(self) -> Distribution:
        coefficients = against_first_class(self.coefficients, self.family)
        matrix = self.design.matrix
        parts = map_blocks(lambda rows: matrix.lean_block(rows) @ coefficients, matrix.lean_blocks)
        return Distribution.at(self.family, np.vstack(list(parts)), self.design.observed)

    def to_standardised(self, vectors: Floats) -> Floats:
        return vectors.reshape(*self.coefficients.T.shape, -1)

    def status(self) -> Statuses:
        status = np.full(self.coefficients.shape, Status.PENALISED, np.int8)
        if isinstance(self.path, Lasso):
            status[self.coefficients == 0] = Status.LEFT_OUT
        status[self.path.is_constant] = Status.HELD_AT_ZERO
        return status

    def predictive_covariance(self) -> PredictiveCovariance | None:
        posterior = self.path.posterior(self.fitted, self.penalty.strength)
        if posterior is None:
            return None
        cholesky, effective_parameters = posterior
        if not self.family.has_free_dispersion:
            return PredictiveCovariance(cholesky[None], np.inf)
        rows = len(self.design.training)
        df = max(rows - effective_parameters, 1.0)
        return PredictiveCovariance(cholesky[None] * np.sqrt(self.family.dispersion * rows / df), df)

    def summary(self) -> FitSummary:
        if not isinstance(self.path, Lasso):
            return super().summary().changed(ridge=self.penalty)
        ridge = (
            Penalty(standardize=self.penalty.standardize, strength=self.path.ridge)
            if self.path.ridge
            else None
        )
        return super().summary().changed(lasso=self.penalty, ridge=ridge)

    def with_goodness_of_fit(self, summary: FitSummary) -> FitSummary:
        log_likelihood, deviance = log_likelihood_and_deviance(self.fitted)
        return summary.changed(log_likelihood=None if self.is_exact else log_likelihood, deviance=deviance)


def fit_penalised(task: Task, design: Design, detail: Detail) -> PenalisedSolution:
    path = _path(task.model, design)
    penalty = _chosen_penalty(task, design.training, path)
    components = (
        (path.path(penalty.strength),) if isinstance(path, Lasso) and detail == Detail.EVERYTHING else ()
    )
    solution = PenalisedSolution(design, path, penalty)
    solution.components = components
    return solution
