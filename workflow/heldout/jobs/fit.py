"""Fit a model, or each member of a sweep, and write its folder."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from heldout import paths
from heldout.config.load import DatasetFile
from heldout.config.settings import Settings
from heldout.config.usage import needed_columns, predictor_columns
from heldout.errors import FitError, located
from heldout.estimators.fitting import fit_model
from heldout.estimators.task import Detail, Task
from heldout.families.choice import family_for
from heldout.families.response import observe
from heldout.fitted.model import FittedModel
from heldout.fitted.schema import save_model
from heldout.inference import coefficients, effects, terms
from heldout.inference.cross_validation import cross_validated
from heldout.inference.forecasts import forecasts_for
from heldout.inference.mixtures import mixture_predictions
from heldout.inference.predictions import column_predictions, prediction_table, predictions_of
from heldout.inference.recipe import recipe_for
from heldout.inference.shapes import term_shapes
from heldout.inference.summary import described, summarise
from heldout.prepare.splitting import folds
from heldout.store.clean import CleanRecord
from heldout.store.csv_files import write_csv
from heldout.store.files import write_text
from heldout.store.hashes import hashes_of
from heldout.store.journal import Writer
from heldout.store.summary import FinalFit, Summary, TermShape
from heldout.store.tables import (
    ROW,
    Table,
    load_clean,
    read_table,
    stored_columns,
    stored_name,
    write_parquet,
)

Extent = Literal["predictions", "estimates", "all"]
"""How much is written of a fit. A notebook needs only its baseline's predictions, and shows effects later."""
# Of more coefficients than this, a matrix takes seconds to write as text.
MOST_COVARIANCES_AS_TEXT = 500


def load_rows(dataset: str, record: CleanRecord, task: Task, more: Iterable[str] = ()) -> Table:
    spec = task.spec
    model = task.model
    makes_folds = spec.cross_validation or model.penalty
    others = [
        model.prediction,
        spec.validated_by[1] if makes_folds else None,
        task.ahead[0] if task.ahead and makes_folds else None,
        *([task.clock.column, spec.group] if model.errors.kind == "hac" else []),
        "pi" if "pi" in task.kinds else None,  # so that the constant is not taken for it in silence
    ]
    needed = needed_columns(spec, model, task.kinds)
    needed += task.imputer.columns if task.imputer else []
    return load_clean(dataset, record, [*needed, *filter(None, others), *more])


