"""What an estimator is given."""

from dataclasses import dataclass, field
from enum import IntEnum

from heldout.config.dataset import Dataset
from heldout.config.model import Model
from heldout.config.settings import Settings
from heldout.config.usage import Kinds
from heldout.design.learning import learn
from heldout.design.matrix import DesignMatrix
from heldout.families import Family, Observed
from heldout.families.choice import family_for
from heldout.families.response import Response, observe
from heldout.language.durations import Duration
from heldout.store.clean import CleanRecord, Clock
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

    @classmethod
    def of(cls, spec: Dataset, model: Model, record: CleanRecord, settings: Settings) -> "Task":
        known = (record.ahead, record.clock, record.horizon, record.has_recurrent_events)
        return cls(spec, model, record.columns, settings.blockwise_above, *known)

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
        return cls(
            training, learn(task.spec, task.model, task.kinds, training), family, observed, task.response
        )
