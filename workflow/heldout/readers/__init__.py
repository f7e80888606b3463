"""From one raw format to a typed table. Readers are imported when used, as each has its own libraries."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from heldout.errors import HeldoutError

if TYPE_CHECKING:
    from heldout.config.source import Column, Source
    from heldout.readers.raw import RawTable


def read_source(paths: Sequence[Path], source: Source, columns: Mapping[str, Column]) -> RawTable:
    """Every reader but `table` knows its own types, and is the function `read_<name>` of module `<name>`."""
    if source.reader == "table":
        if len(paths) != 1:
            raise HeldoutError(
                f"the table reader takes one file, but the source has {len(paths)} "
                f"({', '.join(path.name for path in paths)}). Keep one, or name the reader of their format."
            )
        from heldout.readers.table import read_table

        return read_table(paths[0], source, columns)
    _refuse_table_keys(source)
    module = import_module(f"{__name__}.{source.reader}")
    table: RawTable = getattr(module, f"read_{source.reader}")(paths)
    return table


def _refuse_table_keys(source: Source) -> None:
    """To ignore `missing: [-999]` would leave -999 in the data as a measurement."""
    from heldout.config.source import TableFormat

    given = [key for key, field in TableFormat.model_fields.items() if getattr(source, key) != field.default]
    if given:
        raise HeldoutError(
            f"the {source.reader} reader knows its format, and does not take {', '.join(given)}. "
            "Remove that from the source."
        )
