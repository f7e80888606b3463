"""`heldout.fit`: from keywords to a dataset file, and through the jobs that the workflow runs on it."""

from functools import partial
from typing import Any

from heldout.config.checks import check_dataset
from heldout.config.dataset import Dataset
from heldout.config.load import DatasetFile, validated
from heldout.config.model import Model
from heldout.config.settings import Settings
from heldout.errors import HeldoutError, suggest
from heldout.jobs import fit as fit_job
from heldout.jobs.assess import assess
from heldout.jobs.prepare import write_clean
from heldout.notebook.fits import Fit
from heldout.notebook.frames import Frame, frame_of
from heldout.notebook.study import Study, as_written
from heldout.prepare.shaping import read_renamed, source_hints
from heldout.store.audit import Software
from heldout.store.memory import Files, in_memory

# They stand where messages name the dataset file, the source and the model.
CALL = "heldout.fit"
DATA = "the data"
MODEL = "main"
ONE_MODEL = "it fits one model. Call it for each, or save the fit and add the others to the dataset file"
ONE_TABLE = "it has one table, and no other dataset"
NOT_TAKEN = {
    **dict.fromkeys(["models", "sweep", "prediction"], ONE_MODEL),
    **dict.fromkeys(["extends", "fallback", "always_inherited"], ONE_TABLE),
    "join": "it reads no file. Merge the tables first",
    "predict": "it reads no file. Give the new rows to the fit's predict()",
}


def _dataset_file(formula: str, keys: dict[str, Any]) -> dict[str, Any]:
    choices = [key for key in Model.model_fields | Dataset.model_fields if key not in NOT_TAKEN]
    for key in keys:
        if key in NOT_TAKEN:
            raise HeldoutError(f"{CALL} takes no {key}, since {NOT_TAKEN[key]}.")
        if key not in choices:
            raise HeldoutError(f'{CALL}: unknown key "{key}". {suggest(key, choices)}')
    model = {"formula": formula} | {key: value for key, value in keys.items() if key in Model.model_fields}
    content = {"source": {}, "split": {"by": "none"}} | {key: keys[key] for key in keys if key not in model}
    if isinstance(content["source"], dict):
        content["source"] = content["source"] | {"path": DATA}
    return content | {"models": {MODEL: model}}


def _with_levels(content: dict[str, Any], frame: Frame) -> dict[str, Any]:
    """Writes the order of categoricals and the unit of durations into the file, unless it has its own."""
    spec = validated(content, CALL)
    columns = dict(content.get("columns", {}))
    for old_name, levels in frame.levels.items():
        name = spec.rename.get(old_name, old_name)
        declared = spec.column(name)
        if (
            name not in spec.derived
            and declared.levels is None
            and declared.implied_type in (None, "category")
        ):
            missing = {"", *declared.missing, *spec.source.missing}
            columns[name] = columns.get(name, {}) | {
                "levels": [level for level in levels if level not in missing]
            }
    for name in (spec.rename.get(name, name) for name in frame.durations):
        if name not in spec.derived and not spec.column(name).implied_type:
            columns[name] = {"unit": "seconds"} | columns.get(name, {})
    return content | {"columns": columns} if columns else content


def fit(formula: str, data: Any, **keys: Any) -> Fit:
    """Fits a model to a table and audits it, as the workflow would. It writes no file.

    `data` is a pandas DataFrame, or anything that offers an Arrow table. The keywords are the keys of a model
    and of a dataset file, such as `family="binomial"` or `group="patient"`. Every row is used unless `split`
    is given. Invalid input raises `HeldoutError`.
    """
    frame = frame_of(data, DATA)
    content = _with_levels(_dataset_file(formula, as_written(keys, CALL)), frame)
    spec = validated(content, CALL)
    check_dataset(spec, CALL)
    dataset = DatasetFile("data", CALL, spec, "data", {}, True, frozenset(), content)
    raw = read_renamed(partial(frame.read, spec.source), spec, source_hints(spec))
    settings = Settings()
    files: Files = {}
    with in_memory(files):
        write_clean(dataset, raw, [], digest="")
        for group in spec.fit_groups:
            fit_job.fit(
                dataset, group, settings, "", "predictions" if group in spec.baselines else "estimates"
            )
        assess(dataset, settings, [], Software(code={}, libraries={}), digest="")
    return Fit(Study(dataset, settings, files, lambda: (raw.frame, []), frame), MODEL)
