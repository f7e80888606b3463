"""From files to a typed table."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from heldout.config.source import Column, TableFormat
from heldout.errors import HeldoutError
from heldout.readers.raw import RawTable
from heldout.readers.table import limits
from heldout.readers.table.formats.delimited import read_delimited
from heldout.readers.table.formats.parquet import read_parquet
from heldout.readers.table.formats.programs import read_program_file
from heldout.readers.table.formats.rds import read_rds
from heldout.readers.table.formats.text import as_utf8
from heldout.readers.table.formats.unpack import unpack
from heldout.readers.table.formats.workbook import WORKBOOKS, read_workbook
from heldout.readers.table.grid import Grid
from heldout.readers.table.layout import stacking, totals
from heldout.readers.table.types.columns import type_columns

Columns = Mapping[str, Column]


def read_table(path: Path, saved_as: TableFormat, columns: Columns) -> RawTable:
    """Read one table. A problem of the whole file is raised; a problem of one column goes in `faults`."""
    with _failures_reported(str(path)):
        grid = _read_grid(path, saved_as, columns)
        require_rows(grid)
        summaries = totals.set_aside(grid, saved_as)
        table = type_columns(grid, saved_as, columns)
    totals.confirm(summaries, table.frame, grid, saved_as)
    return table


def read_stacked(paths: Sequence[Path], saved_as: TableFormat, columns: Columns) -> RawTable:
    """Read several files as one. Their cells are typed together, so one file's dates settle another's."""
    grids = []
    summaries = []
    for path in paths:
        with _failures_reported(str(path)):
            grids.append(_read_grid(path, saved_as, columns))
            summaries.append(totals.set_aside(grids[-1], saved_as) if len(grids[-1].lines) else [])
            limits.check_shape(stacking.NAME, sum(len(grid.lines) for grid in grids), len(grids[-1].names))
    with _failures_reported(stacking.NAME):
        stack = stacking.stack(grids, paths)
        require_rows(stack)
        table = type_columns(stack, saved_as, columns)
    start = 0
    for grid, rows in zip(grids, summaries, strict=True):
        if len(grid.lines):
            totals.confirm(rows, table.frame.iloc[start : start + len(grid.lines)], grid, saved_as)
        start += len(grid.lines)
    stacking.finish(table, grids, saved_as)
    return table


@contextmanager
def _failures_reported(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise HeldoutError(f"{name} cannot be read: {error.strerror or error}.") from None
    except (MemoryError, pa.ArrowCapacityError):
        raise HeldoutError(f"{name} does not fit in memory. Save only the columns you need.") from None


def require_rows(grid: Grid) -> None:
    if not len(grid.lines):
        raise HeldoutError(f"{grid.file} has column names but no rows. Check that it was saved completely.")


def _read_grid(path: Path, saved_as: TableFormat, columns: Columns) -> Grid:
    name = str(path)
    if saved_as.decimal and saved_as.decimal == saved_as.thousands:
        raise HeldoutError(f'{name}: decimal and thousands are both "{saved_as.decimal}". Change one.')
    missing = {*saved_as.missing, *(cell for column in columns.values() for cell in column.missing)}
    content, kind, was_compressed = unpack(path)
    if saved_as.sheet is not None and kind not in WORKBOOKS:
        raise HeldoutError(f"{name} is not a workbook, so it has no sheets. Remove sheet from source.")
    if saved_as.catalog and not kind.startswith("SAS"):
        raise HeldoutError(f"{name} is not a SAS table, so it has no catalog. Remove catalog from source.")
    if kind == "text":
        content, encoding, notes = as_utf8(content, name, saved_as.encoding)
        grid = read_delimited(content, name, saved_as, missing)
        grid.detected = {"encoding": encoding} | grid.detected
        grid.notes += [(None, note) for note in notes]
    elif kind in WORKBOOKS:
        grid = read_workbook(content, name, kind, saved_as, missing)
    elif kind == "Parquet":
        grid = read_parquet(content, name)
    elif kind == "rds":
        grid = read_rds(content, name)
    else:
        grid = read_program_file(content, name, kind, saved_as)
    grid.detected = {"format": "delimited text" if kind == "text" else kind} | grid.detected
    if was_compressed:
        grid.detected["compression"] = "taken off"
    return grid
