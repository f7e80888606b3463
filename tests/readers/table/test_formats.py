"""Compression, workbooks, Parquet, and the limits."""

import bz2
import gzip
import io
import lzma
import zipfile
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from heldout.config.source import TableFormat
from heldout.errors import HeldoutError
from heldout.readers.table import limits, read_table

CSV = b"x,y\n1,2\n3,5\n"
ROWS = [["x", "y"], [1, 2], [3, 5]]
EXPECTED = {"x": [1, 3], "y": [2, 5]}


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def xlsx(merged=(), formats=None, **sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    for reference in merged:
        sheet.merge_cells(reference)
    for reference, shown in (formats or {}).items():
        sheet[reference].number_format = shown
    book.save(file)
    return file.getvalue()


def with_sheet_edited(content, old, new):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name).replace(b" />", b"/>") for name in archive.namelist()}
    sheet = "xl/worksheets/sheet2.xml"
    members[sheet] = members[sheet].replace(b"<v></v>", b"<v/>")
    assert old in members[sheet]
    return zipped(members | {sheet: members[sheet].replace(old, new)})


def parquet(**columns):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file)
    return file.getvalue()


FORMATS = {
    "gzip": gzip.compress(CSV),
    "bzip2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "zip": zipped({"d/t.csv": CSV, "__MACOSX/._t.csv": b"\0", "README.txt": b"Hello"}),
    "xlsx": xlsx(data=ROWS),
    "zipped xlsx": zipped({"t.xlsx": xlsx(data=ROWS)}),
    "parquet": parquet(**EXPECTED),
}


@pytest.mark.parametrize("name", FORMATS)
def test_the_bytes_tell_the_format(read, name):
    assert read(FORMATS[name]).frame.to_dict("list") == EXPECTED


@pytest.mark.parametrize("name", FORMATS)
def test_a_file_that_is_cut_short_is_refused(read, name):
    with pytest.raises(HeldoutError, match="damaged or cut short"):
        read(FORMATS[name][:-12])


REFUSED = {
    "read as xls": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    "read as ods": zipped({"mimetype": b"", "content.xml": b""}),
    "saveRDS": gzip.compress(b"RDX3\nX\n"),
    "web page": b"\n<!DOCTYPE html><html>",
    "JSON": b'[{"x": 1}]',
    "binary": bytes(range(256)),
    r"2 files \(a.csv, b.csv\)": zipped({"a.csv": CSV, "b.csv": CSV}),
    'several sheets with data: "a", "b"': xlsx(a=ROWS, b=ROWS),
    "is empty": xlsx(a=[]),
}


@pytest.mark.parametrize("message", REFUSED)
def test_other_files_are_named_for_what_they_are(read, message):
    with pytest.raises(HeldoutError, match=message):
        read(REFUSED[message])


def test_a_path_that_is_no_file(tmp_path):
    with pytest.raises(HeldoutError, match="not a file"):
        read_table(tmp_path, TableFormat(), {})
    with pytest.raises(HeldoutError, match="cannot be read"):
        read_table(tmp_path / "absent", TableFormat(), {})


