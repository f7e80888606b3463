"""Quantile regression (Koenker, 2005): statsmodels' QuantReg, finished by a linear programme."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, special

from heldout.errors import FitError
from heldout.estimators.basis import Basis, refuse_oversized
from heldout.estimators.covariance import sandwich
from heldout.estimators.glm.columns import Columns
from heldout.estimators.glm.estimator import with_fitted_spread
from heldout.estimators.glm.solution import GlmSolution
from heldout.estimators.glm.with_statsmodels import STATSMODELS, Optimum, quietly
from heldout.estimators.task import Design
from heldout.families.quantile import Laplace
from heldout.language.values import Floats
from heldout.linear_algebra import r_factor
from heldout.store.summary import Diagnostics

MOST_CELLS = 50_000_000
# Above this many rows, reweighting only has to find which rows lie near the fit. It stops at a step of
# this size, in units of about a standard error.
MANY_ROWS = 5000
SMALL_STEP = 1.0
# In units of the usual residual: beyond the first only the sign counts, and below the second it is 0.
FAR_RESIDUAL = 1e4
NO_RESIDUAL = 1e-4
# The tolerance of what the linear programme gives: residuals, dual values and ranks.
ON_THE_FIT = 1e-8
# The relative tolerance when losses or shares of the weight are compared.
ROUNDING = 1e-12


@dataclass(frozen=True)
class Problem:
    """The rows are multiplied by their weights, and the response is in units of the usual residual."""

    x: Floats
    y: Floats
    weights: Floats
    level: float

    def loss(self, residuals: Floats) -> float:
        return float(residuals @ (self.level - (residuals < 0)))


@dataclass(frozen=True)
class Minimum:
    coefficients: Floats
    residuals: Floats
    estimator: str
    is_unique: bool


def _usual_residual(z: Floats, y: Floats) -> float:
    """Returns the size of a residual, roughly, whatever the outliers."""
    candidates = (y - np.median(y), y - z @ (z.T @ y) / len(y))
    sizes = [float(np.median(np.abs(values[values != 0]))) if values.any() else 1.0 for values in candidates]
    return max(min(sizes), 1e-9 * sizes[0])


def _by_sorting(problem: Problem) -> Minimum:
    """A constant's fit is the weighted quantile. Of several with the least loss, the middle one is taken."""
    y = problem.y / problem.weights
    order = np.argsort(y)
    shares = problem.weights[order].cumsum() / problem.weights.sum()
    ends = y[order][shares.searchsorted(problem.level * np.array([1 - ROUNDING, 1 + ROUNDING]))]
    coefficients = ends.mean() * problem.weights[0] / problem.x[0]
    return Minimum(
        coefficients, (y - ends.mean()) * problem.weights, "sorting", bool(np.ptp(ends) < ON_THE_FIT)
    )


def _is_unique(problem: Problem, residuals: Floats, dual: Floats) -> bool:
    """Whether no other coefficients have the same loss, by complementary slackness.

    In every optimum, a row whose dual value is strictly within its bounds has a residual of 0. Any other
    row's residual may leave 0 only on the side of its bound.
    """
    from scipy.optimize import linprog

    sides = np.zeros(len(dual))
    sides[dual > 2 * problem.level - ON_THE_FIT] = 1.0
    sides[dual < 2 * problem.level - 2 + ON_THE_FIT] = -1.0
    directions = linalg.null_space(r_factor(problem.x[sides == 0]), ON_THE_FIT)
    if not directions.size:
        return True
    is_tight = (sides != 0) & (np.abs(residuals) < ON_THE_FIT)
    moves = np.unique(sides[is_tight, None] * problem.x[is_tight], axis=0) @ directions
    if np.linalg.matrix_rank(moves, ON_THE_FIT) < directions.shape[1]:
        return False
    farthest = linprog(-moves.sum(axis=0), A_ub=-moves, b_ub=np.zeros(len(moves)), bounds=(-1, 1))
    return bool(-farthest.fun < NO_RESIDUAL)


def _remaining_step(problem: Problem, residuals: Floats) -> tuple[Floats, Floats]:
    """Returns the change of the coefficients that minimises the loss, and the rows' dual values.

    A row far from the fit keeps the sign of its residual, which settles its dual value. So the programme
    needs only the nearest rows, and takes more if another changes its sign (Portnoy and Koenker, 1997).
    """
    from scipy.optimize import linprog

    bounds = (2 * problem.level - 2, 2 * problem.level)
    rows = len(residuals)
    count = rows if rows <= MANY_ROWS else 2 * math.isqrt(problem.x.size)
    distances = np.abs(residuals) / problem.weights
    while True:
        is_near = distances <= np.quantile(distances, min(count / rows, 1))
        dual = np.where(is_near, 0.0, np.where(residuals > 0, bounds[1], bounds[0]))
        programme = linprog(
            -residuals[is_near],
            A_eq=problem.x[is_near].T,
            b_eq=-dual @ problem.x,
            bounds=bounds,
            method="highs-ipm",
        )
        if programme.success:
            step = -programme.eqlin.marginals
            if (dual * (residuals - problem.x @ step) >= 0).all():
                dual[is_near] = programme.x
                return step, dual
        if is_near.all():
            raise FitError(f"the least absolute loss could not be confirmed ({programme.message})")
        count *= 3


