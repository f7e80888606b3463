"""The families that a dataset file may name, and the keys that go with each. families/ defines them."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from heldout.errors import suggest


@dataclass(frozen=True)
class FamilyKeys:
    response: Literal["numbers", "positive", "counts", "successes", "classes"]
    takes: tuple[str, ...]
    """Which of offset, exposure, trials, ridge and errors a model of it may have."""
    noise: str | None = None
    """The parameter that a simulation of it needs."""


FAMILY_KEYS = {
    "gaussian": FamilyKeys("numbers", ("offset", "ridge", "errors"), noise="sd"),
    "laplace": FamilyKeys("numbers", (), noise="scale"),
    "lognormal": FamilyKeys("positive", ("offset", "exposure", "errors"), noise="sdlog"),
    "gamma": FamilyKeys("positive", ("offset", "exposure", "errors"), noise="shape"),
    "poisson": FamilyKeys("counts", ("offset", "exposure", "ridge", "errors")),
    "negative_binomial": FamilyKeys("counts", ("offset", "exposure", "errors"), noise="alpha"),
    "binomial": FamilyKeys("successes", ("offset", "trials", "ridge", "errors")),
    "categorical": FamilyKeys("classes", ("ridge", "errors")),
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
