"""Tables as people save them: delimited text, workbooks, Parquet and the files of statistics programs."""

from heldout.readers.table.cells import tidy
from heldout.readers.table.read import read_stacked, read_table

__all__ = ["read_stacked", "read_table", "tidy"]
