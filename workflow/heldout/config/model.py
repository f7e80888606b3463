"""The `models` section."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from heldout.config.base import Label, Section, Seed
from heldout.config.combinations import (
    FAMILY_KEYS,
    PENALTIES,
    FamilyName,
    FamilyOptions,
    LinkName,
    families_that_take,
    may_be_classes,
    refusal,
)
from heldout.config.formula_roles import Role, follow_up_roles, offset_role, trials_role
from heldout.errors import HeldoutError, located
from heldout.language.formulas import Formula, parse_formula

Strength = Annotated[float, Field(gt=0, strict=True)]
CLUSTER_ROLES = ("errors", "second_errors")


class Errors(Section):
    kind: Literal["classical", "hc1", "hc3", "cluster", "hac", "quasi", "survey"] = "classical"
    """Under the dataset's key survey, every model has the kind survey."""
    column: Label | Annotated[tuple[Label, ...], Field(min_length=1, max_length=2)] | None = None
    """For cluster: the column that names the clusters, or a list of two. By default, the dataset's group."""
    lags: Annotated[int, Field(ge=0)] | None = None
    """For hac: how many rows, in time order, the errors may be correlated over."""

    @model_validator(mode="after")
    def _has_its_setting(self) -> Self:
        if self.column is not None and self.kind != "cluster":
            raise ValueError("kind: cluster needs column, and no other kind takes it")
        if (self.kind == "hac") != (self.lags is not None):
            raise ValueError("kind: hac needs lags, and no other kind takes it")
        if len(set(self.columns)) < len(self.columns):
            raise ValueError("clusters in two ways need two different columns")
        return self

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,) if isinstance(self.column, str) else self.column or ()

    @property
    def is_robust(self) -> bool:
        return self.kind not in ("classical", "quasi")


class Penalty(Section):
    strength: Strength | Literal["cv"] = "cv"
    """λ, or cv to choose it by cross-validation within the training rows."""
    standardize: bool = True
    """Whether the penalty applies to columns scaled to a standard deviation of 1."""
    candidates: tuple[Strength, ...] = ()
    """The strengths that cv tries. By default they follow the scale of the design."""
    folds: Annotated[int, Field(ge=2, le=100)] = 5
    seed: Seed = 0


def _penalty_shorthand(value: Any) -> Any:
    return value if value is None or isinstance(value, dict | Penalty) else {"strength": value}


PenaltyKey = Annotated[
    Penalty | None,
    BeforeValidator(_penalty_shorthand, json_schema_input_type=Penalty | Strength | Literal["cv"] | None),
]


