"""What kind of term each is, so that a page can put it into words."""

from collections import Counter

import numpy as np

from heldout.config.dataset import Dataset
from heldout.design.encoding import EncodedTerm
from heldout.design.factors import Curve, Levels
from heldout.design.wide import Block, Components
from heldout.fitted.groups import Groups
from heldout.fitted.model import FittedModel
from heldout.fitted.status import Status
from heldout.language.expressions import parse_expression
from heldout.language.formulas import WIDE
from heldout.language.values import kind_of
from heldout.store.summary import TermShape
from heldout.store.tables import Table

SMOOTH = {"+", "-", "*", "/", "^", "negate", "I", "log", "log1p", "log2", "log10", "sqrt", "exp"}


def _kind(term: EncodedTerm) -> str:
    factor = term.factors[0]
    if len(term.factors) > 1:
        return "interaction"
    if factor.node.calls(*WIDE):
        return factor.node.value
    if isinstance(factor, Levels | Curve):
        return "category" if isinstance(factor, Levels) else "curve"
    return "column" if factor.node.kind == "column" else "transform"


def _sources(spec: Dataset) -> dict[str, set[str]]:
    """Maps each derived column to the columns that it is made from, in one step or in several.

    The steps are not followed through a time or another row: the hour finds a lag, but does not set it.
    """
    sources = {}
    followed: dict[str, set[str]] = {}
    for name, expression in spec.derived.items():
        tree = parse_expression(expression)
        sources[name] = set(tree.columns)
        if not any(node.calls("as_time", "lag", "lead", "lead_rows") for node in tree.walk()):
            sources[name] = sources[name].union(*(followed.get(column, ()) for column in tree.columns))
            followed[name] = sources[name]
    return sources


def _curves_of(spec: Dataset) -> dict[str, str]:
    """Maps each derived column that is a smooth function of one column, such as its square, to that column.

    Steps and waves are left out. It is usual to hold a trend fixed beside a step, or a season beside a trend.
    """
    origins: dict[str, str] = {}
    for name, expression in spec.derived.items():
        tree = parse_expression(expression)
        columns = {origins.get(column, column) for column in tree.columns}
        steps = {node.value for node in tree.walk() if node.kind in ("operator", "call")}
        if len(columns) == 1 and steps <= SMOOTH:
            origins[name] = columns.pop()
    return origins


def _tied_by_derive(spec: Dataset, predictors: list[str]) -> set[str]:
    """Returns the predictors that cannot change alone, such as age and a derived age_squared."""
    tied = set()
    for name, sources in _sources(spec).items():
        if name in predictors and (others := sources.intersection(predictors) - {name}):
            tied |= {name, *others}
    curves = {name: origin for name, origin in _curves_of(spec).items() if name in predictors}
    counts = Counter(curves.values())
    return tied | {name for name, origin in curves.items() if counts[origin] > 1}


def in_offset(spec: Dataset, fit: FittedModel) -> set[str]:
    """Returns the predictors that the offset is made from, and that so move it too."""
    if (offset := fit.response.offset) is None:
        return set()
    return {offset, *_sources(spec).get(offset, ())} & set(fit.encoding.predictors)


def taken_in(fit: FittedModel, rows: Table) -> dict[str, str]:
    """Maps each predictor that is constant within the levels of a category to that category's name.

    The effects of the levels then take in the predictor's own. Unless they are absorbed, a predictor that has
    a main effect is not listed, since aliasing already shows that it has no estimate.
    """
    encoding = fit.encoding
    alone = {term.predictors[0] for term in encoding.terms if len(term.predictors) == 1}
    interacting = {name for term in encoding.terms if len(term.factors) > 1 for name in term.predictors}
    candidates = interacting.difference(alone).intersection(rows.frame)
    codes = {name: rows.frame[name].factorize()[0] for name in candidates}
    found: dict[str, str] = {}
    for term in encoding.terms:
        others = candidates.difference(term.predictors)
        if others and all(factor in encoding.categorical_columns for factor in term.factors):
            groups = Groups.of(tuple(term.predictors), rows)
            found |= {name: groups.name for name in others if groups.lies_within(codes[name])}
    return found | (fit.summary.absorbed.constant_within if fit.summary.absorbed else {})


def why_inseparable(spec: Dataset, fit: FittedModel, name: str) -> str:
    """Says why a predictor cannot be set on its own, or returns ""."""
    if name in (fit.response.exposure, *in_offset(spec, fit)):
        return f"{name} is also in the model's exposure or offset, so it has no single effect"
    if name in _tied_by_derive(spec, fit.encoding.predictors):
        return (
            f"{name} and another predictor are derived from one another or from the same column, so it "
            "cannot change alone; write their expressions in the formula instead, inside I()"
        )
    return ""


def _shape(term: EncodedTerm, training: Table, shared: set[str]) -> TermShape:
    kind = _kind(term)
    factor = term.factors[0]
    if kind in WIDE:
        is_partial = isinstance(factor, Components) and factor.degree > 1
    else:
        is_partial = kind in ("curve", "interaction") or not shared.isdisjoint(term.predictors)
    columns = list(term.predictors)
    shape = TermShape(term=term.name, kind=kind, columns=columns, width=term.width, is_partial=is_partial)
    if isinstance(factor, Block):
        is_whole = all(dtype.kind in "iub" for dtype in training.frame.dtypes[factor.members])
        return shape.changed(divisor=factor.divisor, is_whole=is_whole)
    if kind != "column" or kind_of(column := training.frame[term.predictors[0]]) != "number":
        return shape
    values = column.dropna().to_numpy(float)
    ends = [float(values.min()), float(values.max())]
    has_two = ends[0] < ends[1] and bool(np.isin(values, ends).all())
    is_whole = bool((values == np.round(values)).all())
    return shape.changed(two_values=ends if has_two else None, is_whole=is_whole)


def term_shapes(spec: Dataset, fit: FittedModel, training: Table) -> list[TermShape]:
    encoding = fit.encoding
    shared = {name for name in encoding.predictors if len(encoding.terms_with(name)) > 1}
    shared |= _tied_by_derive(spec, encoding.predictors) | in_offset(spec, fit)
    in_second_formula = fit.coefficients.status[:, 1 : len(fit.family.parts)] != Status.ABSENT
    shapes = []
    for term in encoding.in_formula_order():
        shape = _shape(term, training, shared)
        if in_second_formula[encoding.columns_of([term])].any():
            shape = shape.changed(is_partial=True, is_in_zero_part=True)
        shapes.append(shape)
    return shapes
