"""description.csv and description_by.csv: the columns that the models use, by split and by a column."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from heldout.audit.evidence import Evidence
from heldout.config.model import CLUSTER_ROLES
from heldout.errors import HeldoutError
from heldout.language.values import Floats, Mask, as_labels, as_numbers, kind_of
from heldout.prepare.levels import levels_in
from heldout.prepare.splitting import Codes, sorted_codes

STATISTICS = ["n", "missing", "share", "mean", "sd", "min", "median", "max", "missing_in_source"]
MOST_LEVELS = 30
MOST_PARTS, MOST_PARTS_UNASKED = 20, 6
FOLLOW_UP = "Follow-up"
NO_VALUE = "(no value)"


def _of_numbers(values: Floats, weights: Floats | None) -> dict[str, float]:
    """Describes the known values. With weights, the variance is that of R's svyvar."""
    is_known = ~np.isnan(values)
    values = values if is_known.all() else values[is_known]
    if not len(values):
        return {}
    if weights is None:
        mean = values.mean()
        variance = values.var(ddof=1) if len(values) > 1 else np.nan
        median = float(np.median(values))
    else:
        weights = weights[is_known]
        mean = np.average(values, weights=weights)
        squares = np.average((values - mean) ** 2, weights=weights)
        variance = squares * len(values) / (len(values) - 1 or np.nan)
        median = float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
    return {"mean": mean, "sd": np.sqrt(variance), "min": values.min(), "median": median, "max": values.max()}


@dataclass(frozen=True)
class Part:
    """The rows that one column of a table describes."""

    rows: Mask
    first_of_groups: Mask | None
    """With a `group`, it marks one of these rows for each unit."""

    @classmethod
    def of(cls, rows: Mask, groups: Codes | None) -> "Part":
        if groups is None:
            return cls(rows, None)
        return cls(rows, rows & ~pd.Series(np.where(rows, groups, -1)).duplicated().to_numpy())

    @cached_property
    def sizes(self) -> dict[str, int | None]:
        groups = None if self.first_of_groups is None else int(self.first_of_groups.sum())
        return {"rows": int(self.rows.sum()), "groups": groups}


def _value_of_group(content: pd.Series, groups: Codes) -> pd.Series | None:
    """Returns for each row the one value that its unit has, or None if some unit has several."""
    first = content.groupby(groups).transform("first")
    is_known = content.notna()
    return first if (content[is_known] == first[is_known]).all() else None


def _rows(
    evidence: Evidence, name: str, content: pd.Series, key: str, parts: dict[str, Part], groups: Codes | None
) -> Iterator[dict[str, Any]]:
    """`key` is the column that names each of the `parts`."""
    of_group = None if groups is None else _value_of_group(content, groups)
    content = content if of_group is None else of_group
    is_two_valued = key == "by" and kind_of(content) == "number" and content.nunique() == 2
    is_category = kind_of(content) == "category" or name in evidence.categories or is_two_valued
    content = as_labels(content) if is_category else content
    levels = levels_in(content, evidence.spec.column(name), name) if is_category else []
    is_missing = pd.isna(content.array)
    survey = evidence.spec.survey
    for label, part in parts.items():
        rows = part.rows if of_group is None or part.first_of_groups is None else part.first_of_groups
        if not (size := int(np.count_nonzero(rows))):
            continue
        counted = "rows" if of_group is None else "groups"
        row = {"column": name, "level": "", key: label, "counted": counted, **part.sizes}
        missing = int(np.count_nonzero(is_missing & rows))
        gaps = {"missing": missing, "missing_in_source": evidence.record.gaps.get(name, 0)}
        weights = evidence.column(survey.weight_column).to_numpy(float)[rows] if survey else None
        numbers = _of_numbers(content.to_numpy(float)[rows], weights) if kind_of(content) == "number" else {}
        yield row | {"n": size - missing} | gaps | numbers
        if not is_category:
            continue
        counts = content[rows].value_counts()
        shares = counts / size
        if weights is not None:
            shares = pd.Series(weights / weights.sum()).groupby(content.array[rows], observed=False).sum()
        if evidence.spec.impute:
            shares /= shares.sum()
        for level in levels[:MOST_LEVELS]:
            yield row | {"level": level, "n": counts[level], "share": shares[level]}
        if rest := levels[MOST_LEVELS:]:
            label = f"({len(rest):,} other levels)"
            yield row | {"level": label, "n": counts[rest].sum(), "share": shares[rest].sum()}


