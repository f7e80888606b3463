"""The name and type of each column."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from heldout.config.source import Column, TableFormat
from heldout.readers.raw import RawTable
from heldout.readers.table.cells import (
    GAPS,
    Cells,
    ColumnError,
    among,
    as_mask,
    blanked,
    matches,
    sample,
    tidy,
    trimmed,
)
from heldout.readers.table.grid import ROW_NAME, Grid
from heldout.readers.table.types.dates import is_date
from heldout.readers.table.types.labels import read_labels
from heldout.readers.table.types.marked import (
    are_ticked_alone_too,
    may_be_ticked_boxes,
    question_on_boxes,
    refuse_marked,
    without_marks,
)
from heldout.readers.table.types.marks import Marks, UndecidedError
from heldout.readers.table.types.numerals import NUMERAL, is_numeral, plain_numbers, read_numbers, shared_unit
from heldout.readers.table.types.times import read_times
from heldout.readers.table.types.typed import read_coded, read_typed

DATE_NAME = re.compile(r"(?i)(\b|_)(date|datum|day|timestamp)(\b|_)")


def type_columns(grid: Grid, saved_as: TableFormat, columns: Mapping[str, Column]) -> RawTable:
    """Return the grid as a typed table. The grid's text is let go of, column by column."""
    lines = None if grid.typed and not grid.parts else grid.lines
    table = RawTable(pd.DataFrame(), lines, grid.detected, grid.notes, dropped=grid.dropped, parts=grid.parts)
    names = _names(grid, table)
    declarations = _declarations(columns, set(names.values()))
    if grid.has_row_names:
        declarations.setdefault(ROW_NAME, Column(type="text"))
    marks = Marks(saved_as, grid.delimiter)
    undeclared = Column()
    arrays: dict[str, Any] = {}
    queue = list(names)
    for last_round in (False, True):
        marks.all_seen = last_round
        waiting = queue
        queue = []
        for index in waiting:
            name = names[index]
            declared = declarations.get(name, undeclared)
            missing = frozenset(map(tidy, (*saved_as.missing, *declared.missing)))
            cells = Cells(grid.file, name, declared, grid.lines, grid.columns[index], missing)
            cells.line_word = grid.line_word
            cells.parts = grid.parts
            cells.stored = grid.stored[index][: len(grid.lines)] if grid.stored else None
            try:
                if index in grid.codings and (coded := read_coded(cells, grid.codings[index])):
                    labels, table.codings[name] = coded
                    arrays[name] = labels.astype("str") if declared.type == "text" else labels
                else:
                    arrays[name] = _read_column(cells, marks, grid.typed)
                table.notes += [(name, note) for note in cells.notes]
            except ColumnError as error:
                table.faults[name] = str(error)
            except UndecidedError:
                queue.append(index)
                continue
            grid.columns[index] = None
            del cells
            if len(grid.lines) > 500_000:
                pa.default_memory_pool().release_unused()
    has_points = "." in marks.seen or marks.has_points or bool(grid.stored)
    for name, (question, is_likely) in marks.boxes.items():
        if has_points or (is_likely and grid.delimiter == "," and "," not in marks.seen):
            table.faults[name] = question
    marks.seen |= {"," for name in marks.boxes if name not in table.faults}
    table.labels = {name: tidy(grid.labels[index]) for index, name in names.items() if index in grid.labels}
    ordered = {name: arrays[name] for name in names.values() if name not in table.faults}
    table.frame = pd.DataFrame(ordered, index=pd.RangeIndex(len(grid.lines)), copy=False)
    if decimals := [saved_as.decimal] if saved_as.decimal else sorted(marks.seen):
        table.detected["decimal"] = " and ".join(decimals)
    return table


def _names(grid: Grid, table: RawTable) -> dict[int, str]:
    """Return the columns to read, by position."""
    names = {}
    for index, name in enumerate(map(tidy, grid.names)):
        if not name:
            if not grid.typed and not matches(trimmed(grid.columns[index]), "(?s).").any():
                continue
            name = f"column {index + 1}"
            table.notes.append((name, f'A column without a name was named "{name}".'))
        names[index] = name
    counts = Counter(names.values())
    for index, name in names.items():
        if counts[name] > 1 and name not in table.faults:
            places = " and ".join([str(place + 1) for place, other in names.items() if other == name][:5])
            table.faults[name] = (
                f'{grid.file}: "{name}" is a duplicate name, given to columns {places}. '
                "Rename all but one of them in the file."
            )
        elif fault := grid.fault_of(index):
            table.faults[name] = fault
    return {index: name for index, name in names.items() if name not in table.faults}


