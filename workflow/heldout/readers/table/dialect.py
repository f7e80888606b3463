"""The delimiter of a text file, and its rows as the csv module splits them."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from heldout.errors import HeldoutError
from heldout.readers.table import limits
from heldout.readers.table.cells import PADDING
from heldout.readers.table.dates import is_date
from heldout.readers.table.grid import Row
from heldout.readers.table.header import ROWS_EXAMINED, is_value

# In order of preference: commas turn up inside cells more often than the others do.
DELIMITERS = ("\t", ";", "|", ",")
# The delimiter of a file with one column: ASCII's unit separator, which text does not hold.
NO_DELIMITER = "\x1f"
GROUPED = r"\D{0,4}\d{1,3}( \d{3})*(\.\d+)?\D{0,4}"
NAMES = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space", NO_DELIMITER: "none"}


def detect_delimiter(head: str) -> str:
    """The delimiter that gives the most rows of one width."""
    best, most = NO_DELIMITER, 0
    lines = [line for line in head.split("\n", ROWS_EXAMINED)[:ROWS_EXAMINED] if line.strip()]
    commas = [line for line in lines[1:] if "," in line]
    if commas and all(map(is_value, commas)) and not re.search("[\t;|,]", lines[0]):
        return best  # Any commas are decimal marks.
    if not head.strip(PADDING + ","):
        return ","
    for delimiter in DELIMITERS:
        widths = [len(cells) for cells in _split(head, delimiter)]
        agreeing = max(Counter(width for width in widths if width > 1).values(), default=0)
        if agreeing > most and (widths[0] > 1 or (agreeing > 1 and 4 * agreeing > len(widths))):
            best, most = delimiter, agreeing
    is_grouped = all(is_date(line) or re.fullmatch(GROUPED, line.strip()) for line in lines[1:])
    if not most and not is_grouped:
        rows = [[cell for cell in cells if cell] for cells in _split(head, " ")]
        if len(rows) > 1 and len({*map(len, rows)}) == 1 and len(rows[0]) > 1 and any(map(is_value, rows[1])):
            return " "
    return best


def _split(head: str, delimiter: str) -> list[list[str]]:
    rows = (cells for cells in _reader(io.StringIO(head), delimiter) if any(map(str.strip, cells)))
    try:
        return list(itertools.islice(rows, ROWS_EXAMINED))
    except csv.Error:
        return []


def _reader(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.LONGEST_LINE))
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def split_rows(lines: Iterable[str], delimiter: str, file: str, line: int) -> Iterator[tuple[Row, str]]:
    """Each row, empty ones too, with its text. The first is on `line`."""
    taken: list[str] = []

    def recorded() -> Iterator[str]:
        for text in lines:
            taken.append(text)
            yield text

    mark = re.escape(delimiter)
    cell = rf'(?> *"(?:[^"]++|"")*+"{"" if delimiter == " " else " *"}|(?! *")[^{mark}\n]*)'
    well_quoted = re.compile(rf"{cell}(?:{mark}{cell})*+\n")
    try:
        for cells in _reader(recorded(), delimiter):
            text = "".join(taken)
            # The csv module lets a stray quote swallow the rows that follow it.
            if (len(taken) > 1 or (cells and cells[-1].endswith("\n"))) and not well_quoted.fullmatch(text):
                raise csv.Error
            yield Row(line, cells), text
            line += len(taken)
            taken.clear()
    except csv.Error:
        raise HeldoutError(
            f'{file}, line {line}: a quote (") opens a cell and is not closed at its end. '
            'Close it or remove it; inside a quoted cell, write a quote twice ("").'
        ) from None
