"""rows.csv: what became of each row of the source, and why."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from heldout.prepare.ledger import Ledger
from heldout.readers.raw import RawTable, file_codes
from heldout.store.csv_files import as_text
from heldout.store.files import created
from heldout.store.tables import Table

# By whether a row is among the training rows (1) and among the test rows (2).
FATES = ("dropped", "train", "test", "train and test")


def _labels(codes: np.typing.NDArray[np.integer], labels: list[str]) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(codes.astype(np.int32), list(map(as_text, labels)))


def _not_read(raw: RawTable, schema: pa.Schema) -> pa.Table:
    """What the reader left out has no place among the rows."""
    counts = {"train": 0, "test": 0}
    rows = [
        {"file": as_text(row.file), "line": row.line, "fate": "dropped", "reason": row.reason, **counts}
        for row in raw.dropped
    ]
    return pa.Table.from_pylist(rows, schema)


def fates(raw: RawTable, ledger: Ledger, kept: Table) -> pa.Table:
    """With a frequency, the copies of one row may go both ways, and are counted."""
    count = len(ledger.kept)
    train, test = (np.bincount(kept.row[rows] - 1, minlength=count) for rows in (~kept.is_test, kept.is_test))
    columns = {"row": pa.array(np.arange(1, count + 1))}
    lines = raw.lines
    if raw.parts:
        columns["file"] = _labels(file_codes(raw.parts), [part.path for part in raw.parts])
    elif raw.places is not None:
        codes, files = pd.factorize(raw.places["file"])
        columns["file"] = _labels(codes, list(files))
        lines = raw.places["line"].to_numpy()
    # A format without lines, such as Parquet, numbers its records.
    columns["line"] = columns["row"] if lines is None else pa.array(lines, pa.int64())
    columns["fate"] = _labels((train > 0) + 2 * (test > 0), list(FATES))
    columns["reason"] = _labels(ledger.reason_of_row, ledger.reasons)
    if ledger.copies is not None:
        columns |= {"train": pa.array(train), "test": pa.array(test)}
    table = pa.table(columns)
    return pa.concat_tables([table, _not_read(raw, table.schema)])


def write_fates(path: Path, table: pa.Table, kind: str) -> None:
    """Through Arrow, since it has as many rows as the source."""
    if kind != "real":
        table = table.append_column("data", pa.repeat(kind, table.num_rows))
    with created(path) as file:
        pyarrow.csv.write_csv(table, file)
