"""Delimited text. Arrow splits each regular block of lines, and the csv module the others."""

import io
import itertools
import re
import statistics
from collections.abc import Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from heldout.config.source import TableFormat
from heldout.errors import HeldoutError
from heldout.readers.table import limits
from heldout.readers.table.cells import PADDING, Mask, as_mask, trimmed
from heldout.readers.table.dialect import NAMES, detect_delimiter, split_rows
from heldout.readers.table.grid import Grid, Row
from heldout.readers.table.header import ROWS_EXAMINED, Header, find_header
from heldout.readers.table.text import FALLBACK, Text, detect_encoding

BLOCK_SIZE = 2 * limits.MIB
BLOCK_SIZE_PER_COLUMN = 4096
BLOCKS_JOINED = 32
HEAD_SIZE = limits.MIB
MOST_SHORT_ROWS = 100


def read_delimited(path: Path, name: str, saved_as: TableFormat, missing: Set[str]) -> Grid:
    encoding = saved_as.encoding or detect_encoding(path)
    with path.open("rb") as file:
        text = Text(file, name, encoding, guessed=not saved_as.encoding)
        delimiter = _delimiter(text, saved_as)
        header, width = _read_head(text, delimiter, saved_as.header_line, missing)
        body = Body(text, delimiter, header.row, width)
        while block := text.block(max(BLOCK_SIZE, BLOCK_SIZE_PER_COLUMN * width)):
            body.add(block)
    columns, lines = body.finish()
    detected = {
        "format": "delimited text",
        "encoding": encoding,
        "delimiter": NAMES.get(delimiter, delimiter),
        "header line": str(header.row.line),
    }
    notes = header.notes + [(None, note) for note in body.notes.values()]
    if encoding == FALLBACK and text.guessed:
        notes.append((None, "The text was read as Windows-1252. If accents look wrong, give its encoding."))
    names = (header.row.cells + [""] * width)[:width]
    return Grid(name, names, columns, lines, detected, notes, delimiter=delimiter, short=body.short)


def _delimiter(text: Text, saved_as: TableFormat) -> str:
    head = text.block(HEAD_SIZE)
    hint = re.match(r'"?sep=(.)"?[,;\t]*\n', head, re.IGNORECASE)
    text.put_back(head[hint.end() :] if hint else head)
    below_title = head.split("\n", min((saved_as.header_line or 1) - 1, len(head)))[-1]
    delimiter = saved_as.delimiter or (hint[1] if hint else detect_delimiter(below_title))
    if delimiter in '"\r\n\x00':
        raise HeldoutError(
            f'{text.name}: {delimiter!r} cannot be a delimiter. Write one like delimiter: ";".'
        )
    return delimiter


def _read_head(text: Text, delimiter: str, given: int | None, missing: Set[str]) -> tuple[Header, int]:
    """Find the header and the number of cells in a row, and leave `text` at the first row of data."""
    while text.line + 1 < (given or 0):
        if not text.block(0):
            raise HeldoutError(f"{text.name}: header_line is {given}, but there are only {text.line} lines.")
    rows: list[Row] = []
    texts: list[tuple[int, str]] = []
    size = 0
    for row, raw in split_rows(text.lines(), delimiter, text.name, text.line + 1):
        limits.check_shape(text.name, 0, len(row.cells))
        if rows or row.filled:
            texts.append((row.line, raw))
            size += len(raw)
        rows += [row] if row.filled else []
        if len(rows) == ROWS_EXAMINED or (size > HEAD_SIZE and len(rows) > 5):
            break
    header = find_header(rows, text.name, "line", given, missing)
    text.put_back("".join(raw for line, raw in texts if line > header.last_line))
    widths = [len(row.cells) for row in rows if row.line > header.last_line]
    usual = statistics.mode(widths or [len(header.row.cells)])
    return header, max(usual, _named(header.row))


def _named(row: Row) -> int:
    """The number of cells, not counting empty ones at the end."""
    return max((place for place, cell in enumerate(row.cells, 1) if cell.strip(PADDING)), default=0)


def _is_blank(column: Any) -> Mask:
    return as_mask(pc.equal(trimmed(column), ""))


