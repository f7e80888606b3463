"""The families that a dataset file may name, and the keys that go with each. families/ defines them."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from heldout.errors import suggest

LinkName = Literal["identity", "log", "logit", "probit", "cloglog"]


@dataclass(frozen=True)
class FamilyKeys:
    response: Literal["numbers", "positive", "counts", "successes", "classes"]
    takes: tuple[str, ...]
    """The keys that a model of it may have. `quasi` stands for those errors, and `random` for random
    effects."""
    noise: str | None = None
    """The parameter that a simulation of it needs."""
    links: tuple[LinkName, ...] = ()
    """The default first."""
    is_ordered: bool = False


COUNTS = ("offset", "exposure", "errors", "zero")
FAMILY_KEYS = {
    "gaussian": FamilyKeys(
        "numbers", ("offset", "ridge", "lasso", "errors", "random"), "sd", ("identity", "log")
    ),
    "laplace": FamilyKeys("numbers", ("quantile",), "scale", ("identity",)),
    "lognormal": FamilyKeys("positive", ("offset", "exposure", "errors", "random"), "sdlog", ("log",)),
    "gamma": FamilyKeys("positive", ("offset", "exposure", "errors"), "shape", ("log", "identity")),
    "poisson": FamilyKeys("counts", (*COUNTS, "ridge", "lasso", "quasi"), links=("log", "identity")),
    "negative_binomial": FamilyKeys("counts", COUNTS, "alpha", ("log", "identity")),
    "binomial": FamilyKeys(
        "successes",
        ("offset", "trials", "ridge", "lasso", "errors", "quasi"),
        links=("logit", "probit", "cloglog", "log", "identity"),
    ),
    "ordinal": FamilyKeys("classes", ("errors",), links=("logit",), is_ordered=True),
    "categorical": FamilyKeys("classes", ("ridge", "errors"), links=("logit",)),
}


def families_that_take(key: str) -> list[str]:
    return [name for name, keys in FAMILY_KEYS.items() if key in keys.takes]


def may_be_classes(family: str) -> bool:
    return FAMILY_KEYS[family].response in ("successes", "classes")


def _known(name: str) -> str:
    if name not in FAMILY_KEYS:
        raise ValueError(f'there is no family "{name}". {suggest(name, FAMILY_KEYS).rstrip(".")}')
    return name


def _list_choices(schema: dict[str, Any]) -> None:
    schema["enum"] = list(FAMILY_KEYS)


FamilyName = Annotated[str, AfterValidator(_known), Field(json_schema_extra=_list_choices)]
