"""The losses to expect of a known process, and of the models that were fitted to it."""

from typing import Any

import numpy as np
import pandas as pd

from heldout.config.dataset import Dataset
from heldout.errors import located, require_known
from heldout.estimators.task import Task
from heldout.fitted.model import FittedModel
from heldout.lessons.truth.coefficients import target_coefficients
from heldout.lessons.truth.known_process import KnownProcess
from heldout.lessons.truth.population import line_through, population_of
from heldout.lessons.truth.records import Conditional, Expectation, LearningPoint, Line, ModelTruth, Truth
from heldout.lessons.truth.repeats import bias_and_variance, learning_point
from heldout.store.tables import Table

POPULATION, AT_A_POINT = 1, 2
DRAWS_AT_A_POINT = 10_000


def with_learning_curves(spec: Dataset, asked: tuple[str, ...]) -> list[str]:
    """Returns the models that get a learning curve: those asked for, or else all, and of a sweep the last."""
    fitted = [name for name, model in spec.all_models.items() if model.formula]
    with located("source > simulate > learning_curves"):
        for name in asked:
            require_known("model", name, fitted)
    lasts = [list(members)[-1] for group, members in spec.fit_groups.items() if group not in spec.baselines]
    return list(asked) or [name for name in lasts if name in fitted]


class Expectations:
    def __init__(self, known: KnownProcess, table: Table) -> None:
        self.known = known
        self.process = known.process
        self.test = table.take(table.is_test)
        self.population = population_of(self.process, known.generator(POPULATION))
        self.everywhere = known.places(self.population.inputs)
        self.along, self.line_inputs = line_through(self.process)
        self.line = known.places(self.line_inputs)
        self.points = (
            self.process.at(self.process.spec.at)
            if self.process.spec.at
            else self.line_inputs.iloc[:: max(1, len(self.line_inputs) // 4)].reset_index(drop=True)
        )
        self.at_points = known.places(self.points)
        self.fresh = [
            known.draw(self._repeated(index), known.generator(AT_A_POINT, index))
            for index in self.points.index
        ]

    def _repeated(self, index: int) -> pd.DataFrame:
        return self.points.iloc[[index] * DRAWS_AT_A_POINT].reset_index(drop=True)

    def _joint(self, predicted: Any) -> dict[str, Expectation]:
        losses = self.everywhere.expected(predicted)
        return {metric: self.population.expectation(values) for metric, values in losses.items()}

    def _line(self) -> Line | None:
        if not self.along:
            return None
        return Line(
            input=self.along,
            others=self.line_inputs.drop(columns=self.along).iloc[0].to_dict(),
            x=self.line_inputs[self.along].tolist(),
            mean=None if self.known.classes else self.line.target.tolist(),
            irreducible=self.line.expected(self.line.target)[self.known.metric].tolist(),
        )

    def of_process(self) -> Truth:
        return Truth(
            process=self.process.spec,
            metric=self.known.metric,
            method=self.population.method,
            nodes=len(self.population.weights),
            draws_at_a_point=DRAWS_AT_A_POINT,
            irreducible=self._joint(self.everywhere.target),
            points=self.points.to_dict("records"),
            irreducible_at_points=self.at_points.expected(self.at_points.target)[self.known.metric].tolist(),
            line=self._line(),
        )

    def _conditional(self, fit: FittedModel) -> list[Conditional]:
        known, found = self.known, []
        expected = self.at_points.expected(known.predict(fit, self.at_points.table))[known.metric]
        on_test = known.losses(fit, self.test)
        for index, fresh in enumerate(self.fresh):
            place = self.at_points.table.frame[list(self.points)].iloc[index]
            there = on_test[(self.test.frame[list(self.points)] == place).all(axis=1).to_numpy()]
            drawn = known.losses(fit, fresh)
            found.append(
                Conditional(
                    expected=expected[index],
                    test_rows=len(there),
                    test=there.mean() if len(there) else None,
                    drawn=drawn.mean(),
                    drawn_std_error=drawn.std(ddof=1) / np.sqrt(len(drawn)),
                )
            )
        return found

    def of_fit(self, fit: FittedModel, task: Task) -> ModelTruth:
        known, decomposition = self.known, None
        if task.model.sweep and not known.classes:
            decomposition = bias_and_variance(known, task, self.population, self.everywhere)
        return ModelTruth(
            joint=self._joint(known.predict(fit, self.everywhere.table)),
            conditional=self._conditional(fit),
            loss_along_line=self.line.expected(known.predict(fit, self.line.table))[known.metric].tolist(),
            coefficients=target_coefficients(known, fit, self.population, self.everywhere),
            decomposition=decomposition,
        )

    def learning_curve(self, task: Task) -> list[LearningPoint]:
        is_plottable = self.along and len(self.process.spec.inputs) == 1 and not self.known.classes
        line = self.line if is_plottable else None
        return [
            learning_point(self.known, task, size, self.population, self.everywhere, line)
            for size in sorted(set(self.process.spec.learning_curves.sizes))
        ]
