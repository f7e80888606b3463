"""Several files as one table, with their columns matched by name."""

import graphlib
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from heldout.config.source import SOURCE_FILE, TableFormat
from heldout.errors import HeldoutError
from heldout.language.english import listed
from heldout.readers.raw import Coding, RawTable, file_codes
from heldout.readers.table import limits
from heldout.readers.table.cells import Mask, tidy
from heldout.readers.table.grid import Grid
from heldout.store.clean import FilePart
from heldout.store.files import sha256_of

NAME = "the stack of files"
# A name without its case, and how many columns of its file had that name before it.
Key = tuple[str, int]


def _places(grid: Grid) -> dict[Key, int]:
    names = [tidy(name) for name in grid.names]
    folded = Counter(name.casefold() for name in set(names))
    seen: Counter[str] = Counter()
    places = {}
    for place, name in enumerate(names):
        key = name.casefold() if folded[name.casefold()] == 1 else name
        places[key, seen[key]] = place
        seen[key] += 1
    return places


def _as_text(grid: Grid, place: int | None) -> tuple[Any, Mask]:
    """Return a column's cells as text, and which of them are spelt by us."""
    rows = len(grid.lines)
    if place is None:
        return pa.repeat("", rows), np.zeros(rows, bool)
    column = grid.columns[place]
    if not grid.typed:
        return column, grid.stored[place][:rows] if grid.stored else np.zeros(rows, bool)
    kinds = (pa.types.is_nested, pa.types.is_duration, pa.types.is_binary, pa.types.is_large_binary)
    if place in grid.codings or any(is_kind(column.type) for is_kind in kinds):
        grid.faults[place] = "has codes or a type that text has not. Save all the files in one format."
        return _as_text(grid, None)
    is_stored = pa.types.is_floating(column.type) or pa.types.is_integer(column.type)
    return column.cast(pa.string()).fill_null(""), np.full(rows, is_stored)


def _joined(pieces: Sequence[Any]) -> Any:
    tables = [pa.table([piece], names=["cells"]) for piece in pieces]
    return pa.concat_tables(tables, promote_options="permissive").column(0)


def _common_order(orders: list[list[str]]) -> list[str] | None:
    """Return the one order of all labels that agrees with each of these, or None if there is not just one."""
    steps = {step for order in orders for step in pairwise(order)}
    sorter = graphlib.TopologicalSorter[str]({label: () for order in orders for label in order})
    for lower, higher in steps:
        sorter.add(higher, lower)
    try:
        order = list(sorter.static_order())
    except graphlib.CycleError:
        return None
    return order if steps.issuperset(pairwise(order)) else None


def _common_coding(codings: list[Coding]) -> Coding:
    """Merge the codings of files in which no code has two labels."""
    labels = {code: label for coding in codings for code, label in coding.labels.items()}
    orders = [list(map(tidy, coding.labels.values())) for coding in codings]
    shared = {label for order in orders for label, count in Counter(order).items() if count > 1}
    counts = Counter(map(tidy, labels.values()))
    recoded = frozenset(label for label, count in counts.items() if count > 1 and label not in shared)
    kinds = {coding.kind for coding in codings}
    if kinds == {"codes"} and not recoded:
        return Coding.of_codes(labels.items())
    common = _common_order([list(dict.fromkeys(order)) for order in orders])
    if "factor" in kinds:
        # As in R's rbind(), new levels go last, so that the reference stays that of the first file.
        return Coding(labels, "factor", common == list(counts), recoded)
    ranks = {label: rank for rank, label in enumerate(common or counts)}
    labels = dict(sorted(labels.items(), key=lambda pair: ranks[tidy(pair[1])]))
    return Coding(labels, codings[0].kind, common is not None, recoded)


def _add_coding(stack: Grid, index: int, codings: dict[str, Coding]) -> None:
    """Give a column of the stack one coding, from that of each file which labels it."""
    labels: dict[Any, str] = {}
    for file, coding in codings.items():
        for code, label in coding.labels.items():
            if (earlier := labels.setdefault(code, label)) != label:
                stack.faults[index] = f'has one code for "{label}" in {file} and for "{earlier}" before it.'
    if index in stack.faults:
        return
    stack.codings[index] = _common_coding(list(codings.values()))
    if recoded := stack.codings[index].recoded:
        note = (
            f'The files differ in their codes for "{min(recoded)}". They are stacked by label, but as numbers'
        )
        stack.notes.append((tidy(stack.names[index]), f"{note} the codes would not be comparable."))


