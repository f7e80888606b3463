"""The tokens and syntax trees of expressions and formulas. No text is ever given to Python to run."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NoReturn

from heldout.errors import HeldoutError

TOKEN = re.compile(
    r"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)
      | (?P<name>(?:splines::)?[^\W\d][\w.]*)
      | (?P<quoted>`[^`]+`)
      | (?P<text>'[^']*'|"[^"]*")
      | (?P<symbol>\*\*|[=!<>]=|[-+*/^<>=~:(),.|\[\]])""",
    re.VERBOSE,
)
HINTS = {
    "&": "Write and.",
    "%": (
        "For %in%, write a/b or a:b in a formula, and x in [1, 2] in an expression. Put a name with % in "
        "`backticks`."
    ),
    "!": "Write not.",
    "`": "A name in backticks needs both of them.",
    "'": "The quotation is not closed.",
    '"': "The quotation is not closed.",
}
CONTEXT = 40


@dataclass(frozen=True)
class Token:
    kind: str
    text: str
    start: int
    end: int


@dataclass(frozen=True)
class Node:
    """Two nodes are equal when they mean the same, however they were spaced."""

    kind: Literal["number", "text", "constant", "column", "list", "operator", "call"]
    value: str
    arguments: tuple["Node", ...] = ()
    options: tuple[tuple[str, "Node"], ...] = ()
    written: str = field(default="", compare=False)
    start: int = field(default=0, compare=False)
    depth: int = field(default=0, compare=False)

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in (*self.arguments, *(node for _, node in self.options)):
            yield from child.walk()

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(node.value for node in self.walk() if node.kind == "column"))

    @property
    def name(self) -> str:
        """How tables show it: a column by its name, anything else as the user wrote it."""
        return self.value if self.kind == "column" else self.written

    def calls(self, *functions: str) -> bool:
        return self.kind == "call" and self.value in functions

    def option(self, key: str) -> "Node | None":
        return dict(self.options).get(key)


def column_node(name: str) -> Node:
    return Node("column", name, written=quote(name))


def quote(name: str) -> str:
    """A column's name as it is written in a formula."""
    reserved = ("and", "or", "not", "in", "pi", "inf", "true", "false")
    plain = re.fullmatch(r"[^\W\d][\w.]*", name) and name.lower() not in reserved
    return name if plain else f"`{name}`"


def fail(source: str, position: int, problem: str) -> NoReturn:
    """Raise an error that points at the place."""
    start = max(0, position - CONTEXT)
    shown = re.sub(r"\s", " ", source[start : position + CONTEXT])
    raise HeldoutError(f"{problem}\n    {shown}\n    {' ' * (position - start)}^")


def tokenise(source: str) -> list[Token]:
    tokens = []
    position = 0
    while position < len(source):
        if source[position].isspace():
            position += 1
            continue
        match = TOKEN.match(source, position)
        if not match:
            hint = HINTS.get(source[position], "If it is part of a name, put the name in `backticks`.")
            fail(source, position, f"{source[position]!r} is not allowed here. {hint}")
        text = unicodedata.normalize("NFC", match.group())
        tokens.append(Token(str(match.lastgroup), "^" if text == "**" else text, position, match.end()))
        position = match.end()
    return [*tokens, Token("end", "", len(source), len(source))]