def _declarations(columns: Mapping[str, Column], names: set[str]) -> dict[str, Column]:
    """Find what is declared of each column, under its own name or else that name in another case."""
    exact = {tidy(key): column for key, column in columns.items()}
    loose = {key.casefold(): column for key, column in exact.items() if key not in names}
    return {name: loose[name.casefold()] for name in names if name.casefold() in loose} | exact


def _read_column(cells: Cells, marks: Marks, typed: bool) -> Any:
    kind = cells.declared.implied_type
    if typed and (array := read_typed(cells)) is not None:
        return array
    cells.load()
    if kind == "text":
        return cells.by_row(cells.values).to_pandas().astype("str").array
    if kind == "category" or (typed and not kind):
        return read_labels(cells)
    as_written = replace(cells)
    cells.values = without_marks(cells)
    plain = None if kind == "time" else plain_numbers(cells.values)
    # Of the marks for a missing value, only NaN reads as a number.
    if plain is None or np.isnan(plain).sum() > cells.values.null_count:
        cells.values = blanked(cells.values, among(cells.values, GAPS))
        plain = None if kind == "time" else plain_numbers(cells.values)
    kind = kind or _infer(cells, plain is not None)
    if kind == "category":
        return read_labels(as_written)
    if kind == "time":
        return cells.by_row(read_times(cells))
    if plain is None and not marks.saved_as.decimal and may_be_ticked_boxes(cells):
        marks.boxes[cells.name] = question_on_boxes(cells), are_ticked_alone_too(cells)
        # Such a column proves nothing about the decimal mark of the others.
        marks = replace(marks, seen=set())
    numbers = read_numbers(cells, marks, plain)
    are_day_counts = DATE_NAME.search(cells.name) and (numbers > 20_000).any()
    if are_day_counts and not (np.abs(numbers - 45_000) > 25_000).any():
        cells.notes.append(
            "It was read as numbers, but they look like a spreadsheet's day counts. For dates, format the "
            "cells as dates and save the file again."
        )
    return cells.by_row(numbers)


def _infer(cells: Cells, is_plain: bool) -> str:
    """A column is of numbers or times if half of it is, so that a stray cell never makes it labels."""
    values = cells.values
    if not is_plain:
        some = sample(values)
        if 2 * sum(map(is_date, some)) >= len(some):
            return "time"
        if not any(map(is_numeral, some)):
            return _labels_unless_measured(cells)
        numeral = matches(values, NUMERAL)
        present = as_mask(values.is_valid())
        are_few = 2 * cells.by_row(numeral).sum() < cells.by_row(present).sum()
        if are_few and 2 * len(values.filter(pa.array(numeral)).unique()) <= len(values.drop_null().unique()):
            return _labels_unless_measured(cells)
    zeros = as_mask(pc.starts_with(values, "0")) & ~as_mask(pc.starts_with(values, "0."))
    if zeros.any():
        zeros[zeros] = matches(values.filter(pa.array(zeros)), "^0[0-9]")
    if not zeros.any():
        return "number"
    if matches(values, "^-?[0-9]*[.,][0-9]+$").any():
        raise cells.fault(
            zeros, f"with a leading zero, among numbers with decimals. {cells.numbers_or_labels()}"
        )
    cells.notes.append(
        f"Cells such as {cells.example(zeros)} have leading zeros, so are labels. "
        f"For numbers, write {cells.setting('type: number')}."
    )
    return "category"


def _labels_unless_measured(cells: Cells) -> str:
    if unit := shared_unit(cells.values):
        raise cells.fault(
            as_mask(pc.ends_with(cells.values, unit)),
            f'a number with a unit. To read the numbers without "{unit}", write '
            f"{cells.setting('type: number')}; for labels, {cells.setting('type: category')}.",
        )
    refuse_marked(cells)
    some = set(sample(cells.values))
    if len(some) > 20 and matches(pa.array(some), "^[^A-Za-z]{0,3}[0-9]").mean() > 0.9:
        example = cells.example(as_mask(cells.values.is_valid()))
        cells.notes.append(f"Cells such as {example} are neither numbers nor dates, so are labels.")
    return "category"
