"""A model's coefficients, variance components and tests of terms, as tables."""

from string import ascii_lowercase
from typing import Any, ClassVar

import pandas as pd

from heldout.display import formats
from heldout.display.formats import number
from heldout.display.grid import Grid
from heldout.language.english import listed
from heldout.report import doubts
from heldout.report.results import DatasetResults
from heldout.report.text.readings import effect_sizes
from heldout.report.text.verdict import coefficient_unit
from heldout.store.results import ModelFiles
from heldout.store.summary import Reference, Summary

# Of one table, and of all the tables of a page, which must stay under 3 MB.
MOST_ROWS, MOST_ROWS_A_PAGE = 1000, 2400
FEW_ROWS, LARGEST_SHOWN, MOST_TERMS = 30, 20, 200
TEST_NAMES = {"F": "F test", "LR": "likelihood ratio", "Wald": "Wald"}


def with_reference_rows(table: pd.DataFrame, references: list[Reference]) -> list[Any]:
    """The table's rows, with the name of each reference level before the rest of its term."""
    waiting, rows = {one.whole_term: one.term for one in references}, []
    for _, row in table.iterrows():
        rows += [waiting.pop(row.whole_term), row] if row.whole_term in waiting else [row]
    return rows


def output_label(row: pd.Series) -> str:
    """To follow a coefficient's name, where a model has several of that name."""
    output = row.get("class", row.get("part"))
    return "" if output is None else f" | {output}"


def term_label(row: pd.Series) -> str:
    return f"{row.term}{output_label(row)}"


class RowMarks:
    """The signs beside coefficients that must not be read as a predictor's effect."""

    TEXTS: ClassVar = {
        "†": (
            "Only part of the predictor's effect, as in a polynomial, a spline, an interaction or a zero "
            "part."
        ),
        "‡": "The audit says that it should not be read.",
    }

    def __init__(self, results: DatasetResults, model: ModelFiles) -> None:
        self.results, self.model = results, model.name
        self.shapes = {shape.term: shape for shape in model.summary.terms}

    def of(self, row: pd.Series) -> str:
        if (shape := self.shapes.get(row.whole_term)) is None or pd.isna(row.estimate):
            return ""
        is_doubted = doubts.against_reading(self.results, self.model, doubts.names_of(shape, row.term))
        return ("†" if shape.is_partial else "") + ("‡" if is_doubted else "")


def _within_room(
    terms: list[pd.DataFrame], room: int, has_images: bool
) -> tuple[list[pd.DataFrame], list[str]]:
    """Terms are shown whole, the smallest first. What is said of each of the others."""
    sizes = pd.Series([len(term) for term in terms]).sort_values(kind="stable")
    is_whole = (sizes.cumsum() <= room).sort_index()
    shown: list[pd.DataFrame] = []
    notes: list[str] = []
    for term, fits in zip(terms, is_whole, strict=True):
        name = term.whole_term.iloc[0]
        if fits:
            shown.append(term)
        elif has_images or len(term) <= LARGEST_SHOWN or len(notes) > 2:
            notes.append(f"{name} ({len(term):,})")
        else:
            largest = term.loc[effect_sizes(term).nlargest(LARGEST_SHOWN).index]
            shown.append(largest.assign(out_of=len(term)))
            notes.append(f"all but {LARGEST_SHOWN} of {name} ({len(term):,})")
    return shown, notes


def _cells(results: DatasetResults, signs: RowMarks, summary: Summary, row: pd.Series) -> list[str]:
    unit = coefficient_unit(results, summary, signs.shapes.get(row.whole_term))
    cells = [f"{number(row.estimate, 4)}\n{'log odds' if row.get('part') == 'zero' else unit}".strip()]
    if summary.is_penalised:
        return cells
    cells += [
        number(row.std_error),
        formats.interval(row.low, row.high) or formats.NOTHING,
        formats.p_value(row.p_value),
    ]
    if summary.meaning.ratio_name:
        bounds = (
            "" if pd.isna(row.ratio_low) else formats.ratio_interval(row.ratio, row.ratio_low, row.ratio_high)
        )
        cells.append(
            f"{formats.ratio(row.ratio)}\n{bounds}".strip() if row.whole_term in signs.shapes else ""
        )
    return cells


