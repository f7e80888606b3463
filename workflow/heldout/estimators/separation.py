"""Directions in which the likelihood rises for ever.

At the optimiser's end, separated rows have an outcome whose probability has all but vanished. A direction
that changes none of the odds between the outcomes still possible has no finite estimate.
"""

import numpy as np

from heldout.blocks import sum_blocks
from heldout.design.matrix import DesignRows
from heldout.estimators.basis import Columns
from heldout.estimators.likelihood import Likelihood, Point, weighted_products
from heldout.estimators.linear_algebra import eigenvalue_range, r_factor
from heldout.families.base import Curvature
from heldout.language.values import Floats, Mask

SUSPECT_CURVATURE = 1e-7
VANISHED = 1e-8
# A row that lies very near the separating plane leaves the optimiser no curvature to get beyond this.
NEARLY_VANISHED = 1e-4
CANDIDATE = 1e-9
UNCONSTRAINED = 1e-18


def separated_directions(
    likelihood: Likelihood, columns: Columns, point: Point, vanished: float = VANISHED
) -> Floats:
    """Orthonormal columns; none when there is no separation."""
    family, observed = likelihood.family, likelihood.observed
    rows_count, outputs = len(observed), family.outputs
    none = np.empty((likelihood.size, 0))
    if not family.is_discrete:
        return none
    total_information = observed.weights.sum() * likelihood.deviance_unit / likelihood.predictor_unit**2
    smallest, largest = np.array(eigenvalue_range(point.information)) / total_information
    if smallest > SUSPECT_CURVATURE * max(largest, 1.0):
        return none
    gamma, least = (
        likelihood.in_columns(point.coefficients),
        vanished * max(largest, 1.0) * likelihood.deviance_unit,
    )

    def with_possible_outcomes(rows: slice) -> tuple[DesignRows, Mask]:
        z = columns.z(rows)
        fitted = family.distribution(observed[rows].linear_predictor(z @ gamma), observed[rows])
        return z, fitted.possible_outcomes(least)

    def coarse(rows: slice) -> tuple[Floats]:
        """Each row projects on the contrasts between its possible outcomes."""
        z, possible = with_possible_outcomes(rows)
        count, own = possible.sum(axis=1, keepdims=True), possible[:, 1:]
        projection = Curvature(own * (1 - 1 / count), own / np.sqrt(count) if outputs > 1 else None)
        return (weighted_products(z, projection),)

    strength, axes = np.linalg.eigh(sum_blocks(coarse, columns.blocks)[0] / rows_count)
    candidates = axes[:, strength < CANDIDATE]
    if not candidates.size:
        return none

    # Sums of squares cannot tell 1e-16 from 0, so the candidates are tried on the rows themselves.
    triangle: Floats = np.zeros((candidates.shape[1],) * 2)
    for rows in columns.small_blocks:
        z, possible = with_possible_outcomes(rows)
        moves = np.zeros((len(possible), outputs + 1, candidates.shape[1]))
        for output, part in enumerate(np.split(candidates, outputs), start=1):
            moves[:, output] = z @ part
        shares = possible / possible.sum(axis=1, keepdims=True)
        moves -= np.einsum("ik,ikc->ic", shares, moves)[:, None, :]
        triangle = r_factor(np.vstack([triangle, moves[possible]]))
    _, lengths, rotations = np.linalg.svd(triangle)
    return np.asarray(candidates @ rotations[lengths**2 / rows_count < UNCONSTRAINED].T)
