"""The directions in which the likelihood rises for ever (Albert and Anderson, 1984).

Where the optimiser stops, separated rows have an outcome whose probability has all but vanished. A direction
that changes none of the odds between the outcomes that are still possible has no finite estimate.
"""

import numpy as np

from heldout.blocks import row_blocks, sum_blocks
from heldout.design.matrix import DesignRows
from heldout.estimators.glm.columns import Columns
from heldout.estimators.glm.likelihood import Likelihood, weighted_products
from heldout.estimators.solution import Evaluation
from heldout.families import Distribution
from heldout.families.distribution import Information
from heldout.language.values import Floats, Mask
from heldout.linear_algebra import eigenvalue_range, r_factor

# With more information than this per row in every direction, there is no separation.
SUSPECT_INFORMATION = 1e-7
VANISHED = 1e-8
# A row that lies very near the separating plane leaves the optimiser no curvature to get beyond this.
NEARLY_VANISHED = 1e-4
# The mean square change of the possible log odds: along a direction worth a closer look, and a separated one.
CANDIDATE = 1e-9
UNCHANGED = 1e-18


def separated_directions(
    likelihood: Likelihood, columns: Columns, point: Evaluation, vanished: float = VANISHED
) -> Floats:
    """Returns them as orthonormal columns, of which there are none without separation."""
    family = likelihood.family
    observed = likelihood.observed
    none = np.empty((likelihood.size, 0))
    if not family.reaches_its_bounds:
        return none
    total_information = observed.weights.sum() * likelihood.deviance_unit / likelihood.predictor_unit**2
    smallest, largest = np.array(eigenvalue_range(point.information)) / total_information
    if smallest > SUSPECT_INFORMATION * max(largest, 1.0):
        return none
    coefficients = likelihood.in_columns(point.parameters)
    least = vanished * max(largest, 1.0) * likelihood.deviance_unit

    def with_possible_outcomes(rows: slice) -> tuple[DesignRows, Mask]:
        z = columns.z(rows)
        fitted = Distribution.at(family, z @ coefficients, observed[rows])
        return z, family.possible_outcomes(fitted.theta, fitted.observed, least)

    def squared_changes(rows: slice) -> tuple[Floats]:
        """Each row projects on the contrasts between its possible outcomes."""
        z, possible = with_possible_outcomes(rows)
        count = possible.sum(axis=1, keepdims=True)
        later = possible[:, 1:]
        projection = Information(
            later * (1 - 1 / count), later / np.sqrt(count) if family.outputs > 1 else None
        )
        return (weighted_products(z, projection),)

    changes, directions = np.linalg.eigh(sum_blocks(squared_changes, columns.blocks)[0] / len(observed))
    candidates = directions[:, changes < CANDIDATE]
    if not candidates.size:
        return none

    # Sums of squares cannot tell 1e-16 from 0, so the candidates are tried on the rows themselves.
    upper: Floats = np.zeros((candidates.shape[1],) * 2)
    for rows in row_blocks(len(observed), columns.matrix.width * family.outputs):
        z, possible = with_possible_outcomes(rows)
        moves = np.zeros((len(possible), family.outputs + 1, candidates.shape[1]))
        for output, part in enumerate(np.split(candidates, family.outputs), start=1):
            moves[:, output] = z @ part
        shares = possible / possible.sum(axis=1, keepdims=True)
        moves -= np.einsum("ik,ikc->ic", shares, moves)[:, None, :]
        upper = r_factor(np.vstack([upper, moves[possible]]))
    _, lengths, rotations = np.linalg.svd(upper)
    return np.asarray(candidates @ rotations[lengths**2 / len(observed) < UNCHANGED].T)
