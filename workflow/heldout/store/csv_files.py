"""Result tables as CSV, with full precision, and with text that no spreadsheet will run."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from heldout.store.files import created, read_bytes

# What a spreadsheet takes for a formula, unless it is a plain number. A leading ' marks it as text.
FORMULA = r"(?s)'*(?:[=@＝＠\t\r].*|[+\-＋－].+)"
NUMBER = r"[+-](?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
# A spreadsheet that splits at semicolons or tabs overlooks our quotes, and starts a cell after each of these.
SEPARATOR = r"([;\t\r\n])"
INNER_FORMULA = r"(['\"]*[=@+\-＝＠＋－])"
MAY_NEED_A_MARK = re.compile(r"^['=@+\-＝＠＋－]|[;\t\r\n]")


def _may_need_marks(cells: pd.Series) -> bool:
    return any(MAY_NEED_A_MARK.search(str(cell)) for cell in cells.unique())


def as_text(cells: pd.Series) -> pd.Series:
    text = cells.astype("str")
    if not _may_need_marks(text):
        return text
    text = text.str.replace(SEPARATOR + INNER_FORMULA, r"\1'\2", regex=True)
    return text.mask(text.str.fullmatch(FORMULA) & ~text.str.fullmatch(NUMBER), "'" + text)


def _unmarked(cells: pd.Series) -> pd.Series:
    text = cells.mask(cells.str.fullmatch(f"(?s)'{FORMULA.removeprefix('(?s)')}"), cells.str[1:])
    return text.str.replace(f"{SEPARATOR}'{INNER_FORMULA}", r"\1\2", regex=True)


def write_csv(path: Path, table: pd.DataFrame, kind: str = "real") -> None:
    """Data that is not the real thing says so in a last column, which moves no other."""
    if kind != "real":
        table = table.assign(data=kind)
    texts = {
        name: as_text(cells)
        for name, cells in table.items()
        if cells.dtype.kind == "O" and _may_need_marks(cells)
    }
    header = as_text(pd.Series(table.columns))
    # Python 3.11 leaves a lone carriage return unquoted, and that would end the row.
    has_return = any("\r" in str(cell) for cells in (header, *texts.values()) for cell in cells.unique())
    # Python writes a number with the same digits as numpy, in half the time.
    numbers = {name: cells.astype(object) for name, cells in table.items() if cells.dtype == float}
    with created(path) as file:
        table.assign(**texts, **numbers).to_csv(
            file,
            index=False,
            header=header.tolist(),
            quoting=csv.QUOTE_ALL if has_return else csv.QUOTE_MINIMAL,
            lineterminator="\n",
            encoding="utf-8",
        )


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
        table = table.astype(dict.fromkeys(gaps, float))
    # Most files have no marked cell, and searching each column takes longer than reading them.
    if b"'" in content:
        for name in labels:
            table[name] = _unmarked(table[name])
        table.columns = _unmarked(pd.Series(table.columns)).tolist()
    return table
