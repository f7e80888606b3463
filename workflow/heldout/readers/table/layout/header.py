"""Which of the first rows holds the column names."""

import re
import statistics
from collections.abc import Set
from dataclasses import dataclass

from heldout.config.source import TableFormat
from heldout.errors import HeldoutError
from heldout.readers.table.cells import GAPS, PADDING, quoted
from heldout.readers.table.grid import Row
from heldout.readers.table.types.dates import is_date
from heldout.readers.table.types.numerals import is_numeral

ROWS_EXAMINED = 200
MOST_ROWS_ABOVE = 30
COLUMNS_EXAMINED = 50
# Minitab and GenStat write a missing value so. It is asked about in its column, and is never a name.
ASTERISK = "*"
SURVEY_WORDS = {"Response", "Open-Ended Response"}


@dataclass
class Header:
    row: Row
    last_line: int
    """The line after which the data start."""
    notes: list[tuple[str | None, str]]


def is_value(cell: str) -> bool:
    text = cell.strip(PADDING)
    return is_numeral(text) or is_date(text)


def find_header(rows: list[Row], file: str, word: str, saved_as: TableFormat, missing: Set[str]) -> Header:
    """Find the names among the first rows that are not empty. `word` is what this file calls a line."""
    if not rows:
        raise HeldoutError(f"{file} is empty. Check that it was saved or downloaded completely.")
    given = saved_as.header_line
    start = saved_as.data_line
    gaps = GAPS | missing
    survey = next((index for index in range(1, min(len(rows), 4)) if _is_below_questions(rows, index)), 0)
    if given is not None:
        index = next((index for index, row in enumerate(rows) if row.line == given), -1)
        if index < 0:
            raise HeldoutError(f"{file}: header_line is {given}, but that {word} holds no column names.")
    elif start is not None:
        index = survey - 1 if survey else _first_full(rows)
    else:
        index = survey - 1 if survey else _detect(rows, file, word, gaps)
    row = rows[index]
    below = rows[index + 1 :]
    header = Header(row, row.line + sum(cell.count("\n") for cell in row.cells) * (word == "line"), [])
    if index and given is None:
        header.notes.append(
            (None, f"The column names are on {word} {row.line}; the text above it was left out.")
        )
    if start is not None:
        _start_at(header, start, below, file, word)
    elif len(below) > 1 and (_is_names(below[0], gaps) or survey == index + 1):
        over_values = [cell for cell in _over_values(below[0], below[1:]) if cell]
        if over_values and _is_units(below[0]):
            header.last_line = below[0].line
            header.notes.append((None, f"The units on {word} {below[0].line} were left out."))
        elif survey == index + 1 or (given is None and _is_no_data(below, len(over_values), gaps)):
            data = below[2] if len(below) > 2 and _is_more_names(below[1], below[2:], gaps) else below[1]
            raise HeldoutError(
                f"{file}, {word} {below[0].line}: this holds text, such as "
                f"{quoted((over_values or below[0].filled)[0])}, unlike the rows below it. Under source, "
                f"write header_line: {below[0].line} if these are the column names, data_line: {data.line} "
                f"if they are units or questions to leave out, or data_line: {below[0].line} if they are "
                f"data."
            )
    return header


def _start_at(header: Header, start: int, below: list[Row], file: str, word: str) -> None:
    if start <= header.last_line:
        raise HeldoutError(
            f"{file}: data_line is {start}, but the column names are on {word} {header.row.line}. "
            "Give a later one, or set header_line."
        )
    header.last_line = start - 1
    if skipped := [row for row in below if row.line < start]:
        header.notes.append((None, f"The text between the column names and {word} {start} was left out."))
        # A survey names each box of a question below the question, which stands over the first alone.
        for place, cell in enumerate(skipped[0].cells[: len(header.row.cells)]):
            if not header.row.cells[place].strip(PADDING) and cell not in header.row.cells:
                header.row.cells[place] = cell


def heads_values(row: Row, below: list[Row], gaps: Set[str]) -> bool:
    """Tell whether the row has a name over each column of numbers or dates but that of row names."""
    over_values = _over_values(row, below)
    is_whole = bool(below) and len(row.cells) + 1 >= len(below[0].filled)
    return (
        is_whole and _is_names(row, gaps) and not _is_units(row) and any(over_values) and all(over_values[1:])
    )


def _is_units(row: Row) -> bool:
    return all(re.fullmatch(r"\(.*\)|\[.*\]|-", cell) for cell in row.filled)


def _is_more_names(row: Row, below: list[Row], gaps: Set[str]) -> bool:
    return _is_names(row, gaps) and any(_over_values(row, below))


def _is_below_questions(rows: list[Row], index: int) -> bool:
    """Tell whether this is the row that survey programs put below the questions."""
    row = rows[index]
    above = rows[index - 1]
    places = [place for place, cell in enumerate(row.cells) if cell.strip(PADDING) in SURVEY_WORDS]
    later = {
        other.cells[place] for other in rows[index + 1 :] for place in places if place < len(other.cells)
    }
    if not places or later & SURVEY_WORDS or len(above.filled) < 2 or any(map(is_value, above.filled)):
        return False
    # A column may well be named Response, but then the others have names too.
    is_names = len(set(row.filled)) == len(row.cells)
    is_below_question = all("".join(above.cells[place : place + 1]).strip(PADDING) for place in places)
    return is_below_question and not (is_names and len(above.filled) < len(row.cells))


def _is_no_data(rows: list[Row], over_values: int, gaps: Set[str]) -> bool:
    """Tell whether the first row is unlike the others in several columns, of numbers or of a few labels."""
    first, *others = rows
    if over_values > 1 or (over_values and _is_more_names(rows[1], rows[2:], gaps) and len(first.filled) > 2):
        return True
    alone = []
    for place, cell in enumerate(first.cells[:COLUMNS_EXAMINED]):
        column = [row.cells[place] for row in others if place < len(row.cells) and row.cells[place]]
        if any(map(is_value, column[:5])):
            continue
        if cell.strip(PADDING) and column and 4 * len(set(column)) <= len(column) and len(set(column)) <= 7:
            alone.append(cell not in column)
    return over_values + len(alone) > 1 and all(alone)


def _first_full(rows: list[Row]) -> int:
    widths = [len(row.filled) for row in rows]
    usual = statistics.median_high(widths[len(widths) // 2 :])
    # R and pandas leave the column of row names unnamed.
    return next(
        index
        for index, row in enumerate(rows)
        if 2 * widths[index] > usual or (len(row.cells) == usual == 2 and not row.cells[0])
    )


def _detect(rows: list[Row], file: str, word: str, gaps: Set[str]) -> int:
    widths = [len(row.filled) for row in rows]
    first = _first_full(rows)
    for index in range(first + 1, min(len(rows) - 1, first + MOST_ROWS_ABOVE)):
        row = rows[index]
        above = max(widths[first:index])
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
    has_gaps = any(cell in gaps or cell == ASTERISK for cell in cells if cell != "-")
    return not has_gaps and not any(map(is_value, cells))


def _over_values(row: Row, below: list[Row]) -> list[str]:
    """Return the cells of `row` that stand over a column of numbers or dates."""
    found = []
    for place, cell in enumerate(row.cells[:COLUMNS_EXAMINED]):
        column = [other.cells[place].strip(PADDING) for other in below[:20] if place < len(other.cells)]
        column = [text for text in column if text and text not in GAPS and text != ASTERISK]
        if 2 * sum(map(is_value, column)) > len(column):
            text = cell.strip(PADDING)
            found.append("" if text in GAPS else text)
    return found
