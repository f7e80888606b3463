"""Every function that a dataset file may call, with what it takes and where it may stand."""

from dataclasses import dataclass, field, replace
from typing import Literal

from heldout.errors import suggest
from heldout.language.durations import DURATION
from heldout.language.syntax import Node, fail

Place = Literal["expression", "factor", "slope"]

LARGEST_COUNT = 1_000_000
KINDS = {
    "column": "a column's name",
    "count": "a whole number",
    "positive": "a number above 0",
    "flag": "True or False",
    "text": "a text in quotes",
    "duration": "a duration such as '5h' (in s, min, h, d, w, mo or y)",
    "numbers": "a list of increasing numbers such as [0, 18, 65, inf]",
    "texts": "a list of texts in quotes",
    "level": "a level in quotes, or its place among the levels",
    "block": "a block of columns such as starts_with('pixel')",
}


@dataclass(frozen=True)
class Signature:
    usage: str
    required: dict[str, str]
    optional: dict[str, str] = field(default_factory=dict)
    # `learns` needs training rows, `term` must be a whole term, and `rows` looks at other rows.
    scope: Literal["anywhere", "learns", "term", "rows", "response"] = "anywhere"


X = {"x": "value"}
SHIFT = {**X, "time": "column", "by": "duration"}
GROUP = {"group": "column"}
FUNCTIONS = {
    **{
        name: Signature(f"{name}(x)", X)
        for name in ("I", "log1p", "log2", "log10", "sqrt", "exp", "abs", "sin", "cos", "round")
    },
    **{name: Signature(f"{name}(time)", X) for name in ("hour", "weekday", "month", "year")},
    "log": Signature("log(x)", X, {"base": "positive"}),
    "cut": Signature("cut(x, [0, 18, 65, inf])", {**X, "breaks": "numbers"}, {"labels": "texts"}),
    "as_time": Signature("as_time(date + hour / 24)", X, scope="rows"),
    "coalesce": Signature("coalesce(x, 0)", {**X, "otherwise": "value"}, scope="rows"),
    "is_missing": Signature("is_missing(x)", X, scope="rows"),
    "duplicated": Signature("duplicated(x, y)", {"x": "list"}, scope="rows"),
    "lead": Signature("lead(x, time, '5h')", SHIFT, GROUP, "rows"),
    "lag": Signature("lag(x, time, '5h')", SHIFT, GROUP, "rows"),
    "lead_rows": Signature("lead_rows(x, 5)", {**X, "rows": "count"}, GROUP, "rows"),
    "center": Signature("center(x)", X, scope="learns"),
    "scale": Signature("scale(x)", X, scope="learns"),
    "C": Signature("C(x)", X, scope="term"),
    "relevel": Signature("relevel(x, 'north')", {**X, "ref": "level"}, scope="term"),
    "offset": Signature("offset(log(years))", X, scope="term"),
    "cbind": Signature("cbind(successes, failures)", {**X, "failures": "value"}, scope="response"),
    "Surv": Signature("Surv(time, event)", {**X, "event": "value"}, {"start": "value"}, "response"),
    "strata": Signature("strata(site)", {"x": "list"}),
    "ns": Signature("ns(x, df=3)", X, {"df": "count", "knots": "numbers"}, "term"),
    "poly": Signature("poly(x, 3)", {**X, "degree": "count"}, {"raw": "flag"}, "term"),
    "bs": Signature("bs(x, df=4)", X, {"df": "count", "knots": "numbers", "degree": "count"}, "term"),
    "starts_with": Signature("starts_with('pixel')", {"prefix": "text"}, {"divide_by": "positive"}, "term"),
    "pca": Signature(
        "pca(starts_with('pixel'), 40)", {"x": "block", "components": "count"}, {"degree": "count"}, "term"
    ),
    "words": Signature("words(text, 100)", {"x": "column", "top": "count"}, scope="term"),
    "tfidf": Signature("tfidf(text)", {"x": "column"}, {"min_rows": "count"}, "term"),
}
ACROSS_ROWS = [name for name, signature in FUNCTIONS.items() if signature.scope == "rows"]

