"""Result tables as CSV, with full precision, and with text that no spreadsheet will run."""

import csv
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from heldout.store.files import atomic

# What a spreadsheet takes for a formula, unless it is a plain number. A leading ' marks it as text.
FORMULA = r"(?s)'*(?:[=@\t\r].*|[+-].+)"
FIRST_LETTERS = tuple("'=@\t\r+-")
NUMBER = r"[+-](?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"


def as_text(cells: pd.Series) -> pd.Series:
    text = cells.astype("str")
    if not text.str.startswith(FIRST_LETTERS).any():
        return text
    return text.mask(text.str.fullmatch(FORMULA) & ~text.str.fullmatch(NUMBER), "'" + text)


def write_csv(path: Path, table: pd.DataFrame, kind: str = "real") -> None:
    """Data that is not the real thing says so in a last column, which moves no other."""
    if kind != "real":
        table = table.assign(data=kind)
    safe = table.assign(**{name: as_text(cells) for name, cells in table.items() if cells.dtype.kind == "O"})
    with atomic(path) as partial:
        header = as_text(pd.Series(table.columns)).tolist()
        safe.to_csv(partial, index=False, header=header, lineterminator="\n", encoding="utf-8")


def read_csv(path: Path, text: Iterable[str]) -> pd.DataFrame:
    """The inverse of write_csv. The `text` columns stay text, with "" where they are empty."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        names = next(csv.reader(file), [])
    labels = [name for name in names if name in set(text)]
    gaps = {name: [""] for name in names if name not in labels}
    table = pd.read_csv(path, dtype=dict.fromkeys(labels, "str"), keep_default_na=False, na_values=gaps)
    # Most files have no marked cell, and searching each column takes longer than reading them.
    if b"'" in path.read_bytes():
        for name in labels:
            cells = table[name]
            table[name] = cells.mask(cells.str.fullmatch(f"'{FORMULA.removeprefix('(?s)')}"), cells.str[1:])
    return table.astype(dict.fromkeys(gaps, float)) if table.empty else table
