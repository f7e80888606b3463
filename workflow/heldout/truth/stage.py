"""The truth stage: results/<dataset>/truth.json, for a source whose process is known."""

from typing import Any

import numpy as np
import pandas as pd

from heldout import paths
from heldout.config.dataset import BASELINE, Dataset
from heldout.config.load import DatasetFile
from heldout.config.settings import Settings
from heldout.errors import HeldoutError, suggest
from heldout.files import read_json, write_json
from heldout.models.fitting import Fit, Task
from heldout.outputs.stage import task_for
from heldout.prepare.simulation import Process
from heldout.prepare.table import Table, load_clean
from heldout.truth.coefficients import target_coefficients
from heldout.truth.population import line_through, population_of
from heldout.truth.repeats import bias_and_variance, learning_point, try_fit
from heldout.truth.world import World, obstacle

POPULATION, AT_A_POINT = 1, 2
DRAWS_AT_A_POINT = 10_000


def _with_learning_curves(spec: Dataset, asked: tuple[str, ...]) -> list[str]:
    fitted = [name for name, model in spec.all_models.items() if model.formula]
    for name in (name for name in asked if name not in fitted):
        raise HeldoutError(
            f'source > simulate > learning_curves: there is no model "{name}". {suggest(name, fitted)}'
        )
    lasts = [list(members)[-1] for group, members in spec.fit_groups.items() if group != BASELINE]
    return list(asked) or [name for name in lasts if name in fitted]


class Truth:
    def __init__(self, world: World, table: Table) -> None:
        self.world, self.process = world, world.process
        self.test = table.take(table.is_test)
        self.population = population_of(self.process, world.generator(POPULATION))
        self.everywhere = world.places(self.population.inputs)
        self.along, self.line_inputs = line_through(self.process)
        self.line = world.places(self.line_inputs)
        self.points = (
            self.process.at(self.process.spec.at)
            if self.process.spec.at
            else self.line_inputs.iloc[:: max(1, len(self.line_inputs) // 4)].reset_index(drop=True)
        )
        self.at_points = world.places(self.points)
        self.fresh = [
            world.draw(self._repeated(index), world.generator(AT_A_POINT, index))
            for index in self.points.index
        ]

    def _repeated(self, index: int) -> pd.DataFrame:
        return self.points.iloc[[index] * DRAWS_AT_A_POINT].reset_index(drop=True)

    def _joint(self, predicted: Any) -> dict[str, Any]:
        losses = self.everywhere.expected(predicted)
        return {metric: self.population.expectation(values) for metric, values in losses.items()}

    def of_process(self) -> dict[str, Any]:
        metric, along = self.world.metric, self.along
        return {
            "metric": metric,
            "method": self.population.method,
            "nodes": len(self.population.weights),
            "draws_at_a_point": DRAWS_AT_A_POINT,
            "irreducible": self._joint(self.everywhere.target),
            "points": self.points.to_dict("records"),
            "irreducible_at_points": self.at_points.expected(self.at_points.target)[metric],
            "line": along
            and {
                "input": along,
                "others": self.line_inputs.drop(columns=along).iloc[0].to_dict(),
                "x": self.line_inputs[along],
                "mean": None if self.world.classes else self.line.target,
                "irreducible": self.line.expected(self.line.target)[metric],
            },
        }

    def _conditional(self, fit: Fit) -> list[dict[str, Any]]:
        world, found = self.world, []
        expected = self.at_points.expected(world.predict(fit, self.at_points.table))[world.metric]
        on_test = world.losses(fit, self.test)
        for index, fresh in enumerate(self.fresh):
            place = self.at_points.table.frame[list(self.points)].iloc[index]
            there = on_test[(self.test.frame[list(self.points)] == place).all(axis=1).to_numpy()]
            drawn = world.losses(fit, fresh)
            found.append(
                {
                    "expected": expected[index],
                    "test_rows": len(there),
                    "test": there.mean() if len(there) else None,
                    "drawn": drawn.mean(),
                    "drawn_std_error": drawn.std(ddof=1) / np.sqrt(len(drawn)),
                }
            )
        return found

    def of_fit(self, fit: Fit) -> dict[str, Any]:
        world = self.world
        decomposes = fit.task.model.sweep and not world.classes
        return {
            "joint": self._joint(world.predict(fit, self.everywhere.table)),
            "conditional": self._conditional(fit),
            "loss_along_line": self.line.expected(world.predict(fit, self.line.table))[world.metric],
            "coefficients": target_coefficients(world, fit, self.population, self.everywhere),
            "decomposition": bias_and_variance(world, fit.task, self.population, self.everywhere)
            if decomposes
            else None,
        }

    def learning_curve(self, task: Task) -> list[dict[str, Any]]:
        is_plottable = self.along and len(self.process.spec.inputs) == 1 and not self.world.classes
        line = self.line if is_plottable else None
        return [
            learning_point(self.world, task, size, self.population, self.everywhere, line)
            for size in sorted(set(self.process.spec.learning_curves.sizes))
        ]


def write_truth(dataset: DatasetFile, settings: Settings, digest: str) -> None:
    spec, simulation = dataset.spec, dataset.spec.source.simulate
    if simulation is None:
        raise HeldoutError("the truth is known only for a source with simulate.")
    record = read_json(paths.clean_record(dataset.name))
    curves = _with_learning_curves(spec, simulation.learning_curves.models)
    content = {"format": 1, "digest": digest, "process": simulation.model_dump()}
    content["unavailable"] = obstacle(spec, record)
    if not content["unavailable"]:
        table = load_clean(dataset.name, record, record["columns"])
        tasks = {
            name: task_for(spec, model, record, settings)
            for name, model in spec.all_models.items()
            if model.formula
        }
        # A wild fit overflows, and a probability of 0 has no logarithm. Such figures are stored as null.
        with np.errstate(all="ignore"):
            truth = Truth(World(spec, Process(simulation)), table)
            fits = {name: try_fit(task, table.take(~table.is_test)) for name, task in tasks.items()}
            content |= truth.of_process()
            content["models"] = {name: truth.of_fit(fit) for name, fit in fits.items() if fit}
            content["learning_curves"] = {name: truth.learning_curve(tasks[name]) for name in curves}
    write_json(paths.RESULTS / dataset.name / "truth.json", content)
