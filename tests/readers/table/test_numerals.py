import random
from math import nan

import numpy as np
import pytest


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0", "0.5", ".25", "+3", "1E-3", "12."], [0, 0.5, 0.25, 3, 0.001, 12]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1,234.5", "12"], [1234.5, 12]),
        (["1.234,5", "1.200"], [1234.5, 1200]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1,200", "950"], [1200, 950]),
        (["1\xa0234,5", "2 000"], [1234.5, 2000]),
        (["1'234.50", "1’000"], [1234.5, 1000]),
        (["12,34,567", "5"], [1234567, 5]),
        (["$1,234", "-$5", "$-6", "($7)", "8"], [1234, -5, -6, -7, 8]),
        (["12,50 €", "3 €"], [12.5, 3]),
        (["−4.5", "(2)", "3-"], [-4.5, -2, -3]),
        (["12%", "0.7 %", "0"], [0.12, 0.007, 0]),
        (["1", "", "NA", "n/a", "NaN", "null", "-", ".", "?", "#DIV/0!"], [1] + [nan] * 9),
        (["", "NA"], [nan, nan]),
        (["10000000000000000", "1e30"], [1e16, 1e30]),
    ],
)
def test_spellings(read_x, cells, expected):
    np.testing.assert_array_equal(read_x(cells).frame["x"], expected)


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["1", "2", "about 3"], ["sales, line 4", '"about 3"', 'columns: {x: {missing: ["about 3"]}}']),
        (["<5", "<5", "<5", "6", "7"], ["line 2", "2 more"]),
        (["$", "1", "2"], ["line 2", "holds units"]),
        (["1", "0x10"], ["line 3", "0x10"]),
        (["1", "１２"], ["line 3"]),
        (["1", "-inf"], ["line 3", "finite"]),
        (["1", "∞"], ["line 3", "finite"]),
        (["1", "1e999"], ["line 3", "finite"]),
        (["1.5", "2.5", "3,5"], ["line 4", "decimal mark"]),
        (["1", "(2"], ["line 3"]),
        (["1,234", "5,678"], ["line 2", 'decimal: ","', 'thousands: ","']),
        (["1.200", "950"], ["line 2", 'thousands: "."']),
        (["$5", "€6"], ["line 3", "one unit"]),
        (["5%", "6"], ["line 3", "one unit"]),
        (["5 kg", "6.5 kg"], ["unit", "type: number"]),
        (["1.5", "07"], ["line 3", "leading zero"]),
        (["9007199254740992", "9007199254740993"], ["line 3", "type: category"]),
    ],
)
def test_a_doubtful_cell_is_a_fault_of_its_column(read_x, cells, words):
    table = read_x(cells)
    assert list(table.frame) == ["n"]
    assert [word for word in words if word not in table.faults["x"]] == []


def test_other_columns_or_a_setting_tell_the_decimal_mark(read, read_x):
    table = read("income;x\n1.200;1,5\n950;2,5\n")
    assert table.frame.to_dict("list") == {"income": [1200, 950], "x": [1.5, 2.5]}
    assert [column for column, _ in table.notes] == ["income"]
    assert "decimals or thousands" in read_x(["1.234"], ";").faults["x"]
    assert read_x(["1.234"], ";", {"decimal": "."}).frame["x"][0] == 1.234
    assert read_x(["1.234"], ";", {"thousands": "."}).frame["x"][0] == 1234
    assert "line 2" in read_x(["1.5"], ";", {"decimal": ","}).faults["x"]


def test_declarations(read_x):
    assert read_x(["01", "002"], type="number").frame["x"].tolist() == [1, 2]
    assert read_x(["5 m²", "6.5m²"], type="number").frame["x"].tolist() == [5, 6.5]
    assert "not a number" in read_x(["a", "b"], fill="median").faults["x"]
    table = read_x(["-999.0", "refused", "3"], saved_as={"missing": [-999]}, missing=["refused"])
    np.testing.assert_array_equal(table.frame["x"], [nan, nan, 3])
    assert "rounded" in read_x(["9007199254740993"], type="number").notes[0][1]


@pytest.mark.parametrize("mark", ".,")
def test_conversion_is_correctly_rounded(read_x, mark):
    draw = random.Random(0)
    cells = [f"{draw.randrange(10**6)}.{draw.randrange(10**19)}e{draw.randint(-40, 5)}" for _ in range(2000)]
    table = read_x([cell.replace(".", mark) for cell in cells])
    assert table.frame["x"].tolist() == [float(cell) for cell in cells]


