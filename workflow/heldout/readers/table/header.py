"""Which of the first rows holds the column names."""

import re
import statistics
from collections.abc import Set
from dataclasses import dataclass

from heldout.errors import HeldoutError
from heldout.readers.table.cells import GAPS, PADDING, quoted
from heldout.readers.table.dates import is_date
from heldout.readers.table.grid import Row
from heldout.readers.table.numerals import is_numeral

ROWS_EXAMINED = 200
MOST_ROWS_ABOVE = 30
COLUMNS_EXAMINED = 50


@dataclass
class Header:
    row: Row
    last_line: int
    """The line after which the data start."""
    notes: list[tuple[str | None, str]]


def is_value(cell: str) -> bool:
    text = cell.strip(PADDING)
    return is_numeral(text) or is_date(text)


def find_header(rows: list[Row], file: str, word: str, given: int | None, missing: Set[str]) -> Header:
    """`rows` are the first that are not empty, and `word` is what this kind of file calls a line."""
    if not rows:
        raise HeldoutError(f"{file} is empty. Check that it was saved or downloaded completely.")
    if given is None:
        index = _detect(rows, file, word, GAPS | missing)
    else:
        index = next((index for index, row in enumerate(rows) if row.line == given), -1)
        if index < 0:
            raise HeldoutError(f"{file}: header_line is {given}, but that {word} holds no column names.")
    header = Header(rows[index], rows[index].line, [])
    if index and given is None:
        header.notes.append(
            (None, f"The column names are on {word} {header.row.line}; the text above it was left out.")
        )
    below = rows[index + 1 :]
    if len(below) > 1 and _is_names(below[0], GAPS | missing):
        over_values = [cell for cell in _over_values(below[0], below[1:]) if cell]
        if over_values and all(re.fullmatch(r"\(.*\)|\[.*\]|-", cell) for cell in below[0].filled):
            header.last_line = below[0].line
            header.notes.append((None, f"The units on {word} {below[0].line} were left out."))
        elif len(over_values) > 1 and given is None:
            raise HeldoutError(
                f"{file}, {word} {below[0].line}: there is text, such as {quoted(over_values[0])}, where the "
                f"rows below have numbers. If these are the column names, write header_line: {below[0].line} "
                f"under source. If they are units, remove the {word}, or put each in brackets. If they are "
                f"data, write header_line: {header.row.line}."
            )
    return header


def _detect(rows: list[Row], file: str, word: str, gaps: Set[str]) -> int:
    widths = [len(row.filled) for row in rows]
    usual = statistics.median_high(widths[len(widths) // 2 :])
    # R and pandas leave the column of row names unnamed.
    first = next(
        index
        for index, row in enumerate(rows)
        if 2 * widths[index] > usual or (len(row.cells) == usual == 2 and not row.cells[0])
    )
    for index in range(first + 1, min(len(rows) - 1, first + MOST_ROWS_ABOVE)):
        row, above = rows[index], max(widths[first:index])
        is_apart = row.line > rows[index - 1].line + 1
        outranks = widths[index] > above or all(re.match("#+ ", other.cells[0]) for other in rows[:index])
        if not (outranks or is_apart) or not _is_names(row, gaps):
            continue
        over_values = _over_values(row, rows[index + 1 :])
        if over_values and outranks:
            first = index
        elif over_values and all(over_values):
            raise HeldoutError(
                f"{file}: both {word} {rows[first].line} and {word} {row.line} look like column names. If "
                f"the table starts at the second, write header_line: {row.line} under source. If there are "
                "two tables, save each in its own file."
            )
    row = rows[first]
    over_values = _over_values(row, rows[first + 1 :])
    are_years = all(re.fullmatch(r"(19|20)\d\d", cell) for cell in over_values if cell)
    are_values = any(over_values) and all(is_value(cell) or not cell for cell in over_values)
    if all(map(is_value, row.filled)) or (are_values and not are_years):
        raise HeldoutError(
            f"{file}, {word} {row.line}: this looks like data ({', '.join(map(quoted, row.filled[:4]))}), "
            f"not column names. Add a {word} of names above it, or if these are the names, write "
            f"header_line: {row.line} under source."
        )
    return first


def _is_names(row: Row, gaps: Set[str]) -> bool:
    cells = row.filled[:COLUMNS_EXAMINED]
    return not any(map(is_value, cells)) and not any(cell in gaps for cell in cells if cell != "-")


def _over_values(row: Row, below: list[Row]) -> list[str]:
    """The cells of `row` that stand over a column of numbers or dates."""
    found = []
    for place, cell in enumerate(row.cells[:COLUMNS_EXAMINED]):
        column = [other.cells[place].strip(PADDING) for other in below[:20] if place < len(other.cells)]
        column = [text for text in column if text and text not in GAPS]
        if 2 * sum(map(is_value, column)) > len(column):
            text = cell.strip(PADDING)
            found.append("" if text in GAPS else text)
    return found
