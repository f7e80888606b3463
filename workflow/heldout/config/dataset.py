"""A whole dataset file."""

from functools import cached_property
from pathlib import PurePath
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from heldout.config.base import Label, Name, Section
from heldout.config.claims import Assumption, Claim
from heldout.config.model import Model
from heldout.config.source import Column, Source, TableFormat
from heldout.config.split import CrossValidation, Split
from heldout.language.syntax import Node, quote

BASELINE = "baseline"


def is_pattern(key: str) -> bool:
    """A key of `columns` such as "*_pressure" gives a unit to every column with that ending."""
    return key.startswith("*")


class Exclusion(Section):
    where: str
    reason: str
    """Its line in the row ledger."""


class Image(Section):
    """Columns that are the pixels of a picture, line by line."""

    prefix: str
    width: Annotated[int, Field(ge=2)]


class NewTable(TableFormat):
    """Rows without a response, to be predicted."""

    path: str | None = None
    latest: Annotated[int, Field(ge=1)] | None = None
    """In place of a path: this many of the source's own last rows."""

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.path is None) == (self.latest is None):
            raise ValueError("give exactly one of: path, latest")
        return self


def _predict_shorthand(value: Any) -> Any:
    """A path, or a list of them, stands for tables named after their files."""
    paths = [value] if isinstance(value, str) else value
    if isinstance(paths, list) and all(isinstance(path, str) for path in paths):
        stems = [PurePath(path).name.partition(".")[0] for path in paths]
        names = ["".join(letter if letter.isalnum() else "_" for letter in stem) for stem in stems]
        if len(set(names)) < len(names):
            raise ValueError("two tables have the same name; write them as name: path")
        value = dict(zip(names, paths, strict=True))
    if isinstance(value, dict):
        return {name: {"path": table} if isinstance(table, str) else table for name, table in value.items()}
    return value


class Dataset(Section):
    """One table, how it is cleaned and split, and the models fitted to it."""

    title: Label = ""
    description: str = ""
    """What the data is, for the page."""
    source: Source
    rename: dict[Label, Label] = Field(default={})
    """Old name: new name. Every other key uses the new names."""
    columns: dict[Label, Column] = Field(default={})
    derive: dict[Label, Label] = Field(default={})
    """Name: expression, computed in order."""
    exclude: tuple[Exclusion, ...] = ()
    split: Split = Split()
    cross_validation: CrossValidation | None = None
    models: dict[Name, Model] = Field(min_length=1)
    costs: dict[Label, dict[Label, Annotated[float, Field(ge=0)]]] = Field(default={})
    """True class: {decided class: cost}. A mistake that is not listed costs 1."""
    final_fit: bool = False
    """After scoring, fit again on all rows, for the coefficients to quote and for new predictions."""
    predict: Annotated[
        dict[Name, NewTable],
        BeforeValidator(
            _predict_shorthand, json_schema_input_type=str | list[str] | dict[str, str | NewTable]
        ),
    ] = Field(default={})
    pairs: tuple[Label, ...] = Field(default=(), max_length=8)
    """The columns of the pairs plot."""
    image: Image | None = None
    claims: tuple[Claim, ...] = ()
    assume: tuple[Assumption, ...] = ()
    extends: Name | None = None
    """Another dataset; each top-level key given here replaces that one's whole."""
    default: bool = True
    """Whether a plain run builds it."""
    fallback: Name | None = None
    """The dataset built instead when this one's source cannot be reached."""
    optional: bool = False
    """When unreachable, it is listed as unavailable and the run goes on."""

    @model_validator(mode="before")
    @classmethod
    def _simulations_keep_their_split(cls, keys: Any) -> Any:
        source = keys.get("source") if isinstance(keys, dict) else None
        if isinstance(source, dict) and source.get("simulate") and "split" not in keys:
            return {**keys, "split": {"by": "column", "column": "split"}}
        return keys

    @cached_property
    def first_model(self) -> Model:
        formulas = (model for name, model in self.models.items() if model.formula)
        return next(iter(next(formulas).members("").values()))

    @property
    def response(self) -> Node:
        return self.first_model.parsed.response

    @property
    def has_classes(self) -> bool:
        return self.first_model.predicts_classes

    @cached_property
    def fit_groups(self) -> dict[str, dict[str, Model]]:
        """The models that share a job: the baseline, each plain model, and each sweep's members."""
        first = self.first_model
        written = quote(self.response.value) if self.response.kind == "column" else self.response.written
        baseline = Model(
            formula=f"{written} ~ 1",
            family=first.family,
            weights=first.weights,
            exposure=first.exposure,
            trials=first.trials,
        )
        return {name: model.members(name) for name, model in {BASELINE: baseline, **self.models}.items()}

    @cached_property
    def all_models(self) -> dict[str, Model]:
        return {name: model for group in self.fit_groups.values() for name, model in group.items()}

    def column(self, name: str) -> Column:
        if name in self.columns:
            return self.columns[name]
        patterns = (one for key, one in self.columns.items() if is_pattern(key) and name.endswith(key[1:]))
        return next(patterns, Column())
