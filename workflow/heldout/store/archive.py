"""Dataclasses and arrays in one .npz file: a JSON tree, with the arrays beside it. Nothing is pickled."""

import dataclasses
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from pydantic import BaseModel

from heldout.errors import HeldoutError
from heldout.store.files import atomic

FORMAT = 1


def _encode(value: Any, arrays: dict[str, Any]) -> Any:
    if isinstance(value, np.ndarray):
        name = f"array {len(arrays)}"
        arrays[name] = value
        return {"array": name}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, BaseModel):
        return {"record": type(value).__name__, "fields": value.model_dump()}
    if isinstance(value, pd.Index):
        return {"index": value.tolist()}
    if isinstance(value, list):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"tuple": [_encode(item, arrays) for item in value]}
    if isinstance(value, dict):
        return {"pairs": [_encode(list(pair), arrays) for pair in value.items()]}
    if dataclasses.is_dataclass(value):
        fields = {one.name: _encode(getattr(value, one.name), arrays) for one in dataclasses.fields(value)}
        return {"class": type(value).__name__, "fields": fields}
    return value


def _decode(tree: Any, arrays: Any, classes: dict[str, Any]) -> Any:
    match tree:
        case list():
            return [_decode(item, arrays, classes) for item in tree]
        case {"array": name}:
            return arrays[name]
        case {"record": name, "fields": fields}:
            return classes[name].model_validate(fields)
        case {"index": labels}:
            return pd.Index(labels, dtype="str")
        case {"tuple": items}:
            return tuple(_decode(items, arrays, classes))
        case {"pairs": pairs}:
            return dict(_decode(pairs, arrays, classes))
        case {"class": name, "fields": fields}:
            return classes[name](**{key: _decode(item, arrays, classes) for key, item in fields.items()})
    return tree


def write_archive(path: Path, value: Any) -> None:
    arrays: dict[str, Any] = {}
    tree = json.dumps({"format": FORMAT, "value": _encode(value, arrays)})
    with atomic(path) as partial, partial.open("wb") as file:
        np.savez(file, tree=np.frombuffer(tree.encode(), np.uint8), **arrays)


def read_archive(path: Path, allowed: Iterable[type]) -> Any:
    """Only the `allowed` classes are built, so a stranger's file runs no code."""
    try:
        with np.load(path, allow_pickle=False) as arrays:
            tree = json.loads(arrays["tree"].tobytes())
            return _decode(tree["value"], arrays, {one.__name__: one for one in allowed})
    except (OSError, ValueError, LookupError, TypeError, EOFError, BadZipFile) as error:
        raise HeldoutError(f"{path} cannot be read ({error}). Run snakemake again.") from None
