"""A model's coefficients and tests of terms, as tables."""

from collections.abc import Iterable
from itertools import groupby
from string import ascii_lowercase
from typing import Any

import pandas as pd

from heldout.display import formats
from heldout.display.formats import number
from heldout.display.grid import Grid
from heldout.language.english import listed
from heldout.report import doubts
from heldout.report.export.escaping import one_line
from heldout.report.results import DatasetResults, ShownModel
from heldout.report.text.quantities import coefficient_unit
from heldout.report.text.readings import effect_sizes
from heldout.report.text.terms import labelled_term
from heldout.store.summary import Reference, TermShape

# Of one table, and of all the tables of a page, which must stay under 3 MB.
MOST_ROWS = 1000
MOST_ROWS_A_PAGE = 2400
FEW_ROWS = 30
LARGEST_SHOWN = 20
SIGNS = {
    "†": "Only part of the predictor's effect, as in a polynomial, a spline, an interaction or a zero part.",
    "‡": "The audit says that it should not be read.",
}


def rows_of(table: pd.DataFrame) -> list[pd.Series]:
    return [row for _, row in table.iterrows()]


def with_reference_rows(table: list[pd.Series], references: list[Reference]) -> list[Any]:
    """Returns the table's rows, with the name of each reference level before the rest of its term."""
    waiting = {reference.whole_term: reference.term for reference in references}
    rows = []
    for row in table:
        rows += [waiting.pop(row.whole_term), row] if row.whole_term in waiting else [row]
    return rows


def output_label(row: pd.Series) -> str:
    """Returns what follows a coefficient's name, where a model has several of that name."""
    output = row.get("class", row.get("part"))
    return "" if output is None else f" | {output}"


def term_label(row: pd.Series) -> str:
    return f"{row.term}{output_label(row)}"


def signs_of(results: DatasetResults, model: ShownModel, row: pd.Series) -> str:
    """Returns the signs beside a coefficient that must not be read as a predictor's effect."""
    if (shape := model.shapes.get(row.whole_term)) is None or pd.isna(row.estimate):
        return ""
    is_unreadable = doubts.is_unreadable(results, model.name, doubts.names_of(shape, row.term))
    return ("†" if shape.is_partial else "") + ("‡" if is_unreadable else "")


def sign_notes(texts: Iterable[str]) -> list[str]:
    """Explains each sign that occurs in these texts."""
    used = "".join(texts)
    return [f"{sign} {meaning}" for sign, meaning in SIGNS.items() if sign in used]


def _within_room(table: pd.DataFrame, room: int, has_images: bool) -> tuple[pd.DataFrame, list[str]]:
    """Terms are shown whole, the smallest first. Returns their rows, and a note on each of the other terms.

    The rows gain their term's number as `block`, and its number of rows as `out_of`.
    """
    terms = table.groupby(["part", "whole_term"] if "part" in table else ["whole_term"], sort=False)
    table = table.assign(block=terms.ngroup(), out_of=terms.term.transform("size"))
    sizes = table.drop_duplicates("block").sort_values("out_of", kind="stable")
    too_large = sizes[sizes.out_of.cumsum() > room].sort_values("block")
    shown = [table[~table.block.isin(too_large.block)]]
    notes: list[str] = []
    for block, name, size in too_large[["block", "whole_term", "out_of"]].to_numpy():
        if has_images or size <= LARGEST_SHOWN or len(notes) > 2:
            notes.append(f"{name} ({size:,})")
        else:
            term = table[table.block == block]
            shown.append(term.loc[effect_sizes(term).nlargest(LARGEST_SHOWN).index])
            notes.append(f"all but {LARGEST_SHOWN} of {name} ({size:,})")
    return pd.concat(shown).sort_values("block", kind="stable"), notes


def _name_cell(results: DatasetResults, shape: TermShape | None, term: str, suffix: str = "") -> str:
    """Where its columns have labels, the term as the files spell it goes underneath."""
    if shape and any(results.label(name) != name for name in shape.columns):
        label = labelled_term(results, shape, term)
        if label != term:
            return f"{one_line(label)}{suffix}\n{term}"
    return term + suffix


def _cells(results: DatasetResults, model: ShownModel, row: pd.Series) -> list[str]:
    unit = coefficient_unit(results, model.summary, model.shapes.get(row.whole_term))
    cells = [f"{number(row.estimate, 4)}\n{model.wording.units_of_parts.get(row.get('part'), unit)}".strip()]
    if not model.traits.has_standard_errors:
        return cells
    bounds = formats.interval(row.low, row.high) or formats.NOTHING
    cells += [number(row.std_error), bounds, formats.p_value(row.p_value)]
    if model.summary.meaning.ratio_name:
        bounds = (
            "" if pd.isna(row.ratio_low) else formats.ratio_interval(row.ratio, row.ratio_low, row.ratio_high)
        )
        cells.append(
            f"{formats.ratio(row.ratio)}\n{bounds}".strip() if row.whole_term in model.shapes else ""
        )
    return cells


def coefficient_grid(
    results: DatasetResults, model: ShownModel, table: pd.DataFrame, references: list[Reference], room: int
) -> Grid:
    notes = []
    if selector := model.wording.selected_by:
        is_slope = table.whole_term != "Intercept"
        is_kept = table.estimate != 0
        kept = f"{(is_slope & is_kept).sum():,} of {is_slope.sum():,}"
        notes.append(f"The {selector} kept {kept} columns, and holds the rest at 0.")
        table = table[is_kept] if len(table) > FEW_ROWS else table
    table, absent = _within_room(table, max(FEW_ROWS, min(room, MOST_ROWS)), bool(results.overview.images))
    if absent:
        notes.append(f"Too many for a page, and so only in the CSV file: {listed(absent)}.")
    header = ["Term", "Estimate"]
    if model.traits.has_standard_errors:
        ratio_name = model.summary.meaning.ratio_name
        header += ["Std. error", "95% CI", "p", *([ratio_name.capitalize()] if ratio_name else [])]
    remarks = list(dict.fromkeys(filter(None, table.note)))
    marks = {note: ascii_lowercase[index % 26] for index, note in enumerate(remarks)}
    if len(marks) == 1 and (table.note != "").all():
        notes.append(f"Every row: {remarks[0]}.")
        marks = {}
    rows: list[list[str]] = []
    blocks = []
    signs = []
    for _, of_term in groupby(rows_of(table), lambda row: row.block):
        term = list(of_term)
        blocks.append(len(rows))
        shape = model.shapes.get(term[0].whole_term)
        if len(term) < term[0].out_of:
            share = f"only the {len(term)} largest of {term[0].out_of:,}, for a standard deviation of each"
            rows.append([f"{term[0].whole_term}\n{share}", *[""] * (len(header) - 1)])
        for row in with_reference_rows(term, references):
            if isinstance(row, str):
                rows.append([_name_cell(results, shape, row), "0\nreference", "", "", "", "1"][: len(header)])
                continue
            signs.append(signs_of(results, model, row))
            mark = f" ({marks[row.note]})" if row.note in marks else ""
            suffix = f"{output_label(row)} {signs[-1]}".rstrip() + mark
            rows.append([_name_cell(results, shape, row.term, suffix), *_cells(results, model, row)])
    notes += sign_notes(signs)
    notes += [f"({mark}) {note}." for note, mark in marks.items()]
    return Grid(header, rows, " ".join(notes), blocks=blocks)


def own_grids(model: ShownModel) -> dict[str, Grid]:
    """Returns the tables of the model's components, by their titles."""
    return {title: grid for component in model.components for title, grid in component.tables(model).items()}
