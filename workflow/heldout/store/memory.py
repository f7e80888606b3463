"""A working directory that is held in memory, so that a notebook can run the jobs and write nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

Files = dict[Path, bytes | memoryview]
"""The content of each file, by its path in the working directory."""

_held: ContextVar[Files | None] = ContextVar("held", default=None)


def held_files() -> Files | None:
    """Returns None while the working directory is the one on disk."""
    return _held.get()


@contextmanager
def in_memory(files: Files) -> Iterator[None]:
    """Makes `store/` read from and write to these files, in this thread alone."""
    token = _held.set(files)
    try:
        yield
    finally:
        _held.reset(token)
