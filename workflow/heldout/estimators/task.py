"""What an estimator is given."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum

from heldout.config.dataset import Dataset
from heldout.config.model import Model
from heldout.config.settings import Settings
from heldout.config.usage import Kinds, needed_columns
from heldout.design.encoding import Encoding
from heldout.design.learning import learn
from heldout.design.matrix import DesignMatrix
from heldout.estimators.imputation.imputer import Imputer
from heldout.families import Family, Observed
from heldout.families.choice import family_for
from heldout.families.response import Response, observe
from heldout.language.durations import Duration
from heldout.store.clean import Cleaning, Clock, Stratum
from heldout.store.tables import Table


class Detail(IntEnum):
    """How much is worked out. Folds and simulations make many fits, and only predict with them."""

    PREDICTIONS = 1
    INTERVALS = 2
    ERRORS = 3
    EVERYTHING = 4


@dataclass(frozen=True)
class Task:
    """A model, with what must be known of its dataset to fit it."""

    spec: Dataset
    model: Model
    kinds: Kinds
    blockwise_above: int
    ahead: tuple[str, Duration] | None = None
    clock: Clock = field(default_factory=Clock)
    horizon: float | None = None
    has_recurrent_events: bool = False
    strata: Mapping[str, Stratum] = field(default_factory=dict)
    training_share: float = 1.0
    imputer: Imputer | None = None
    """It is given if the model has a column with missing values to impute."""
    encoding: Encoding | None = None
    """It is given if the design matrix must have the columns of an earlier fit."""

    @classmethod
    def of(cls, spec: Dataset, model: Model, record: Cleaning, settings: Settings) -> "Task":
        known = (record.ahead, record.clock, record.horizon, record.has_recurrent_events)
        plan = record.imputation
        needed = needed_columns(spec, model, record.columns) if plan else []
        is_imputed = plan and not set(needed).isdisjoint(plan.imputed + plan.derived)
        return cls(
            spec,
            model,
            record.columns,
            settings.blockwise_above,
            *known,
            strata=record.strata or {},
            training_share=record.rows.train / (record.rows.train + record.rows.test),
            imputer=Imputer(spec, record.columns, plan) if plan and is_imputed else None,
        )

    @property
    def response(self) -> Response:
        return Response.of(self.spec, self.model)


@dataclass(frozen=True)
class Design:
    """A model's columns and response, learned on some training rows."""

    training: Table
    matrix: DesignMatrix
    family: Family
    observed: Observed
    response: Response

    @classmethod
    def of(cls, task: Task, training: Table) -> "Design":
        family = family_for(task.spec, task.model, training, task.horizon)
        observed = observe(task.response, family, training)
        if task.spec.survey:
            # With a mean of 1, the weights leave the dispersion that of one row.
            weights = task.response.represented(training)
            observed = replace(observed, weights=weights / weights.mean())
        if task.encoding:
            matrix = DesignMatrix.of(task.encoding, training)
        else:
            matrix = learn(task.spec, task.model, task.kinds, training)
        return cls(training, matrix, family, observed, task.response)
