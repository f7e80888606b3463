"""A table whose rows and columns have been found, but whose cells have no type yet."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from heldout.readers.table.cells import PADDING, Mask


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
    dropped: dict[str, int] = field(default_factory=dict)
    line_word: str = "line"
    delimiter: str | None = None
    typed: bool = False
    stored: list[Mask] = field(default_factory=list)
    """For each column of a sheet, the cells that hold a number or a date, not text."""
    problems: dict[int, tuple[int, str]] = field(default_factory=dict)
    """By column: the first line with a cell that has no usable value, and what to say of it."""
    short: dict[int, str] = field(default_factory=dict)
    """By line: the error for a row with too few cells, unless it proves not to be data."""

    def row(self, index: int) -> Row:
        cells = ["" if (cell := column[index].as_py()) is None else str(cell) for column in self.columns]
        return Row(int(self.lines[index]), cells)

    def drop_last(self, count: int, reason: str) -> None:
        self.lines = self.lines[:-count]
        self.columns = [column.slice(0, len(self.lines)) for column in self.columns]
        self.dropped[reason] = count
