"""Delimited text: its dialect, its column names, and the rows below them."""

import itertools
import re
import statistics
from collections.abc import Set
from dataclasses import replace

import pyarrow as pa

from heldout.config.source import TableFormat
from heldout.errors import HeldoutError
from heldout.readers.table import limits
from heldout.readers.table.cells import GAPS, matches
from heldout.readers.table.formats.body import Body, named_cells
from heldout.readers.table.formats.dialect import NAMES, R_NAMES, detect_delimiter
from heldout.readers.table.formats.records import Dialect, has_line_over, refuse_open_quote, regular, rows_of
from heldout.readers.table.grid import ROW_NAME, Grid, Row
from heldout.readers.table.layout.header import ROWS_EXAMINED, find_header, heads_values, is_value

HEAD_SIZE = limits.MIB


def read_delimited(data: bytes, name: str, saved_as: TableFormat, missing: Set[str]) -> Grid:
    if has_line_over(data, limits.LONGEST_LINE):
        raise HeldoutError(
            f"{name} has a line longer than the limit of {limits.LONGEST_LINE:,} characters. "
            "Check that it is a table, with one row a line."
        )
    if not saved_as.quote and re.match(f"{R_NAMES}\n".encode(), data):
        data = data.replace(b'\\"', b'""')  # R puts a backslash before a quote in a cell.
    hint = re.match(rb'(?i)"?sep=([^\n]{1,4}?)"?[,;\t]*\n', data)
    first = saved_as.header_line or (2 if hint else 1)
    start = _after_lines(data, 0, first - 1)
    if saved_as.header_line and start == len(data):
        lines = data.count(b"\n")
        raise HeldoutError(f"{name}: header_line is {first}, but there are only {lines} lines.")
    head = _head(data, start, saved_as)
    try:
        dialect = _dialect(head.decode(), name, saved_as, hint[1].decode(errors="replace") if hint else None)
        rows, dialect = _first_rows(head, dialect, first, saved_as)
    except pa.ArrowInvalid:
        raise HeldoutError(
            f"{name} has a row of more cells than the limit of {limits.MOST_COLUMNS:,}, or rows of every "
            "length. Check that it is a table, and save only the columns you need."
        ) from None
    try:
        header = find_header(rows, name, "line", saved_as, missing)
    except HeldoutError:
        # What follows an open quote is no longer rows.
        refuse_open_quote(name, regular(data[start:], dialect), dialect, first)
        raise
    below = [row for row in rows if row.line > header.last_line]
    usual = statistics.mode([len(row.cells) for row in below or [header.row]])
    if has_row_names := _has_row_names(header.row, below, head, dialect, saved_as):
        header.row.cells.insert(0, ROW_NAME)
        header.notes.append((None, f'The first cell of each row has no name, and was read as "{ROW_NAME}".'))
        if dialect.delimiter == "\t" and not saved_as.quote and head.startswith(b'"'):
            data = data.replace(b'\\"', b'""')  # As above, now that the file is known to be R's.
    body = Body(name, dialect, header.row, max(usual, named_cells(header.row.cells)), saved_as)
    grid = body.read(data, _after_lines(data, start, header.last_line - first + 1), header.last_line + 1)
    grid.detected = {
        "delimiter": NAMES.get(dialect.delimiter, dialect.delimiter),
        "header line": str(header.row.line),
    }
    grid.notes[:0] = header.notes
    if data.startswith(b"#") and not saved_as.comment and header.row.line > 1:
        _note_hashes(grid)
    grid.has_row_names = has_row_names
    return grid


def _note_hashes(grid: Grid) -> None:
    """Below comments, a whole row that starts with # may have been commented out."""
    if (hashed := matches(grid.columns[0], "^#")).any():
        note = f"Rows that start with #, as line {grid.lines[hashed.argmax()]} does, were read as data."
        grid.notes.append((None, f'{note} To leave them out, write comment: "#" under source.'))


