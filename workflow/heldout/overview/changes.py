"""What the dataset file does to the source's columns, for the audit trail."""

from collections.abc import Iterator

from heldout.config.dataset import Dataset
from heldout.store.overview import Change

FILLINGS = {"median": "with the training median", "missing": "with a level of their own, “missing”"}


def changes(spec: Dataset) -> Iterator[Change]:
    for renames in (spec.rename, *(join.rename for join in spec.join)):
        for old, new in renames.items():
            yield Change(column=new, kind="renamed", how=f"from {old}")
    for name, expression in spec.derived.items():
        yield Change(column=name, kind="derived", how=expression)
    if spec.source.missing:
        yield Change(column="every column", kind="missing", how=", ".join(spec.source.missing))
    for name, column in spec.columns.items():
        if isinstance(column.levels, dict):
            pairs = ", ".join(f"{code} → {label}" for code, label in column.levels.items())
            yield Change(column=name, kind="recoded", how=pairs)
        if column.strip:
            yield Change(column=name, kind="recoded", how=f"without {', '.join(column.strip)}")
        if column.missing:
            yield Change(column=name, kind="missing", how=", ".join(column.missing))
        if column.fill:
            yield Change(column=name, kind="filled", how=FILLINGS[column.fill])