@pytest.mark.parametrize(
    ("limit", "value", "content"),
    [
        ("MOST_BYTES", 5, CSV),
        ("MOST_BYTES", 500, gzip.compress(CSV * 100)),
        ("ANY_EXPANSION_BELOW", 1000, gzip.compress(b"0" * 10**6)),
        ("ANY_EXPANSION_BELOW", 1000, zipped({"t": b"0" * 10**6})),
        ("MOST_COLUMNS", 1, CSV),
        ("MOST_CELLS", 3, CSV),
        ("MOST_CELLS", 3, FORMATS["parquet"]),
        ("MOST_SHEET_CELLS", 3, FORMATS["xlsx"]),
        ("LONGEST_LINE", 100, b"x" * 2**21),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_limits(read, monkeypatch, limit, value, content):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(HeldoutError, match="limit"):
        read(content)


def test_a_sheet_is_chosen_by_name(read):
    content = xlsx(notes=[["Hello"]], Data=ROWS)
    assert read(content, sheet="data").frame.to_dict("list") == EXPECTED
    with pytest.raises(HeldoutError, match='Did you mean "Data"'):
        read(content, sheet="Dta")


def test_a_sheet_as_people_lay_it_out(read):
    rows = [
        [None, "Sales in 2024"],
        [],
        [None, "region", "day", "size", "share", "zip", "paid", "typed"],
        [None, "north", date(2024, 2, 1), 1.234, 0.12, 501, True, "2,5"],
        [None, None, datetime(2024, 2, 3, 10, 30), 950, 0.5, 12345, False, 1.234],
        [None, "Total", None, 951.234],
    ]
    table = read(xlsx(["B1:H1", "B4:B5"], {"E4": "0%", "F4": "00000"}, data=rows))
    assert table.frame.to_dict("list") == {
        "region": ["north", "north"],
        "day": [datetime(2024, 2, 1), datetime(2024, 2, 3, 10, 30)],
        "size": [1.234, 950],
        "share": [0.12, 0.5],
        "zip": ["00501", "12345"],
        "paid": ["true", "false"],
        "typed": [2.5, 1.234],
    }
    assert table.lines.tolist() == [4, 5]
    assert ("share", "Percentages were read as fractions: 12% is 0.12.") in table.notes


def test_a_format_applies_only_to_dates_typed_as_text(read):
    table = read(xlsx(data=[["d"], [date(2024, 2, 1)], ["03/02/2024"]]), {"d": {"format": "%d/%m/%Y"}})
    assert table.frame["d"].tolist() == [datetime(2024, 2, 1), datetime(2024, 2, 3)]


def test_cells_of_a_sheet_that_have_no_usable_value(read):
    rows = [["f", "m", "d", "y"], [1, 10, 4, 1], ["=A2*2", None, date(2024, 1, 1), 2], [7, 3, 5, 9]]
    faults = read(xlsx(["B2:B3"], data=rows)).faults
    assert 'sheet "data", row 3: column "f" holds a formula' in faults["f"]
    assert "merged over several rows" in faults["m"]
    assert 'row 3: column "d" holds "2024-01-01"' in faults["d"]


def test_the_saved_result_of_a_formula_is_used(read):
    content = xlsx(data=[["x", "y"], [1, "=A2*2"], [3, 5]])
    assert read(with_sheet_edited(content, b"<v/>", b"<v>2</v>")).frame.to_dict("list") == EXPECTED
    assert "never saved" in read(with_sheet_edited(content, b"<v/>", b"<v>0</v>")).faults["y"]
    empty_text = with_sheet_edited(content, b'r="B2"', b'r="B2" t="str"')
    assert read(empty_text).frame["y"].isna().tolist() == [True, False]


def test_parquet_keeps_its_types(read):
    noon = datetime(2024, 1, 1, 12)
    content = parquet(
        small=pa.array([100, 120], pa.int8()),
        long=[2**60, 2**60 + 1],
        money=[Decimal("0.10"), Decimal("1234.57")],
        paid=[True, False],
        zip=["8001", "3000"],
        coded=[1.0, 2.0],
        level=pa.array(["a", "b"]).dictionary_encode(),
        day=[date(2024, 1, 1)] * 2,
        zoned=pa.array([noon.replace(tzinfo=UTC)] * 2, pa.timestamp("ns", "Europe/Zurich")),
        stamp=[2024010112] * 2,
    )
    table = read(content, {"coded": {"type": "category"}, "stamp": {"format": "%Y%m%d%H"}})
    assert table.frame.to_dict("list") == {
        "small": [100, 120],
        "long": [2**60, 2**60 + 1],
        "money": [0.1, 1234.57],
        "paid": ["true", "false"],
        "zip": ["8001", "3000"],
        "coded": ["1", "2"],
        "level": ["a", "b"],
        "day": [datetime(2024, 1, 1)] * 2,
        "zoned": [noon] * 2,
        "stamp": [noon] * 2,
    }
    assert table.frame["small"].dtype == "int64"
    assert table.lines is None


def test_parquet_faults(read):
    table = read(parquet(nested=[[1], [2]], x=[1, float("inf")], id=[2**60 + 1, None], y=[1, None]))
    assert list(table.frame) == ["y"]
    assert "has the type list" in table.faults["nested"]
    assert 'row 2: column "x" holds "inf"' in table.faults["x"]
    assert "more digits" in table.faults["id"]


@pytest.mark.parametrize("declared", [{}, {"format": "%d/%m/%Y"}])
def test_dates_that_a_spreadsheet_turned_round(read, declared):
    content = xlsx(data=[["d"], [date(2024, 1, 3)], [date(2024, 3, 3)], ["13/03/2024"]])
    assert "swapped: true" in read(content, {"d": declared}).faults["d"]
    turned, kept = (read(content, {"d": {**declared, "swapped": one}}).frame["d"] for one in (True, False))
    assert turned.tolist() == [datetime(2024, 3, day) for day in (1, 3, 13)]
    assert kept[0] == datetime(2024, 1, 3)


@pytest.mark.parametrize("suffix", ["xls", "ods"])
def test_workbooks_that_libreoffice_saved(suffix):
    table = read_table(Path(__file__).with_name(f"sales.{suffix}"), TableFormat(), {})
    assert table.frame.to_dict("list") == {
        "region": ["Zürich", "Bern"],
        "day": [datetime(2024, 2, 1), datetime(2024, 2, 3, 10, 30)],
        "size": [1.234, 950],
    }
    assert table.lines.tolist() == [4, 5]


def with_members_edited(content, edits):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name).replace(b" />", b"/>") for name in archive.namelist()}
    for old, new in edits.items():
        assert any(old in member for member in members.values())
        members = {name: member.replace(old, new) for name, member in members.items()}
    return zipped(members)


