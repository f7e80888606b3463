"""The coefficients that a model is trying to estimate."""

from typing import Any

import numpy as np

from heldout.language.values import Floats
from heldout.models.fitting import Fit
from heldout.models.response import conditions
from heldout.truth.population import SAMPLED, Population
from heldout.truth.world import Places, World

MOST_COLUMNS = 200
# A gap this small, relative to the function, is rounding.
CONTAINED = 1e-11


def _true_eta(world: World, fit: Fit, places: Places) -> Floats | None:
    """The linear predictor at which the model's centre is the true one, with a column for each output."""
    family, process = fit.family, world.process
    if family.classes:
        logs = np.log(places.target[:, [world.classes.index(label) for label in family.classes]])
        if fit.coefficients.shape[1] > family.outputs:
            return np.asarray(logs - logs.mean(axis=1, keepdims=True))
        return np.asarray(logs[:, 1:] - logs[:, :1])
    observed, mean = conditions(fit.task.model, places.table), places.target
    if family.centre == "median" and process.spec.family not in ("gaussian", "laplace"):
        return None  # Only a symmetric response has its mean as its median.
    if family.name == "lognormal":
        if process.spec.family != "lognormal":
            return None
        mean = mean * np.exp(-(process.parameter**2) / 2)
    eta = {"identity": mean, "log": np.log(mean), "logit": np.log(mean / (observed.trials - mean))}
    return np.asarray(eta[family.link] - observed.offset)[:, None]


def target_coefficients(
    world: World, fit: Fit, population: Population, places: Places
) -> dict[str, Any] | None:
    """`true` where the formula can express the process; else, for least squares, the `closest` ones."""
    eta = _true_eta(world, fit, places)
    if eta is None or not np.isfinite(eta).all() or fit.encoding.width > MOST_COLUMNS or fit.unused.any():
        return None
    matrix = fit.encoding.bind(places.table, strict=False)
    root = np.sqrt(population.weights)[:, None]
    design, eta = matrix.block(slice(None)) * root, eta * root
    scale = np.linalg.norm(design, axis=0)
    if not matrix.known.all() or not (np.isfinite(scale) & (scale > 0)).all():
        return None
    solution, _, rank, _ = np.linalg.lstsq(design / scale, eta, rcond=1e-10)
    size = np.linalg.norm(eta)
    is_true = np.linalg.norm(design / scale @ solution - eta) <= CONTAINED * size
    is_least_squares = fit.family.name == "gaussian" and not fit.task.model.weights
    if rank < len(scale) or not (is_true or is_least_squares):
        return None
    values = np.where(np.abs(solution) <= CONTAINED * size, 0.0, solution) / scale[:, None]
    labels: Any = fit.family.classes[-values.shape[1] :] if fit.family.name == "categorical" else [None]
    return {
        "kind": "true" if is_true else "closest",
        "is_monte_carlo": not is_true and population.method == SAMPLED,
        "values": [
            {"term": term, "class": label, "value": value}
            for label, column in zip(labels, values.T, strict=True)
            for term, value in zip(fit.encoding.column_names, column, strict=True)
        ],
    }
