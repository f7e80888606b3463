"""The random part of a formula, written as in lme4: (1 | g), (x | g) or (1 | a/b)."""

from dataclasses import dataclass

from heldout.language import functions
from heldout.language.expressions import ExpressionParser
from heldout.language.syntax import Node, fail

MOST_SLOPES = 3


@dataclass(frozen=True)
class RandomPart:
    """One random term."""

    intercept: bool
    slopes: tuple[Node, ...]
    groupings: tuple[tuple[str, ...], ...]
    """Each has a level for every combination of its columns."""
    written: str

    @property
    def group_columns(self) -> list[str]:
        return list(dict.fromkeys(name for grouping in self.groupings for name in grouping))

    @property
    def slope_columns(self) -> list[str]:
        return list(dict.fromkeys(name for slope in self.slopes for name in slope.columns))


@dataclass(frozen=True)
class RandomTerms:
    terms: tuple[RandomPart, ...]

    @property
    def written(self) -> str:
        return " + ".join(term.written for term in self.terms)

    @property
    def group_columns(self) -> list[str]:
        return list(dict.fromkeys(name for term in self.terms for name in term.group_columns))

    @property
    def slope_columns(self) -> list[str]:
        return list(dict.fromkeys(name for term in self.terms for name in term.slope_columns))


def is_at_random_term(parser: ExpressionParser) -> bool:
    depth = 0
    for token in parser.tokens[parser.index :] if parser.next.text == "(" else ():
        depth += (token.text == "(") - (token.text == ")")
        if depth == 0 or (depth == 1 and token.text == "|"):
            return depth == 1
    return False


def group_column(parser: ExpressionParser) -> str:
    node = parser.atom()
    node = functions.argument(node) if node.calls("C") else node
    if node.kind != "column":
        fail(parser.source, node.start, "after | comes the column that names the groups.")
    return node.value


def _groupings(parser: ExpressionParser) -> tuple[tuple[str, ...], ...]:
    if parser.next.text == "|":
        fail(parser.source, parser.next.start, "in place of (x || g), write (1 | g) + (0 + x | g).")
    columns = [group_column(parser)]
    groupings = []
    while parser.next.text in ("/", ":"):
        if parser.take().text == "/":
            groupings.append(tuple(columns))
        columns.append(group_column(parser))
    return (*groupings, tuple(columns))


def random_term(parser: ExpressionParser) -> RandomPart:
    start = parser.take().start
    intercept = True
    slopes = []
    while not parser.accept("|"):
        is_removed = parser.accept("-")
        if parser.accept("+"):
            continue
        if parser.next.text in ("0", "1"):
            intercept = (parser.take().text == "1") != is_removed
            continue
        slopes.append(slope := parser.atom())
        functions.check_scope(parser.source, slope, "slope")
        if is_removed or not slope.columns:
            fail(parser.source, slope.start, "a random slope is in a column, as in (x | g).")
    groupings = _groupings(parser)
    parser.expect(")")
    written = parser.source[start : parser.tokens[parser.index - 1].end]
    if not (intercept or slopes) or len(slopes) > MOST_SLOPES:
        fail(parser.source, start, f"a random term has an intercept, up to {MOST_SLOPES} slopes, or both.")
    return RandomPart(intercept, tuple(dict.fromkeys(slopes)), groupings, written)
