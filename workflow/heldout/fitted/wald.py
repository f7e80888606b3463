"""The Wald test, and the p-value of any test."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, special

from heldout.fitted.status import Unavailable
from heldout.language.values import Floats
from heldout.linear_algebra import eigenvalue_range

SINGULAR = 1e-10
NO_WALD = "its covariance matrix is singular, as when the clusters are too few to test its columns"


@dataclass(frozen=True)
class Test:
    name: str
    df: int
    statistic: float
    p_value: float
    df_residual: float | None = None
    """The denominator's degrees of freedom. Without them the statistic is a χ², and not an F."""

    @classmethod
    def of(cls, name: str, chi_squared: float, df: int, df_residual: float) -> "Test":
        """Makes an F test of the statistic if `df_residual` is finite."""
        chi_squared = max(chi_squared, 0.0)
        if not np.isfinite(df_residual):
            return cls(name, df, chi_squared, float(special.chdtrc(df, chi_squared)))
        p_value = float(special.fdtrc(df, df_residual, chi_squared / df))
        return cls(name, df, chi_squared / df, p_value, df_residual)


def wald_statistic(
    estimates: Floats, covariance: Floats, clusters: int | None, usual_variance: float = 0.0
) -> float | Unavailable:
    """Returns b′V⁻¹b, the χ² statistic of the hypothesis that all the estimates b are 0.

    A robust covariance can be singular in every direction at once, which shows only beside `usual_variance`.
    """
    if not len(estimates):
        return 0.0
    if not np.isfinite(covariance).all() or len(estimates) >= (clusters or np.inf):
        return Unavailable(NO_WALD)
    smallest, largest = eigenvalue_range(covariance)
    if not smallest > SINGULAR * max(largest, usual_variance):
        return Unavailable(NO_WALD)
    return float(estimates @ linalg.cho_solve(linalg.cho_factor(covariance), estimates))
