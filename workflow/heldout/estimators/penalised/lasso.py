"""Lasso and elastic-net fits by glum, which minimise the summed negative log-likelihood plus λ‖β‖₁.

glum forms the cross products of the columns that it is given. So it gets only those that may be kept, and
the optimality conditions are then checked on all (Tibshirani and others, 2012).
"""

import warnings
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse
from threadpoolctl import ThreadpoolController

from heldout.design.matrix import dense
from heldout.errors import FitError, HeldoutError
from heldout.estimators.penalised.path import Path
from heldout.estimators.solution import Indices
from heldout.estimators.task import Design
from heldout.families import Distribution
from heldout.fitted.lasso_path import LassoPath
from heldout.language.values import Floats
from heldout.linear_algebra import cholesky, triangular_inverse

MOST_CELLS = 100_000_000
MOST_COLUMNS = 200_000
MOST_KEPT_FOR_INTERVALS = 1000
# The optimality conditions must hold to this share of the strength.
OPTIMAL = 1e-3
FIRST_COLUMNS = 200
MOST_ROUNDS = 100
# The strengths that cross-validation tries, as multiples of the least that keeps no column.
RELATIVE_STRENGTHS = 10.0 ** np.linspace(0, -3, 19)
PATH_POINTS = 12


@cache
def _thread_pools() -> ThreadpoolController:
    """Finding them takes longer than a small fit. Call it only after glum is imported."""
    return ThreadpoolController()


class Lasso(Path):
    estimator = "glum"

    def __init__(self, design: Design, standardize: bool, ridge: float) -> None:
        matrix = design.matrix
        is_sparse = matrix.has_words or matrix.has_many_levels
        if matrix.width > MOST_COLUMNS or (not is_sparse and len(matrix) * matrix.width > MOST_CELLS):
            raise HeldoutError(
                f"a design of {len(matrix):,} rows and {matrix.width:,} columns is too large for the lasso: "
                f"{matrix.encoding.describe_widest()}."
            )
        whole = matrix.lean_block(slice(None))
        self.weights = design.observed.weights * design.observed.trials
        super().__init__(design, [(slice(None), whole)] if is_sparse else [], self.weights, standardize)
        penalised = slice(self.intercepts, None)
        if is_sparse:
            self.centre[:] = 0.0  # Centring would fill the matrix.
            self.columns: Any = (whole[:, penalised] @ sparse.diags_array(self.multiplier[penalised])).tocsc()
        else:
            self.columns = (whole[:, penalised] - self.centre[penalised]) * self.multiplier[penalised]
        self.ridge = ridge
        self.intercept = 0.0
        self.slopes = np.zeros(self.columns.shape[1])
        self._fit(np.empty(0, np.intp), 0.0)
        self.largest_strength = float(np.abs(self._scores()).max(initial=0.0))
        """The least strength that keeps no column."""

    def _scores(self) -> Floats:
        eta = self.intercept + self.columns @ self.slopes + self.observed.offset
        row_scores = self.observed.weights * Distribution(self.family, eta, self.observed).score()[:, 0]
        return np.asarray(row_scores @ self.columns - self.ridge * self.slopes)

    def _fit(self, chosen: Indices, strength: float) -> None:
        from glum import GeneralizedLinearRegressor

        assert self.family.in_statsmodels, "the families that take a lasso are GLMs"
        total = strength + self.ridge
        # It needs a column, and one of zeros gives the intercept alone.
        columns = self.columns[:, chosen] if len(chosen) else np.zeros((len(self.observed), 1))
        # It fails on a warm start of a single column.
        start = (
            np.append([self.intercept] * self.intercepts, self.slopes[chosen]) if len(chosen) > 1 else None
        )
        model = GeneralizedLinearRegressor(
            family=self.family.in_statsmodels.name.lower(),
            alpha=total / self.weights.sum() if len(chosen) else 1.0,
            l1_ratio=strength / total if len(chosen) else 1.0,
            fit_intercept=bool(self.intercepts),
            start_params=start,
            gradient_tol=max(1e-6 * strength / self.weights.sum(), 1e-12),
        )
        # Its threads would change the last digits. Whether it converged is checked by the caller.
        with _thread_pools().limit(limits=1), warnings.catch_warnings(action="ignore"):
            columns = sparse.csc_matrix(columns) if sparse.issparse(columns) else columns
            y = self.observed.y / self.observed.trials
            model.fit(columns, y, sample_weight=self.weights, offset=np.array(self.observed.offset))
        self.intercept = float(model.intercept_)
        self.slopes = np.zeros(len(self.slopes))
        self.slopes[chosen] = model.coef_[: len(chosen)]

    def usual_strengths(self) -> Floats:
        # With more columns than rows, the weakest would only interpolate.
        is_wide = len(self.slopes) > len(self.observed)
        return np.asarray(RELATIVE_STRENGTHS[: -6 if is_wide else None] * (self.largest_strength or 1.0))

    def solve(self, strength: float) -> Floats:
        for attempt in range(MOST_ROUNDS):
            scores = self._scores()
            kept = self.slopes != 0
            violations = np.where(
                kept, np.abs(scores - strength * np.sign(self.slopes)), np.abs(scores) - strength
            )
            if violations.max(initial=0.0) <= (OPTIMAL * strength if attempt else 0.0):
                return self.to_user(np.append([self.intercept] * self.intercepts, self.slopes)[:, None])
            entering = np.argsort(-np.where(kept, -np.inf, violations))[: max(FIRST_COLUMNS, kept.sum())]
            self._fit(np.union1d(np.flatnonzero(kept), entering[violations[entering] > 0]), strength)
        raise FitError("the lasso did not reach its optimum. Try a stronger penalty")

    def path(self, strength: float) -> LassoPath:
        """Solves from the strength at which the first column enters, down to this one."""
        strengths = np.geomspace(max(self.largest_strength, strength), strength, PATH_POINTS)
        return LassoPath(strengths, np.hstack([self.solve(step) for step in strengths]))

    def posterior(self, fitted: Distribution, strength: float) -> tuple[Floats, float] | None:
        """The columns that were kept are treated as if they had been chosen beforehand."""
        kept = np.flatnonzero(self.slopes)
        if len(kept) > MOST_KEPT_FOR_INTERVALS or not len(kept) + self.intercepts:
            return None
        ones = np.ones((len(self.observed), self.intercepts))
        columns = sparse.hstack([sparse.csr_array(ones), sparse.csr_array(self.columns[:, kept])])
        weights = sparse.diags_array(fitted.information().diagonal[:, 0] * self.observed.weights)
        penalty = np.diag([0.0] * self.intercepts + [self.ridge] * len(kept))
        upper = cholesky(dense(columns.T @ weights @ columns) + penalty)
        if upper is None:
            return None
        factor = np.zeros((self.matrix.width, len(upper)))
        factor[[*range(self.intercepts), *(self.intercepts + kept)]] = triangular_inverse(upper)
        return self.to_user(factor), float(len(upper))
