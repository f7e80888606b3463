"""One fitted model, as a notebook has it."""

import os
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from heldout import paths
from heldout.config.checks import check_dataset
from heldout.config.load import validated
from heldout.errors import HeldoutError
from heldout.fitted.schema import load_model
from heldout.inference.forecasts import forecasts_for
from heldout.jobs.answer import Questioner
from heldout.jobs.assess import times_of
from heldout.notebook import printing
from heldout.notebook.frames import frame_of
from heldout.notebook.saving import save
from heldout.notebook.study import Study, as_written
from heldout.prepare.new_tables import Known, shape_new_rows
from heldout.store.answers import answer_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Fit:
    """A fitted model with its audit. Its tables have the columns of the result files."""

    def __init__(self, study: Study, name: str) -> None:
        self._study = study
        self._name = name

    def _quoted(self, table: str) -> pd.DataFrame:
        with self._study.opened() as results:
            prefix = "final_" if results.models[self._name].summary.has_final_fit else ""
        return self._study.table(f"models/{self._name}/{prefix}{table}.csv")

    def _own(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[table.model.isna() | (table.model == self._name)].reset_index(drop=True)

    @property
    def coefficients(self) -> pd.DataFrame:
        """A row for each coefficient. With `final_fit`, they are those of the fit to all rows."""
        return self._quoted("coefficients")

    @property
    def terms(self) -> pd.DataFrame:
        """A test of each whole term."""
        return self._quoted("terms")

    @property
    def findings(self) -> pd.DataFrame:
        """What the audit found about the data and about this model, the gravest first."""
        return self._own(self._study.findings())

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each split and metric."""
        return self._own(self._study.table("scores.csv"))

    @cached_property
    def figures(self) -> "dict[str, Figure]":
        """The figures that the report has of this model, by name."""
        from heldout.notebook.figures import draw  # matplotlib is slow to import.

        with self._study.opened_with_effects(self._name) as results:
            return draw(results, results.models[self._name])

    def ask(self, **question: Any) -> pd.DataFrame:
        """Answers a question, such as `compare="smoke", as_="odds_ratio"`, with rows of answers.csv."""
        study = self._study
        study.require_same_file()
        keys = as_written(question, "ask")
        keys = keys if "test" in keys else {"model": self._name} | keys
        others = {
            key: value for key, value in study.dataset.content.items() if key not in ("claims", "tables")
        }
        spec = validated(others | {"questions": {"ask": keys}}, "ask")
        check_dataset(spec, "ask")
        with study.opened() as results:
            questioner = Questioner(
                results.name, study.dataset.spec, study.record, study.settings, results.models
            )
            answers = questioner.answer(spec.questions["ask"])
        return answer_table(answers).assign(question="ask")

    def predict(self, new_rows: Any) -> pd.DataFrame:
        """Returns predictions with their intervals, on the index of `new_rows`."""
        study = self._study
        study.require_same_file()
        spec = study.dataset.spec
        record = study.record
        frame = frame_of(new_rows, "the table of new rows")
        with study.opened() as results:
            summary = results.models[self._name].summary
        if not summary.formula or not summary.converged:
            raise HeldoutError(
                f'"{self._name}" has no fit to predict with: {summary.reason or "it is a column"}.'
            )
        source, lookups = study.source()
        known = Known(source, record.columns, lookups, record.clock.column)
        model = spec.all_models[self._name]
        rows = shape_new_rows(partial(frame.read, spec.source), frame.name, spec, [model], known)
        with study.opened():
            fit = load_model(paths.model_folder(results.name, self._name), is_final=spec.final_fit)
            table = forecasts_for(spec, fit, rows).assign(**times_of(results.name, spec, record, rows))
        table.insert(0, "model", self._name)
        return table.set_axis(frame.index)

    def save(self, folder: str | os.PathLike[str], name: str) -> None:
        """Writes the data and its dataset file into a working directory. It overwrites nothing."""
        save(self._study, Path(folder).expanduser(), name)

    def __repr__(self) -> str:
        return printing.as_text(self._study, self._name)

    def _repr_html_(self) -> str:
        return str(printing.as_html(self._study, self._name))
