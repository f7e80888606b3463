"""The `questions` section: what is asked about effects."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from heldout.config.base import Label, Section

Kind = Literal["compare", "means", "slope", "test"]
Scale = Literal["difference", "ratio", "odds_ratio"]
# The keys that may go with each kind.
KEYS: dict[Kind, tuple[str, ...]] = {
    "compare": ("model", "by", "as", "pairs"),
    "means": ("model", "by"),
    "slope": ("model", "by"),
    "test": (),
}


class Question(Section):
    model: Label | None = None
    """It may be left out where there is only one."""
    compare: Label | Annotated[dict[Label, tuple[Label, Label]], Field(min_length=1, max_length=1)] | None = (
        None
    )
    """A column, whose levels are each compared with the reference; or {column: [from, to]}."""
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

    @model_validator(mode="after")
    def _asks_one_thing(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in KEYS) != 1:
            raise ValueError(f"give exactly one of: {', '.join(KEYS)}")
        given = {"as" if key == "scale" else key for key in self.model_fields_set}
        for key in sorted(given - {self.kind, *KEYS[self.kind]}):
            raise ValueError(f"{self.kind} takes no {key}")
        if self.by is not None and self.by == self.column:
            raise ValueError("by must be another column than the one that is asked about")
        if (pair := self.values or self.test) and pair[0] == pair[1]:
            raise ValueError(f'"{pair[0]}" is given twice')
        return self

    @property
    def kind(self) -> Kind:
        return next(kind for kind in KEYS if getattr(self, kind) is not None)

    @property
    def column(self) -> str | None:
        return (
            next(iter(self.compare))
            if isinstance(self.compare, dict)
            else self.compare or self.means or self.slope
        )

    @property
    def values(self) -> tuple[str, str] | None:
        return next(iter(self.compare.values())) if isinstance(self.compare, dict) else None
