"""What every stored JSON record has in common."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field

from heldout.store.files import read_json, write_json

FORMAT = 1


def if_given() -> Any:
    """A field that is left out of the file when it is None."""
    return Field(default=None, exclude_if=lambda value: value is None)


class Record(BaseModel):
    """A key that a later release adds has a default, so that the files of earlier ones still load.

    A number that does not exist is NaN or None when it is written, and None when it is read.
    """

    model_config = ConfigDict(frozen=True, defer_build=True, serialize_by_alias=True, validate_by_name=True)

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate(read_json(path))

    def write(self, path: Path) -> None:
        write_json(path, self.model_dump())

    def changed(self, **fields: Any) -> Self:
        """A copy with other values in some fields, checked as a new record would be."""
        if unknown := fields.keys() - type(self).model_fields.keys():
            raise TypeError(f"{type(self).__name__} has no field {', '.join(unknown)}")
        return self.model_validate({**dict(self), **fields})
