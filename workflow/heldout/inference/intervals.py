"""90% prediction intervals, which take in the uncertainty of the coefficients.

On each side, the distance to the family's quantile and the margin of the fitted value add as the sides of a
right-angled triangle (Zou and Donner's MOVER). For least squares that is exactly R's predict.lm.
"""

import numpy as np
from scipy import special

from heldout.estimators.fitted import FittedModel
from heldout.families import Distribution
from heldout.language.values import Floats

UPPER = 0.95


def _of_counts(predicted: Distribution, level: float, margin: Floats) -> Floats:
    family, side = predicted.family, np.sign(level - 0.5)
    mean, quantile = predicted.mean(), predicted.quantile(level)
    moved = family.distribution(predicted.eta + side * margin, predicted.observed).mean()
    distance = np.hypot(np.maximum(side * (quantile - mean), 0), moved - mean)
    end = np.round(mean + side * distance)
    least, most = family.support(predicted.observed)
    return np.asarray(
        np.clip(np.maximum(end, quantile) if side > 0 else np.minimum(end, quantile), least, most)
    )


def _of_amounts(predicted: Distribution, level: float, margin: Floats, widening: float) -> Floats:
    """On the family's natural scale, which keeps a positive response above 0."""
    family, side = predicted.family, np.sign(level - 0.5)
    moved = family.distribution(predicted.eta + side * margin, predicted.observed).theta
    noise = family.natural_link(predicted.quantile(level)) - predicted.theta
    return family.natural_link.inverse(
        predicted.theta + side * np.hypot(widening * noise, moved - predicted.theta)
    )


def prediction_interval(fit: FittedModel, predicted: Distribution, errors: Floats) -> tuple[Floats, Floats]:
    """`errors` are those of the linear predictor."""
    if fit.summary.exact_fit:
        return np.full(len(errors), np.nan), np.full(len(errors), np.nan)
    normal = critical = float(special.ndtri(UPPER))
    widening = 1.0
    if fit.uncertainty and np.isfinite(df := fit.uncertainty.df):
        # The quantiles are at the maximum-likelihood dispersion, which is too small, and is itself estimated.
        critical = float(special.stdtrit(df, UPPER))
        widening = critical / normal * np.sqrt(fit.summary.n / df)
    margin = critical * errors
    if predicted.family.is_discrete:
        return _of_counts(predicted, 1 - UPPER, margin), _of_counts(predicted, UPPER, margin)
    return _of_amounts(predicted, 1 - UPPER, margin, widening), _of_amounts(
        predicted, UPPER, margin, widening
    )
