"""One column of text, and the wording of what is wrong with it."""

import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from heldout.config.source import Column
from heldout.store.clean import FilePart, file_of_row

Mask = NDArray[np.bool_]

ASCII_PADDING = " \t\n\r\x0b\x0c\x00\x1a"
PADDING = ASCII_PADDING + "\xa0\u2002\u2003\u2007\u2009\u200b\u200e\u200f\u202f\u3000\ufeff"
SHEET_ERRORS = (
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!"),
    *("#NV", "#WERT!", "#BEZUG!", "#ZAHL!", "#VALEUR!", "#NOMBRE!", "#N/D"),
)
_GAPS = r"NA N/A n.a. NaN -nan NaT <NA> null \N - – — . .. ... … : ?"
# What stands for a missing value among numbers or times.
GAPS = frozenset(
    spelling
    for gap in (*_GAPS.split(), *SHEET_ERRORS)
    for spelling in (gap, gap.lower(), gap.upper(), gap.title())
)
SAMPLE_SIZE = 200
AS_FRACTIONS = "Percentages were read as fractions: 12% is 0.12."
IN_SECONDS = "Durations were read as numbers of seconds."


class ColumnError(Exception):
    """A problem that is confined to one column."""


def tidy(text: str) -> str:
    """Return a name or label trimmed, single-spaced and in Unicode's composed form."""
    return unicodedata.normalize("NFC", " ".join(text.strip(PADDING).split()))


def quoted(text: str) -> str:
    return json.dumps(text if len(text) <= 60 else text[:60] + "…", ensure_ascii=False)


def as_mask(flags: Any) -> Mask:
    return np.asarray(flags.fill_null(False) if flags.null_count else flags, dtype=bool)


def matches(values: Any, pattern: str) -> Mask:
    return as_mask(pc.match_substring_regex(values, pattern))


def among(values: Any, cells: Iterable[str]) -> Mask:
    return as_mask(pc.is_in(values, value_set=pa.array(list(cells), pa.string())))


def blanked(values: Any, where: Mask) -> Any:
    return pc.if_else(pa.array(where), pa.scalar(None, values.type), values) if where.any() else values


def trimmed(values: Any) -> Any:
    return pc.utf8_trim(values, PADDING)


def sample(values: Any) -> list[str]:
    """Return some of the values, from all over the column."""
    present = values.drop_null() if values.null_count else values
    step = max(1, len(present) // SAMPLE_SIZE)
    if step == 1:
        return list(present.to_pylist())
    return [present[index].as_py() for index in range(0, len(present), step)]


@dataclass
class Cells:
    """A column of cells. Where they repeat, `values` holds each once and `codes` gives each row's place."""

    file: str
    name: str
    declared: Column
    lines: NDArray[np.integer]
    values: Any
    """Arrow strings, trimmed; null where a cell is empty or declared missing."""
    missing: frozenset[str] = frozenset()
    codes: NDArray[np.integer] | None = None
    stored: Mask | None = None
    """The cells that a workbook holds as numbers or dates, whose spelling is therefore ours."""
    line_word: str = "line"
    parts: Sequence[FilePart] = ()
    notes: list[str] = field(default_factory=list)

    def load(self) -> None:
        """Bring the values, as the file has them, into the form described above."""
        head = self.values.slice(0, 50_000)
        if self.stored is None and len(head) > SAMPLE_SIZE and 2 * len(head.unique()) < len(head):
            self.encode()
        values = trimmed(self.values)
        absent = as_mask(pc.equal(pc.binary_length(values), 0))
        self.values = blanked(values, absent | among(values, self.missing) if self.missing else absent)

    def encode(self) -> None:
        if self.codes is None:
            encoded = pc.dictionary_encode(self.values, null_encoding="encode")
            if isinstance(encoded, pa.ChunkedArray):
                encoded = encoded.combine_chunks()
            self.values = encoded.dictionary
            self.codes = encoded.indices.to_numpy()
            self.stored = None

    def by_row(self, by_value: Any) -> Any:
        return by_value if self.codes is None else by_value.take(self.codes)

    def first(self, where: Mask) -> tuple[str, str]:
        """Return the text of the first of these cells, and its place."""
        row = int(self.by_row(where).argmax())
        text = self.values[row if self.codes is None else int(self.codes[row])].as_py()
        file = f"{file_of_row(self.parts, row + 1)}, " if self.parts else ""
        return str(text), f"{file}{self.line_word} {self.lines[row]}"

    def example(self, where: Mask) -> str:
        text, place = self.first(where)
        return f"{quoted(text)} ({place})"

    def setting(self, text: str) -> str:
        """Return a setting of this column, as it goes in the dataset file."""
        is_plain = re.fullmatch(r"[^\W\d]([\w ]*\w)?", self.name)
        key = self.name if is_plain else json.dumps(self.name, ensure_ascii=False)
        return f"columns: {{{key}: {{{text}}}}}"

    def numbers_or_labels(self) -> str:
        numbers = self.setting("type: number")
        labels = self.setting("type: category")
        return f"For numbers, write {numbers}; for labels, {labels}."

    def fault(self, where: Mask, problem: str) -> ColumnError:
        text, place = self.first(where)
        others = int(self.by_row(where).sum()) - 1
        more = f" (and {others:,} more like it)" if others else ""
        place = place if self.parts else f"{self.file}, {place}"
        return ColumnError(f'{place}: column "{self.name}" holds {quoted(text)}{more}, {problem}')

    def stray(self, where: Mask, kind: str, advice: str = "") -> ColumnError:
        cell = json.dumps(self.first(where)[0][:200], ensure_ascii=False)
        if re.match('"#+[ "]', cell):
            advice += ' If such lines are comments, write comment: "#" under source.'
        elif re.fullmatch(r'"\*+"', cell):
            advice += f" For every column, write missing: [{cell}] under source."
        elif np.flatnonzero(self.by_row(where))[-1] == 0 < len(self.lines) - 1:
            advice += f" If this {self.line_word} holds units, write data_line: {self.lines[1]} under source."
        as_labels = f" If the column holds labels, write {self.setting('type: category')}."
        return self.fault(
            where,
            f"which is not {kind}. Correct it, or if it means a missing value write "
            f"{self.setting(f'missing: [{cell}]')}.{advice}{'' if self.declared.implied_type else as_labels}",
        )