SPELLINGS = {"factor": "C", "as.factor": "C", "splines::ns": "ns", "splines::bs": "bs"}
# What R users type for things that are done another way here.
INSTEAD = {
    **dict.fromkeys(("s", "te", "lo", "rcs", "pspline"), "For a smooth curve, use ns(x, df=4)."),
    **dict.fromkeys(
        ("Error", "cluster"), "For a unit that is measured repeatedly, write group: at the top of the file."
    ),
    **dict.fromkeys(("ordered", "as.ordered", "reorder"), "To order the levels, give levels under columns."),
    **dict.fromkeys(
        ("as.numeric", "as.integer"), "To read a column as numbers, give it type: number under columns."
    ),
    **dict.fromkeys(("np.log", "np.log10", "np.sqrt", "np.exp"), "Leave out the np."),
    "tt": "Split each row at some times, as in Surv(start, stop, event), and derive the term.",
    "frailty": "For a unit with several rows, write group: at the top of the file.",
    "interaction": "Write a:b.",
    "ifelse": "A comparison is 1 or 0, as in I(x > 4); for more, use cut(), or levels under columns.",
    "weights": "Give the model the key weights.",
    "Q": "Put an unusual name in `backticks`.",
    "c": "A list belongs in an argument, as in bs(x, knots=c(3, 6)).",
}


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
        case "level":
            return node.kind == "text" or (number >= 1 and number.is_integer())
        case "block":
            return node.calls("starts_with")
        case "value":
            return node.kind != "list"
    return node.kind == kind


def check_name(source: str, name: str, position: int) -> None:
    if name in INSTEAD:
        fail(source, position, f"there is no {name}() here. {INSTEAD[name]}")
    if name not in FUNCTIONS:
        hint = suggest(name, FUNCTIONS).partition("The choices")[0]
        fail(
            source, position, f'"{name}" is not a function. {hint}The functions are: {", ".join(FUNCTIONS)}.'
        )


def _follow_up_arguments(given: list[tuple[str, Node]]) -> list[tuple[str, Node]]:
    """As in R, the first of three arguments is the start of an interval. Its end, or the time, becomes x."""
    in_order = ["start", "x", "event"] if len(given) > 2 else ["x", "event"]
    names = {"time": in_order[0], "time2": "x", "stop": "x"}
    keys = [*in_order, *[""] * len(given)]
    return [(names.get(key, key) or keys[place], node) for place, (key, node) in enumerate(given)]


def bind(
    source: str, name: str, position: int, given: list[tuple[str, Node]]
) -> tuple[tuple[str, Node], ...]:
    """Name and check the arguments of a call. Those given by position have an empty key."""
    signature = FUNCTIONS[name]
    parameters = signature.required | signature.optional
    example = f"For example: {signature.usage}."
    if name == "Surv":
        given = _follow_up_arguments(given)
    if name in ("duplicated", "strata") and given and all(key in ("", "x") for key, _ in given):
        given = [("x", Node("list", "", tuple(node for _, node in given)))]
    bound: dict[str, Node] = {}
    for index, (key, node) in enumerate(given):
        if name == "C" and (index or key not in ("", "x")):
            fail(
                source,
                node.start,
                "C() and factor() take one column, whose levels are each compared with the first. For "
                "another reference, write relevel(x, 'north'); for another order, give levels under columns.",
            )
        if parameters.get(key) == "numbers" and node.kind == "number":
            node = replace(node, kind="list", value="", arguments=(node,))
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
    whole_terms = [root]
    if root.calls("pca") or (root.calls("relevel") and argument(root).calls("C")):
        whole_terms.append(argument(root))
    for node in root.walk():
        if node.kind != "call":
            continue
        scope = FUNCTIONS[node.value].scope
        if scope == "response":
            problem = "must be the whole left side of a formula"
        elif place == "expression" and scope in ("learns", "term"):
            problem = "is learned from the training rows, so it belongs on the right of a formula"
        elif place == "slope" and scope == "term":
            problem = "cannot be a random slope, which is a single number, as in (x | g)"
        elif place != "expression" and scope == "rows":
            problem = "belongs under derive; use the derived column in the formula"
        elif scope == "term" and not any(node is term for term in whole_terms):
            problem = "must be a whole term, not part of a calculation"
        else:
            continue
        fail(source, node.start, f"{node.value}() {problem}.")
