"""Reading a dataset's result files."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from heldout.language.values import Floats, Mask
from heldout.store.csv_files import read_csv
from heldout.store.summary import Summary
from heldout.store.tables import read_parquet, rows_in_split, stored_columns

TEXT_COLUMNS = (
    *("model", "against", "other", "split", "metric", "verdict", "note"),
    *("term", "whole_term", "class", "event", "test", "distribution", "part_of", "part"),
    *("effect", "x_level", "by", "column", "level", "counted"),
)


def read_result(path: Path, also_text: Iterable[str] = ()) -> pd.DataFrame:
    return read_csv(path, (*TEXT_COLUMNS, *also_text))


def weights_of(rows: pd.DataFrame) -> Floats:
    """Returns the sampling weights of some predictions, which are 1 outside a survey."""
    return rows.weight.to_numpy(float) if "weight" in rows else np.ones(len(rows))


def probability_column(label: str) -> str:
    return f"probability[{label}]"


class ModelFiles:
    def __init__(self, results: Path, name: str) -> None:
        self.name = name
        self.folder = results / "models" / name
        self.summary = Summary.read(self.folder / "summary.json")
        self._tables: dict[str, pd.DataFrame] = {}
        self._predicted: dict[str, tuple[list[str], Mask]] = {}
        """For each split: the columns of its file, and the rows that are in it."""

    @property
    def is_fitted(self) -> bool:
        """Neither a column of predictions nor a fit that failed."""
        return bool(self.summary.converged and self.summary.formula)

    def _read(self, name: str) -> pd.DataFrame:
        return read_result(self.folder / f"{name}.csv", ["x"] if name == "effects" else [])

    def table(self, name: str) -> pd.DataFrame:
        if name not in self._tables:
            self._tables[name] = self._read(name)
        return self._tables[name].copy(deep=False)

    def quoted(self, name: str) -> pd.DataFrame:
        """The coefficients or the terms, from all rows where there is a final fit."""
        return self.table(f"final_{name}" if self.summary.has_final_fit else name)

    def wrote(self, file: str) -> bool:
        """Whether it should have that file. One that it wrote and that has gone is an error to read."""
        return file in self.summary.files

    def has_predictions(self, split: str) -> bool:
        return split != "cv" or self.wrote("cv_predictions.parquet")

    def predictions(self, split: str, columns: Iterable[str], most: int | None = None) -> pd.DataFrame:
        """Those of `columns` that there are; "probability" stands for every class's. `most` thins evenly."""
        path = self.folder / ("cv_predictions.parquet" if split == "cv" else "predictions.parquet")
        if split not in self._predicted:
            self._predicted[split] = stored_columns(path), rows_in_split(path, split)
        stored, is_in_split = self._predicted[split]
        wanted = {"row", "weight", *columns}
        rows = np.flatnonzero(is_in_split)
        stride = -(-len(rows) // most) if most and len(rows) else 1
        return read_parquet(
            path, [name for name in stored if name.partition("[")[0] in wanted], rows[::stride]
        )
