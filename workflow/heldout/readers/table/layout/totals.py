"""The rows at the foot of a table that are not data: remarks and totals."""

import math
import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from heldout.config.source import TableFormat
from heldout.errors import HeldoutError
from heldout.readers.table.cells import PADDING, among, quoted, trimmed
from heldout.readers.table.grid import Grid, Row
from heldout.readers.table.layout.header import is_value
from heldout.readers.table.types.numerals import is_numeral

MOST_REMARKS = 30
MOST_SUMMARIES = 4
TOTAL = re.compile(
    r"(?i)\W*(grand |sub-? ?)?(total[es]?|totaa?l|totaux|sum|summe|somme|suma|gesamt\w*|insgesamt|итого|всего"
    r"|合计|总计|合計|합계)\b"
)
AVERAGE = re.compile(r"(?i)(average|mean|mittelwert|moyenne):?$")
SETTINGS = "Under source, write totals_row: true to leave it out, or totals_row: false if it is data."


def set_aside(grid: Grid, saved_as: TableFormat) -> list[Row]:
    """Take remarks and totals off the end of the grid, and give back the totals."""
    rows: list[Row] = []
    if not grid.typed:
        _drop_remarks(grid)
        while saved_as.totals_row is not False and len(rows) < min(MOST_SUMMARIES, len(grid.lines) - 1):
            row = grid.row(-1 - len(rows))
            if not _is_labelled_summary(row, grid):
                break
            rows.append(row)
    if saved_as.totals_row and not rows:
        if len(grid.lines) == 1:
            raise HeldoutError(f"{grid.file} has no rows but its totals row. Remove totals_row from source.")
        rows = [Row(int(grid.lines[-1]), [])]
    if rows:
        grid.drop_last(len(rows), "totals row")
        grid.notes.append((None, f"The totals on {grid.line_word} {rows[-1].line} were left out."))
    for line, message in grid.short.items():
        if line <= grid.lines[-1]:
            raise HeldoutError(message)
    return rows


def confirm(summaries: list[Row], frame: pd.DataFrame, grid: Grid, saved_as: TableFormat) -> None:
    """Ask if a row that is called a total is not one, or if the last row is one without being called so."""
    if saved_as.totals_row is not None or grid.typed:
        return
    numbers = {name: column.to_numpy() for name, column in frame.items() if column.dtype.kind == "f"}
    if summaries:
        present = [column[~np.isnan(column)] for column in numbers.values()]
        has_total = not all(_is_average(row) for row in summaries)
        for row in summaries:
            if not (has_total and _adds_up(row, present)):
                raise HeldoutError(
                    f"{grid.file}, {grid.line_word} {row.line}: {quoted(row.filled[0])} looks like a totals "
                    f"row, but holds no sum of the rows above. {SETTINGS}"
                )
        return
    with np.errstate(all="ignore"):
        last = {name: column for name, column in numbers.items() if not np.isnan(column[-1])}
        addends = {
            name: int((np.abs(column[:-1]) > 0).sum())
            for name, column in last.items()
            if column[-1] and math.isclose(np.nansum(column[:-1]), column[-1], rel_tol=1e-6)
        }
    sums = [name for name, count in addends.items() if count >= 3]
    # A few small numbers add up to the next by chance; many positive ones do not.
    if any(addends[name] >= 10 and np.nanmin(last[name]) >= 0 for name in sums) or (
        2 * len(sums) > len(last) and _stands_out(frame)
    ):
        raise HeldoutError(
            f'{grid.file}, {grid.line_word} {grid.lines[-1]}: in column "{sums[0]}" the last row is the sum '
            f"of the rows above, so it may be a totals row. {SETTINGS}"
        )


def _is_average(row: Row) -> bool:
    return any(map(AVERAGE.match, row.filled))


def _adds_up(row: Row, columns: list[NDArray[np.float64]]) -> bool:
    summary = np.mean if _is_average(row) else np.sum
    with np.errstate(all="ignore"):
        targets = np.array([summary(column) for column in columns if column.any()])
        figures = (figure for cell in row.filled for figure in _readings(cell))
        # The figures may have been rounded for display.
        return any(np.isclose(targets, figure, rtol=0.002, atol=0).any() for figure in figures)


def _stands_out(frame: pd.DataFrame) -> bool:
    labels = [column for _, column in frame.items() if column.dtype == "category"]
    if not labels:
        return len(frame.columns) > 1
    return any((column == column.iloc[-1]).sum() <= 1 for column in labels)


def _drop_remarks(grid: Grid) -> None:
    """Text alone in its row is a remark if its line is short, or if an empty line sets it apart."""
    count = 0
    if sum(bool(name.strip(PADDING)) for name in grid.names) < 2:
        return
    all_short = True
    for back in range(1, min(MOST_REMARKS + 1, len(grid.lines))):
        row = grid.row(-back)
        is_short = row.line in grid.short
        if any(map(is_value, row.filled)) or (len(row.filled) > 1 and not is_short):
            break
        all_short = all_short and is_short and len(row.filled) == 1
        if all_short or row.line > grid.lines[-back - 1] + 1:
            count = back
    if count:
        first = grid.row(-count)
        grid.drop_last(count, "remark below the table")
        note = f"The text from {grid.line_word} {first.line} on ({quoted(first.filled[0])}) was left out."
        grid.notes.append((None, note))


def _is_labelled_summary(row: Row, grid: Grid) -> bool:
    for place, cell in enumerate(row.cells):
        text = cell.strip(PADDING)
        if text and not is_value(text):
            is_summary = TOTAL.match(text) or AVERAGE.match(text)
            # A label that other rows have too is one of the data's labels.
            return bool(is_summary) and among(trimmed(grid.columns[place]), [text]).sum() == 1
    return False


def _readings(cell: str) -> list[float]:
    """Return what a cell may be worth, with either decimal mark."""
    readings = []
    for decimal in ".," if is_numeral(cell) else "":
        digits = re.sub(f"[^0-9{decimal}]", "", cell).replace(decimal, ".").strip(".")
        if digits and digits.count(".") < 2:
            size = float(digits) / (100 if "%" in cell else 1)
            readings.append(-size if re.search("[-−–(]", cell) else size)
    return [reading for reading in readings if math.isfinite(reading)]
