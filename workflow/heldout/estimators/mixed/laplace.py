"""The likelihood of a mixed GLM by Laplace's approximation, with its gradient (Kristensen and others, 2016).

Its parameters are the fixed effects, then theta, and last the logarithm of a dispersion above 0. The loss is
minus the joint log density of the response and u at its mode in u, plus half the log determinant of H there.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from heldout.errors import FitError
from heldout.estimators.mixed.design import RandomDesign
from heldout.estimators.mixed.precision import Precision
from heldout.families import Family, Observed
from heldout.language.values import Floats

MOST_STEPS = 100
MOST_SEARCHES = 4
# The search ends within about this many standard errors of the optimum.
SMALL_SCORE = 1e-5
# In the linear predictor: a Newton step that ends the search, and one that is too short to overshoot.
SHORT_STEP = 1e-9
SAFE_STEP = 0.2
DIFFERENCE = 1e-4


@dataclass(frozen=True)
class Mode:
    """The most probable random effects at some parameters. Scores and information are weighted."""

    family: Family
    u: Floats
    entries: Floats
    """Those of A = ZΛ."""
    eta: Floats
    score: Floats
    information: Floats
    precision: Precision


class Laplace:
    def __init__(self, family: Family, observed: Observed, x: Floats, random: RandomDesign) -> None:
        self.family = family
        self.observed = observed
        self.x = x
        self.random = random
        self.theta = slice(x.shape[1], x.shape[1] + len(random.start))
        """The place of theta among the parameters."""
        self._latest = np.zeros(random.count)

    def _derivatives(self, family: Family, eta: Floats) -> Floats:
        """Returns the rows' weighted scores, and below them their weighted observed information."""
        return np.asarray(self.observed.weights * np.array(family.derivatives(eta, self.observed)))

    def _log_likelihood(self, family: Family, eta: Floats) -> float:
        return float(self.observed.weights @ family.log_density(eta, self.observed))

    def mode(self, parameters: Floats) -> Mode:
        """Takes Newton steps from the latest mode, and halves those that overshoot."""
        has_dispersion = len(parameters) > self.theta.stop
        family = (
            replace(self.family, dispersion=float(np.exp(parameters[-1]))) if has_dispersion else self.family
        )
        entries = self.random.columns @ self.random.factor(parameters[self.theta])
        a = self.random.as_sparse(entries)
        fixed = self.x @ parameters[: self.theta.start] + self.observed.offset

        def log_density(u: Floats) -> float:
            return self._log_likelihood(family, fixed + a @ u) - float(u @ u) / 2

        u = self._latest
        for _ in range(MOST_STEPS):
            eta = fixed + a @ u
            score, information = self._derivatives(family, eta)
            precision = Precision(self.random, entries, information)
            step = precision.solve(score @ a - u)
            length = max(np.abs(a @ step).max(), np.abs(step).max() * DIFFERENCE)
            if length < SHORT_STEP:
                self._latest = u + step
                return Mode(family, u, entries, eta, score, information, precision)
            if not np.isfinite(length):
                break
            before = log_density(u) if length > SAFE_STEP else 0.0
            while length > SAFE_STEP and not log_density(u + step) >= before:
                step /= 2
                length /= 2
            u = u + step
        raise FitError("the random effects did not reach their mode")

    def loss(self, mode: Mode) -> float:
        penalty = float(mode.u @ mode.u) + mode.precision.log_determinant
        return penalty / 2 - self._log_likelihood(mode.family, mode.eta)

    def gradient(self, mode: Mode) -> Floats:
        """The log determinant also changes through the mode. One more solve, the adjoint, allows for it."""
        family = mode.family
        places = self.random.places
        a = self.random.as_sparse(mode.entries)
        covaried = np.einsum("ijk,ik->ij", mode.precision.row_covariances(), mode.entries)
        variances = np.einsum("ij,ij->i", covaried, mode.entries)
        above, below = (self._derivatives(family, mode.eta + side * DIFFERENCE)[1] for side in (1, -1))
        of_determinant = variances * (above - below) / (4 * DIFFERENCE)
        adjoint = mode.precision.solve(of_determinant @ a)
        in_eta = of_determinant - mode.score - mode.information * (a @ adjoint)
        in_entries = (
            in_eta[:, None] * mode.u[places]
            + mode.score[:, None] * adjoint[places]
            + mode.information[:, None] * covaried
        )
        gradient = np.append(in_eta @ self.x, (self.random.columns.T @ in_entries)[self.random.is_free])
        if not (family.has_dispersion and family.dispersion):
            return gradient

        def at_dispersion(side: int) -> float:
            moved = replace(family, dispersion=family.dispersion * np.exp(side * DIFFERENCE))
            score, information = self._derivatives(moved, mode.eta)
            return float(variances @ information / 2 + (a @ adjoint) @ score) - self._log_likelihood(
                moved, mode.eta
            )

        return np.append(gradient, (at_dispersion(1) - at_dispersion(-1)) / (2 * DIFFERENCE))

    def rough_errors(self, parameters: Floats) -> Floats:
        """Returns a matrix whose columns move the parameters by about one standard error each."""
        mode = self.mode(parameters)
        weighted = self.x * mode.information[:, None]
        crossed = self.random.as_sparse(mode.entries).T @ weighted
        information = self.x.T @ weighted - crossed.T @ mode.precision.solve(crossed)
        groups = np.concatenate(
            [np.full(block.size * (block.size + 1) // 2, len(block.groups)) for block in self.random.blocks]
        )
        units = np.append(groups, np.full(len(parameters) - self.theta.stop, len(self.x) / 10))
        return np.asarray(block_diag(np.linalg.inv(np.linalg.cholesky(information)).T, np.diag(units**-0.5)))

    def hessian(self, parameters: Floats, directions: Floats) -> Floats:
        """Returns it in the coordinates of these directions, by central differences of the gradient."""
        changes = [
            self.gradient(self.mode(parameters + step)) - self.gradient(self.mode(parameters - step))
            for step in 10 * DIFFERENCE * directions.T
        ]
        hessian = np.array(changes) @ directions / (20 * DIFFERENCE)
        return np.asarray(hessian + hessian.T) / 2

    def minimum(self, start: Floats) -> Floats:
        """Searches by BFGS, and starts afresh from where that stops short."""
        from scipy.optimize import minimize

        for _ in range(MOST_SEARCHES):
            units = self.rough_errors(start)

            def at(steps: Floats, origin: Floats = start, units: Floats = units) -> tuple[float, Floats]:
                try:
                    with np.errstate(all="ignore"):
                        mode = self.mode(origin + units @ steps)
                        return self.loss(mode), self.gradient(mode) @ units
                except (FitError, np.linalg.LinAlgError):
                    return np.inf, np.zeros(len(steps))

            found = minimize(at, np.zeros(len(start)), method="BFGS", jac=True, options={"gtol": SMALL_SCORE})
            start = start + units @ found.x
            if np.isfinite(found.fun) and np.abs(found.jac).max() < 100 * SMALL_SCORE:
                return start
        raise FitError("the variance components did not reach their optimum")
