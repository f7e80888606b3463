"""A table in memory, as the Parquet file that the workflow would read."""

import io
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from heldout.config.source import TableFormat
from heldout.errors import HeldoutError
from heldout.language.values import label_of
from heldout.prepare.shaping import Hints
from heldout.readers.raw import RawTable
from heldout.readers.table.cells import tidy
from heldout.readers.table.formats.parquet import read_parquet
from heldout.readers.table.read import require_rows
from heldout.readers.table.types.columns import type_columns


class Frame(NamedTuple):
    name: str
    """Messages call it this."""
    parquet: bytes
    index: pd.Index
    levels: dict[str, list[str]]
    """The categories of each column for which somebody chose an order. A Parquet file does not keep it."""
    durations: list[str]
    faults: dict[str, str]
    """The columns that were left out, with the error to give if one is used."""

    def read(self, saved_as: TableFormat, hints: Hints) -> RawTable:
        grid = read_parquet(self.parquet, self.name)
        require_rows(grid)
        table = type_columns(grid, saved_as, hints)
        table.faults |= self.faults
        return table


def _as_pandas(data: Any, name: str) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    if not hasattr(data, "__arrow_c_stream__") or isinstance(data, pd.Series):
        raise HeldoutError(
            f"{name} must be a pandas DataFrame, or offer an Arrow table as a polars frame does, but its "
            f"type is {type(data).__name__}."
        )
    return pa.table(data).to_pandas(types_mapper=pd.ArrowDtype)


def _as_categorical(column: pd.Series) -> pd.Series:
    """Converts an Arrow dictionary. Unless that is ordered, its order is only that of first appearance."""
    if not (isinstance(column.dtype, pd.ArrowDtype) and pa.types.is_dictionary(column.dtype.pyarrow_dtype)):
        return column
    is_ordered = column.dtype.pyarrow_dtype.ordered
    labels = pa.array(column).cast(pa.dictionary(pa.int32(), pa.string(), is_ordered)).to_pandas()
    return labels if is_ordered else labels.cat.reorder_categories(labels.cat.categories.sort_values())


def _label(category: object) -> str:
    if isinstance(category, bool):
        return str(category).lower()
    return (
        label_of(category) if isinstance(category, float) else tidy(str(category).removesuffix(" 00:00:00"))
    )


def _as_arrow(column: pd.Series) -> pa.Array:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        labels = pa.array(map(_label, column.cat.categories), pa.string())
        return pa.DictionaryArray.from_arrays(codes, labels, mask=codes < 0)
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if isinstance(column.dtype, pd.IntervalDtype):
        column = column.astype("str")
    return pa.array(column, from_pandas=True)


def _has_chosen_order(column: pd.Series) -> bool:
    """pandas sorts categories unless it is told otherwise, and that is no scale."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return False
    categories = column.cat.categories
    return bool(
        column.cat.ordered or categories.inferred_type != "string" or not categories.is_monotonic_increasing
    )


def frame_of(data: Any, name: str) -> Frame:
    """The named levels of the index count as columns."""
    table = _as_pandas(data, name)
    if table.columns.nlevels > 1:
        raise HeldoutError(f"the columns of {name} have several levels of names. Give each column one name.")
    columns = [(str(label), column) for label, column in table.items()]
    for place, label in enumerate(table.index.names):
        if label is not None and label not in table.columns:
            columns.append((str(label), pd.Series(table.index.get_level_values(place))))
    arrays = []
    names = []
    levels = {}
    faults = {}
    for label, given in columns:
        column = _as_categorical(given)
        try:
            arrays.append(_as_arrow(column))
        except (pa.ArrowException, OverflowError):
            kind = pd.api.types.infer_dtype(column)
            faults[label] = (
                f'{name}: the values of "{label}" are {kind}. Make them all numbers, labels or times.'
            )
            continue
        names.append(label)
        if _has_chosen_order(column):
            levels[label] = list(dict.fromkeys(map(_label, column.cat.categories)))
    durations = [
        label for label, array in zip(names, arrays, strict=True) if pa.types.is_duration(array.type)
    ]
    file = io.BytesIO()
    pq.write_table(pa.table(arrays, names), file)
    return Frame(name, file.getvalue(), table.index, levels, durations, faults)
