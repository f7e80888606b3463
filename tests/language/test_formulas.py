import formulaic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heldout.errors import HeldoutError
from heldout.language.formulas import parse_formula, term_name


@pytest.mark.parametrize(
    ("text", "terms", "intercept"),
    [
        ("y ~ a * b + c", ["a", "b", "a:b", "c"], True),
        ("y ~ (a + b):c - 1", ["a:c", "b:c"], False),
        ("y ~ 0 + a + a + b:a + a:b", ["a", "b:a"], False),
        ("y ~ a * b - a:b", ["a", "b"], True),
        ("y ~ . - b + `d e`", ["a", "c", "d e"], True),
        ("y ~ -1 + C(a):I(b ^ 2)", ["a:I(b ^ 2)"], False),
        ("y ~ I(a^2) + I(a ** 2)", ["I(a^2)"], True),
        ("y ~ .^2", ["a", "b", "c", "a:b", "a:c", "b:c"], True),
        ("y ~ (a + b) / c + -1", ["a", "b", "a:b:c"], False),
        ("y ~ a / b / factor(c)", ["a", "a:b", "a:b:c"], True),
        ("log(y) ~ 1", [], True),
        ("y ~ (a + b - 1)^2", ["a", "b", "a:b"], False),
        ("y ~ a + (-1)", ["a"], False),
        ("y ~ c * (0 + a)", ["c", "a", "c:a"], False),
        ("y ~ 0 + a + b - (b - 1)", ["a"], True),
        ("y ~ C(a, Treatment) + C(b, Treatment()) + C(c, Treatment('x'))", ["a", "b", "c"], True),
    ],
)
def test_terms_follow_r(text, terms, intercept):
    formula = parse_formula(text)
    assert [term_name(term) for term in formula.terms(["a", "b", "c"])] == terms
    assert formula.intercept is intercept


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("y", "response ~ predictors"),
        ("y ~ a^2", r"I\(x\^2\)"),
        ("y ~ (a)^2", r"I\(x\^2\)"),
        ("y ~ (a + b)^c", "order of interaction"),
        ("y ~ a:offset(b)", "on its own"),
        ("y ~ cbind(a, b)", "left side"),
        ("y ~ s(a)", "ns"),
        ("y ~ a + (a || b)", "one |"),
        ("y ~ a + Surv(b, c)", "whole left side"),
        ("y ~ factor(a, levels=c('b', 'a'))", "under columns"),
        ("y ~ C(a, Sum)", "relevel"),
        ("y ~ 2 * a", "a term needs a column"),
        ("y ~ 0", "no terms"),
        ("y ~ a + y", "also among the predictors"),
        ("y ~ I(poly(a, 2) * 2)", "whole term"),
        ("y ~ lag(a, t, '1d')", "under derive"),
        ("y ~ words(a, 5):b", "interaction"),
        ("y ~ " + " * ".join(f"x{index}" for index in range(30)), "more than"),
    ],
    ids=lambda text: text[:30],
)
def test_refusals(text, words):
    with pytest.raises(HeldoutError, match=words):
        parse_formula(text)


def joined(parts):
    return st.one_of(
        st.builds("{} {} {}".format, parts, st.sampled_from("+*:/"), parts),
        st.builds("({} + {})".format, parts, parts),
        st.builds("(e + f + {})^{}".format, parts, st.integers(1, 3)),
        st.builds("(g + {} - {})".format, parts, st.sampled_from(["a", "a:b"])),
    )


@given(
    st.recursive(st.sampled_from("abcd"), joined, max_leaves=8),
    st.sampled_from(["", " - 1", " + 0", " + -1"]),
)
@settings(max_examples=300, deadline=None, derandomize=True)
def test_generated_formulas_have_the_terms_that_formulaic_gives(right, ending):
    ours = parse_formula(f"y ~ {right}{ending}")
    theirs = {frozenset(map(str, term.factors)) for term in formulaic.Formula(right + ending)}
    assert {frozenset(node.value for node in term) for term in ours.terms()} == theirs - {frozenset("1")}
    assert ours.intercept == (frozenset("1") in theirs)
