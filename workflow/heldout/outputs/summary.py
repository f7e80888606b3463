"""summary.json: a model in one record, with the measurements that the audit judges."""

from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from heldout.blocks import sum_blocks
from heldout.config.model import Model
from heldout.design.factors import Curve, Levels
from heldout.language.formulas import WIDE
from heldout.language.values import Floats
from heldout.models.basis import r_factor
from heldout.models.covariance import cooks_distances, pearson_dispersion
from heldout.models.fitting import Fit
from heldout.models.response import observe
from heldout.outputs.coefficients import reference_levels

STATISTICS = ("log_likelihood", "aic", "deviance", "df_residual", "dispersion", "r2", "adjusted_r2")


def described(model: Model, response: str, rows: int, total: int) -> dict[str, Any]:
    """What is known of a model whether or not it was fitted."""
    return {
        "format": 1,
        "family": model.family if model.formula else None,
        "formula": model.formula,
        "response": response,
        "roles": model.roles,
        "errors": model.errors.model_dump(exclude_none=True),
        "sweep": {key: values[0] for key, values in model.sweep.items()},
        "n": rows,
        "n_total": total,
        **dict.fromkeys(STATISTICS),
    }


def _log_volume(columns: Floats) -> float:
    return float(np.log(np.abs(np.diag(r_factor(columns)))).sum())


def variance_inflation(fit: Fit) -> dict[str, float]:
    """Fox and Monette's generalised VIF, per column, among the main effects.

    Powers of one predictor count as one group: their correlation is by design and harms nothing.
    """
    assert fit.solution
    basis, encoding = fit.solution.columns.basis, fit.encoding
    groups: dict[str, list[int]] = {}
    for term, span in zip(encoding.terms, encoding.spans, strict=True):
        if len(term.nodes) == 1:
            kept = [index for index in range(span.start, span.stop) if basis.kept[index]]
            groups.setdefault(", ".join(term.nodes[0].columns) or term.name, []).extend(kept)
    groups = {name: indices for name, indices in groups.items() if indices}
    if len(groups) < 2 or not encoding.intercept:
        return {}
    triangle = r_factor(basis.coordinates[1:, np.concatenate(list(groups.values()))])
    inverse = solve_triangular(triangle, np.eye(len(triangle)))
    inflation, start = {}, 0
    for name, indices in groups.items():
        own = slice(start, start := start + len(indices))
        inflation[name] = float(
            np.exp(2 * (_log_volume(triangle[:, own]) + _log_volume(inverse[own].T)) / len(indices))
        )
    return inflation


def _diagnostics(fit: Fit) -> dict[str, Any]:
    if fit.solution is None or fit.is_exact:
        return {}
    found: dict[str, Any] = {"variance_inflation": variance_inflation(fit)}
    if fit.family.is_discrete and not fit.family.classes:
        found["pearson_dispersion"] = pearson_dispersion(fit.solution)
    if fit.solution.own_covariance is None:
        distances = cooks_distances(fit.solution, fit.covariance.dispersion)
        found["largest_cooks_distance"] = distances.max()
        found["most_influential"] = fit.training.locate(np.arange(len(distances)) == distances.argmax())
    return found


def _likelihood(fit: Fit) -> dict[str, Any]:
    family, solution = fit.family, fit.solution
    if solution:
        observed, blocks = solution.likelihood.observed, solution.likelihood.blocks
        eta = solution.likelihood.eta(solution.point.coefficients)
    else:
        observed, matrix = (
            observe(fit.task.spec, fit.task.model, family, fit.training),
            fit.encoding.bind(fit.training),
        )
        eta, blocks = fit.eta(matrix, observed), matrix.blocks

    def sums(rows: slice) -> tuple[float, float]:
        part = observed[rows]
        with np.errstate(all="ignore"):
            likelihood = family.log_likelihood(eta[rows], part) * (part.weights if family.is_discrete else 1)
        return likelihood.sum(), float(part.weights @ family.deviance(eta[rows], part))

    log_likelihood, deviance = sum_blocks(sums, blocks)
    found = {"log_likelihood": None if fit.is_exact else log_likelihood, "deviance": deviance}
    if solution is None:
        return found | {"dispersion": family.dispersion}
    parameters = solution.likelihood.size + family.has_dispersion
    found |= {
        "aic": None if fit.is_exact else 2 * (parameters - log_likelihood),
        "rank": solution.columns.basis.rank,
        "df_residual": solution.residual_df,
        "dispersion": fit.covariance.dispersion if family.scales_errors else family.dispersion,
        "df_tests": fit.covariance.df,
        "clusters": fit.covariance.clusters,
    }
    if family.is_least_squares:
        target = family.link_of_response(observed) - observed.offset
        centre = np.average(target, weights=observed.weights) * fit.encoding.intercept
        unexplained = deviance / (observed.weights @ (target - centre) ** 2)
        scale = (
            (len(observed) - fit.encoding.intercept) / solution.residual_df
            if solution.residual_df
            else np.nan
        )
        found |= {"r2": 1 - unexplained, "adjusted_r2": 1 - unexplained * scale}
    return found


def _shape_of_terms(fit: Fit) -> list[dict[str, Any]]:
    """What a page needs to put each term into words."""
    shapes = []
    for term, _ in fit.encoding.in_formula_order():
        factor = term.factors[0]
        if len(term.factors) > 1:
            kind = "interaction"
        elif factor.node.calls(*WIDE):
            kind = factor.node.value
        elif isinstance(factor, Levels | Curve):
            kind = "category" if isinstance(factor, Levels) else "curve"
        else:
            kind = "column" if factor.node.kind == "column" else "transform"
        columns = list(dict.fromkeys(name for node in term.nodes for name in node.columns))
        shapes.append({"term": term.name, "kind": kind, "columns": columns, "width": term.width})
    return shapes


def summarise(fit: Fit) -> dict[str, Any]:
    family = fit.family
    levelled = [factor for factor in fit.encoding.factors.values() if isinstance(factor, Levels)]
    return {
        "converged": True,
        "estimator": fit.estimator,
        "exact_fit": fit.is_exact,
        "separation": bool(fit.solution and fit.solution.runaway.size),
        "link": family.link,
        "centre": family.centre,
        "discrete": family.is_discrete,
        "classes": family.classes,
        "event": family.classes[1] if len(family.classes) == 2 else None,
        "columns": fit.encoding.width,
        "predictors": fit.encoding.predictors,
        "categories": [one.inner.value for one in levelled if one.inner.kind == "column"],
        "terms": _shape_of_terms(fit),
        "references": reference_levels(fit),
        "ridge": fit.ridge or None,
        "dispersion_ml": family.dispersion if family.has_dispersion else None,
        **_likelihood(fit),
        "diagnostics": _diagnostics(fit),
    }
