"""Ordinary files give what a clean one gives, and ambiguous ones a message."""

import unicodedata

import pyarrow as pa
import pytest

from heldout.errors import HeldoutError

HEAD = "town,price,units\n"
BODY = "Zürich,1234.5,3\nBern,-4.25,12\nZürich,310,7\nGenève,99.95,40\n"
CLEAN = HEAD + BODY
EXPECTED = {
    "town": ["Zürich", "Bern", "Zürich", "Genève"],
    "price": [1234.5, -4.25, 310, 99.95],
    "units": [3, 12, 7, 40],
}
ORDINARY = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no final line end": CLEAN.rstrip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 unmarked": CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "decomposed once": CLEAN.replace("ü", "u\u0308", 1),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "sep line": "sep=:\n" + CLEAN.replace(",", ":"),
    "all quoted": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "spaces around cells": CLEAN.replace(",", " , "),
    "space before a quote": CLEAN.replace(",310,", ', "310" ,'),
    "nul padding": CLEAN.replace("Bern", "Bern\0\0"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator below the header": HEAD + BODY.replace("\n", ",\n"),
    "trailing separator in the header": HEAD.replace("\n", ",\n") + BODY,
    "trailing separator once": CLEAN.replace("12\n", "12,\n"),
    "empty columns": CLEAN.replace(",", ",,"),
    "empty rows": CLEAN.replace("Bern", "\n  \n,,\nBern") + ",,\n\n",
    "title": "Sales, by town\n\n" + CLEAN,
    "padded title": "Sales,,\n,,\n" + CLEAN,
    "export details": "Exported,2024-01-05\nBy,Ann\n\n" + CLEAN,
    "comments": "# Sales, by town, in CHF\n# 2024\n" + CLEAN,
    "comments without a space": "#Sales,by,town\n#2024\n" + CLEAN,
    "comments above spaces": "# Sales, by town\n# in CHF\n"
    + CLEAN.replace(",", " ").replace("Bern", "# more\nBern"),
    "many comments": "# a line of the licence\n" * 300 + CLEAN,
    "numpy's names": "# from a run\n# " + CLEAN.replace(",", " "),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "group names": "Place,Amounts,\n" + CLEAN,
    "units": HEAD + ",(CHF),[kg]\n" + BODY,
    "code fence": f"```csv\n{CLEAN}```\n",
    "remark": CLEAN + ",,\nSource: our books,,\n",
    "totals": CLEAN + "Total,1640.2,62\n",
    "totals and mean": CLEAN + "\nGrand total:,1640,62\nAverage,410.05,15.5\n\nSource: our books\n",
}


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_file_reads_as_a_clean_one(read, name):
    table = read(ORDINARY[name])
    assert table.frame.to_dict("list") == EXPECTED
    assert table.faults == {}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n,,\n", "is empty"),
        (HEAD, "column names but no rows"),
        (BODY, "line 1: this looks like data.*header_line: 1"),
        (CLEAN.replace("1234.5", "1,234.5"), "line 2: this row has 4 cells where 3"),
        (CLEAN.replace("-4.25,", ""), "line 3: this row has 2 cells where 3"),
        (CLEAN[:-7], "line 5: this row has 2 cells.*cut short"),
        ("x,y\n1,5,2\n2,5,4\n3,5,7\n", "line 2: this row has 3 cells where 2"),
        ("a,b,c\n1,2,\n1,234,5,\n4,5,6\n", "line 3: this row has 4 cells"),
        ('x,g\n1,a\n2,"b\n3,c\n4,d\n', "line 3: a quote"),
        ('x,g\n1,"a\n2,b\n3,"c\n4,d\n', "line 2: a quote"),
        ('x,g\n1,a\n2,"b', "line 3: a quote"),
        (HEAD + "name,CHF,kg\n" + BODY, "line 2.*header_line: 2.*units"),
        (CLEAN + "\n" + CLEAN, "line 1 and line 7.*two tables"),
        ("film,year\nA,1989\nB,1991\nTotal Recall,1990\n", "line 4.*totals_row: false"),
        (CLEAN + "Total,5,9\n", "line 6.*totals_row: true"),
        (CLEAN + ",1640.2,62\n", "line 6.*sum of the rows above.*totals_row: true"),
        (CLEAN + "Switzerland,1640.2,62\n", "line 6.*totals_row: false"),
        ("g,x\nŤa,1\n".encode("cp1250"), "encoding: cp1251"),
        (CLEAN.encode("utf-8-sig") + BODY.encode("cp1252"), "mixed encoding"),
        ("x\ty\na\t1\t2\nb\t3\t4\n", "line 2.*row_names: true"),
        ('g\tx\n"open\t1\nok\t2\n5" nail\t3\n', "line 2.*quote: none"),
        ('g\tx\n"open\t1\nok\t2\nnail 5"\t3\n', "line 2.*quote: none"),
        ('y|g\n1|"a\n2|b\n3|c"\n', "line 2.*quote: none"),
        ("x,y\n1,2\n# second run\n3,4\n", "line 3.*comment"),
    ],
)
def test_a_doubtful_file_gets_a_message(read, content, message):
    with pytest.raises(HeldoutError, match=f"sales.*{message}"):
        read(content)


