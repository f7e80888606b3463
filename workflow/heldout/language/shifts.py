"""Values taken from another row: later or earlier in time, or further down the file."""

from collections.abc import Mapping

import pandas as pd

from heldout.errors import HeldoutError
from heldout.language.durations import Duration
from heldout.language.functions import argument, count
from heldout.language.syntax import Node


def offset(call: Node) -> Duration:
    return Duration.parse(argument(call, "by").value, 1 if call.value == "lead" else -1)


def by_clock(call: Node, content: pd.Series, time: pd.Series, groups: pd.Series | None) -> pd.Series:
    known = (time.notna() & (True if groups is None else groups.notna())).to_numpy()
    group_keys = [] if groups is None else [groups]
    keys = pd.MultiIndex.from_arrays([time[known], *(group[known] for group in group_keys)])
    if keys.has_duplicates:
        remedy = "Give the column that tells those rows apart as a fourth argument."
        raise HeldoutError(
            f"{call.written} cannot tell which row is meant: {keys[keys.duplicated()][0][0]} "
            f"occurs more than once{' in one group.' if group_keys else '. ' + remedy}"
        )
    positions = keys.get_indexer(pd.MultiIndex.from_arrays([offset(call).after(time), *group_keys]))
    return content[known].reset_index(drop=True).reindex(positions).set_axis(content.index)


def by_rows(call: Node, content: pd.Series, groups: pd.Series | None) -> pd.Series:
    rows = count(call, "rows")
    return content.shift(-rows) if groups is None else content.groupby(groups, observed=True).shift(-rows)


def reach(node: Node, of_columns: Mapping[str, Duration]) -> Duration:
    """How far past its own row's time a value looks."""
    if node.kind == "column":
        return of_columns.get(node.value, Duration())
    if node.calls("lead", "lag"):
        return offset(node) + reach(argument(node), of_columns)
    children = (*node.arguments, *(child for _, child in node.options))
    reaches = [reach(child, of_columns) for child in children if child.columns]
    return max(reaches, key=Duration.longest, default=Duration())
