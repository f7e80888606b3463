"""Damped Newton steps: the optimiser for what statsmodels fails at or cannot hold, and for ridge fits."""

from collections.abc import Callable
from dataclasses import replace
from math import hypot

import numpy as np

from heldout.blocks import progress
from heldout.errors import FitError
from heldout.estimators.likelihood import Likelihood, Point
from heldout.estimators.linear_algebra import LARGE, solve_if_regular
from heldout.language.values import Floats

MOST_STEPS = 200
MOST_HALVINGS = 60
# A step this short, as the root mean square change of the linear predictor, ends the search ...
SHORT_STEP = 1e-7
# ... and so does one that promises so little. Separated rows get there, as they never stop moving.
SMALL_GAIN = 1e-13
# Where the loss is almost linear, a step is absurdly long, and is cut to this many times the way gone.
LONG_STEP = 10.0
# Curvature below this share of the largest is rounding.
FLAT = 1e-13


def newton_step(point: Point, rescale: bool = False) -> Floats:
    scale = np.sqrt(np.maximum(np.diag(point.information), 1e-300)) if rescale else np.ones(len(point.score))
    information = point.information / np.outer(scale, scale) if rescale else point.information
    if len(scale) > LARGE and (step := solve_if_regular(information, point.score / scale, FLAT)) is not None:
        return step / scale
    curvature, axes = np.linalg.eigh(information)
    slope = axes.T @ (point.score / scale)
    floor = max(FLAT * curvature[-1], 1e-200)
    # Where both slope and curvature have vanished, separated rows have gone as far as can be computed.
    exhausted = (curvature < floor) & (np.abs(slope) < 100 * floor)
    return np.asarray(axes @ np.where(exhausted, 0.0, slope / np.maximum(curvature, floor)) / scale)


def minimise(
    at: Callable[[Floats], Point], start: Point, likelihood: Likelihood, rescale: bool = False
) -> Point:
    """The optimum. Raises FitError unless the score vanishes there."""
    point = start
    if not point.is_finite:
        raise FitError("the likelihood overflows at the starting values")
    if not len(point.score):
        return point
    if likelihood.family.is_least_squares:
        # One step is exact. The second takes out the rounding of the first.
        for _ in range(2):
            point = at(point.coefficients + newton_step(point, rescale))
        return point
    typical_weight = float(likelihood.observed.weights.mean())
    total_weight = typical_weight * len(likelihood.observed)
    for _ in progress(list(range(MOST_STEPS)), "Newton steps", is_total_known=False):
        step = newton_step(point, rescale)
        # Columns that are not orthonormal have units, which the information shows.
        units = np.sqrt(np.diag(point.information) / total_weight) if rescale else 1.0
        with np.errstate(over="ignore", invalid="ignore"):
            gain, length = float(step @ point.score), float(hypot(*step * units))
        if length < SHORT_STEP * likelihood.predictor_unit:
            return replace(point, coefficients=point.coefficients + step)
        if gain < SMALL_GAIN * typical_weight * likelihood.deviance_unit:
            return point
        if not rescale:
            step *= min(1.0, LONG_STEP * (likelihood.predictor_unit + hypot(*point.coefficients)) / length)
        rounding = 1e-12 * (
            abs(point.loss) + np.abs(point.coefficients @ point.information @ point.coefficients)
        )
        for _ in range(MOST_HALVINGS):
            trial = at(point.coefficients + step)
            if trial.is_finite and trial.loss <= point.loss + rounding:
                break
            step = step / 2
        else:
            raise FitError("no step lowers the loss, though the score is not 0")
        point = trial
    raise FitError(f"the score is still not 0 after {MOST_STEPS} Newton steps")
