"""terms.csv: a test of each whole term, as R's drop1 gives it."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from heldout.blocks import progress
from heldout.errors import FitError
from heldout.language.values import Floats
from heldout.models.basis import ALIASED_PIVOT, independent_columns
from heldout.models.fitting import Fit
from heldout.models.newton import minimise
from heldout.outputs.coefficients import EXACT, NO_HC3, PENALISED, SEPARATED, touched_by

COLUMNS = ["term", "df", "test", "statistic", "p_value", "note"]
MARGINAL = "part of an interaction, so it is tested there"
SINGULAR = 1e-10


def _spaces(fit: Fit, span: slice) -> tuple[Floats, Floats]:
    """Orthonormal bases, in Z, of the model without the term and of what the term adds."""
    assert fit.solution
    basis = fit.solution.columns.basis
    others = np.delete(basis.coordinates, span, axis=1)
    if not basis.kept.all():
        least, rounding = ALIASED_PIVOT * np.linalg.norm(others, axis=0), np.delete(basis.rounding, span)
        others = others[:, independent_columns(others, least, rounding)]
    axes = np.linalg.qr(others, mode="complete")[0]
    return axes[:, : others.shape[1]], axes[:, others.shape[1] :]


def _result(test: str, statistic: float, df: int, residual_df: float) -> dict[str, Any]:
    """`statistic` is on the chi-squared scale. With finite residual degrees of freedom it becomes an F."""
    statistic = max(statistic, 0.0)
    if np.isfinite(residual_df):
        return {
            "test": test,
            "statistic": statistic / df,
            "p_value": special.fdtrc(df, residual_df, statistic / df),
        }
    return {"test": test, "statistic": statistic, "p_value": special.chdtrc(df, statistic)}


def _wald(fit: Fit, added: Floats, test: str) -> dict[str, Any]:
    assert fit.solution
    covariance = fit.covariance
    if touched_by(added.T, covariance.undefined).any():
        return {"note": NO_HC3}
    estimate, variance = added.T @ fit.solution.point.coefficients, added.T @ covariance.matrix @ added
    spread = np.linalg.eigvalsh(variance) if np.isfinite(variance).all() else np.zeros(1)
    if not spread[0] > SINGULAR * spread[-1]:
        return {"note": "its covariance matrix is singular, as with fewer clusters than it has columns"}
    return _result(test, float(estimate @ np.linalg.solve(variance, estimate)), len(estimate), covariance.df)


def _refitted(fit: Fit, rest: Floats, df: int) -> dict[str, Any]:
    assert fit.solution
    point, reduced = fit.solution.point, fit.solution.likelihood.within(rest)
    loss = None
    within = np.kron(np.eye(fit.family.outputs), rest)
    # The projection is near unless the full fit is separated, when its coefficients are huge.
    for start in (within.T @ point.coefficients, np.zeros(reduced.size))[bool(fit.solution.runaway.size) :]:
        try:
            loss = minimise(reduced.at, reduced.at(start), reduced)[0].loss
            break
        except FitError:
            continue
    if loss is None:
        return {"note": "the model without it could not be fitted"}
    if fit.family.scales_errors:
        residual_df = fit.solution.residual_df
        return _result("F", (loss - point.loss) / (point.loss / residual_df), df, residual_df)
    return _result("LR", 2 * (loss - point.loss), df, np.inf)


def _test(fit: Fit, span: slice) -> dict[str, Any]:
    assert fit.solution
    rest, added = _spaces(fit, span)
    added = np.asarray(np.kron(np.eye(fit.family.outputs), added), float)
    df = added.shape[1]
    if not df:
        return {"df": 0, "note": "aliased: the other terms hold all that it does"}
    if fit.is_exact:
        return {"df": df, "note": EXACT}
    if touched_by(added.T, fit.solution.runaway).any():
        return {"df": df, "note": SEPARATED}
    if fit.task.model.errors.kind != "classical" or fit.solution.own_covariance is not None:
        return {"df": df, **_wald(fit, added, "Wald")}
    # For least squares, the Wald statistic is the F of the refit.
    return {"df": df, **(_wald(fit, added, "F") if fit.family.is_least_squares else _refitted(fit, rest, df))}


def term_table(fit: Fit) -> pd.DataFrame:
    rows = []
    interactions = [set(term.nodes) for term in fit.encoding.terms if len(term.nodes) > 1]
    for term, span in progress(fit.encoding.in_formula_order(), "testing terms"):
        if fit.solution is None:
            result: dict[str, Any] = {"note": PENALISED}
        elif any(set(term.nodes) < other for other in interactions):
            result = {"note": MARGINAL}
        else:
            result = _test(fit, span)
        rows.append({"term": term.name, **result})
    return pd.DataFrame(rows, columns=COLUMNS).astype({"df": "Int64"})
