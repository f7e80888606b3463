"""Least squares and the Poisson, on columns from which effects are absorbed."""

from dataclasses import dataclass

import numpy as np

from heldout.errors import FitError
from heldout.estimators.linear.absorbing import Levels, Projection
from heldout.estimators.solution import Unpenalised
from heldout.families import Distribution, Family, Observed
from heldout.language.values import Floats
from heldout.prepare.splitting import Codes

MOST_STEPS = 100
# Steps end when the deviance falls by less than this share.
SMALL_GAIN = 1e-12
# No step raises a log mean by more than this above the largest count's, which keeps it from overflowing.
LONG_STEP = 2.0
# Rows that separation takes towards a mean of 0 keep this share of the mean weight.
LEAST_WEIGHT = 1e-14


@dataclass(frozen=True)
class WithinFit:
    fitted: Distribution
    coefficients: Floats
    columns: Floats
    """What each row's score multiplies: the columns less their absorbed effects, or their first stage."""
    information: Floats
    """Each row's, weighted."""

    @property
    def deviance(self) -> float:
        return float(self.fitted.observed.weights @ self.fitted.deviance())


def weighted_fit(columns: Floats, y: Floats, weights: Floats) -> Floats:
    """Returns the least-squares coefficients of one column `y`, or of several."""
    root = np.sqrt(weights)
    return np.asarray(np.linalg.lstsq(columns * root[:, None], (y.T * root).T)[0])


def poisson_fit(family: Family, observed: Observed, columns: Floats, levels: Levels) -> WithinFit:
    """Fits by iteratively reweighted least squares (Correia, Guimarães and Zylkin, 2020)."""
    fitted = Distribution(family, np.log((observed.y + observed.y.mean()) / 2), observed)
    highest = np.log(observed.y.max()) + LONG_STEP
    unit = float(observed.weights @ observed.y)
    deviance = np.inf
    for _ in range(MOST_STEPS):
        mean = np.maximum(fitted.mean(), LEAST_WEIGHT * observed.y.mean())
        weights = observed.weights * mean
        working = fitted.eta - observed.offset + (observed.y - fitted.mean()) / mean
        projection = Projection(levels, weights)
        columns = projection.within(columns)
        within = projection.within(working[:, None])[:, 0]
        coefficients = weighted_fit(columns, within, weights)
        eta = observed.offset + working - (within - columns @ coefficients)
        fitted = Distribution(family, np.minimum(eta, highest), observed)
        fit = WithinFit(fitted, coefficients, columns, weights)
        has_settled = abs(deviance - fit.deviance) < SMALL_GAIN * (fit.deviance + 1e-3 * unit)
        if has_settled and eta.max() <= highest:
            return fit
        deviance = fit.deviance
    raise FitError(f"the deviance has not settled after {MOST_STEPS} steps")


class Regression(Unpenalised):
    """What the covariance needs of a fit within absorbed effects."""

    levels: Levels
    columns: Floats
    row_scores: Floats
    """Each row's weighted score in its linear predictor."""

    def scores(self, rows: slice) -> Floats:
        return self.columns[rows] * self.row_scores[rows, None]

    def nested_effects(self, clusters: list[Codes]) -> int:
        return self.levels.nested_in(clusters)