def coefficient_grid(
    results: DatasetResults,
    model: ModelFiles,
    table: pd.DataFrame,
    references: list[Reference],
    room: int = MOST_ROWS,
) -> Grid:
    summary, notes = model.summary, []
    if summary.lasso:
        is_slope, is_kept = table.whole_term != "Intercept", table.estimate != 0
        notes.append(
            f"The lasso kept {(is_slope & is_kept).sum():,} of {is_slope.sum():,} columns, and holds the "
            "rest at 0."
        )
        table = table[is_kept] if len(table) > FEW_ROWS else table
    keys = ["part", "whole_term"] if "part" in table else ["whole_term"]
    terms = [term for _, term in table.groupby(keys, sort=False)]
    terms, absent = _within_room(terms, max(FEW_ROWS, min(room, MOST_ROWS)), bool(results.overview.images))
    if absent:
        notes.append(f"Too many for a page, and so only in the CSV file: {listed(absent)}.")
    header = ["Term", "Estimate"]
    if not summary.is_penalised:
        header += ["Std. error", "95% interval", "p"]
        header += [summary.meaning.ratio_name.capitalize()] if summary.meaning.ratio_name else []
    remarks = list(dict.fromkeys(note for term in terms for note in term.note if note))
    marks = {note: ascii_lowercase[index % 26] for index, note in enumerate(remarks)}
    if len(marks) == 1 and all((term.note != "").all() for term in terms):
        notes, marks = [*notes, f"Every row: {remarks[0]}."], {}
    rows: list[list[str]] = []
    blocks, signs, used = [], RowMarks(results, model), ""
    for term in terms:
        blocks.append(len(rows))
        if "out_of" in term:
            share = (
                f"only the {len(term)} largest of {term.out_of.iloc[0]:,}, for a standard deviation of each"
            )
            rows.append([f"{term.whole_term.iloc[0]}\n{share}", *[""] * (len(header) - 1)])
        for row in with_reference_rows(term, references):
            if isinstance(row, str):
                rows.append([row, "0\nreference", "", "", "", "1"][: len(header)])
                continue
            used += (sign := signs.of(row))
            label = f"{term_label(row)} {sign}".strip() + (
                f" ({marks[row.note]})" if row.note in marks else ""
            )
            rows.append([label, *_cells(results, signs, summary, row)])
    notes += [f"{sign} {text}" for sign, text in RowMarks.TEXTS.items() if sign in used]
    notes += [f"({mark}) {note}." for note, mark in marks.items()]
    return Grid(header, rows, " ".join(notes), blocks=blocks)


def variance_grid(model: ModelFiles) -> Grid | None:
    """Of the fit whose coefficients are quoted."""
    final = model.summary.final_fit
    if (random := final.random if final and final.random else model.summary.random) is None:
        return None
    rows = [
        [
            f"{one.grouping}\n{random.levels[one.grouping]:,} groups" if one.grouping else "",
            one.term,
            number(one.variance, 4),
            number(one.variance**0.5, 4),
            ", ".join(number(value, 2) for value in one.correlations),
        ]
        for one in random.components
    ]
    note = (
        f"The intraclass correlation is {random.intraclass_correlation:.2f}: that share of the variance "
        "beyond the fixed effects lies between groups."
    )
    note += " The fit lies on the boundary." if random.on_boundary else ""
    return Grid(
        ["Grouping", "Term", "Variance", "Std. deviation", "Correlation"], rows, note, text_columns=(0, 1)
    )


def term_grid(model: ModelFiles) -> Grid | None:
    """Of the fit whose coefficients are quoted."""
    table = model.quoted("terms")
    if table.empty or model.summary.is_penalised:
        return None
    rows = []
    for row in table.head(MOST_TERMS).itertuples():
        statistic = formats.NOTHING
        if row.distribution:
            statistic = formats.statistic(row.statistic, row.df, row.df_residual)
        rows.append([row.term, statistic, formats.p_value(row.p_value), row.note or TEST_NAMES[row.test]])
    note = f"These are the first {MOST_TERMS} of {len(table):,} terms." if len(table) > MOST_TERMS else ""
    return Grid(["Term", "Statistic", "p", "Test"], rows, note, text_columns=(0, 3))
