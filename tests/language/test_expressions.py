import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heldout.errors import HeldoutError
from heldout.language.evaluate import Evaluator
from heldout.language.expressions import parse_expression
from heldout.language.functions import FUNCTIONS

NAN = np.nan
FRAME = pd.DataFrame(
    {
        "x": [1.0, 2.0, NAN, 4.0],
        "Mass (kg)": [10, 20, 30, 3_000_000],
        "g": pd.Categorical(["a", "b", "a", None]),
        "flag": pd.Categorical(["TRUE", "FALSE", "TRUE", "FALSE"]),
        "t": pd.to_datetime(["2024-01-01 00:00", "2024-01-01 05:00", "2024-01-01 10:00", "2024-03-03 23:00"]),
    }
)


def evaluate(text, frame=FRAME):
    return Evaluator(frame, check_labels=True).value(parse_expression(text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + 2 * x", [3, 5, NAN, 9]),
        ("-x^2", [-1, -4, NAN, -16]),
        ("2^3^2 + 0 * `Mass (kg)`", [512] * 4),
        ("x ** -1 * 4", [4, 2, NAN, 1]),
        ("8 / x / 2 - 1 - 1", [2, 0, NAN, -1]),
        ("`Mass (kg)`^3", [1e3, 8e3, 27e3, 27e18]),
        ("x^0", [1, 1, NAN, 1]),
        ("x > 1", [0, 1, NAN, 1]),
        ("not x > 1 and g == 'a'", [1, 0, NAN, 0]),
        ("x > 1 or g == 'a'", [1, 1, 1, 1]),
        ("g != 'a'", [0, 1, 0, NAN]),
        ("g not in ['b']", [1, 0, 1, NAN]),
        ("x in (1, 4)", [1, 0, NAN, 1]),
        ("flag and x < 4", [1, 0, NAN, 0]),
        ("flag == True", [1, 0, 1, 0]),
        ("t >= '2024-01-01 05:00'", [0, 1, 1, 1]),
        ("hour(t) + 100 * weekday(t)", [100, 105, 110, 723]),
        ("month(t) + year(t)", [2025, 2025, 2025, 2027]),
        ("is_missing(x)", [0, 0, 1, 0]),
        ("duplicated(g)", [0, 0, 1, 0]),
        ("lead(`Mass (kg)`, t, '5h')", [20, 30, NAN, NAN]),
        ("lag(x, t, '300min')", [NAN, 1, 2, NAN]),
        ("lead(`Mass (kg)`, t, '10h', g)", [30, NAN, NAN, NAN]),
        ("lead(`Mass (kg)`, t, '5h', g)", [NAN] * 4),
        ("lead_rows(`Mass (kg)`, 1, flag)", [30, 3e6, NAN, NAN]),
        ("cos(pi * x)", [-1, 1, NAN, 1]),
    ],
)
def test_values(text, expected):
    np.testing.assert_allclose(evaluate(text), expected)


def test_cut_closes_intervals_on_the_right():
    assert evaluate("cut(x, [0, 2, inf])").dropna().tolist() == ["(0,2]", "(0,2]", "(2,inf]"]


def test_a_value_that_does_not_exist_is_remembered_even_when_it_is_then_hidden():
    evaluator = Evaluator(FRAME)
    evaluator.value(parse_expression("1 / (1 / (x - 2)) > 0"))
    assert evaluator.undefined["1 / (x - 2)"].tolist() == [False, True, False, False]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("__import__('os')", '"__import__" is not a function'),
        ("x.real()", "is not a function"),
        ("x = 1", "write =="),
        ("x > 1 & x < 3", "Write and"),
        ("1 < x < 3", "cannot be chained"),
        ("Lot Area + 1", "backticks"),
        ("center(x)", "learned from the training rows"),
        ("lead(x, t, 5)", "a duration"),
        ("lead(x, x, '5h')", "where a time is needed"),
        ("g == 'A b'", 'no level "A b"'),
        ("g + 1", "not numbers"),
        ("t > 2020", "date in quotes"),
        ("sqrt(x, 10)", "too many arguments"),
        ("(" * 500 + "x" + ")" * 500, "nests"),
    ],
    ids=range(14),
)
def test_refusals(text, words):
    with pytest.raises(HeldoutError, match=words):
        evaluate(text)


