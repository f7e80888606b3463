"""The `claims` and `assume` sections: what the audit is asked to check."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from heldout.config.base import Label, Section

Metric = Literal[
    "log_loss",
    "rmse",
    "mse",
    "mae",
    "r2",
    "coverage_90",
    "error_rate",
    "auc",
    "cost",
    "pinball",
    "share_below",
]
# The keys of `of` that together name one figure.
SHAPES = (
    {"model", "term"},
    {"model", "term", "quantity"},
    {"model", "metric", "split"},
    {"model", "summary"},
    {"question"},
    {"rows"},
    {"raw_class"},
    {"column", "quantity", "split"},
)


class Figure(Section):
    """One number of this run."""

    model: Label | None = None
    term: Label | None = None
    quantity: Literal["estimate", "std_error", "mean", "sd", "min", "max"] | None = None
    metric: Metric | None = None
    split: Literal["train", "test", "cv"] | None = None
    summary: str | None = None
    """A key of summary.json."""
    question: Label | None = None
    what: Label | None = None
    """With `by`: which row of answers.csv, where the question has several."""
    by: Label | None = None
    rows: Literal["raw", "train", "test"] | None = None
    raw_class: Label | None = None
    """The raw rows whose response is this class."""
    column: Label | None = None

    @model_validator(mode="after")
    def _names_one_figure(self) -> Self:
        given = {key for key, value in self if value is not None}
        if given - ({"what", "by", "quantity"} if self.question else set()) not in SHAPES:
            choices = "; ".join(", ".join(sorted(shape)) for shape in SHAPES)
            raise ValueError(f"give one of these sets of keys: {choices}")
        if self.quantity and (self.quantity in ("estimate", "std_error")) != (self.column is None):
            raise ValueError(
                "a term or an answer has an estimate and a std_error; a column has a mean, sd, min and max"
            )
        return self


class Claim(Section):
    what: str
    of: Figure
    published: float
    tolerance: Annotated[float, Field(ge=0)]
    """The largest absolute difference that counts as reproduced."""
    citation: str
    reason: str = ""
    """Shown when the figure differs."""


class Assumption(Section):
    that: str
    """An expression that should hold on every clean row."""
    otherwise: str
    """Which reported number it undermines where it does not hold, and the remedy."""