def _after_lines(data: bytes, start: int, count: int) -> int:
    for _ in range(min(count, len(data))):
        start = data.find(b"\n", start) + 1 or len(data)
    return start


def _head(data: bytes, start: int, saved_as: TableFormat) -> bytes:
    """Return any comments and the first lines that hold something, fewer of them where they are long."""
    mark = re.escape(saved_as.comment or "#").encode()
    more = saved_as.data_line or 0
    comments = re.compile(rb"(?: *%b[^\n]*\n|\n)*+" % mark).match(data, start, start + HEAD_SIZE)
    end = comments.end() if comments else start
    lines = re.compile(rb"[^\s,;|][^\n]*\n").finditer(data, end)
    for count, found in enumerate(itertools.islice(lines, ROWS_EXAMINED + more), 1):
        end = found.end()
        if end - start > HEAD_SIZE and count > 5 + more:
            break
    return data[start:end]


def _dialect(head: str, name: str, saved_as: TableFormat, hint: str | None) -> Dialect:
    quote = None if saved_as.quote == "none" else saved_as.quote or '"'
    delimiter = saved_as.delimiter or hint or detect_delimiter(head, quote, saved_as.comment)
    if len(delimiter) > 1 or delimiter in (quote, saved_as.comment, "\r", "\n", "\x00"):
        raise HeldoutError(f'{name}: {delimiter!r} cannot be a delimiter. Write one like delimiter: ";".')
    return Dialect(delimiter, quote, saved_as.comment)


def _first_rows(
    head: bytes, dialect: Dialect, first: int, saved_as: TableFormat
) -> tuple[list[Row], Dialect]:
    """Lines that start with # are comments if a table follows. If only data does, the last has names."""
    mark = (dialect.comment or "#").encode()
    above = list(
        itertools.takewhile(lambda line: line.strip()[: len(mark)] in (mark, b""), head.split(b"\n"))
    )
    comments = [(first + index, line) for index, line in enumerate(above) if line.strip()]
    if not comments or (saved_as.header_line and not dialect.comment and dialect.delimiter != " "):
        return rows_of(head, dialect, first), dialect
    # Further down, a cell such as #12 is data.
    commented = replace(dialect, comment=dialect.comment or "# ")
    rows = rows_of(head[_after_lines(head, 0, len(above)) :], commented, first + len(above))
    if rows and not saved_as.header_line and heads_values(rows[0], rows[1:], GAPS):
        # Between commas, a later row may well start with a #.
        return rows, commented if dialect.delimiter == " " else dialect
    if rows and (dialect.comment or dialect.delimiter == " ") and any(map(is_value, rows[0].filled)):
        line, text = comments[0 if saved_as.header_line else -1]
        text = text.strip().removeprefix(mark if dialect.comment else b"# ").strip()
        names = rows_of(text + b"\n", replace(dialect, comment=None), line)
        if names and len(names[0].filled) == len(rows[0].cells) - (rows[0].cells[-1] == ""):
            return [*names, *rows], commented
    return rows_of(head, dialect, first), dialect


def _has_row_names(
    names: Row, below: list[Row], head: bytes, dialect: Dialect, saved_as: TableFormat
) -> bool:
    """Tell whether rows have names, as R's write.table saves them. A missing last name looks alike."""
    if saved_as.row_names is not None or not below:
        return bool(saved_as.row_names)
    firsts = [row.cells[0] for row in below]
    if len(set(firsts)) < len(firsts) or not names.cells[0]:
        return False
    if statistics.mode(named_cells(row.cells) for row in below) != len(names.cells) + 1:
        return False
    is_quoted = all(line.startswith(b'"') for line in head.splitlines()[:3])
    are_counted = firsts == [str(number) for number in range(1, len(firsts) + 1)]
    return is_quoted or (are_counted and dialect.delimiter != "," and len(firsts) > 2)
