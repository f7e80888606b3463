"""The tables that describe the data, and what was done to it."""

from typing import Any

import pandas as pd

from heldout.config.tables import Layout
from heldout.display import formats
from heldout.display.formats import SPLIT_NAMES, rounded
from heldout.display.grid import Grid
from heldout.report import noise
from heldout.report.results import DatasetResults
from heldout.store.results import read_result

VARIES = "†"


def _cell(row: Any, digits: int | None) -> str:
    if row.level:
        return f"{row.n:,} ({row.share:.1%})"
    if pd.isna(row.mean):
        return f"{row.n:,} values"
    span = f"{row.min:,.6g} to {row.max:,.6g}".replace("-", "−")
    if formats.may_be_years(row.min, row.max):
        span = span.replace(",", "")
    missing = f"; {row.missing:,.0f} missing" if row.missing else ""
    mean = formats.measure(row.mean, row.min, row.max, digits)
    return f"{mean} ± {rounded(row.sd, digits)}\n{span}{missing}"


def _read(results: DatasetResults, file: str, layout: Layout) -> pd.DataFrame:
    """Returns the chosen rows in their order, with a `sign` on those that count a unit more than once."""
    table = noise.in_description(read_result(results.folder / file))
    table["sign"] = (table.groups.notna() & (table.counted == "rows")).map({True: VARIES, False: ""})
    if not layout.rows:
        return table
    return pd.concat([table[table.column == name] for name in dict.fromkeys(layout.rows)])


def _counts(results: DatasetResults, table: pd.DataFrame, key: str) -> tuple[dict[str, str], list[str], str]:
    """Returns the size of each part, the cells that count its rows if n does not, and a note on both."""
    parts = table.drop_duplicates(key).set_index(key)
    weighted = ""
    if weights := results.overview.sampling_weights:
        weighted = f"Means, standard deviations and percentages are weighted by {results.label(weights)}. "
    if (group := results.overview.row_keys.get("group")) is None:
        return {part: f"n = {rows:,}" for part, rows in parts.rows.items()}, [], f"{weighted}n counts rows."
    unit = results.label(group)
    note = f"{weighted}Each {unit} is counted once in every column in which it has rows."
    if (table.sign == VARIES).any():
        note += f" {VARIES} It varies within the same {unit}, and so is described over all the rows."
    sizes = {part: f"n = {groups:,.0f}" for part, groups in parts.groups.items()}
    return sizes, [f"{rows:,}" for rows in parts.rows], note


def _by_column_and_level(table: pd.DataFrame) -> dict[tuple[str, str], list[Any]]:
    rows: dict[tuple[str, str], list[Any]] = {}
    for row in table.itertuples():
        rows.setdefault((row.column, row.level), []).append(row)
    return rows


def description_grid(results: DatasetResults, layout: Layout) -> Grid:
    table = _read(results, "description.csv", layout)
    sizes, row_counts, counted = _counts(results, table, "split")
    rows = [["Rows", *row_counts, ""]] if row_counts else []
    for (column, level), splits in _by_column_and_level(table).items():
        label = f"{results.label(column)} = {level}" if level else results.axis_label(column)
        missing = "" if level else f"{splits[0].missing_in_source:,.0f}"
        rows.append([label + splits[0].sign, *(_cell(split, layout.digits) for split in splits), missing])
    headings = [f"{SPLIT_NAMES[split].capitalize()}\n{size}" for split, size in sizes.items()]
    note = f"Numbers are mean ± standard deviation, with the range. Levels are count (percentage). {counted}"
    return Grid(["Column", *headings, "Missing\nrows of the source"], rows, note)


def described_by_grid(results: DatasetResults, layout: Layout) -> Grid | None:
    by = results.overview.described_by
    if by is None or (table := _read(results, "description_by.csv", layout)).empty:
        return None
    digits = layout.digits
    sizes, row_counts, counted = _counts(results, table, "by")
    rows = [["Rows", *row_counts]] if row_counts else []
    for (column, level), cells in _by_column_and_level(table).items():
        sign = cells[0].sign
        if level:
            rows.append([f"{results.label(column)}: {level}{sign}", *(_cell(row, digits) for row in cells)])
        elif any(pd.notna(row.mean) for row in cells):
            means = [
                f"{formats.measure(row.mean, row.min, row.max, digits)} ({rounded(row.sd, digits)})"
                for row in cells
            ]
            rows.append([results.axis_label(column) + sign, *means])
        if not level and any(row.missing > 0 for row in cells):
            missing = [f"{row.missing:,.0f}" for row in cells]
            rows.append([f"{results.label(column)}: missing{sign}", *missing])
    header = [
        f"{f'{results.label(by)}: {level}' if level else 'All'}\n{size}" for level, size in sizes.items()
    ]
    note = f"Numbers are mean (standard deviation), and levels are count (percentage). {counted}"
    if results.audit.rows.test:
        note += " Training and test rows are both included."
    return Grid(["", *header], rows, note)


def change_grid(results: DatasetResults) -> Grid | None:
    kinds = {"missing": "read as missing", "filled": "missing values filled"}
    rows = [
        [change.column, kinds.get(change.kind, change.kind), change.how]
        for change in results.overview.changes
    ]
    return Grid(["Column", "Change", "How"], rows, text_columns=(0, 1, 2)) if rows else None
