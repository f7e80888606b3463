"""Choosing the estimator for a model."""

import numpy as np

from heldout.config.usage import time_column
from heldout.errors import FitError
from heldout.estimators.blockwise import Blockwise
from heldout.estimators.fitted import FittedModel
from heldout.estimators.least_absolute import LeastAbsolute
from heldout.estimators.ridge import Ridge
from heldout.estimators.task import Design, Detail, Estimator, Task
from heldout.estimators.with_statsmodels import Statsmodels
from heldout.store.tables import Table

# The first that supports a model fits it.
ESTIMATORS: tuple[Estimator, ...] = (Ridge(), LeastAbsolute(), Statsmodels(), Blockwise())


def fit_model(task: Task, training: Table, detail: Detail = Detail.EVERYTHING) -> FittedModel:
    """Raises HeldoutError for invalid input, and FitError where no estimate is found."""
    clock = time_column(task.spec, task.kinds)
    if task.model.errors.kind == "hac" and clock:
        training = training.take(np.argsort(training.frame[clock].to_numpy(), kind="stable"))
    try:
        design = Design.of(task, training)
        estimator = next(one for one in ESTIMATORS if one.supports(task, design))
        return estimator.fit(task, design, detail)
    except np.linalg.LinAlgError as error:
        raise FitError(f"the linear algebra broke down ({error})") from None