class Model(FamilyOptions):
    formula: str | None = None
    """response ~ predictors, as in R."""
    prediction: Label | None = None
    """In place of a formula: a column of existing predictions to score."""
    family: FamilyName = "gaussian"
    link: LinkName | None = None
    """In place of the family's default."""
    zero: Label | None = None
    """For counts: ~ the predictors of excess zeros, or ~ 1."""
    weights: Label | None = None
    """A column of precisions."""
    exposure: Label | None = None
    """A column that the mean is proportional to."""
    trials: Label | None = None
    """For binomial: a column with the number of trials."""
    offset: Label | None = None
    """A column that is added to the linear predictor, with a coefficient of 1."""
    errors: Errors = Errors()
    ridge: PenaltyKey = None
    """A ridge penalty: its strength, cv, or its settings."""
    lasso: PenaltyKey = None
    """A lasso penalty, given as ridge is. With both, the elastic net."""
    sweep: dict[str, Annotated[tuple[int | float, ...], Field(min_length=1, max_length=100)]] = Field(
        default={}, max_length=1
    )
    """One model for each value, put in for {key} in the formula; the key `ridge` or `lasso` sets that
    strength."""
    description: str = ""
    """A sentence for the page."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if (self.formula is None) == (self.prediction is None):
            raise ValueError("give a formula, or else a column as prediction")
        if self.prediction and (extra := self.model_fields_set - {"prediction", "description"}):
            raise ValueError(
                f"a column of predictions is not fitted, so it takes no {', '.join(sorted(extra))}"
            )
        links = FAMILY_KEYS[self.family].links
        if self.link and self.link not in links:
            raise ValueError(f"the {self.family} family has no {self.link} link. It has: {', '.join(links)}")
        if reason := refusal(self.family, self._keys_beside_formula):
            raise ValueError(reason)
        if self.penalty_key == "lasso" and self.ridge:
            if self.ridge.strength == "cv" and "ridge" not in self.sweep:
                raise ValueError(
                    "in an elastic net only the lasso can be chosen by cv. Give ridge a strength"
                )
            if self.ridge.standardize != (self.lasso or Penalty()).standardize:
                raise ValueError("in an elastic net, ridge and lasso must agree in standardize")
        for key, values in self.sweep.items():
            if key in PENALTIES and min(values) <= 0:
                raise ValueError(f"a {key} strength must be above 0")
            if key not in PENALTIES and f"{{{key}}}" not in (self.formula or ""):
                raise ValueError(f"the formula has no {{{key}}} for the sweep to fill in")
        return self

    @property
    def parsed(self) -> Formula:
        formula = parse_formula(self.formula or "")
        if self.zero is None:
            return formula
        with located("zero"):
            return formula.with_zero_part(
                parse_formula(f"{formula.response.written} ~{self.zero.lstrip().removeprefix('~')}")
            )

    @property
    def _keys_beside_formula(self) -> list[str]:
        names = ("weights", "exposure", "trials", "offset", *FamilyOptions.model_fields, "zero")
        keys = [name for name in names if getattr(self, name)]
        keys += [name for name in PENALTIES if getattr(self, name) or name in self.sweep]
        if self.errors.kind != "classical":
            keys.append(self.errors.kind)
        if self.has_other_link:
            keys.append("link")
        return keys

    @property
    def combined_keys(self) -> list[str]:
        """What it combines, in the words of the table in combinations.py."""
        if not self.formula:
            return self._keys_beside_formula
        parsed = self.parsed
        parts = {
            "random": parsed.random,
            "Surv": parsed.event,
            "start": parsed.start,
            "strata": parsed.strata,
            "absorbed": parsed.absorbed,
            "instruments": parsed.instrumented,
        }
        return [*self._keys_beside_formula, *(key for key, part in parts.items() if part)]

    @property
    def penalty_key(self) -> str | None:
        """Returns the key of its penalty, which for an elastic net is the lasso."""
        return next((key for key in PENALTIES if getattr(self, key) or key in self.sweep), None)

    @property
    def penalty(self) -> Penalty | None:
        """The one whose strength cv may choose."""
        return self.lasso or self.ridge

    @property
    def has_other_link(self) -> bool:
        return self.link is not None and self.link != FAMILY_KEYS[self.family].links[0]

    @property
    def roles(self) -> dict[str, str]:
        """The columns that the model uses beside its formula, by their key."""
        keys = ("weights", "exposure", "trials", "offset", "prediction")
        given = {key: getattr(self, key) for key in keys}
        given |= dict(zip(CLUSTER_ROLES, self.errors.columns, strict=False))
        given |= {role.key: role.column for role in self.follow_up_roles}
        return {key: column for key, column in given.items() if column}

    @property
    def follow_up_roles(self) -> list[Role]:
        return follow_up_roles(self.parsed) if self.formula else []

    @property
    def predicts_classes(self) -> bool:
        return may_be_classes(self.family) and not self.trials

    @property
    def formula_roles(self) -> list[Role]:
        if not self.formula:
            return []
        takes_exposure = self.family in families_that_take("exposure") and not self.has_other_link
        return [role for role in (trials_role(self.parsed), offset_role(self.parsed, takes_exposure)) if role]

    def require_combinable(self, *of_dataset: str) -> None:
        random = self.parsed.random if self.formula else None
        written = (random.written, random.group_columns[0]) if random else ()
        if reason := refusal(self.family, [*self.combined_keys, *of_dataset], *written):
            raise HeldoutError(f"{reason}.")

    def _with_formula_roles(self) -> "Model":
        self.require_combinable()
        if FAMILY_KEYS[self.family].response == "times" and not self.parsed.event:
            raise HeldoutError(
                f"the {self.family} family needs Surv({self.parsed.left}, event) before the ~, where event "
                "is 1 if the event was seen and 0 if the time is censored. If no time is censored, write 1."
            )
        for role in self.formula_roles:
            function = "cbind()" if role.key == "trials" else "offset()"
            if self.family not in families_that_take(role.key):
                raise HeldoutError(
                    f"{function} is for the families {', '.join(families_that_take(role.key))}."
                )
            if getattr(self, role.key):
                raise HeldoutError(f"{function} and the key {role.key} do the same job. Keep one.")
        return self.model_copy(update={role.key: role.column for role in self.formula_roles})

    def grouped_by(self, group: str | None) -> "Model":
        """With its errors clustered by the dataset's group, unless it says otherwise or can have none."""
        is_unsaid = "errors" not in self.model_fields_set
        lacks_column = self.errors.kind == "cluster" and self.errors.column is None
        members = self.members("").values()
        can_cluster = not any(refusal(self.family, [*member.combined_keys, "cluster"]) for member in members)
        if group and self.formula and can_cluster and (is_unsaid or lacks_column):
            return self.model_copy(update={"errors": Errors(kind="cluster", column=group)})
        return self

    def members(self, name: str) -> dict[str, "Model"]:
        """The model itself, or one for each value of its sweep, which keeps that one value."""
        if not self.sweep:
            return {name: self._with_formula_roles()}
        ((key, values),) = self.sweep.items()
        members = {}
        for value in values:
            change: dict[str, Any] = {"formula": (self.formula or "").replace(f"{{{key}}}", str(value))}
            if key in PENALTIES:
                change[key] = (getattr(self, key) or Penalty()).model_copy(update={"strength": float(value)})
            members[f"{name}_{value}"] = self.model_copy(
                update={**change, "sweep": {key: (value,)}}
            )._with_formula_roles()
        return members
