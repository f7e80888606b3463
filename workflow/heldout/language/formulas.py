"""The parser of formulas, and their expansion into terms by R's rules."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from heldout.errors import HeldoutError
from heldout.language import functions
from heldout.language.expressions import ExpressionParser
from heldout.language.random_effects import (
    RandomPart,
    RandomTerms,
    group_column,
    is_at_random_term,
    random_term,
)
from heldout.language.syntax import Node, column_node, fail

Term = tuple[Node, ...]
MOST_TERMS = 20_000
DOT = Node("constant", ".")
# These give thousands of columns or sparse ones, and cannot be crossed with another term.
WIDE = ("starts_with", "pca", "words", "tfidf")


@dataclass(frozen=True)
class Instrumented:
    """The last two sums in y ~ exogenous | endogenous ~ instruments."""

    endogenous: Node
    instruments: Node

    @property
    def endogenous_terms(self) -> list[Term]:
        return _expand(self.endogenous, ())

    @property
    def instrument_terms(self) -> list[Term]:
        return _expand(self.instruments, ())

    @property
    def own_columns(self) -> list[str]:
        """The endogenous columns and the instruments, but not those that they are only multiplied by."""
        return _columns_alone([*self.endogenous_terms, *self.instrument_terms])


def _columns_alone(terms: list[Term]) -> list[str]:
    return [term[0].columns[0] for term in terms if len(term) == len(term[0].columns) == 1]


def _sum(*parts: Node) -> Node:
    return Node("operator", "sum", tuple(Node("operator", "+", (part,)) for part in parts))


@dataclass(frozen=True)
class Formula:
    response: Node
    intercept: bool
    right: Node
    failures: Node | None = None
    """Of cbind(successes, failures), whose successes are the response."""
    offsets: tuple[Node, ...] = ()
    random: RandomTerms | None = None
    parts: tuple[Node, ...] = ()
    """With zero inflation: the right sides for the count and for the zeros, of which `right` is the sum."""
    event: Node | None = None
    """Of Surv(time, event) or Surv(start, stop, event), whose time or stop is the response."""
    start: Node | None = None
    strata: Node | None = None
    """One call of strata(), with the arguments of all that were written."""
    absorbed: tuple[tuple[str, ...], ...] = ()
    """Each of these effects has a level for every combination of its columns."""
    instrumented: "Instrumented | None" = None

    @property
    def left(self) -> str:
        """The left side, as another formula of the same response can have it."""
        if self.event is None:
            return self.response.written
        return f"Surv({', '.join(node.written for node in (self.start, self.response, self.event) if node)})"

    @property
    def beside_response(self) -> list[Node]:
        return list(filter(None, [self.failures, self.event, self.start, self.strata]))

    @property
    def has_dot(self) -> bool:
        return DOT in self.right.walk()

    @property
    def named_columns(self) -> list[str]:
        """Every column that is written out, also those that are subtracted."""
        parts = [self.response, *self.beside_response, self.right, *self.offsets]
        names = [name for part in parts for name in part.columns]
        return list(dict.fromkeys([*names, *self.columns_beside_terms]))

    @property
    def group_columns(self) -> list[str]:
        """The columns whose levels have random or absorbed effects."""
        return (
            self.random.group_columns if self.random else [name for names in self.absorbed for name in names]
        )

    @property
    def columns_beside_terms(self) -> list[str]:
        slopes = self.random.slope_columns if self.random else []
        instruments = self.instrumented.instruments.columns if self.instrumented else []
        return [*slopes, *self.group_columns, *instruments]

    def with_zero_part(self, zero: "Formula") -> "Formula":
        if zero.offsets or zero.columns_beside_terms or not (zero.intercept and self.intercept):
            raise HeldoutError(
                "with zero, both parts keep their intercept, and zero takes no offset or random effect."
            )
        return replace(self, right=_sum(self.right, zero.right), parts=(self.right, zero.right))

    def terms_by_part(self, others: Sequence[str]) -> list[set[frozenset[Node]]]:
        return [set(map(frozenset, _expand(part, others))) for part in self.parts]

    def terms(self, others: Sequence[str] = ()) -> list[Term]:
        """The terms in formula order, with `others` standing for the dot."""
        terms = _expand(self.right, others)
        for term in terms:
            if len(term) > 1 and any(factor.calls(*WIDE) for factor in term):
                raise HeldoutError(f"{term_name(term)}: {', '.join(WIDE)} cannot be part of an interaction.")
            if self.response in term:
                raise HeldoutError(f'the response "{self.response.name}" is also among the predictors.')
        # A Cox model holds each stratum's baseline hazard as the coefficient of a term.
        return [(self.strata,), *terms] if self.strata and self.event else terms


def levelled(factor: Node) -> Node:
    """What C() and relevel() take the levels of."""
    return levelled(functions.argument(factor)) if factor.calls("C", "relevel") else factor


def factor_name(factor: Node) -> str:
    return levelled(factor).name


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


def _crossed(left: list[Term], right: list[Term]) -> list[Term]:
    return _unique(tuple(dict.fromkeys(one + other)) for one in left for other in right)


def _power(base: list[Term], order: int) -> list[Term]:
    terms = newest = base
    for _ in range(min(order, len(base)) - 1):
        grown = _unique([*terms, *_crossed(newest, base)])
        terms, newest = grown, grown[len(terms) :]
    return terms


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
    if node.value == "^":
        return _power(_expand(node.arguments[0], others), int(float(node.arguments[1].value)))
    left, right = (_expand(side, others) for side in node.arguments)
    if node.value == "/":
        everything = tuple(dict.fromkeys(factor for term in left for factor in term))
        return _unique([*left, *_crossed([everything], right)])
    crossed = _crossed(left, right)
    return crossed if node.value == ":" else _unique([*left, *right, *crossed])


class FormulaParser(ExpressionParser):
    def __init__(self, source: str) -> None:
        super().__init__(source)
        self.intercept = True
        self.is_subtracted = False
        self.offsets: list[Node] = []
        self.random: list[RandomPart] = []
        self.strata: list[Node] = []

    def _all_strata(self) -> Node | None:
        if not self.strata:
            return None
        columns = tuple(dict.fromkeys(self.strata))
        written = f"strata({', '.join(node.written for node in columns)})"
        return Node("call", "strata", options=(("x", Node("list", "", columns)),), written=written)

    def formula(self) -> Formula:
        if not any(token.text == "~" for token in self.tokens):
            fail(self.source, 0, "a formula is written response ~ predictors.")
        response, failures = self.expression(), None
        if response.calls("cbind"):
            response, failures = functions.argument(response), functions.argument(response, "failures")
        event = response.option("event") if response.calls("Surv") else None
        start = response.option("start") if event else None
        response = functions.argument(response) if event else response
        for side in filter(None, [response, failures, event, start]):
            functions.check_scope(self.source, side, "expression")
            functions.check_scope(self.source, side, "factor")
        if not response.columns:
            fail(self.source, response.start, "the response must be a column.")
        self.expect("~")
        right = self.sum(outermost=True)
        absorbed = self._absorbed(right) if not self._is_at_instruments() and self.accept("|") else ()
        instrumented = self._instrumented(right) if self.accept("|") else None
        if instrumented:
            right = _sum(right, instrumented.endogenous)
        self.expect_end()
        for node in (node for node in right.walk() if node.calls("offset", "strata")):
            usage = functions.FUNCTIONS[node.value].usage
            fail(self.source, node.start, f"{node.value}() must be added on its own, as in y ~ x + {usage}.")
        offsets = tuple(dict.fromkeys(self.offsets))
        strata = self._all_strata()
        random = RandomTerms(tuple(self.random)) if self.random else None
        # Absorbed effects hold the intercept, so categories are coded as if there were one.
        intercept = self.intercept or bool(absorbed)
        return Formula(
            response,
            intercept,
            right,
            failures,
            offsets,
            random,
            (),
            event,
            start,
            strata,
            absorbed,
            instrumented,
        )

    def _is_at_instruments(self) -> bool:
        ahead = [token.text for token in self.tokens[self.index :] if token.text in ("|", "~")]
        return ahead[:2] == ["|", "~"]

    def _absorbed(self, right: Node) -> tuple[tuple[str, ...], ...]:
        effects: list[tuple[str, ...]] = []
        while not effects or self.accept("+"):
            start = self.next.start
            columns = [group_column(self)]
            while self.accept(":") or self.accept("^"):
                columns.append(group_column(self))
            if len(columns) == 1 and (column_node(columns[0]),) in _expand(right, ()):
                fail(
                    self.source,
                    start,
                    f'"{columns[0]}" is both a predictor and an absorbed effect. Keep one. For instruments, '
                    "write y ~ x | d ~ z, and for zero inflation use the key zero.",
                )
            effects.append(tuple(columns))
        return tuple(dict.fromkeys(effects))

    def _instrumented(self, exogenous: Node) -> Instrumented:
        start = self.next.start
        endogenous = self.sum(outermost=False)
        self.expect("~")
        parts = Instrumented(endogenous, self.sum(outermost=False))
        nodes = [*endogenous.walk(), *parts.instruments.walk()]
        is_plain = not any(node == DOT or node.calls(*WIDE, "offset", "strata") for node in nodes)
        if not (is_plain and parts.endogenous_terms and parts.instrument_terms):
            fail(self.source, start, "name the endogenous predictors and their instruments, as in | d ~ z.")
        elsewhere = {*exogenous.columns, *parts.instruments.columns}
        for name in set(_columns_alone(parts.endogenous_terms)) & elsewhere:
            fail(
                self.source,
                start,
                f'"{name}" is endogenous, so every term in it belongs between the | and the second ~.',
            )
        if shared := set(parts.instrument_terms) & set(_expand(exogenous, ())):
            fail(
                self.source,
                start,
                f"{min(map(term_name, shared))} is a predictor, and so already its own instrument. After the "
                "second ~, list only the instruments that are no predictors.",
            )
        return parts

    def sign(self) -> str:
        """Reads a run of signs, as in + -1, and returns the one that they amount to."""
        is_negative = False
        while self.next.text in ("+", "-"):
            is_negative ^= self.take().text == "-"
        return "-" if is_negative else "+"

    def sum(self, outermost: bool) -> Node:
        start = self.next.start
        parts = []
        was_subtracted = self.is_subtracted
        while True:
            sign = self.sign()
            self.is_subtracted = was_subtracted != (sign == "-")
            if self.next.text in ("0", "1"):
                self.intercept = (self.take().text == "1") != self.is_subtracted
            elif outermost and sign == "+" and is_at_random_term(self):
                self.random.append(random_term(self))
            elif (part := self.product()).calls("offset") and outermost and sign == "+":
                self.offsets.append(functions.argument(part))
                functions.check_scope(self.source, self.offsets[-1], "expression")
            elif part.calls("strata") and outermost and sign == "+":
                self.strata += functions.argument(part).arguments
                functions.check_scope(self.source, part, "expression")
            else:
                parts.append(self.node(start, "operator", sign, part))
            if self.next.text not in ("+", "-"):
                self.is_subtracted = was_subtracted
                return self.node(start, "operator", "sum", *parts)

    def product(self) -> Node:
        start = self.next.start
        left = self.interaction()
        while self.next.text in ("*", "/"):
            left = self.node(start, "operator", self.take().text, left, self.interaction())
        return left

    def interaction(self) -> Node:
        start = self.next.start
        left = self.power()
        while self.accept(":"):
            left = self.node(start, "operator", ":", left, self.power())
        return left

    def power(self) -> Node:
        start = self.next.start
        base = self.factor()
        if self.next.text != "^":
            return base
        # R reads x^2 as x, which nobody means.
        if DOT not in base.walk() and len(_expand(base, ())) < 2:
            fail(self.source, self.next.start, "in a formula, arithmetic goes inside I(), as in I(x^2).")
        self.take()
        order = self.atom()
        if order.kind != "number" or float(order.value) < 1 or not float(order.value).is_integer():
            fail(
                self.source,
                order.start,
                "after ^ comes the highest order of interaction, as in (a + b + c)^2.",
            )
        return self.node(start, "operator", "^", base, order)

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
        return factor


@cache
def parse_formula(source: str) -> Formula:
    formula = FormulaParser(source).formula()
    if not formula.terms() and not formula.has_dot and not formula.intercept:
        fail(source, 0, "the formula has no terms and no intercept.")
    return formula
