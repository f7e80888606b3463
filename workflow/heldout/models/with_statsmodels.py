"""The estimates of statsmodels, on orthonormal columns. The caller checks them."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from heldout.errors import FitError
from heldout.language.values import Floats
from heldout.models.families import Family, Observed

MOST_ITERATIONS = 30
# In units of the usual residual: beyond the first only the sign counts, and below the second it is 0.
FAR_RESIDUAL, NO_RESIDUAL = 1e4, 1e-4


@contextmanager
def _quietly() -> Iterator[None]:
    """Its warnings are neither complete nor reliable; the checks that follow are."""
    with warnings.catch_warnings(record=True), np.errstate(all="ignore"):
        yield


def estimate(family: Family, z: Floats, observed: Observed, start: Floats) -> Floats | None:
    """None where statsmodels fails, or has no such model."""
    weights, trials = np.array(observed.weights), np.array(observed.trials)
    try:
        with _quietly():
            if family.is_least_squares:
                from statsmodels.regression.linear_model import WLS

                target = family.link_of_response(observed) - observed.offset
                found = WLS(target, z, weights, hasconst=False).fit(method="qr").params
            elif family.name == "categorical":
                from statsmodels.discrete.discrete_model import MNLogit

                if (weights != 1).any():
                    return None
                model = MNLogit(observed.y.astype(int), z, check_rank=False)
                found = model.fit(start, maxiter=MOST_ITERATIONS, disp=False, skip_hessian=True).params.T
            else:
                from statsmodels.genmod.generalized_linear_model import GLM

                model = GLM(
                    observed.y / trials,
                    z,
                    family.statsmodels_family(),
                    offset=np.array(observed.offset),
                    var_weights=weights * trials,
                    hasconst=False,
                )
                found = model.fit(start, maxiter=MOST_ITERATIONS, tol=1e-10, rtol=1e-12).params
    except (np.linalg.LinAlgError, ValueError, ArithmeticError):
        return None
    return np.asarray(found, dtype=float).ravel() if np.isfinite(found).all() else None


def _usual_residual(z: Floats, y: Floats) -> float:
    """The size of a residual, roughly, whatever the outliers."""
    deviations = (y - np.median(y), y - z @ (z.T @ y) / len(y))
    sizes = [float(np.median(np.abs(one[one != 0]))) if one.any() else 1.0 for one in deviations]
    return max(min(sizes), 1e-9 * sizes[0])


def least_absolute(z: Floats, observed: Observed) -> tuple[Floats, Floats, bool]:
    """The estimates, their covariance, and whether a linear programme had to improve on QuantReg."""
    from scipy.optimize import linprog
    from statsmodels.regression.quantile_regression import QuantReg

    weights = observed.weights / observed.weights.mean()
    # QuantReg's tolerances are absolute, so it is given residuals of about unit size.
    unit = _usual_residual(z, observed.y)
    design, target = z * weights[:, None], observed.y * weights / unit
    with _quietly():
        result = QuantReg(target, design).fit(q=0.5, p_tol=1e-9, max_iter=2000)
    found, covariance = np.asarray(result.params), np.asarray(result.cov_params())
    # Reweighting only nears the optimum. The dual programme gives it exactly.
    residuals = target - design @ found
    residuals = np.clip(residuals, -FAR_RESIDUAL * weights, FAR_RESIDUAL * weights)
    dual = linprog(-residuals, A_eq=design.T, b_eq=np.zeros(z.shape[1]), bounds=(-1, 1), method="highs-ipm")
    if not dual.success:
        raise FitError(f"the least absolute loss could not be confirmed ({dual.message})")
    step = -dual.eqlin.marginals
    left = residuals - design @ step
    if np.ptp(np.quantile(left, [0.25, 0.75])) < NO_RESIDUAL:
        # Most rows lie on the fit, and the density that QuantReg finds is that of its own tolerance.
        covariance = np.full_like(covariance, np.nan)
    loss, exact_loss = float(np.abs(residuals).sum()), float(np.abs(left).sum())
    # Where many lines share the least loss, QuantReg's stays.
    chosen = found + step if exact_loss < loss * (1 - 1e-12) else found
    return chosen * unit, covariance * unit**2, exact_loss < loss * (1 - 1e-6)
