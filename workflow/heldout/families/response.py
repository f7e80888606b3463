"""The response of a model, checked against its family's support."""

from dataclasses import dataclass, replace

import numpy as np

from heldout.config.dataset import Dataset
from heldout.config.model import Model
from heldout.design.matrix import refuse_undefined
from heldout.errors import HeldoutError
from heldout.families import FAMILIES, Family, Observed
from heldout.families.continuous import Quantile
from heldout.families.links import LINKS, Identity
from heldout.families.zero_inflated import ZERO_INFLATED
from heldout.language.evaluate import Evaluator
from heldout.language.syntax import Node, quote
from heldout.language.values import Floats, as_numbers, kind_of, label_of, number_in
from heldout.prepare.levels import codes_of, levels_in
from heldout.store.tables import Table

MOST_CLASSES, MOST_ORDERED_CLASSES = 200, 20
LARGEST_RESPONSE = 1e140


def _is_share(label: str) -> bool:
    number = number_in(label)
    return number is not None and 0 <= number <= 1


def _as_successes(share: Node, trials: str | None) -> str:
    """Returns the setting that turns a share into a number of successes."""
    unknown = "" if trials else "If the column n holds the number that each share is out of: "
    trials = trials or "n"
    factor = f"({share.written})" if share.kind == "operator" else share.written
    return (
        f"{unknown}Write round({factor} * {quote(trials)}) before the ~, and give {trials} as trials, not as "
        f"weights (trials: {trials})."
    )


def _refuse_unordered(spec: Dataset, training: Table, classes: list[str], found: str) -> None:
    name, response = spec.response.name, Evaluator(training.frame).value(spec.response)
    if not 2 < len(classes) <= MOST_ORDERED_CLASSES:
        nearest = "binomial" if len(classes) == 2 else "gaussian, or merge classes with levels"
        raise HeldoutError(
            f"the ordinal family takes 3 to {MOST_ORDERED_CLASSES} classes, but {found}. Use family: "
            f"{nearest}."
        )
    is_ordered = (
        kind_of(response) != "category" or response.cat.ordered or None not in map(number_in, classes)
    )
    if not is_ordered or spec.column(name).reference is not None:
        raise HeldoutError(
            f"the ordinal family needs the order of the classes, and {found}. List them from the lowest, "
            f"with no reference: columns: {{{name}: {{levels: […]}}}}."
        )


def _classes(spec: Dataset, model: Model, kind: type[Family], training: Table) -> tuple[str, ...]:
    name = spec.response.name
    classes = levels_in(Evaluator(training.frame).value(spec.response), spec.column(name), name)
    listed = ", ".join([*classes[:5], "…"] if len(classes) > 5 else classes)
    found = f'"{name}" has {len(classes):,} in the training rows ({listed})'
    if len(classes) < 2:
        raise HeldoutError(f"a classifier needs two classes or more, but {found}.")
    if kind.is_ordered:
        _refuse_unordered(spec, training, classes, found)
        return tuple(classes)
    if not kind.is_multinomial and len(classes) > 2 and all(map(_is_share, classes)):
        raise HeldoutError(
            f'"{name}" is a share, and the {kind.name} family needs the number of successes. '
            f"{_as_successes(spec.response, model.weights)}"
        )
    if not kind.is_multinomial and len(classes) > 2:
        raise HeldoutError(
            f"the {kind.name} family needs two classes, but {found}. Use family: categorical or ordinal, "
            "merge classes with levels, or give trials if these are counts of successes."
        )
    if len(classes) > MOST_CLASSES:
        raise HeldoutError(f"the {kind.name} family takes at most {MOST_CLASSES} classes, but {found}.")
    return tuple(classes)


def _is_whole(spec: Dataset, model: Model, training: Table) -> bool:
    """Classical errors insist on it. A baseline, whose errors nobody quotes, follows the data."""
    if model.errors.kind == "classical" and not any(model is one for one in spec.baselines.values()):
        return True
    response = Evaluator(training.frame).value(spec.response)
    return kind_of(response) != "number" or bool((response.dropna() % 1 == 0).all())


