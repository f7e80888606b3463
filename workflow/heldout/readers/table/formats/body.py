"""The rows of delimited text below its column names, brought to one width."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.config.source import TableFormat
from heldout.errors import HeldoutError
from heldout.readers.table import limits
from heldout.readers.table.cells import PADDING, Mask, as_mask, trimmed
from heldout.readers.table.formats.dialect import NAMES
from heldout.readers.table.formats.records import (
    Dialect,
    Records,
    count_lines,
    refuse_open_quote,
    regular,
    split,
    unwanted_text,
)
from heldout.readers.table.grid import Grid, Row

MOST_SHORT_ROWS = 100


def named_cells(cells: list[str]) -> int:
    """Count the cells, without the empty ones at the end."""
    return max((place for place, cell in enumerate(cells, 1) if cell.strip(PADDING)), default=0)


def _are_blank(columns: list[Any], rows: int) -> Mask:
    blank = np.ones(rows, bool)
    for column in columns:
        # No padding lies between these two, and comparing is quicker than trimming.
        blank &= as_mask(pc.or_(pc.less(column, "!"), pc.greater(column, "\x7f")))
        if not blank.any():
            break
        blank &= as_mask(pc.equal(trimmed(column), ""))
    return blank


def _without_empty_rows(part: Records) -> Records:
    kept = ~_are_blank(part.table.columns, len(part.lines))
    if kept.all():
        return part
    count = int(kept.sum())
    # A slice copies nothing, and empty lines are mostly at the end.
    table = part.table.slice(0, count) if kept[:count].all() else part.table.filter(pa.array(kept))
    return Records(table, part.lines[kept])


@dataclass
class Body:
    file: str
    dialect: Dialect
    header: Row
    width: int
    saved_as: TableFormat

    def read(self, data: bytes, start: int, first_line: int) -> Grid:
        """Read from `start` on. Most large files need no tidying, and are then not copied."""
        count = count_lines(data, start)
        if unwanted_text(data, self.dialect, start) or not self.dialect.delimiter.isascii():
            data = regular(data[start:], self.dialect)
            start = 0
        limits.check_shape(self.file, count, self.width)
        try:
            parts = split(data, self.dialect, self.width, first_line, start)
        except pa.ArrowInvalid:
            refuse_open_quote(self.file, data[start:], self.dialect, first_line)
            raise HeldoutError(
                f"{self.file} has rows of every length, or one past the limit of {limits.LONGEST_LINE:,} "
                f"characters or {limits.MOST_COLUMNS:,} cells. Check that it is a table."
            ) from None
        names = (self.header.cells + [""] * self.width)[: self.width]
        grid = Grid(self.file, names, [], parts[0].lines, {}, delimiter=self.dialect.delimiter)
        if sum(len(part.lines) for part in parts) < count:
            starts = np.sort(np.concatenate([*(part.lines for part in parts), [first_line + count]]))
            self._check_breaks(grid, data[start:], first_line, int(starts[(np.diff(starts) > 1).argmax()]))
        elif count:
            last_line = data[data.rfind(b"\n", 0, -1) + 1 :]
            refuse_open_quote(self.file, last_line, self.dialect, first_line + count - 1)
        self._gather(grid, [_without_empty_rows(part) for part in parts])
        return grid

    def _check_breaks(self, grid: Grid, data: bytes, first_line: int, line: int) -> None:
        refuse_open_quote(self.file, data, self.dialect, first_line)
        separator = self.dialect.separator.encode()
        counts = {text.count(separator) for text in data.split(b"\n") if text}
        if not self.saved_as.quote and separator in b"\t|" and counts <= {self.width - 1}:
            raise HeldoutError(
                f"{self.file}, line {line}: a quoted cell runs over lines that each look like a whole row. "
                "If they are rows, write quote: none under source; if they are one cell, quote: '\"'."
            )
        grid.notes.append(
            (None, f"Some rows run over several lines, inside quotes; the first is on line {line}.")
        )

    def _gather(self, grid: Grid, parts: list[Records]) -> None:
        parts = [part for part in parts if len(part.lines)] or parts[:1]
        named = named_cells(self.header.cells)
        room = min(self.width, len(self.header.cells))
        tables = []
        too_long = []
        overlong = []
        for table, lines in parts:
            cells = table.num_columns
            if (spills := ~_are_blank(table.columns[room:], len(lines))).any():
                too_long.append((int(lines[spills.argmax()]), cells))
            if cells > self.width:
                overlong.append((int(lines[0]), cells))
            elif cells < self.width:
                short = lines[_are_blank(table.columns[named - 1 :], len(lines))][: MOST_SHORT_ROWS + 1]
                grid.short |= {int(line): self._ragged(int(line), cells, self.width) for line in short}
            columns = [*table.columns, *[pa.repeat("", len(lines))] * (self.width - cells)][: self.width]
            tables.append(pa.table(columns, names=[str(place) for place in range(self.width)]))
        grid.short = dict(sorted(grid.short.items()))
        if too_long:
            raise HeldoutError(self._ragged(*min(too_long), room))
        if len(grid.short) > MOST_SHORT_ROWS:
            raise HeldoutError(next(iter(grid.short.values())))
        table = pa.concat_tables(tables)
        lines = np.concatenate([part.lines for part in parts])
        grid.lines = np.sort(lines, kind="stable")
        grid.columns = (table.take(np.argsort(lines)) if len(parts) > 1 else table).columns
        if overlong and _are_blank([grid.columns[named - 1]], len(grid.lines)).any():
            # Where the last cell can be empty, one more delimiter may be one inside a cell.
            raise HeldoutError(self._ragged(*min(overlong), self.width))
        if self.dialect.separator != self.dialect.delimiter:
            marks = self.dialect.separator, self.dialect.delimiter
            grid.columns = [pc.replace_substring(column, *marks) for column in grid.columns]

    def _ragged(self, line: int, count: int, expected: int) -> str:
        remedy = (
            "Put quotes around any cell that holds the delimiter, and give every column a name"
            if count > expected
            else "Give it a delimiter for each empty cell, and check that the file is not cut short"
        )
        settings = "set delimiter or header_line; for lines of comments, comment"
        if count == expected + 1 == self.width:
            remedy = (
                "If each row starts with its name, as from R's write.table, write row_names: true under "
                f"source. If not, {remedy[0].lower()}{remedy[1:]}"
            )
        elif count < expected and self.dialect.delimiter == "\t":
            settings += "; if quotes are only text, quote: none"
        return (
            f"{self.file}, line {line}: this row has {count} cells where {expected} are expected, with the "
            f"delimiter {NAMES.get(self.dialect.delimiter, self.dialect.delimiter)} and the column names on "
            f"line {self.header.line}. {remedy}. Or, under source, {settings}."
        )
