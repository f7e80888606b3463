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


def _of_counts(predicted: Distribution, level: float, margin: Floats, widening: float) -> Floats:
    family, side, trials = predicted.family, np.sign(level - 0.5), predicted.observed.trials
    mean, quantile, link = predicted.mean(), predicted.quantile(level), family.natural_link
    moved = trials * link.inverse(link(mean / trials) + side * margin)
    end = mean + side * np.hypot(widening * np.maximum(side * (quantile - mean), 0), moved - mean)
    end = np.round(end) if family.has_likelihood else end
    least, most = family.support(predicted.observed)
    return np.asarray(
        np.clip(np.maximum(end, quantile) if side > 0 else np.minimum(end, quantile), least, most)
    )


def _of_amounts(predicted: Distribution, level: float, margin: Floats, widening: float) -> Floats:
    """On the family's natural scale, which keeps a positive response above 0."""
    link, side = predicted.family.natural_link, np.sign(level - 0.5)
    noise = np.maximum(side * (link(predicted.quantile(level)) - predicted.theta), 0)
    return link.inverse(predicted.theta + side * np.hypot(widening * noise, margin))


def prediction_interval(fit: FittedModel, predicted: Distribution, errors: Floats) -> tuple[Floats, Floats]:
    """`errors` are those of the means, on the family's natural scale."""
    if fit.summary.exact_fit:
        return np.full(len(errors), np.nan), np.full(len(errors), np.nan)
    family, normal = predicted.family, float(special.ndtri(UPPER))
    df = fit.uncertainty.df if fit.uncertainty else np.inf
    critical = float(special.stdtrit(df, UPPER)) if np.isfinite(df) else normal
    if family.is_discrete:
        df = (fit.summary.df_residual or np.inf) if family.has_dispersion and family.dispersion else np.inf
    widening = 1.0
    if np.isfinite(df):
        # The quantiles are at the maximum-likelihood dispersion, which is too small, and is itself estimated.
        widening = float(special.stdtrit(df, UPPER)) / normal * np.sqrt(fit.summary.n / df)
    end = _of_counts if family.is_discrete else _of_amounts
    low, high = (end(predicted, level, critical * errors, widening) for level in (1 - UPPER, UPPER))
    return low, high
