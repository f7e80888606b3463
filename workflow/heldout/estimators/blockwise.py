"""Newton's method on blocks of rows, for designs that statsmodels cannot hold."""

from heldout.estimators.basis import Columns
from heldout.estimators.fitted import FittedModel
from heldout.estimators.from_solution import fitted_model
from heldout.estimators.likelihood import Likelihood
from heldout.estimators.maximum_likelihood import maximise
from heldout.estimators.newton import minimise
from heldout.estimators.solution import Optimum
from heldout.estimators.task import Design, Detail, Task
from heldout.language.values import Floats


def by_newton(likelihood: Likelihood, _columns: Columns, start: Floats) -> Optimum:
    return Optimum(minimise(likelihood.at, likelihood.at(start), likelihood), "blockwise")


class Blockwise:
    def supports(self, task: Task, design: Design) -> bool:
        return not task.model.penalty and not design.family.is_least_absolute

    def fit(self, task: Task, design: Design, detail: Detail) -> FittedModel:
        return fitted_model(task, design, maximise(by_newton, design, blockwise=True), detail)
