"""The `split` and `cross_validation` sections."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from heldout.config.base import Label, Section, Seed

Folding = tuple[Literal["time", "group", "random"], str | None]

# The keys that each way to split takes. One that takes a column needs it.
KEYS = {
    "random": ("test", "seed"),
    "time": ("column", "test_from", "test"),
    "group": ("column", "test", "seed"),
    "column": ("column",),
    "none": (),
}


class Split(Section):
    by: Literal["random", "time", "group", "column", "none"] = "random"
    column: Label | None = None
    """The times, the groups, or the labels train and test."""
    test_from: Label | None = None
    """The first time that belongs to the test rows."""
    test: Annotated[float, Field(gt=0, lt=1)] = 0.2
    """The share that is held out: of the rows, of the groups, or the latest of the times."""
    seed: Seed = 0

    @model_validator(mode="after")
    def _has_its_keys(self) -> Self:
        keys = KEYS[self.by]
        if "column" in keys and self.column is None:
            raise ValueError(f"by: {self.by} needs column")
        if extra := self.model_fields_set - {"by", *keys}:
            raise ValueError(f"by: {self.by} takes no {min(extra)}. It takes: {', '.join(keys) or 'nothing'}")
        if self.by == "time" and (self.test_from is not None) == ("test" in self.model_fields_set):
            raise ValueError("by: time needs test_from (a date) or test (the latest share), and not both")
        return self


class CrossValidation(Section):
    folds: Annotated[int, Field(ge=2, le=1000)] = 5
    seed: Seed = 0
    group: Label | None = None
    """A column whose values are held out whole, where the split itself is at random or by a column."""
