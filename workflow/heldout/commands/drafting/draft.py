"""A dataset file in the making, with the reason for each choice."""

import textwrap
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from heldout.display.changes import as_yaml
from heldout.language.english import listed

SCHEMA_COMMENT = "# yaml-language-server: $schema=../dataset.schema.json"
ORDER = (
    "title",
    "source",
    "rename",
    "columns",
    "exclude",
    "time",
    "group",
    "frequency",
    "impute",
    "split",
    "cross_validation",
    "models",
    "questions",
)
BLOCK_STYLE = ("title", "time", "group", "frequency", "models", "cross_validation")
WIDTH = 108
MOST_NAMED = 12


def printable(text: str) -> str:
    """A control character would end a comment, or drive the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def named(columns: list[str]) -> str:
    return listed((f'"{name}"' for name in columns), MOST_NAMED)


@dataclass
class Draft:
    keys: dict[str, Any]
    reasons: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """By the key that they explain."""
    left_out: dict[str, str] = field(default_factory=dict)

    def declare(self, column: str, **settings: Any) -> None:
        self.keys["columns"].setdefault(column, {}).update(settings)

    def declared(self, column: str) -> dict[str, Any]:
        return dict(self.keys["columns"].get(column, {}))

    def _sentences(self, key: str) -> list[str]:
        sentences = list(self.reasons[key])
        if key == "models":
            by_reason = defaultdict(list)
            for column, reason in self.left_out.items():
                by_reason[reason].append(column)
            sentences += [f"Left out {named(columns)}: {reason}" for reason, columns in by_reason.items()]
        return [printable(sentence) for sentence in sentences]

    @property
    def sentences(self) -> list[str]:
        return [sentence for key in ORDER for sentence in self._sentences(key)]

    def as_yaml(self) -> str:
        blocks = []
        for key in ORDER:
            text = ""
            for sentence in self._sentences(key):
                lines = textwrap.wrap(sentence, WIDTH, subsequent_indent="  ", break_on_hyphens=False)
                text += "".join(f"# {line}\n" for line in lines)
            if self.keys.get(key):
                text += as_yaml({key: self.keys[key]}, WIDTH, inline=key not in BLOCK_STYLE)
            blocks.append(text)
        return f"{SCHEMA_COMMENT}\n" + "\n".join(filter(None, blocks))
