"""What every reader gives."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from heldout.sources.locate import recorded_name
from heldout.store.clean import AbsentHours, FilePart


def file_codes(parts: Sequence[FilePart]) -> NDArray[np.intp]:
    """For each row of a stack, the place of its file among `parts`."""
    return np.repeat(np.arange(len(parts)), [part.rows for part in parts])


def places_in(path: Path, lines: Sequence[int]) -> pd.DataFrame:
    return pd.DataFrame({"file": recorded_name(path), "line": np.asarray(lines, np.int64)})


@dataclass(frozen=True)
class Unmatched:
    """The rows for which a joined table has none."""

    file: str
    rows: NDArray[np.bool_]
    columns: list[str]
    """Those that the table added."""


@dataclass(frozen=True)
class DroppedRow:
    """A row of a file that is no row of its table, such as the totals."""

    reason: str
    file: str
    line: int | None = None


@dataclass(frozen=True)
class Coding:
    """The labels that a file lists for a column, in their order."""

    labels: dict[Any, str]
    """The label of each code. A factor's levels are their own codes."""
    kind: Literal["codes", "factor", "ordered factor"] = "codes"
    is_order_known: bool = True
    """False if stacked files disagree on the order, or leave it open."""
    recoded: frozenset[str] = frozenset()
    """The labels to which stacked files give different codes."""

    @classmethod
    def of_codes(cls, pairs: Iterable[tuple[Any, str]]) -> "Coding":
        """Sort (code, label) pairs by code. A missing code has no place in the order."""
        return cls(dict(sorted(pair for pair in pairs if not pd.isna(pair[0]))))


@dataclass
class RawTable:
    frame: pd.DataFrame
    """In the source's row order, with a RangeIndex. Numbers are numpy floats or integers, labels are
    Categorical with `str` categories, times are naive datetime64 (UTC where offsets were given), and
    declared text is `str`."""
    lines: NDArray[np.integer] | None = None
    """The line of the file on which each row starts, where it has lines."""
    detected: dict[str, str] = field(default_factory=dict)
    """What was detected about the file, such as its delimiter."""
    notes: list[tuple[str | None, str]] = field(default_factory=list)
    """(column, sentence) for each choice made while reading; the column is None for the whole file."""
    faults: dict[str, str] = field(default_factory=dict)
    """Columns that could not be read, and so are not in `frame`, with the error to give if one is used."""
    dropped: list[DroppedRow] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)
    """What the file says that its columns hold."""
    codings: dict[str, Coding] = field(default_factory=dict)
    """For the columns that were read as the file's own labels. The codes are spelt as text."""
    parts: list[FilePart] = field(default_factory=list)
    """The files that were stacked, if any were."""
    unmatched: list[Unmatched] = field(default_factory=list)
    absent_hours: list[AbsentHours] = field(default_factory=list)
    places: pd.DataFrame | None = None
    """For rows.csv, from a reader of a fixed format: the `file` and the `line` of each row."""

    @property
    def names(self) -> list[str]:
        """Returns the name of every column, whether or not it could be read."""
        return [*self.frame.columns, *self.faults]
