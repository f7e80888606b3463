"""One sheet of an xlsx workbook, as a grid of text that remembers which cells were numbers or dates."""

import datetime
import re
import warnings
from collections.abc import Iterator, Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from heldout.config.source import TableFormat
from heldout.errors import HeldoutError, suggest
from heldout.readers.table import limits
from heldout.readers.table.cells import PADDING, tidy
from heldout.readers.table.grid import Grid, Row
from heldout.readers.table.header import ROWS_EXAMINED, find_header
from heldout.readers.table.unpack import damage_reported

LAST_ROW = 2**20
UNSAVED = (
    "holds a formula whose result was never saved. Open the workbook in a spreadsheet program, "
    "let it calculate, and save it."
)
MERGED = "holds one number in a cell that is merged over several rows. Unmerge it, and fill in each row."


@dataclass
class Sheet:
    rows: dict[int, dict[int, Any]] = field(default_factory=dict)
    """The values of the cells that are not empty, by row (from 1) and column (from 0)."""
    problems: list[tuple[int, int, str]] = field(default_factory=list)
    percent: set[int] = field(default_factory=set)
    filled_down: set[int] = field(default_factory=set)


def read_workbook(path: Path, name: str, saved_as: TableFormat, missing: Set[str]) -> Grid:
    import openpyxl

    with damage_reported(name, "xlsx"), path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are about styles and extensions.
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        source = _choose(book, name, saved_as.sheet)
        name = f'{name}, sheet "{source.title}"'
        sheet = _read_values(source, name)
        has_formulas, merged = _scan(source)
        if has_formulas:
            formulas = openpyxl.load_workbook(file, read_only=True, keep_links=False)[source.title]
            _find_unsaved(sheet, source, formulas, bool(book.calculation and book.calculation.fullCalcOnLoad))
        for reference in merged:
            _fill_down(sheet, *openpyxl.utils.range_boundaries(reference))
    grid = _as_grid(sheet, name, saved_as.header_line, missing)
    grid.detected = {"format": "xlsx", "sheet": source.title} | grid.detected
    return grid


def _cells(source: Any) -> Iterator[Any]:
    # Some programs record the wrong extent, and openpyxl would stop there.
    source.reset_dimensions()
    for number, row in enumerate(source.iter_rows()):
        if number >= LAST_ROW:
            raise ValueError("it has more rows than a sheet can")
        yield from (cell for cell in row if cell.value is not None or cell.data_type == "str")


def _choose(book: Any, name: str, wanted: str | None) -> Any:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if wanted is not None:
        for title, sheet in sheets.items():
            if tidy(title).casefold() == tidy(wanted).casefold():
                return sheet
        raise HeldoutError(f'{name} has no sheet "{wanted}". {suggest(wanted, sheets)}')
    used = [sheet for sheet in sheets.values() if next(_cells(sheet), None) is not None]
    used = [sheet for sheet in used if sheet.sheet_state == "visible"] or used
    if not used:
        raise HeldoutError(f"{name} is empty: none of its sheets holds a value.")
    if len(used) > 1:
        titles = ", ".join(f'"{sheet.title}"' for sheet in used)
        raise HeldoutError(
            f"{name} has several sheets with data: {titles}. Name one under source, as in "
            f'sheet: "{used[0].title}".'
        )
    return used[0]


def _read_values(source: Any, name: str) -> Sheet:
    sheet, width = Sheet(), 0
    for cell in _cells(source):
        value, place = cell.value, cell.column - 1
        if value is None or (isinstance(value, str) and not value.strip(PADDING)):
            continue
        if type(value) in (int, float) and (shown := cell.number_format) != "General":
            if "%" in re.sub(r'"[^"]*"|\\.', "", shown):
                sheet.percent.add(place)
            elif re.fullmatch("00+", shown) and isinstance(value, int):
                value = str(value).zfill(len(shown))
        if cell.row not in sheet.rows or place >= width:
            width = max(width, place + 1)
            limits.check_shape(name, len(sheet.rows) + 1, width, limits.MOST_SHEET_CELLS)
        sheet.rows.setdefault(cell.row, {})[place] = value
    return sheet


def _scan(source: Any) -> tuple[bool, set[str]]:
    """Whether there are formulas, and the merged ranges. In its fast mode openpyxl tells neither."""
    has_formulas, merged, window = False, set(), b""
    with source._get_source() as xml:
        while block := xml.read(limits.MIB):
            window = window[-100:] + block
            has_formulas = has_formulas or bool(re.search(rb"[<:]f[ />]", window))
            merged.update(re.findall(rb"mergeCell\s+ref=.([A-Z]+\d+:[A-Z]+\d+)[\"']", window))
    return has_formulas, {reference.decode() for reference in merged}


def _find_unsaved(sheet: Sheet, values: Any, formulas: Any, wants_calculation: bool) -> None:
    places = [(cell.row, cell.column - 1) for cell in _cells(formulas) if cell.data_type == "f"]
    results = {(row, place): sheet.rows.get(row, {}).get(place) for row, place in places}
    # Programs that cannot calculate save either no result, or 0 for every formula.
    if not (wants_calculation and all(result == 0 for result in results.values())):
        places = [place for place, result in results.items() if result is None]
        if places:
            empty_text = {(cell.row, cell.column - 1) for cell in _cells(values)}
            places = [place for place in places if place not in empty_text]
    for row, place in places:
        sheet.rows.setdefault(row, {})[place] = "#N/A"
        sheet.problems.append((row, place, UNSAVED))


def _fill_down(sheet: Sheet, left: int, top: int, _right: int, bottom: int) -> None:
    """A label that is merged over several rows belongs to each. A number may be their sum."""
    place = left - 1
    value = sheet.rows.get(top, {}).get(place)
    for row in range(top + 1, min(bottom, LAST_ROW) + 1):
        if value is None or row not in sheet.rows:
            continue
        if type(value) in (int, float):
            sheet.problems.append((top, place, MERGED))
            return
        sheet.rows[row][place] = value
        sheet.filled_down.add(place)


def _as_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return "" if value is None else str(value)


def _as_grid(sheet: Sheet, name: str, given: int | None, missing: Set[str]) -> Grid:
    numbers = sorted(number for number in sheet.rows if number >= (given or 0))
    places = range(max((max(sheet.rows[number]) + 1 for number in numbers), default=0))
    head = [
        Row(number, [_as_text(sheet.rows[number].get(place)) for place in places])
        for number in numbers[:ROWS_EXAMINED]
    ]
    header = find_header(head, name, "row", given, missing)
    lines = np.array([number for number in numbers if number > header.last_line], dtype=np.int32)
    detected = {"header line": str(header.row.line)}
    grid = Grid(name, header.row.cells, [], lines, detected, header.notes, line_word="row")
    rows = [sheet.rows[number] for number in lines.tolist()]
    stored_types = (int, float, datetime.datetime, datetime.date)
    for place in places:
        values = [row.get(place) for row in rows]
        grid.columns.append(pa.array([_as_text(value) for value in values], pa.string()))
        grid.stored.append(np.array([type(value) in stored_types for value in values], dtype=bool))
        column = tidy(header.row.cells[place]) or None
        if place in sheet.percent:
            grid.notes.append((column, "Percentages were read as fractions: 12% is 0.12."))
        if place in sheet.filled_down:
            grid.notes.append((column, "A cell that is merged over several rows was read in each of them."))
    for row, place, problem in sorted(sheet.problems):
        if row >= header.row.line:
            grid.problems.setdefault(place, (row, problem))
    return grid
