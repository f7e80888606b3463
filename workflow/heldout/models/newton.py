"""Damped Newton steps on sums over blocks of rows.

It checks and finishes what statsmodels finds, takes over when that fails, and is the whole
optimiser for large and for penalised fits. Coefficients are flat, with one output after another.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import hypot
from typing import Any

import numpy as np

from heldout.blocks import map_blocks, sum_blocks
from heldout.errors import FitError
from heldout.language.values import Floats
from heldout.models.families import Family, Observed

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


@dataclass(frozen=True)
class Point:
    """Half the deviance at some coefficients, with the score and the information there."""

    coefficients: Floats
    loss: float
    score: Floats
    information: Floats

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.loss) and np.isfinite(self.information).all())


def linear_predictor(block: Floats, coefficients: Floats, observed: Observed) -> Floats:
    """`coefficients` has a column for each output."""
    eta = block @ coefficients
    return eta[:, 0] + observed.offset if eta.shape[1] == 1 else eta


def weighted_products(block: Floats, weights: Floats) -> Floats:
    """Σ W ⊗ x x′, for a weight or a matrix of weights in each row."""
    if weights.size == len(block):
        rooted = block * np.sqrt(weights.reshape(-1, 1))
        return rooted.T @ rooted
    outputs = range(weights.shape[1])
    upper = {(a, b): (block * weights[:, a, b, None]).T @ block for a in outputs for b in outputs if a <= b}
    return np.block([[upper[min(a, b), max(a, b)] for b in outputs] for a in outputs])


def by_row(weights: Floats, values: Floats) -> Floats:
    return np.asarray((values.T * weights).T)


@dataclass(frozen=True)
class Likelihood:
    """A family's likelihood, over coefficients of the columns `working(rows) @ turn`."""

    family: Family
    observed: Observed
    working: Callable[[slice], Floats]
    blocks: list[slice]
    turn: Floats
    mixing: Floats | None = None
    """The outputs are these combinations of the fitted ones."""

    @property
    def size(self) -> int:
        return int(self.turn.shape[1]) * self.family.outputs

    def in_columns(self, coefficients: Floats) -> Floats:
        return coefficients.reshape(self.family.outputs, -1).T

    def _of_working(self, coefficients: Floats) -> Floats:
        turned = self.turn @ self.in_columns(coefficients)
        return turned if self.mixing is None else turned @ self.mixing

    def eta(self, coefficients: Floats) -> Floats:
        own = self._of_working(coefficients)
        outputs = self.family.outputs
        eta = np.empty((len(self.observed), outputs) if outputs > 1 else len(self.observed))
        parts = map_blocks(
            lambda rows: linear_predictor(self.working(rows), own, self.observed[rows]), self.blocks
        )
        for rows, part in zip(self.blocks, parts, strict=True):
            eta[rows] = part
        return eta

    def at(self, coefficients: Floats, expected: bool = False) -> Point:
        own, family = self._of_working(coefficients), self.family

        def sums(rows: slice) -> tuple[Any, ...]:
            block, observed = self.working(rows), self.observed[rows]
            with np.errstate(all="ignore"):
                eta = linear_predictor(block, own, observed)
                score, information = family.derivatives(eta, observed)
                if expected:
                    information = family.information(eta, observed)
                return (
                    (observed.weights * family.deviance(eta, observed)).sum() / 2,
                    (by_row(observed.weights, score).T @ block).ravel(),
                    weighted_products(block, by_row(observed.weights, information)),
                )

        with np.errstate(all="ignore"):
            loss, score, information = sum_blocks(sums, self.blocks)
            turn = np.kron(np.eye(family.outputs) if self.mixing is None else self.mixing.T, self.turn)
            return Point(coefficients, float(loss), turn.T @ score, turn.T @ information @ turn)

    def within(self, directions: Floats) -> "Likelihood":
        turn = self.turn @ directions
        if 2 * turn.shape[1] > len(turn):
            return replace(self, turn=turn)
        # With few directions left, it is cheaper to turn each block than to sum over all its columns.
        return replace(self, working=lambda rows: self.working(rows) @ turn, turn=np.eye(turn.shape[1]))


def _step(point: Point, rescale: bool) -> Floats:
    scale = np.sqrt(np.maximum(np.diag(point.information), 1e-300)) if rescale else np.ones(len(point.score))
    curvature, axes = np.linalg.eigh(point.information / np.outer(scale, scale))
    slope = axes.T @ (point.score / scale)
    floor = max(FLAT * curvature[-1], 1e-200)
    # Where both slope and curvature have vanished, separated rows have gone as far as can be computed.
    exhausted = (curvature < floor) & (np.abs(slope) < 100 * floor)
    return np.asarray(axes @ np.where(exhausted, 0.0, slope / np.maximum(curvature, floor)) / scale)


def minimise(
    at: Callable[[Floats], Point], start: Point, likelihood: Likelihood, rescale: bool = False
) -> tuple[Point, int]:
    """The optimum, and the number of steps that it took. Raises FitError unless the score vanishes there."""
    point = start
    if not point.is_finite:
        raise FitError("the likelihood overflows at the starting values")
    if not len(point.score):
        return point, 0
    if likelihood.family.is_least_squares:
        # One step is exact. The second takes out the rounding of the first.
        for _ in range(2):
            point = at(point.coefficients + _step(point, rescale))
        return point, 1
    typical_weight = float(likelihood.observed.weights.mean())
    total_weight = typical_weight * len(likelihood.observed)
    for steps in range(MOST_STEPS):
        step = _step(point, rescale)
        # Columns that are not orthonormal have units, which the information shows.
        units = np.sqrt(np.diag(point.information) / total_weight) if rescale else 1.0
        with np.errstate(over="ignore", invalid="ignore"):
            gain, length = float(step @ point.score), float(hypot(*step * units))
        if length < SHORT_STEP:
            return replace(point, coefficients=point.coefficients + step), steps
        if gain < SMALL_GAIN * typical_weight:
            return point, steps
        if not rescale:
            step *= min(1.0, (LONG_STEP + LONG_STEP * hypot(*point.coefficients)) / length)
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
