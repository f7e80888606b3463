"""Columns of labels, and spellings that are one label."""

import json
import re
import unicodedata
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from heldout.readers.table.cells import (
    GAPS,
    SHEET_ERRORS,
    Cells,
    among,
    as_mask,
    blanked,
    matches,
    quoted,
    tidy,
)

SHORT_WORDS = ("no", "ok", "ja", "si", "sí")
MOST_SHOWN = 5
MOST_COMPARED = 1000
# Odd spacing, or a character beyond the composed Latin letters.
UNTIDY = r"  |[^ -~\xa1-\x{2ff}]"


def read_labels(cells: Cells) -> pd.Categorical:
    cells.encode()
    assert cells.codes is not None
    levels = {tidy(level) for level in cells.declared.levels or ()}
    cells.values = _without_gaps(cells, _tidied(cells), levels)
    labels = _merged(cells, levels)
    if (totals := matches(labels, r"(?i)^(grand |sub-? ?)?total\b")).any():
        cells.notes.append(
            f"Rows such as {cells.example(totals)} were kept as data. If they sum other rows, exclude them."
        )
    encoded = pc.dictionary_encode(labels)
    if not levels and len(encoded.dictionary) <= MOST_COMPARED:
        _note_near_twins(cells, encoded.dictionary.to_pylist())
    codes = encoded.indices.fill_null(-1).to_numpy()[cells.codes]
    return pd.Categorical.from_codes(codes, pd.Index(encoded.dictionary.to_pandas(), dtype="str"))


def _tidied(cells: Cells) -> Any:
    untidy = matches(cells.values, UNTIDY)
    if not untidy.any():
        return cells.values
    labels = [tidy(label) or None for label in cells.values.filter(pa.array(untidy)).to_pylist()]
    values = pc.replace_with_mask(cells.values, pa.array(untidy), pa.array(labels, pa.string()))
    if pc.count_distinct(values).as_py() < pc.count_distinct(cells.values).as_py():
        cells.notes.append("Labels that differ only in spacing, or in how accents are stored, were merged.")
    return blanked(values, among(values, cells.missing))


def _without_gaps(cells: Cells, values: Any, levels: set[str]) -> Any:
    doubtful = among(values, (GAPS | {"None", "none", "NONE"}) - levels)
    if not doubtful.any():
        return values
    others = values.filter(pa.array(~doubtful)).drop_null()
    are_codes = len(others) and matches(others, r"^-?[0-9]+(\.[0-9]+)?$").all()
    gaps = doubtful & among(values, GAPS if are_codes else SHEET_ERRORS)
    if gaps.any():
        cells.notes.append(f"Cells such as {cells.example(gaps)} were read as missing.")
    if kept := sorted(set(values.filter(pa.array(doubtful & ~gaps)).to_pylist())):
        listed = ", ".join(map(quoted, kept))
        cells.notes.append(
            f"{listed} stayed among the labels. For a missing value, write "
            f"{cells.setting(f'missing: [{listed}]')}."
        )
    return blanked(values, gaps)


def _merged(cells: Cells, levels: set[str]) -> Any:
    """Return the values, with one spelling for those that differ only in case."""
    assert cells.codes is not None
    values = cells.values
    declared = defaultdict(list)
    for level in levels or filter(None, [cells.declared.reference]):
        declared[_keys(pa.array([level]), bool(levels))[0].as_py()].append(level)
    keys = _keys(values, bool(levels))
    suspect = among(keys, declared)
    if not (keys.equals(values) or pc.utf8_upper(values).equals(values)):
        counts = pc.value_counts(keys.drop_null())
        repeated = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
        suspect |= as_mask(pc.is_in(keys, value_set=repeated))
    rows = np.bincount(cells.codes, minlength=len(values))
    groups: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for index in np.flatnonzero(suspect).tolist():
        groups[keys[index].as_py()][values[index].as_py()] += rows[index]
    renames: dict[str, str] = {}
    apart: list[str] = []
    for key, group in groups.items():
        spellings = sorted(group, key=lambda label: (label not in declared[key], -group[label], label))
        if levels and declared[key]:
            if len(declared[key]) == 1:
                renames |= {label: declared[key][0] for label in spellings if label not in levels}
        elif len(spellings) == 1 or _is_a_word(spellings):
            renames |= dict.fromkeys(spellings[1:], spellings[0])
        else:
            apart = apart or spellings
    if apart:
        _keep_apart(cells, apart)
    if not renames:
        return values
    shown = [f"{quoted(old)} as {quoted(new)}" for old, new in list(renames.items())[:MOST_SHOWN]]
    more = f" and {len(renames) - MOST_SHOWN:,} more" if len(renames) > MOST_SHOWN else ""
    cells.notes.append(f"Spellings of one label were merged, reading {', '.join(shown)}{more}.")
    places = pc.index_in(values, value_set=pa.array(list(renames)))
    return pc.coalesce(pa.array(list(renames.values())).take(places), values)


def _keys(values: Any, has_levels: bool) -> Any:
    keys = pc.utf8_lower(values)
    # A column of codes with a gap in it is often saved as 1.0, 2.0.
    return pc.replace_substring_regex(keys, r"^(-?[0-9]+)\.0+$", r"\1") if has_levels else keys


def _is_a_word(spellings: list[str]) -> bool:
    """North and NORTH are one word, but case matters in Aa and AA, mW and MW, or x7Kq and x7kq."""
    word = spellings[0].lower()
    if word in SHORT_WORDS:
        return True
    odd = set(spellings) - {word, word.upper(), word.title(), word.capitalize()}
    has_word = re.search(r"[^\W\d_]{3}", word) and not re.search(r"[^\W\d_]\d|\d[^\W\d_]", word)
    return bool(has_word) and len(odd) <= 1


def _keep_apart(cells: Cells, spellings: list[str]) -> None:
    first, second = (json.dumps(label, ensure_ascii=False) for label in spellings[:2])
    merge = cells.setting(f"levels: {{{first}: {first}, {second}: {first}, ...}}")
    if cells.declared.type != "category":
        raise cells.fault(
            among(cells.values, spellings[1:2]),
            f"but also {cells.example(among(cells.values, spellings[:1]))}, and in codes case may matter. "
            f"To keep them apart write {cells.setting('type: category')}; to merge them, {merge}.",
        )
    cells.notes.append(f"Codes that differ only in case were kept apart. To merge them, write {merge}.")


def _note_near_twins(cells: Cells, labels: list[str]) -> None:
    seen: dict[str, str] = {}
    for label in labels:
        bare = unicodedata.normalize("NFKC", label).lower().replace(" ", "").rstrip(".")
        if (twin := seen.setdefault(bare, label)).lower() != label.lower():
            cells.notes.append(
                f"{quoted(twin)} and {quoted(label)} were kept as two labels. If they are one, give both "
                "the same label in a map of levels."
            )
            return
