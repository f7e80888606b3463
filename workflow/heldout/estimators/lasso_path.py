"""Lasso and elastic-net fits by glum: the summed negative log-likelihood plus λ‖β‖₁, with a free
intercept."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse

from heldout.design.matrix import Matrix, dense
from heldout.design.scaling import refuse_overflow
from heldout.errors import FitError, HeldoutError
from heldout.estimators.basis import ROUNDING
from heldout.estimators.linear_algebra import cholesky, triangular_inverse
from heldout.estimators.ridge_path import moments
from heldout.families import Distribution, Family, Observed
from heldout.language.values import Floats

MOST_CELLS, MOST_COLUMNS, MOST_KEPT_FOR_INTERVALS = 100_000_000, 200_000, 1000
# The conditions of the optimum must hold to this share of the strength.
OPTIMAL = 1e-3
# glum forms the products of the columns that it is given, so it gets only those that may be kept.
FIRST_COLUMNS, MOST_ROUNDS = 200, 100


class LassoPath:
    """One design, solved for one strength after another, each from the solution before."""

    estimator = "glum"

    def __init__(
        self, matrix: Matrix, family: Family, observed: Observed, standardize: bool, ridge: float
    ) -> None:
        self.family, self.observed, self.ridge, self.free = (
            family,
            observed,
            ridge,
            int(matrix.encoding.intercept),
        )
        is_sparse = matrix.has_words or matrix.has_many_levels
        if matrix.width > MOST_COLUMNS or (not is_sparse and len(matrix) * matrix.width > MOST_CELLS):
            raise HeldoutError(
                f"a design of {len(matrix):,} rows and {matrix.width:,} columns is too large for the lasso: "
                f"{matrix.encoding.describe_widest()}."
            )
        design = matrix.lean_block(slice(None))
        centre, self.spread = moments(
            matrix, design if is_sparse else None, observed.weights * observed.trials
        )
        refuse_overflow(matrix, self.spread)
        self.constant = (self.spread <= ROUNDING * np.abs(centre)) & (np.arange(matrix.width) >= self.free)
        own = slice(self.free, None)
        self.factor = np.where(
            self.constant, 0.0, 1 / np.where(self.spread > 0, self.spread, 1.0) if standardize else 1.0
        )[own]
        self.centre = np.zeros(len(self.factor)) if is_sparse else centre[own]
        self.columns: Any = (
            (design[:, own] @ sparse.diags_array(self.factor)).tocsc()
            if is_sparse
            else (design[:, own] - self.centre) * self.factor
        )
        self.slopes, self.level = np.zeros(len(self.factor)), 0.0
        self._fit(np.empty(0, np.intp), 0.0)
        self.largest_strength = float(np.abs(self._scores()).max(initial=0.0))
        """The least that keeps no column."""

    def _scores(self) -> Floats:
        fitted = self.family.distribution(
            self.level + self.columns @ self.slopes + self.observed.offset, self.observed
        )
        return np.asarray(
            (self.observed.weights * fitted.score()[:, 0]) @ self.columns - self.ridge * self.slopes
        )

    def _fit(self, chosen: np.typing.NDArray[np.intp], strength: float) -> None:
        from glum import GeneralizedLinearRegressor
        from threadpoolctl import threadpool_limits

        observed, glm = self.observed, self.family.glm_family
        assert glm, "the families that take a lasso are GLMs"
        weights, total = observed.weights * observed.trials, strength + self.ridge
        # It needs a column. One of zeros gives the intercept alone.
        columns = self.columns[:, chosen] if len(chosen) else np.zeros((len(observed), 1))
        # glum fails on a warm start of a single column.
        start = np.append([self.level] * self.free, self.slopes[chosen]) if len(chosen) > 1 else None
        model = GeneralizedLinearRegressor(
            family=glm.name.lower(),
            alpha=total / weights.sum() if len(chosen) else 1.0,
            l1_ratio=strength / total if len(chosen) else 1.0,
            fit_intercept=bool(self.free),
            start_params=start,
            gradient_tol=max(1e-6 * strength / weights.sum(), 1e-12),
        )
        # Its threads would change the last digits. Whether it converged is checked by the caller.
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            columns = sparse.csc_matrix(columns) if sparse.issparse(columns) else columns
            model.fit(
                columns, observed.y / observed.trials, sample_weight=weights, offset=np.array(observed.offset)
            )
        self.slopes = np.zeros(len(self.slopes))
        self.slopes[chosen], self.level = model.coef_[: len(chosen)], float(model.intercept_)

    def solve(self, strength: float) -> Floats:
        """Coefficients in the user's units."""
        for attempt in range(MOST_ROUNDS):
            scores, kept = self._scores(), self.slopes != 0
            excess = np.where(
                kept, np.abs(scores - strength * np.sign(self.slopes)), np.abs(scores) - strength
            )
            if excess.max(initial=0.0) <= (OPTIMAL * strength if attempt else 0.0):
                slopes = self.slopes * self.factor
                return np.append([self.level - self.centre @ slopes] * self.free, slopes)[:, None]
            entering = np.argsort(-np.where(kept, -np.inf, excess))[: max(FIRST_COLUMNS, kept.sum())]
            self._fit(np.union1d(np.flatnonzero(kept), entering[excess[entering] > 0]), strength)
        raise FitError("the lasso did not reach its optimum. Try a stronger penalty")

    def posterior_root(self, fitted: Distribution, strength: float) -> tuple[Floats, float] | None:
        """As RidgePath's, but that of a plain fit of the columns that were kept."""
        kept = np.flatnonzero(self.slopes)
        if len(kept) > MOST_KEPT_FOR_INTERVALS or not len(kept) + self.free:
            return None
        columns = sparse.hstack(
            [
                sparse.csr_array(np.ones((len(self.observed), self.free))),
                sparse.csr_array(self.columns[:, kept]),
            ]
        )
        weights = fitted.information().diagonal[:, 0] * self.observed.weights
        penalty = np.diag(np.append([0.0] * self.free, [self.ridge] * len(kept)))
        if (upper := cholesky(dense(columns.T @ sparse.diags_array(weights) @ columns) + penalty)) is None:
            return None
        inverse, root = triangular_inverse(upper), np.zeros((self.free + len(self.slopes), len(upper)))
        root[self.free + kept] = inverse[self.free :] * self.factor[kept, None]
        root[: self.free] = inverse[: self.free] - self.centre @ root[self.free :]
        return root, float(len(upper))
