"""Whether the rows can tell a mixed model's variances apart."""

import numpy as np

from heldout.errors import FitError
from heldout.estimators.mixed.design import RandomDesign
from heldout.language.values import Floats

# Variance parameters whose scaled information has a smaller eigenvalue cannot be told apart.
UNIDENTIFIED = 1e-10


def require_identified(random: RandomDesign, x: Floats, root_weights: Floats, has_residual: bool) -> None:
    """Each parameter multiplies one matrix in the covariance of the residuals of the fixed effects.

    The parameters are identified if these matrices are linearly independent, as their inner products show.
    """
    z = random.as_sparse(random.columns * root_weights).tocsc()
    x = x * root_weights
    zz = z.T @ z
    # Z′PZ, where P takes out the fixed effects, is Z′Z − UU′. Written out it would be dense.
    projected = z.T @ np.linalg.qr(x).Q
    parameters = [
        tuple(slice(block.start + column, block.span.stop, block.size) for column in pair)
        for block in random.blocks
        for pair in zip(*np.tril_indices(block.size), strict=True)
    ]

    def trace(a: slice, b: slice, c: slice, d: slice) -> float:
        """Returns the trace of P Za Zb′ P Zc Zd′."""
        left = zz[b, c]
        right = zz[a, d]
        return float(
            left.multiply(right).sum()
            - np.vdot(left @ projected[d], projected[a])
            - np.vdot(right @ projected[c], projected[b])
            + np.vdot(projected[b].T @ projected[a], projected[c].T @ projected[d])
        )

    # The last row and column are those of the residual variance.
    products = np.full((len(parameters) + 1,) * 2, float(len(x) - x.shape[1]))
    sizes = np.diag(products).copy()
    for row, (a, b) in enumerate(parameters):
        products[row, -1] = zz[a, b].trace() - np.vdot(projected[a], projected[b])
        products[-1, row] = products[row, -1]
        sizes[row] = zz[a, a].multiply(zz[b, b]).sum()
        for column, (c, d) in enumerate(parameters):
            products[row, column] = (trace(a, b, c, d) + trace(a, b, d, c)) / 2
    count = len(parameters) + has_residual
    scaled = products[:count, :count] / np.sqrt(np.outer(sizes[:count], sizes[:count]))
    if not np.linalg.eigvalsh(scaled)[0] > UNIDENTIFIED:
        raise FitError(
            f"the variances of {random.written} cannot be estimated: many values fit equally well. That "
            "happens where the fixed effects already give each group its own level or slope, where a random "
            "slope's column is constant within the groups, or where two terms have the same groups. Leave "
            "out that fixed or random term"
        )
