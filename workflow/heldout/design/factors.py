"""The factors that are made from one column or expression. A term is a product of factors."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heldout.config.dataset import Dataset
from heldout.errors import HeldoutError, suggest
from heldout.language.evaluate import Evaluator
from heldout.language.formulas import factor_name, levelled
from heldout.language.functions import argument, count, numbers
from heldout.language.syntax import Node
from heldout.language.values import Floats, Mask, kind_of, matching_labels
from heldout.prepare.levels import codes_of, levels_in
from heldout.store.tables import Table

HIGHEST_DEGREE = 30
CUBIC = 3
MOST_NATURAL_COLUMNS = 1000


@dataclass(frozen=True)
class Bound:
    """A factor's values on some rows."""

    columns: Callable[[slice], NDArray[Any]]
    """It returns a block of rows, transposed: the first axis is that of the factor's columns."""
    known: Mask | None = None
    codes: NDArray[np.signedinteger] | None = None
    sparse: Any = None


@dataclass(frozen=True)
class Factor:
    node: Node

    @property
    def name(self) -> str:
        return factor_name(self.node)

    @property
    def column_names(self) -> list[str]:
        raise NotImplementedError

    def bind(self, table: Table, evaluator: Evaluator) -> Bound:
        raise NotImplementedError


@dataclass(frozen=True)
class Levels(Factor):
    levels: list[str]

    @property
    def inner(self) -> Node:
        return levelled(self.node)

    @property
    def column_names(self) -> list[str]:
        return [f"{self.name}[{level}]" for level in self.levels]

    def bind(self, table: Table, evaluator: Evaluator) -> Bound:
        return self.of_codes(codes_of(evaluator.value(self.inner), self.levels))

    def of_codes(self, codes: NDArray[np.signedinteger]) -> Bound:
        every = np.arange(len(self.levels), dtype=codes.dtype)[:, None]
        return Bound(lambda rows: codes[rows] == every, codes >= 0, codes)


@dataclass(frozen=True)
class Number(Factor):
    @property
    def inner(self) -> Node:
        return self.node

    @property
    def column_names(self) -> list[str]:
        return [self.name]

    def expand(self, values: Floats) -> Floats:
        return values[None, :]

    def bind(self, table: Table, evaluator: Evaluator) -> Bound:
        values = evaluator.number(self.inner)
        known = ~np.isnan(values)
        if not known.all():
            values = np.where(known, values, 0.0)
        return Bound(lambda rows: self.expand(values[rows]), known)


@dataclass(frozen=True)
class Curve(Number):
    """Several columns that are functions of one number."""

    width: int

    @property
    def inner(self) -> Node:
        return argument(self.node)

    @property
    def column_names(self) -> list[str]:
        return [f"{self.name}[{index}]" for index in range(1, self.width + 1)]


@dataclass(frozen=True)
class Polynomial(Curve):
    recurrence: dict[str, Any] | None
    """The three-term recurrence that makes it orthogonal on the training rows. Raw powers have none."""

    def expand(self, values: Floats) -> Floats:
        if self.recurrence is None:
            with np.errstate(over="ignore"):
                return np.asarray(values ** np.arange(1.0, self.width + 1)[:, None])
        from formulaic.transforms import poly

        return np.asarray(poly(values, self.width, _state=self.recurrence)).T


@dataclass(frozen=True)
class Spline(Curve):
    knots: Floats
    degree: int

    def expand(self, values: Floats) -> Floats:
        from scipy.interpolate import BSpline

        basis = BSpline.design_matrix(values, self.knots, self.degree, extrapolate=True)
        return np.asarray(basis.toarray()[:, 1:].T)


@dataclass(frozen=True)
class NaturalSpline(Curve):
    """A natural cubic spline, as R's ns. It is linear beyond the ends of the training values."""

    knots: Floats

    def expand(self, values: Floats) -> Floats:
        from scipy.interpolate import BSpline

        ends = self.knots[[0, -1]]
        identity = np.eye(len(self.knots) - CUBIC - 1)[:, 1:]
        # The combinations of B-splines that have no curvature at either end.
        curvature = BSpline(self.knots, identity, CUBIC)(ends, nu=2)
        spline = BSpline(self.knots, identity @ np.linalg.qr(curvature.T, mode="complete")[0][:, 2:], CUBIC)
        inside = np.clip(values, *ends)
        return np.asarray(spline(inside) + (values - inside)[:, None] * spline(inside, nu=1)).T


