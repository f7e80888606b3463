"""Fits at and past the point where there are as many coefficients as rows."""

import numpy as np

from heldout.config.dataset import BASELINE
from heldout.display.formats import SPLIT_NAMES, number
from heldout.display.grid import Grid
from heldout.lessons.sections.shared import section
from heldout.report.pages.render import Section
from heldout.report.results import DatasetResults, ShownModel
from heldout.store.results import ModelFiles

STRETCHES = (0.1, 0.5, 1, 2)


def exact_fit_section(results: DatasetResults) -> Section | None:
    models = [model for model in results.models.values() if model.summary.exact_fit]
    if not models:
        return None
    split = SPLIT_NAMES[results.quoted_split]
    return section(
        "exact-fit", "An exact fit", "exact", models=models, results=results, split=split, baseline=BASELINE
    )


def _stretched_losses(results: DatasetResults, model: ModelFiles) -> Grid | None:
    """Once two classes are separated, larger coefficients always lower the training loss."""
    errors = results.score(model.name, "train", "error_rate")
    if len(model.summary.classes) != 2 or errors is None or errors.value > 0:
        return None
    likelihood = model.predictions("train", ["log_likelihood"]).log_likelihood.to_numpy()
    with np.errstate(divide="ignore"):
        log_odds = likelihood - np.log(-np.expm1(likelihood))
    rows = [[f"{factor:g}", number(np.logaddexp(0, -factor * log_odds).mean(), 2)] for factor in STRETCHES]
    return Grid(["Coefficients multiplied by", "Training log loss"], rows)


def wide_models(results: DatasetResults) -> list[ShownModel]:
    """Returns the ridge fits that have more coefficients than rows."""
    ridges = [model for model in results.models.values() if model.summary.ridge]
    return [model for model in ridges if model.summary.columns > model.summary.n]


def wide_section(results: DatasetResults) -> Section | None:
    wide = wide_models(results)
    if not wide:
        return None
    model = next((model for model in wide if model.name == results.best), wide[0])
    ridge = model.summary.ridge
    tuning = ridge.cross_validation if ridge else None
    return section(
        "wide",
        "More coefficients than rows",
        "wide",
        model=model,
        summary=model.summary,
        results=results,
        stretched=_stretched_losses(results, model),
        tuning=tuning,
        is_weakest=bool(ridge and tuning and ridge.strength == min(tuning.candidates)),
        held=results.score(model.name, results.held_out, results.plain_metric),
        split=SPLIT_NAMES[results.quoted_split],
    )
