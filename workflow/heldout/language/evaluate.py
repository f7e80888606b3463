"""Computing an expression over the columns of a table."""

import operator
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from heldout.errors import HeldoutError, require_known, suggest
from heldout.language import shifts, values
from heldout.language.functions import argument, numbers
from heldout.language.syntax import Node
from heldout.language.values import Floats, kind_of

ARITHMETIC: dict[str, Callable[..., Any]] = {
    **{"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power, "negate": np.negative},
    **{
        name: getattr(np, name)
        for name in ("log", "log1p", "log2", "log10", "sqrt", "exp", "abs", "sin", "cos", "round")
    },
}
ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
CONSTANTS = {"pi": np.pi, "true": 1.0, "false": 0.0}
Learned = dict[Node, tuple[float, float]]


class Evaluator:
    """A missing input gives a missing result. A result that does not exist, such as log(0), is missing
    too, and its rows are kept in `undefined` so that the caller can refuse those that matter."""

    def __init__(
        self, frame: pd.DataFrame, learned: Learned | None = None, check_labels: bool = False
    ) -> None:
        self.frame = frame
        self.learned = {} if learned is None else learned
        self.check_labels = check_labels
        self.undefined: dict[str, NDArray[np.bool_]] = {}

    def series(self, content: Any) -> pd.Series:
        return pd.Series(content, index=self.frame.index, copy=False)

    def value(self, node: Node) -> pd.Series:
        match node.kind:
            case "column":
                require_known("column", node.value, self.frame.columns)
                return self.frame[node.value]
            case "number":
                return self.series(float(node.value))
            case "constant":
                if node.value == "pi" and "pi" in self.frame:
                    raise HeldoutError(
                        "pi is also a column. Write `pi` for the column, or 3.141592653589793."
                    )
                return self.series(CONSTANTS[node.value])
            case "text":
                return self.series(node.value).astype("category")
            case "operator":
                return self.operation(node)
        return self.call(node)

    def number(self, node: Node) -> Floats:
        return values.as_numbers(self.value(node), node.name)

    def truth(self, node: Node) -> Floats:
        """1, 0, or NaN where it is not known."""
        content = self.number(node)
        return np.where(np.isnan(content), np.nan, content != 0)

    def mark_undefined(self, node: Node, rows: NDArray[np.bool_]) -> None:
        if rows.any():
            self.undefined[node.written] = rows | self.undefined.get(node.written, False)

    def arithmetic(self, node: Node, inputs: list[Floats], step: str = "") -> pd.Series:
        with np.errstate(all="ignore"):
            result = ARITHMETIC[step or node.value](*inputs)
        missing = np.logical_or.reduce([np.isnan(one) for one in inputs])
        undefined = ~np.isfinite(result) & ~missing
        self.mark_undefined(node, undefined)
        return self.series(np.where(missing | undefined, np.nan, result))

    def operation(self, node: Node) -> pd.Series:
        first, *others = node.arguments
        if node.value == "negate":
            return self.arithmetic(node, [self.number(first)])
        if node.value == "not":
            return self.series(1 - self.truth(first))
        if node.value[0] in ARITHMETIC:
            result = self.number(first)
            for step, operand in zip(node.value.split(), others, strict=True):
                result = self.arithmetic(node, [result, self.number(operand)], step).to_numpy()
            return self.series(result)
        if node.value in ("and", "or"):
            result, settles = self.truth(first), float(node.value == "or")
            for other in map(self.truth, others):
                result = np.where((result == settles) | (other == settles), settles, result * other)
            return self.series(result)
        left, right = node.arguments
        if node.value in ORDERINGS:
            return self.series(self.compare(left, right, ORDERINGS[node.value]))
        choices = right.arguments if right.kind == "list" else (right,)
        equal = np.max([self.equal(left, choice) for choice in choices], axis=0)
        return self.series(1 - equal if node.value in ("!=", "not in") else equal)

    def compare(self, left: Node, right: Node, holds: Callable[..., Any]) -> Floats:
        one, other = self.comparable(left, right), self.comparable(right, left)
        return np.where(np.isnan(one) | np.isnan(other), np.nan, holds(one, other))

    def comparable(self, node: Node, other: Node) -> Floats:
        if other.kind != "text" and kind_of(self.value(other)) == "time":
            if node.kind == "text":
                return values.as_numbers(self.series(values.parse_time(node.value)), node.name)
            if node.kind == "number":
                raise HeldoutError(
                    f"{other.name} is a time: compare it with a date in quotes, as '2024-01-31'."
                )
        return self.number(node)

    def equal(self, left: Node, right: Node) -> Floats:
        if left.kind in ("text", "number", "constant"):
            left, right = right, left
        content = self.value(left)
        if kind_of(content) in ("number", "time"):
            return self.compare(left, right, operator.eq)
        if right.kind in ("text", "number", "constant"):
            labels = [str(label) for label in content.astype("category").cat.categories]
            wanted = values.label_of(float(right.value)) if right.kind == "number" else right.value
            matching = values.matching_labels(wanted, labels)
            if self.check_labels and not matching and kind_of(content) == "category":
                raise HeldoutError(f'{left.name} has no level "{wanted}". {suggest(wanted, labels)}')
            return np.where(content.isna(), np.nan, content.isin(matching))
        sides = [values.as_labels(side).astype(object) for side in (content, self.value(right))]
        return np.where(sides[0].isna() | sides[1].isna(), np.nan, sides[0] == sides[1])

    def call(self, node: Node) -> pd.Series:
        inner = argument(node)
        if base := node.option("base"):
            if float(base.value) == 1:
                raise HeldoutError(f"{node.written}: no logarithm has the base 1.")
            return self.arithmetic(node, [self.number(inner)]) / np.log(float(base.value))
        if node.value in ARITHMETIC:
            return self.arithmetic(node, [self.number(inner)])
        match node.value:
            case "I":
                return self.value(inner)
            case "as_time":
                return self.series(values.times_of(self.number(inner), node.written))
            case "coalesce":
                return self.coalesce(node, self.value(inner), self.value(argument(node, "otherwise")))
            case "is_missing":
                return self.value(inner).isna().astype(float)
            case "duplicated":
                rows = pd.DataFrame(dict(enumerate(map(self.value, inner.arguments))))
                return (rows.duplicated() & rows.notna().all(axis=1)).astype(float)
            case "strata":
                first, *others = (values.as_labels(self.value(node)) for node in inner.arguments)
                labels = [other.astype("str") for other in others]
                return first.astype("str").str.cat(labels, sep=", ").astype("category") if others else first
            case "center" | "scale":
                return self.standardise(node, self.number(inner))
            case "cut":
                return self.cut(node, self.number(inner))
            case "lead" | "lag" | "lead_rows":
                group = node.option("group")
                groups = self.value(group) if group else None
                if node.value == "lead_rows":
                    return shifts.by_rows(node, self.value(inner), groups)
                return shifts.by_clock(node, self.value(inner), self.time(argument(node, "time")), groups)
        clock = self.time(inner).dt
        part = clock.day_of_week + 1 if node.value == "weekday" else getattr(clock, node.value)
        return part.astype(float)

    def coalesce(self, node: Node, first: pd.Series, second: pd.Series) -> pd.Series:
        if kind_of(first) != kind_of(second):
            raise HeldoutError(f"{node.written} cannot fill a {kind_of(first)} with a {kind_of(second)}.")
        if kind_of(first) == "category":
            first = first.cat.add_categories(second.cat.categories.difference(first.cat.categories))
            second = second.astype(first.dtype)
        return first.fillna(second)

    def time(self, node: Node) -> pd.Series:
        content = self.value(node)
        if kind_of(content) != "time":
            raise HeldoutError(
                f'"{node.name}" is a {kind_of(content)}, where a time is needed. '
                "Declare it under columns, with type: time and its format."
            )
        return content

    def standardise(self, node: Node, content: Floats) -> pd.Series:
        if node not in self.learned:
            known = self.series(content).dropna()
            spread = known.std() if node.value == "scale" else 1.0
            self.learned[node] = (float(known.mean()), float(spread) if spread > 0 else 1.0)
        mean, spread = self.learned[node]
        return self.series((content - mean) / spread)

    def cut(self, node: Node, content: Floats) -> pd.Series:
        breaks = numbers(argument(node, "breaks"))
        ends = [values.label_of(end) for end in breaks]
        labels = [f"({low},{high}]" for low, high in pairwise(ends)]
        given = node.option("labels")
        names = [item.value for item in given.arguments] if given else labels
        if not labels or len(set(names)) != len(labels) or len(names) != len(labels):
            raise HeldoutError(f"{node.written} needs two breaks or more, and one label for each interval.")
        result = pd.cut(content, breaks, labels=names)
        self.mark_undefined(node, result.isna() & ~np.isnan(content))
        return self.series(result)
