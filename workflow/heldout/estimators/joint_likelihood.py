"""A likelihood in several linear predictors that are tied or have their own columns, and its optimum."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from heldout.errors import FitError
from heldout.estimators.likelihood import Point
from heldout.language.values import Floats

# From rows × predictors: each row's log-likelihood; or its score and its observed information.
LogDensity = Callable[[Floats], Floats]
Derivatives = Callable[[Floats], tuple[Floats, Floats]]
# For each row: curvature below the first is that of separation, and a gain below the second is none.
FLAT, NO_GAIN = 1e-6, 1e-8


@dataclass(frozen=True)
class JointLikelihood:
    designs: Floats
    """Predictors × rows × parameters. Their columns are of about unit size."""
    weights: Floats
    log_density: LogDensity
    derivatives: Derivatives

    def predictors(self, parameters: Floats) -> Floats:
        return np.asarray(self.designs @ parameters).T

    def loss(self, parameters: Floats) -> float:
        with np.errstate(all="ignore"):
            loss = -float(self.weights @ self.log_density(self.predictors(parameters)))
        return loss if np.isfinite(loss) else np.inf

    def row_scores(self, parameters: Floats) -> Floats:
        with np.errstate(all="ignore"):
            scores = self.derivatives(self.predictors(parameters))[0] * self.weights[:, None]
        return np.asarray(np.einsum("io,oip->ip", scores, self.designs))

    def at(self, parameters: Floats) -> Point:
        with np.errstate(all="ignore"):
            scores, curvatures = (
                np.nan_to_num(one, posinf=0, neginf=0)
                for one in self.derivatives(self.predictors(parameters))
            )
        score, information = np.zeros(len(parameters)), np.zeros((len(parameters),) * 2)
        for index, design in enumerate(self.designs):
            score += (self.weights * scores[:, index]) @ design
            information += design.T @ np.einsum(
                "io,oip->ip", curvatures[:, index] * self.weights[:, None], self.designs
            )
        return Point(parameters, self.loss(parameters), score, (information + information.T) / 2)

    def nearest(self, predictors: Floats) -> Floats:
        """The parameters that come closest to these linear predictors."""
        return np.asarray(np.linalg.lstsq(np.vstack(list(self.designs)), predictors.T.ravel())[0])

    def _search(self, start: Floats) -> Point:
        from scipy.optimize import minimize

        latest = self.at(start)

        def at(parameters: Floats) -> Point:
            nonlocal latest
            latest = latest if np.array_equal(parameters, latest.coefficients) else self.at(parameters.copy())
            return latest

        options = {"gtol": NO_GAIN * self.weights.sum() / 10, "maxiter": 200}
        found = minimize(
            self.loss,
            start,
            method="trust-exact",
            jac=lambda one: -at(one).score,
            hess=lambda one: at(one).information,
            options=options,
        )
        return at(found.x)

    def maximise(self, starts: list[Floats]) -> "JointOptimum":
        """The best that any of the starts leads to. Raises FitError unless the score vanishes there."""
        points = [self._search(start) for start in starts if np.isfinite(self.loss(start))]
        if not points:
            raise FitError("the likelihood overflows at the starting values")
        optimum = JointOptimum(min(points, key=lambda point: point.loss), float(self.weights.sum()))
        gain = float(((optimum.point.score @ optimum.root) ** 2).sum())
        if not gain < NO_GAIN * optimum.total_weight or optimum.spectrum[0][0] < -FLAT * optimum.total_weight:
            raise FitError("the search stopped where the score is not 0")
        return optimum


@dataclass(frozen=True)
class JointOptimum:
    point: Point
    total_weight: float

    @cached_property
    def spectrum(self) -> tuple[Floats, Floats]:
        return np.linalg.eigh(self.point.information)

    @property
    def separated(self) -> Floats:
        """Directions, in columns."""
        curvature, axes = self.spectrum
        return axes[:, curvature <= FLAT * self.total_weight]

    @property
    def root(self) -> Floats:
        """Of the inverse information, within the other directions."""
        curvature, axes = self.spectrum
        is_finite = curvature > FLAT * self.total_weight
        return np.asarray(axes[:, is_finite] / np.sqrt(curvature[is_finite]))
