"""The files of Stata, SPSS, SAS and R."""

import gzip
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
        "side": ["right", "left", "right"],
    }
    assert table.frame["arm"].cat.categories.tolist() == ["placebo", "drug"]
    assert table.labels == {"y": "Weight gain", "sex": "Sex"}
    assert "is a list" in table.faults["l"]
    assert list(table.faults) == ["z", "l"]


def test_a_sas_catalog_labels_the_codes(tmp_path, read):
    """ReadStat wrote the catalog: ARM has 1 usual care and 2 exercise, and $SEX has f woman and m man."""
    catalog = tmp_path / "formats.sas7bcat"
    catalog.write_bytes(gzip.decompress(Path(__file__).with_name("trial.sas7bcat.gz").read_bytes()))
    frame = pd.DataFrame({"arm": [2.0, 1], "sex": ["m", "f"], "site": [1.0, 2]})
    formats = {"arm": "arm8.", "sex": "$SEX.", "site": "SITE."}
    pyreadstat.write_xport(frame, tmp_path / "trial", variable_format=formats)
    table = read((tmp_path / "trial").read_bytes(), catalog=str(catalog))
    expected = {"arm": ["exercise", "usual care"], "sex": ["man", "woman"], "site": [1, 2]}
    assert table.frame.to_dict("list") == expected
    assert [column for column, note in table.notes if "is not in" in note] == ["site"]
    with pytest.raises(HeldoutError, match="is a SAS catalog"):
        read(catalog.read_bytes())
    with pytest.raises(HeldoutError, match="not a SAS table"):
        read("x\n1\n", catalog=str(catalog))


DAYS = (date(2020, 4, 1) - date(1960, 1, 1)).days


@pytest.mark.parametrize(
    ("write", "format", "count"),
    [
        (pyreadstat.write_dta, "%tdDD/NN/CCYY", DAYS),
        (pyreadstat.write_dta, "%tcDDmonCCYY_HH:MM", DAYS * 86_400_000),
        (pyreadstat.write_dta, "%tq", 60 * 4 + 1),
        (pyreadstat.write_dta, "%tm", 60 * 12 + 3),
        (pyreadstat.write_xport, "MONYY7.", DAYS),
        (pyreadstat.write_xport, "DTDATE9.", DAYS * 86_400),
        (pyreadstat.write_xport, "E8601DN10.", DAYS * 86_400),
        (pyreadstat.write_xport, "DATETIME20.", DAYS * 86_400),
        (pyreadstat.write_xport, "YYMMDD10.", DAYS),
        (pyreadstat.write_sav, "MOYR8", (date(2020, 4, 1) - date(1582, 10, 14)).days * 86_400),
    ],
)
def test_dates_are_times_however_they_are_shown(tmp_path, write, format, count):
    write(pd.DataFrame({"at": [count, None], "y": [1, 2]}), tmp_path / "t", variable_format={"at": format})
    times = read_table(tmp_path / "t", TableFormat(), {}).frame["at"]
    assert times.dropna().tolist() == [datetime(2020, 4, 1)]


def test_an_encoding_goes_by_pythons_name(tmp_path):
    pd.DataFrame({"town": ["Zürich"]}).to_stata(tmp_path / "old", version=114)
    assert read_table(tmp_path / "old", TableFormat(encoding="latin-1"), {}).frame["town"][0] == "Zürich"


def test_descending_sequences_in_an_rds_file():
    frame = read_table(Path(__file__).with_name("rds") / "sequences.rds", TableFormat(), {}).frame
    assert frame.to_dict("list") == {"down": [4, 3, 2, 1], "through": [1, 0, -1, -2], "text": list("4321")}


@pytest.mark.parametrize(
    ("write", "format", "ticks"),
    [
        (pyreadstat.write_sav, "TIME8", 1),
        (pyreadstat.write_sav, "DTIME11", 1),
        (pyreadstat.write_xport, "TIME8.", 1),
        (pyreadstat.write_xport, "HHMM5.", 1),
        (pyreadstat.write_dta, "%tcHH:MM:SS", 1000),
    ],
)
def test_durations_are_seconds_and_do_not_wrap(tmp_path, write, format, ticks):
    seconds = [2 * 3600, 26 * 3600 + 0.5, -90]
    frame = pd.DataFrame({"stay": [*seconds, None], "y": [1, 2, 3, 4]}) * ticks
    write(frame, tmp_path / "t", variable_format={"stay": format})
    table = read_table(tmp_path / "t", TableFormat(), {})
    assert table.frame["stay"].dropna().tolist() == seconds
    assert table.notes == [("stay", "Durations were read as numbers of seconds.")]
    labels = read_table(tmp_path / "t", TableFormat(), {"stay": Column(type="category")}).frame["stay"]
    assert labels.dropna().tolist() == ["02:00:00.000000", "26:00:00.500000", "-00:01:30.000000"]


def test_counts_that_are_no_dates_spoil_only_their_column(tmp_path):
    frame = pd.DataFrame({"coded": [1.3e10, 99], "far": [1.3e10, 1e13], "y": [1, 2]})
    about = {
        "variable_format": {"coded": "DATE11", "far": "DATE11"},
        "variable_value_labels": {"coded": {99: "not known"}},
    }
    pyreadstat.write_sav(frame, tmp_path / "t", **about)
    table = read_table(tmp_path / "t", TableFormat(), {})
    assert list(table.frame) == ["y"]
    assert 'a code for "not known"' in table.faults["coded"]
    assert "outside the years" in table.faults["far"]


def test_codes_that_share_a_label_in_one_file_stay_apart_with_a_note(tmp_path):
    labels = {"town": {1: "Newport", 2: "Newport", 3: "Bath"}}
    pyreadstat.write_sav(pd.DataFrame({"town": [1.0, 2, 3]}), tmp_path / "t", variable_value_labels=labels)
    table = read_table(tmp_path / "t", TableFormat(), {})
    assert table.frame["town"].tolist() == ["Newport (1)", "Newport (2)", "Bath"]
    assert "kept apart" in table.notes[0][1]
