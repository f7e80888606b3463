"""One sheet of a workbook, as a grid of text that remembers which cells were numbers or dates."""

import datetime
import io
import re
import zipfile
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from heldout.config.source import TableFormat
from heldout.errors import HeldoutError, suggest
from heldout.readers.table import limits
from heldout.readers.table.cells import AS_FRACTIONS, IN_SECONDS, PADDING, tidy
from heldout.readers.table.formats.unpack import damage_reported
from heldout.readers.table.formats.xlsx import UNSAVED, Details, Xlsx
from heldout.readers.table.grid import Grid, Row
from heldout.readers.table.layout.header import ROWS_EXAMINED, find_header

WORKBOOKS = ("xlsx", "xls", "ods")
LAST_ROW = 2**20
ODS_MERGES = "In an ods file, a cell that is merged over several rows is read in the first alone."
FILLED_DOWN = "A cell that is merged over several rows was read in each of them."
MERGED = "holds one number in a cell that is merged over several rows. Unmerge it, and fill in each row."


@dataclass
class Sheet:
    name: str
    title: str
    rows: dict[int, dict[int, Any]] = field(default_factory=dict)
    """The values of the cells that are not empty, by row (from 1) and column (from 0)."""
    problems: list[tuple[int, int, str]] = field(default_factory=list)
    notes: set[tuple[int, str]] = field(default_factory=set)

    def put(self, row: int, place: int, value: Any) -> None:
        if isinstance(value, datetime.timedelta):
            value = value.total_seconds()
            self.notes.add((place, IN_SECONDS))
        if not isinstance(value, str) or value.strip(PADDING):
            self.rows.setdefault(row, {})[place] = value

    def fill_down(self, place: int, top: int, bottom: int) -> None:
        """Give each row a label that is merged over them. A merged number may be their sum."""
        value = self.rows.get(top, {}).get(place)
        for row in self.rows.keys() & range(top + 1, min(bottom, LAST_ROW) + 1):
            if type(value) in (int, float):
                self.problems.append((top, place, MERGED))
            elif value is not None:
                self.rows[row][place] = value
                self.notes.add((place, FILLED_DOWN))


def read_workbook(content: bytes, name: str, kind: str, saved_as: TableFormat, missing: Set[str]) -> Grid:
    with damage_reported(name, kind):
        sheet = _read_sheet(content, name, kind, saved_as.sheet)
    grid = _as_grid(sheet, saved_as, missing)
    xml = zipfile.ZipFile(io.BytesIO(content)).read("content.xml") if kind == "ods" else b""
    if re.search(rb'rows-spanned="(?!1")', xml):
        grid.notes.append((None, ODS_MERGES))
    return grid


def _choose_sheet(
    file: str, is_visible: Mapping[str, bool], has_data: Callable[[str], bool], wanted: str | None
) -> str:
    if wanted is not None:
        for title in is_visible:
            if tidy(title).casefold() == tidy(wanted).casefold():
                return title
        raise HeldoutError(f'{file} has no sheet "{wanted}". {suggest(wanted, is_visible)}')
    used = [title for title in is_visible if has_data(title)]
    used = [title for title in used if is_visible[title]] or used
    if not used:
        raise HeldoutError(f"{file} is empty: none of its sheets holds a value.")
    if len(used) > 1:
        titles = ", ".join(f'"{title}"' for title in used)
        raise HeldoutError(
            f'{file} has several sheets with data: {titles}. Name one under source, as in sheet: "{used[0]}".'
        )
    return used[0]


def _read_sheet(content: bytes, name: str, kind: str, wanted: str | None) -> Sheet:
    import python_calamine as calamine

    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
    except calamine.PasswordError:
        raise HeldoutError(f"{name} has a password. Save a copy without one.") from None
    is_visible = {
        about.name: about.visible == calamine.SheetVisibleEnum.Visible
        for about in book.sheets_metadata
        if about.typ == calamine.SheetTypeEnum.WorkSheet
    }
    if kind == "xlsx":
        xlsx = Xlsx(content, book.sheet_names)
        title = _choose_sheet(name, is_visible, xlsx.has_data, wanted)
        details = xlsx.details(title)
    else:
        sheet_named = book.get_sheet_by_name
        title = _choose_sheet(name, is_visible, lambda title: sheet_named(title).height > 0, wanted)
        bottom, right = sheet_named(title).end or (0, 0)
        details = Details(bottom + 1, right + 1)
    notes = {(place, AS_FRACTIONS) for place in details.percent}
    sheet = Sheet(f'{name}, sheet "{title}"', title, notes=notes)
    # calamine holds every cell up to the last one, empty or not.
    if details.height * details.width > limits.MOST_SHEET_CELLS:
        raise HeldoutError(
            f"{sheet.name} reaches row {details.height:,} and column {details.width:,}, which is past the "
            f"limit of {limits.MOST_SHEET_CELLS:,} cells. Delete any stray cells, or save it as CSV."
        )
    source = book.get_sheet_by_name(title)
    for row, values in enumerate(source.to_python(skip_empty_area=False), 1):
        for place, value in enumerate(values):
            if isinstance(value, datetime.time):
                value = details.early_dates.get((row, place), value)
            sheet.put(row, place, value)
    for (row, place), value in details.values.items():
        sheet.put(row, place, value)
    for row, place in details.unsaved:
        sheet.put(row, place, "#N/A")
        sheet.problems.append((row, place, UNSAVED))
    for (top, left), (bottom, _) in source.merged_cell_ranges or []:
        sheet.fill_down(left, top + 1, bottom + 1)
    return sheet


def _as_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return "" if value is None else str(value)


def _as_grid(sheet: Sheet, saved_as: TableFormat, missing: Set[str]) -> Grid:
    numbers = sorted(number for number in sheet.rows if number >= (saved_as.header_line or 0))
    places = range(max((max(sheet.rows[number]) + 1 for number in numbers), default=0))
    head = [
        Row(number, [_as_text(sheet.rows[number].get(place)) for place in places])
        for number in numbers[:ROWS_EXAMINED]
    ]
    header = find_header(head, sheet.name, "row", saved_as, missing)
    lines = np.array([number for number in numbers if number > header.last_line], dtype=np.int32)
    detected = {"sheet": sheet.title, "header line": str(header.row.line)}
    grid = Grid(sheet.name, header.row.cells, [], lines, detected, header.notes, line_word="row")
    rows = [sheet.rows[number] for number in lines.tolist()]
    stored_types = (int, float, datetime.datetime, datetime.date)
    for place in places:
        values = [row.get(place) for row in rows]
        grid.columns.append(pa.array([_as_text(value) for value in values], pa.string()))
        grid.stored.append(np.array([type(value) in stored_types for value in values], dtype=bool))
        notes = [note for note in (AS_FRACTIONS, IN_SECONDS, FILLED_DOWN) if (place, note) in sheet.notes]
        grid.notes += [(tidy(header.row.cells[place]) or None, note) for note in notes]
    for row, place, problem in sorted(sheet.problems):
        if row >= header.row.line:
            grid.problems.setdefault(place, (row, problem))
    return grid
