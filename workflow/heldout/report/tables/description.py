"""The tables that describe the data, and what was done to it."""

from typing import Any

import pandas as pd

from heldout.display import formats
from heldout.display.formats import SPLIT_NAMES, number
from heldout.display.grid import Grid
from heldout.report import noise
from heldout.report.results import DatasetResults
from heldout.store.results import read_result


def _cell(row: Any) -> str:
    if row.level:
        return f"{row.n:,} ({row.share:.1%})"
    if pd.isna(row.mean):
        return f"{row.n:,} values"
    span = f"{row.min:,.6g} to {row.max:,.6g}".replace("-", "−")
    if formats.may_be_years(row.min, row.max):
        span = span.replace(",", "")
    missing = f"; {row.missing:,.0f} missing" if row.missing else ""
    return f"{formats.measure(row.mean, row.min, row.max)} ± {number(row.sd)}\n{span}{missing}"


def description_grid(results: DatasetResults) -> Grid:
    table = noise.in_description(read_result(results.folder / "description.csv"))
    lines: dict[tuple[str, str], list[Any]] = {}
    for row in table.itertuples():
        lines.setdefault((row.column, row.level), []).append(row)
    rows = []
    for (column, level), splits in lines.items():
        label = f"{results.label(column)} = {level}" if level else results.axis_label(column)
        rows.append([label, *map(_cell, splits), "" if level else f"{splits[0].missing_in_source:,.0f}"])
    sizes = {split: getattr(results.audit.rows, split) for split in table.split.unique()}
    headings = [f"{SPLIT_NAMES[split].capitalize()}\n{size:,} rows" for split, size in sizes.items()]
    note = "Numbers: mean ± standard deviation, and range. Levels: rows, and their share."
    return Grid(["Column", *headings, "Missing\nin the source"], rows, note)


def described_by_grid(results: DatasetResults) -> Grid | None:
    if (by := results.overview.described_by) is None:
        return None
    table = noise.in_description(read_result(results.folder / "description_by.csv"))
    rows = []
    for (column, level), part in table.groupby(["column", "level"], sort=False):
        groups = list(part.itertuples())
        if level:
            rows.append([f"{results.label(column)}: {level}", *map(_cell, groups)])
        elif part["mean"].notna().any():
            means = [f"{formats.measure(row.mean, row.min, row.max)} ({number(row.sd)})" for row in groups]
            rows.append([results.axis_label(column), *means])
        if not level and part.missing.any():
            rows.append([f"{results.label(column)}: missing", *(f"{count:,.0f}" for count in part.missing)])
    header = [""]
    for level, size in (table.n + table.missing).groupby(table.by, sort=False).max().items():
        header.append(f"{f'{results.label(by)}: {level}' if level else 'All'}\nn = {size:,.0f}")
    note = "Numbers: mean (standard deviation). Levels: rows (share). All clean rows are counted."
    return Grid(header, rows, note)


def change_grid(results: DatasetResults) -> Grid | None:
    kinds = {"missing": "read as missing", "filled": "gaps filled"}
    rows = [
        [change.column, kinds.get(change.kind, change.kind), change.how]
        for change in results.overview.changes
    ]
    return Grid(["Column", "Change", "How"], rows, text_columns=(0, 1, 2)) if rows else None
