"""Counts and lists in sentences."""

import re
from collections.abc import Iterable

MOST_NAMED = 5


def listed(names: Iterable[str], most: int = MOST_NAMED) -> str:
    items = list(names)
    if len(items) > most:
        return f"{', '.join(items[:most])} and {len(items) - most:,} more"
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def words_of(name: str) -> list[str]:
    """In lower case, from a column's name such as follow_up, Follow.Up or followUp."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def first_sentence(text: str) -> str:
    return re.split(r"(?<=\.) (?=[A-Z])", text, maxsplit=1)[0]
