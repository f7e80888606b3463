"""Which columns have their missing values imputed, in place of losing their rows."""

from collections.abc import Mapping

import pandas as pd

from heldout.config.dataset import Dataset
from heldout.language.expressions import parse_expression
from heldout.language.functions import ACROSS_ROWS
from heldout.language.values import kind_of
from heldout.store.clean import ImputationPlan, LedgerLine

MOST_LEVELS = 50
# An exclusion of fewer rows than this is taken to remove faulty values, and not to choose a subgroup.
SUBGROUP_SHARE = 0.05


def deciding_eligibility(lines: list[LedgerLine], rows: int) -> list[str]:
    """Returns the columns that choose the subgroup. A row that lacks one may not belong to it."""
    large = (line.where for line in lines if line.where and line.count >= SUBGROUP_SHARE * rows)
    return [name for where in large for name in parse_expression(where).columns]


def has_too_many_levels(column: pd.Series) -> bool:
    return kind_of(column) == "category" and column.nunique() > MOST_LEVELS


def imputable(spec: Dataset, kinds: Mapping[str, str], names: list[str]) -> list[str]:
    """Returns those of these columns that are numbers or labels, and have no role but that of a predictor."""
    fixed = _fixed_columns(spec)
    return [
        name
        for name in names
        if name not in fixed and kinds[name] in ("number", "category") and not spec.column(name).fill
    ]


def _fixed_columns(spec: Dataset) -> set[str | None]:
    fixed = {*spec.response.columns, spec.split.column, *spec.row_keys.values()}
    fixed.update(spec.survey.design_columns if spec.survey else ())
    for model in spec.all_models.values():
        fixed.update(model.roles.values(), model.parsed.group_columns if model.formula else ())
    return fixed


def _inputs_if_recomputed(
    spec: Dataset, frame: pd.DataFrame, kinds: Mapping[str, str], name: str
) -> list[str]:
    """A derived column is computed again if it lacks a value only for want of its own row's inputs.

    Any other, such as a lag, is imputed like a column of the source, and gets an empty list.
    """
    if name not in spec.derive or not frame[name].isna().any():
        return []
    expression = parse_expression(spec.derive[name])
    inputs = expression.columns
    order = list(spec.derive)
    is_overwritten = bool(set(inputs) & set(order[order.index(name) :]))
    looks_further = any(node.calls(*ACROSS_ROWS) for node in expression.walk())
    fixed = _fixed_columns(spec)
    free = [column for column in inputs if column not in fixed]
    if is_overwritten or looks_further or imputable(spec, kinds, free) != free:
        return []
    return free if frame.loc[frame[name].isna(), inputs].isna().any(axis=1).all() else []


def plan_imputation(
    spec: Dataset, frame: pd.DataFrame, kinds: Mapping[str, str], used: list[str]
) -> ImputationPlan:
    """`frame` holds the rows that are not excluded."""
    fixed = _fixed_columns(spec)
    columns = []
    derived = set()
    waiting = [name for name in used if name not in fixed and kinds[name] != "text"]
    for name in waiting:
        if imputable(spec, kinds, [name]) and (inputs := _inputs_if_recomputed(spec, frame, kinds, name)):
            derived.add(name)
            waiting += [column for column in inputs if column not in waiting]
        else:
            columns.append(name)
    return ImputationPlan(
        columns=sorted(columns),
        imputed=[name for name in imputable(spec, kinds, sorted(columns)) if frame[name].isna().any()],
        derived=[name for name in spec.derive if name in derived],
    )
