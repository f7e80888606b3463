"""One sheet of a workbook, as a grid of text that remembers which cells were numbers or dates."""

import datetime
import io
import re
import zipfile
from collections.abc import Set
from typing import Any

import numpy as np
import pyarrow as pa

from heldout.config.source import TableFormat
from heldout.errors import HeldoutError
from heldout.readers.table import limits
from heldout.readers.table.cells import IN_SECONDS, tidy
from heldout.readers.table.formats.sheet import Sheet, choose_sheet
from heldout.readers.table.formats.unpack import damage_reported
from heldout.readers.table.formats.xlsx import UNSAVED, Details, Xlsx
from heldout.readers.table.grid import Grid, Row
from heldout.readers.table.layout.header import ROWS_EXAMINED, find_header

WORKBOOKS = ("xlsx", "xls", "ods")
ODS_MERGES = "In an ods file, a cell that is merged over several rows is read in the first alone."


def read_workbook(content: bytes, name: str, kind: str, saved_as: TableFormat, missing: Set[str]) -> Grid:
    with damage_reported(name, kind):
        sheet = _read_sheet(content, name, kind, saved_as.sheet)
    grid = _as_grid(sheet, saved_as, missing)
    if kind == "ods" and re.search(
        rb'rows-spanned="(?!1")', zipfile.ZipFile(io.BytesIO(content)).read("content.xml")
    ):
        grid.notes.append((None, ODS_MERGES))
    return grid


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
        xlsx = Xlsx(content)
        index_of = book.sheet_names.index
        title = choose_sheet(name, is_visible, lambda title: xlsx.has_data(index_of(title)), wanted)
        details = xlsx.details(index_of(title))
    else:
        title = choose_sheet(name, is_visible, lambda title: book.get_sheet_by_name(title).height > 0, wanted)
        bottom, right = book.get_sheet_by_name(title).end or (0, 0)
        details = Details(bottom + 1, right + 1)
    sheet = Sheet(name, title, percent=details.percent)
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
        column = tidy(header.row.cells[place]) or None
        if place in sheet.percent:
            grid.notes.append((column, "Percentages were read as fractions: 12% is 0.12."))
        if place in sheet.durations:
            grid.notes.append((column, IN_SECONDS))
        if place in sheet.filled_down:
            grid.notes.append((column, "A cell that is merged over several rows was read in each of them."))
    for row, place, problem in sorted(sheet.problems):
        if row >= header.row.line:
            grid.problems.setdefault(place, (row, problem))
    return grid
