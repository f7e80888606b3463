"""Maximum likelihood for a GLM.

statsmodels makes a reported fit, and its optimum is checked. Newton's method here is for tables too large
for it, for the many fits that only predict, and for where it fails.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from heldout.errors import FitError
from heldout.estimators.basis import Basis, refuse_oversized
from heldout.estimators.glm.columns import Columns
from heldout.estimators.glm.dispersion import with_dispersion
from heldout.estimators.glm.likelihood import Likelihood
from heldout.estimators.glm.newton import minimise
from heldout.estimators.glm.outliers import trim
from heldout.estimators.glm.separation import NEARLY_VANISHED, VANISHED, separated_directions
from heldout.estimators.glm.solution import GlmSolution
from heldout.estimators.glm.start import pilot_start
from heldout.estimators.glm.with_statsmodels import Optimum, statsmodels_optimum
from heldout.estimators.task import Design, Detail, Task
from heldout.families import Family
from heldout.families.links import Identity
from heldout.language.values import Floats
from heldout.linear_algebra import eigenvalue_range

# statsmodels' cost grows with the cube of the coefficients in every step, and it loops over pairs of classes.
MOST_COEFFICIENTS = 1000
MOST_CLASSES = 20
MOST_ROUNDS = 100
SINGULAR = 1e-12
PERFECT = 1e-12
# A row this many times as sensitive to its linear predictor as the median row lies at the end of its range.
EDGE = 1e5

# It is given starting values, or None to choose its own.
Optimiser = Callable[[Likelihood, Columns, Floats | None], Optimum]


def by_newton(likelihood: Likelihood, columns: Columns, start: Floats | None) -> Optimum:
    point = minimise(likelihood, pilot_start(likelihood) if start is None else start)
    return Optimum(point, "blockwise" if columns.in_memory is None else "Newton")


def _by_statsmodels(likelihood: Likelihood, columns: Columns, start: Floats | None) -> Optimum:
    start = pilot_start(likelihood) if start is None else start
    optimum = statsmodels_optimum(likelihood, columns.z(slice(None)), start)
    return optimum or by_newton(likelihood, columns, start)


def _with_variance_parameter(
    optimise: Optimiser, likelihood: Likelihood, columns: Columns, optimum: Optimum
) -> tuple[Likelihood, Optimum]:
    """Fits the parameter of the variance function and the coefficients in turn, as MASS::glm.nb does."""
    for _ in range(MOST_ROUNDS):
        previous = likelihood.family.variance_parameter
        theta = likelihood.distribution(optimum.point.parameters).theta
        likelihood = replace(
            likelihood, family=likelihood.family.with_variance_parameter(theta, likelihood.observed)
        )
        optimum = optimise(likelihood, columns, optimum.point.parameters)
        if np.isclose(previous or 0, likelihood.family.variance_parameter or 0, rtol=1e-8, atol=1e-10):
            return likelihood, optimum
    raise FitError(f"the dispersion has not settled after {MOST_ROUNDS} rounds")


def with_fitted_spread(likelihood: Likelihood, parameters: Floats) -> Likelihood:
    """Gives the family its dispersion or, if it has no likelihood, the spread of its predictions."""
    family = likelihood.family
    residual_df = len(likelihood.observed) - likelihood.size
    if family.has_dispersion and family.has_free_dispersion:
        family = with_dispersion(likelihood.distribution(parameters), is_saturated=not residual_df)
    if not family.has_likelihood and family.dispersion:
        family = family.with_spread(
            likelihood.distribution(parameters).theta, likelihood.observed, residual_df
        )
    return replace(likelihood, family=family)


def _is_singular(solution: GlmSolution) -> bool:
    if not solution.optimum.point.is_finite:
        return True
    if not len(solution.finite_information):
        return False
    smallest, largest = eigenvalue_range(solution.finite_information)
    return not smallest > SINGULAR * largest


def _can_leave_its_range(family: Family) -> bool:
    is_other_link = family.link != family.natural_link and family.link.effect != "other"
    return is_other_link and family.natural_link != Identity()


def _at_the_edge(family: Family) -> FitError:
    nearest = (
        ", or for risk ratios the poisson family with robust errors" if family.link.effect == "ratio" else ""
    )
    return FitError(
        f"under the {family.link.name} link, the best fit puts some row's mean at the end of its range, "
        f"where it has no standard errors. Use the {family.natural_link.name} link and a question{nearest}"
    )


def _solve(
    optimise: Optimiser, design: Design, columns: Columns, likelihood: Likelihood, start: Floats | None = None
) -> GlmSolution:
    family = likelihood.family
    optimum = optimise(likelihood, columns, start)
    if family.variance_parameter is not None:
        likelihood, optimum = _with_variance_parameter(optimise, likelihood, columns, optimum)
    likelihood = with_fitted_spread(likelihood, optimum.point.parameters)
    if family.has_dispersion and not family.is_least_squares:
        # These families' natural links are not canonical, so the observed information is not the expected.
        optimum = replace(optimum, point=likelihood.at(optimum.point.parameters, expected=True))
    if _can_leave_its_range(family):
        slopes = np.abs(likelihood.distribution(optimum.point.parameters).location_slopes())
        if not slopes.max() < EDGE * np.median(slopes):
            raise _at_the_edge(family)
    for vanished in (VANISHED, NEARLY_VANISHED):
        separated = separated_directions(likelihood, columns, optimum.point, vanished)
        solution = GlmSolution(design, columns, likelihood, optimum, separated)
        if not _is_singular(solution):
            return solution
    raise FitError(
        "the information matrix is singular in floating point. Look for a predictor or a weight "
        "with a few extreme values, such as a code for a missing value"
    )


def _solve_around_outliers(
    optimise: Optimiser, design: Design, basis: Basis, blockwise: bool
) -> GlmSolution | None:
    """Fits the ordinary rows. If that predicts the far ones perfectly, it is the fit to all."""
    trimmed = trim(design.matrix)
    if trimmed is None:
        return None
    trimmed_basis = Basis.of(trimmed, blockwise)
    if (trimmed_basis.kept != basis.kept).any():
        return None
    ordinary = replace(design.observed, weights=np.where(trimmed.far, 0.0, design.observed.weights))
    try:
        columns = Columns(trimmed, trimmed_basis, design.family.outputs, blockwise)
        bulk = _solve(optimise, design, columns, columns.likelihood(design.family, ordinary))
        columns = Columns(design.matrix, trimmed_basis, design.family.outputs, blockwise)
        likelihood = columns.likelihood(bulk.family, design.observed)
        with np.errstate(all="ignore"):
            is_perfect = (likelihood.distribution(bulk.parameters).deviance()[trimmed.far] < PERFECT).all()
        return _solve(optimise, design, columns, likelihood, bulk.parameters) if is_perfect else None
    except FitError:
        return None


def maximise(optimise: Optimiser, design: Design, blockwise: bool) -> GlmSolution:
    refuse_oversized(design)
    family = design.family
    basis = Basis.of(design.matrix, blockwise)
    columns = Columns(design.matrix, basis, family.outputs, blockwise)
    try:
        solution = _solve(optimise, design, columns, columns.likelihood(family, design.observed))
    except FitError:
        if family.reaches_its_bounds and (
            rescued := _solve_around_outliers(optimise, design, basis, blockwise)
        ):
            return rescued
        if _can_leave_its_range(family):
            raise _at_the_edge(family) from None
        raise
    if solution.separated.size:
        return _solve_around_outliers(optimise, design, basis, blockwise) or solution
    return solution


def fit_glm(task: Task, design: Design, detail: Detail) -> GlmSolution:
    matrix = design.matrix
    coefficients = matrix.width * design.family.outputs
    is_small = (
        len(matrix) * coefficients <= task.blockwise_above
        and coefficients <= MOST_COEFFICIENTS
        and len(design.family.classes) <= MOST_CLASSES
    )
    optimise = _by_statsmodels if is_small and detail >= Detail.ERRORS else by_newton
    return maximise(optimise, design, blockwise=not is_small)
