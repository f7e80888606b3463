"""Directions in which the likelihood rises for ever.

At the optimiser's end, separated rows have an outcome whose probability has all but vanished. A direction
that changes none of the odds between the outcomes still possible has no finite estimate.
"""

from typing import Any

import numpy as np

from heldout.blocks import sum_blocks
from heldout.language.values import Floats
from heldout.models.basis import Columns, r_factor
from heldout.models.newton import Likelihood, Point, linear_predictor, weighted_products

SUSPECT_CURVATURE = 1e-7
VANISHED = 1e-8
CANDIDATE = 1e-9
UNCONSTRAINED = 1e-18


def runaway_directions(likelihood: Likelihood, columns: Columns, point: Point) -> Floats:
    """Orthonormal columns; none when there is no separation."""
    family, observed = likelihood.family, likelihood.observed
    rows_count, outputs = len(observed), family.outputs
    none = np.empty((likelihood.size, 0))
    curvature = np.linalg.eigvalsh(point.information) / observed.weights.sum()
    if not family.is_discrete or curvature[0] > SUSPECT_CURVATURE * max(curvature[-1], 1.0):
        return none
    gamma, least = likelihood.in_columns(point.coefficients), VANISHED * max(curvature[-1], 1.0)

    def constraints(rows: slice) -> tuple[Floats, Floats]:
        """Z, and for each row the projection on the contrasts between its possible outcomes."""
        z = columns.z(rows)
        possible: Any = family.possible_outcomes(
            linear_predictor(z, gamma, observed[rows]), observed[rows], least
        )
        shares = possible / possible.sum(axis=1, keepdims=True)
        return z, (np.eye(outputs + 1) - shares[:, None, :]) * possible[:, :, None]

    def coarse(rows: slice) -> tuple[Floats]:
        z, projection = constraints(rows)
        return (weighted_products(z, projection[:, 1:, 1:]),)

    strength, axes = np.linalg.eigh(sum_blocks(coarse, columns.blocks)[0] / rows_count)
    candidates = axes[:, strength < CANDIDATE]
    if not candidates.size:
        return none

    # Sums of squares cannot tell 1e-16 from 0, so the candidates are tried on the rows themselves.
    triangle: Floats = np.zeros((candidates.shape[1],) * 2)
    for rows in columns.blocks:
        z, projection = constraints(rows)
        moves = projection[:, :, 1:] @ (z @ candidates.reshape(outputs, z.shape[1], -1)).transpose(1, 0, 2)
        triangle = r_factor(np.vstack([triangle, *moves.transpose(1, 0, 2)]))
    _, lengths, turns = np.linalg.svd(triangle)
    return np.asarray(candidates @ turns[lengths**2 / rows_count < UNCONSTRAINED].T)
