"""The scores, leverages and Cook's distances of a GLM's rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heldout.blocks import map_blocks, row_blocks
from heldout.design.matrix import DesignRows, dense
from heldout.estimators.glm.likelihood import by_output
from heldout.estimators.influence import FULL_LEVERAGE, LeftOut, adjusted_for_leverage
from heldout.families.distribution import Information
from heldout.language.values import Floats, Mask


def _variances(rows: DesignRows, covariance: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", rows @ covariance, dense(rows)))


@dataclass(frozen=True)
class FittedRows:
    """Some training rows, each with its weighted score and information in its linear predictors."""

    z: DesignRows
    score: Floats
    information: Information

    def __getitem__(self, rows: slice | NDArray[Any]) -> "FittedRows":
        return FittedRows(self.z[rows], self.score[rows], self.information[rows])

    def _adjusted_for_classes(self, inverse_information: Floats) -> tuple[Floats, Floats, Mask]:
        z = dense(self.z)
        count, outputs = self.score.shape
        by_class = [(z @ part).reshape(count, outputs, -1) for part in np.split(inverse_information, outputs)]
        variance = np.stack([np.einsum("iok,ik->io", part, z) for part in by_class], axis=1)
        return adjusted_for_leverage(self.score, self.information.matrices(), variance)

    def left_out(self, inverse_information: Floats) -> LeftOut:
        count, outputs = self.score.shape
        if outputs > 1:
            blocks = row_blocks(count, outputs * len(inverse_information), fewest=8)
            parts = [self[rows]._adjusted_for_classes(inverse_information) for rows in blocks]
            adjusted, distances, is_alone = map(np.concatenate, zip(*parts, strict=True))
        else:
            variance = _variances(self.z, inverse_information)
            leverage = self.information.diagonal[:, 0] * variance
            is_alone = leverage > FULL_LEVERAGE
            adjusted = np.divide(self.score[:, 0], 1 - leverage, out=np.zeros(count), where=~is_alone)[
                :, None
            ]
            distances = adjusted[:, 0] ** 2 * variance
        lone_rows = np.asarray(np.kron(np.eye(outputs), dense(self.z[is_alone]).T), float)
        return LeftOut(by_output(self.z, adjusted), distances, lone_rows)

    def distance_bounds(self, inverse_information: Floats) -> tuple[Floats, Floats]:
        """Returns the least and the most that the `distances` of `left_out` can be, for rows of classes.

        A distance lies between the one that ignores the row's leverage and that one over (1 − leverage)²,
        where the trace of the row's hat matrix bounds its leverage.
        """
        off_diagonal = self.information.off_diagonal
        assert off_diagonal is not None
        z = dense(self.z)
        width = z.shape[1]
        trace = -_variances(by_output(z, off_diagonal), inverse_information)
        for output, weights in enumerate((self.information.diagonal + off_diagonal**2).T):
            own = slice(output * width, (output + 1) * width)
            trace += weights * _variances(z, inverse_information[own, own])
        is_bounded = trace < FULL_LEVERAGE
        least = np.where(is_bounded, _variances(by_output(z, self.score), inverse_information), 0.0)
        return least, np.divide(least, (1 - trace) ** 2, out=np.full(len(z), np.inf), where=is_bounded)


def largest_distances(
    fitted_rows: Callable[[slice], FittedRows], blocks: list[slice], inverse_information: Floats
) -> Floats:
    """Returns the `distances` of `left_out`, with 0 for rows of classes that cannot have the largest.

    For classes, each distance costs classes³.
    """
    if fitted_rows(slice(1)).information.off_diagonal is None:
        exact = map_blocks(lambda rows: fitted_rows(rows).left_out(inverse_information).distances, blocks)
        return np.concatenate(list(exact))
    bounds = map_blocks(lambda rows: fitted_rows(rows).distance_bounds(inverse_information), blocks)
    least, most = map(np.concatenate, zip(*bounds, strict=True))
    may_be_largest = most >= least.max() * (1 - 1e-6)

    def of_candidates(rows: slice) -> Floats:
        candidates = fitted_rows(rows)[may_be_largest[rows]]
        # In a baseline, all the rows of a class are alike.
        values = np.hstack([dense(candidates.z), candidates.score])
        _, distinct, places = np.unique(values, axis=0, return_index=True, return_inverse=True)
        return candidates[distinct].left_out(inverse_information).distances[places]

    distances = np.zeros(len(least))
    with_candidates = [rows for rows in blocks if may_be_largest[rows].any()]
    distances[may_be_largest] = np.concatenate([[], *map_blocks(of_candidates, with_candidates)])
    return distances