@dataclass
class Body:
    """The rows below the header, gathered block by block."""

    text: Text
    delimiter: str
    header: Row
    width: int
    tables: list[Any] = field(default_factory=list)
    lines: list[NDArray[np.integer]] = field(default_factory=list)
    short: dict[int, str] = field(default_factory=dict)
    overlong: Row | None = None
    notes: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.schema = pa.schema([(str(place), pa.string()) for place in range(self.width)])
        self.named = _named(self.header)

    def add(self, block: str) -> None:
        first = self.text.line - block.count("\n") + 1
        table, lines = self._split_regular(block, first) or self._split_irregular(block, first)
        empty = np.ones(len(lines), dtype=bool)
        for place in range(self.width):
            empty &= _is_blank(table.column(place))
            if not empty.any():
                break
        else:
            table, lines = table.filter(pa.array(~empty)), lines[~empty]
        for place in range(len(self.header.cells), self.width):
            if (filled := ~_is_blank(table.column(place))).any():
                line = int(lines[filled.argmax()])
                raise HeldoutError(self._ragged(line, self.width, len(self.header.cells)))
        self.tables.append(table)
        if (len(self.lines) + 1) % BLOCKS_JOINED == 0 and self.width < 100:
            # Large buffers go back to the system when their column has been read; small ones do not.
            self.tables[-BLOCKS_JOINED:] = [pa.concat_tables(self.tables[-BLOCKS_JOINED:]).combine_chunks()]
        self.lines.append(lines.astype(np.int32 if self.text.line < 2**31 else np.int64))
        limits.check_shape(self.text.name, sum(map(len, self.lines)), self.width)

    def finish(self) -> tuple[list[Any], NDArray[np.integer]]:
        table = pa.concat_tables(self.tables or [self.schema.empty_table()])
        if self.overlong and _is_blank(table.column(self.named - 1)).any():
            # Where the last cell can be empty, one more delimiter may be one inside a cell.
            raise HeldoutError(self._ragged(self.overlong.line, len(self.overlong.cells), self.width))
        return table.columns, np.concatenate(self.lines or [np.empty(0, np.int32)])

    def _split_regular(self, block: str, first: int) -> tuple[Any, NDArray[np.integer]] | None:
        """Split a block in which each line that is not empty is one whole row."""
        from pyarrow import csv

        if not self.delimiter.isascii():
            return None
        if '"' in block and (f'{self.delimiter} "' in block or re.search(r'  "|\n "|^ "', block)):
            return None  # Arrow does not see a quote after a space as one.
        if self.delimiter == " " and ("  " in block or "\n " in block or block[0] == " "):
            return None
        data = block.encode()
        try:
            table = csv.read_csv(
                pa.BufferReader(data),
                csv.ReadOptions(column_names=self.schema.names, use_threads=False, block_size=len(data) + 1),
                csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=True),
                csv.ConvertOptions(column_types=self.schema, check_utf8=False),
            )
        except pa.ArrowInvalid:
            return None
        ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
        lines = first + np.flatnonzero(np.diff(ends, prepend=-1) > 1)
        if len(lines) != table.num_rows or (len(lines) and "\n" in table.column(self.width - 1)[-1].as_py()):
            return None
        return table, lines

    def _split_irregular(self, block: str, first: int) -> tuple[Any, NDArray[np.integer]]:
        rows, lines, left = [], [], len(block)
        # The last row may go on past the block, inside quotes.
        source = itertools.chain(io.StringIO(block), self.text.lines())
        for row, raw in split_rows(source, self.delimiter, self.text.name, first):
            if "".join(row.cells).strip(PADDING):
                rows.append(row.cells if len(row.cells) == self.width else self._fitted(row))
                lines.append(row.line)
                if raw.count("\n") > 1:
                    note = (
                        f"Some rows run over several lines, inside quotes; the first is on line {row.line}."
                    )
                    self.notes.setdefault("breaks", note)
            if (left := left - len(raw)) <= 0:
                break
        columns = [pa.array(column, pa.string()) for column in zip(*rows, strict=True)]
        table = pa.Table.from_arrays(columns, schema=self.schema) if rows else self.schema.empty_table()
        return table, np.array(lines, dtype=np.int64)

    def _fitted(self, row: Row) -> list[str]:
        count, filled = len(row.cells), _named(row)
        if filled > self.width:
            raise HeldoutError(self._ragged(row.line, count, self.width))
        if count > self.width:
            self.overlong = self.overlong or row
        elif filled < self.named:
            self.short[row.line] = self._ragged(row.line, count, self.width)
            if len(self.short) > MOST_SHORT_ROWS:
                raise HeldoutError(next(iter(self.short.values())))
        return (row.cells + [""] * self.width)[: self.width]

    def _ragged(self, line: int, count: int, expected: int) -> str:
        remedy = (
            "Put quotes around any cell that holds the delimiter, and give every column a name"
            if count > expected
            else "Give it a delimiter for each empty cell, and check that the file is not cut short"
        )
        return (
            f"{self.text.name}, line {line}: this row has {count} cells where {expected} are expected, with "
            f"the delimiter {NAMES.get(self.delimiter, self.delimiter)} and the column names on line "
            f"{self.header.line}. {remedy}. If either is wrong, set delimiter or header_line under source."
        )