STRICT = {
    b"schemas.openxmlformats.org/spreadsheetml/2006/main": b"purl.oclc.org/ooxml/spreadsheetml/main",
    b"schemas.openxmlformats.org/officeDocument/2006/rel": b"purl.oclc.org/ooxml/officeDocument/rel",
}


@pytest.mark.parametrize(
    "edits",
    [
        STRICT,
        {b">north<": b">north_x000D_<"},
        {b'numFmtId="14"': b'numFmtId="31"'},
        {b'numFmtId="14"': b'numFmtId="57"'},
        {b"<fill><patternFill/></fill>": b"<fill/>"},
        {b'<c r="B2"': b"<c", b'<row r="2"': b"<row"},
    ],
    ids=["strict", "escape", "Chinese date", "Japanese date", "empty fill", "no references"],
)
def test_workbooks_as_other_programs_save_them(read, edits):
    rows = [["site", "zip", "day", "f"], ["north", 501, date(2024, 2, 1), "=1+1"]]
    table = read(with_members_edited(xlsx(formats={"B2": "00000", "C2": "mm-dd-yy"}, data=rows), edits))
    assert table.frame.to_dict("list") == {"site": ["north"], "zip": ["00501"], "day": [datetime(2024, 2, 1)]}
    assert "never saved" in table.faults["f"]


def test_errors_long_integers_early_dates_and_durations_in_a_sheet(read):
    rows = [
        ["g", "id", "born", "stay", "loss"],
        ["a", 77, datetime(1850, 3, 4, 6), timedelta(hours=26), -2],
        ["#N/A", 5, date(1950, 3, 4), timedelta(minutes=90), 3],
    ]
    content = xlsx(formats={"E2": "0.00"}, data=rows)
    table = read(with_sheet_edited(content, b"<v>77</v>", b"<v>1152921504606846977</v>"))
    assert table.frame["born"].tolist() == [datetime(1850, 3, 4, 6), datetime(1950, 3, 4)]
    assert table.frame[["stay", "loss"]].to_dict("list") == {"stay": [93_600, 5400], "loss": [-2, 3]}
    assert ("g", 'Cells such as "#N/A" (row 3) were read as missing.') in table.notes
    assert "more digits" in table.faults["id"]


def test_a_stray_cell_in_the_far_corner_is_refused_before_the_sheet_is_loaded(read):
    corner = b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>'
    with pytest.raises(HeldoutError, match="row 1,048,576 and column 16,384"):
        read(with_sheet_edited(xlsx(data=ROWS), b"</sheetData>", corner))
