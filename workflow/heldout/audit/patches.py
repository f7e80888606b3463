"""Turns a change into a JSON Merge Patch (RFC 7386) on the dataset's own file."""

from typing import Any

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from heldout.components.change import Change
from heldout.config.checks import check_dataset
from heldout.config.dataset import Dataset
from heldout.config.load import DatasetFile
from heldout.errors import HeldoutError

Content = dict[str, Any]


def _merge_patch(before: Content, after: Content) -> Content:
    patch: Content = {key: None for key in before if key not in after}
    for key, value in after.items():
        if isinstance(value, dict) and isinstance(before.get(key), dict):
            if inner := _merge_patch(before[key], value):
                patch[key] = inner
        elif value != before.get(key):
            patch[key] = value
    return patch


def _models_to_change(spec: Dataset, member: str) -> list[str]:
    """Returns the file's name for a model, and for those that it is tested against, which must stay alike."""
    key_of = {name: key for key, members in spec.fit_groups.items() for name in members}
    keys = [key_of[member]]
    for _ in spec.questions:
        for question in spec.questions.values():
            tested = [key_of[name] for name in question.test or ()]
            if set(tested) & set(keys):
                keys += [key for key in tested if key not in keys]
    return keys


def _apply(change: Change, content: Content, spec: Dataset, model: str | None) -> None:
    changed = [(content, change.dataset)]
    changed += [(settings, change.every_model) for settings in content["models"].values()]
    for settings in content["models"].values():
        if change.every_formula and "formula" in settings:
            settings["formula"] = change.every_formula(settings["formula"])
    for key in _models_to_change(spec, model) if model else ():
        settings = content["models"][key]
        changed.append((settings, change.model))
        if change.formula:
            settings["formula"] = change.formula(settings["formula"])
    for name, keys in change.columns.items():
        # A column's own entry hides what a pattern such as "*_pressure" gave it.
        declared = spec.column(name).model_dump(mode="json", exclude_unset=True)
        changed.append((content.setdefault("columns", {}).setdefault(name, declared), keys))
    for section, keys in changed:
        section.update(keys)
        for key in [key for key, value in keys.items() if value is None]:
            del section[key]
    if change.exclusion:
        content["exclude"] = [*content.get("exclude", ()), change.exclusion]


def patch_for(change: Change, dataset: DatasetFile, model: str | None) -> Content | None:
    """Returns None if the change would leave the file as it is, or make it invalid."""
    before: Content = to_jsonable_python(dataset.content)
    after: Content = to_jsonable_python(dataset.content)
    _apply(change, after, dataset.spec, model)
    try:
        check_dataset(Dataset.model_validate(after), dataset.file)
    except (ValidationError, HeldoutError):
        return None
    if dataset.spec.extends and before.keys() - after.keys():
        return None  # Removing a variant's key would only bring back its parent's.
    # A key of a variant replaces its parent's whole, and a variant with its own models inherits no questions.
    touched = set(_merge_patch(before, after))
    restated = touched | ({"questions"} if "models" in touched else set())
    for key in dataset.inherited & restated:
        del before[key]
    return _merge_patch(before, after) or None