def test_settings_settle_what_was_asked(read):
    assert len(read(CLEAN + "Total,5,9\n", totals_row=False).frame) == 5
    assert read(CLEAN + ",1640.2,62\n", totals_row=True).frame.to_dict("list") == EXPECTED
    assert read("g,x\nМосква,1\n".encode("cp1251"), encoding="cp1251").frame["g"][0] == "Москва"
    assert read('"a\n1,2\n3,4\n', header_line=2).frame.to_dict("list") == {"1": [3], "2": [4]}
    assert read(CLEAN.replace(",", "§"), delimiter="§").frame.to_dict("list") == EXPECTED


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"encoding": "rot13"}, "is not known"),
        ({"encoding": "ascii"}, "is not ascii text"),
        ({"header_line": 99}, "only 5 lines"),
        ({"delimiter": '"'}, "cannot be a delimiter"),
        ({"decimal": ",", "thousands": ","}, "both"),
        ({"sheet": "A"}, "not a workbook"),
    ],
)
def test_a_wrong_setting_gets_a_message(read, settings, message):
    with pytest.raises(HeldoutError, match=message):
        read(CLEAN, **settings)


def test_what_was_found_and_left_out_is_recorded(read):
    text = "Sales\n\n" + (CLEAN + "Total,1640.2,62\n").replace(",", ";").replace(".", ",")
    table = read(text.encode("cp1252"))
    assert table.detected == {
        "format": "delimited text",
        "encoding": "windows-1252",
        "delimiter": "semicolon",
        "header line": "3",
        "decimal": ",",
    }
    assert [row.reason for row in table.dropped] == ["totals row"]
    assert table.lines.tolist() == [4, 5, 6, 7]


def test_lines_are_counted_past_line_breaks_in_cells(read):
    table = read('x,g\n1,a\n\n2,"b\n\n9,c"\n  \n4,"d ""e"""\n,\n8,f\n', {"g": {"type": "text"}})
    assert table.frame.to_dict("list") == {"x": [1, 2, 4, 8], "g": ["a", "b\n\n9,c", 'd "e"', "f"]}
    assert table.lines.tolist() == [2, 4, 8, 10]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x\n1\n2\n3\n6\n", {"x": [1, 2, 3, 6]}),
        ("x\n1,5\n2,25\n7\n", {"x": [1.5, 2.25, 7]}),
        ("unit price\n1 200\n3 400\n", {"unit price": [1200, 3400]}),
        ("full name\nAnn Lee\nLee, Bo\nCy Li\n", {"full name": ["Ann Lee", "Lee, Bo", "Cy Li"]}),
        ("x,y\n1,2\n", {"x": [1], "y": [2]}),
        (",y\n0,5\n1,7\n", {"column 1": [0, 1], "y": [5, 7]}),
        ("land,2019,2020\nCH,5,7\n", {"land": ["CH"], "2019": [5], "2020": [7]}),
        (" Sale \xa0price ,e\u0301\n1,2\n", {"Sale price": [1], "é": [2]}),
        ("g,y\nTotal,3\nMen,1\nTotal,5\n", {"g": ["Total", "Men", "Total"], "y": [3, 1, 5]}),
    ],
)
def test_small_and_odd_tables(read, content, expected):
    assert read(content).frame.to_dict("list") == expected


def test_a_duplicate_name_spoils_only_its_columns(read):
    table = read("x,x ,y\n1,9,2\n2,4,4\n")
    assert list(table.frame) == ["y"]
    assert '"x" is a duplicate name, given to columns 1 and 2' in table.faults["x"]


def test_declarations_find_their_column_or_are_ignored(read):
    table = read("Code,y\n1,2\n", {"code": {"type": "category"}, "absent": {"type": "time"}})
    assert table.frame.to_dict("list") == {"Code": ["1"], "y": [2]}


def test_text_that_is_not_utf_8_shows_how_it_was_read(read):
    (note,) = [note for _, note in read("g,x\nМосква,1\n".encode("cp1251")).notes]
    assert '"Ìîñêâà"' in note
    assert "encoding: cp1251" in note


@pytest.mark.parametrize(
    ("content", "settings"),
    [
        ('"x" "y"\n"a" 1 2\n"b" 3 5\n', {}),
        ('"x","y"\n"1",1,2\n"7",3,5\n', {}),
        ("x\ty\na\t1\t2\nb\t3\t5\n", {"row_names": True}),
    ],
)
def test_rs_row_names_are_text_beside_the_columns(read, content, settings):
    frame = read(content, **settings).frame
    assert frame[["x", "y"]].to_dict("list") == {"x": [1, 3], "y": [2, 5]}
    assert frame["row name"].dtype == "str"