def _learn_polynomial(node: Node, values: Floats) -> Polynomial:
    degree = count(node, "degree")
    raw = node.option("raw")
    if degree > HIGHEST_DEGREE:
        raise HeldoutError(
            f"{node.written}: the highest degree is {HIGHEST_DEGREE}. Use bs() for a flexible curve."
        )
    if degree == 0 or (raw and raw.value == "true"):
        return Polynomial(node, degree, None)
    if (distinct := len(np.unique(values))) <= degree:
        raise HeldoutError(
            f"{node.written} needs more than {degree} distinct values, and training has {distinct}."
        )
    from formulaic.transforms import poly  # imported here, since it is slow and seldom needed

    recurrence: dict[str, Any] = {}
    with np.errstate(all="ignore"):
        poly(values, degree, _state=recurrence)
    if not all(0 < norm < np.inf for norm in recurrence["norms2"].values()):
        raise HeldoutError(
            f"{node.written}: the values are too large or small for that degree. Use scale() inside."
        )
    return Polynomial(node, degree, recurrence)


def _knots(node: Node, values: Floats, inner_count: int, degree: int) -> Floats:
    """Returns the knots of a B-spline basis (de Boor, 1978). The inner ones are quantiles unless given."""
    low = float(values.min())
    high = float(values.max())
    given = node.option("knots")
    levels = np.linspace(0, 1, inner_count + 2)[1:-1]
    inner = np.array(numbers(given)) if given else np.quantile(values, levels)
    if low == high or not ((low < inner) & (inner < high)).all():
        raise HeldoutError(
            f"{node.written}: the knots must lie strictly between the training values' ends, "
            f"{low:g} and {high:g}. Lower df, or give other knots."
        )
    return np.concatenate([[low] * (degree + 1), inner, [high] * (degree + 1)])


def _learn_spline(node: Node, values: Floats) -> Spline:
    degree = count(node, "degree", CUBIC)
    width = count(node, "df", degree)
    has_both = node.option("knots") and node.option("df")
    if has_both or not 1 <= degree <= min(width, HIGHEST_DEGREE) or width > len(values):
        raise HeldoutError(
            f"{node.written}: give either df or knots. The degree (3 unless given) must be at least 1, "
            "and df between the degree and the number of training rows."
        )
    knots = _knots(node, values, width - degree, degree)
    return Spline(node, len(knots) - degree - 2, knots, degree)


def _learn_natural_spline(node: Node, values: Floats) -> NaturalSpline:
    width = count(node, "df", 1)
    most = min(len(values), MOST_NATURAL_COLUMNS)
    if not 1 <= width <= most or (node.option("knots") and node.option("df")):
        raise HeldoutError(f"{node.written}: give either knots, or df from 1 to {most:,}.")
    knots = _knots(node, values, width - 1, CUBIC)
    return NaturalSpline(node, len(knots) - 2 * CUBIC - 1, knots)


def _with_reference(node: Node, levels: list[str]) -> list[str]:
    """As in R, a number is a place among the levels."""
    wanted = argument(node, "ref")
    if wanted.kind == "text":
        matches = matching_labels(wanted.value, levels)
    else:
        matches = levels[count(node, "ref") - 1 :][:1]
    if len(matches) != 1:
        raise HeldoutError(
            f"{node.written}: the training rows have no such level. {suggest(wanted.value, levels)}"
        )
    return [*matches, *(level for level in levels if level not in matches)]


CURVES: dict[str, Callable[[Node, Floats], Curve]] = {
    "poly": _learn_polynomial,
    "bs": _learn_spline,
    "ns": _learn_natural_spline,
}


def learn_plain(node: Node, evaluator: Evaluator, spec: Dataset) -> Factor:
    if node.calls(*CURVES):
        values = evaluator.number(argument(node))
        values = values[~np.isnan(values)]
        if not len(values):
            return Number(argument(node))  # Its rows are about to be refused as having no value.
        return CURVES[node.value](node, values)
    inner = levelled(node)
    content = evaluator.value(inner)
    if inner is node and kind_of(content) != "category":
        return Number(node)
    levels = levels_in(content, spec.column(inner.name), inner.name)
    return Levels(node, _with_reference(node, levels) if node.calls("relevel") else levels)
