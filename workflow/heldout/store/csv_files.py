"""Result tables as CSV, with full precision, and with text that no spreadsheet will run."""

import codecs
import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from heldout.store.files import created, read_bytes

# What a spreadsheet takes for a formula, unless it is a plain number. A leading ' marks it as text.
FORMULA = r"(?s)'*(?:[=@＝＠\t\r].*|[+\-＋－].+)"
NUMBER = r"[+-](?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
# A spreadsheet that splits at semicolons or tabs overlooks our quotes, and starts a cell after each of these.
SEPARATOR = r"([;\t\r\n])"
INNER_FORMULA = r"(['\"]*[=@+\-＝＠＋－])"


def as_text(cell: str) -> str:
    """Returns a text with the marks that keep a spreadsheet from running it."""
    text = re.sub(SEPARATOR + INNER_FORMULA, r"\1'\2", cell)
    return f"'{text}" if re.fullmatch(FORMULA, text) and not re.fullmatch(NUMBER, text) else text


def _unmarked(cells: pd.Series) -> pd.Series:
    text = cells.mask(cells.str.fullmatch(f"(?s)'{FORMULA.removeprefix('(?s)')}"), cells.str[1:])
    return text.str.replace(f"{SEPARATOR}'{INNER_FORMULA}", r"\1\2", regex=True)


def write_csv(path: Path, table: pd.DataFrame, kind: str = "real") -> None:
    """Data that is not the real thing says so in a last column, which moves no other."""
    if kind != "real":
        table = table.assign(data=kind)
    header = [as_text(name) for name in table.columns.tolist()]
    texts = list(header)
    cells = table.to_numpy(object, copy=True, na_value=None)
    for place, dtype in enumerate(table.dtypes):
        if dtype.kind == "M":
            cells[:, place] = table.iloc[:, place].astype("str").to_numpy(object, na_value=None)
        elif dtype.kind == "O":
            marked = {cell: as_text(cell) for cell in set(cells[:, place]) if isinstance(cell, str)}
            cells[:, place] = [marked.get(cell, cell) for cell in cells[:, place]]
            texts += marked
    # Python 3.11 leaves a lone carriage return unquoted, and that would end the row.
    quoting: Any = csv.QUOTE_ALL if any("\r" in text for text in texts) else csv.QUOTE_MINIMAL
    with created(path) as file:
        # The csv module is twice as fast as to_csv, and on a short table ten times.
        writer = csv.writer(codecs.getwriter("utf-8")(file), quoting=quoting, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(row.tolist() for row in cells)


def read_csv(path: Path, text: Iterable[str]) -> pd.DataFrame:
    """The inverse of write_csv. The `text` columns stay text, with "" where they are empty."""
    content = read_bytes(path)
    names = next(csv.reader(io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", newline="")), [])
    labels = [name for name in names if name in set(text)]
    gaps = {name: [""] for name in names if name not in labels}
    table = pd.read_csv(
        io.BytesIO(content),
        dtype=dict.fromkeys(labels, "str"),
        keep_default_na=False,
        na_values=gaps,
    )
    if table.empty:
        table = pd.DataFrame({name: np.empty(0, float if name in gaps else str) for name in names})
    # Most files have no marked cell, and searching each column takes longer than reading them.
    if b"'" in content:
        for name in labels:
            table[name] = _unmarked(table[name])
        table.columns = _unmarked(pd.Series(table.columns)).tolist()
    return table