def test_write_table_with_commas_and_quotes_in_its_cells(read):
    """As R saves them with dec = ","."""
    frame = read('"x" "g"\n"1" 1,5 "a, b"\n"2" 2,25 "a \\"c\\" d"\n"3" 3,5 "e, f"\n').frame
    assert frame[["x", "g"]].to_dict("list") == {"x": [1.5, 2.25, 3.5], "g": ["a, b", 'a "c" d', "e, f"]}


def test_a_row_that_may_be_commented_out_is_pointed_at(read):
    text = "# sales\ng,y\na,2\n#b,3\nc,4\n"
    assert any("line 4 does, were read as data" in note for _, note in read(text).notes)
    assert read(text, comment="#").frame["y"].tolist() == [2, 4]
    assert 'comment: "#"' in read("x y\n1 2\n3 4\n# end\n").faults["x"]


def test_a_comment_mark_spares_the_inside_of_a_cell(read):
    table = read('% a "note\nx,g\n1,"a\n% b"\n% c,d\n2,e\n', {"g": {"type": "text"}}, comment="%")
    assert table.frame.to_dict("list") == {"x": [1, 2], "g": ["a\n% b", "e"]}
    assert table.lines.tolist() == [3, 6]


def test_a_name_or_a_cell_may_start_with_a_hash(read):
    assert read("#,x\n#1,5\n#2,7\n").frame.to_dict("list") == {"#": ["#1", "#2"], "x": [5, 7]}
    assert read("# a note\ng x\nfirst 5\n#2 7\n").frame.to_dict("list") == {"g": ["first", "#2"], "x": [5, 7]}
    assert read("# of items,x\n1,5\n2,7\n").frame.to_dict("list") == {"# of items": [1, 2], "x": [5, 7]}


def test_quotes_may_be_text_or_another_character(read):
    assert read('g\tx\n"open\t1\n5" nail\t3\n', quote="none").frame["g"].tolist() == ['"open', '5" nail']
    assert read("g,x\n'a,b',1\nc,3\n", quote="'").frame["g"].tolist() == ["a,b", "c"]


SURVEYS = {
    "Id,Gender,Own?,,\n,Response,Bike,Car,Boat\n": 3,
    "Id,Gender,Own?,Car,Boat\n,Your gender,What do you own?,A car,A boat\n": 3,
    'Id,Gender,Own?,Car,Boat\nYour id,Gender,Own,Car,Boat\n"{""a"":1}",b,c,d,e\n': 4,
}


@pytest.mark.parametrize(("head", "line"), SURVEYS.items())
def test_a_surveys_second_header_is_no_respondent(read, head, line):
    text = head + "".join(f"{n},{'fm'[n % 2]},Bike,{'Car' * (n % 3 > 0)},Boat\n" for n in range(1, 13))
    with pytest.raises(HeldoutError, match=f"line 2.*data_line: {line} "):
        read(text)
    frame = read(text, data_line=line).frame
    assert list(frame) == ["Id", "Gender", "Own?", "Car", "Boat"]
    assert frame["Gender"].tolist() == ["m", "f"] * 6
    assert len(read(text, data_line=2).frame) == 10 + line


def test_a_column_may_be_named_response(read):
    assert list(read("Trial,Spring,\nDose,Response,Site\n1,2,a\n3,4,b\n").frame) == [
        "Dose",
        "Response",
        "Site",
    ]


def test_two_dots_in_the_first_row_are_gaps(read):
    frame = read("land,x,y\nA,..,..\nB,1,2\nC,3,4\n").frame
    assert frame["x"].isna().tolist() == [True, False, False]


def test_write_table_with_tabs(read):
    frame = read('"x"\t"g"\n"Fiat 128"\t1\t"a \\"b\\" c"\n"Valiant"\t2\t"d"\n').frame
    assert frame[["x", "g"]].to_dict("list") == {"x": [1, 2], "g": ['a "b" c', "d"]}
    unquoted = "x\ty\nFiat 128\t1\t\nValiant\t2\t5\n"
    with pytest.raises(HeldoutError, match=r"line 1\. If each row starts with its name.*row_names: true"):
        read(unquoted)
    assert read(unquoted, row_names=True).frame["x"].tolist() == [1, 2]


@pytest.mark.parametrize("head", ["g,x,y\na,*,*\n", "g,x,y\na,*,*\nb,*,*\n", ",x,y\n*,*,*\n"])
def test_asterisks_in_the_first_rows_get_the_setting_that_reads_them(read, head):
    content = head + "a,1,2\nb,3,5\na,4,4\n"
    assert 'write missing: ["*"] under source' in read(content).faults["x"]
    assert read(content, missing=["*"]).frame["x"].dropna().tolist() == [1, 3, 4]
