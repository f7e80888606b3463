"""From a file to a typed table."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
import pyarrow as pa

from heldout.config.source import Column, TableFormat
from heldout.errors import HeldoutError
from heldout.readers.raw import RawTable
from heldout.readers.table import totals
from heldout.readers.table.columns import type_columns
from heldout.readers.table.delimited import read_delimited
from heldout.readers.table.grid import Grid
from heldout.readers.table.parquet import read_parquet
from heldout.readers.table.unpack import unpacked
from heldout.readers.table.workbook import read_workbook


def read_table(path: Path, saved_as: TableFormat, columns: Mapping[str, Column]) -> RawTable:
    """Read one table. A problem of the whole file is raised; a problem of one column goes in `faults`."""
    if saved_as.decimal and saved_as.decimal == saved_as.thousands:
        raise HeldoutError(f'{path}: decimal and thousands are both "{saved_as.decimal}". Change one.')
    try:
        grid = _read_grid(path, saved_as, columns)
        if not len(grid.lines):
            raise HeldoutError(f"{path} has column names but no rows. Check that it was saved completely.")
        summaries = totals.set_aside(grid, saved_as)
        table = RawTable(
            pd.DataFrame(),
            lines=None if grid.typed else grid.lines,
            detected=grid.detected,
            notes=grid.notes,
            dropped=grid.dropped,
        )
        type_columns(grid, saved_as, columns, table)
    except OSError as error:
        raise HeldoutError(f"{path} cannot be read: {error.strerror or error}.") from None
    except (MemoryError, pa.ArrowCapacityError):
        raise HeldoutError(f"{path} does not fit in memory. Save only the columns you need.") from None
    if saved_as.totals_row is None and not grid.typed:
        totals.confirm(summaries, table.frame, grid)
    return table


def _read_grid(path: Path, saved_as: TableFormat, columns: Mapping[str, Column]) -> Grid:
    name = str(path)
    missing = {*saved_as.missing, *(cell for column in columns.values() for cell in column.missing)}
    with unpacked(path) as (content, kind, packing):
        if saved_as.sheet is not None and kind != "xlsx":
            raise HeldoutError(f"{name} is not a workbook, so it has no sheets. Remove sheet from source.")
        if kind == "parquet":
            grid = read_parquet(content, name)
        elif kind == "xlsx":
            grid = read_workbook(content, name, saved_as, missing)
        else:
            grid = read_delimited(content, name, saved_as, missing)
    if packing:
        grid.detected["compression"] = ", ".join(packing)
    return grid
