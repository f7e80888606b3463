"""The changes that act on the rows: excluding some, filling missing values and merging levels."""

import numpy as np
import pandas as pd

from heldout.audit.evidence import Evidence
from heldout.components.change import Change
from heldout.config.combinations import refusal
from heldout.language.syntax import quote
from heldout.language.values import as_labels, kind_of
from heldout.prepare.imputable import deciding_eligibility, has_too_many_levels, imputable
from heldout.store.results import ModelFiles

MOST_COLUMNS = 20
MOST_LEVELS = 100
MERGED = "(rare)"


def excluding_row(evidence: Evidence, model: ModelFiles, row: int | None) -> Change | None:
    """Names the row by its values, since its place in the file may change."""
    is_it = evidence.table.row == row
    if not is_it.any():
        return None
    matches = np.ones(len(is_it), bool)
    conditions = []
    for name in [*evidence.spec.response.columns, *model.summary.narrow_predictors][:MOST_COLUMNS]:
        column = evidence.column(name)
        value = column[is_it].iloc[0]
        if pd.isna(value) or kind_of(column) not in ("number", "category") or "'" in str(value):
            continue
        written = f"'{value}'" if kind_of(column) == "category" else repr(float(value)).removesuffix(".0")
        conditions.append(f"{quote(name)} == {written}")
        matches &= (column == value).to_numpy()
        if (matches == is_it).all():
            return Change(exclusion={"where": " and ".join(conditions), "reason": "an influential row"})
    return None


def excluding_copies(columns: list[str]) -> Change | None:
    if not 0 < len(columns) <= MOST_COLUMNS:
        return None
    where = f"duplicated({', '.join(map(quote, columns))})"
    return Change(exclusion={"where": where, "reason": "a copy of an earlier row"})


def can_be_filled(evidence: Evidence, column: str) -> bool:
    """Filling a column that a question is about would invent the very thing that is studied."""
    spec = evidence.spec
    roles = [name for model in spec.all_models.values() for name in model.roles.values()]
    fixed = {*spec.response.columns, spec.split.column, *spec.row_keys.values(), *roles}
    is_predictor = column in evidence.predictors and column not in fixed | evidence.asked_columns
    return is_predictor and evidence.record.columns[column] in ("number", "category")


def can_be_imputed(evidence: Evidence, column: str) -> bool:
    """A row with trials or weights may pool many people, whose missing values would not be all alike."""
    spec = evidence.spec
    rows = evidence.record.rows
    for model in (model for model in spec.own_models.values() if model.formula):
        if model.trials or model.weights or refusal(model.family, [*model.combined_keys, "impute"]):
            return False
    if evidence.block_columns or column in deciding_eligibility(rows.dropped, rows.raw):
        return False
    is_imputable = bool(imputable(spec, evidence.record.columns, [column]))
    return is_imputable and not has_too_many_levels(evidence.column(column))


def filling(evidence: Evidence, columns: list[str]) -> Change:
    kinds = evidence.record.columns
    return Change(
        columns={name: {"fill": "median" if kinds[name] == "number" else "missing"} for name in columns}
    )


def merging_levels(evidence: Evidence, columns: list[str], fewest: int) -> Change | None:
    """Merges each column's rarest levels, until every level has this many training rows."""
    changes = {}
    for name in columns:
        declared = evidence.spec.column(name)
        labels = as_labels(evidence.column(name))
        counts = labels[~evidence.table.is_test].value_counts().sort_values(kind="stable")
        needed = max(int((counts < fewest).sum()), int((counts.cumsum() < fewest).sum()) + 1)
        merged = set(counts.index[:needed])
        is_plain = evidence.record.columns[name] == "category" and name not in evidence.asked_columns
        if not is_plain or declared.reference in merged or not needed < len(counts) <= MOST_LEVELS:
            return None
        unrenamed = {level: level for level in labels.cat.categories}
        old = declared.levels if isinstance(declared.levels, dict) else unrenamed
        kept = {code: level for code, level in old.items() if level not in merged}
        changes[name] = {"levels": kept | {code: MERGED for code in old if code not in kept}}
    return Change(columns=changes) if changes else None
