"""The REML criterion of a linear mixed model, profiled as in lme4 (Bates and others, 2015).

The model is y = Xβ + ZΛu + ε, in which u and ε are independent normal with the variance σ².
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from heldout.errors import FitError
from heldout.estimators.mixed.design import RandomDesign
from heldout.estimators.mixed.effects import NO_GAIN, factorised, onto_boundary
from heldout.language.values import Floats

# Curvature below this is that of a variance on the boundary, as in lmerTest.
FLAT = 1e-6
STEP = 1e-4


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


class Criterion:
    def __init__(self, random: RandomDesign, x: Floats, y: Floats, root_weights: Floats) -> None:
        self.random = random
        self.residual_df = len(x) - x.shape[1]
        z = random.as_sparse(random.columns * root_weights).tocsc()
        # The criterion needs only the cross products of Z and of [X y].
        xy = np.column_stack([x, y]) * root_weights
        self.zz = z.T @ z
        self.z_xy = z.T @ xy
        self.xy_xy = xy.T @ xy

    def profile(self, theta: Floats) -> Profile:
        factor = self.random.whole_factor(theta)
        solver = factorised(factor, self.zz)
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
        from scipy.optimize import minimize

        options = {"gtol": 1e-6 * np.sqrt(self.residual_df)}
        found = minimize(self.deviance, self.random.start, method="BFGS", jac="3-point", options=options)
        theta = onto_boundary(self.deviance, found.x)
        steps = 1e-3 * np.diag(np.maximum(np.abs(theta), 1))
        least = self.deviance(theta) - 10 * NO_GAIN
        if not all(self.deviance(theta + step) >= least for step in (*steps, *-steps)):
            raise FitError("the variance components did not reach their optimum")
        return theta

    def effects(self, profile: Profile) -> Floats:
        """Returns the best linear unbiased predictions, for one grouping after another."""
        of_residuals = self.z_xy @ np.append(-profile.coefficients, 1.0)
        return np.asarray(profile.factor @ profile.solver.solve(profile.factor.T @ of_residuals))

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
