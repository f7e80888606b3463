"""A table whose rows and columns have been found, but whose cells have no type yet."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from heldout.errors import HeldoutError
from heldout.readers.raw import Coding, DroppedRow
from heldout.readers.table.cells import PADDING, Mask, tidy
from heldout.store.clean import FilePart

ROW_NAME = "row name"


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [text for cell in self.cells if (text := cell.strip(PADDING))]


@dataclass
class Grid:
    file: str
    names: list[str]
    columns: list[Any]
    """Arrow arrays: of text, unless `typed`."""
    lines: NDArray[np.integer]
    detected: dict[str, str]
    notes: list[tuple[str | None, str]] = field(default_factory=list)
    dropped: list[DroppedRow] = field(default_factory=list)
    line_word: str = "line"
    delimiter: str | None = None
    typed: bool = False
    has_row_names: bool = False
    stored: list[Mask] = field(default_factory=list)
    """For each column of a sheet, the cells that hold a number or a date, not text."""
    problems: dict[int, tuple[int, str]] = field(default_factory=dict)
    """By column: the first line with a cell that has no usable value, and what to say of it."""
    short: dict[int, str] = field(default_factory=dict)
    """By line: the error for a row with too few cells, unless it proves not to be data."""
    codings: dict[int, Coding] = field(default_factory=dict)
    labels: dict[int, str] = field(default_factory=dict)
    """By column: what the file says that it holds."""
    units: dict[int, str] = field(default_factory=dict)
    """By column: the unit in which R counts a difference of times."""
    faults: dict[int, str] = field(default_factory=dict)
    """By column: why none of it can be read."""
    parts: list[FilePart] = field(default_factory=list)
    """The files that were stacked, if any were."""

    @classmethod
    def of_typed(cls, file: str, names: list[str], columns: list[Any]) -> "Grid":
        if not columns:
            raise HeldoutError(f"{file} is empty: it has no columns.")
        rows = np.arange(1, len(columns[0]) + 1, dtype=np.int32)
        return cls(file, names, columns, rows, {}, line_word="row", typed=True)

    def row(self, index: int) -> Row:
        cells = ["" if (cell := column[index].as_py()) is None else str(cell) for column in self.columns]
        return Row(int(self.lines[index]), cells)

    def fault_of(self, index: int) -> str | None:
        name = tidy(self.names[index])
        if index in self.faults:
            file = "" if self.parts else f"{self.file}: "
            return f'{file}column "{name}" {self.faults[index]}'
        line, problem = self.problems.get(index, (0, ""))
        if problem and len(self.lines) and line <= self.lines[-1]:
            return f'{self.file}, {self.line_word} {line}: column "{name}" {problem}'
        return None

    def drop_last(self, count: int, reason: str) -> None:
        self.dropped[:0] = [DroppedRow(reason, self.file, int(line)) for line in self.lines[-count:]]
        self.lines = self.lines[:-count]
        self.columns = [column.slice(0, len(self.lines)) for column in self.columns]
