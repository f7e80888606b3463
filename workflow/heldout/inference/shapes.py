"""What kind of term each is, so that a page can put it into words."""

from collections import Counter

import numpy as np

from heldout.config.dataset import Dataset
from heldout.design.encoding import EncodedTerm
from heldout.design.factors import Curve, Levels
from heldout.design.wide import Block
from heldout.fitted.model import FittedModel
from heldout.fitted.status import Status
from heldout.language.expressions import parse_expression
from heldout.language.formulas import WIDE
from heldout.language.values import kind_of
from heldout.store.summary import TermShape
from heldout.store.tables import Table


def _kind(term: EncodedTerm) -> str:
    factor = term.factors[0]
    if len(term.factors) > 1:
        return "interaction"
    if factor.node.calls(*WIDE):
        return factor.node.value
    if isinstance(factor, Levels | Curve):
        return "category" if isinstance(factor, Levels) else "curve"
    return "column" if factor.node.kind == "column" else "transform"


def tied_by_derive(spec: Dataset, predictors: list[str]) -> set[str]:
    """Such as age and a derived age_squared: neither can change alone."""
    tied = set()
    for name in set(predictors) & set(spec.derive):
        if sources := set(parse_expression(spec.derive[name]).columns) & set(predictors) - {name}:
            tied |= {name, *sources}
    return tied


def in_offset(spec: Dataset, fit: FittedModel) -> set[str]:
    """The predictors that the offset is made from, and that so move it too."""
    if (offset := fit.response.offset) is None:
        return set()
    sources = parse_expression(spec.derived[offset]).columns if offset in spec.derived else []
    return {offset, *sources} & set(fit.encoding.predictors)


def _shape(term: EncodedTerm, training: Table, shared: set[str]) -> TermShape:
    kind, factor = _kind(term), term.factors[0]
    shape = TermShape(
        term=term.name,
        kind=kind,
        columns=list(term.predictors),
        width=term.width,
        is_partial=kind in ("curve", "interaction")
        or (
            kind == "pca" and (degree := factor.node.option("degree")) is not None and float(degree.value) > 1
        )
        or (kind not in WIDE and bool(shared & set(term.predictors))),
    )
    if isinstance(factor, Block):
        is_whole = all(one.kind in "iub" for one in training.frame.dtypes[factor.members])
        return shape.changed(divisor=factor.divisor, is_whole=is_whole)
    if kind != "column" or kind_of(column := training.frame[term.predictors[0]]) != "number":
        return shape
    values = column.dropna().to_numpy(float)
    ends = [float(values.min()), float(values.max())]
    has_two = ends[0] < ends[1] and bool(np.isin(values, ends).all())
    return shape.changed(
        two_values=ends if has_two else None, is_whole=bool((values == np.round(values)).all())
    )


def term_shapes(spec: Dataset, fit: FittedModel, training: Table) -> list[TermShape]:
    encoding = fit.encoding
    uses = Counter(name for term in encoding.terms for name in term.predictors)
    shared = {name for name, count in uses.items() if count > 1} | tied_by_derive(spec, encoding.predictors)
    shared |= in_offset(spec, fit)
    shapes = []
    for term, span in encoding.in_formula_order():
        shape = _shape(term, training, shared)
        if fit.family.parts and (fit.coefficients.status[span, 1] != Status.ABSENT).any():
            shape = shape.changed(is_partial=True, is_in_zero_part=True)
        shapes.append(shape)
    return shapes
