"""What the lessons take from the polynomials of the sine dataset."""

from dataclasses import dataclass
from typing import Any

from heldout.config.dataset import BASELINE
from heldout.lessons.sections.members import decompositions, sweeps_of
from heldout.lessons.sections.shared import truth_of
from heldout.lessons.sections.sweeps import coefficient_grid
from heldout.report.results import DatasetResults


def memoriser(results: DatasetResults | None) -> dict[str, float] | None:
    """Scores a model that answers a training input with its stored response, and any other with 0."""
    baseline = results.score(BASELINE, "test", "mse") if results else None
    if not results or not baseline or results.overview.pairs.sampled:
        return None
    frame, is_test = results.sample.frame, results.sample.is_test
    inputs, y = frame.drop(columns=results.response).apply(tuple, axis=1), frame[results.response]
    stored = dict(zip(inputs[~is_test], y[~is_test], strict=True))
    errors = (y - [stored.get(row, 0.0) for row in inputs]) ** 2
    return {"train": errors[~is_test].mean(), "test": errors[is_test].mean(), "baseline": baseline.value}


def polynomials(results: DatasetResults | None) -> dict[str, Any] | None:
    truth = truth_of(results) if results else None
    if not results or not truth or truth.unavailable:
        return None
    sweeps = {sweep.key: sweep for sweep in sweeps_of(results)}
    if "degree" not in sweeps or not (test := sweeps["degree"].losses(results, "test", "mse")):
        return None
    sweep, top = sweeps["degree"], max(test)
    widest, parts = sweep.members[top], decompositions(sweep, truth)
    ridge = sweeps.get("ridge")
    formulas = {model.summary.formula for model in ridge.members.values()} if ridge else set()
    penalised = ridge.losses(results, "test", "mse") if ridge and formulas == {widest.summary.formula} else {}
    curve = [point for point in truth.learning_curves.get(widest.name, []) if point.test]
    return {
        "sweep": sweep,
        "top": top,
        "widest": widest,
        "best": min(test, key=test.__getitem__),
        "train": sweep.losses(results, "train", "mse") | ({top: 0.0} if widest.summary.exact_fit else {}),
        "test": test,
        "parts": parts,
        "least": min(parts, key=lambda value: parts[value].sum, default=None),
        "noise": truth.least_loss,
        "coefficients": coefficient_grid(sweep),
        "ridge": min(penalised.items(), key=lambda pair: pair[1], default=None),
        "most_rows": curve[-1] if curve else None,
        "repeats": truth.process.repeats,
    }


@dataclass(frozen=True)
class BasisGain:
    """The test error rates of the same principal components, without and with their products."""

    results: DatasetResults
    linear: float
    quadratic: float
    linear_columns: int
    quadratic_columns: int


def basis_gain(results: DatasetResults | None) -> BasisGain | None:
    if results is None or not {"components", "quadratic"} <= results.models.keys():
        return None
    linear, quadratic = (results.score(name, "test", "error_rate") for name in ("components", "quadratic"))
    few, many = (
        sum(term.width for term in results.models[name].summary.terms if term.kind == "pca")
        for name in ("components", "quadratic")
    )
    if linear is None or quadratic is None or not few or many != few * (few + 3) // 2:
        return None
    return BasisGain(results, linear.value, quadratic.value, few, many)
