"""The dispersion of a response about a fit, and the fit's likelihood."""

from dataclasses import replace

import numpy as np

from heldout.blocks import row_blocks, sum_blocks
from heldout.families import Distribution, Family
from heldout.families.base import TINY
from heldout.families.links import Identity

EXACT = 2e-14


def with_dispersion(fitted: Distribution, is_saturated: bool = False) -> Family:
    """Returns the family with its maximum-likelihood dispersion, which is 0 if the fit is exact."""
    family = fitted.family
    target = family.theta_of_response(fitted.observed)
    size = np.linalg.norm(target)
    if family.natural_link != Identity():
        size += np.sqrt(len(target))  # A logarithm near 0 still has the rounding of a number near 1.
    if is_saturated or np.linalg.norm(target - fitted.theta) <= EXACT * size:
        return replace(family, dispersion=0.0)
    return replace(family, dispersion=family.fit_dispersion(fitted.theta, fitted.observed))


def pearson_dispersion(fitted: Distribution, residual_df: int) -> float:
    """Returns Pearson's χ² over its degrees of freedom, for a family with one output."""

    def chi_squared(rows: slice) -> tuple[float]:
        part = fitted[rows]
        squares = part.score() ** 2 / np.maximum(part.information().diagonal, TINY)
        return (float(part.observed.weights @ squares[:, 0]),)

    return sum_blocks(chi_squared, row_blocks(len(fitted.eta)))[0] / residual_df if residual_df else np.nan


def log_likelihood_and_deviance(fitted: Distribution) -> tuple[float, float]:
    def sums(rows: slice) -> tuple[float, float]:
        part = fitted[rows]
        weights = part.observed.weights
        with np.errstate(all="ignore"):
            log_densities = part.log_density(part.observed.y)
        total = log_densities.sum() if fitted.family.weights_are_precisions else weights @ log_densities
        return float(total), float(weights @ part.deviance())

    log_likelihood, deviance = sum_blocks(sums, row_blocks(len(fitted.eta), fitted.family.outputs))
    return log_likelihood, deviance
