"""A known process as a dataset's models meet it: its rows shaped by the dataset file, and their losses."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from heldout.config.combinations import may_be_classes
from heldout.config.dataset import Dataset
from heldout.config.simulation import SPLIT_COLUMN
from heldout.families import Family
from heldout.fitted.model import FittedModel
from heldout.language.expressions import parse_expression
from heldout.language.functions import ACROSS_ROWS
from heldout.language.values import Floats, as_labels
from heldout.prepare.shaping import inputs_of, shape
from heldout.prepare.simulation import Process
from heldout.readers.raw import RawTable
from heldout.store.clean import CleanRecord
from heldout.store.tables import Table

Losses = dict[str, Floats]
ROWS_SHAPED_AT_ONCE = 50_000


def is_linear_in_response(family: Family) -> bool:
    """Tells whether the fit is linear in the responses, as plain least squares is."""
    return family.is_least_squares and family.natural_link.effect == "difference"


def obstacle(spec: Dataset, record: CleanRecord) -> str | None:
    """Says why the process as written is not the one that the models are fitted to and scored on."""
    process = spec.source.simulate
    assert process
    if (spec.split.by, spec.split.column) != ("column", SPLIT_COLUMN):
        return "the split is not the simulation's own. Add split: {by: column, column: split}"
    if spec.exclude or record.rows.raw != record.rows.train + record.rows.test:
        return "rows are left out, so those that remain do not follow the process as it is written"
    if spec.rename or spec.derived.keys() & {*process.inputs, process.response, SPLIT_COLUMN}:
        return "a simulated column is renamed or replaced. Derive new columns under new names"
    if spec.response.kind != "column" or spec.response.value != process.response:
        return f'the models predict "{spec.response.name}", and the process gives "{process.response}"'
    if spec.has_classes and (process.trials or not may_be_classes(process.family)):
        return "the models predict classes, and the process gives numbers"
    if process.classes and not spec.has_classes:
        return "the models predict numbers, and the process gives classes"
    sources, derived = inputs_of(spec, set(record.used) - {process.response, SPLIT_COLUMN})
    calls = [node for name in derived for node in parse_expression(spec.derived[name]).walk()]
    if {process.response, SPLIT_COLUMN} & set(sources) or any(node.calls(*ACROSS_ROWS) for node in calls):
        return "a predictor is derived from the response, the split or other rows, not from the inputs alone"
    return None


@dataclass(frozen=True)
class Places:
    """Some inputs, with what is true there."""

    table: Table
    target: Floats
    """The mean, or a column of probabilities for each class."""
    variance: Floats | None
    """None for classes."""

    def expected(self, predicted: Floats) -> Losses:
        """Returns the exact expected losses at each place. The first is the main one."""
        if self.variance is not None:
            return {"mse": (predicted - self.target) ** 2 + self.variance}
        right = self.target[np.arange(len(predicted)), predicted.argmax(axis=1)]
        return {
            "log_loss": -special.xlogy(self.target, predicted).sum(axis=1),
            "error_rate": np.where(np.isnan(predicted).any(axis=1), np.nan, 1 - right),
        }


@dataclass(frozen=True)
class KnownProcess:
    spec: Dataset
    process: Process

    @property
    def metric(self) -> str:
        return "log_loss" if self.spec.has_classes else "mse"

    def generator(self, *purpose: int) -> np.random.Generator:
        """Streams 0 and 1 drew the dataset itself."""
        return np.random.default_rng([self.process.spec.seed, 2, *purpose])

    def table(self, inputs: pd.DataFrame, responses: Any) -> Table:
        frame = self.process.with_responses(inputs, responses).assign(**{SPLIT_COLUMN: "train"})
        raw = RawTable(frame.astype({SPLIT_COLUMN: "category"}))
        return Table.of(shape(raw, self.spec, self.spec.derived, check_labels=False).frame)

    def tables(self, draws: Iterator[tuple[pd.DataFrame, Any]]) -> Iterator[Table]:
        """The table of each pair of inputs and responses, all of one size. Shaping goes row by row and costs
        more than a small fit, so many are shaped at once."""
        for first in draws:
            size = len(first[0])
            inputs, responses = zip(first, *islice(draws, ROWS_SHAPED_AT_ONCE // size), strict=True)
            frame = self.table(pd.concat(inputs, ignore_index=True), np.concatenate(responses)).frame
            for start in range(0, len(frame), size):
                yield Table.of(frame.iloc[start : start + size].reset_index(drop=True))

    def draw(self, inputs: pd.DataFrame, generator: np.random.Generator) -> Table:
        return self.table(inputs, self.process.responses(inputs, generator))

    def response(self, table: Table) -> pd.Series:
        return table.frame[self.process.spec.response]

    @cached_property
    def _labels(self) -> list[str]:
        """What the dataset file calls each of the process's classes. Two may share a name."""
        own: list[Any] = list(self.process.spec.classes) or [0, 1]
        inputs = self.process.inputs(self.process.spec.test, self.generator(0)).iloc[[0] * len(own)]
        return list(as_labels(self.response(self.table(inputs.reset_index(drop=True), own))))

    @cached_property
    def classes(self) -> list[str]:
        return list(dict.fromkeys(self._labels)) if self.spec.has_classes else []

    def _indicators(self, labels: Any) -> Floats:
        return np.array([[label == name for name in self.classes] for label in labels], float)

    def places(self, inputs: pd.DataFrame) -> Places:
        # The responses are never read; shaping needs the column.
        table = self.draw(inputs, self.generator(0))
        if self.classes:
            return Places(table, self.process.probabilities(inputs) @ self._indicators(self._labels), None)
        return Places(table, self.process.mean(inputs), self.process.variance(inputs))

    def predict(self, fit: FittedModel, table: Table) -> Floats:
        """Returns predictions in the shape of `Places.target`, with NaN where the fit has none."""
        predicted = fit.predict(table)
        if self.classes:
            return predicted.probabilities() @ self._indicators(fit.family.classes)
        return predicted.mean()

    def losses(self, fit: FittedModel, table: Table) -> Floats:
        """Returns the main loss on each row, against the response that it has."""
        predicted, response = self.predict(fit, table), self.response(table)
        if self.classes:
            places = pd.Index(self.classes).get_indexer(as_labels(response))
            return np.asarray(-np.log(predicted[np.arange(len(table)), places]))
        return np.asarray((response.to_numpy(float) - predicted) ** 2)
