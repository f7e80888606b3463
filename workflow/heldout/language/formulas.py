"""The parser of formulas, and their expansion into terms by R's rules."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from heldout.errors import HeldoutError
from heldout.language import functions
from heldout.language.expressions import ExpressionParser
from heldout.language.syntax import Node, column_node, fail

Term = tuple[Node, ...]
MOST_TERMS = 20_000
DOT = Node("constant", ".")
# These give thousands of columns or sparse ones, and cannot be crossed with another term.
WIDE = ("starts_with", "pca", "words", "tfidf")


@dataclass(frozen=True)
class Formula:
    response: Node
    intercept: bool
    right: Node

    @property
    def has_dot(self) -> bool:
        return DOT in self.right.walk()

    @property
    def named_columns(self) -> list[str]:
        """Every column that is written out, also those that are subtracted."""
        return list(dict.fromkeys([*self.response.columns, *self.right.columns]))

    def terms(self, others: Sequence[str] = ()) -> list[Term]:
        """The terms in formula order, with `others` standing for the dot."""
        terms = _expand(self.right, others)
        for term in terms:
            if len(term) > 1 and any(factor.calls(*WIDE) for factor in term):
                raise HeldoutError(f"{term_name(term)}: {', '.join(WIDE)} cannot be part of an interaction.")
            if self.response in term:
                raise HeldoutError(f'the response "{self.response.name}" is also among the predictors.')
        return terms


def factor_name(factor: Node) -> str:
    return functions.argument(factor).name if factor.calls("C") else factor.name


def term_name(term: Term) -> str:
    return ":".join(factor_name(factor) for factor in term)


def factor_columns(factor: Node, available: Iterable[str]) -> list[str]:
    """The columns that a factor reads."""
    for node in factor.walk():
        if node.calls("starts_with"):
            prefix = functions.argument(node, "prefix").value
            return [name for name in available if name.startswith(prefix)]
    return factor.columns


def _unique(terms: Iterable[Term]) -> list[Term]:
    found: dict[frozenset[Node], Term] = {}
    for term in terms:
        found.setdefault(frozenset(term), term)
        if len(found) > MOST_TERMS:
            raise HeldoutError(f"the formula has more than {MOST_TERMS:,} terms.")
    return list(found.values())


def _expand(node: Node, others: Sequence[str]) -> list[Term]:
    if node == DOT:
        return [(column_node(name),) for name in others]
    if node.kind != "operator":
        return [(node,)]
    if node.value == "sum":
        terms: list[Term] = []
        for signed in node.arguments:
            part = _expand(signed.arguments[0], others)
            if signed.value == "+":
                terms = _unique([*terms, *part])
            else:
                removed = {frozenset(term) for term in part}
                terms = [term for term in terms if frozenset(term) not in removed]
        return terms
    left, right = (_expand(side, others) for side in node.arguments)
    crossed = _unique(tuple(dict.fromkeys(one + other)) for one in left for other in right)
    return crossed if node.value == ":" else _unique([*left, *right, *crossed])


class FormulaParser(ExpressionParser):
    intercept = True

    def formula(self) -> Formula:
        if not any(token.text == "~" for token in self.tokens):
            fail(self.source, 0, "a formula is written response ~ predictors.")
        response = self.expression()
        functions.check_scope(self.source, response, "expression")
        functions.check_scope(self.source, response, "factor")
        if not response.columns:
            fail(self.source, response.start, "the response must be a column.")
        self.expect("~")
        right = self.sum(outermost=True)
        self.expect_end()
        return Formula(response, self.intercept, right)

    def sum(self, outermost: bool) -> Node:
        start = self.next.start
        parts = []
        sign = "-" if self.accept("-") else "+"
        while True:
            if outermost and self.next.text in ("0", "1"):
                self.intercept = (self.take().text == "1") == (sign == "+")
            else:
                parts.append(self.node(start, "operator", sign, self.product("*")))
            if self.next.text not in ("+", "-"):
                return self.node(start, "operator", "sum", *parts)
            sign = self.take().text

    def product(self, operator: str) -> Node:
        start = self.next.start
        left = self.factor() if operator == ":" else self.product(":")
        while self.accept(operator):
            right = self.factor() if operator == ":" else self.product(":")
            left = self.node(start, "operator", operator, left, right)
        return left

    def factor(self) -> Node:
        if self.accept("."):
            factor = DOT
        elif self.accept("("):
            self.nesting += 1
            self.check_depth(self.nesting)
            factor = self.sum(outermost=False)
            self.expect(")")
            self.nesting -= 1
        else:
            factor = self.atom()
            functions.check_scope(self.source, factor, "factor")
            if not factor.columns and not factor.calls("starts_with", "pca"):
                hint = "Put arithmetic inside I(), as in I(2 * x), and an unusual name in `backticks`."
                fail(self.source, factor.start, f"a term needs a column. {hint}")
        if self.next.text in ("^", "/"):
            example = "I(x^2)" if self.next.text == "^" else "I(x / y)"
            fail(self.source, self.next.start, f"in a formula, arithmetic goes inside I(), as in {example}.")
        return factor


@cache
def parse_formula(source: str) -> Formula:
    formula = FormulaParser(source).formula()
    if not formula.terms() and not formula.has_dot and not formula.intercept:
        fail(source, 0, "the formula has no terms and no intercept.")
    return formula
