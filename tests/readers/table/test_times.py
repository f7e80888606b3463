import re
from datetime import datetime

import pytest


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-01-31", "2024/1/31", "31/01/2024", "1/31/2024", "31.01.2024", "31-01-2024", "1/31/24"),
        *("31 Jan 2024", "31-JAN-24", "January 31st, 2024", "Wed, 31 Jan 2024", "31JAN2024", "2024年1月31日"),
    ],
)
def test_days(read_x, cell):
    column = read_x([cell, "NA"]).frame["x"]
    assert column[0] == datetime(2024, 1, 31)
    assert column.isna().tolist() == [False, True]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("2024-01-31T10:30:15.25", datetime(2024, 1, 31, 10, 30, 15, 250_000)),
        ("2024-01-31T10:30:15.250000001", datetime(2024, 1, 31, 10, 30, 15, 250_000)),
        ("2024-01-31T00:30:00+01:00", datetime(2024, 1, 30, 23, 30)),
        ("31.01.2024 10:30 -0330", datetime(2024, 1, 31, 14, 0)),
        ("2024-01-31 10:30:00 UTC", datetime(2024, 1, 31, 10, 30)),
        ("1/31/2024 12:05 AM", datetime(2024, 1, 31, 0, 5)),
        ("1/31/2024 1:05:09 pm", datetime(2024, 1, 31, 13, 5, 9)),
        ("31.01.2024 24:00", datetime(2024, 2, 1)),
    ],
)
def test_times_of_day(read_x, cell, expected):
    assert read_x([cell]).frame["x"].tolist() == [expected]


def test_one_cell_tells_the_order_for_all(read_x):
    assert read_x(["01/02/2024", "13/02/2024"]).frame["x"][0] == datetime(2024, 2, 1)
    assert read_x(["01/02/2024", "02/13/2024"]).frame["x"][0] == datetime(2024, 1, 2)


@pytest.mark.parametrize(
    ("clock", "hour"), [("", 0), (" 10:00", 10), (" 1:00:00 PM", 13), ("T05:00+02:00", 3)]
)
def test_the_formats_offered_for_an_ambiguous_date_work(read_x, clock, hour):
    cells = [f"01/02/2024{clock}"]
    formats = re.findall('format: "(.*?)"', read_x(cells).faults["x"])
    readings = [read_x(cells, format=format).frame["x"][0] for format in formats]
    assert readings == [datetime(2024, 2, 1, hour), datetime(2024, 1, 2, hour)]


@pytest.mark.parametrize(
    ("cells", "declared", "message"),
    [
        (["2024-01-05", "2024-02-30"], {}, "line 3.*2024-02-30"),
        (["2024-01-05", "soon"], {}, "line 3.*soon"),
        (["2024-01-05 10:00", "2024-01-05 25:00"], {}, "line 3"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], {}, "line 4"),
        (["31/01/24"], {}, "%d/%m/%y.*%y/%m/%d"),
        (["2024-01-05 10:00Z", "2024-01-05 11:00"], {}, "line 3.*no offset"),
        (["45296"], {"type": "time"}, "line 2.*format"),
        (["05/01/2024", "now"], {"format": "%d/%m/%Y"}, "line 3"),
        (["05/01/2024"], {"format": "dd/mm/yyyy"}, "cannot be used"),
        (["05/01/2024"], {"format": "%Q"}, "cannot be used"),
    ],
)
def test_faults(read_x, cells, declared, message):
    assert re.search(message, read_x(cells, **declared).faults["x"])


def test_digits_are_times_only_if_declared(read_x):
    assert read_x(["20240131"]).frame["x"][0] == 20240131
    assert read_x(["20240131"], type="time").frame["x"][0] == datetime(2024, 1, 31)
    assert read_x(["2024-03"], type="time").frame["x"][0] == datetime(2024, 3, 1)
    assert read_x(["2015010123"], format="%Y%m%d%H").frame["x"][0] == datetime(2015, 1, 1, 23)


def test_day_counts_stay_numbers_with_a_note(read):
    table = read("date,price\n45296,45000\n45339,46000\n")
    assert table.frame["date"].tolist() == [45296, 45339]
    assert [column for column, note in table.notes if "day counts" in note] == ["date"]


@pytest.mark.parametrize("declared", [{}, {"format": "%m/%d/%y"}])
def test_the_century_of_a_short_year_is_asked_for(read_x, declared):
    cells = ["06/17/47", "01/19/72", "02/29/04"]
    assert re.search("line 2.*latest_year", read_x(cells, **declared).faults["x"])
    expected = [datetime(1947, 6, 17), datetime(1972, 1, 19), datetime(2004, 2, 29)]
    assert read_x(cells, latest_year=2024, **declared).frame["x"].tolist() == expected
    assert read_x(cells, latest_year=2047, **declared).frame["x"][0].year == 2047


def test_swapped_dates_in_text_go_with_a_format_for_the_others(read_x):
    cells = ["2024-01-02", "2024-03-02", "13/02/24", "14/02/24"]
    assert "swapped: true" in read_x([cell.replace("/24", "/2024") for cell in cells]).faults["x"]
    times = read_x(cells, format="%d/%m/%y", swapped=True).frame["x"]
    assert times.tolist() == [datetime(2024, 2, day) for day in (1, 3, 13, 14)]


def test_the_note_on_the_order_quotes_a_date_that_has_one(read_x):
    notes = [note for _, note in read_x(["2024-01-20", "13/02/2024"]).notes]
    assert notes == ['Dates such as "13/02/2024" (line 3) were read with the day first.']


def test_quarters_are_times_if_declared(read_x):
    cells = ["2020Q1", "2020-Q2", "3Q2020", "Q4 2020"]
    assert read_x(cells).frame["x"].tolist() == cells
    assert read_x(cells, type="time").frame["x"].tolist() == [
        datetime(2020, month, 1) for month in (1, 4, 7, 10)
    ]


@pytest.mark.parametrize(
    ("cells", "declared", "hours"),
    [
        (["2024/03/09 3:00:00 PM EST", "2024/03/10 3:00:00 PM EDT"], {}, [20, 19]),
        (["2024-03-30 12:00 CET", "2024-03-31 12:00 CEST"], {}, [11, 10]),
        (["30.03.2024 12:00 GMT", "31.03.2024 12:00 BST"], {}, [12, 11]),
        (["2024-03-30 12:30 IST"], {"zones": {"IST": "+05:30"}}, [7]),
        (["01/02/2024 12:00 EST"], {"format": "%d/%m/%Y %H:%M %Z"}, [17]),
    ],
)
def test_names_of_zones(read_x, cells, declared, hours):
    assert read_x(cells, **declared).frame["x"].dt.hour.tolist() == hours


def test_a_name_that_several_zones_share_is_asked_about(read_x):
    assert 'zones: {CST: "-06:00"}' in read_x(["2024-01-05 10:00 CST"]).faults["x"]


def test_the_formats_offered_for_an_ambiguous_date_with_a_zone_work(read_x):
    first, _ = re.findall('format: "(.*?)"', read_x(["01/02/2024 10:00 EST"]).faults["x"])
    assert read_x(["01/02/2024 10:00 EST"], format=first).frame["x"][0] == datetime(2024, 2, 1, 15)
