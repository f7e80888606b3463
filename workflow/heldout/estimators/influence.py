"""What each row does to an unpenalised fit, and what each predictor does to the others."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from heldout.blocks import map_blocks, row_blocks
from heldout.design.encoding import Encoding
from heldout.design.matrix import DesignRows, dense
from heldout.estimators.basis import Basis
from heldout.estimators.likelihood import by_output
from heldout.estimators.linear_algebra import r_factor, triangular_inverse
from heldout.estimators.solution import Solution
from heldout.estimators.task import Task
from heldout.families.base import Curvature
from heldout.language.values import Floats, Mask

FULL_LEVERAGE = 1 - 1e-8
# A category with this many levels names units, such as firms, whatever the dataset file says.
FEWEST_UNITS = 15


@dataclass(frozen=True)
class RowParts:
    """Some training rows, each with its weighted score and information for its linear predictor."""

    z: DesignRows
    score: Floats
    curvature: Curvature

    @classmethod
    def of(cls, solution: Solution, rows: slice) -> "RowParts":
        z, observed = solution.columns.z(rows), solution.likelihood.observed[rows]
        fitted = solution.likelihood.family.distribution(
            observed.linear_predictor(z @ solution.gamma), observed
        )
        weights = observed.weights
        return cls(z, fitted.score() * weights[:, None], fitted.information().weighted(weights))

    def __getitem__(self, rows: slice | Mask) -> "RowParts":
        factor = None if self.curvature.factor is None else self.curvature.factor[rows]
        return RowParts(self.z[rows], self.score[rows], Curvature(self.curvature.diagonal[rows], factor))


@dataclass(frozen=True)
class LeftOut:
    score: Floats
    """That each row would have if it were left out; 0 where it is alone."""
    cooks_numerator: Floats
    is_alone: Mask
    """Of leverage 1."""


def _squares(rows: DesignRows, bread: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", rows @ bread, dense(rows)))


def _left_out_of_classes(parts: RowParts, bread: Floats) -> tuple[Floats, Floats, Mask]:
    z, (count, outputs) = dense(parts.z), parts.score.shape
    by_class = [(z @ part).reshape(count, outputs, -1) for part in np.split(bread, outputs)]
    variance = np.stack([np.einsum("iok,ik->io", part, z) for part in by_class], axis=1)
    rest = np.eye(outputs) - parts.curvature.matrices() @ variance
    is_alone = np.linalg.det(rest) < 1 - FULL_LEVERAGE
    rest[is_alone] = np.eye(outputs)
    score = np.linalg.solve(rest, np.where(is_alone[:, None], 0.0, parts.score)[:, :, None])[:, :, 0]
    return score, np.einsum("ia,iab,ib->i", score, variance, score), is_alone


def left_out(parts: RowParts, bread: Floats) -> LeftOut:
    count, outputs = parts.score.shape
    if outputs > 1:
        blocks = row_blocks(count, outputs * len(bread), fewest=8)
        found = [_left_out_of_classes(parts[rows], bread) for rows in blocks]
        return LeftOut(*map(np.concatenate, zip(*found, strict=True)))
    variance = _squares(parts.z, bread)
    leverage = parts.curvature.diagonal[:, 0] * variance
    is_alone = leverage > FULL_LEVERAGE
    score = np.divide(parts.score[:, 0], 1 - leverage, out=np.zeros(count), where=~is_alone)
    return LeftOut(score[:, None], score**2 * variance, is_alone)


def _may_be_largest(parts: RowParts, bread: Floats, factor: Floats) -> Mask:
    """The exact distance costs classes³ a row. It is between the one that ignores the row's leverage, and
    that one over (1 − leverage)², where the trace of the row's hat matrix bounds its leverage."""
    z, width = dense(parts.z), parts.z.shape[1]
    trace = -_squares(by_output(z, factor), bread)
    for output, weights in enumerate((parts.curvature.diagonal + factor**2).T):
        own = slice(output * width, (output + 1) * width)
        trace += weights * _squares(z, bread[own, own])
    least, is_bounded = _squares(by_output(z, parts.score), bread), trace < FULL_LEVERAGE
    surely_reached = least[is_bounded].max(initial=0.0) * (1 - 1e-6)
    return np.asarray(~is_bounded | (least >= surely_reached * (1 - trace) ** 2))


def most_influential(solution: Solution, dispersion: float) -> tuple[int, float]:
    """The row with the largest Cook's distance, and that distance."""

    def numerators(rows: slice) -> Floats:
        parts = RowParts.of(solution, rows)
        if parts.curvature.factor is None:
            return left_out(parts, solution.bread).cooks_numerator
        found, wanted = (
            np.zeros(len(parts.score)),
            _may_be_largest(parts, solution.bread, parts.curvature.factor),
        )
        if wanted.any():
            found[wanted] = left_out(parts[wanted], solution.bread).cooks_numerator
        return found

    distances = np.concatenate(list(map_blocks(numerators, solution.columns.small_blocks)))
    return int(distances.argmax()), float(distances.max() / (solution.likelihood.size * dispersion))


def _log_volume(columns: Floats) -> float:
    return float(np.log(np.abs(np.diag(np.linalg.qr(columns, mode="r")))).sum())


def variance_inflation(encoding: Encoding, basis: Basis, within: Collection[str] = ()) -> dict[str, float]:
    """Fox and Monette's generalised VIF, per column, among the main effects.

    Powers of one predictor count as one group: their correlation is by design and harms nothing. The
    predictors named in `within` are first taken out of the others.
    """
    places = np.cumsum(basis.kept) - 2  # Among the kept columns, after the intercept.
    groups: dict[str, list[int]] = {}
    for term, span in zip(encoding.terms, encoding.spans, strict=True):
        if len(term.nodes) == 1 and basis.kept[span].any():
            groups.setdefault(", ".join(term.predictors) or term.name, []).extend(
                places[span][basis.kept[span]]
            )
    if len(groups) < 2 or not encoding.intercept:
        return {}
    # Main effects come first in a design, so the corner of its triangle is theirs.
    count = sum(map(len, groups.values()))
    triangle = basis.triangle[1 : count + 1, 1 : count + 1]
    if within:
        groups = {name: own for name, own in groups.items() if name not in within}
        if not groups:
            return {}
        others = np.concatenate(list(groups.values()))
        # The formula is the same for the others' covariance matrix as for its inverse.
        triangle = r_factor(triangular_inverse(triangle)[others].T)
        count = len(others)
        groups = {name: list(np.flatnonzero(np.isin(others, own))) for name, own in groups.items()}
    inverse, inflation = triangular_inverse(triangle), {}
    for name, own in groups.items():
        # A group and all the others inflate one another alike, and the fewer are cheaper.
        fewer = own if 2 * len(own) <= count else np.delete(np.arange(count), own)
        volume = _log_volume(triangle[:, fewer]) + _log_volume(inverse[fewer].T)
        inflation[name] = float(np.exp(2 * volume / len(own)))
    return inflation


def inflation_within_units(task: Task, encoding: Encoding, basis: Basis) -> dict[str, float | None] | None:
    """A predictor that mostly differs between units is the reason for their effects, and no fault."""
    declared = {task.spec.group, task.model.errors.column}
    units = [
        ", ".join(term.predictors)
        for term in encoding.terms
        if len(term.nodes) == len(term.categories) == 1
        and (len(term.categories[0].levels) >= FEWEST_UNITS or declared & set(term.predictors))
    ]
    return dict(variance_inflation(encoding, basis, units)) if units else None
