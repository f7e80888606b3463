"""The coefficients that a model is trying to estimate."""

from typing import Any

import numpy as np

from heldout.design.matrix import DesignMatrix
from heldout.fitted.model import FittedModel
from heldout.language.values import Floats
from heldout.lessons.truth.known_process import KnownProcess, Places, is_linear_in_response
from heldout.lessons.truth.population import SAMPLED, Population
from heldout.lessons.truth.records import Target, TargetValue
from heldout.prepare.simulation import NOISES

MOST_COLUMNS = 200
# A gap this small, relative to the function, is rounding.
CONTAINED = 1e-11


def _true_eta(known: KnownProcess, fit: FittedModel, places: Places) -> Floats | None:
    """The linear predictor at which the model's centre is the true one, with a column for each output."""
    family, spec = fit.family, known.process.spec
    if family.classes:
        logs = np.log(places.target[:, [known.classes.index(label) for label in family.classes]])
        if fit.coefficients.values.shape[1] > family.outputs:
            return np.asarray(logs - logs.mean(axis=1, keepdims=True))
        return np.asarray(logs[:, 1:] - logs[:, :1])
    if family.centre == "median" and not NOISES[spec.family].is_symmetric:
        return None
    observed, dispersion = fit.response.conditions(places.table), 0.0
    if family.is_least_squares and family.link.effect != "difference":
        # It fits the mean of a transformed response, which is known only if the process is its own.
        if spec.family != family.name:
            return None
        dispersion = known.process.parameter**2
    theta = family.theta_of_mean(places.target / observed.trials, dispersion)
    return np.asarray(family.link(family.natural_link.inverse(theta)) - observed.offset)[:, None]


def target_coefficients(
    known: KnownProcess, fit: FittedModel, population: Population, places: Places
) -> Target | None:
    """`true` where the formula can express the process; else, for least squares, the `closest` ones."""
    eta = _true_eta(known, fit, places)
    if (
        eta is None
        or not np.isfinite(eta).all()
        or fit.encoding.width > MOST_COLUMNS
        or fit.coefficients.aliased.any()
        or fit.summary.absorbed
        or fit.summary.instruments
    ):
        return None
    matrix = DesignMatrix.of(fit.encoding, places.table, strict=False)
    root = np.sqrt(population.weights)[:, None]
    design, eta = matrix.block(slice(None)) * root, eta * root
    scale = np.linalg.norm(design, axis=0)
    if not matrix.known.all() or not (np.isfinite(scale) & (scale > 0)).all():
        return None
    solution, _, rank, _ = np.linalg.lstsq(design / scale, eta, rcond=1e-10)
    size = np.linalg.norm(eta)
    is_true = np.linalg.norm(design / scale @ solution - eta) <= CONTAINED * size
    is_least_squares = is_linear_in_response(fit.family) and not fit.response.weights
    if rank < len(scale) or not (is_true or is_least_squares):
        return None
    values = np.where(np.abs(solution) <= CONTAINED * size, 0.0, solution) / scale[:, None]
    labels: Any = fit.family.classes[-values.shape[1] :] if fit.family.is_multinomial else [None]
    return Target(
        kind="true" if is_true else "closest",
        is_monte_carlo=not is_true and population.method == SAMPLED,
        values=[
            TargetValue(term=term, label=label, value=value)
            for label, column in zip(labels, values.T, strict=True)
            for term, value in zip(fit.encoding.column_names, column, strict=True)
        ],
    )
