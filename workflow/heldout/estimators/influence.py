"""What a fit would be without each row, by one Newton step from the estimates (Pregibon, 1981)."""

from dataclasses import dataclass

import numpy as np

from heldout.design.matrix import DesignRows
from heldout.language.values import Floats, Mask

FULL_LEVERAGE = 1 - 1e-8


@dataclass(frozen=True)
class LeftOut:
    scores: DesignRows
    """The score that each row would have under the fit without it. A row of leverage 1 gets 0."""
    distances: Floats
    """Each row's Cook's distance, times the number of parameters and the dispersion."""
    lone_rows: Floats
    """The rows of leverage 1, as directions of the parameters, in columns."""


def adjusted_for_leverage(
    score: Floats, information: Floats, variance: Floats
) -> tuple[Floats, Floats, Mask]:
    """Returns the scores of `LeftOut` in the linear predictors, its distances, and the rows of leverage 1.

    `information` and `variance` hold a matrix for each row: its information about its linear predictors,
    and the covariance of their estimates. Their product is the row's leverage.
    """
    identity = np.eye(score.shape[1])
    remainder = identity - information @ variance
    is_alone = np.abs(np.linalg.det(remainder)) < 1 - FULL_LEVERAGE
    remainder[is_alone] = identity
    adjusted = np.linalg.solve(remainder, np.where(is_alone[:, None], 0.0, score)[:, :, None])[:, :, 0]
    return np.asarray(adjusted, float), np.einsum("ia,iab,ib->i", adjusted, variance, adjusted), is_alone
