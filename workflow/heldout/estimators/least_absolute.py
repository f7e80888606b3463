"""The least absolute loss, or the pinball loss of another quantile: statsmodels' QuantReg, finished by a
linear programme."""

import numpy as np
from scipy import linalg, special

from heldout.errors import FitError, HeldoutError
from heldout.estimators.basis import Columns
from heldout.estimators.fitted import FittedModel
from heldout.estimators.from_solution import fitted_model
from heldout.estimators.likelihood import Likelihood
from heldout.estimators.linear_algebra import r_factor
from heldout.estimators.maximum_likelihood import maximise, refuse_oversized
from heldout.estimators.solution import Optimum
from heldout.estimators.task import Design, Detail, Task
from heldout.estimators.with_statsmodels import quietly
from heldout.families.continuous import Laplace
from heldout.language.values import Floats

MOST_CELLS = 50_000_000
# In units of the usual residual: beyond the first only the sign counts, and below the second it is 0.
FAR_RESIDUAL, NO_RESIDUAL = 1e4, 1e-4
ON_THE_FIT = 1e-8
ROUNDING = 1e-12


def _usual_residual(z: Floats, y: Floats) -> float:
    """The size of a residual, roughly, whatever the outliers."""
    deviations = (y - np.median(y), y - z @ (z.T @ y) / len(y))
    sizes = [float(np.median(np.abs(one[one != 0]))) if one.any() else 1.0 for one in deviations]
    return max(min(sizes), 1e-9 * sizes[0])


def _sandwich(design: Floats, residuals: Floats, level: float) -> Floats:
    """Powell's, as summary.rq(se = "ker"). QuantReg's own gives every row the same density."""
    from statsmodels.regression.quantile_regression import hall_sheather

    quartiles = np.ptp(np.quantile(residuals, [0.25, 0.75]))
    if quartiles < NO_RESIDUAL:
        # Most rows lie on the fit, so the residuals have no density to estimate.
        return np.full((design.shape[1],) * 2, np.nan)
    band = hall_sheather(len(residuals), level)
    while not 0 < level - band < level + band < 1:
        band /= 2
    width = np.ptp(special.ndtri([level - band, level + band])) * min(residuals.std(ddof=1), quartiles / 1.34)
    densities = np.exp(-((residuals / width) ** 2) / 2) / (width * np.sqrt(2 * np.pi))
    bread = np.linalg.inv((design.T * densities) @ design)
    return np.asarray(level * (1 - level) * bread @ design.T @ design @ bread)


def _by_sorting(likelihood: Likelihood, z: Floats, level: float) -> Optimum:
    """A constant's fit is the weighted quantile. Of several with the least loss, the middle one is taken."""
    y = likelihood.observed.y
    weights = likelihood.observed.weights / likelihood.observed.weights.mean()
    order = np.argsort(y)
    shares = weights[order].cumsum() / weights.sum()
    ends = y[order][shares.searchsorted([level * (1 - ROUNDING), level * (1 + ROUNDING)])]
    unit = _usual_residual(z, y)
    covariance = _sandwich(z * weights[:, None], (y - ends.mean()) * weights / unit, level) * unit**2
    point = likelihood.at(ends.mean() / z[0])
    return Optimum(point, "sorting", only_covariance=covariance, is_unique=bool(ends[0] == ends[1]))


def _is_unique(design: Floats, residuals: Floats, dual: Floats, level: float) -> bool:
    """Whether no other coefficients have the same loss, by complementary slackness.

    In every optimum, a row whose dual value is strictly within its bounds has a residual of 0. Any other
    row's residual may leave 0 only on the side of its bound.
    """
    from scipy.optimize import linprog

    sides = np.isclose(dual, 2 * level, 0, ON_THE_FIT) * 1.0 - np.isclose(dual, 2 * level - 2, 0, ON_THE_FIT)
    directions = linalg.null_space(r_factor(design[sides == 0]), ON_THE_FIT)
    if not directions.size:
        return True
    is_tight = (sides != 0) & (np.abs(residuals) < ON_THE_FIT)
    moves = np.unique(sides[is_tight, None] * design[is_tight], axis=0) @ directions
    if np.linalg.matrix_rank(moves, ON_THE_FIT) < directions.shape[1]:
        return False
    farthest = linprog(-moves.sum(axis=0), A_ub=-moves, b_ub=np.zeros(len(moves)), bounds=(-1, 1))
    return bool(-farthest.fun < NO_RESIDUAL)


def _optimise(likelihood: Likelihood, columns: Columns, _start: Floats) -> Optimum:
    z, observed = columns.z(slice(None)), likelihood.observed
    assert isinstance(likelihood.family, Laplace)
    level, weights = likelihood.family.level, observed.weights / observed.weights.mean()
    if columns.matrix.encoding.intercept and columns.basis.rank == 1:
        return _by_sorting(likelihood, z, level)
    from scipy.optimize import linprog
    from statsmodels.regression.quantile_regression import QuantReg

    # QuantReg's tolerances are absolute, so it is given residuals of about unit size.
    unit = _usual_residual(z, observed.y)
    design, target = z * weights[:, None], observed.y * weights / unit
    with quietly():
        result = QuantReg(target, design).fit(q=level, p_tol=1e-9, max_iter=2000)
    found = np.asarray(result.params)
    # Reweighting only nears the optimum. The dual programme gives it exactly.
    residuals = target - design @ found
    residuals = np.clip(residuals, -FAR_RESIDUAL * weights, FAR_RESIDUAL * weights)
    dual = linprog(
        -residuals,
        A_eq=design.T,
        b_eq=np.zeros(z.shape[1]),
        bounds=(2 * level - 2, 2 * level),
        method="highs-ipm",
    )
    if not dual.success:
        raise FitError(f"the least absolute loss could not be confirmed ({dual.message})")
    step = -dual.eqlin.marginals
    left = residuals - design @ step
    covariance = _sandwich(design, left, level)
    estimator = "statsmodels"
    # Where many lines share the least loss, QuantReg's stays.
    if left @ (level - (left < 0)) < residuals @ (level - (residuals < 0)) * (1 - 1e-12):
        found, estimator = found + step, "statsmodels, then linear programming"
    is_unique = _is_unique(design, left, dual.x, level)
    return Optimum(likelihood.at(found * unit), estimator, None, covariance * unit**2, is_unique)


class LeastAbsolute:
    def supports(self, task: Task, design: Design) -> bool:
        return design.family.is_least_absolute

    def fit(self, task: Task, design: Design, detail: Detail) -> FittedModel:
        matrix = design.matrix
        refuse_oversized(matrix, design.family)
        if len(matrix) * matrix.width > MOST_CELLS:
            widest = f": {matrix.encoding.describe_widest()}" if matrix.encoding.terms else ""
            raise HeldoutError(
                f"the design has {matrix.width:,} columns and {len(matrix):,} rows, which is too large for "
                f"memory with the {design.family.name} family (at most {MOST_CELLS:,} cells){widest}. "
                "Use fewer rows or another family."
            )
        return fitted_model(task, design, maximise(_optimise, design, blockwise=False), detail)
