"""The scores, leverages and Cook's distances of a GLM's rows."""

from dataclasses import dataclass

import numpy as np

from heldout.blocks import row_blocks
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

    def __getitem__(self, rows: slice | Mask) -> "FittedRows":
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

    def largest_distances(self, inverse_information: Floats) -> Floats:
        """Returns the `distances` of `left_out`, with 0 for rows of classes that cannot have the largest.

        For classes, a distance costs classes³. It lies between the one that ignores the row's leverage and
        that one over (1 − leverage)², where the trace of the row's hat matrix bounds its leverage.
        """
        off_diagonal = self.information.off_diagonal
        if off_diagonal is None:
            return self.left_out(inverse_information).distances
        z = dense(self.z)
        width = z.shape[1]
        trace = -_variances(by_output(z, off_diagonal), inverse_information)
        for output, weights in enumerate((self.information.diagonal + off_diagonal**2).T):
            own = slice(output * width, (output + 1) * width)
            trace += weights * _variances(z, inverse_information[own, own])
        least = _variances(by_output(z, self.score), inverse_information)
        is_bounded = trace < FULL_LEVERAGE
        surely_reached = least[is_bounded].max(initial=0.0) * (1 - 1e-6)
        may_be_largest = ~is_bounded | (least >= surely_reached * (1 - trace) ** 2)
        distances = np.zeros(len(z))
        if may_be_largest.any():
            distances[may_be_largest] = self[may_be_largest].left_out(inverse_information).distances
        return distances
