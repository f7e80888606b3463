"""An xlsx sheet. Unlike calamine, openpyxl tells 00501 from 501, and an uncalculated formula from a gap."""

import io
import re
import warnings
from collections.abc import Iterator
from typing import Any

from heldout.readers.table import limits
from heldout.readers.table.sheet import LAST_ROW, Sheet, choose_sheet

UNSAVED = (
    "holds a formula whose result was never saved. Open the workbook in a spreadsheet program, "
    "let it calculate, and save it."
)


def read_xlsx(content: bytes, name: str, wanted: str | None) -> Sheet:
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # They are about styles and extensions.
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
        is_visible = {one.title: one.sheet_state == "visible" for one in book.worksheets}
        title = choose_sheet(name, is_visible, lambda one: next(_cells(book[one]), None) is not None, wanted)
        sheet, source = Sheet(name, title), book[title]
        _read_values(source, sheet)
        has_formulas, merged = _scan(source)
        if has_formulas:
            formulas = openpyxl.load_workbook(io.BytesIO(content), read_only=True, keep_links=False)[title]
            _find_unsaved(sheet, source, formulas, bool(book.calculation and book.calculation.fullCalcOnLoad))
    for left, top, _, bottom in map(openpyxl.utils.range_boundaries, merged):
        sheet.fill_down(left - 1, top, bottom)
    return sheet


def _cells(source: Any) -> Iterator[Any]:
    # Some programs record the wrong extent, and openpyxl would stop there.
    source.reset_dimensions()
    for number, row in enumerate(source.iter_rows()):
        if number >= LAST_ROW:
            raise ValueError("it has more rows than a sheet can")
        yield from (cell for cell in row if cell.value is not None or cell.data_type == "str")


def _read_values(source: Any, sheet: Sheet) -> None:
    for cell in _cells(source):
        value, place = cell.value, cell.column - 1
        if type(value) in (int, float) and (shown := cell.number_format) != "General":
            if "%" in re.sub(r'"[^"]*"|\\.', "", shown):
                sheet.percent.add(place)
            elif re.fullmatch("00+", shown) and isinstance(value, int):
                value = str(value).zfill(len(shown))
        sheet.put(cell.row, place, value)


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
