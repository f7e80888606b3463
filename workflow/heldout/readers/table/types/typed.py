"""Columns that come with their types, and with labels for their codes."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from heldout.language.values import label_of
from heldout.readers.raw import Coding
from heldout.readers.table.cells import IN_SECONDS, Cells, ColumnError, as_mask, blanked, quoted, sample, tidy
from heldout.readers.table.types.dates import is_date
from heldout.readers.table.types.numerals import LARGEST_EXACT, check_exact, is_numeral, without_declared_gaps
from heldout.readers.table.types.times import IN_UTC


def _spelt(code: Any) -> str:
    return tidy(code) if isinstance(code, str) else label_of(float(code))


def _levels_of_codes(cells: Cells, coding: Coding) -> dict[str, str]:
    """Name the level of each code. Codes that share a label in one file are told apart by the code."""
    counts = Counter(map(tidy, coding.labels.values()))
    levels = {}
    for code, written in coding.labels.items():
        label = tidy(written)
        numbered = f"{label} ({_spelt(code)})"
        is_merged = label in coding.recoded and numbered not in (cells.declared.levels or ())
        levels[_spelt(code)] = label if label and (counts[label] == 1 or is_merged) else numbered
    return levels


def read_coded(cells: Cells, coding: Coding) -> tuple[pd.Categorical, Coding] | None:
    """Return the labels in the order of their codes, and the coding as text. None means to read the codes."""
    labels = _levels_of_codes(cells, coding)
    cells.missing |= {code for code, label in labels.items() if label in cells.missing}
    places, found = pd.factorize(cells.values.to_pandas())
    codes = [_spelt(code) for code in found]
    present = {code for code in codes if code and code not in cells.missing}
    declared = cells.declared
    are_codes_declared = bool(declared.levels) and present <= set(declared.levels or ())
    if declared.implied_type in ("number", "time") or are_codes_declared or not present & labels.keys():
        return None
    bare = sorted(present - labels.keys(), key=lambda code: (len(code), code))
    is_text = types.is_string(cells.values.type)
    if bare and not declared.implied_type and not is_text:
        code = next(code for code in labels if code in present)
        raise ColumnError(
            f'{cells.file}: column "{cells.name}" has a label for {code}, {quoted(labels[code])}, but none '
            f"for {bare[0]}. If {code} means a missing value, write {cells.setting(f'missing: [{code}]')}. "
            f"For numbers, write {cells.setting('type: number')}; for labels, type: category."
        )
    order = [code for code in labels if code in present] + bare
    if bare and not is_text:
        order.sort(key=float)
    levels = pd.Index(list(dict.fromkeys(labels.get(code, code) for code in order)), dtype="str")
    lookup = levels.get_indexer([labels.get(code, code) if code in present else "" for code in codes])
    written = set(map(tidy, coding.labels.values()))
    if shared := [label for code, label in labels.items() if code in present and label not in written]:
        cells.notes.append(
            f"Codes that share a label were kept apart, as in {quoted(shared[0])}. If they are one, give "
            "them the same label in a map of levels."
        )
    # A label that no file lists has no place in the order.
    is_order_known = coding.is_order_known and not (bare and is_text)
    column = pd.Categorical.from_codes(np.append(lookup, -1)[places], levels, ordered=True)
    return column, replace(coding, labels=labels, is_order_known=is_order_known)


def read_typed(cells: Cells) -> Any:
    """Return the column if its own type will do. Otherwise turn `cells.values` into text."""
    stored_as = cells.values.type
    try:
        return _convert(cells)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError):
        raise ColumnError(
            f'{cells.file}: column "{cells.name}" has the type {stored_as}, which cannot be read as numbers, '
            "labels or times. Convert it, and save the file again."
        ) from None


def _convert(cells: Cells) -> Any:
    wanted = cells.declared.implied_type
    values = cells.values
    if types.is_dictionary(values.type):
        wanted = wanted or "category"
        values = values.cast(values.type.value_type)
    if types.is_duration(values.type):
        seconds = np.asarray(values) / np.timedelta64(1, "s")
        is_seconds = wanted in (None, "number")
        cells.notes += [IN_SECONDS] if is_seconds else []
        values = pa.array(seconds if is_seconds else list(map(_as_clock, seconds)), from_pandas=True)
    kind = values.type
    if types.is_nested(kind):
        raise pa.ArrowTypeError
    if types.is_decimal(kind):
        values = values.cast(pa.string())  # The direct cast to float is not correctly rounded.
    is_number = types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind)
    cells.values = values
    is_counted = is_number or types.is_null(kind) or (wanted == "number" and types.is_boolean(kind))
    if wanted in (None, "number") and is_counted:
        return _numbers(cells)
    if types.is_timestamp(kind) or types.is_date(kind):
        cells.notes += [IN_UTC] if getattr(kind, "tz", None) else []
        values = values.cast(pa.timestamp(getattr(kind, "unit", "ms")))
        if wanted in (None, "time"):
            options = pc.CastOptions(pa.timestamp("us"), allow_time_truncate=True)
            return np.asarray(pc.cast(values, options=options))
        values = values.cast(pa.date32()) if types.is_date(kind) else values
    if types.is_floating(kind):
        values = blanked(values, as_mask(pc.is_nan(values)))
    cells.values = values.cast(pa.string())
    if not wanted and (some := sample(cells.values)):
        for test, name in ((is_date, "time"), (is_numeral, "number")):
            if all(map(test, some)):
                advice = f"For {name}s, write {cells.setting(f'type: {name}')}."
                cells.notes.append(f"It is stored as text, so was read as labels. {advice}")
    return None


def _as_clock(seconds: float) -> str | None:
    """Spell a duration as Arrow spells a time of day, but with any number of hours."""
    if np.isnan(seconds):
        return None
    minutes, rest = divmod(abs(seconds), 60)
    return f"{'-' * bool(seconds < 0)}{minutes // 60:02.0f}:{minutes % 60:02.0f}:{rest:09.6f}"


def _numbers(cells: Cells) -> Any:
    values = cells.values
    numbers = without_declared_gaps(np.asarray(values.cast(pa.float64(), safe=False)), cells.missing)
    if (infinite := np.isinf(numbers)).any():
        if not cells.missing & {"inf", "-inf"}:
            raise cells.stray(infinite, "a finite number")
        return np.where(infinite, np.nan, numbers)
    if types.is_integer(values.type) and not np.isnan(numbers).any() and numbers.max() < 2**63:
        return np.asarray(values.cast(pa.int64()))
    if not types.is_floating(values.type) and (np.abs(numbers) >= LARGEST_EXACT).any():
        cells.values = values.cast(pa.string())
        check_exact(cells, numbers)
    return numbers
