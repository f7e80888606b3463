"""The files of Stata, SPSS, SAS and R."""

from datetime import date, datetime
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest

from heldout.config.source import Column, TableFormat
from heldout.errors import HeldoutError
from heldout.readers.table import read_table

TRIAL = pd.DataFrame(
    {"arm": [2.0, 1, 9], "y": [1.5, None, 3], "pain": [0.0, 4, 10], "day": [date(2024, 1, 31)] * 3}
)
LABELS = {"arm": {1: "usual care", 2: "exercise", 9: "refused"}, "pain": {0: "none", 10: "worst"}}


@pytest.fixture(params=["sav", "dta"])
def trial(request, tmp_path):
    path, about = tmp_path / "trial", {"column_labels": {"y": "Weight gain"}, "variable_value_labels": LABELS}
    if request.param == "sav":
        pyreadstat.write_sav(TRIAL, path, missing_ranges={"arm": [9]}, **about)
    else:
        about["variable_value_labels"] = {**LABELS, "arm": {1: "usual care", 2: "exercise", "a": "refused"}}
        pyreadstat.write_dta(TRIAL.assign(arm=[2, 1, "a"]), path, missing_user_values={"arm": ["a"]}, **about)
    return lambda **columns: read_table(
        path, TableFormat(), {name: Column(**one) for name, one in columns.items()}
    )


def test_labels_come_in_the_order_of_their_codes_and_missing_codes_are_gaps(trial):
    table = trial()
    assert table.frame["arm"].cat.categories.tolist() == ["usual care", "exercise"]
    assert table.frame["arm"].cat.codes.tolist() == [1, 0, -1]
    assert table.frame["day"][0] == datetime(2024, 1, 31)
    assert table.labels == {"y": "Weight gain"}


def test_a_column_with_labels_for_only_some_codes_is_asked_about(trial):
    assert 'a label for 0, "none", but none for 4' in trial().faults["pain"]
    assert trial(pain={"type": "number"}).frame["pain"].tolist() == [0, 4, 10]
    assert trial(pain={"type": "category"}).frame["pain"].cat.categories.tolist() == ["none", "4", "worst"]
    assert trial(pain={"missing": ["none", 10]}).frame["pain"].dropna().tolist() == [4]


def test_sas_transport(tmp_path):
    pyreadstat.write_xport(TRIAL, tmp_path / "trial", column_labels={"y": "Weight gain"})
    table = read_table(tmp_path / "trial", TableFormat(), {})
    assert table.frame["pain"].tolist() == [0, 4, 10]
    assert table.frame["day"][0] == datetime(2024, 1, 31)
    assert table.labels == {"y": "Weight gain"}


def test_a_file_that_is_cut_short_is_refused(tmp_path, read):
    pyreadstat.write_dta(TRIAL, tmp_path / "trial")
    with pytest.raises(HeldoutError, match="cut short"):
        read((tmp_path / "trial").read_bytes()[:-100])


def test_an_rds_file():
    """trial.R wrote it."""
    table = read_table(Path(__file__).with_name("trial.rds"), TableFormat(), {"dose": Column(type="number")})
    assert {name: column.dropna().tolist() for name, column in table.frame.items()} == {
        "y": [1.5, 3],
        "n": [1, 3],
        "arm": ["placebo", "drug"],
        "s": ["Zürich", "b"],
        "ok": ["true", "false"],
        "day": [datetime(2024, 1, 31), datetime(1950, 2, 1)],
        "at": [datetime(2024, 1, 31, 9), datetime(2024, 7, 1, 8)],
        "i": [1, 2, 3],
        "dose": [10, 5, 10],
        "sex": ["man", "woman"],
    }
    assert table.frame["arm"].cat.categories.tolist() == ["placebo", "drug"]
    assert table.labels == {"y": "Weight gain", "sex": "Sex"}
    assert "is a list" in table.faults["l"]
