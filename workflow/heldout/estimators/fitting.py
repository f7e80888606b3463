"""Choosing the estimator for a model."""

import numpy as np

from heldout.errors import FitError, HeldoutError
from heldout.estimators.blockwise import Blockwise
from heldout.estimators.fitted import FittedModel
from heldout.estimators.least_absolute import LeastAbsolute
from heldout.estimators.mixed import Mixed
from heldout.estimators.ordinal import Ordinal
from heldout.estimators.penalised import Penalised
from heldout.estimators.task import Design, Detail, Estimator, Task
from heldout.estimators.with_statsmodels import Statsmodels
from heldout.estimators.zero_inflated import ZeroInflated
from heldout.prepare.splitting import sorted_codes
from heldout.store.tables import Table

# The first that supports a model fits it.
ESTIMATORS: tuple[Estimator, ...] = (
    Penalised(),
    Mixed(),
    Ordinal(),
    ZeroInflated(),
    LeastAbsolute(),
    Statsmodels(),
    Blockwise(),
)


def _in_time_order(task: Task, training: Table) -> Table:
    """One group after another. Ties, and rows with no clock, keep the order of the file."""
    if task.clock.doubt:
        raise HeldoutError(f"hac errors need the order of the rows in time, but {task.clock.doubt}")
    keys = [sorted_codes(training.frame[name]) for name in (task.clock.column, task.spec.group) if name]
    return training.take(np.lexsort(keys)) if keys else training


def fit_model(task: Task, training: Table, detail: Detail = Detail.EVERYTHING) -> FittedModel:
    """Raises HeldoutError for invalid input, and FitError where no estimate is found."""
    if task.model.errors.kind == "hac":
        training = _in_time_order(task, training)
    try:
        design = Design.of(task, training)
        estimator = next(one for one in ESTIMATORS if one.supports(task, design))
        return estimator.fit(task, design, detail)
    except np.linalg.LinAlgError as error:
        raise FitError(f"the linear algebra broke down ({error})") from None
