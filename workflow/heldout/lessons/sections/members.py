"""A sweep's fitted members, gathered from their result files."""

from dataclasses import dataclass

import numpy as np

from heldout.lessons.sections.shared import short
from heldout.lessons.truth.records import Decomposition, Truth
from heldout.report.results import DatasetResults
from heldout.store.results import ModelFiles


@dataclass(frozen=True)
class Sweep:
    name: str
    key: str
    members: dict[float, ModelFiles]
    """The fitted ones, by their value, in rising order."""

    @property
    def symbol(self) -> str:
        return "λ" if self.key == "ridge" else self.key

    def title(self, value: float) -> str:
        return f"{self.symbol} = {short(value)}"

    def losses(self, results: DatasetResults, split: str | None, metric: str) -> dict[float, float]:
        rows = {value: results.score(model.name, split, metric) for value, model in self.members.items()}
        return {value: row.value for value, row in rows.items() if row}

    @property
    def chosen(self) -> dict[float, ModelFiles]:
        """Returns at most four members. A count changes the fit most at its low end, and a penalty evenly."""
        values = list(self.members)
        count = len(values)
        evenly = np.linspace(0, count - 1, 4).round()
        places = evenly if self.key == "ridge" else [0, 1, count // 3, count - 1]
        return {value: self.members[value] for at, value in enumerate(values) if at in places or count <= 4}


def sweeps_of(results: DatasetResults) -> list[Sweep]:
    members: dict[tuple[str, str], dict[float, ModelFiles]] = {}
    for about in results.overview.models:
        model = results.models[about.name]
        if model.summary.sweep and model.is_fitted:
            ((key, value),) = model.summary.sweep.items()
            members.setdefault((about.group, key), {})[value] = model
    return [Sweep(group, key, dict(sorted(models.items()))) for (group, key), models in members.items()]


class LossParts(Decomposition):
    noise: float

    @property
    def sum(self) -> float:
        return self.bias2 + self.variance + self.noise


def decompositions(sweep: Sweep, truth: Truth | None) -> dict[float, LossParts]:
    if truth is None or truth.metric != "mse":
        return {}
    return {
        value: LossParts(**dict(parts), noise=truth.least_loss)
        for value, model in sweep.members.items()
        if (parts := truth.models[model.name].decomposition)
    }
