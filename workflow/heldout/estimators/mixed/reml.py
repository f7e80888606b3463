"""The REML criterion of a linear mixed model, profiled as in lme4 (Bates and others, 2015).

The model is y = Xβ + ZΛu + ε, in which u and ε are independent normal with the variance σ². Λ repeats a
lower triangular factor for each group, and `theta` lists the triangles of one grouping after another.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from heldout.errors import FitError
from heldout.language.values import Floats
from heldout.prepare.splitting import Codes

# A smaller gain in the criterion is none.
NO_GAIN = 1e-7
# A smaller diagonal entry of Λ is 0, as in lme4.
BOUNDARY = 1e-4
# Curvature below this is that of a variance on the boundary, as in lmerTest.
FLAT = 1e-6
STEP = 1e-4
# Variance parameters whose scaled information has a smaller eigenvalue cannot be told apart.
UNIDENTIFIED = 1e-10


@dataclass(frozen=True)
class Profile:
    """The generalised least-squares fit at some theta."""

    coefficients: Floats
    information: Floats
    residual_squares: float
    log_determinant: float
    factor: Any
    """The matrix Λ."""
    solver: Any
    """The factorisation of Λ′Z′ZΛ + I."""

    def conditional(self, right: Floats) -> Floats:
        """Multiplies by the conditional covariance of the random effects, over σ²."""
        return np.asarray(self.factor @ self.solver.solve(self.factor.T @ right))


class Criterion:
    def __init__(self, x: Floats, y: Floats, columns: Floats, groupings: list[Codes]) -> None:
        """Each group of each grouping has a random effect for each of the `columns`."""
        rows, self.size = columns.shape
        self.counts = [int(groups.max()) + 1 for groups in groupings]
        self.residual_df = rows - x.shape[1]
        starts = np.arange(rows + 1) * self.size
        parts = []
        for groups in groupings:
            places = groups[:, None] * self.size + np.arange(self.size)
            parts.append(sparse.csr_array((columns.ravel(), places.ravel(), starts)))
        z = sparse.hstack(parts, format="csc")
        # The criterion needs only the cross products of Z and of [X y].
        xy = np.column_stack([x, y])
        self.zz = z.T @ z
        self.z_xy = z.T @ xy
        self.xy_xy = xy.T @ xy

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
        projected = np.linalg.solve(np.linalg.cholesky(self.xy_xy[:-1, :-1]), self.z_xy[:, :-1].T).T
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
            [sparse.kron(sparse.eye_array(count), lower) for count, lower in pairs], format="csc"
        )
        system = (factor.T @ self.zz @ factor + sparse.eye_array(factor.shape[0])).tocsc()
        solver = splu(system, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0)
        crossed = factor.T @ self.z_xy
        # These are the cross products of [X y] under the inverse of the rows' covariance.
        products = self.xy_xy - crossed.T @ solver.solve(crossed)
        information = products[:-1, :-1]
        coefficients = np.linalg.solve(information, products[:-1, -1])
        squares = max(float(products[-1, -1] - coefficients @ products[:-1, -1]), np.finfo(float).tiny)
        log_determinant = np.log(np.abs(solver.U.diagonal())).sum() + np.linalg.slogdet(information)[1]
        return Profile(coefficients, information, squares, float(log_determinant), factor, solver)

    def deviance(self, theta: Floats, sigma: float | None = None) -> float:
        """Returns −2 times the restricted log-likelihood, at the best sigma unless one is given."""
        profile = self.profile(theta)
        variance = profile.residual_squares / self.residual_df if sigma is None else sigma**2
        normalising = self.residual_df * np.log(2 * np.pi * variance)
        return float(profile.log_determinant + profile.residual_squares / variance + normalising)

    def minimum(self) -> Floats:
        """Returns the best theta. The search starts from Λ = I, since the criterion is flat at 0."""
        from scipy.optimize import minimize

        start = np.tile(np.eye(self.size)[np.tril_indices(self.size)], len(self.counts))
        options = {"gtol": 1e-6 * np.sqrt(self.residual_df)}
        theta = np.asarray(minimize(self.deviance, start, method="BFGS", jac="3-point", options=options).x)
        for place in np.flatnonzero(np.abs(theta) < 100 * BOUNDARY):
            at_zero = np.where(np.arange(len(theta)) == place, 0.0, theta)
            if self.deviance(at_zero) <= self.deviance(theta) + NO_GAIN:
                theta = at_zero
        steps = 1e-3 * np.diag(np.maximum(np.abs(theta), 1))
        least = self.deviance(theta) - 10 * NO_GAIN
        if not all(self.deviance(theta + step) >= least for step in (*steps, *-steps)):
            raise FitError("the variance components did not reach their optimum")
        return theta

    def effects(self, profile: Profile) -> Floats:
        """Returns the best linear unbiased predictions, for one grouping after another."""
        return profile.conditional(self.z_xy @ np.append(-profile.coefficients, 1.0))

    def covariance_variation(self, theta: Floats, sigma: float) -> Floats:
        """Returns what Satterthwaite's method needs (Kuznetsova, Brockhoff and Christensen, 2017).

        That is the derivative of the coefficients' covariance in each independent combination of theta and
        sigma, per standard error of that combination.
        """
        from statsmodels.tools.numdiff import approx_hess3

        def covariance(at: Floats) -> Floats:
            return np.asarray(at[-1] ** 2 * np.linalg.inv(self.profile(at[:-1]).information))

        point = np.append(theta, sigma)
        steps = STEP * np.append(np.maximum(np.abs(theta), 1), sigma)
        hessian = approx_hess3(point, lambda at: self.deviance(at[:-1], at[-1]), 10 * steps)
        curvatures, directions = np.linalg.eigh(hessian)
        errors = directions[:, curvatures > FLAT] * np.sqrt(2 / curvatures[curvatures > FLAT])
        slopes = [
            (covariance(point + step) - covariance(point - step)) / (2 * step.sum())
            for step in np.diag(steps)
        ]
        return np.asarray(np.einsum("jk,jab->kab", errors, slopes))
