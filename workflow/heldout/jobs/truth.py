"""Write truth.json, for a source whose process is known."""

import numpy as np

from heldout import paths
from heldout.config.load import DatasetFile
from heldout.config.settings import Settings
from heldout.errors import HeldoutError
from heldout.estimators.task import Task
from heldout.fitted.schema import load_model
from heldout.lessons.truth.expectations import Expectations, with_learning_curves
from heldout.lessons.truth.known_process import KnownProcess, obstacle
from heldout.lessons.truth.records import Truth
from heldout.prepare.simulation import Process
from heldout.store.clean import CleanRecord
from heldout.store.results import ModelFiles
from heldout.store.tables import load_clean


def write_truth(dataset: DatasetFile, settings: Settings, digest: str) -> None:
    spec, simulation, folder = dataset.spec, dataset.spec.source.simulate, paths.RESULTS / dataset.name
    if simulation is None:
        raise HeldoutError("the truth is known only for a source with simulate.")
    record = CleanRecord.read(paths.clean_record(dataset.name))
    curves = with_learning_curves(spec, simulation.learning_curves.models)
    truth = Truth(process=simulation, unavailable=obstacle(spec, record))
    if not truth.unavailable:
        tasks = {name: Task.of(spec, model, record, settings) for name, model in spec.all_models.items()}
        fitted = [model for name in tasks if (model := ModelFiles(folder, name)).is_fitted]
        table = load_clean(dataset.name, record, record.columns)
        with np.errstate(all="ignore"):
            expectations = Expectations(KnownProcess(spec, Process(simulation)), table)
            truth = expectations.of_process().changed(
                models={
                    one.name: expectations.of_fit(load_model(one.folder), tasks[one.name]) for one in fitted
                },
                learning_curves={name: expectations.learning_curve(tasks[name]) for name in curves},
            )
    truth.changed(digest=digest).write(folder / "truth.json")
