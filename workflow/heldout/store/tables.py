"""The clean table, in memory and in Parquet."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from heldout import paths
from heldout.blocks import map_blocks
from heldout.language.values import Mask
from heldout.store.clean import CleanRecord, FilePart, file_of_row
from heldout.store.files import created
from heldout.store.memory import held_files

if TYPE_CHECKING:
    from heldout.store.words import WordCounts

ROW, SPLIT, LINE = "row", "split", "source_line"
SPLITS = ("train", "test")
ROW_GROUP = 1 << 18


def _escapes(column: str, names: Iterable[str]) -> list[str]:
    pattern = re.compile(rf"{column}( \(source\))*")
    return sorted(filter(pattern.fullmatch, names), key=len)


def stored_name(column: str, stored: Iterable[str]) -> str:
    """A column of the user's that has one of our three names is stored under a longer one than any other."""
    return max(_escapes(column, stored), key=len, default=column) if column in (ROW, SPLIT, LINE) else column


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    row: NDArray[np.integer]
    """Each row's place among the source's rows, from 1."""
    is_test: Mask
    line: NDArray[np.integer] | None = None
    origin: str = "the data"
    words: dict[str, "WordCounts"] = field(default_factory=dict)
    parts: Sequence[FilePart] = ()

    @classmethod
    def of(cls, frame: pd.DataFrame, origin: str = "the data") -> "Table":
        return cls(frame, np.arange(1, len(frame) + 1), np.zeros(len(frame), bool), origin=origin)

    def __len__(self) -> int:
        return len(self.row)

    def take(self, rows: NDArray[Any]) -> "Table":
        """By a mask or by positions. Consecutive rows are a view, which matters for large tables."""
        positions = np.flatnonzero(rows) if rows.dtype == bool else rows
        is_run = len(positions) > 0 and bool((np.diff(positions) == 1).all())
        chosen = slice(int(positions[0]), int(positions[-1]) + 1) if is_run else positions
        return replace(
            self,
            frame=self.frame.iloc[chosen].reset_index(drop=True),
            row=self.row[chosen],
            is_test=self.is_test[chosen],
            line=None if self.line is None else self.line[chosen],
            words={name: words.take(positions) for name, words in self.words.items()},
        )

    def sampled(self, most: int) -> "Table":
        """A seeded random sample, in the table's order."""
        if len(self) <= most:
            return self
        return self.take(np.sort(np.random.default_rng(0).choice(len(self), most, replace=False)))

    def locate(self, rows: Mask) -> str:
        """Where the first of these rows is in the user's file, and how many follow."""
        # The copies that a frequency makes share their place.
        first, others = int(np.argmax(rows)), len(np.unique(self.row[rows])) - 1
        place = f"row {self.row[first]}" if self.line is None else f"line {self.line[first]}"
        file = file_of_row(self.parts, self.row[first]) if self.parts else self.origin
        return f"{file}, {place}" + (f", and {others:,} more" if others else "")

    @property
    def split(self) -> pd.Categorical:
        return pd.Categorical.from_codes(self.is_test.astype(np.int8), SPLITS)


def write_table(path: Path, table: Table, split_column: str | None = None) -> None:
    frame = table.frame
    if split_column == SPLIT and _escapes(SPLIT, frame.columns) == [SPLIT]:
        frame = frame.drop(columns=SPLIT)
    clashing = [name for name in (ROW, SPLIT, LINE) if name in frame]
    frame = frame.rename(columns={name: f"{_escapes(name, frame.columns)[-1]} (source)" for name in clashing})
    own = {ROW: table.row, SPLIT: table.split} | ({} if table.line is None else {LINE: table.line})
    write_parquet(path, [pd.concat([frame, pd.DataFrame(own, index=frame.index, copy=False)], axis=1)])


def write_parquet(path: Path, parts: Iterable[pd.DataFrame], distinct: str | None = None) -> None:
    """Writes frames with the same columns, one after another, without a second copy of all of them.

    `distinct` names a column without repeats, which a dictionary of its values would only slow down.
    """
    with created(path) as file:
        writer = None
        for part in parts:
            for start in range(0, max(len(part), 1), ROW_GROUP):
                chunk = pa.Table.from_pandas(part.iloc[start : start + ROW_GROUP], preserve_index=False)
                if writer is None:
                    repeats = [one.name for one in chunk.schema if not pa.types.is_floating(one.type)]
                    repeats = [name for name in repeats if name != distinct]
                    writer = pq.ParquetWriter(file, chunk.schema, use_dictionary=repeats)
                writer.write_table(chunk)
        assert writer is not None, "there is always a first part, if only an empty one"
        writer.close()


def open_parquet(path: Path, as_categories: Sequence[str] = ()) -> pq.ParquetFile:
    held = held_files()
    source = path if held is None else pa.BufferReader(held[path])
    return pq.ParquetFile(source, pre_buffer=False, read_dictionary=as_categories)


def stored_columns(path: Path) -> list[str]:
    with open_parquet(path) as file:
        return list(file.schema_arrow.names)


def read_parquet(path: Path, columns: Iterable[str], rows: NDArray[np.intp] | None = None) -> pd.DataFrame:
    """A long table is read column by column, so that the peak stays near the size of the result."""

    def read(file: pq.ParquetFile, names: list[str]) -> pd.DataFrame:
        # Without its threads, Arrow keeps the buffers of every column: ten times the size of MNIST.
        table = file.read(names, use_threads=len(names) > 1)
        table = table if rows is None else table.take(rows)
        return table.to_pandas(ignore_metadata=True, use_threads=False)

    def read_column(name: str) -> pd.DataFrame:
        with open_parquet(path) as file:
            column = read(file, [name])
        pa.default_memory_pool().release_unused()
        return column

    with open_parquet(path) as file:
        if file.metadata.num_rows <= ROW_GROUP:
            return read(file, list(columns))
    return pd.concat(map_blocks(read_column, list(columns)), axis=1)


def rows_in_split(path: Path, split: str) -> Mask:
    with open_parquet(path, as_categories=[SPLIT]) as file:
        return np.asarray(file.read([SPLIT], use_threads=False).column(0).to_pandas().array == split)


def read_table(path: Path, columns: Iterable[str], origin: str = "the data") -> Table:
    stored = stored_columns(path)
    names = {name: stored_name(name, stored) for name in columns}
    own = [name for name in (ROW, SPLIT, LINE) if name in stored]
    content = read_parquet(path, dict.fromkeys([*names.values(), *own]))
    # pandas finds a column far sooner among Python's strings than among Arrow's.
    frame = content.iloc[:, : len(names)].set_axis(pd.Index(list(names), object), axis=1)
    line = content[LINE].to_numpy() if LINE in own else None
    return Table(frame, content[ROW].to_numpy(), np.asarray(content[SPLIT].array == "test"), line, origin)


def load_clean(dataset: str, record: CleanRecord, columns: Iterable[str]) -> Table:
    """The named columns of a dataset's clean table. Text comes as word counts alone."""
    names = list(dict.fromkeys(columns))
    counted = [name for name in names if name in record.counted_words]
    plain = [name for name in names if name not in counted or record.columns[name] != "text"]
    table = replace(read_table(paths.clean_table(dataset), plain, record.origin), parts=record.parts)
    if counted:
        from heldout.store.words import load_words  # scipy is slow to import, and few tables hold text

        table.words.update({name: load_words(paths.clean_words(dataset), name) for name in counted})
    return table
