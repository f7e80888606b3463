"""The table of which keys of a model go together.

The validator, the audit's remedies, `heldout add`, the manual and the contract test all read it. A key here
is a key of a model, a kind of `errors`, `link` for a link other than the family's default, the dataset's
`survey` or `impute`, or a part of the formula: `random` for a random term, `Surv`, `start` for its form with
three arguments, `strata`, `matched` for that without `Surv`, `absorbed` effects, and `instruments`.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from heldout.config.base import Section
from heldout.errors import suggest

LinkName = Literal["identity", "log", "logit", "probit", "cloglog"]
PENALTIES = ("lasso", "ridge")
ROBUST = ("hc1", "hc3", "cluster", "hac")
ERRORS = (*ROBUST, "quasi")
SAMPLES = ("survey", "impute")


class Limits(Section):
    below: float | None = None
    """A response at this limit stands for that value or any lower one."""
    above: float | None = None

    @model_validator(mode="after")
    def _leaves_room(self) -> Self:
        if self.below is None and self.above is None:
            raise ValueError("give below, above or both")
        if self.below is not None and self.above is not None and self.below >= self.above:
            raise ValueError("below must be less than above")
        return self


class FamilyOptions(Section):
    """The keys of a model that set a parameter of its family. The model's baseline shares them."""

    quantile: Annotated[float, Field(gt=0, lt=1)] | None = None
    """For laplace: the quantile to fit, such as 0.9."""
    power: Annotated[float, Field(gt=1, lt=2)] | None = None
    """For tweedie: the power of the mean that the variance is proportional to. By default it is estimated."""
    ties: Literal["efron", "breslow"] | None = None
    """For cox: how events at the same time are treated. The default is efron."""
    censored: Limits | None = None
    """For gaussian: the limits at which the response is censored, which make it a Tobit model."""


@dataclass(frozen=True)
class FamilyKeys:
    definition: str
    """Its module in families/, and its class. It is imported only when a model is fitted."""
    response: Literal["numbers", "positive", "amounts", "shares", "counts", "successes", "classes", "times"]
    links: tuple[LinkName, ...]
    """The default comes first."""
    takes: tuple[str, ...]
    """The keys that a model of this family may have, besides `weights` and `link`."""
    noise: str | None = None
    """The parameter that a simulation of this family needs."""
    is_ordered: bool = False
    """Whether the order of the response's classes matters."""
    ratios: tuple[str, ...] = ()
    """For a time to an event: the ratios that it holds to be the same throughout."""


RATES = ("offset", "exposure", *ROBUST)
FAMILY_KEYS = {
    "gaussian": FamilyKeys(
        "continuous:Gaussian",
        "numbers",
        ("identity", "log"),
        ("offset", *ROBUST, *PENALTIES, "random", "absorbed", "instruments", "censored"),
        "sd",
    ),
    "laplace": FamilyKeys("quantile:Laplace", "numbers", ("identity",), ("quantile",), "scale"),
    "lognormal": FamilyKeys(
        "continuous:Lognormal",
        "positive",
        ("log",),
        (*RATES, "random", "absorbed", "Surv"),
        "sdlog",
        ratios=("time_ratio",),
    ),
    "gamma": FamilyKeys("continuous:Gamma", "positive", ("log", "identity"), RATES, "shape"),
    "tweedie": FamilyKeys("tweedie:Tweedie", "amounts", ("log",), (*RATES, "power")),
    "beta": FamilyKeys("beta:Beta", "shares", ("logit",), ("offset", *ROBUST)),
    "poisson": FamilyKeys(
        "counts:Poisson",
        "counts",
        ("log", "identity"),
        (*RATES, "quasi", *PENALTIES, "zero", "random", "absorbed"),
    ),
    "negative_binomial": FamilyKeys(
        "counts:NegativeBinomial", "counts", ("log", "identity"), (*RATES, "zero", "random"), "alpha"
    ),
    "binomial": FamilyKeys(
        "binomial:Binomial",
        "successes",
        ("logit", "probit", "cloglog", "log", "identity"),
        ("offset", "trials", *ERRORS, *PENALTIES, "random", "strata"),
    ),
    "ordinal": FamilyKeys("ordinal:Ordinal", "classes", ("logit",), ROBUST, is_ordered=True),
    "categorical": FamilyKeys("categorical:Categorical", "classes", ("logit",), (*ROBUST, "ridge")),
    "cox": FamilyKeys(
        "cox:Cox",
        "times",
        ("log",),
        ("Surv", "start", "strata", "ties", "offset", "hc1", "cluster"),
        ratios=("hazard_ratio",),
    ),
    "weibull": FamilyKeys(
        "censored:Weibull",
        "times",
        ("log",),
        ("Surv", "offset", *ROBUST),
        ratios=("time_ratio", "hazard_ratio"),
    ),
}

# Every family that has a sandwich also takes the keys of a sample.
FAMILY_KEYS = {
    name: replace(keys, takes=(*keys.takes, *SAMPLES)) if "cluster" in keys.takes else keys
    for name, keys in FAMILY_KEYS.items()
}

# Without terms, a model of this family gives that estimate.
KAPLAN_MEIER = "cox"

