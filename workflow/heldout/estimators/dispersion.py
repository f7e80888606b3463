"""The spread of a response about a fit, and the fit's likelihood."""

from dataclasses import replace

import numpy as np

from heldout.blocks import row_blocks, sum_blocks
from heldout.families import Distribution, Family
from heldout.families.links import Identity

EXACT = 2e-14


def with_dispersion(fitted: Distribution, is_saturated: bool = False) -> tuple[Family, bool]:
    """The family with its fitted dispersion, and whether the fit is exact, which leaves none."""
    family = fitted.family
    target = family.theta_of_response(fitted.observed)
    size = np.linalg.norm(target)
    if family.natural_link != Identity():
        size += np.sqrt(len(target))  # A logarithm near 0 still has the rounding of a number near 1.
    if is_saturated or np.linalg.norm(target - fitted.theta) <= EXACT * size:
        return replace(family, dispersion=0.0), True
    return replace(family, dispersion=fitted.best_dispersion()), False


def pearson_dispersion(fitted: Distribution, residual_df: int) -> float:
    """Only for a family with one output."""

    def squares(rows: slice) -> tuple[float]:
        part = fitted[rows]
        information = np.maximum(part.information().diagonal, 1e-300)
        return (float(part.observed.weights @ (part.score() ** 2 / information)[:, 0]),)

    return sum_blocks(squares, row_blocks(len(fitted.eta)))[0] / residual_df if residual_df else np.nan


def log_likelihood_and_deviance(fitted: Distribution) -> tuple[float, float]:
    def sums(rows: slice) -> tuple[float, float]:
        part = fitted[rows]
        weights = part.observed.weights
        with np.errstate(all="ignore"):
            densities = part.log_density(part.observed.y)
        # A continuous family has its weights inside its density.
        likelihood = weights @ densities if fitted.family.is_discrete else densities.sum()
        return float(likelihood), float(weights @ part.deviance())

    log_likelihood, deviance = sum_blocks(sums, row_blocks(len(fitted.eta), fitted.family.outputs))
    return log_likelihood, deviance
