"""What the index, the lessons and the terminal say of each dataset."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["current", "out of date", "failed", "not built", "unavailable"]


@dataclass(frozen=True)
class Unreachable:
    """A source that could not be fetched, and the datasets that read it."""

    datasets: list[str]
    folder: str
    files: list[str]
    attempts: list[str]
    """Each URL that was tried, with why it gave no file."""


@dataclass(frozen=True)
class Entry:
    dataset: str
    title: str
    kind: str
    """Empty where the dataset's file is invalid."""
    status: Status
    replaces: tuple[str, ...] = ()
    """The datasets that were asked for, and whose place this one takes."""
    reasons: tuple[str, ...] = ()
    """Why it failed."""
    is_for_teaching: bool = False