def test_an_error_points_at_the_place():
    with pytest.raises(HeldoutError) as caught:
        parse_expression("x + * 2")
    assert str(caught.value).splitlines()[1:] == ["    x + * 2", "        ^"]


def test_a_repeated_time_is_refused_rather_than_guessed():
    with pytest.raises(HeldoutError, match="more than once"):
        evaluate("lead(x, t, '5h')", pd.concat([FRAME, FRAME], ignore_index=True))


def test_a_column_named_pi_is_not_taken_for_the_constant():
    with pytest.raises(HeldoutError, match="also a column"):
        evaluate("2 * pi", FRAME.assign(pi=1.0))


ATOMS = st.sampled_from(
    [
        "x",
        "g",
        "t",
        "flag",
        "`Mass (kg)`",
        "0",
        "1e308",
        "'a'",
        "'5h'",
        "'9999w'",
        "''",
        "pi",
        "[1, 2]",
        "True",
    ]
)
OPERATORS = st.sampled_from(["+", "-", "*", "/", "^", "==", "!=", "<", "and", "or", "in", "not in"])
TREES = st.recursive(
    ATOMS,
    lambda inner: (
        st.builds("({} {} {})".format, inner, OPERATORS, inner)
        | st.builds(
            lambda name, given: f"{name}({', '.join(given)})",
            st.sampled_from(list(FUNCTIONS)),
            st.lists(inner, min_size=1, max_size=4),
        )
    ),
    max_leaves=6,
)


@settings(max_examples=1200)
@given(TREES | st.text(max_size=20))
def test_any_text_gives_a_column_or_a_clear_error(text):
    with contextlib.suppress(HeldoutError):
        assert len(evaluate(text)) == len(FRAME)


def test_coalesce_fills_gaps_in_numbers_and_in_labels():
    assert evaluate("coalesce(x, `Mass (kg)`)").tolist() == [1, 2, 30, 4]
    assert evaluate("coalesce(lag(g, t, '5h'), 'none')").tolist() == ["none", "a", "b", "none"]
    with pytest.raises(HeldoutError, match="cannot fill a category with a number"):
        evaluate("coalesce(g, 0)")


def test_days_become_times_to_the_second():
    found = evaluate("as_time(t + x / 24)")
    assert found.isna().tolist() == [False, False, True, False]
    assert found.dropna().astype(str).tolist() == [
        "2024-01-01 01:00:00",
        "2024-01-01 07:00:00",
        "2024-03-04 03:00:00",
    ]
    with pytest.raises(HeldoutError, match="counts in days"):
        evaluate("as_time(`Mass (kg)`)")


def test_a_long_run_of_operations_is_not_nested():
    frame = pd.DataFrame({"x": [1.0, 2.0]})
    assert Evaluator(frame).value(parse_expression("x" + " + x - 1" * 600)).tolist() == [1, 602]
    assert Evaluator(frame).value(parse_expression("x / 2 * 4 / 8 - 1 - 1")).tolist() == [-1.75, -1.5]
    either = " or ".join(f"x == {number}" for number in range(2, 200))
    assert Evaluator(frame).value(parse_expression(either)).tolist() == [0, 1]


@pytest.mark.parametrize("step", ["MS", "ME"])
@pytest.mark.parametrize(
    ("call", "rows"), [("lag(x, t, '1mo')", 1), ("lag(x, t, '1y')", 12), ("lead(x, t, '3mo')", -3)]
)
def test_months_and_years_go_by_the_calendar(step, call, rows):
    frame = pd.DataFrame({"t": pd.date_range("2019-01-01", periods=30, freq=step), "x": range(30)})
    found = Evaluator(frame.astype({"x": float})).value(parse_expression(call))
    assert found.equals(frame.x.shift(rows))


def test_a_row_is_duplicated_only_if_all_the_columns_agree():
    frame = pd.DataFrame({"a": [1.0, 1, 1, NAN, NAN], "b": [1.0, 2, 1, 1, 1]})
    assert Evaluator(frame).value(parse_expression("duplicated(a, b)")).tolist() == [0, 0, 1, 0, 0]
