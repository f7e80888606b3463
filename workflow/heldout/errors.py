"""The errors that reach a user as a message, never as a traceback."""

import difflib
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec

MOST_CHOICES_SHOWN = 15
USE_WSL = (
    "heldout's workflow needs Linux or macOS. On Windows, run `wsl --install`, then install and use heldout "
    "inside WSL."
)


class HeldoutError(Exception):
    """Invalid input. The message says where, what and what to do next."""

    has_place = False
    """Whether the message starts with a place that `located` put there."""


class UnreachableError(HeldoutError):
    """A source could not be fetched. This alone is a reason to fall back."""


class DatasetFileError(HeldoutError):
    """A fault of a dataset file itself. The message names the file."""


class FitError(Exception):
    """Valid input for which no estimate was found. It is reported on the page, and the run goes on."""


def is_posix() -> bool:
    return sys.platform != "win32" and find_spec("fcntl") is not None


def require_posix() -> None:
    if not is_posix():
        raise HeldoutError(USE_WSL)


def suggest(name: str, choices: Iterable[str]) -> str:
    """The sentences that follow an unknown name: the nearest valid one, and the choices."""
    known = list(choices)
    folded = {choice.casefold(): choice for choice in known}
    nearest = difflib.get_close_matches(name.casefold(), folded, n=1)
    listed = ", ".join(known[:MOST_CHOICES_SHOWN])
    if len(known) > MOST_CHOICES_SHOWN:
        listed += f" and {len(known) - MOST_CHOICES_SHOWN:,} more"
    guess = f'Did you mean "{folded[nearest[0]]}"? ' if nearest else ""
    return f"{guess}The choices are: {listed or 'none'}."


def require_known(what: str, name: str, choices: Collection[str]) -> None:
    if name not in choices:
        raise HeldoutError(f'there is no {what} "{name}". {suggest(name, choices)}')


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put `place` in front of the message of any HeldoutError raised inside."""
    try:
        yield
    except HeldoutError as error:
        placed = type(error)(f"{place}: {error}")
        placed.has_place = True
        raise placed from None
