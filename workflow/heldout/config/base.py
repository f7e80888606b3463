"""What every section of a dataset file has in common."""

import datetime
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

# Names become folders, rule names and shell arguments.
NAME_PATTERN = r"^\w[\w.+-]{0,99}$"


def as_label(value: Any) -> Any:
    """YAML reads `1`, `true` and `2024-01-01` as other types, where a name or label is meant."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, int | float | datetime.date):
        return str(value)
    return value


Label = Annotated[str, BeforeValidator(as_label), WithJsonSchema({"type": ["string", "number", "boolean"]})]
Name = Annotated[str, Field(pattern=NAME_PATTERN), BeforeValidator(as_label)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )
