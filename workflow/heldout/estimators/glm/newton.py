"""Newton's method with step halving (Nocedal and Wright, 2006, chapter 3)."""

from collections.abc import Callable
from dataclasses import replace
from math import hypot

import numpy as np

from heldout.blocks import progress
from heldout.errors import FitError
from heldout.estimators.glm.likelihood import Likelihood
from heldout.estimators.solution import Evaluation
from heldout.language.values import Floats
from heldout.linear_algebra import LARGE, eigenvalue_range, solve_if_regular

MOST_STEPS = 200
MOST_HALVINGS = 60
# After this many steps the search is creeping where the information is lost to rounding. Every other step is
# then tried far longer.
CREEPING = 50
# The search ends at a step that changes the linear predictor by less than this, in root mean square.
SHORT_STEP = 1e-7
# It also ends at a step that promises to gain less than this. Separated rows never stop moving otherwise.
SMALL_GAIN = 1e-13
# The relative error that is allowed in a likelihood-ratio statistic.
STATISTIC_ERROR = 1e-10
# Where the loss is almost linear, a step is absurdly long. It is cut to this many times the parameters.
LONG_STEP = 10.0
# As shares of the largest eigenvalue of the information: what is rounding, and what suggests separation.
FLAT = 1e-13
ILL_CONDITIONED = 1e-8


def is_well_conditioned(point: Evaluation) -> bool:
    smallest, largest = eigenvalue_range(point.information)
    return smallest > ILL_CONDITIONED * largest


def newton_step(point: Evaluation, rescale: bool = False) -> Floats:
    """`rescale` is for columns that are not orthonormal, and gives the information a unit diagonal."""
    scale = np.sqrt(np.maximum(np.diag(point.information), 1e-300)) if rescale else np.ones(len(point.score))
    information = point.information / np.outer(scale, scale) if rescale else point.information
    if len(scale) > LARGE and (step := solve_if_regular(information, point.score / scale, FLAT)) is not None:
        return step / scale
    curvatures, directions = np.linalg.eigh(information)
    slopes = directions.T @ (point.score / scale)
    floor = max(FLAT * curvatures[-1], 1e-200)
    # Where both slope and curvature have vanished, separated rows have gone as far as can be computed.
    exhausted = (curvatures < floor) & (np.abs(slopes) < 100 * floor)
    return np.asarray(directions @ np.where(exhausted, 0.0, slopes / np.maximum(curvatures, floor)) / scale)


def _downhill(at: Callable[[Floats], Evaluation], point: Evaluation, step: Floats) -> Evaluation:
    rounding = 1e-12 * (abs(point.loss) + np.abs(point.parameters @ point.information @ point.parameters))
    for _ in range(MOST_HALVINGS):
        trial = at(point.parameters + step)
        if trial.is_finite and trial.loss <= point.loss + rounding:
            return trial
        step = step / 2
    raise FitError("no step lowers the loss, though the score is not 0")


def minimise(
    likelihood: Likelihood, start: Floats, penalty: Floats | None = None, tested_against: float = np.inf
) -> Evaluation:
    """Returns the optimum, or raises FitError. `penalty` holds a ridge strength for each parameter.

    A test needs only the excess of the loss over that of a larger model, which is `tested_against`.
    """

    def at(parameters: Floats) -> Evaluation:
        point = likelihood.at(parameters)
        if penalty is None:
            return point
        loss = point.loss + float(penalty @ parameters**2) / 2
        return Evaluation(
            parameters, loss, point.score - penalty * parameters, point.information + np.diag(penalty)
        )

    # A penalised fit runs on the columns as they are, and so must allow for their units.
    rescale = penalty is not None
    point = at(start)
    if not point.is_finite:
        raise FitError("the likelihood overflows at the starting values")
    if not len(start):
        return point
    if likelihood.family.is_least_squares:
        # One step is exact. The second takes out the rounding of the first.
        for _ in range(2):
            point = at(point.parameters + newton_step(point, rescale))
        return point
    mean_weight = float(likelihood.observed.weights.mean())
    total_weight = mean_weight * len(likelihood.observed)
    for count in progress(list(range(MOST_STEPS)), "Newton steps", is_total_known=False):
        step = newton_step(point, rescale)
        units = np.sqrt(np.diag(point.information) / total_weight) if rescale else 1.0
        with np.errstate(over="ignore", invalid="ignore"):
            gain = float(step @ point.score)
            length = float(hypot(*step * units))
        if length < SHORT_STEP * likelihood.predictor_unit:
            return replace(point, parameters=point.parameters + step)
        # A step gains half of what it promises, with a relative error of about its length.
        if gain * length / likelihood.predictor_unit < STATISTIC_ERROR * (point.loss - tested_against):
            return replace(point, parameters=point.parameters + step, loss=point.loss - gain / 2)
        if gain < SMALL_GAIN * mean_weight * likelihood.deviance_unit:
            return point
        if not rescale:
            step *= min(1.0, LONG_STEP * (likelihood.predictor_unit + hypot(*point.parameters)) / length)
        if count > CREEPING and count % 2:
            step *= CREEPING**2
        point = _downhill(at, point, step)
    raise FitError(f"the score is still not 0 after {MOST_STEPS} Newton steps")
