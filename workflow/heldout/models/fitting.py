"""One model fitted to some rows, with its encoding learned on those rows alone."""

from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from typing import Any

import numpy as np

from heldout.blocks import map_blocks, progress
from heldout.config.dataset import Dataset
from heldout.config.model import Model, Ridge
from heldout.config.usage import Kinds, time_column
from heldout.design.encoding import Encoding, Matrix, learn
from heldout.errors import FitError, HeldoutError
from heldout.language.values import Floats
from heldout.models.covariance import Covariance, covariance_of
from heldout.models.families import Family, Observed
from heldout.models.maximum_likelihood import Solution, maximise, with_dispersion
from heldout.models.response import family_for, observe
from heldout.models.ridge import RidgePath
from heldout.prepare.splitting import folds, sorted_codes
from heldout.prepare.table import Mask, Table

# The strengths that cross-validation tries, as multiples of a design's natural one.
RELATIVE_STRENGTHS = 10.0 ** np.arange(2, -6.5, -0.5)


@dataclass(frozen=True)
class Task:
    """A model, with what must be known of its dataset to fit it."""

    spec: Dataset
    model: Model
    kinds: Kinds
    blockwise_above: int
    ahead: tuple[str, timedelta] | None = None


@dataclass(frozen=True)
class Fit:
    task: Task
    training: Table
    encoding: Encoding
    family: Family
    coefficients: Floats
    """A column for each output, in the user's units; 0 where there is no estimate."""
    estimator: str
    is_exact: bool
    spread: Floats
    """The standard deviation of each column, which makes effects comparable."""
    unused: Mask
    """The columns that are aliased, or in a ridge fit constant."""
    solution: Solution | None = None
    """None for a ridge fit."""
    ridge: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def covariance(self) -> Covariance:
        assert self.solution, "a ridge fit has no standard errors"
        errors = self.task.model.errors
        clusters = sorted_codes(self.training.frame[errors.column]) if errors.column else None
        return covariance_of(self.solution, errors, clusters)

    def eta(self, matrix: Matrix, observed: Observed) -> Floats:
        """The linear predictor; NaN for a row that the training rows cannot speak for."""
        if self.solution is None:
            return _plain_eta(matrix, self.coefficients, self.family, observed)
        basis, gamma = self.solution.columns.basis, self.solution.gamma

        def of_block(rows: slice) -> Floats:
            z, estimable = basis.replay(matrix, rows)
            return np.where(estimable[:, None], z @ gamma, np.nan)

        return _with_offset(np.vstack(list(map_blocks(of_block, matrix.blocks))), observed)


def _with_offset(product: Floats, observed: Observed) -> Floats:
    product[~np.isfinite(product).all(axis=1)] = np.nan
    return product[:, 0] + observed.offset if product.shape[1] == 1 else product


def _plain_eta(matrix: Matrix, coefficients: Floats, family: Family, observed: Observed) -> Floats:
    if coefficients.shape[1] > family.outputs:
        coefficients = coefficients[:, 1:] - coefficients[:, :1]
    if matrix.is_sparse:
        product = matrix.sparse() @ coefficients
    else:
        product = np.vstack(list(map_blocks(lambda rows: matrix.block(rows) @ coefficients, matrix.blocks)))
    return _with_offset(np.where(matrix.known[:, None], product, np.nan), observed)


def _set_up(task: Task, training: Table) -> tuple[Matrix, Family, Observed]:
    family = family_for(task.spec, task.model, training)
    observed = observe(task.spec, task.model, family, training)
    return learn(task.spec, task.model, task.kinds, training), family, observed


def _held_out_deviance(task: Task, ridge: Ridge, training: Table, strengths: list[float]) -> Floats:
    """The mean for each strength, with the encoding learned again in each fold; NaN where a fit failed."""
    totals, count = np.zeros(len(strengths)), 0
    every_fold = list(folds(task.spec, training, ridge.folds, ridge.seed, task.ahead))
    for fitted, held in progress(every_fold, "choosing the ridge strength"):
        try:
            matrix, family, observed = _set_up(task, training.take(fitted))
        except HeldoutError as error:
            raise FitError(f"a fold that chooses the ridge strength could not be fitted: {error}") from None
        path = RidgePath(matrix, family, observed, ridge.standardize)
        others = training.take(held)
        held_matrix, held_observed = (
            matrix.encoding.bind(others),
            observe(task.spec, task.model, family, others),
        )
        usable = held_matrix.known & ((held_observed.y >= 0) | (not family.classes))
        count += int(usable.sum())
        for index in np.flatnonzero(~np.isnan(totals)):
            try:
                eta = _plain_eta(held_matrix, path.solve(strengths[index]), family, held_observed)
            except FitError:
                totals[index:] = np.nan  # Weaker penalties are only harder to fit.
                break
            totals[index] += family.deviance(eta[usable], held_observed[usable]).sum()
    if not count or np.isnan(totals).all():
        raise FitError("no ridge strength could be scored by cross-validation. Give a fixed one")
    return totals / count


def _fit_ridge(task: Task, ridge: Ridge, training: Table) -> Fit:
    matrix, family, observed = _set_up(task, training)
    path = RidgePath(matrix, family, observed, ridge.standardize)
    record: dict[str, Any] = {"standardize": ridge.standardize, "strength": ridge.strength}
    if ridge.strength == "cv":
        # Weak penalties are slow and seldom useful where the fit is iterative.
        relative = RELATIVE_STRENGTHS[2:-4:2] if path.is_iterative else RELATIVE_STRENGTHS
        strengths = sorted(
            ridge.candidates or (relative * (path.natural_strength or 1.0)).tolist(), reverse=True
        )
        deviances = _held_out_deviance(task, ridge, training, strengths)
        tried = {"candidates": strengths, "deviances": deviances, "folds": ridge.folds, "seed": ridge.seed}
        record |= {"strength": strengths[int(np.nanargmin(deviances))], "cross_validation": tried}
    coefficients = path.solve(record["strength"])
    is_exact = False
    if family.has_dispersion:
        family, is_exact = with_dispersion(
            family, _plain_eta(matrix, coefficients, family, observed), observed, False
        )
    estimator = "ridge by L-BFGS" if path.is_iterative else "ridge by Newton"
    return Fit(
        task,
        training,
        matrix.encoding,
        family,
        coefficients,
        estimator,
        is_exact,
        path.spread,
        path.constant,
        None,
        record,
    )


def fit_model(task: Task, training: Table) -> Fit:
    """Raises HeldoutError for invalid input, and FitError where no estimate is found."""
    clock = time_column(task.spec, task.kinds)
    if task.model.errors.kind == "hac" and clock:
        training = training.take(np.argsort(training.frame[clock].to_numpy(), kind="stable"))
    try:
        if task.model.ridge:
            return _fit_ridge(task, task.model.ridge, training)
        matrix, family, observed = _set_up(task, training)
        solution = maximise(matrix, family, observed, task.blockwise_above)
    except np.linalg.LinAlgError as error:
        raise FitError(f"the linear algebra broke down ({error})") from None
    basis = solution.columns.basis
    spread = np.linalg.norm(basis.coordinates[int(matrix.encoding.intercept) :], axis=0) * basis.scaling.scale
    return Fit(
        task,
        training,
        matrix.encoding,
        solution.likelihood.family,
        basis.to_user(solution.gamma),
        solution.estimator,
        solution.is_exact,
        spread,
        ~basis.kept,
        solution,
    )
