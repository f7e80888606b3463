"""The response of a model, checked against its family's support."""

import numpy as np

from heldout.config.dataset import Dataset
from heldout.config.model import Model
from heldout.design.encoding import refuse_undefined
from heldout.errors import HeldoutError
from heldout.language.evaluate import Evaluator
from heldout.language.values import Floats, as_numbers, kind_of, label_of
from heldout.models.families import FAMILIES, Family, Observed
from heldout.prepare.levels import codes_of, levels_in
from heldout.prepare.table import Table

MOST_CLASSES = 200
LARGEST_RESPONSE = 1e140


def family_for(spec: Dataset, model: Model, training: Table) -> Family:
    """The family, not yet fitted, with the classes that the training rows have."""
    if not model.predicts_classes:
        return FAMILIES[model.family](dispersion=0.0 if FAMILIES[model.family].has_dispersion else 1.0)
    name = spec.response.name
    classes = levels_in(Evaluator(training.frame).value(spec.response), spec.column(name), name)
    listed = ", ".join(classes[:5]) + ", …" * (len(classes) > 5)
    found = f'"{name}" has {len(classes):,} in the training rows ({listed})'
    if len(classes) < 2:
        raise HeldoutError(f"a classifier needs two classes or more, but {found}.")
    if model.family == "binomial" and len(classes) > 2:
        raise HeldoutError(
            f"the binomial family needs two classes, but {found}. Use family: categorical, "
            "merge classes with levels, or give trials if these are counts of successes."
        )
    if len(classes) > MOST_CLASSES:
        raise HeldoutError(f"the categorical family takes at most {MOST_CLASSES} classes, but {found}.")
    return FAMILIES[model.family](classes=tuple(classes))


def _positive(table: Table, key: str, column: str | None, strict: bool) -> Floats | float:
    if column is None or column not in table.frame:
        return 1.0
    values = as_numbers(table.frame[column], column)
    invalid = (values <= 0) | ((values != np.round(values)) & (key == "trials"))
    if strict and invalid.any():
        raise HeldoutError(
            f'{key} must be positive {"whole " * (key == "trials")}numbers, but column "{column}" holds '
            f"{label_of(values[invalid][0])} ({table.locate(invalid)}). Correct those rows, or exclude them."
        )
    return np.where(invalid, np.nan, values)


def conditions(model: Model, table: Table, y: Floats | None = None) -> Observed:
    """The weights, exposure and trials of some rows. Without `y` they are new rows, and may have gaps."""
    weights, exposure, trials = (
        _positive(table, key, getattr(model, key), y is not None) for key in ("weights", "exposure", "trials")
    )
    return Observed.of(np.full(len(table), np.nan) if y is None else y, weights, np.log(exposure), trials)


def observe(spec: Dataset, model: Model, family: Family, table: Table) -> Observed:
    """A class that training did not have is −1."""
    evaluator = Evaluator(table.frame)
    response, name = evaluator.value(spec.response), spec.response.name
    refuse_undefined(evaluator, table)
    if family.classes:
        return conditions(model, table, codes_of(response, list(family.classes)).astype(float))
    try:
        observed = conditions(model, table, as_numbers(response, name))
    except HeldoutError as error:
        if kind_of(response) == "number":
            raise
        raise HeldoutError(
            f"the {family.name} family needs {family.needs}, but {error} "
            "For classes, use family: binomial or family: categorical."
        ) from None
    invalid = family.outside_support(observed)
    if invalid.any():
        raise HeldoutError(
            f'the {family.name} family needs {family.needs}, but column "{name}" holds '
            f"{label_of(observed.y[invalid][0])} ({table.locate(invalid)}). "
            "Correct those rows, or use family: gaussian."
        )
    size = np.abs(observed.y).max(initial=0)
    if family.link == "identity" and size and not 1 / LARGEST_RESPONSE < size < LARGEST_RESPONSE:
        raise HeldoutError(
            f'"{name}" reaches {size:g}, whose square cannot be computed with. Change its unit, under derive.'
        )
    return observed
