"""Tables as people save them: delimited text, xlsx and Parquet, compressed or not."""

from heldout.readers.table.cells import tidy
from heldout.readers.table.read import read_table

__all__ = ["read_table", "tidy"]
