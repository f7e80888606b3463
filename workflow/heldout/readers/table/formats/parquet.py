"""Parquet, whose columns come with their types."""

import pyarrow as pa

from heldout.readers.table import limits
from heldout.readers.table.formats.unpack import damage_reported
from heldout.readers.table.grid import Grid


def read_parquet(content: bytes, name: str) -> Grid:
    from pyarrow import parquet

    with damage_reported(name, "Parquet"):
        source = parquet.ParquetFile(pa.BufferReader(content), pre_buffer=False)
        about = source.metadata
        limits.check_shape(name, about.num_rows, about.num_columns)
        size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        limits.check_size(f"{name}, decompressed,", size)
        table = source.read(use_threads=False)
        table.validate(full=True)
        # pandas saves the row numbers of a filtered frame under this name.
        kept = [place for place, column in enumerate(table.column_names) if column != "__index_level_0__"]
        table = table.select(kept)
    return Grid.of_typed(name, table.column_names, table.columns)
