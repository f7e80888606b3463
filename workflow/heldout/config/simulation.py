"""The `simulate` source: a generating process that is written in the dataset file."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from heldout.config.base import Label, Section, Seed
from heldout.config.combinations import FAMILY_KEYS, FamilyName
from heldout.errors import HeldoutError, suggest
from heldout.language.expressions import parse_expression
from heldout.language.functions import ACROSS_ROWS

SPLIT_COLUMN, TRIALS_COLUMN = "split", "trials"
MOST_CELLS = 200_000_000
DISTRIBUTION_KEYS = {"uniform": {"low", "high"}, "normal": {"mean", "sd"}, "choice": {"values"}}
Positive = Annotated[float, Field(gt=0)]
Size = Annotated[int, Field(ge=1, le=10_000_000)]
Point = dict[Label, float | str]


class Input(Section):
    """The distribution of one input. Inputs are independent of one another."""

    distribution: Literal["uniform", "normal", "choice"]
    low: float | None = None
    high: float | None = None
    mean: float | None = None
    sd: Positive | None = None
    values: tuple[float | str, ...] = Field(default=(), max_length=100)
    """For choice: numbers, or labels."""
    probabilities: tuple[Positive, ...] = ()
    """For choice: one for each value. They are equal unless given."""

    @model_validator(mode="after")
    def _has_its_keys(self) -> Self:
        needed = DISTRIBUTION_KEYS[self.distribution]
        given = {key for key, value in self if value not in (None, ())} - {"distribution"}
        if given - ({"probabilities"} if self.distribution == "choice" else set()) != needed:
            raise ValueError(f"distribution: {self.distribution} takes {' and '.join(sorted(needed))}")
        if self.low is not None and self.high is not None and self.low >= self.high:
            raise ValueError("low must be below high")
        if len({type(value) for value in self.values}) > 1 or len(set(self.values)) < len(self.values):
            raise ValueError("values must be distinct, and all numbers or all labels")
        if self.probabilities and (
            len(self.probabilities) != len(self.values) or not math.isclose(sum(self.probabilities), 1)
        ):
            raise ValueError("give one probability for each value, adding up to 1")
        return self

    def can_give(self, value: float | str) -> bool:
        if self.values or isinstance(value, str):
            return value in self.values
        return self.low is None or self.high is None or self.low <= value <= self.high


class Rows(Section):
    """The training rows or the test rows: drawn, or written out."""

    size: Size | None = None
    evenly_spaced: bool = False
    """Space the only input evenly over its range, and draw the noise alone."""
    points: tuple[Point, ...] = ()
    """In place of a size: rows with a value for each input and for the response."""

    @model_validator(mode="after")
    def _is_drawn_or_given(self) -> Self:
        if (self.size is not None) == bool(self.points) or (self.points and self.evenly_spaced):
            raise ValueError("give either size or points; evenly_spaced goes with size")
        return self


def _rows_shorthand(value: Any) -> Any:
    return {"size": value} if isinstance(value, int) else value


class LearningCurves(Section):
    sizes: tuple[Annotated[int, Field(ge=2, le=100_000)], ...] = Field(
        default=(10, 30, 100, 300, 1000), max_length=20
    )
    """The numbers of training rows. An empty list turns the curves off."""
    models: tuple[Label, ...] = ()
    """By default each model, and the last model of each sweep."""


SomeRows = Annotated[Rows, BeforeValidator(_rows_shorthand, json_schema_input_type=Rows | Size)]


class Simulation(Section):
    inputs: dict[Label, Input] = Field(min_length=1, max_length=100)
    response: Label = "y"
    """The name of the response's column."""
    mean: Label | None = None
    """The response's mean, as an expression over the inputs. For binomial: the probability of a success."""
    classes: dict[Label, Label] = Field(default={}, max_length=50)
    """For categorical, in place of a mean: for each class, an expression proportional to its probability."""
    family: FamilyName = "gaussian"
    noise: dict[str, Positive] = Field(default={})
    """sd (gaussian), scale (laplace), sdlog (lognormal), shape (gamma) or alpha (negative_binomial)."""
    trials: Size | None = None
    """For binomial: the trials in each row, which become a column named trials."""
    train: SomeRows = Rows(size=100)
    test: SomeRows = Rows(size=1000)
    seed: Seed = 0
    at: tuple[Point, ...] = Field(default=(), max_length=10)
    """Inputs at which to tabulate the expected loss."""
    repeats: Annotated[int, Field(ge=10, le=10_000)] = 40
    """The training sets drawn for each point of a learning curve, and for bias and variance."""
    learning_curves: LearningCurves = LearningCurves()

    @property
    def response_kind(self) -> str:
        return FAMILY_KEYS[self.family].response

    @model_validator(mode="after")
    def _has_what_its_family_needs(self) -> Self:
        key = FAMILY_KEYS[self.family].noise
        if list(self.noise) != ([key] if key else []):
            needs = (
                f"needs noise: {{{key}: ...}}" if key else "takes no noise, since its mean sets its variance"
            )
            raise ValueError(f"the {self.family} family {needs}")
        if self.response_kind == "classes" and (self.mean or len(self.classes) < 2):
            raise ValueError("the categorical family takes two classes or more, in place of a mean")
        if self.response_kind != "classes" and (self.classes or not self.mean):
            raise ValueError(f"the {self.family} family needs a mean, and takes no classes")
        if self.trials and self.response_kind != "successes":
            raise ValueError("trials is for the binomial family")
        names = [*self.inputs, self.response, SPLIT_COLUMN]
        if self.trials:
            names.append(TRIALS_COLUMN)
        for name in (name for name in names if names.count(name) > 1):
            raise ValueError(f'two columns would be named "{name}". Rename the input or the response')
        return self

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        rows = (self.train.size or 0) + (self.test.size or 0)
        columns = len(self.inputs) + 1 + len(self.classes)
        if rows * columns > MOST_CELLS:
            raise ValueError(
                f"{rows:,} rows of {columns} columns are more than the limit of {MOST_CELLS:,} numbers. "
                "Draw fewer rows"
            )
        return self

    @model_validator(mode="after")
    def _expressions_are_over_the_inputs(self) -> Self:
        for text in filter(None, [self.mean, *self.classes.values()]):
            try:
                root = parse_expression(text)
            except HeldoutError as error:
                raise ValueError(str(error).rstrip(".")) from None
            for name in (name for name in root.columns if name not in self.inputs):
                raise ValueError(f'there is no input "{name}". {suggest(name, self.inputs).rstrip(".")}')
            for node in root.walk():
                if node.calls(*ACROSS_ROWS):
                    raise ValueError(f"{node.value}() cannot be used here: each row is drawn on its own")
        return self

    @model_validator(mode="after")
    def _rows_fit_the_inputs(self) -> Self:
        if self.test.evenly_spaced:
            raise ValueError("test rows cannot be evenly spaced: they must be a sample of the process")
        if self.train.evenly_spaced and [one.distribution for one in self.inputs.values()] != ["uniform"]:
            raise ValueError("evenly_spaced needs exactly one input, with a uniform distribution")
        whole = [*self.inputs, self.response]
        lists = {"train": self.train.points, "test": self.test.points, "at": self.at}
        for key, points in lists.items():
            names = list(self.inputs) if key == "at" else whole
            for number, point in enumerate(points, start=1):
                if set(point) != set(names):
                    raise ValueError(f"{key}, point {number}: give a value for each of {', '.join(names)}")
                for name, value in point.items():
                    if not self._can_give(name, value):
                        raise ValueError(f"{key}, point {number}: this process cannot give {name} = {value}")
        return self

    def _can_give(self, name: str, value: float | str) -> bool:
        if name in self.inputs:
            return self.inputs[name].can_give(value)
        if self.classes:
            return (value if isinstance(value, str) else f"{value:g}") in self.classes
        if isinstance(value, str):
            return False
        if self.response_kind in ("counts", "successes"):
            most = (self.trials or 1) if self.response_kind == "successes" else math.inf
            return value.is_integer() and 0 <= value <= most
        return value > 0 or self.response_kind == "numbers"
