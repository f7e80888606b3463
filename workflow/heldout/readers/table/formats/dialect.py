"""The delimiter of a text file."""

import re
import statistics
from collections import Counter

from heldout.readers.table.cells import PADDING
from heldout.readers.table.formats.records import NO_DELIMITER, Dialect, rows_of
from heldout.readers.table.layout.header import ROWS_EXAMINED, is_value
from heldout.readers.table.types.dates import is_date

# In order of preference: commas turn up inside cells more often than the others do.
DELIMITERS = ("\t", ";", "|", ",")
GROUPED = r"\D{0,4}\d{1,3}( \d{3})*(\.\d+)?\D{0,4}"
# As R's write.table saves them.
R_NAMES = r'"[^"\n]*"( "[^"\n]*")+'
NAMES = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space", NO_DELIMITER: "none"}


def detect_delimiter(head: str, quote: str | None, comment: str | None) -> str:
    """Comments may hold any punctuation, so the lines that cannot be comments are asked first."""
    plain = re.sub(rf"(?m)^ *{re.escape(comment or '#')}.*\n", "", head)
    found = _most_even(plain, quote)
    if comment or plain == head:
        return found
    widths = [len(row.cells) for row in rows_of(plain.encode(), Dialect(found, quote))]
    return found if len(widths) > 1 and statistics.median_low(widths) > 1 else _most_even(head, quote)


def _most_even(head: str, quote: str | None) -> str:
    """Return the delimiter that gives the most rows of one width."""
    best = NO_DELIMITER
    most = 0
    lines = [line for line in head.split("\n", ROWS_EXAMINED)[:ROWS_EXAMINED] if line.strip()]
    commas = [line for line in lines[1:] if "," in line]
    if commas and all(map(is_value, commas)) and not re.search("[\t;|,]", lines[0]):
        return best  # Any commas are decimal marks.
    if lines and re.fullmatch(R_NAMES, lines[0]):
        return " "
    if not head.strip(PADDING + ","):
        return ","
    for delimiter in (mark for mark in DELIMITERS if mark in head):
        widths = [len(row.cells) for row in rows_of(head.encode(), Dialect(delimiter, quote))]
        agreeing = max(Counter(width for width in widths if width > 1).values(), default=0)
        if agreeing > most and (widths[0] > 1 or (agreeing > 1 and 4 * agreeing > len(widths))):
            best = delimiter
            most = agreeing
    is_grouped = all(is_date(line) or re.fullmatch(GROUPED, line.strip()) for line in lines[1:])
    if not most and not is_grouped:
        names, *rows = [row.filled for row in rows_of(head.encode(), Dialect(" ", quote))] or [[]]
        # R leaves its row names without a column name.
        lacking = (0, 1) if len(names) > 1 or lines[0].startswith('"') else (0,)
        is_even = len({*map(len, rows)}) == 1 and len(rows[0]) > 1 and len(rows[0]) - len(names) in lacking
        if is_even and (any(map(is_value, rows[0])) or any(map(is_value, rows[-1]))):
            return " "
    return best
