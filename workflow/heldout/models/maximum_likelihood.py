"""The unpenalised fit: statsmodels at ordinary sizes, and block by block above them."""

import contextlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import null_space

from heldout.blocks import sum_blocks
from heldout.design.encoding import Matrix
from heldout.errors import FitError, HeldoutError
from heldout.language.values import Floats
from heldout.models import with_statsmodels
from heldout.models.basis import Basis, Columns
from heldout.models.families import Family, Observed
from heldout.models.newton import Likelihood, Point, minimise
from heldout.models.outliers import trim
from heldout.models.separation import runaway_directions

MOST_PARAMETERS = 4000
MOST_DENSE_CELLS = 50_000_000
PILOT_ROWS = 100_000
MOST_ROUNDS = 100
EXACT = 2e-14
SINGULAR = 1e-12
PERFECT = 1e-12
# A category with a level for each of more rows than this is an id.
FEWEST_IDS = 100


@dataclass(frozen=True)
class Solution:
    """The optimum, in the coefficients of Z."""

    columns: Columns
    likelihood: Likelihood
    point: Point
    runaway: Floats
    estimator: str
    is_exact: bool
    own_covariance: Floats | None = None

    @property
    def gamma(self) -> Floats:
        return self.likelihood.in_columns(self.point.coefficients)

    @property
    def residual_df(self) -> int:
        return len(self.likelihood.observed) * self.likelihood.family.outputs - self.likelihood.size

    @cached_property
    def finite_directions(self) -> Floats:
        return null_space(self.runaway.T) if self.runaway.size else np.eye(self.likelihood.size)

    @cached_property
    def bread(self) -> Floats:
        """The inverse information, within the directions that have a finite estimate."""
        finite = self.finite_directions
        return np.asarray(finite @ np.linalg.solve(finite.T @ self.point.information @ finite, finite.T))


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
    if family.name == "laplace" and rows * matrix.width > MOST_DENSE_CELLS:
        raise HeldoutError(
            f"{size} and {rows:,} rows, which is too large for memory with the laplace family "
            f"(at most {MOST_DENSE_CELLS:,} cells): {widest}. Use fewer rows or another family."
        )


def _least_squares_start(likelihood: Likelihood) -> Floats:
    def sums(rows: slice) -> tuple[Floats, ...]:
        block, observed = likelihood.working(rows) @ likelihood.turn, likelihood.observed[rows]
        target = (
            likelihood.family.link_of_response(observed).reshape(len(block), -1) - observed.offset[:, None]
        )
        return block.T @ block, block.T @ target

    products, targets = sum_blocks(sums, likelihood.blocks)
    return np.asarray(np.linalg.lstsq(products, targets, rcond=1e-10)[0].T.ravel())


def _start(likelihood: Likelihood) -> Floats:
    """For a long table, a fit to evenly spaced rows saves most of the passes over all of them."""
    rows = len(likelihood.observed)
    stride = rows // PILOT_ROWS
    if stride < 3:
        return _least_squares_start(likelihood)
    size = likelihood.blocks[0].stop * stride
    pilot = replace(
        likelihood, blocks=[slice(start, min(start + size, rows), stride) for start in range(0, rows, size)]
    )
    start = _least_squares_start(pilot)
    with contextlib.suppress(FitError):
        point, _ = minimise(pilot.at, pilot.at(start), pilot)
        curvature = np.linalg.eigvalsh(point.information)
        # A rare level can be separated in the pilot alone, and would then be a bad start.
        if curvature[0] > 1e-8 * curvature[-1]:
            return point.coefficients
    return start


def _optimum(likelihood: Likelihood, columns: Columns, start: Floats) -> tuple[Point, str]:
    if columns.dense is None:
        return minimise(likelihood.at, likelihood.at(start), likelihood)[0], "blockwise"
    found = with_statsmodels.estimate(likelihood.family, columns.dense, likelihood.observed, start)
    if (
        found is not None
        and (point := likelihood.at(found)).loss <= likelihood.at(start).loss * (1 + 1e-9) + 1e-9
    ):
        with contextlib.suppress(FitError):
            point, steps = minimise(likelihood.at, point, likelihood)
            return point, "statsmodels" if steps <= 2 else "statsmodels, then Newton"
    if found is not None and likelihood.family.is_least_squares:
        return likelihood.at(found), "statsmodels"
    return minimise(likelihood.at, likelihood.at(start), likelihood)[0], "Newton"


