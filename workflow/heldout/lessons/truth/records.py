"""truth.json: what follows from a known process. Its layout is internal."""

from typing import Literal

from pydantic import Field

from heldout.config.simulation import Point, Simulation
from heldout.store.record import FORMAT, Record

# A wild fit overflows, and a probability of 0 has no logarithm. Such figures are stored as null.
Figure = float | None


class Expectation(Record):
    value: Figure
    std_error: Figure


class Line(Record):
    """One input over its range, with the others held."""

    input: str
    others: Point
    x: list[float]
    mean: list[float] | None
    irreducible: list[Figure]


class Conditional(Record):
    """The loss at one input."""

    expected: Figure
    test_rows: int
    test: Figure
    drawn: Figure
    drawn_std_error: Figure


class TargetValue(Record):
    term: str
    label: str | None = Field(validation_alias="class", serialization_alias="class")
    value: float


class Target(Record):
    """The coefficients that a model is trying to estimate."""

    kind: Literal["true", "closest"]
    is_monte_carlo: bool
    values: list[TargetValue]


class Decomposition(Record):
    is_monte_carlo: bool
    bias2: float
    variance: float
    std_error: Figure


class ModelTruth(Record):
    joint: dict[str, Expectation]
    conditional: list[Conditional]
    loss_along_line: list[Figure]
    coefficients: Target | None
    decomposition: Decomposition | None


class Spread(Record):
    low: Figure
    median: Figure
    high: Figure
    mean: Figure


class Example(Record):
    x: list[float]
    y: list[float]
    curve: list[Figure]
    expected: Figure


class LearningPoint(Record):
    n: int
    failed: int
    train: Spread | None = None
    test: Spread | None = None
    example: Example | None = None


class Truth(Record):
    format: int = FORMAT
    digest: str = ""
    process: Simulation
    unavailable: str | None = None
    """Why nothing follows from the process; the rest is then empty."""
    metric: str = ""
    method: str = ""
    nodes: int = 0
    draws_at_a_point: int = 0
    irreducible: dict[str, Expectation] = {}
    points: list[Point] = []
    irreducible_at_points: list[Figure] = []
    line: Line | None = None
    models: dict[str, ModelTruth] = {}
    learning_curves: dict[str, list[LearningPoint]] = {}

    @property
    def least_loss(self) -> float:
        return self.irreducible[self.metric].value or 0.0