class ModelJob:
    def __init__(self, dataset: str, task: Task, table: Table, folder: Path) -> None:
        self.dataset = dataset
        self.task = task
        self.spec = task.spec
        self.folder = folder
        self.table = table
        self.training = table.take(~table.is_test)

    @property
    def classes(self) -> tuple[str, ...]:
        return family_for(self.spec, self.spec.first_model, self.training).classes

    def _predict(self, fitted: Table, held: Table) -> Iterable[pd.DataFrame]:
        if self.task.model.prediction:
            return [column_predictions(self.spec, self.task.model.prediction, held, self.classes)]
        return self._predictions(fit_model(self.task, fitted, Detail.INTERVALS), fitted, held)

    def _predictions(self, fit: FittedModel, fitted: Table, rows: Table) -> Iterable[pd.DataFrame]:
        if (imputer := self.task.imputer) is None:
            return predictions_of(self.spec, fit, rows)
        is_incomplete = imputer.missing_in(rows, fit.encoding.predictors).any(axis=1).to_numpy()
        return [mixture_predictions(self.spec, fit, imputer.without_response(fitted, rows), is_incomplete)]

    def _as_fitted(self, fit: FittedModel, rows: Table) -> Table:
        """Returns the rows that the fit used. After imputation they are those of the first draw."""
        return fit.fitted_rows(next(self.task.imputer.with_response(rows)) if self.task.imputer else rows)

    def _cross_validate(self) -> str | None:
        """Says why there are no such predictions, if they were asked for."""
        spec = self.spec
        if (cv := spec.cross_validation) is None:
            return None
        with located("cross_validation"):
            masks = list(folds(spec, self.training, cv.folds, cv.seed, self.task.ahead, spec.validated_by))
        try:
            predictions = cross_validated(self._predict, self.training, masks)
        except FitError as error:
            return str(error)
        write_parquet(self.folder / "cv_predictions.parquet", [predictions])
        return None

    def _write_new_predictions(self, fit: FittedModel) -> None:
        groups = [column for component in fit.components for column in component.columns]
        wanted = dict.fromkeys([*fit.encoding.predictors, *fit.response.condition_columns, *groups])
        for name in self.spec.predict:
            path = paths.clean_new_table(self.dataset, name)
            stored = set(stored_columns(path))
            table = read_table(path, [column for column in wanted if stored_name(column, stored) in stored])
            write_parquet(self.folder / "new" / f"{name}.parquet", [forecasts_for(self.spec, fit, table)])

    def _write_csv(self, file: str, table: pd.DataFrame) -> None:
        write_csv(self.folder / file, table, self.spec.source.kind)

    def _write_estimates(self, fit: FittedModel, rows: Table, is_final: bool) -> list[TermShape]:
        prefix = "final_" if is_final else ""
        rows = self._as_fitted(fit, rows)
        shapes = term_shapes(self.spec, fit, rows)
        save_model(self.folder, fit, is_final)
        self._write_csv(f"{prefix}coefficients.csv", coefficients.coefficient_table(fit, rows, shapes))
        self._write_csv(f"{prefix}terms.csv", terms.term_table(fit))
        if (covariance := coefficients.covariance_table(fit)) is not None:
            if len(covariance) <= MOST_COVARIANCES_AS_TEXT:
                self._write_csv(f"{prefix}covariance.csv", covariance)
            else:
                write_parquet(self.folder / f"{prefix}covariance.parquet", [covariance])
        return shapes

    def _write_final_fit(self, fit: FittedModel) -> FinalFit | None:
        """The fit to quote and to predict with is the one on all rows, where that is asked for."""
        final = None
        if self.spec.final_fit:
            try:
                fit = fit_model(self.task, self.table) if self.table.is_test.any() else fit
            except FitError as error:
                return FinalFit(converged=False, reason=str(error))
            self._write_estimates(fit, self.table, is_final=True)
            levels = coefficients.reference_levels(fit)
            shared = {name: value for name, value in fit.summary if name in FinalFit.model_fields}
            final = FinalFit(converged=True, references=levels, **shared)
        self._write_new_predictions(fit)
        return final

    def write_effects(self, fit: FittedModel) -> None:
        rows = self._as_fitted(fit, self.training)
        self._write_csv("effects.csv", effects.effect_table(self.spec, fit, rows))
        if (surface := effects.surface_table(self.spec, fit, rows)) is not None:
            self._write_csv("surface.csv", surface)

    def _write_fit(self, fit: FittedModel, extent: Extent) -> Summary:
        predictions = self._predictions(fit, self.training, self.table)
        write_parquet(self.folder / "predictions.parquet", predictions, distinct=ROW)
        if extent == "predictions":
            return summarise(fit, self.task.model, [], len(self.table))
        shapes = self._write_estimates(fit, self.training, is_final=False)
        # The audit looks at the curve of a single predictor.
        if extent == "all" or len(fit.encoding.predictors) == 1:
            self.write_effects(fit)
        for component in fit.components:
            for file, table in component.tables(fit.encoding, fit.coefficients.column_sd).items():
                self._write_csv(file, table)
        if recipe := recipe_for(fit, self.folder):
            write_text(self.folder / "refit.py", recipe)
        summary = summarise(fit, self.task.model, shapes, len(self.table))
        return summary.changed(final_fit=self._write_final_fit(fit))

    def _write_without_fit(self, predictions: pd.DataFrame) -> Summary:
        write_parquet(self.folder / "predictions.parquet", [predictions])
        self._write_csv("coefficients.csv", pd.DataFrame(columns=[*coefficients.COLUMNS, "part_of"]))
        self._write_csv("terms.csv", pd.DataFrame(columns=terms.COLUMNS))
        self._write_csv("effects.csv", pd.DataFrame(columns=effects.COLUMNS))
        return described(self.task.model, self.spec.response.name, len(self.training), len(self.table))

    def run(self, extent: Extent) -> Summary:
        spec = self.spec
        model = self.task.model
        if model.prediction:
            predictions = column_predictions(spec, model.prediction, self.table, self.classes)
            summary = self._write_without_fit(predictions)
            summary = summary.changed(estimator="none", classes=self.classes, discrete=spec.has_classes)
        else:
            # The test rows are checked too, and first, so that a long fit does not end in a refusal.
            observe(self.task.response, family_for(spec, model, self.training), self.table)
            try:
                summary = self._write_fit(fit_model(self.task, self.training), extent)
            except (FitError, np.linalg.LinAlgError) as error:
                Writer(self.dataset, "fit", self.folder.name).withdraw()
                predictors = predictor_columns(spec, model, self.task.kinds)
                summary = self._write_without_fit(prediction_table(spec, self.table, {}))
                return summary.changed(converged=False, reason=str(error), predictors=predictors)
        return summary.changed(cv_failure=self._cross_validate())


def fit(dataset: DatasetFile, group: str, settings: Settings, digest: str, extent: Extent = "all") -> None:
    spec = dataset.spec
    record = CleanRecord.read(paths.clean_record(dataset.name))
    for name, model in spec.fit_groups[group].items():
        folder = paths.model_folder(dataset.name, name)
        task = Task.of(spec, model, record, settings)
        # A fault that a baseline meets is named after the first model that it is the baseline of.
        baselines = {key: spec.baseline_of(other) for key, other in spec.own_models.items() if other.formula}
        owner = next((key for key, baseline in baselines.items() if baseline == name), name)
        with located(f'model "{owner}"'):
            summary = ModelJob(dataset.name, task, load_rows(dataset.name, record, task), folder).run(extent)
        files = hashes_of(Writer(dataset.name, "fit", name), folder)
        summary.changed(files=files, digest=digest).write(folder / "summary.json")