def test_a_late_stray_cell_among_repeated_values_gives_its_line(read_x):
    assert read_x(["1", "2.5"] * 2000).frame["x"].tolist() == [1, 2.5] * 2000
    assert "line 4002" in read_x(["1", "2.5"] * 2000 + ["oops"]).faults["x"]


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["<0.05"] * 6 + ["<0.01", "0.2"], ["line 2", 'strip: ["<"]', "biases"]),
        (["< 5"] * 6 + ["< 10", "12", "37"], ["line 2", 'strip: ["<"]']),
        (["5.1 p", "6.2 e", "7.0 p", "8.3 p", "9.1"], ["line 2", 'strip: ["e", "p"]']),
        (["5.1*", "6.2*", "7.0**", "8.3*"], ['strip: ["*", "**"]']),
        (["<0.05 mg/L", "<0.01 mg/L", "<0.05 mg/L", "0.07 mg/L"], ['strip: ["<"]']),
        (["<1e-3", "<2e-3", "<1e-3", "0.3"], ['strip: ["<"]']),
        (["<1%", "<1%", "<2%", "5%", "<1%", "17%"], ['strip: ["<"]']),
        (["1,205.1 p", "1,305.3 e", "1,207.2 bep", "1,404.4 p"], ['strip: ["bep", "e", "p"]']),
        (["500-", "1,000-", "$2,000-"], ["open band"]),
        (["18 -", "25 -"], ["open band"]),
        (["0-", "18-", "35-"], ["line 2", "open band", "type: category"]),
        (["1", "2-", "3"], ["line 3", "type: number"]),
    ],
)
def test_numbers_that_say_more_are_asked_about(read_x, cells, words):
    fault = read_x(cells).faults["x"]
    assert [word for word in words if word not in fault] == []
    assert read_x(cells, type="category").frame["x"].tolist() == cells


@pytest.mark.parametrize(
    "cells",
    [
        ["<25", "25-29", ">35"],
        ["<=50K", ">50K"],
        ["<0.05", ">0.05"] * 3,
        ["<5%", "5%", ">5%"] * 3,
        ["<1 year", "1 year", "5 years", ">10 years"],
        ["1.6 D", "2.0 TDI", "1.4 TSI"] * 3,
        ["1a", "1b", "2a", "2b"],
        ["1.6 D", "2.0 T"] * 3,
    ],
)
def test_bands_and_codes_stay_labels(read_x, cells):
    assert read_x(cells).frame["x"].tolist() == cells


def test_marks_and_trailing_signs_as_declared(read_x):
    assert read_x(["<0.05", "5.1 p", "7"], strip=["<", "p"]).frame["x"].tolist() == [0.05, 5.1, 7]
    assert read_x(["5-", "7"], type="number").frame["x"].tolist() == [-5, 7]
    assert read_x(["5-", "7.5"]).frame["x"].tolist() == [-5, 7.5]
    assert read_x(["12.-", "7.50"]).frame["x"].tolist() == [12, 7.5]


def test_ticked_boxes_are_no_decimals_where_decimals_are_points(read):
    text = 'y,modes\n2.5,"1,3"\n3.5,2\n'
    assert "ticked boxes" in read(text).faults["modes"]
    assert read(text, {"modes": {"type": "category"}}).frame["modes"].tolist() == ["1,3", "2"]
    assert read("y;grade\n2,5;1,3\n3,5;2\n").frame["grade"].tolist() == [1.3, 2]
    assert read('y,price\n2.5,"12,50"\n3.5,2\n').frame["price"].tolist() == [12.5, 2]


def test_ticked_boxes_do_not_turn_the_other_columns_points_into_thousands(read):
    table = read('y,modes\n2.125,"1,3"\n3.525,2\n')
    assert table.frame.to_dict("list") == {"y": [2.125, 3.525]}
    assert "ticked boxes" in table.faults["modes"]
    assert read("pay;grade\n2.125;1,3\n3.525;2\n").frame["pay"].tolist() == [2125, 3525]


def test_boxes_that_are_also_ticked_alone_are_asked_about_in_a_file_without_decimals(read_x):
    assert "ticked boxes" in read_x(["1,3", "1", "3", "2"]).faults["x"]
    assert read_x(["1,3", "1", "3", "2"], type="number").frame["x"].tolist() == [1.3, 1, 3, 2]
    assert read_x(["1,5", "2,7", "3"]).frame["x"].tolist() == [1.5, 2.7, 3]