def family_for(spec: Dataset, model: Model, training: Table) -> Family:
    """The family, not yet fitted, with the classes that the training rows have."""
    if model.quantile:
        return replace(Quantile.unfitted(), level=model.quantile)
    if model.zero:
        return ZERO_INFLATED[model.family].unfitted()
    kind = FAMILIES[model.family].variant(model.errors.kind == "quasi", _is_whole(spec, model, training))
    family = kind.unfitted(_classes(spec, model, kind, training) if model.predicts_classes else ())
    return replace(family, link=LINKS[model.link]) if model.link else family


def _positive(table: Table, key: str, column: str | None, strict: bool) -> Floats | float:
    if column is None or column not in table.frame:
        return 1.0
    values = as_numbers(table.frame[column], column)
    invalid, wanted = values <= 0, "positive numbers"
    if key == "trials":
        invalid, wanted = invalid | (values != np.round(values)), "positive whole numbers"
    if strict and invalid.any():
        raise HeldoutError(
            f'{key} must be {wanted}, but column "{column}" holds '
            f"{label_of(values[invalid][0])} ({table.locate(invalid)}). Correct those rows, or exclude them."
        )
    return np.where(invalid, np.nan, values)


@dataclass(frozen=True)
class Response:
    """Where a model finds its response, and the columns that go with it."""

    node: Node
    weights: str | None
    exposure: str | None
    trials: str | None
    offset: str | None = None

    @classmethod
    def of(cls, spec: Dataset, model: Model) -> "Response":
        return cls(spec.response, model.weights, model.exposure, model.trials, model.offset)

    @property
    def condition_columns(self) -> list[str]:
        return [name for name in (self.weights, self.exposure, self.trials, self.offset) if name]

    def offsets(self, table: Table) -> Floats | float:
        """Beside that of the exposure."""
        return (
            as_numbers(table.frame[self.offset], self.offset)
            if self.offset and self.offset in table.frame
            else 0.0
        )

    def conditions(self, table: Table, y: Floats | None = None) -> Observed:
        """The weights, exposure and trials of some rows. Without `y` they are new rows, and may have gaps."""
        strict = y is not None
        return Observed.of(
            np.full(len(table), np.nan) if y is None else y,
            weights=_positive(table, "weights", self.weights, strict),
            offset=np.log(_positive(table, "exposure", self.exposure, strict)) + self.offsets(table),
            trials=_positive(table, "trials", self.trials, strict),
        )


def observe(response: Response, family: Family, table: Table) -> Observed:
    """A class that training did not have is −1."""
    evaluator = Evaluator(table.frame)
    values, name = evaluator.value(response.node), response.node.name
    refuse_undefined(evaluator, table)
    if family.classes:
        return response.conditions(table, codes_of(values, list(family.classes)).astype(float))
    try:
        observed = response.conditions(table, as_numbers(values, name))
    except HeldoutError as error:
        if kind_of(values) == "number":
            raise
        raise HeldoutError(
            f"the {family.name} family needs {family.needs}, but {error} "
            "For classes, use family: binomial or family: categorical."
        ) from None
    invalid = family.outside_support(observed)
    if invalid.any() and response.trials and ((observed.y >= 0) & (observed.y <= 1)).all():
        raise HeldoutError(
            f'"{name}" is a share, and the {family.name} family needs the number of successes. '
            f"{_as_successes(response.node, response.trials)}"
        )
    if invalid.any():
        other = "family: gaussian"
        if not family.variant(is_quasi=True, is_whole=False).unfitted().outside_support(observed).any():
            other = "errors: {kind: hc3}, with which this family takes amounts that are not whole"
        raise HeldoutError(
            f'the {family.name} family needs {family.needs}, but column "{name}" holds '
            f"{label_of(observed.y[invalid][0])} ({table.locate(invalid)}). "
            f"Correct those rows, or use {other}."
        )
    size = np.abs(observed.y).max(initial=0)
    if family.natural_link == Identity() and size and not 1 / LARGEST_RESPONSE < size < LARGEST_RESPONSE:
        raise HeldoutError(
            f'"{name}" reaches {size:g}, whose square cannot be computed with. Change its unit, under derive.'
        )
    return observed
