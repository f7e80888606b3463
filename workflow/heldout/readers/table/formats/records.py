"""Delimited text as records of cells. Arrow does all the splitting."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv

from heldout.errors import HeldoutError
from heldout.readers.table import limits
from heldout.readers.table.grid import Row

# ASCII's unit separator, which text does not hold: the delimiter of a file with one column.
NO_DELIMITER = "\x1f"
MOST_WIDTHS = 200


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str | None = '"'
    comment: str | None = None

    @property
    def separator(self) -> str:
        """Return the character at which Arrow splits, which must be one byte."""
        return self.delimiter if self.delimiter.isascii() else NO_DELIMITER

    def quotes(self, data: bytes, start: int = 0) -> bool:
        return self.quote is not None and data.find(self.quote.encode(), start) >= 0

    def pattern(self, template: str) -> re.Pattern[bytes]:
        """Compile a template that has D for the separator, Q for the quote and C for the comment mark."""
        marks = {"D": self.separator, "Q": self.quote or "", "C": self.comment or ""}
        return re.compile(re.sub("[DQC]", lambda found: re.escape(marks[found[0]]), template).encode())


class Records(NamedTuple):
    """The records that have one number of cells."""

    table: Any
    lines: NDArray[np.integer]


def unwanted_text(data: bytes, dialect: Dialect, start: int = 0) -> list[str]:
    """Return patterns for what Arrow cannot skip: comments, and spaces that align or precede a quote."""
    patterns = [r"(?<![^\n]) *C[^\n]*"] if dialect.comment else []
    if dialect.delimiter == " " and (b"  " in data or b"\n " in data or data[:1] == b" "):
        patterns.append(r"(?<![^ \n]) +")
    if dialect.quotes(data, start) and data.find(f" {dialect.quote}".encode(), start) >= 0:
        padded = (f"{before} {dialect.quote}".encode() for before in (" ", "\n", dialect.separator))
        if data[:1] == b" " or any(text in data for text in padded):
            patterns.append(r"(?<![^D\n]) +(?=Q)")
    return patterns


def regular(data: bytes, dialect: Dialect) -> bytes:
    if dialect.separator != dialect.delimiter:
        data = data.replace(dialect.delimiter.encode(), dialect.separator.encode())
    if not (patterns := unwanted_text(data, dialect)):
        return data
    # A quoted cell is matched whole, so that nothing inside it is.
    kept = r"(?<![^D \n])(Q(?:[^Q]++|QQ)*+Q)(?= *[D\n])" if dialect.quotes(data) else "(?!)()"
    return dialect.pattern("|".join([*patterns, kept])).sub(rb"\1", data)


def refuse_open_quote(file: str, data: bytes, dialect: Dialect, first_line: int) -> None:
    """Refuse a stray quote, which Arrow would let swallow the rows that follow it."""
    if not dialect.quote:
        return
    cell = r"(?>Q(?:[^Q\n]++|QQ)*+Q[^D\n]*|Q(?:[^Q]++|QQ)*+Q *(?=[D\n])|(?!Q)[^D\n]*)"
    found = dialect.pattern(rf"(?:{cell}[D\n])*+").match(data)
    if found and found.end() < len(data):
        line = first_line + data.count(b"\n", 0, found.end())
        raise HeldoutError(
            f"{file}, line {line}: a quote opens a cell and is not closed at its end. If the quotes in this "
            "file are only text, write quote: none under source. Otherwise close it or remove it; inside a "
            'quoted cell, write a quote twice ("").'
        )


def has_line_over(data: bytes, length: int) -> bool:
    """Look for a long line at every half length, so a line a little over the length may pass."""
    return any(data.find(b"\n", start, start + length) < 0 for start in range(0, len(data), length // 2))


def count_lines(data: bytes, start: int = 0) -> int:
    """Count the line feeds, several times faster than bytes.count does."""
    codes = np.frombuffer(data, np.uint8)
    blocks = (codes[place : place + 2**16] for place in range(start, len(data), 2**16))
    return sum(int(np.count_nonzero(block == ord("\n"))) for block in blocks)


def _parse(data: bytes, dialect: Dialect, width: int, others: list[Any], start: int = 0) -> Any:
    def set_aside(row: Any) -> str:
        others.append(row)
        return "skip"

    schema = pa.schema([(str(place), pa.string()) for place in range(width)])
    if start == len(data):
        return schema.empty_table()
    is_quoted = dialect.quotes(data, start)
    # A record must fit in a block. Small blocks are quicker, but the memory of very small ones is not freed.
    is_small = not is_quoted and width < 100 and not has_line_over(data, 4 * limits.MIB)
    block_size = 8 * limits.MIB if is_small else 2 * limits.LONGEST_LINE
    return csv.read_csv(
        pa.BufferReader(pa.py_buffer(data).slice(start)),
        # With threads, Arrow does not number the rows that it sets aside.
        csv.ReadOptions(column_names=schema.names, use_threads=False, block_size=block_size),
        csv.ParseOptions(
            delimiter=dialect.separator,
            quote_char=dialect.quote or False,
            newlines_in_values=is_quoted,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        csv.ConvertOptions(column_types=schema, check_utf8=False),
    )


def split(data: bytes, dialect: Dialect, width: int, first_line: int, start: int = 0) -> list[Records]:
    """Return the records of `width` cells, empty lines among them, and then those of each other width."""
    others: list[Any] = []
    table = _parse(data, dialect, width, others, start)
    count = table.num_rows + len(others)
    is_usual = np.ones(count, bool)
    is_usual[[row.number - 1 for row in others]] = False
    lines = np.arange(first_line, first_line + count, dtype=np.int32)
    if dialect.quotes(data, start) and count < count_lines(data, start):
        breaks = np.zeros(count, np.int32)
        breaks[is_usual] = sum(np.asarray(pc.count_substring(column, "\n")) for column in table.columns)
        breaks[~is_usual] = [row.text.count("\n") for row in others]
        lines[1:] += np.cumsum(breaks[:-1], dtype=np.int32)
    by_width = defaultdict(list)
    for row in others:
        by_width[row.actual_columns].append(row)
    if len(by_width) > MOST_WIDTHS or max(by_width, default=0) > limits.MOST_COLUMNS:
        raise pa.ArrowInvalid("too many widths or cells")
    parts = [Records(table, lines[is_usual] if others else lines)]
    for cells, rows in by_width.items():
        text = "".join(f"{row.text}\n" for row in rows).encode()
        parts.append(Records(_parse(text, dialect, cells, []), lines[[row.number - 1 for row in rows]]))
    return parts


def rows_of(head: bytes, dialect: Dialect, first_line: int = 1) -> list[Row]:
    """Return the rows that are not empty, of a text that is short."""
    rows = []
    for table, lines in split(regular(head, dialect), dialect, 1, first_line):
        cells = zip(*(column.to_pylist() for column in table.columns), strict=True)
        rows += [
            Row(int(line), [cell.replace(dialect.separator, dialect.delimiter) for cell in row])
            for line, row in zip(lines, cells, strict=True)
        ]
    return sorted(row for row in rows if "".join(row.cells).strip())
