"""Every function that a dataset file may call, with what it takes and where it may stand."""

import re
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Literal

from heldout.errors import suggest
from heldout.language.syntax import Node, fail

Place = Literal["expression", "factor"]

DURATION = re.compile(r"([0-9]{1,4}) ?(s|min|h|d|w)")
SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86400, "w": 604800}
LARGEST_COUNT = 1_000_000
KINDS = {
    "column": "a column's name",
    "count": "a whole number",
    "positive": "a number above 0",
    "flag": "True or False",
    "text": "a text in quotes",
    "duration": "a duration such as '5h' (in s, min, h, d or w)",
    "numbers": "a list of increasing numbers such as [0, 18, 65, inf]",
    "texts": "a list of texts in quotes",
    "block": "a block of columns such as starts_with('pixel')",
}


@dataclass(frozen=True)
class Signature:
    usage: str
    required: dict[str, str]
    optional: dict[str, str] = field(default_factory=dict)
    # `learns` needs training rows, `term` must be a whole term, and `rows` looks at other rows.
    scope: Literal["anywhere", "learns", "term", "rows"] = "anywhere"


X = {"x": "value"}
SHIFT = {**X, "time": "column", "by": "duration"}
GROUP = {"group": "column"}
FUNCTIONS = {
    **{
        name: Signature(f"{name}(x)", X) for name in ("I", "log", "log1p", "sqrt", "exp", "abs", "sin", "cos")
    },
    **{name: Signature(f"{name}(time)", X) for name in ("hour", "weekday", "month", "year")},
    "cut": Signature("cut(x, [0, 18, 65, inf])", {**X, "breaks": "numbers"}, {"labels": "texts"}),
    "is_missing": Signature("is_missing(x)", X, scope="rows"),
    "duplicated": Signature("duplicated(x)", X, scope="rows"),
    "lead": Signature("lead(x, time, '5h')", SHIFT, GROUP, "rows"),
    "lag": Signature("lag(x, time, '5h')", SHIFT, GROUP, "rows"),
    "lead_rows": Signature("lead_rows(x, 5)", {**X, "rows": "count"}, GROUP, "rows"),
    "center": Signature("center(x)", X, scope="learns"),
    "scale": Signature("scale(x)", X, scope="learns"),
    "C": Signature("C(x)", X, scope="term"),
    "poly": Signature("poly(x, 3)", {**X, "degree": "count"}, {"raw": "flag"}, "term"),
    "bs": Signature("bs(x, df=4)", X, {"df": "count", "knots": "numbers", "degree": "count"}, "term"),
    "starts_with": Signature("starts_with('pixel')", {"prefix": "text"}, {"divide_by": "positive"}, "term"),
    "pca": Signature("pca(starts_with('pixel'), 40)", {"x": "block", "components": "count"}, scope="term"),
    "words": Signature("words(text, 100)", {"x": "column", "top": "count"}, scope="term"),
    "tfidf": Signature("tfidf(text)", {"x": "column"}, {"min_rows": "count"}, "term"),
}


def duration(text: str) -> timedelta:
    match = DURATION.fullmatch(text)
    assert match, "the parser has checked it"
    return timedelta(seconds=int(match[1]) * SECONDS[match[2]])


def numbers(node: Node) -> list[float]:
    return [float(item.value) for item in node.arguments]


def count(call: Node, key: str, default: int = 0) -> int:
    given = call.option(key)
    return int(float(given.value)) if given else default


def argument(call: Node, key: str = "x") -> Node:
    given = call.option(key)
    assert given, "the parser has checked it"
    return given


def _fits(node: Node, kind: str) -> bool:
    number = float(node.value) if node.kind == "number" else -1.0
    items = node.arguments if node.kind == "list" else ()
    match kind:
        case "count":
            return number.is_integer() and 0 <= number <= LARGEST_COUNT
        case "positive":
            return number > 0
        case "flag":
            return node.kind == "constant" and node.value in ("true", "false")
        case "duration":
            return node.kind == "text" and bool(DURATION.fullmatch(node.value))
        case "numbers":
            are_numbers = bool(items) and all(item.kind == "number" for item in items)
            return are_numbers and numbers(node) == sorted(set(numbers(node)))
        case "texts":
            return bool(items) and all(item.kind == "text" for item in items)
        case "block":
            return node.calls("starts_with")
        case "value":
            return node.kind != "list"
    return node.kind == kind


def signature_of(source: str, name: str, position: int) -> Signature:
    if name not in FUNCTIONS:
        hint = suggest(name, FUNCTIONS).partition("The choices")[0]
        fail(
            source, position, f'"{name}" is not a function. {hint}The functions are: {", ".join(FUNCTIONS)}.'
        )
    return FUNCTIONS[name]


def bind(
    source: str, name: str, position: int, given: list[tuple[str, Node]]
) -> tuple[tuple[str, Node], ...]:
    """Name and check the arguments of a call. Those given by position have an empty key."""
    signature = FUNCTIONS[name]
    parameters = signature.required | signature.optional
    example = f"For example: {signature.usage}."
    bound: dict[str, Node] = {}
    for index, (key, node) in enumerate(given):
        if not key and index >= len(parameters):
            fail(source, node.start, f"{name}() is given too many arguments. {example}")
        key = key or list(parameters)[index]
        if key not in parameters:
            fail(source, node.start, f'{name}() has no argument "{key}". {suggest(key, parameters)}')
        if key in bound:
            fail(source, node.start, f'{name}() is given "{key}" twice.')
        if not _fits(node, parameters[key]):
            wanted = KINDS.get(parameters[key], "a value, not a list")
            fail(source, node.start, f'"{key}" of {name}() must be {wanted}. {example}')
        bound[key] = node
    for key in signature.required:
        if key not in bound:
            fail(source, position, f'{name}() needs "{key}". {example}')
    return tuple((key, bound[key]) for key in parameters if key in bound)


def check_scope(source: str, root: Node, place: Place) -> None:
    """Refuse a function that stands where it would give a wrong answer."""
    whole_terms = [root, argument(root)] if root.calls("pca") else [root]
    for node in root.walk():
        if node.kind != "call":
            continue
        scope = FUNCTIONS[node.value].scope
        if place == "expression" and scope in ("learns", "term"):
            problem = "is learned from the training rows, so it belongs on the right of a formula"
        elif place == "factor" and scope == "rows":
            problem = "belongs under derive; use the derived column in the formula"
        elif scope == "term" and not any(node is term for term in whole_terms):
            problem = "must be a whole term, not part of a calculation"
        else:
            continue
        fail(source, node.start, f"{node.value}() {problem}.")
