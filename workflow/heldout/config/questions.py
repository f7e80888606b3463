"""The `questions` section: what is asked about effects."""

import math
from fractions import Fraction
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema, model_validator

from heldout.config.base import Label, Section

Kind = Literal["compare", "contrast", "means", "slope", "test"]
Scale = Literal["difference", "ratio", "odds_ratio", "hazard_ratio"]
# The keys that may go with each kind.
KEYS: dict[Kind, tuple[str, ...]] = {
    "compare": ("model", "by", "as", "pairs", "at"),
    "contrast": ("model", "by", "as", "at"),
    "means": ("model", "by", "at"),
    "slope": ("model", "by", "at"),
    "test": (),
}


def _as_number(weight: object) -> object:
    try:
        return float(Fraction(weight)) if isinstance(weight, str) else weight
    except (ValueError, ZeroDivisionError):
        raise ValueError(f'"{weight}" is neither a number nor a fraction, such as 1/3') from None


def _as_contrast(weights: dict[str, float]) -> dict[str, float]:
    weights = {level: weight for level, weight in weights.items() if weight}
    total = sum(weights.values())
    if not weights:
        raise ValueError("give a weight to two levels or more")
    if not math.isclose(total, 0, abs_tol=1e-9):
        raise ValueError(
            f"the weights of a contrast must add up to 0, and these add up to {total:g}. A third is "
            "written 1/3"
        )
    return weights


Weight = Annotated[float, BeforeValidator(_as_number), WithJsonSchema({"type": ["number", "string"]})]
Weights = Annotated[dict[Label, Weight], AfterValidator(_as_contrast)]


class Question(Section):
    model: Label | None = None
    """It may be left out where there is only one."""
    compare: Label | Annotated[dict[Label, tuple[Label, Label]], Field(min_length=1, max_length=1)] | None = (
        None
    )
    """A column, whose levels are each compared with the reference; or {column: [from, to]}."""
    contrast: Annotated[dict[Label, Weights], Field(min_length=1, max_length=3)] | None = None
    """{column: {level: weight}}. The weights of several columns multiply."""
    means: Label | None = None
    """A column, for an adjusted mean at each of its levels."""
    slope: Label | None = None
    """A column of numbers, for the average slope in it."""
    test: tuple[Label, Label] | None = None
    """Two nested models."""
    by: Label | None = None
    """A column, for an answer within each of its levels."""
    scale: Scale = Field(default="difference", alias="as")
    pairs: Literal["all"] | None = None
    """Every pair of levels, with Tukey's adjustment."""
    at: Annotated[float, Field(gt=0)] | None = None
    """For a time to an event: the answer is about the probability of no event by this time."""

    @model_validator(mode="after")
    def _asks_one_thing(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in KEYS) != 1:
            raise ValueError(f"give exactly one of: {', '.join(KEYS)}")
        given = {"as" if key == "scale" else key for key in self.model_fields_set}
        for key in sorted(given - {self.kind, *KEYS[self.kind]}):
            raise ValueError(f"{self.kind} takes no {key}")
        if self.at and self.scale == "hazard_ratio":
            raise ValueError("a hazard ratio is the same at every time, so it takes no at")
        if self.by in self.columns:
            raise ValueError("by must be another column than the one that is asked about")
        if (pair := self.values or self.test) and pair[0] == pair[1]:
            raise ValueError(f'"{pair[0]}" is given twice')
        return self

    @property
    def kind(self) -> Kind:
        return next(kind for kind in KEYS if getattr(self, kind) is not None)

    @property
    def columns(self) -> list[str]:
        """Returns the columns that it asks about. Only a contrast has several."""
        asked = self.compare or self.contrast or self.means or self.slope or {}
        return [asked] if isinstance(asked, str) else list(asked)

    @property
    def column(self) -> str | None:
        return next(iter(self.columns), None)

    @property
    def values(self) -> tuple[str, str] | None:
        return next(iter(self.compare.values())) if isinstance(self.compare, dict) else None