def _with_alpha(likelihood: Likelihood, point: Point, columns: Columns) -> tuple[Likelihood, Point, str]:
    """The dispersion of counts changes their coefficients, so the two are fitted in turn, as in glm.nb."""
    for _ in range(MOST_ROUNDS):
        previous = likelihood.family.dispersion
        alpha = likelihood.family.fit_dispersion(likelihood.eta(point.coefficients), likelihood.observed)
        likelihood = replace(likelihood, family=replace(likelihood.family, dispersion=alpha))
        if abs(alpha - previous) <= 1e-8 * alpha + 1e-10:
            return likelihood, *_optimum(likelihood, columns, point.coefficients)
        point, _ = minimise(likelihood.at, likelihood.at(point.coefficients), likelihood)
    raise FitError(f"the dispersion has not settled after {MOST_ROUNDS} rounds")


def with_dispersion(family: Family, eta: Floats, observed: Observed, saturated: bool) -> tuple[Family, bool]:
    """The family with its fitted dispersion, and whether the fit is exact, which leaves none."""
    target = family.link_of_response(observed)
    size = np.linalg.norm(target) + (family.link == "log") * np.sqrt(len(target))
    exact = saturated or bool(np.linalg.norm(target - eta) <= EXACT * size)
    return replace(family, dispersion=0.0 if exact else family.fit_dispersion(eta, observed)), exact


def _solve(columns: Columns, family: Family, observed: Observed, start: Floats | None = None) -> Solution:
    likelihood = Likelihood(family, observed, columns.working, columns.blocks, columns.turn)
    covariance = None
    if family.name != "laplace":
        point, estimator = _optimum(likelihood, columns, _start(likelihood) if start is None else start)
    else:
        gamma, covariance, improved = with_statsmodels.least_absolute(columns.z(slice(None)), observed)
        point, estimator = (
            likelihood.at(gamma),
            "statsmodels, then linear programming" if improved else "statsmodels",
        )
    is_exact = False
    if family.has_dispersion and family.is_discrete:
        likelihood, point, estimator = _with_alpha(likelihood, point, columns)
    elif family.has_dispersion:
        saturated = len(observed) == columns.basis.rank
        fitted, is_exact = with_dispersion(family, likelihood.eta(point.coefficients), observed, saturated)
        likelihood = replace(likelihood, family=fitted)
    if family.has_dispersion and not family.is_least_squares:
        point = likelihood.at(point.coefficients, expected=True)
    runaway = runaway_directions(likelihood, columns, point)
    solution = Solution(columns, likelihood, point, runaway, estimator, is_exact, covariance)
    finite = solution.finite_directions
    curvature = np.linalg.eigvalsh(finite.T @ point.information @ finite)
    if not point.is_finite or (len(curvature) and not curvature[0] > SINGULAR * curvature[-1]):
        raise FitError(
            "the information matrix is singular in floating point. Look for a predictor or a weight "
            "with a few extreme values, such as a code for a missing value"
        )
    return solution


def _solve_around_outliers(columns: Columns, family: Family, observed: Observed) -> Solution | None:
    """The fit to the ordinary rows, where it predicts the far ones perfectly and so is the fit to all."""
    trimmed, blockwise = trim(columns.matrix), columns.dense is None
    if trimmed is None:
        return None
    basis = Basis.of(trimmed, blockwise)
    if (basis.kept != columns.basis.kept).any():
        return None
    try:
        ordinary = replace(observed, weights=observed.weights * ~trimmed.far)
        bulk = _solve(Columns(trimmed, basis, blockwise), family, ordinary)
        whole, start = Columns(columns.matrix, basis, blockwise), bulk.point.coefficients
        family = bulk.likelihood.family
        eta = Likelihood(family, observed, whole.working, whole.blocks, whole.turn).eta(start)
        with np.errstate(all="ignore"):
            is_perfect = (family.deviance(eta, observed)[trimmed.far] < PERFECT).all()
        return _solve(whole, family, observed, start) if is_perfect else None
    except FitError:
        return None


def maximise(matrix: Matrix, family: Family, observed: Observed, blockwise_above: int) -> Solution:
    refuse_oversized(matrix, family)
    blockwise = family.name != "laplace" and len(matrix) * matrix.width > blockwise_above
    columns = Columns(matrix, Basis.of(matrix, blockwise), blockwise)
    try:
        solution = _solve(columns, family, observed)
    except FitError:
        if family.is_discrete and (rescued := _solve_around_outliers(columns, family, observed)):
            return rescued
        raise
    if solution.runaway.size:
        return _solve_around_outliers(columns, family, observed) or solution
    return solution
