"""Any bytes give a table or a HeldoutError."""

import csv
import io
import os
from contextlib import suppress

import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from heldout.errors import HeldoutError

quick = settings(
    max_examples=int(os.environ.get("HELDOUT_FUZZ", "100")),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
PIECES = [
    *',;\t|"\n\r .-+%$€()e:/TZ\x00\ufeff\xa0é',
    *("1", "0", "007", "234", "1.5", "1e999", "9" * 20, "٣", "NA", "inf", "Total", "a", "A", " kg", "=1"),
    *("2024-01-31", "01/02/2024", "0000-00-00", " 10:30", " PM", "+01:00", "31 Jan 24", "sep="),
]
cells = st.lists(st.sampled_from(PIECES), max_size=3).map("".join)
rows = st.lists(st.tuples(cells, cells), min_size=1, max_size=5)
declarations = st.sampled_from(
    [
        {},
        *({"type": kind} for kind in ("number", "time", "category", "text")),
        {"format": "%d/%m/%Y"},
        {"levels": ["a", 1]},
        {"reference": "a"},
        {"missing": ["1", "a"]},
    ]
)
formats = st.sampled_from(
    [
        {},
        {},
        {"decimal": ","},
        {"thousands": " "},
        {"header_line": 2},
        {"totals_row": True},
        {"delimiter": " "},
    ]
)


def check(read, *arguments, **saved_as):
    with suppress(HeldoutError):
        table = read(*arguments, **saved_as)
        assert len(table.frame) > 0
        assert table.lines is None or len(table.lines) == len(table.frame)
        assert not set(table.faults) & set(table.frame)
        assert set(map(str, table.frame.dtypes)) <= {"float64", "int64", "category", "str", "datetime64[us]"}
        assert not (table.frame.select_dtypes("float").abs() == float("inf")).any(axis=None)


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows([("x", "y"), *rows])
    return text.getvalue()


@quick
@given(st.binary(max_size=60) | st.lists(st.sampled_from(PIECES), min_size=5).map("".join), formats)
def test_any_bytes(read, content, saved_as):
    check(read, content, **saved_as)


@quick
@given(rows, declarations, formats)
def test_any_cells(read, rows, declared, saved_as):
    check(read, as_csv(rows), {"x": declared}, **saved_as)


@quick
@given(st.lists(st.tuples(st.text('a,;"\n ').map("a{}a".format), st.floats(-1e300, 1e300)), min_size=1))
def test_what_the_csv_module_writes_comes_back(read, rows):
    table = read(as_csv(rows), {"x": {"type": "text"}}, delimiter=",", decimal=".", totals_row=False)
    assert list(table.frame.itertuples(index=False, name=None)) == rows


@pytest.fixture(scope="module")
def binary_files():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["x", "y"])
    book.active.append([1, "a"])
    book.save(file)
    return [file.getvalue(), pd.DataFrame({"x": [1.5, 2], "y": ["a", None]}).to_parquet(compression=None)]


@quick
@given(st.integers(0, 1), st.floats(0, 0.999), st.binary(min_size=1, max_size=3), declarations)
def test_damaged_binary_files(read, binary_files, which, where, damage, declared):
    content = bytearray(binary_files[which])
    start = int(where * len(content))
    content[start : start + len(damage)] = damage
    check(read, bytes(content), {"x": declared})
