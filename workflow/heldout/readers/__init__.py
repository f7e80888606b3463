"""From one raw format to a typed table. Readers are imported when used, as each has its own libraries."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from heldout.config.source import Column, Source, TableFormat
from heldout.errors import HeldoutError
from heldout.sources.patterns import is_pattern_or_list

if TYPE_CHECKING:
    from heldout.readers.raw import RawTable


def read_source(paths: Sequence[Path], source: Source, columns: Mapping[str, Column]) -> RawTable:
    """Every reader but `table` knows its own types, and is the function `read_<name>` of module `<name>`."""
    if source.reader == "table":
        from heldout.readers.table import read_stacked, read_table

        is_one_file = len(paths) == 1 and not is_pattern_or_list(source)
        return read_table(paths[0], source, columns) if is_one_file else read_stacked(paths, source, columns)
    _refuse_table_keys(source)
    module = import_module(f"{__name__}.{source.reader}")
    table: RawTable = getattr(module, f"read_{source.reader}")(paths)
    return table


def _refuse_table_keys(source: Source) -> None:
    """To ignore `missing: [-999]` would leave -999 in the data as a measurement."""
    given = [key for key, field in TableFormat.model_fields.items() if getattr(source, key) != field.default]
    if given:
        raise HeldoutError(
            f"the {source.reader} reader knows its format, and does not take {', '.join(given)}. "
            "Remove that from the source."
        )
