"""What every unpenalised fit shares: conditioning before the optimiser, and the checks after it."""

import contextlib
from dataclasses import replace

import numpy as np

from heldout.blocks import sum_blocks
from heldout.design.matrix import Matrix, dense
from heldout.errors import FitError, HeldoutError
from heldout.estimators.basis import Basis, Columns
from heldout.estimators.dispersion import with_dispersion
from heldout.estimators.likelihood import Likelihood, Point
from heldout.estimators.linear_algebra import LARGE, eigenvalue_range, solve_if_regular
from heldout.estimators.newton import minimise
from heldout.estimators.outliers import trim
from heldout.estimators.separation import NEARLY_VANISHED, separated_directions
from heldout.estimators.solution import Optimiser, Solution
from heldout.estimators.task import Design
from heldout.families import Family, Observed
from heldout.families.links import Identity
from heldout.language.values import Floats

MOST_PARAMETERS = 4000
# The least for a pilot fit: in all, and for each coefficient.
PILOT_ROWS, PILOT_ROWS_EACH = 100_000, 20
MOST_ROUNDS = 100
SINGULAR, FIRM = 1e-12, 1e-8
PERFECT = 1e-12
NO_CURVATURE = 1e-10
# A category with a level for each of more rows than this is an id.
FEWEST_IDS = 100
# A row that is this many times as sensitive to its linear predictor as the usual one lies at the end of its
# range.
EDGE = 1e5


def refuse_oversized(matrix: Matrix, family: Family) -> None:
    encoding, rows = matrix.encoding, len(matrix)
    size = f"the design has {matrix.width:,} columns"
    widest = encoding.describe_widest() if encoding.terms else ""
    if matrix.width > rows:
        raise HeldoutError(
            f"{size} and only {rows:,} training rows, so there is no unique fit: {widest}. "
            "Use fewer columns, or add a ridge penalty (ridge: cv)."
        )
    for factor in (factor for term in encoding.terms for factor in term.categories):
        if len(factor.levels) == rows > FEWEST_IDS:
            raise HeldoutError(
                f'"{factor.name}" has {rows:,} levels, one for each training row, so it can predict no '
                "other row. If it is an id, leave it out."
            )
    if matrix.width * family.outputs > MOST_PARAMETERS:
        raise HeldoutError(
            f"{size}, and more than {MOST_PARAMETERS:,} coefficients are too many for memory "
            f"without a penalty: {widest}. Use fewer columns, or add a ridge penalty (ridge: cv)."
        )


def _least_squares_start(likelihood: Likelihood) -> Floats:
    def sums(rows: slice) -> tuple[Floats, ...]:
        block, observed = likelihood.working(rows) @ likelihood.transform, likelihood.observed[rows]
        linked = likelihood.family.linked_response(observed).reshape(len(observed), -1)
        return dense(block.T @ block), block.T @ (linked - observed.offset[:, None])

    products, targets = sum_blocks(sums, likelihood.blocks)
    start = solve_if_regular(products, targets, NO_CURVATURE) if len(products) > LARGE else None
    if start is None:
        start = np.linalg.lstsq(products, targets, rcond=NO_CURVATURE)[0]
    return np.asarray(start.T.ravel())


def _level_start(likelihood: Likelihood) -> Floats:
    """Under another link, a line through the responses may leave the range of the mean. One level for all
    does not."""
    family, observed = likelihood.family, likelihood.observed
    mean = np.average(observed.y / observed.trials, weights=observed.weights * observed.trials)
    with np.errstate(all="ignore"):
        level = family.link(np.array([mean]))[0] - (
            observed.offset.max() if family.is_discrete else observed.offset.mean()
        )
    (totals,) = sum_blocks(
        lambda rows: (dense(likelihood.working(rows) @ likelihood.transform).sum(axis=0),), likelihood.blocks
    )
    return np.asarray(totals * level / len(observed))


def is_firm(point: Point) -> bool:
    """Whether an optimum is curved in every direction. One that is not, as under separation, is a bad
    start."""
    smallest, largest = eigenvalue_range(point.information)
    return smallest > FIRM * largest


