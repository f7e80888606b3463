import pytest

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
        ("log(y) ~ 1", [], True),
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
        ("y ~ a / b", r"I\(x / y\)"),
        ("y ~ 2 * a", "a term needs a column"),
        ("y ~ 0", "no terms"),
        ("y ~ a + y", "also among the predictors"),
        ("y ~ I(poly(a, 2) * 2)", "whole term"),
        ("y ~ lag(a, t, '1d')", "under derive"),
        ("y ~ words(a, 5):b", "interaction"),
        ("y ~ " + " * ".join(f"x{index}" for index in range(30)), "more than"),
    ],
    ids=range(10),
)
def test_refusals(text, words):
    with pytest.raises(HeldoutError, match=words):
        parse_formula(text)
