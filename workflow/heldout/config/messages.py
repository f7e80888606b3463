"""Pydantic's validation errors, said in the terms of a dataset file."""

import typing
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ValidationError

from heldout.errors import suggest

MOST_PROBLEMS_SHOWN = 5
PLAIN = {
    "tuple_type": "should be a list",
    "dict_type": "should be a mapping of keys to values",
    "model_type": "should be a mapping of keys to values",
}


def _sections(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in typing.get_args(annotation):
        yield from _sections(inner)


def _keys_at(root: type[BaseModel], location: tuple[int | str, ...]) -> list[str]:
    """The valid keys of the section at `location`."""
    section, user_named = root, False
    for step in location:
        if user_named:
            user_named = False
        elif step in section.model_fields:
            annotation = section.model_fields[str(step)].annotation
            section = next(_sections(annotation), section)
            user_named = typing.get_origin(annotation) is dict
    return [field.alias or name for name, field in section.model_fields.items()]


def _place(location: tuple[int | str, ...]) -> str:
    # Pydantic adds steps of its own, such as "constrained-float", for the branches of a union.
    own = [step for step in location if "[" not in str(step) and not str(step).startswith("constrained-")]
    return " > ".join(f"item {step + 1}" if isinstance(step, int) else step for step in own)


def explain(error: ValidationError, root: type[BaseModel], file: str) -> str:
    lines: dict[str, list[str]] = {}
    # An unknown key is usually the cause of a missing one, so it comes first.
    for problem in sorted(error.errors(), key=lambda one: one["type"] != "extra_forbidden"):
        location, given = problem["loc"], problem["input"]
        if problem["type"] == "extra_forbidden":
            location, key = location[:-1], str(location[-1])
            text = f'unknown key "{key}". {suggest(key, _keys_at(root, location))}'
        elif problem["type"] == "missing":
            location, text = location[:-1], f'the key "{location[-1]}" is needed.'
        elif problem["type"] == "value_error":
            text = problem["msg"].removeprefix("Value error, ") + "."
        elif problem["type"] == "string_pattern_mismatch" and location[-1] == "[key]":
            text = "a name may hold only letters, digits and _ . + -, since it becomes a folder."
        else:
            wanted = PLAIN.get(problem["type"], problem["msg"].removeprefix("Input "))
            text = f"{wanted}, not {repr(given)[:60]}."
        lines.setdefault(", ".join(filter(None, [file, _place(location)])), []).append(text)
    shown = [f"{place}: {' Also: '.join(dict.fromkeys(texts))}" for place, texts in lines.items()]
    return "\n".join(shown[:MOST_PROBLEMS_SHOWN])