def _start(likelihood: Likelihood) -> Floats:
    """For a long table, a fit to evenly spaced rows saves most of the passes over all of them."""
    if likelihood.family.link != likelihood.family.natural_link:
        return _level_start(likelihood)
    rows = len(likelihood.observed)
    # A row of several outputs costs at least as much as that many rows.
    stride = min(rows * likelihood.family.outputs // PILOT_ROWS, rows // (PILOT_ROWS_EACH * likelihood.size))
    if stride < 3:
        return _least_squares_start(likelihood)
    size = likelihood.blocks[0].stop * stride
    pilot = replace(
        likelihood, blocks=[slice(start, min(start + size, rows), stride) for start in range(0, rows, size)]
    )
    start = _least_squares_start(pilot)
    with contextlib.suppress(FitError):
        point = minimise(pilot.at, pilot.at(start), pilot)
        # A rare level can be separated in the pilot alone.
        if is_firm(point):
            return point.coefficients
    return start


def _with_alpha(likelihood: Likelihood, start: Floats) -> tuple[Likelihood, Floats]:
    """The dispersion of counts changes their coefficients, so the two are fitted in turn, as in glm.nb.

    The last fit of the coefficients is left to the caller.
    """
    for _ in range(MOST_ROUNDS):
        start = minimise(likelihood.at, likelihood.at(start), likelihood).coefficients
        previous, alpha = likelihood.family.dispersion, likelihood.distribution(start).best_dispersion()
        likelihood = replace(likelihood, family=replace(likelihood.family, dispersion=alpha))
        if abs(alpha - previous) <= 1e-8 * alpha + 1e-10:
            return likelihood, start
    raise FitError(f"the dispersion has not settled after {MOST_ROUNDS} rounds")


def _is_singular(solution: Solution) -> bool:
    if not solution.point.is_finite:
        return True
    if not len(solution.finite_information):
        return False
    smallest, largest = eigenvalue_range(solution.finite_information)
    return not smallest > SINGULAR * largest


def _can_leave_its_range(family: Family) -> bool:
    return (
        family.link != family.natural_link
        and family.link.effect != "other"
        and family.natural_link != Identity()
    )


def _at_the_edge(family: Family) -> str:
    nearest = (
        ", or for risk ratios the poisson family with robust errors" if family.link.effect == "ratio" else ""
    )
    return (
        f"under the {family.link.name} link, the best fit puts some row's mean at the end of its range, "
        f"where it has no standard errors. Use the {family.default_link.name} link and a question{nearest}"
    )


def _refuse_edge(solution: Solution) -> None:
    if _can_leave_its_range(solution.likelihood.family):
        slopes = np.abs(solution.fitted.location_slopes())
        if not slopes.max() < EDGE * np.median(slopes):
            raise FitError(_at_the_edge(solution.likelihood.family))


def _solve(
    optimise: Optimiser, columns: Columns, family: Family, observed: Observed, start: Floats | None = None
) -> Solution:
    likelihood = Likelihood(family, observed, columns.working, columns.blocks, columns.transform)
    start = _start(likelihood) if start is None else start
    if family.has_dispersion and family.is_discrete:
        likelihood, start = _with_alpha(likelihood, start)
    optimum, is_exact = optimise(likelihood, columns, start), False
    if family.has_dispersion and not family.is_discrete:
        is_saturated = len(observed) == columns.basis.rank
        fitted, is_exact = with_dispersion(likelihood.distribution(optimum.point.coefficients), is_saturated)
        likelihood = replace(likelihood, family=fitted)
    if family.has_dispersion and not family.is_least_squares:
        optimum = replace(optimum, point=likelihood.at(optimum.point.coefficients, expected=True))
    if not (family.has_likelihood or is_exact):
        fitted_rows = likelihood.distribution(optimum.point.coefficients)
        spread = likelihood.family.with_spread(fitted_rows.theta, observed, len(observed) - likelihood.size)
        likelihood = replace(likelihood, family=spread)
    separated = separated_directions(likelihood, columns, optimum.point)
    solution = Solution(columns, likelihood, optimum, separated, is_exact)
    _refuse_edge(solution)
    if not _is_singular(solution):
        return solution
    solution = replace(
        solution, separated=separated_directions(likelihood, columns, optimum.point, NEARLY_VANISHED)
    )
    if _is_singular(solution):
        raise FitError(
            "the information matrix is singular in floating point. Look for a predictor or a weight "
            "with a few extreme values, such as a code for a missing value"
        )
    return solution


def _solve_around_outliers(
    optimise: Optimiser, design: Design, basis: Basis, blockwise: bool
) -> Solution | None:
    """The fit to the ordinary rows, where it predicts the far ones perfectly and so is the fit to all."""
    trimmed, observed, outputs = trim(design.matrix), design.observed, design.family.outputs
    if trimmed is None:
        return None
    trimmed_basis = Basis.of(trimmed, blockwise)
    if (trimmed_basis.kept != basis.kept).any():
        return None
    try:
        ordinary = replace(observed, weights=np.where(trimmed.far, 0.0, observed.weights))
        bulk = _solve(optimise, Columns(trimmed, trimmed_basis, outputs, blockwise), design.family, ordinary)
        whole = Columns(design.matrix, trimmed_basis, outputs, blockwise)
        family, start = bulk.likelihood.family, bulk.point.coefficients
        fitted = Likelihood(family, observed, whole.working, whole.blocks, whole.transform).distribution(
            start
        )
        with np.errstate(all="ignore"):
            is_perfect = (fitted.deviance()[trimmed.far] < PERFECT).all()
        return _solve(optimise, whole, family, observed, start) if is_perfect else None
    except FitError:
        return None


def maximise(optimise: Optimiser, design: Design, blockwise: bool) -> Solution:
    matrix, family = design.matrix, design.family
    refuse_oversized(matrix, family)
    basis = Basis.of(matrix, blockwise)
    try:
        solution = _solve(
            optimise, Columns(matrix, basis, family.outputs, blockwise), family, design.observed
        )
    except FitError:
        if family.is_discrete and (rescued := _solve_around_outliers(optimise, design, basis, blockwise)):
            return rescued
        if _can_leave_its_range(family):
            raise FitError(_at_the_edge(family)) from None
        raise
    if solution.separated.size:
        return _solve_around_outliers(optimise, design, basis, blockwise) or solution
    return solution
