"""A dataset's result files, and the names that its pages use."""

from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from heldout import paths
from heldout.components import components_of, traits_of, wording_of
from heldout.components.base import OwnScores
from heldout.config.dataset import BASELINE
from heldout.report import noise
from heldout.store.answers import Answer, read_answers
from heldout.store.audit import Audit, FindingRecord
from heldout.store.overview import ColumnAbout, Overview
from heldout.store.results import ModelFiles, read_result
from heldout.store.tables import Table, read_table

MARKS = {"real": "", "sample": "Sample of the real data", "simulated": "Simulated data"}


class SeasonalNaive(NamedTuple):
    season: str
    rmse: float


class ShownModel(ModelFiles):
    """A model's files, with what its components make of them."""

    def __init__(self, results: Path, name: str, response: str, label: Callable[[str], str]) -> None:
        super().__init__(results, name)
        self.components = components_of(self.summary)
        self.traits = traits_of(self.summary)
        self.wording = wording_of(self.summary, name, label(response), label)
        self.shapes = {shape.term: shape for shape in self.summary.terms}

    def _read(self, name: str) -> pd.DataFrame:
        table = super()._read(name)
        return noise.in_coefficients(table) if name.endswith("coefficients") else table


class DatasetResults:
    def __init__(self, name: str) -> None:
        self.name = name
        self.folder = paths.RESULTS / name
        self.audit = Audit.read(self.folder / "audit.json")
        self.overview = Overview.read(self.folder / "overview.json")
        self.title = self.overview.title or name
        self.response = self.overview.response
        self.has_classes = self.overview.has_classes
        self.held_out = self.overview.held_out
        self.quoted_split = self.held_out or "train"
        self.best = self.overview.best
        self.models = {
            model.name: ShownModel(self.folder, model.name, self.response, self.label)
            for model in self.overview.models
        }
        self.own_models = {name: model for name, model in self.models.items() if self.baseline_of(name)}
        exact_fits = [name for name, model in self.models.items() if model.summary.exact_fit]
        self.scores = noise.in_scores(read_result(self.folder / "scores.csv"), BASELINE, exact_fits)
        self.comparisons = noise.in_comparisons(read_result(self.folder / "comparisons.csv"), self.scores)
        self._by_key = {(row.model, row.split, row.metric): row for row in self.scores.itertuples()}

    @cached_property
    def answers(self) -> dict[str, list[Answer]]:
        """Returns the answers by the name of their question."""
        by_question: dict[str, list[Answer]] = {question.name: [] for question in self.overview.questions}
        for answer in read_answers(self.folder / "answers.csv") if by_question else []:
            by_question[answer.question].append(noise.in_answer(answer))
        return by_question

    @property
    def asked_model(self) -> str | None:
        """Returns the model that answers the first question."""
        return next((answers[0].model for answers in self.answers.values()), None)

    def baseline_of(self, model: str) -> str | None:
        """Returns the name of the model's baseline. A baseline itself has none."""
        if model == BASELINE:
            return None
        return next(about.baseline for about in self.overview.models if about.name == model)

    def findings_on(self, model: str | None) -> list[FindingRecord]:
        """Returns the findings on that model and on the data."""
        return [finding for finding in self.audit.findings if finding.model in (None, model)]

    @property
    def featured(self) -> list[ShownModel]:
        """Returns the models that get figures: no baseline, and of a sweep only the best and those asked."""
        asked = {answer.model for answers in self.answers.values() for answer in answers}
        tests = [question for question in self.overview.questions if question.kind == "test"]
        asked |= {self.answers[test.name][0].against for test in tests}
        own = self.own_models.values()
        return [model for model in own if not model.summary.sweep or model.name in (self.best, *asked)]

    @cached_property
    def sample(self) -> Table:
        """Returns the rows and columns that figures of the data show."""
        return read_table(self.folder / "sample.parquet", self.overview.pairs.stored)

    def shown_of_columns(self, names: Iterable[str]) -> list[Any]:
        """The count of a column's values follows from the data, but comes and goes with the other models."""
        return [[name, self.about(name).model_dump(exclude={"distinct"})] for name in names]

    def shown_of_data(self) -> list[Any]:
        """Returns all that a figure of the data can show."""
        shown = self.overview.model_dump(include={"response", "has_classes", "pairs", "images", "words"})
        return [shown, self.shown_of_columns(self.overview.columns), self.audit.files["sample.parquet"]]

    def shown_of_model(self, model: ModelFiles) -> list[Any]:
        """Returns all that a figure of one model can show."""
        summary = model.summary
        rows = self.audit.rows
        about = self.shown_of_columns([self.response, *summary.predictors, *summary.roles.values()])
        checks = [[finding.check, finding.terms] for finding in self.findings_on(model.name)]
        dataset = [self.response, self.held_out, self.overview.images, rows.train, rows.test]
        return [model.name, summary.model_dump(exclude={"digest"}), about, checks, dataset]

    @property
    def mark(self) -> str:
        """Returns what every figure and exported table must say of data that is not the real thing."""
        real = ", ".join(replaced.dataset for replaced in self.audit.stands_in_for)
        mark = MARKS[self.audit.data]
        return f"{mark}: a stand-in for {real}" if mark and real else mark

    @property
    def own_scores(self) -> list[OwnScores]:
        return list(dict.fromkeys(filter(None, (model.traits.own_scores for model in self.models.values()))))

    @cached_property
    def plain_metric(self) -> str:
        """Returns the score that sentences quote."""
        metrics = set(self.scores.metric[self.scores.model.isin(list(self.own_models))])
        usual = "error_rate" if self.has_classes else "rmse"
        choices = [usual, *(own.loss for own in self.own_scores)]
        return next((metric for metric in choices if metric in metrics), usual)

    @cached_property
    def backtest(self) -> pd.DataFrame:
        path = self.folder / "backtest.csv"
        if path.name not in self.audit.files:
            return pd.DataFrame(columns=["model", "split"])
        return read_result(path, ["held_out"])

    @cached_property
    def seasonal_naive(self) -> dict[str, SeasonalNaive]:
        """Returns its score on each split, with the folds pooled, where that is on the models' rows."""
        found = {}
        for split, periods in self.backtest[~self.backtest.model.isin(list(self.models))].groupby("split"):
            rmse = float(np.sqrt(np.average(periods.value**2, weights=periods.n)))
            row = self.score(BASELINE, split, "rmse")
            if row and row.n == periods.n.sum() and self.plain_metric == "rmse" and np.isfinite(rmse):
                found[split] = SeasonalNaive(periods.model.iloc[0].partition("(")[2].rstrip(")"), rmse)
        return found

    def score(self, model: str, split: str | None, metric: str) -> Any:
        """Returns a row of scores.csv, or None where it has no value."""
        row = self._by_key.get((model, split, metric))
        return None if row is None or pd.isna(row.value) else row

    def comparison(self, model: str, against: str) -> Any:
        rows = self.comparisons[(self.comparisons.model == model) & (self.comparisons.against == against)]
        return next(rows.itertuples(), None)

    @cached_property
    def other_log_losses(self) -> list[str]:
        """Returns the models that could not be the best by log loss, since theirs is on another scale."""
        if self.overview.best_by != "log_loss":
            return []
        to_best = self.comparisons.query("against == 'best' and metric != 'log_loss'")
        losses = (self.score(name, self.held_out, "log_loss") for name in to_best.model)
        finite = [loss.model for loss in losses if loss and np.isfinite(loss.value)]
        return [name for name in finite if name in self.own_models]

    def about(self, column: str) -> ColumnAbout:
        return self.overview.columns.get(column) or ColumnAbout()

    def label(self, column: str) -> str:
        return self.about(column).label or column

    def unit(self, column: str) -> str:
        return self.about(column).unit

    def axis_label(self, column: str) -> str:
        return f"{self.label(column)} ({unit})" if (unit := self.unit(column)) else self.label(column)

    def is_time(self, column: str) -> bool:
        return self.about(column).type == "time"
