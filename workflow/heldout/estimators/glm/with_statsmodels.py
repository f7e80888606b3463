"""statsmodels' fit of a GLM, on orthonormal columns, and the same call as refit.py writes it."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from heldout.estimators.glm.likelihood import Likelihood
from heldout.estimators.glm.newton import is_well_conditioned, newton_step
from heldout.estimators.solution import Evaluation
from heldout.families import Family
from heldout.families.response import Response
from heldout.language.values import Floats

STATSMODELS = "statsmodels"
MOST_ITERATIONS = 40
# Newton's method converges quadratically, so a step this short leaves an error of about its square.
SHORT_STEP = 1e-7
# Its answer stands if a Newton step would move the linear predictor by less than the first share of its
# usual size, beyond the second share of the parameters.
AT_OPTIMUM = 1e-9
ROUNDING = 1e-13


@dataclass(frozen=True)
class Optimum:
    point: Evaluation
    estimator: str
    statsmodels_result: Any = None


@contextmanager
def quietly() -> Iterator[None]:
    """Its warnings are neither complete nor reliable. The checks that follow a fit are."""
    with warnings.catch_warnings(record=True), np.errstate(all="ignore"):
        yield


def _fit(likelihood: Likelihood, z: Floats, start: Floats) -> Any:
    """Returns statsmodels' result, or None where it has no such model."""
    family = likelihood.family
    observed = likelihood.observed
    weights = np.array(observed.weights)
    if family.is_least_squares:
        from statsmodels.regression.linear_model import WLS

        return WLS(family.linked_response(observed) - observed.offset, z, weights, hasconst=False).fit()
    if family.is_multinomial and (weights == 1).all():
        from statsmodels.discrete.discrete_model import MNLogit

        model = MNLogit(observed.y.astype(int), z, check_rank=False)
        return model.fit(start, maxiter=MOST_ITERATIONS, disp=False, tol=SHORT_STEP)
    if family.in_statsmodels is None:
        return None
    from statsmodels.genmod import families
    from statsmodels.genmod.generalized_linear_model import GLM

    link = getattr(families.links, family.link.in_statsmodels)()
    model = GLM(
        observed.y / observed.trials,
        z,
        getattr(families, family.in_statsmodels.name)(link=link, **family.in_statsmodels.arguments),
        offset=np.array(observed.offset),
        var_weights=weights * observed.trials,
        hasconst=False,
    )
    # Reweighted least squares takes an SVD in every step, and under another link converges only linearly.
    return model.fit(
        start,
        method="newton",
        max_start_irls=0,
        maxiter=MOST_ITERATIONS,
        tol=SHORT_STEP * likelihood.predictor_unit,
        scale=None if family.has_likelihood else "X2",
        cov_type="eim",
    )


def _is_optimum(likelihood: Likelihood, point: Evaluation) -> bool:
    if not point.is_finite:
        return False
    size = likelihood.predictor_unit
    if likelihood.family.is_least_squares:
        size = np.sqrt(2 * point.loss / likelihood.observed.weights.sum())
    elif not is_well_conditioned(point):
        return False  # Under separation it stops at an arbitrary place.
    with np.errstate(all="ignore"):
        step = np.linalg.norm(newton_step(point))
    return bool(step <= AT_OPTIMUM * size + ROUNDING * np.linalg.norm(point.parameters))


def statsmodels_optimum(likelihood: Likelihood, z: Floats, start: Floats) -> Optimum | None:
    """Returns statsmodels' fit as it stands, or None unless the score vanishes there."""
    try:
        with quietly():
            result = _fit(likelihood, z, start)
    except (np.linalg.LinAlgError, ValueError, ArithmeticError):
        return None
    if result is None:
        return None
    point = likelihood.at(np.asarray(result.params, float).T.ravel())
    return Optimum(point, STATSMODELS, result) if _is_optimum(likelihood, point) else None


def written_call(family: Family, response: Response) -> str | None:
    """Returns the call for refit.py, or None where statsmodels has no such model."""
    if family.is_least_squares:
        y = "rows.y / rows.exposure" if response.exposure else "rows.y"
        if family.link.effect != "difference":
            y = f"np.{family.link.name}({y})"
        if response.offset:
            y += " - rows.offset"
        model = f"WLS({y}, {{X}}, rows.weights)" if response.is_weighted else f"OLS({y}, {{X}})"
        return f"{model}.fit(method='qr')"
    if family.is_multinomial:
        return None if response.is_weighted else "MNLogit(rows.y, {X}).fit(disp=False)"
    if family.in_statsmodels is None:
        return None
    settings = [f"sm.families.links.{family.link.in_statsmodels}()"]
    settings += [f"{key}={value!r}" for key, value in family.in_statsmodels.arguments.items()]
    arguments = ["rows.y / rows.trials" if response.trials else "rows.y", "{X}"]
    arguments.append(f"sm.families.{family.in_statsmodels.name}({', '.join(settings)})")
    arguments += [f"{key}=rows.{key}" for key in ("exposure", "offset") if getattr(response, key)]
    if weights := ["rows.weights"] * response.is_weighted + ["rows.trials"] * bool(response.trials):
        arguments.append(f"var_weights={' * '.join(weights)}")
    # Reweighting can circle the optimum for ever where the link is not the canonical one.
    method = "method='newton', " if family.has_dispersion else ""
    return f"GLM({', '.join(arguments)}).fit({method}tol=1e-12)"
