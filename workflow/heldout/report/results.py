"""A dataset's result files, and the names that its pages use."""

from functools import cached_property
from typing import Any

import pandas as pd

from heldout import paths
from heldout.config.dataset import BASELINE
from heldout.report import noise
from heldout.store.answers import Answer, read_answers
from heldout.store.audit import Audit
from heldout.store.overview import ColumnAbout, Overview
from heldout.store.results import ModelFiles, read_result
from heldout.store.tables import Table, read_table

MARKS = {"real": "", "sample": "Sample of the real data", "simulated": "Simulated data"}
SPLIT_NAMES = {"train": "training", "test": "test", "cv": "cross-validated"}


class ShownModel(ModelFiles):
    def _read(self, name: str) -> pd.DataFrame:
        table = super()._read(name)
        return noise.in_coefficients(table) if name.endswith("coefficients") else table


class DatasetResults:
    def __init__(self, name: str) -> None:
        self.name = name
        self.folder = paths.RESULTS / name
        self.audit = Audit.read(self.folder / "audit.json")
        self.overview = Overview.read(self.folder / "overview.json")
        exact_fits = [name for name, model in self.models.items() if model.summary.exact_fit]
        self.scores = noise.in_scores(read_result(self.folder / "scores.csv"), BASELINE, exact_fits)
        self.comparisons = noise.in_comparisons(read_result(self.folder / "comparisons.csv"), self.scores)
        self.title: str = self.overview.title or name
        self.response: str = self.overview.response
        self.has_classes: bool = self.overview.has_classes
        self.held_out: str | None = self.overview.held_out
        self.best: str | None = self.overview.best
        self._by_key = {(row.model, row.split, row.metric): row for row in self.scores.itertuples()}

    @cached_property
    def models(self) -> dict[str, ModelFiles]:
        return {one.name: ShownModel(self.folder, one.name) for one in self.overview.models}

    @cached_property
    def answers(self) -> dict[str, list[Answer]]:
        """By question."""
        found = read_answers(self.folder / "answers.csv") if self.overview.questions else []
        return {
            one.name: [noise.in_answer(answer) for answer in found if answer.question == one.name]
            for one in self.overview.questions
        }

    @property
    def asked_model(self) -> str | None:
        """The one that answers the first question."""
        return next((answers[0].model for answers in self.answers.values()), None)

    def baseline_of(self, model: str) -> str | None:
        """None for a baseline itself."""
        return (
            None
            if model == BASELINE
            else next(one.baseline for one in self.overview.models if one.name == model)
        )

    @property
    def featured(self) -> list[ModelFiles]:
        """The models that get figures of their own: no baseline, and of a sweep only the best and those
        asked."""
        asked = {one.model for answers in self.answers.values() for one in answers}
        asked |= {self.answers[one.name][0].against for one in self.overview.questions if one.kind == "test"}
        own = [model for name, model in self.models.items() if self.baseline_of(name)]
        return [model for model in own if not model.summary.sweep or model.name in (self.best, *asked)]

    @cached_property
    def sample(self) -> Table:
        """The rows and columns that figures of the data show."""
        return read_table(self.folder / "sample.parquet", self.overview.pairs.stored)

    def shown_of_data(self) -> list[Any]:
        """All that a figure of the data can show."""
        overview = self.overview.model_dump(
            include={"response", "has_classes", "columns", "pairs", "images", "words"}
        )
        return [overview, self.audit.files["sample.parquet"]]

    def shown_of_model(self, model: ModelFiles) -> list[Any]:
        """All that a figure of one model can show."""
        summary, rows = model.summary, self.audit.rows
        about = [self._about(name) for name in (self.response, *summary.predictors, *summary.roles.values())]
        checks = [[one.check, one.terms] for one in self.audit.findings if one.model in (None, model.name)]
        dataset = [self.response, self.held_out, self.overview.images, rows.train, rows.test]
        return [model.name, summary.model_dump(exclude={"digest"}), about, checks, dataset]

    @property
    def mark(self) -> str:
        """What every figure and exported table must say of data that is not the real thing."""
        real = ", ".join(one.dataset for one in self.audit.stands_in_for)
        mark = MARKS[self.audit.data]
        return f"{mark}: a stand-in for {real}" if mark and real else mark

    @cached_property
    def plain_metric(self) -> str:
        own = self.scores[self.scores.model.map(self.baseline_of).notna()]
        has_only_quantiles = (own.metric == "pinball").any() and not (own.metric == "rmse").any()
        return "error_rate" if self.has_classes else "pinball" if has_only_quantiles else "rmse"

    def score(self, model: str, split: str | None, metric: str) -> Any:
        """A row of scores.csv, or None where it has no value."""
        row = self._by_key.get((model, split, metric))
        return None if row is None or pd.isna(row.value) else row

    def comparison(self, model: str, against: str) -> Any:
        rows = self.comparisons[(self.comparisons.model == model) & (self.comparisons.against == against)]
        return next(rows.itertuples(), None)

    def _about(self, column: str) -> ColumnAbout:
        return self.overview.columns.get(column) or ColumnAbout()

    def label(self, column: str) -> str:
        return self._about(column).label or column

    def unit(self, column: str) -> str:
        return self._about(column).unit

    def axis_label(self, column: str) -> str:
        return f"{self.label(column)} ({unit})" if (unit := self.unit(column)) else self.label(column)

    def is_time(self, column: str) -> bool:
        return self._about(column).type == "time"
