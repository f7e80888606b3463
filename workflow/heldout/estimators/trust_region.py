"""The optimum of a smooth likelihood, and the directions along which it has none."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from heldout.errors import FitError
from heldout.estimators.solution import Evaluation
from heldout.language.values import Floats

# Per unit of weight: information below the first is that of separation, and a gain below the second is none.
FLAT = 1e-6
NO_GAIN = 1e-8


@dataclass(frozen=True)
class Optimum:
    point: Evaluation
    total_weight: float

    @cached_property
    def spectrum(self) -> tuple[Floats, Floats]:
        """The eigenvalues of the information per unit of weight, and its eigenvectors."""
        return np.linalg.eigh(self.point.information / self.total_weight)

    @property
    def separated(self) -> Floats:
        eigenvalues, directions = self.spectrum
        return directions[:, eigenvalues <= FLAT]

    @property
    def inverse_information(self) -> Floats:
        eigenvalues, directions = self.spectrum
        finite = directions[:, eigenvalues > FLAT]
        return np.asarray(finite / (eigenvalues[eigenvalues > FLAT] * self.total_weight) @ finite.T)


def maximise(evaluate: Callable[[Floats], Evaluation], start: Floats, total_weight: float) -> Optimum:
    """Takes Newton steps within a trust region, since the loss need not be convex."""
    from scipy.optimize import minimize

    latest = evaluate(start)
    if not np.isfinite(latest.loss):
        raise FitError("the likelihood overflows at the starting values")
    if not len(start):
        return Optimum(latest, total_weight)

    def at(parameters: Floats) -> Evaluation:
        nonlocal latest
        if not np.array_equal(parameters, latest.parameters):
            latest = evaluate(parameters.copy())
        return latest

    result = minimize(
        lambda parameters: at(parameters).loss,
        start,
        method="trust-exact",
        jac=lambda parameters: -at(parameters).score,
        hess=lambda parameters: at(parameters).information,
        options={"gtol": NO_GAIN * total_weight / 10, "maxiter": 200},
    )
    optimum = Optimum(at(result.x), total_weight)
    gain = optimum.point.score @ optimum.inverse_information @ optimum.point.score
    if not gain < NO_GAIN * total_weight or optimum.spectrum[0].min() < -FLAT:
        raise FitError("the search stopped where the score is not 0")
    return optimum
