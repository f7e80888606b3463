"""Text in a CSV file is run by no spreadsheet, and is read back as it was."""

import csv

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heldout.store.csv_files import read_csv, write_csv

AWKWARD = st.text("=+-@＝＋－＠';,\"\t\r\n 1a", max_size=6)


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("a;=1+1", "a;'=1+1"),
        ("＝1+1", "'＝1+1"),
        ("a\t＠b", "a\t'＠b"),
        ("a\n-b", "a\n'-b"),
        ('a;"=1', "a;'\"=1"),
        ("-2.5e3", "-2.5e3"),
        ("low; -1 to 2", "low; -1 to 2"),
    ],
)
def test_what_is_marked(tmp_path, text, written):
    write_csv(tmp_path / "t.csv", pd.DataFrame({"term": [text]}))
    with (tmp_path / "t.csv").open(newline="", encoding="utf-8") as file:
        assert list(csv.reader(file)) == [["term"], [written]]


@given(st.lists(AWKWARD, min_size=1, max_size=4), AWKWARD)
def test_any_text_is_read_back_and_starts_no_formula(tmp_path_factory, texts, label):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    table = pd.DataFrame({"term": texts, f"probability[{label}]": 0.25})
    write_csv(path, table)
    assert read_csv(path, ["term"]).to_dict("list") == table.to_dict("list")
    for delimiter in ",;\t":
        with path.open(newline="", encoding="utf-8") as file:
            cells = [cell for row in csv.reader(file, delimiter=delimiter) for cell in row]
        assert not any(cell.startswith(tuple("=@＝＠")) for cell in cells)


def test_a_released_file_is_read_whole(tmp_path):
    (tmp_path / "t.csv").write_text("term,value\n'=a,1\na;=b,2\n＝c,3\n'tis,4\n007,\n", encoding="utf-8")
    assert read_csv(tmp_path / "t.csv", ["term"]).term.tolist() == ["=a", "a;=b", "＝c", "'tis", "007"]
