"""A test of each whole term: the type II tests of car's Anova."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse, special

from heldout.blocks import progress
from heldout.design.encoding import Encoding
from heldout.design.matrix import dense
from heldout.errors import FitError
from heldout.estimators.basis import ALIASED_PIVOT, Columns, independent_columns
from heldout.estimators.covariance import SolutionCovariance
from heldout.estimators.fitted import NOTES, TOUCHED, Status, Test, Unavailable
from heldout.estimators.linear_algebra import congruent, eigenvalue_range, for_each_output, r_factor
from heldout.estimators.newton import minimise
from heldout.estimators.solution import Solution
from heldout.language.values import Floats

Indices = NDArray[np.intp]
SINGULAR = 1e-10
NO_WALD = "its covariance matrix is singular, as when the clusters are too few to test its columns"
# Each likelihood ratio takes a fit of its own. With more terms than this, the tests are Wald's.
MOST_REFITS = 200


def _complement(axes: Any) -> Any:
    """Of orthonormal columns. Sparse ones each pick one coefficient."""
    size, count = axes.shape
    if sparse.issparse(axes):
        return sparse.eye_array(size, format="csc")[:, np.delete(np.arange(size), axes.indices)]
    return np.linalg.qr(axes, mode="complete")[0][:, count:]


def _added_by(columns: Columns, dropped: Indices) -> Any:
    """An orthonormal basis of the directions that the model has only with these columns of the design."""
    basis = columns.basis
    own = dropped[basis.kept[dropped]]
    if not len(own):
        return np.empty((basis.rank, 0))
    if columns.is_only_scaled:
        places = np.cumsum(basis.kept)[own] - 1
        added = sparse.csc_array((np.ones(len(own)), places, np.arange(len(own) + 1)), (basis.rank, len(own)))
        lengths = 1 / columns.lengths[places]
    else:
        added = np.linalg.qr(columns.standardising[own].T)[0]
        lengths = np.linalg.norm(columns.standardising[own], axis=1)
    if basis.kept.all():
        return added

    # Without the term, an aliased column that is made from it takes part of its place.
    aliased = np.flatnonzero(~basis.kept)
    least = np.maximum(ALIASED_PIVOT * np.linalg.norm(columns.aliased, axis=0), basis.aliased_rounding)
    enters = (np.abs(basis.recipes[own]) > lengths[:, None] * least).any(axis=0)
    enters &= ~np.isin(aliased, dropped)
    if not enters.any():
        return added
    taken = added.T @ columns.aliased[:, enters]
    taken = taken[:, independent_columns(r_factor(taken), least[enters], np.zeros(enters.sum()))]
    return dense(added) @ _complement(taken)


def result_of(name: str, statistic: float, df: int, residual_df: float) -> Test:
    """`statistic` is on the chi-squared scale. With finite residual degrees of freedom it becomes an F."""
    statistic = max(statistic, 0.0)
    if np.isfinite(residual_df):
        return Test(
            name, df, statistic / df, float(special.fdtrc(df, residual_df, statistic / df)), residual_df
        )
    return Test(name, df, statistic, float(special.chdtrc(df, statistic)))


def _moves_along(added: Any, directions: Floats) -> bool:
    return bool(directions.size) and bool((np.linalg.norm(added.T @ directions, axis=1) > TOUCHED).any())


@dataclass(frozen=True)
class Tester:
    solution: Solution
    covariance: SolutionCovariance
    uses_wald: bool

    def _wald(self, added: Any) -> float | Unavailable:
        if not added.shape[1]:
            return 0.0
        if _moves_along(added, self.covariance.undefined):
            return Unavailable(NOTES[Status.NO_HC3])
        variance = congruent(self.covariance.matrix, added)
        smallest, largest = eigenvalue_range(variance) if np.isfinite(variance).all() else (0.0, 0.0)
        if self.covariance.is_robust:
            # A sandwich can collapse in every direction at once, which only the classical variance shows.
            classical = congruent(self.solution.bread, added) * self.covariance.dispersion
            largest = max(largest, eigenvalue_range(classical)[0])
        if not smallest > SINGULAR * largest or added.shape[1] >= (self.covariance.clusters or np.inf):
            return Unavailable(NO_WALD)
        estimate = added.T @ self.solution.point.coefficients
        return float(estimate @ linalg.cho_solve(linalg.cho_factor(variance), estimate))

    def _loss_within(self, rest: Any) -> float | None:
        solution = self.solution
        reduced = solution.likelihood.within(rest)
        starts = [np.zeros(reduced.size)]
        # The projection is near unless the full fit is separated, when its coefficients are huge.
        if not solution.separated.size:
            starts.insert(0, (rest.T @ solution.gamma).T.ravel())
        for start in starts:
            try:
                return minimise(reduced.at, reduced.at(start), reduced).loss
            except FitError:
                continue
        return None

    def _deviance_lost(self, added: Any) -> float | Unavailable:
        if not added.shape[1]:
            return 0.0
        solution, loss = self.solution, self._loss_within(_complement(added))
        if loss is None:
            return Unavailable("the model without it could not be fitted")
        # R's drop1 divides by deviance / df, which is far too small for sparse, bursty counts.
        return 2 * (loss - solution.point.loss) / self.covariance.dispersion

    def test(self, own: Indices, above: Indices) -> Test | Unavailable:
        """Of the `own` columns, in the model without those of the interactions `above` them."""
        solution, family = self.solution, self.solution.likelihood.family
        both, interactions = (_added_by(solution.columns, one) for one in (np.union1d(own, above), above))
        df = (both.shape[1] - interactions.shape[1]) * family.outputs
        if not df:
            return Unavailable("aliased: the other terms hold all that it does", 0)
        if solution.is_exact:
            return Unavailable(NOTES[Status.EXACT], df)
        if _moves_along(for_each_output(both, family.outputs), solution.separated):
            return Unavailable(NOTES[Status.SEPARATED], df)
        # For least squares, the Wald statistic is the F of the refit.
        if self.uses_wald or family.is_least_squares:
            losses = [self._wald(for_each_output(one, family.outputs)) for one in (both, interactions)]
        else:
            losses = [self._deviance_lost(one) for one in (both, interactions)]
        match losses:
            case [float(with_own), float(without_own)]:
                name = "Wald" if self.uses_wald else "F" if family.scales_errors else "LR"
                return result_of(name, with_own - without_own, df, self.covariance.df)
        return Unavailable(next(one.reason for one in losses if isinstance(one, Unavailable)), df)


def term_tests(
    encoding: Encoding, solution: Solution, covariance: SolutionCovariance, is_robust: bool
) -> dict[int, Test | Unavailable]:
    has_too_many = len(encoding.terms) > MOST_REFITS and not solution.likelihood.family.is_least_squares
    tester = Tester(solution, covariance, uses_wald=is_robust or has_too_many)
    return {
        term.position: tester.test(
            encoding.columns_of([term]), encoding.columns_of(encoding.interactions_with(term))
        )
        for term, _ in progress(encoding.in_formula_order(), "testing terms")
    }
