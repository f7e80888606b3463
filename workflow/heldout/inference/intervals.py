"""90% prediction intervals, which take in the uncertainty of the coefficients.

On each side, the distance to the family's quantile and the margin of the fitted mean add as the sides of a
right-angled triangle (Zou and Donner, 2008). For least squares that is exactly R's predict.lm.
"""

import numpy as np
from scipy import special

from heldout.families import Distribution
from heldout.fitted.model import FittedModel
from heldout.language.values import Floats

UPPER = 0.95


def _on_response_scale(predicted: Distribution, level: float, margin: Floats, widening: float) -> Floats:
    """This is for a response that reaches its bounds, whose quantile may be infinite on the natural scale."""
    family = predicted.family
    link = family.natural_link
    side = np.sign(level - 0.5)
    trials = predicted.observed.trials
    mean = predicted.mean()
    quantile = predicted.quantile(level)
    moved_mean = trials * link.inverse(link(mean / trials) + side * margin)
    end = mean + side * np.hypot(widening * np.maximum(side * (quantile - mean), 0), moved_mean - mean)
    if family.is_discrete and family.has_likelihood:
        end = np.round(end)
    end = np.maximum(end, quantile) if side > 0 else np.minimum(end, quantile)
    return np.asarray(np.clip(end, *family.bounds(predicted.observed)))


def _on_natural_scale(predicted: Distribution, level: float, margin: Floats, widening: float) -> Floats:
    """That scale keeps a positive response above 0."""
    link = predicted.family.natural_link
    side = np.sign(level - 0.5)
    noise = np.maximum(side * (link(predicted.quantile(level)) - predicted.theta), 0)
    return link.inverse(predicted.theta + side * np.hypot(widening * noise, margin))


def prediction_interval(fit: FittedModel, predicted: Distribution, errors: Floats) -> tuple[Floats, Floats]:
    """`errors` are those of the means, on the family's natural scale."""
    if fit.summary.exact_fit:
        return np.full(len(errors), np.nan), np.full(len(errors), np.nan)
    family = fit.family
    df = fit.predictive_covariance.df if fit.predictive_covariance else np.inf
    margin = float(special.stdtrit(df, UPPER)) * errors
    if not family.has_free_dispersion:
        df = fit.summary.df_residual or np.inf
    widening = 1.0
    if family.has_dispersion and family.dispersion and np.isfinite(df):
        # The quantiles are at the maximum-likelihood dispersion, which is too small, and is itself estimated.
        widening = float(special.stdtrit(df, UPPER) / special.ndtri(UPPER)) * np.sqrt(fit.summary.n / df)
    end = _on_response_scale if family.reaches_its_bounds else _on_natural_scale
    return end(predicted, 1 - UPPER, margin, widening), end(predicted, UPPER, margin, widening)
