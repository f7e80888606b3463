"""A whole dataset file."""

from functools import cached_property
from itertools import count
from pathlib import PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from heldout.config.base import Label, Name, Section
from heldout.config.claims import Assumption, Claim
from heldout.config.combinations import KAPLAN_MEIER, FamilyOptions
from heldout.config.model import Errors, Model
from heldout.config.questions import Question, Scale
from heldout.config.sample import Impute, Survey, cluster_column
from heldout.config.simulation import SPLIT_COLUMN
from heldout.config.source import Column, Join, Source, TableFormat
from heldout.config.split import CrossValidation, Folding, Split
from heldout.config.tables import Tables
from heldout.language.syntax import Node, quote

BASELINE = "baseline"


def is_pattern(key: str) -> bool:
    """A key of `columns` such as "*_pressure" gives a unit to every column with that ending."""
    return key.startswith("*")


class Exclusion(Section):
    where: str
    reason: str
    """Its line in the row ledger."""


class AlwaysInherited(Section):
    derive: tuple[Label, ...] = ()
    columns: tuple[Label, ...] = ()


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
    join: tuple[Join, ...] = ()
    rename: dict[Label, Label] = Field(default={})
    """Old name: new name. Every other key uses the new names."""
    columns: dict[Label, Column] = Field(default={})
    derive: dict[Label, Label] = Field(default={})
    """Name: expression, computed in order."""
    exclude: tuple[Exclusion, ...] = ()
    time: Label | None = None
    """The column that puts the rows in time order."""
    group: Label | None = None
    """The column that names a unit which is measured repeatedly, such as a patient."""
    frequency: Label | None = None
    """A column that says how many identical rows each one stands for."""
    survey: Survey | None = None
    """How the rows were sampled. Estimates, descriptions and scores are then those of the population."""
    impute: Impute | None = None
    """Missing values of predictors are imputed by chained equations, and results pooled by Rubin's rules."""
    horizon: Annotated[float, Field(gt=0)] | None = None
    """For a time to an event: the time at which predictions are made and scored."""
    split: Split = Split()
    cross_validation: CrossValidation | None = None
    models: dict[Name, Model] = Field(min_length=1)
    questions: dict[Name, Question] = Field(default={})
    """What to ask of the models. The report leads with the answers."""
    describe_by: Label | None = None
    """A column to describe the data by, such as the treatment arm. By default, the first that is compared."""
    tables: Tables = Tables()
    """The rows and the digits of the tables for a paper."""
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
    always_inherited: AlwaysInherited = AlwaysInherited()
    """Derived columns, and their settings, that a variant keeps though it replaces derive or columns."""
    teaching: bool = False
    """Whether the index lists it after the others, as an example for teaching."""
    default: bool = True
    """Whether a plain run builds it."""
    fallback: Name | None = None
    """The dataset built instead when this one's source cannot be reached."""
    optional: bool = False
    """When unreachable, it is listed as unavailable and the run goes on."""

    @model_validator(mode="before")
    @classmethod
    def _split_follows_the_rows(cls, keys: Any) -> Any:
        """What `split` leaves unsaid comes from a simulation, a survey's clusters, `group` or `time`."""
        if not isinstance(keys, dict) or not isinstance(split := keys.get("split", {}), dict):
            return keys
        if isinstance(source := keys.get("source"), dict) and source.get("simulate") and not split:
            return {"split": {"by": "column", "column": SPLIT_COLUMN}, **keys}
        survey = keys.get("survey")
        is_drawn = split.get("by", "group") in ("random", "group") and not {"column", "test_from"} & set(
            split
        )
        if isinstance(survey, dict) and survey.get("clusters") and is_drawn:
            column = cluster_column(survey["clusters"], survey.get("strata"))
            return {**keys, "split": {**split, "by": "group", "column": column}}
        usual = next((key for key in ("group", "time") if keys.get(key) is not None), None)
        by = split.get("by", "time" if usual and "test_from" in split else usual)
        if by not in ("group", "time") or keys.get(by) is None:
            return keys
        share = {"test": Split().test} if by == "time" and "test_from" not in split else {}
        return {**keys, "split": {"by": by, "column": keys[by], **share, **split}}

    @model_validator(mode="after")
    def _has_one_way_to_fold(self) -> Self:
        if self.validated_by != self.folded_by and self.folded_by[1]:
            raise ValueError(
                f'cross_validation takes no group here, since the folds follow "{self.folded_by[1]}"'
            )
        return self

    @property
    def row_keys(self) -> dict[str, str]:
        """The columns that define the unit of observation, by their keys."""
        given = {"time": self.time, "group": self.group, "frequency": self.frequency}
        given["cross_validation.group"] = self.cross_validation.group if self.cross_validation else None
        return {key: column for key, column in given.items() if column is not None}

    @property
    def independent_unit(self) -> str | None:
        """The column whose rows stay together in folds and in the bootstrap."""
        return (self.survey.cluster_column if self.survey else None) or self.group

    @property
    def sample_keys(self) -> list[str]:
        """Its own keys in the table of combinations, which count for every model."""
        return [key for key in ("survey", "impute") if getattr(self, key)]

    @property
    def folded_by(self) -> Folding:
        """How the training rows are divided into folds, and by which column."""
        if self.split.by in ("time", "group"):
            return self.split.by, self.split.column
        if self.independent_unit:
            return "group", self.independent_unit
        return ("time", self.time) if self.time and self.split.by != "random" else ("random", None)

    @property
    def validated_by(self) -> Folding:
        """The same for `cross_validation`, which may name a group of its own."""
        group = self.cross_validation.group if self.cross_validation else None
        return ("group", group) if group else self.folded_by

    @cached_property
    def first_model(self) -> Model:
        formulas = (model for model in self.models.values() if model.formula)
        return next(iter(next(formulas).members("").values()))

    @property
    def response(self) -> Node:
        return self.first_model.parsed.response

    @property
    def has_classes(self) -> bool:
        return self.first_model.predicts_classes

    @cached_property
    def has_follow_up(self) -> bool:
        """Whether the response is a time to an event."""
        return self.first_model.parsed.event is not None

    def scale_of(self, question: Question) -> Scale | Literal["time_ratio"]:
        """Returns what a question's figures are. Without `at`, a ratio of times to an event is meant."""
        is_of_times = self.has_follow_up and question.scale == "ratio" and question.at is None
        return "time_ratio" if is_of_times else question.scale

    @cached_property
    def _own_groups(self) -> dict[str, dict[str, Model]]:
        return {name: self._with_errors(model).members(name) for name, model in self.models.items()}

    def _with_errors(self, model: Model) -> Model:
        if self.survey and model.formula:
            return model.model_copy(update={"errors": Errors(kind="survey")})
        return model.grouped_by(self.group)

    @cached_property
    def own_models(self) -> dict[str, Model]:
        """Without the baselines, and with each sweep's members."""
        return {name: model for group in self._own_groups.values() for name, model in group.items()}

    @cached_property
    def derived(self) -> dict[str, str]:
        """`derive`, and then the columns that parts of formulas, such as offset(), call for."""
        roles = (
            role
            for model in self.own_models.values()
            for role in (*model.formula_roles, *model.follow_up_roles)
        )
        return self.derive | {role.column: role.expression for role in roles if role.expression}

    def _intercept_only(self, model: Model) -> Model:
        """That of a time to an event is the Kaplan–Meier estimate."""
        errors = Errors(kind="survey" if self.survey else "classical")
        if self.has_follow_up:
            formula = f"{model.parsed.left} ~ 1"
            return Model(formula=formula, family=KAPLAN_MEIER, weights=model.weights, errors=errors)
        written = quote(self.response.value) if self.response.kind == "column" else self.response.written
        strata = model.parsed.strata
        return Model(
            formula=f"{written} ~ {strata.written if strata else 1}",
            family=model.family,
            weights=model.weights,
            exposure=model.exposure,
            trials=model.trials,
            offset=model.offset,
            errors=errors,
            zero="~ 1" if model.zero else None,
            link=model.link if model.offset else None,
            **model.model_dump(include=set(FamilyOptions.model_fields)),
        )

    @cached_property
    def baselines(self) -> dict[str, Model]:
        """An intercept-only model for each family in use, with its weights, exposure and trials."""
        found = {BASELINE: self._intercept_only(self.first_model)}
        taken = {name.casefold() for group, members in self._own_groups.items() for name in (group, *members)}
        for model in (one for one in self.own_models.values() if one.formula):
            if (baseline := self._intercept_only(model)) not in found.values():
                names = (
                    f"{BASELINE}_{model.family}{f'_{number}' if number > 1 else ''}" for number in count(1)
                )
                found[next(name for name in names if name not in taken and name not in found)] = baseline
        return found

    def baseline_of(self, model: Model) -> str:
        """Another family's would differ from it in the spread as well, so that noise could beat it."""
        wanted = self._intercept_only(model) if model.formula else None
        return next((name for name, one in self.baselines.items() if one == wanted), BASELINE)

    @cached_property
    def fit_groups(self) -> dict[str, dict[str, Model]]:
        """The models that share a job: each baseline, each plain model, and each sweep's members."""
        return {name: {name: model} for name, model in self.baselines.items()} | self._own_groups

    @cached_property
    def all_models(self) -> dict[str, Model]:
        return {name: model for group in self.fit_groups.values() for name, model in group.items()}

    def models_asked(self, question: Question) -> list[str]:
        fitted = [name for name, model in self.own_models.items() if model.formula]
        return list(question.test or ([question.model] if question.model else fitted))

    def column(self, name: str) -> Column:
        if name in self.columns:
            return self.columns[name]
        patterns = (one for key, one in self.columns.items() if is_pattern(key) and name.endswith(key[1:]))
        return next(patterns, Column())
