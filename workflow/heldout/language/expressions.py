"""The parser of expressions: arithmetic, comparisons, logic and the listed functions."""

import math
from dataclasses import replace
from functools import cache
from typing import Any, NoReturn

from heldout.language import functions
from heldout.language.syntax import Node, Token, fail, tokenise

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=", "in", "not in")
NOT, COMPARE, SIGN = 3, 4, 7
BINDING = {"or": 1, "and": 2, **dict.fromkeys(COMPARISONS, COMPARE), "+": 5, "-": 5, "*": 6, "/": 6, "^": 8}
RUNS = {BINDING[operator] for operator in ("or", "and", "+", "*")}
TRUTHS = ("True", "TRUE", "true", "False", "FALSE", "false")
DEEPEST = 60


class ExpressionParser:
    def __init__(self, source: str) -> None:
        self.source = source
        self.tokens = tokenise(source)
        self.index = 0
        self.nesting = 0

    @property
    def next(self) -> Token:
        return self.tokens[self.index]

    @property
    def after_next(self) -> Token:
        return self.tokens[min(self.index + 1, len(self.tokens) - 1)]

    @property
    def is_at_r_list(self) -> bool:
        return (self.next.text, self.after_next.text) == ("c", "(")

    def take(self) -> Token:
        token = self.next
        self.index += token.kind != "end"
        return token

    def accept(self, text: str) -> bool:
        found = self.next.text == text
        self.index += found
        return found

    def expect(self, text: str) -> None:
        if not self.accept(text):
            self.unexpected(f'"{text}"')

    def expect_end(self) -> None:
        if self.next.kind != "end":
            self.unexpected("an operator or the end")

    def unexpected(self, wanted: str) -> NoReturn:
        found = "the end" if self.next.kind == "end" else f'"{self.next.text}"'
        hint = {"=": " To compare, write ==.", "|": " Write or."}.get(self.next.text, "")
        if self.next.kind in ("name", "number") and self.tokens[self.index - 1].kind in ("name", "number"):
            hint = " A name with spaces, or one that starts with a digit, goes in `backticks`."
        fail(self.source, self.next.start, f"expected {wanted}, but found {found}.{hint}")

    def check_depth(self, depth: int) -> None:
        if depth > DEEPEST:
            fail(self.source, self.next.start, f"this nests more than {DEEPEST} operations; split it up.")

    def node(self, start: int, kind: Any, value: str, *arguments: Node, options: Any = ()) -> Node:
        depth = 1 + max((child.depth for child in (*arguments, *dict(options).values())), default=0)
        self.check_depth(depth)
        written = self.source[start : self.tokens[self.index - 1].end]
        return Node(kind, value, arguments, options, written, start, depth)

    def expression(self, tighter_than: int = 0) -> Node:
        self.nesting += 1
        self.check_depth(self.nesting)
        start = self.next.start
        left = self.operand()
        compared = False
        while True:
            operator = "not in" if (self.next.text, self.after_next.text) == ("not", "in") else self.next.text
            binding = BINDING.get(operator, 0)
            if binding <= tighter_than:
                break
            if binding == COMPARE and compared:
                fail(self.source, self.next.start, "comparisons cannot be chained; join them with and.")
            compared = binding == COMPARE
            self.index += len(operator.split())
            # A power groups to the right, and its exponent may have a sign.
            right = self.items() if operator.endswith("in") else self.expression(min(binding, SIGN))
            operators, operands = [operator], [left, right]
            # A run such as a + b - c is one node, however long it is.
            while binding in RUNS and BINDING.get(self.next.text) == binding:
                operators.append(self.take().text)
                operands.append(self.expression(binding))
            value = operator if operator in ("and", "or") else " ".join(operators)
            left = self.node(start, "operator", value, *operands)
        self.nesting -= 1
        return left

    def operand(self) -> Node:
        token = self.next
        if self.accept("not"):
            return self.node(token.start, "operator", "not", self.expression(NOT))
        if self.accept("-"):
            return self.node(token.start, "operator", "negate", self.expression(SIGN))
        if self.accept("+"):
            return self.expression(SIGN)
        if self.accept("("):
            inner = self.expression()
            self.expect(")")
            return inner
        return self.atom()

    def atom(self) -> Node:
        token = self.next
        if token.kind not in ("number", "text", "quoted", "name") or token.text in (*BINDING, "not"):
            self.unexpected("a column, a number or a function")
        self.take()
        if token.kind == "number":
            if not math.isfinite(float(token.text)):
                fail(self.source, token.start, "this number is too large.")
            return self.node(token.start, "number", repr(float(token.text)))
        if token.kind == "text":
            return self.node(token.start, "text", token.text[1:-1])
        if token.kind == "quoted":
            return self.node(token.start, "column", " ".join(token.text[1:-1].split()))
        if self.accept("("):
            return self.call(token)
        if token.text in (*TRUTHS, "pi"):
            return self.node(token.start, "constant", token.text.lower())
        return self.node(token.start, "column", token.text)

    def call(self, name: Token) -> Node:
        function = functions.SPELLINGS.get(name.text, name.text)
        functions.check_name(self.source, function, name.start)
        given: list[tuple[str, Node]] = []
        while not self.accept(")"):
            if given and not self.accept(","):
                self.unexpected('"," or ")"')
            if function == "C" and len(given) == 1 and self.accept("Treatment"):
                if reference := self.treatment_reference():
                    function = "relevel"
                    given.append(("ref", reference))
                continue
            key = ""
            if self.next.kind == "name" and self.after_next.text == "=":
                key = self.take().text
                self.take()
            given.append(
                (key, self.items() if self.next.text == "[" or self.is_at_r_list else self.expression())
            )
        options = functions.bind(self.source, function, name.start, given)
        return self.node(name.start, "call", function, options=options)

    def treatment_reference(self) -> Node | None:
        """Reads the rest of patsy's Treatment(reference=…), in which a number is a level's own label."""
        if not self.accept("(") or self.accept(")"):
            return None
        if self.accept("reference"):
            self.expect("=")
        level = self.atom() if self.next.text in TRUTHS else self.item()
        self.expect(")")
        return replace(level, kind="text", value=level.value if level.kind == "text" else level.written)

    def items(self) -> Node:
        """A list of plain numbers or texts."""
        start = self.next.start
        if self.is_at_r_list:
            self.take()
        if self.next.text not in ("[", "("):
            self.unexpected("a list such as [1, 2] or ['a', 'b']")
        closing = "]" if self.take().text == "[" else ")"
        items = [self.item()]
        while self.accept(","):
            items.append(self.item())
        self.expect(closing)
        return self.node(start, "list", "", *items)

    def item(self) -> Node:
        start = self.next.start
        if self.next.kind == "text":
            return self.atom()
        sign = -1 if self.accept("-") else 1
        if self.next.kind != "number" and self.next.text not in ("inf", "Inf"):
            self.unexpected("a number, or a text in quotes")
        return self.node(start, "number", repr(sign * float(self.take().text)))


@cache
def parse_expression(source: str) -> Node:
    parser = ExpressionParser(source)
    root = parser.expression()
    parser.expect_end()
    functions.check_scope(source, root, "expression")
    return root
