"""Writing files whole or not at all, and hashing them."""

import hashlib
import io
import json
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from heldout.store.journal import PARTIAL_SUFFIX, writer_of
from heldout.store.memory import held_files


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a temporary path that becomes `path` only if the block succeeds."""
    if writer := writer_of(path):
        writer.note([path])
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL_SUFFIX}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def created(path: Path) -> Iterator[BinaryIO]:
    """Yields an open file that is stored whole or not at all, on disk or in memory."""
    held = held_files()
    if held is None:
        with atomic(path) as partial, partial.open("wb") as file:
            yield file
    else:
        buffer = io.BytesIO()
        yield buffer
        held[path] = buffer.getvalue()


def opened(path: Path) -> io.BufferedReader | io.BytesIO:
    held = held_files()
    return path.open("rb") if held is None else io.BytesIO(held[path])


def read_bytes(path: Path) -> bytes:
    with opened(path) as file:
        return file.read()


def write_text(path: Path, text: str) -> None:
    with created(path) as file:
        file.write(text.encode())


def _plain(value: Any) -> Any:
    """JSON has no NaN or infinity, and does not know numpy's types."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(_plain(content), indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(read_bytes(path))


def sha256_of(path: Path) -> str:
    with opened(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
