"""The response of a model, checked against its family's support."""

from dataclasses import dataclass, replace

import numpy as np

from heldout.config.combinations import FamilyOptions
from heldout.config.dataset import Dataset
from heldout.config.model import Model
from heldout.design.matrix import refuse_undefined
from heldout.errors import HeldoutError
from heldout.families import Family, Observed
from heldout.families.links import Identity
from heldout.language.evaluate import Evaluator
from heldout.language.syntax import Node, quote
from heldout.language.values import Floats, as_labels, as_numbers, kind_of, label_of
from heldout.prepare.levels import codes_of
from heldout.store.tables import Table

LARGEST_RESPONSE = 1e140


def share_advice(share: Node, family: Family, trials: str | None) -> str:
    """Returns the message for a response of shares, with the setting that turns them into successes."""
    unknown = "" if trials else "If the column n holds the number that each share is out of: "
    trials = trials or "n"
    factor = f"({share.written})" if share.kind == "operator" else share.written
    return (
        f'"{share.name}" is a share, and the {family.name} family needs the number of successes. {unknown}'
        f"Write round({factor} * {quote(trials)}) before the ~, or make that a column under derive. Give "
        f"{trials} as trials, not as weights (trials: {trials})."
    )


def _positive(table: Table, key: str, column: str | None, strict: bool) -> Floats | float:
    if column is None or column not in table.frame:
        return 1.0
    values = as_numbers(table.frame[column], column)
    invalid = values <= 0
    wanted = "positive numbers"
    if key == "trials":
        invalid |= values != np.round(values)
        wanted = "positive whole numbers"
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
    event: str | None = None
    start: str | None = None
    strata: str | None = None
    sampling_weights: str | None = None
    """They weight the fit and its averages. Unlike `weights`, they are no part of a row's distribution."""

    @classmethod
    def of(cls, spec: Dataset, model: Model) -> "Response":
        follow_up = {role.key: role.column for role in model.follow_up_roles}
        conditions = (model.weights, model.exposure, model.trials, model.offset)
        sampling_weights = spec.survey.weight_column if spec.survey else None
        return cls(spec.response, *conditions, **follow_up, sampling_weights=sampling_weights)

    @property
    def is_weighted(self) -> bool:
        return bool(self.weights or self.sampling_weights)

    def represented(self, table: Table) -> Floats:
        """Returns how many members of the population each row stands for."""
        return (
            table.frame[self.sampling_weights].to_numpy(float)
            if self.sampling_weights
            else np.ones(len(table))
        )

    @property
    def condition_columns(self) -> list[str]:
        return [name for name in (self.weights, self.exposure, self.trials, self.offset) if name]

    def offsets(self, table: Table) -> Floats | float:
        """Returns the offset without that of the exposure."""
        if self.offset is None or self.offset not in table.frame:
            return 0.0
        return as_numbers(table.frame[self.offset], self.offset)

    def conditions(self, table: Table, y: Floats | None = None) -> Observed:
        """Returns the rows' weights, offset and trials. New rows have no `y`, and may lack these too."""
        strict = y is not None
        conditions = Observed.of(
            np.full(len(table), np.nan) if y is None else y,
            weights=_positive(table, "weights", self.weights, strict),
            offset=np.log(_positive(table, "exposure", self.exposure, strict)) + self.offsets(table),
            trials=_positive(table, "trials", self.trials, strict),
        )
        if y is None:
            return conditions
        frame = table.frame
        return replace(
            conditions,
            event=as_numbers(frame[self.event], self.event) if self.event else None,
            start=as_numbers(frame[self.start], self.start) if self.start else None,
            stratum=as_labels(frame[self.strata]).to_numpy(object) if self.strata else None,
        )


def observe(response: Response, family: Family, table: Table) -> Observed:
    """Returns the rows' response. A class that the training rows did not have is −1."""
    evaluator = Evaluator(table.frame)
    values = evaluator.value(response.node)
    name = response.node.name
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
        raise HeldoutError(share_advice(response.node, family, response.trials))
    if invalid.any():
        other = family.instead or "family: gaussian"
        if (
            not family.instead
            and not family.chosen(FamilyOptions(), is_quasi=True, is_whole=False)
            .outside_support(observed)
            .any()
        ):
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
