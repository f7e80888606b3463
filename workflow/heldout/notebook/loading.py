"""`heldout.load`: the results that the workflow built."""

import os
import warnings
from collections.abc import Sequence
from contextlib import chdir
from functools import cache
from pathlib import Path

import pandas as pd
import pyarrow as pa

from heldout import paths
from heldout.commands.show import OUT_OF_DATE, require_results
from heldout.config.settings import load_settings
from heldout.errors import HeldoutError, located
from heldout.jobs.prepare import read
from heldout.notebook.fits import Fit
from heldout.notebook.study import Study
from heldout.planning.state import State
from heldout.prepare.joins import Lookup, join_tables
from heldout.store.audit import Audit, Manifest
from heldout.store.memory import Files
from heldout.store.tables import read_parquet, stored_columns


class Results:
    """A dataset's results, as they were when they were loaded."""

    def __init__(self, study: Study) -> None:
        self._study = study
        with study.opened() as results:
            self.models = {name: Fit(study, name) for name in results.models if results.baseline_of(name)}
            """The fit of each model, by its name. The baselines are left out."""

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each model, split and metric."""
        return self._study.table("scores.csv")

    @property
    def answers(self) -> pd.DataFrame:
        """The answers to the questions of the dataset file."""
        return self._study.answers()

    @property
    def findings(self) -> pd.DataFrame:
        """What the audit found, the gravest first."""
        return self._study.findings()

    @property
    def table(self) -> pd.DataFrame:
        """The clean table."""
        with self._study.opened() as results:
            path = paths.clean_table(results.name)
            return read_parquet(path, stored_columns(path))

    def __repr__(self) -> str:
        state = "" if self._study.is_current else f" {OUT_OF_DATE}"
        return (
            f'The results of "{self._study.dataset.name}", with the models {", ".join(self.models)}.{state}'
        )


def _mapped(name: str) -> Files:
    """Maps the files into memory without reading them. A later run writes new files, and spares these."""
    folder = paths.RESULTS / name
    try:
        made_from = Audit.read(folder / "audit.json").provenance
        results = [folder / file for file in Manifest.read(folder / "manifest.json").files]
        files: Files = {}
        for path in (*results, *map(Path, [made_from.clean_table.path, *made_from.clean_files])):
            if path.parent.name not in ("figures", "tables") or path.parent.parent != folder:
                with pa.memory_map(str(path)) as file:
                    files[path] = memoryview(file.read_buffer())
    except (OSError, ValueError) as error:
        raise HeldoutError(f"a result is missing or damaged ({error}). Run snakemake again.") from None
    return files


def load(folder: str | os.PathLike[str], name: str) -> Results:
    """Opens the results of the dataset `name` in a working directory, and warns if they are out of date."""
    root = Path(folder).expanduser().resolve()
    if not (root / paths.DATASETS).is_dir():
        raise HeldoutError(f"{folder} is not a working directory: it has no {paths.DATASETS}.")
    with chdir(root), located(str(folder)):
        state = State(load_settings({}))
        is_current = require_results(state, name)
        files = _mapped(name)
    if not is_current:
        warnings.warn(f'"{name}" is {OUT_OF_DATE}', stacklevel=2)
    dataset = state.catalogue[name]

    @cache
    def source() -> tuple[pd.DataFrame, Sequence[Lookup]]:
        with chdir(root):
            raw, _ = read(dataset, state.settings)
            lookups = join_tables(raw, dataset.spec, "the data")
        return raw.frame.iloc[:0].copy(), lookups

    return Results(Study(dataset, state.settings, files, source, is_current=is_current))
