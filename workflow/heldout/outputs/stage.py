"""The fit stage: fit a model, or each member of a sweep, and write its folder."""

import shutil
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from heldout import paths
from heldout.blocks import progress
from heldout.config.dataset import Dataset
from heldout.config.load import DatasetFile
from heldout.config.model import Model
from heldout.config.settings import Settings
from heldout.config.usage import needed_columns, predictor_columns, time_column
from heldout.csv_files import write_csv
from heldout.errors import FitError, HeldoutError, located
from heldout.files import read_json, write_json, write_text
from heldout.models.fitting import Fit, Task, fit_model
from heldout.models.response import family_for, observe
from heldout.outputs import coefficients, terms
from heldout.outputs.effects import effect_table, surface_table
from heldout.outputs.forecasts import forecasts_for
from heldout.outputs.predictions import column_predictions, no_predictions, predictions_of
from heldout.outputs.recipe import recipe_for
from heldout.outputs.summary import described, summarise
from heldout.prepare.splitting import folds
from heldout.prepare.table import Table, load_clean, read_table, stored_name, write_parquet


def task_for(spec: Dataset, model: Model, record: dict[str, Any], settings: Settings) -> Task:
    ahead = record["look_ahead"]
    reach = (ahead["clock"], timedelta(seconds=ahead["seconds"])) if ahead else None
    return Task(spec, model, record["columns"], settings.blockwise_above, reach)


def load_rows(dataset: str, record: dict[str, Any], task: Task) -> Table:
    spec, model, kinds = task.spec, task.model, task.kinds
    makes_folds = spec.cross_validation or model.ridge
    others = [
        model.prediction,
        spec.split.column if makes_folds else None,
        task.ahead[0] if task.ahead and makes_folds else None,
        time_column(spec, kinds) if model.errors.kind == "hac" else None,
        "pi" if "pi" in kinds else None,  # so that the constant is not taken for it in silence
    ]
    return load_clean(dataset, record, [*needed_columns(spec, model, kinds), *filter(None, others)])


def _classes(task: Task, training: Table) -> tuple[str, ...]:
    return family_for(task.spec, task.spec.first_model, training).classes


def _cross_validate(task: Task, training: Table, folder: Path) -> str | None:
    """Writes each training row's prediction from the fold that held it out, or says why there is none."""
    spec, settings = task.spec, task.spec.cross_validation
    if settings is None:
        return None
    parts = []
    with located("cross_validation"):
        every_fold = list(folds(spec, training, settings.folds, settings.seed, task.ahead))
    for number, (fitted, held) in enumerate(progress(every_fold, "cross-validating"), start=1):
        rows = training.take(held)
        try:
            if task.model.prediction:
                found = [column_predictions(spec, task.model.prediction, rows, _classes(task, training))]
            else:
                found = list(predictions_of(fit_model(task, training.take(fitted)), rows))
        except (FitError, HeldoutError) as error:
            return f"fold {number} of {settings.folds} could not be fitted: {error}"
        parts += [part.assign(split="cv", fold=number) for part in found]
    joined = pd.concat(parts, ignore_index=True).sort_values("row")
    # A class that a fold's training rows lacked has probability 0 there.
    probabilities = [name for name in joined.columns if name.startswith("probability[")]
    predicted = joined.predicted.notna()
    joined.loc[predicted, probabilities] = joined.loc[predicted, probabilities].fillna(0.0)
    write_parquet(folder / "cv_predictions.parquet", [joined])
    return None


def _write_new_predictions(dataset: str, fit: Fit, folder: Path) -> None:
    model = fit.task.model
    for name in fit.task.spec.predict:
        path = paths.clean_new_table(dataset, name)
        stored = pq.read_schema(path).names
        wanted = dict.fromkeys([*fit.encoding.predictors, model.exposure, model.trials, model.weights])
        table = read_table(
            path, [column for column in wanted if column and stored_name(column, stored) in stored]
        )
        write_parquet(folder / "new" / f"{name}.parquet", [forecasts_for(fit, table)])


def _write_final_fit(dataset: str, fit: Fit, table: Table, folder: Path) -> dict[str, Any] | None:
    """The fit to quote and to predict with is the one on all rows, where that is asked for."""
    final = None
    if fit.task.spec.final_fit:
        try:
            fit = fit_model(fit.task, table) if table.is_test.any() else fit
        except FitError as error:
            return {"converged": False, "reason": str(error)}
        write_csv(folder / "final_coefficients.csv", coefficients.coefficient_table(fit))
        final = {"converged": True, "n": len(table), "references": coefficients.reference_levels(fit)}
    _write_new_predictions(dataset, fit, folder)
    return final


def _write_fit(dataset: str, fit: Fit, table: Table, folder: Path) -> dict[str, Any]:
    write_parquet(folder / "predictions.parquet", predictions_of(fit, table))
    write_csv(folder / "coefficients.csv", coefficients.coefficient_table(fit))
    write_csv(folder / "terms.csv", terms.term_table(fit))
    write_csv(folder / "effects.csv", effect_table(fit))
    if (surface := surface_table(fit)) is not None:
        write_csv(folder / "surface.csv", surface)
    clean = paths.clean_table(dataset)
    if recipe := recipe_for(fit, clean, pq.read_schema(clean).names):
        write_text(folder / "refit.py", recipe)
    return summarise(fit) | {"final_fit": _write_final_fit(dataset, fit, table, folder)}


def _write_without_fit(predictions: pd.DataFrame, folder: Path) -> None:
    write_parquet(folder / "predictions.parquet", [predictions])
    write_csv(
        folder / "coefficients.csv", pd.DataFrame(columns=coefficients.COLUMNS + coefficients.EXTRA_COLUMNS)
    )
    write_csv(folder / "terms.csv", pd.DataFrame(columns=terms.COLUMNS))


def _fit_one(dataset: str, task: Task, table: Table, folder: Path) -> dict[str, Any]:
    spec, model = task.spec, task.model
    training = table.take(~table.is_test)
    if model.prediction:
        classes = _classes(task, training)
        _write_without_fit(column_predictions(spec, model.prediction, table, classes), folder)
        summary = {"converged": True, "estimator": "none", "classes": classes, "predictors": []}
    else:
        # The test rows are checked too, and first, so that a long fit does not end in a refusal.
        observe(spec, model, family_for(spec, model, training), table)
        try:
            summary = _write_fit(dataset, fit_model(task, training), table, folder)
        except (FitError, np.linalg.LinAlgError) as error:
            shutil.rmtree(folder, ignore_errors=True)
            _write_without_fit(no_predictions(spec, table), folder)
            predictors = predictor_columns(spec, model, task.kinds)
            summary = {"converged": False, "reason": str(error), "predictors": predictors}
    if summary["converged"]:
        summary["cv_failure"] = _cross_validate(task, training, folder)
    return described(model, spec.response.name, len(training), len(table)) | summary


def fit(dataset: DatasetFile, group: str, settings: Settings, digest: str) -> None:
    record = read_json(paths.clean_record(dataset.name))
    for name, model in dataset.spec.fit_groups[group].items():
        folder = paths.model_folder(dataset.name, name)
        shutil.rmtree(folder, ignore_errors=True)
        task = task_for(dataset.spec, model, record, settings)
        # A fault that the baseline meets is the first model's, and is named after it.
        owner = (
            next(key for key, one in dataset.spec.models.items() if one.formula)
            if group == "baseline"
            else name
        )
        with located(f'model "{owner}"'):
            summary = _fit_one(dataset.name, task, load_rows(dataset.name, record, task), folder)
        write_json(folder / "summary.json", summary | {"digest": digest})