def _with_follow_up(
    evidence: Evidence, columns: dict[str, pd.Series], groups: Codes | None
) -> dict[str, pd.Series]:
    """Puts each person's follow-up and events in place of the columns of Surv()."""
    roles = evidence.spec.first_model.roles
    replaced = (evidence.spec.response.name, roles["event"], roles.get("start"))
    others = {name: column for name, column in columns.items() if name not in replaced}
    times = evidence.response(evidence.table)
    events = pd.Series(as_numbers(evidence.column(roles["event"]), roles["event"]))
    if "start" in roles:
        times = times - evidence.column(roles["start"])
        if groups is not None:
            times, events = (values.groupby(groups).transform("sum") for values in (times, events))
    outcome = pd.Categorical.from_codes((events > 0).astype(int), ["censored", "event"])
    return {FOLLOW_UP: times, "Outcome": pd.Series(outcome), **others}


def _described(evidence: Evidence, key: str, masks: dict[str, Mask], but: str | None = None) -> pd.DataFrame:
    frame = evidence.table.frame
    roles = [
        name
        for model in evidence.fitted
        for role, name in model.summary.roles.items()
        if role not in (*CLUSTER_ROLES, "strata")
    ]
    columns = {evidence.spec.response.name: evidence.response(evidence.table)}
    names = [*evidence.predictors, *roles, *evidence.spec.tables.description.rows]
    columns |= {name: frame[name] for name in names if name not in columns and name in frame}
    groups = sorted_codes(evidence.column(evidence.spec.group)) if evidence.spec.group else None
    if evidence.spec.has_follow_up:
        columns = _with_follow_up(evidence, columns, groups)
    parts = {label: Part.of(rows, groups) for label, rows in masks.items()}
    rows = [
        row
        for name, content in columns.items()
        if name != but and parts
        for row in _rows(evidence, name, content, key, parts, groups)
    ]
    table = pd.DataFrame(rows, columns=["column", "level", key, *STATISTICS, "counted", "rows", "groups"])
    for name in ("missing", "missing_in_source", "groups"):
        table[name] = table[name].astype("Int64")
    return table


def describe(evidence: Evidence) -> pd.DataFrame:
    return _described(evidence, "split", {"train": ~evidence.table.is_test, "test": evidence.table.is_test})


def describing_column(evidence: Evidence) -> str | None:
    spec = evidence.spec
    if name := spec.describe_by:
        if name not in evidence.table.frame or evidence.column(name).nunique() > MOST_PARTS:
            raise HeldoutError(
                f'describe_by: "{name}" has more than {MOST_PARTS} values. Make bands of it under derive, '
                "with cut()."
            )
        return name
    names = (asked.column for asked in spec.questions.values() if asked.column and not asked.slope)
    return next((name for name in names if evidence.column(name).nunique() <= MOST_PARTS_UNASKED), None)


def describe_by(evidence: Evidence) -> pd.DataFrame:
    """Describes the clean rows of each level, those with no value and, under an empty label, all of them."""
    name = describing_column(evidence)
    if name is None:
        return _described(evidence, "by", {})
    labels = as_labels(evidence.column(name))
    parts = {
        level: (labels == level).to_numpy() for level in levels_in(labels, evidence.spec.column(name), name)
    }
    parts |= {NO_VALUE: labels.isna().to_numpy(), "": np.ones(len(labels), bool)}
    return _described(evidence, "by", parts, but=name)