def _add_typed(stack: Grid, grids: list[Grid], places: list[int | None]) -> None:
    index = len(stack.columns)
    located = list(zip(grids, places, strict=True))
    pieces = [pa.nulls(len(grid.lines)) if place is None else grid.columns[place] for grid, place in located]
    if len({piece.type for piece in pieces}) > 1:
        is_coded = pa.types.is_dictionary
        pieces = [piece.cast(piece.type.value_type) if is_coded(piece.type) else piece for piece in pieces]
    try:
        stack.columns.append(_joined(pieces))
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        types = {str(piece.type): grid.file for grid, piece in zip(grids, pieces, strict=True)}
        stack.columns.append(pa.nulls(len(stack.lines)))
        each = listed(f"{kind} in {file}" for kind, file in types.items())
        stack.faults[index] = f"is stored as {each}. Give it one type in all."
    units = {grid.units[place]: grid.file for grid, place in located if place in grid.units}
    if len(units) > 1:
        each = listed(f"{unit} in {file}" for unit, file in units.items())
        stack.faults[index] = f"counts {each}. Give it one unit in all."
    if codings := {grid.file: grid.codings[place] for grid, place in located if place in grid.codings}:
        _add_coding(stack, index, codings)


def stack(grids: list[Grid], paths: Sequence[Path]) -> Grid:
    """Stack the grids, which give up their columns."""
    lines = np.concatenate([grid.lines for grid in grids])
    whole = Grid(listed(map(str, paths)), [], [], lines, {"files": str(len(grids))})
    whole.parts = [
        FilePart(path=str(path), rows=len(grid.lines)) for path, grid in zip(paths, grids, strict=True)
    ]
    whole.typed = all(grid.typed for grid in grids)
    whole.has_row_names = any(grid.has_row_names for grid in grids)
    whole.line_word = "line" if any(grid.line_word == "line" for grid in grids) else "row"
    whole.delimiter = grids[0].delimiter if len({grid.delimiter for grid in grids}) == 1 else None
    located = [_places(grid) for grid in grids]
    keys = list(dict.fromkeys(key for place_of in located for key in place_of))
    limits.check_shape(NAME, len(lines), len(keys))
    for index, key in enumerate(keys):
        places = [place_of.get(key) for place_of in located]
        having = [(grid, place) for grid, place in zip(grids, places, strict=True) if place is not None]
        name = having[0][0].names[having[0][1]]
        whole.names.append(f"{SOURCE_FILE} (source)" if key == (SOURCE_FILE, 0) else name)
        if whole.typed:
            _add_typed(whole, grids, places)
        else:
            pieces, stored = zip(*map(_as_text, grids, places), strict=True)
            whole.columns.append(_joined(pieces))
            if any(grid.stored or grid.typed for grid in grids):
                whole.stored.append(np.concatenate(stored))
        for grid, place in having:
            if place in grid.labels:
                whole.labels.setdefault(index, grid.labels[place])
            if fault := grid.fault_of(place):
                whole.faults[index] = f"cannot be read. {fault}"
        if key[0] and None in places:
            lacking = listed(grid.file for grid, place in zip(grids, places, strict=True) if place is None)
            whole.faults[index] = f"is in {having[0][0].file}, but not in {lacking}. Give it one name in all."
            whole.notes.append((None, f'The column "{tidy(name)}" {whole.faults[index]}'))
    for what in dict.fromkeys(what for grid in grids for what in grid.detected):
        found = (grid.detected[what] for grid in grids if what in grid.detected)
        whole.detected[what] = listed(dict.fromkeys(found))
    originals: dict[str, Path] = {}
    for grid, path in zip(grids, paths, strict=True):
        if len(grid.lines) and (original := originals.setdefault(sha256_of(path), path)) != path:
            whole.notes.append((None, f"{path} is a copy of {original}, so those rows count twice."))
        whole.notes += [(column, f"{grid.file}: {note}") for column, note in grid.notes]
        whole.notes += [] if len(grid.lines) else [(None, f"{grid.file} has column names but no rows.")]
        whole.dropped += grid.dropped
        grid.columns = []
    return whole


def finish(table: RawTable, grids: list[Grid], saved_as: TableFormat) -> None:
    """Refuse files whose decimal marks may differ, and name each row's file."""
    by_delimiter = {grid.delimiter: grid.file for grid in grids if grid.delimiter}
    if len(by_delimiter) > 1 and not saved_as.decimal and "," in table.detected.get("decimal", ""):
        raise HeldoutError(
            f"{listed(by_delimiter.values())} differ in their delimiters, and perhaps their decimal marks. "
            'Save them alike or, if all have decimal commas, write decimal: "," under source.'
        )
    paths = pd.Index([part.path for part in table.parts], dtype="str")
    files = pd.Categorical.from_codes(file_codes(table.parts), paths, ordered=True)
    table.frame = pd.concat([table.frame, pd.DataFrame({SOURCE_FILE: files})], axis=1)
