"""Choosing the estimator for a model."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from heldout.config.usage import needed_columns
from heldout.errors import FitError, HeldoutError, located
from heldout.estimators.builder import fitted_model
from heldout.estimators.glm.estimator import fit_glm
from heldout.estimators.glm.quantile import fit_quantile
from heldout.estimators.imputation.imputer import Imputer
from heldout.estimators.imputation.pooling import pooled
from heldout.estimators.joint.estimator import fit_jointly
from heldout.estimators.linear.estimator import fit_linear
from heldout.estimators.mixed.estimator import fit_mixed
from heldout.estimators.penalised.estimator import fit_penalised
from heldout.estimators.solution import Solution
from heldout.estimators.survival.cox import fit_cox
from heldout.estimators.survival.matched import fit_matched
from heldout.estimators.task import Design, Detail, Task
from heldout.fitted.model import FittedModel
from heldout.prepare.splitting import sorted_codes
from heldout.store.tables import Table


def _solve(task: Task, design: Design, detail: Detail) -> Solution:
    if task.model.penalty:
        return fit_penalised(task, design, detail)
    if task.model.parsed.random:
        return fit_mixed(design, task.model.parsed.random)
    if task.model.parsed.absorbed or task.model.parsed.instrumented:
        return fit_linear(task, design)
    if design.family.compares_risk_sets:
        return fit_cox(task, design)
    if design.family.is_conditional:
        return fit_matched(task, design)
    if design.family.is_fitted_jointly:
        return fit_jointly(task, design)
    if design.family.is_least_absolute:
        return fit_quantile(design)
    return fit_glm(task, design, detail)


def _in_time_order(task: Task, training: Table) -> Table:
    """Sorts by group and then by time. Ties, and rows without a time column, keep the file's order."""
    if task.clock.doubt:
        raise HeldoutError(f"hac errors need the order of the rows in time, but {task.clock.doubt}")
    keys = [sorted_codes(training.frame[name]) for name in (task.clock.column, task.spec.group) if name]
    return training.take(np.lexsort(keys)) if keys else training


def _fit_complete(task: Task, training: Table, detail: Detail) -> FittedModel:
    if task.model.errors.kind == "hac":
        training = _in_time_order(task, training)
    try:
        return fitted_model(task, _solve(task, Design.of(task, training), detail), detail)
    except np.linalg.LinAlgError as error:
        raise FitError(f"the linear algebra broke down ({error})") from None


def _fit_imputed(task: Task, imputer: Imputer, training: Table, detail: Detail) -> FittedModel:
    """Knots, centres and levels are learned from the first completed table, and serve all the others."""
    fits: list[FittedModel] = []
    for table in imputer.with_response(training):
        with located("with its missing values imputed"):
            fits.append(_fit_complete(task, table, detail))
        task = replace(task, encoding=fits[0].encoding)
    if detail < Detail.EVERYTHING:
        return pooled(fits, None)
    is_missing = imputer.missing_in(training, needed_columns(task.spec, task.model, task.kinds))
    complete_rows = training.take(~is_missing.any(axis=1).to_numpy())
    complete_case = None
    if len(complete_rows) > fits[0].encoding.width:
        with suppress(FitError, HeldoutError):
            complete_case = _fit_complete(task, complete_rows, Detail.ERRORS)
    fit = pooled(fits, complete_case)
    return replace(fit, summary=fit.summary.changed(imputation=imputer.summary(is_missing)))


def fit_model(task: Task, training: Table, detail: Detail = Detail.EVERYTHING) -> FittedModel:
    """Raises HeldoutError for invalid input, and FitError where no estimate is found."""
    if task.imputer:
        return _fit_imputed(task, task.imputer, training, detail)
    return _fit_complete(task, training, detail)