def _by_programming(problem: Problem) -> Minimum:
    """QuantReg's reweighting only nears the optimum. The dual programme of its residuals gives the rest."""
    from statsmodels.regression.quantile_regression import QuantReg

    rows = len(problem.y)
    tolerance = 1e-9 if rows <= MANY_ROWS else SMALL_STEP / math.sqrt(rows)
    with quietly():
        fit = QuantReg(problem.y, problem.x).fit(q=problem.level, p_tol=tolerance, max_iter=2000)
    near = np.asarray(fit.params)
    far = FAR_RESIDUAL * problem.weights
    residuals = np.clip(problem.y - problem.x @ near, -far, far)
    step, dual = _remaining_step(problem, residuals)
    remaining = residuals - problem.x @ step
    is_unique = _is_unique(problem, remaining, dual)
    if problem.loss(remaining) < problem.loss(residuals) * (1 - ROUNDING):
        return Minimum(near + step, remaining, f"{STATSMODELS}, then linear programming", is_unique)
    return Minimum(near, remaining, STATSMODELS, is_unique)


def _kernel_sandwich(problem: Problem, residuals: Floats) -> Floats:
    """Returns Powell's (1991) covariance, as summary.rq(se = "ker") does. QuantReg's assumes one density."""
    from statsmodels.regression.quantile_regression import hall_sheather

    level = problem.level
    interquartile_range = np.ptp(np.quantile(residuals, [0.25, 0.75]))
    if interquartile_range < NO_RESIDUAL:
        # Most rows lie on the fit, so the residuals have no density to estimate.
        return np.full((problem.x.shape[1],) * 2, np.nan)
    band = hall_sheather(len(residuals), level)
    while not 0 < level - band < level + band < 1:
        band /= 2
    spread = min(residuals.std(ddof=1), interquartile_range / 1.34)
    bandwidth = np.ptp(special.ndtri([level - band, level + band])) * spread
    densities = np.exp(-((residuals / bandwidth) ** 2) / 2) / (bandwidth * np.sqrt(2 * np.pi))
    information = (problem.x.T * densities) @ problem.x
    return sandwich(np.linalg.inv(information), level * (1 - level) * problem.x.T @ problem.x)


class QuantileSolution(GlmSolution):
    """Its loss has no curvature, so it has a covariance of its own and only Wald tests."""

    most_refits = 0

    def __init__(self, design: Design, columns: Columns, level: float) -> None:
        z = columns.z(slice(None))
        weights = design.observed.weights / design.observed.weights.mean()
        # QuantReg's tolerances are absolute, so it is given residuals of about unit size.
        self.unit = _usual_residual(z, design.observed.y)
        self.problem = Problem(z * weights[:, None], design.observed.y * weights / self.unit, weights, level)
        is_constant = design.matrix.encoding.intercept and columns.basis.rank == 1
        self.minimum = _by_sorting(self.problem) if is_constant else _by_programming(self.problem)
        parameters = self.minimum.coefficients * self.unit
        likelihood = with_fitted_spread(columns.likelihood(design.family, design.observed), parameters)
        super().__init__(
            design, columns, likelihood, Optimum(likelihood.at(parameters), self.minimum.estimator)
        )
        self.compares_deviances = False
        data = (
            "rows.y * rows.weights, {X}.mul(rows.weights, axis=0)"
            if design.response.weights
            else "rows.y, {X}"
        )
        self.statsmodels_call = (
            f"QuantReg({data}).fit(q={level}, p_tol=1e-9, max_iter=5000)  # exact to about 1e-6; its errors "
            "assume a constant variance, and the report's do not"
        )

    @cached_property
    def dispersion(self) -> float:
        return self.family.dispersion

    @cached_property
    def classical_covariance(self) -> Floats:
        return _kernel_sandwich(self.problem, self.minimum.residuals) * self.unit**2

    def diagnostics(self) -> Diagnostics:
        return Diagnostics(is_unique=self.minimum.is_unique)


def fit_quantile(design: Design) -> QuantileSolution:
    matrix = design.matrix
    refuse_oversized(design, MOST_CELLS, instead="another family")
    assert isinstance(design.family, Laplace)
    columns = Columns(matrix, Basis.of(matrix, blockwise=False), outputs=1, blockwise=False)
    return QuantileSolution(design, columns, design.family.level)
