"""A dataset's results in memory, and what else is needed to ask them more."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
from pydantic_core import to_jsonable_python

from heldout import paths
from heldout.config.load import DatasetFile
from heldout.config.settings import Settings
from heldout.errors import HeldoutError
from heldout.estimators.task import Task
from heldout.fitted.schema import load_model
from heldout.jobs.fit import ModelJob, load_rows
from heldout.notebook.frames import Frame
from heldout.prepare.joins import Lookup
from heldout.report.results import DatasetResults
from heldout.store.answers import answer_table, read_answers
from heldout.store.clean import CleanRecord
from heldout.store.memory import Files, in_memory
from heldout.store.results import read_result


def as_written(keys: dict[str, Any], call: str) -> dict[str, Any]:
    """Returns keywords as the plain values of a dataset file. `as_` is `as`, and None is left out."""

    def plain(value: Any) -> Any:
        if not hasattr(value, "tolist"):
            raise HeldoutError(f"{call}: {value!r} cannot be written in a dataset file.")
        return value.tolist()

    given = {key.removesuffix("_"): value for key, value in keys.items() if value is not None}
    for key, value in given.items():
        if isinstance(value, pd.Series):
            raise HeldoutError(f"{call}, {key}: give the name of a column, and not its values.")
    return dict(to_jsonable_python(given, fallback=plain))


@dataclass(frozen=True)
class Study:
    dataset: DatasetFile
    settings: Settings
    files: Files
    source: Callable[[], tuple[pd.DataFrame, Sequence[Lookup]]]
    """Returns the source's columns as they were read, and the tables that are joined to it."""
    frame: Frame | None = None
    """The table that was given to `fit`. Results that were loaded have none."""
    is_current: bool = True

    @contextmanager
    def opened(self) -> Iterator[DatasetResults]:
        with in_memory(self.files):
            yield self._results

    @contextmanager
    def opened_with_effects(self, name: str) -> Iterator[DatasetResults]:
        """`fit` leaves the effects until they are shown."""
        spec = self.dataset.spec
        with self.opened() as results:
            folder = results.models[name].folder
            if folder / "effects.csv" not in self.files:
                task = Task.of(spec, spec.all_models[name], self.record, self.settings)
                job = ModelJob(results.name, task, load_rows(results.name, self.record, task), folder)
                job.write_effects(load_model(folder))
            yield results

    @cached_property
    def _results(self) -> DatasetResults:
        return DatasetResults(self.dataset.name)

    @property
    def record(self) -> CleanRecord:
        with in_memory(self.files):
            return CleanRecord.read(paths.clean_record(self.dataset.name))

    def table(self, file: str) -> pd.DataFrame:
        with in_memory(self.files):
            return read_result(paths.RESULTS / self.dataset.name / file)

    def answers(self) -> pd.DataFrame:
        with self.opened() as results:
            # The first release had no questions, and no file of answers.
            return answer_table(read_answers(results.folder / "answers.csv") if results.answers else [])

    def findings(self) -> pd.DataFrame:
        with self.opened() as results:
            return pd.DataFrame([finding.model_dump() for finding in results.audit.findings])

    def require_same_file(self) -> None:
        """A stored fit can answer for new rows only under the dataset file that it was made from."""
        with self.opened() as results:
            if results.audit.provenance.dataset_files != self.dataset.file_hashes:
                raise HeldoutError(f"{self.dataset.file} has changed since this run. Run snakemake again.")
