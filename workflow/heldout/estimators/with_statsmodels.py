"""statsmodels as the estimator, on orthonormal columns. Its answer is checked, and then used as it stands."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from heldout.config.model import Errors
from heldout.errors import FitError
from heldout.estimators.basis import Columns
from heldout.estimators.fitted import FittedModel
from heldout.estimators.from_solution import fitted_model
from heldout.estimators.influence import FULL_LEVERAGE
from heldout.estimators.likelihood import Likelihood, Point
from heldout.estimators.maximum_likelihood import is_firm, maximise
from heldout.estimators.newton import minimise, newton_step
from heldout.estimators.solution import Clusters, Optimum
from heldout.estimators.task import Design, Detail, Task
from heldout.families import Family, Observed
from heldout.language.values import Floats

# Its cost grows with the cube of the coefficients in every step, and with a loop over pairs of classes.
MOST_COEFFICIENTS, MOST_CLASSES = 1000, 20
# Its Newey-West sum takes a pass over the rows for each lag.
MOST_LAGS = 200
MOST_ITERATIONS = 40
TOLERANCE = 1e-11
# An answer stands if a Newton step would move the linear predictor by less than this share of the
# response's spread, beyond this share of its size.
AT_OPTIMUM, ROUNDING = 1e-9, 1e-13


@contextmanager
def quietly() -> Iterator[None]:
    """Its warnings are neither complete nor reliable; the checks that follow are."""
    with warnings.catch_warnings(record=True), np.errstate(all="ignore"):
        yield


@dataclass(frozen=True)
class Result:
    """What statsmodels returned."""

    result: Any
    family: Family

    @property
    def coefficients(self) -> Floats:
        return np.asarray(self.result.params, float).T.ravel()

    def classical(self) -> Floats:
        with quietly():
            return np.asarray(self.result.cov_params())

    def _scores(self) -> Floats:
        model = self.result.model
        if self.family.is_least_squares:
            return np.asarray(model.wexog * self.result.wresid[:, None])
        if self.family.is_multinomial:
            return np.asarray(model.score_obs(self.coefficients))
        return np.asarray(model.score_obs(self.coefficients, scale=1.0))

    def robust(self, errors: Errors, clusters: Clusters | None) -> Floats | None:
        from statsmodels.stats.sandwich_covariance import cov_cluster, cov_hac_simple

        bread = np.asarray(self.result.normalized_cov_params)
        if errors.kind == "hc3":
            # For a GLM, its HC3 is HC0.
            if not self.family.is_least_squares:
                return None
            rows = self.result.model.wexog
            leverages = np.einsum("ij,ij->i", rows @ bread, rows)
            return np.asarray(self.result.cov_HC3) if leverages.max() < FULL_LEVERAGE else None
        # Given the parts, its sandwiches use the expected information, as R's do.
        # Its sum over lags would copy scores that are stored by column, twice for each lag.
        parts = (np.ascontiguousarray(self._scores()), bread)
        if errors.kind == "cluster" and clusters is not None:
            # Its correction for small samples would count the coefficients of every class.
            return None if self.family.outputs > 1 else np.asarray(cov_cluster(parts, clusters.astype(int)))
        if (errors.lags or 0) > MOST_LAGS or clusters is not None:
            return None
        return np.asarray(cov_hac_simple(parts, errors.lags, use_correction=False))


def _call(family: Family, z: Floats, observed: Observed, start: Floats) -> Any:
    """None where statsmodels has no such model."""
    weights, trials = np.array(observed.weights), np.array(observed.trials)
    if family.is_least_squares:
        from statsmodels.regression.linear_model import WLS

        return WLS(family.linked_response(observed) - observed.offset, z, weights, hasconst=False).fit()
    if family.is_multinomial and (weights == 1).all():
        from statsmodels.discrete.discrete_model import MNLogit

        model = MNLogit(observed.y.astype(int), z, check_rank=False)
        return model.fit(start, maxiter=MOST_ITERATIONS, disp=False, tol=1e-7)
    if (glm := family.glm_family) is None:
        return None
    from statsmodels.genmod import families
    from statsmodels.genmod.generalized_linear_model import GLM

    link = getattr(families.links, family.link.in_statsmodels)()
    model = GLM(
        observed.y / trials,
        z,
        getattr(families, glm.name)(link=link, **glm.arguments),
        offset=np.array(observed.offset),
        var_weights=weights * trials,
        hasconst=False,
    )
    scale = None if family.has_likelihood else "X2"
    return model.fit(start, maxiter=MOST_ITERATIONS, tol=TOLERANCE, tol_criterion="params", scale=scale)


def _is_optimum(likelihood: Likelihood, point: Point) -> bool:
    if not point.is_finite:
        return False
    spread = likelihood.predictor_unit
    if likelihood.family.is_least_squares:
        spread = np.sqrt(2 * point.loss / likelihood.observed.weights.sum())
    allowed = AT_OPTIMUM * spread + ROUNDING * np.linalg.norm(point.coefficients)
    with np.errstate(all="ignore"):
        return bool(np.linalg.norm(newton_step(point)) <= allowed)


def _by_statsmodels(likelihood: Likelihood, columns: Columns, start: Floats) -> Optimum | None:
    try:
        with quietly():
            returned = _call(likelihood.family, columns.z(slice(None)), likelihood.observed, start)
    except (np.linalg.LinAlgError, ValueError, ArithmeticError):
        return None
    if returned is None:
        return None
    result = Result(returned, likelihood.family)
    point = likelihood.at(result.coefficients)
    return Optimum(point, "statsmodels", result) if _is_optimum(likelihood, point) else None


def _by_newton(likelihood: Likelihood, start: Floats) -> Optimum:
    return Optimum(minimise(likelihood.at, likelihood.at(start), likelihood), "Newton")


def _optimise(likelihood: Likelihood, columns: Columns, start: Floats, only_predicts: bool) -> Optimum:
    """A step of statsmodels costs many of Newton's, so it starts where those end. A firm optimum is the same
    whatever finds it, and a fit that only predicts needs no more."""
    if likelihood.family.is_least_squares and not only_predicts:
        return _by_statsmodels(likelihood, columns, start) or _by_newton(likelihood, start)
    try:
        own = _by_newton(likelihood, start)
    except (FitError, np.linalg.LinAlgError):
        if found := _by_statsmodels(likelihood, columns, start):
            return found
        raise
    if not is_firm(own.point):
        return _by_statsmodels(likelihood, columns, start) or own
    return own if only_predicts else _by_statsmodels(likelihood, columns, own.point.coefficients) or own


class Statsmodels:
    def supports(self, task: Task, design: Design) -> bool:
        matrix, family = design.matrix, design.family
        return (
            not task.model.penalty
            and not family.is_least_absolute
            and len(matrix) * matrix.width <= task.blockwise_above
            and matrix.width * family.outputs <= MOST_COEFFICIENTS
            and len(family.classes) <= MOST_CLASSES
        )

    def fit(self, task: Task, design: Design, detail: Detail) -> FittedModel:
        optimise = partial(_optimise, only_predicts=detail < Detail.ERRORS)
        return fitted_model(task, design, maximise(optimise, design, blockwise=False), detail)
