"""MathML from a small part of LaTeX, so that templates stay readable and the page needs no network."""

import re
from collections.abc import Iterator

from markupsafe import Markup, escape

TOKEN = re.compile(r"\\(?:text|op)\{[^}]*\}|\\[a-z]+|\d+(?:\.\d+)?|\S")
SPACE = '<mspace width="{}em"></mspace>'


def _atom(token: str, rest: Iterator[str]) -> str:
    def following() -> str:
        return _atom(next(rest), rest)

    if token == "{":
        return f"<mrow>{_row(rest)}</mrow>"
    if token == r"\frac":
        return f"<mfrac>{following()}{following()}</mfrac>"
    if token == r"\hat":
        return f'<mover accent="true">{following()}<mo stretchy="false">ˆ</mo></mover>'
    if token == r"\quad":
        return SPACE.format(1)
    if token.startswith(r"\text{"):
        return f"<mtext>{escape(token[6:-1])}</mtext>"
    if token.startswith(r"\op{"):
        return f"{SPACE.format(0.15)}<mi>{escape(token[4:-1])}</mi>{SPACE.format(0.15)}"
    if token.startswith("\\"):
        raise ValueError(f"{token} is not part of this notation")
    if token[0].isdigit():
        return f"<mn>{token}</mn>"
    if token.isalpha():
        return f"<mi>{token}</mi>"
    return f'<mo stretchy="false">{escape(token.replace("-", "−"))}</mo>'


def _row(tokens: Iterator[str]) -> str:
    items: list[str] = []
    for token in tokens:
        if token == "}":
            break
        if token in ("^", "_"):
            tag = "msup" if token == "^" else "msub"
            items.append(f"<{tag}>{items.pop()}{_atom(next(tokens), tokens)}</{tag}>")
        else:
            items.append(_atom(token, tokens))
    return "".join(items)


def math(source: str, block: bool = False) -> Markup:
    display = ' display="block"' if block else ""
    return Markup(f"<math{display}>{_row(iter(TOKEN.findall(source)))}</math>")
