"""Parquet, whose columns come with their types."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from heldout.errors import HeldoutError
from heldout.readers.table import limits
from heldout.readers.table.cells import Cells, ColumnError, as_mask, blanked, sample
from heldout.readers.table.dates import is_date
from heldout.readers.table.grid import Grid
from heldout.readers.table.numerals import LARGEST_EXACT, check_exact, is_numeral, without_declared_gaps
from heldout.readers.table.times import IN_UTC
from heldout.readers.table.unpack import damage_reported


def read_parquet(path: Path, name: str) -> Grid:
    from pyarrow import parquet

    with damage_reported(name, "Parquet"), path.open("rb") as file:
        source = parquet.ParquetFile(file, pre_buffer=False)
        about = source.metadata
        limits.check_shape(name, about.num_rows, about.num_columns)
        size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        limits.check_size(f"{name}, decompressed,", size)
        table = source.read(use_threads=False)
        table.validate(full=True)
        # pandas saves the row numbers of a filtered frame under this name.
        kept = [place for place, column in enumerate(table.column_names) if column != "__index_level_0__"]
        table = table.select(kept)
    if not kept:
        raise HeldoutError(f"{name} is empty: it has no columns.")
    rows = np.arange(1, table.num_rows + 1, dtype=np.int32)
    return Grid(
        name, table.column_names, table.columns, rows, {"format": "Parquet"}, line_word="row", typed=True
    )


def read_typed(cells: Cells) -> Any:
    """The column, if its own type will do. Otherwise None, with `cells.values` turned into text."""
    stored_as = cells.values.type
    try:
        return _convert(cells)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError):
        raise ColumnError(
            f'{cells.file}: column "{cells.name}" has the type {stored_as}, which cannot be read as numbers, '
            "labels or times. Convert it, and save the file again."
        ) from None


def _convert(cells: Cells) -> Any:
    wanted, values = cells.declared.implied_type, cells.values
    if types.is_dictionary(values.type):
        wanted, values = wanted or "category", values.cast(values.type.value_type)
    kind = values.type
    if types.is_nested(kind) or types.is_duration(kind):
        raise pa.ArrowTypeError
    if types.is_decimal(kind):
        values = values.cast(pa.string())  # The direct cast to float is not correctly rounded.
    is_number = types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind)
    cells.values = values
    if wanted in (None, "number") and (is_number or types.is_null(kind)):
        return _numbers(cells)
    if wanted == "number" and types.is_boolean(kind):
        return _numbers(cells)
    if types.is_timestamp(kind) or types.is_date(kind):
        cells.notes += [IN_UTC] if getattr(kind, "tz", None) else []
        values = values.cast(pa.timestamp(getattr(kind, "unit", "ms")))
        if wanted in (None, "time"):
            options = pc.CastOptions(pa.timestamp("us"), allow_time_truncate=True)
            return np.asarray(pc.cast(values, options=options))
        values = values.cast(pa.date32()) if types.is_date(kind) else values
    if types.is_floating(kind):
        values = blanked(values, as_mask(pc.is_nan(values)))
    cells.values = values.cast(pa.string())
    if not wanted and (some := sample(cells.values)):
        for test, name in ((is_date, "time"), (is_numeral, "number")):
            if all(map(test, some)):
                setting = cells.setting(f"type: {name}")
                cells.notes.append(
                    f"It is stored as text, so was read as labels. For {name}s, write {setting}."
                )
    return None


def _numbers(cells: Cells) -> Any:
    values = cells.values
    numbers = without_declared_gaps(np.asarray(values.cast(pa.float64(), safe=False)), cells.missing)
    if (infinite := np.isinf(numbers)).any():
        if not cells.missing & {"inf", "-inf"}:
            raise cells.stray(infinite, "a finite number")
        return np.where(infinite, np.nan, numbers)
    if types.is_integer(values.type) and not np.isnan(numbers).any() and numbers.max() < 2**63:
        return np.asarray(values.cast(pa.int64()))
    if not types.is_floating(values.type) and (np.abs(numbers) >= LARGEST_EXACT).any():
        cells.values = values.cast(pa.string())
        check_exact(cells, numbers)
    return numbers