CLUSTER_INSTEAD = "take {random} out of the formula, and use errors: {{kind: cluster, column: {group}}}"
# For a key that the family does not take: the nearest model that is supported.
NEAREST = {
    "ridge": "For ordered classes the nearest is categorical, and for counts poisson",
    "lasso": "For several classes the nearest is ridge, and for counts poisson",
    "quasi": "The other families already have a dispersion; for unequal variance, use errors: {{kind: hc3}}",
    "zero": "For amounts with many zeros, use family: tweedie",
    "quantile": "Use family: laplace",
    "random": f"Here, {CLUSTER_INSTEAD}",
    "Surv": "The usual one is family: cox",
    "start": "Use family: cox",
    **dict.fromkeys(SAMPLES, "For the mean in place of a quantile, use gaussian"),
    "strata": "For a level of its own in each stratum, absorb it, as in y ~ x | column, or add C(column)",
    "absorbed": "For binomial and cox, write strata(column) in its place, for counts use poisson with "
    "clustered errors, and otherwise add C(column). For zero inflation, use the key zero",
    "instruments": "For a response of 0 and 1, gaussian gives the linear probability model",
    "censored": "For a censored time, write Surv(time, event) before the ~",
    **dict.fromkeys(
        ROBUST,
        "For robust errors in a Cox model, use kind: hc1 or cluster. A laplace model has its own, and "
        "takes no errors",
    ),
}
NAMES = {
    "random": "a random term",
    "Surv": "Surv()",
    "start": "Surv(start, stop, event)",
    "strata": "strata()",
    "absorbed": "an absorbed effect, which follows a |,",
    "instruments": "two-stage least squares",
}
# No key on the left goes with any key on the right.
CONFLICTS = [
    (PENALTIES, ERRORS, "a {left} fit has no standard errors, so it takes no errors"),
    (PENALTIES, ["link"], "a {left} fit has the default link of its family. Remove link, or the penalty"),
    (["zero"], [*PENALTIES, "link"], "a zero-inflated model takes no {right}. Remove that, or zero"),
    (
        ["zero"],
        ["quasi"],
        "a zero-inflated model has no quasi errors. The nearest is family: negative_binomial",
    ),
    (["exposure"], ["link"], "exposure needs the log link. Remove link, or multiply the predictors by it"),
    (
        ["random"],
        ["link"],
        f"a mixed model has the default link of its family. Remove link, or {CLUSTER_INSTEAD}",
    ),
    (["Surv"], ["exposure"], "a time to an event takes no exposure. Remove it"),
    (["Surv", "censored"], ["random"], f"a censored response takes no random term. Here, {CLUSTER_INSTEAD}"),
    (["censored"], [*PENALTIES, "link"], "a Tobit model takes no {right}. Remove that, or censored"),
    (
        ["strata"],
        ["trials", "link", *PENALTIES, "hc3", "hac", "quasi"],
        "a conditional logit takes no {right}. Remove that, or write C(column) in place of strata()",
    ),
    (
        ["random"],
        [*PENALTIES, "zero", "strata", "absorbed", "instruments"],
        "a mixed model takes no {right}. Remove that, or {random}",
    ),
    (
        ["absorbed"],
        [*PENALTIES, "link", "zero", "Surv", "censored"],
        "a model with absorbed effects takes no {right}. Remove that, or write C(column) in their place",
    ),
    (
        ["instruments"],
        [*PENALTIES, "link", "censored"],
        "two-stage least squares takes no {right}. Remove that",
    ),
    (
        ["survey"],
        ["weights", *ERRORS],
        "survey gives every model its weights and its standard errors. Remove this model's weights and "
        "errors",
    ),
    (
        SAMPLES,
        PENALTIES,
        "a {right} fit has no standard errors, which {left} needs. Remove the penalty, or make this model a "
        "dataset of its own without {left}",
    ),
    (
        SAMPLES,
        ["random"],
        "a mixed model does not go with {left}. Take {random} out of the formula, and write group: {group} "
        "or, in a survey, make that the clusters",
    ),
    (
        SAMPLES,
        ["matched"],
        "a conditional logit does not go with {left}. Write C(column) in place of strata()",
    ),
    (["absorbed", "instruments"], ["hc3"], "this model has no leverages, which hc3 needs. Use kind: hc1"),
    (
        ["random"],
        ERRORS,
        f"a mixed model has standard errors of its own. Remove errors, or {CLUSTER_INSTEAD}",
    ),
]


def families_that_take(key: str) -> list[str]:
    return [name for name, keys in FAMILY_KEYS.items() if key in keys.takes]


def refusal(family: str, keys: Collection[str], random: str = "", group: str = "") -> str | None:
    """Says why a model of this family cannot have these keys, and what comes nearest, or returns None.

    `random` is the random term as it was written, and `group` its first column.
    """
    for key in keys:
        if key not in ("weights", "link", *FAMILY_KEYS[family].takes):
            name = NAMES.get(key, key)
            nearest = NEAREST.get(key, "").format(random=random, group=group)
            return f"{name} is for the families {', '.join(families_that_take(key))}. {nearest}".rstrip(". ")
    keys = [*keys, "matched"] if "strata" in keys and "Surv" not in keys else keys
    given = set(keys)
    for lefts, rights, message in CONFLICTS:
        if not given.isdisjoint(lefts) and not given.isdisjoint(rights):
            left = next(key for key in lefts if key in given)
            right = next(key for key in rights if key in given)
            right = "absorbed effects" if right == "absorbed" else right
            return message.format(left=left, right=right, random=random, group=group)
    return None


def may_be_classes(family: str) -> bool:
    return FAMILY_KEYS[family].response in ("successes", "classes")


def _known(name: str) -> str:
    if name not in FAMILY_KEYS:
        raise ValueError(f'there is no family "{name}". {suggest(name, FAMILY_KEYS).rstrip(".")}')
    return name


FamilyName = Annotated[str, AfterValidator(_known), Field(json_schema_extra={"enum": list(FAMILY_KEYS)})]
