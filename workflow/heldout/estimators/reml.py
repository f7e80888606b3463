"""The REML criterion of a linear mixed model, which confirms an optimum and gives Satterthwaite's method.

As in lme4, theta holds the lower triangle of each grouping's covariance factor, in residual standard
deviations.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from heldout.language.values import Floats
from heldout.prepare.splitting import Codes

# Curvature below this is that of a component on the boundary, as in lmerTest.
FLAT = 1e-6
STEP = 1e-4
# Variance parameters whose scaled information has a smaller eigenvalue cannot be told apart.
UNIDENTIFIED = 1e-10


@dataclass(frozen=True)
class Profile:
    """The best coefficients for some theta."""

    coefficients: Floats
    information: Floats
    residual_squares: float
    log_determinant: float
    factor: Any
    solver: Any


class Criterion:
    def __init__(self, x: Floats, y: Floats, columns: Floats, levels: list[Codes]) -> None:
        """Each grouping's `levels` have an effect for each of the `columns`."""
        rows, self.size = columns.shape
        self.counts, self.residual_df = [int(one.max()) + 1 for one in levels], rows - x.shape[1]
        starts = np.arange(rows + 1) * self.size
        parts = [
            sparse.csr_array(
                (columns.ravel(), (own[:, None] * self.size + np.arange(self.size)).ravel(), starts)
            )
            for own in levels
        ]
        z, joint = sparse.hstack(parts, format="csc"), np.column_stack([x, y])
        self.zz, self.z_joint, self.joint = z.T @ z, z.T @ joint, joint.T @ joint

    @property
    def unit_theta(self) -> Floats:
        return np.tile(np.eye(self.size)[np.tril_indices(self.size)], len(self.counts))

    def factors(self, theta: Floats) -> Floats:
        factors = np.zeros((len(self.counts), self.size, self.size))
        factors[:, *np.tril_indices(self.size)] = theta.reshape(len(self.counts), -1)
        return factors

    def is_identified(self) -> bool:
        """Whether the residuals of the fixed effects can tell all the variance parameters apart.

        Each parameter multiplies one matrix in the covariance of those residuals. The parameters are
        identified if these matrices are linearly independent, which their inner products show.
        """
        # Z′PZ, where P takes out the fixed effects, is Z′Z − UU′. Written out it would be dense.
        projected = np.linalg.solve(np.linalg.cholesky(self.joint[:-1, :-1]), self.z_joint[:, :-1].T).T
        ends = np.cumsum([0, *self.counts]) * self.size
        parameters = [
            (slice(start + first, stop, self.size), slice(start + second, stop, self.size))
            for start, stop in pairwise(ends)
            for first, second in zip(*np.tril_indices(self.size), strict=True)
        ]

        def trace(a: slice, b: slice, c: slice, d: slice) -> float:
            """Returns the trace of P Za Zb′ P Zc Zd′."""
            left = self.zz[b, c]
            right = self.zz[a, d]
            return float(
                left.multiply(right).sum()
                - np.vdot(left @ projected[d], projected[a])
                - np.vdot(right @ projected[c], projected[b])
                + np.vdot(projected[b].T @ projected[a], projected[c].T @ projected[d])
            )

        products = np.full((len(parameters) + 1,) * 2, float(self.residual_df))
        sizes = np.full(len(products), float(self.residual_df))
        for row, (a, b) in enumerate(parameters):
            products[row, -1] = self.zz[a, b].trace() - np.vdot(projected[a], projected[b])
            products[-1, row] = products[row, -1]
            sizes[row] = self.zz[a, a].multiply(self.zz[b, b]).sum()
            for column, (c, d) in enumerate(parameters):
                products[row, column] = (trace(a, b, c, d) + trace(a, b, d, c)) / 2
        return bool(np.linalg.eigvalsh(products / np.sqrt(np.outer(sizes, sizes)))[0] > UNIDENTIFIED)

    def profile(self, theta: Floats) -> Profile:
        pairs = zip(self.counts, self.factors(theta), strict=True)
        factor = sparse.block_diag(
            [sparse.kron(sparse.eye_array(count), one) for count, one in pairs], format="csc"
        )
        system = (factor.T @ self.zz @ factor + sparse.eye_array(factor.shape[0])).tocsc()
        solver, crossed = (
            splu(system, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0),
            factor.T @ self.z_joint,
        )
        reduced = self.joint - crossed.T @ solver.solve(crossed)
        information, right = reduced[:-1, :-1], reduced[:-1, -1]
        coefficients = np.linalg.solve(information, right)
        log_determinant = np.log(np.abs(solver.U.diagonal())).sum() + np.linalg.slogdet(information)[1]
        squares = max(float(reduced[-1, -1] - coefficients @ right), np.finfo(float).tiny)
        return Profile(coefficients, information, squares, float(log_determinant), factor, solver)

    def deviance(self, theta: Floats, sigma: float | None = None) -> float:
        """Without a residual standard deviation, at the best one."""
        found = self.profile(theta)
        variance = found.residual_squares / self.residual_df if sigma is None else sigma**2
        return float(
            found.log_determinant
            + found.residual_squares / variance
            + self.residual_df * np.log(2 * np.pi * variance)
        )

    def effects(self, found: Profile) -> Floats:
        """The best linear unbiased predictions, of one grouping after another."""
        residual = self.z_joint @ np.append(-found.coefficients, 1.0)
        return np.asarray(found.factor @ found.solver.solve(found.factor.T @ residual))

    def covariance_variation(self, theta: Floats, sigma: float) -> Floats:
        """How the coefficients' covariance changes with one standard error of each independent part of theta
        and sigma."""
        from statsmodels.tools.numdiff import approx_hess3

        point = np.append(theta, sigma)
        steps = STEP * np.append(np.maximum(np.abs(theta), 1), sigma)
        curvature, axes = np.linalg.eigh(
            approx_hess3(point, lambda at: self.deviance(at[:-1], at[-1]), 10 * steps)
        )

        def covariance(at: Floats) -> Floats:
            return np.asarray(at[-1] ** 2 * np.linalg.inv(self.profile(at[:-1]).information))

        slopes = [
            (covariance(point + step) - covariance(point - step)) / (2 * step.sum())
            for step in np.diag(steps)
        ]
        errors = axes[:, curvature > FLAT] * np.sqrt(2 / curvature[curvature > FLAT])
        return np.asarray(np.einsum("jk,jab->kab", errors, slopes))
