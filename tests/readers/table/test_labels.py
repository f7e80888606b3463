import pytest


@pytest.mark.parametrize(
    ("cells", "declared", "expected", "noted"),
    [
        (["True", "False"], {}, ["True", "False"], ""),
        (["北京", "Висо", "3 ℃, µm"], {}, ["北京", "Висо", "3 ℃, µm"], ""),
        (["EU", "NA", "None", ""], {}, ["EU", "NA", "None", None], 'missing: ["NA", "None"]'),
        (["EU", "NA"], {"missing": ["NA"]}, ["EU", None], ""),
        (["EU", "#N/A"], {}, ["EU", None], "read as missing"),
        (["01", "001", "1"], {}, ["01", "001", "1"], "leading zeros"),
        (["1", "1.50", " 2 ", "NA"], {"type": "category"}, ["1", "1.50", "2", None], "read as missing"),
        (["1", "NA"], {"levels": [1, "NA"]}, ["1", "NA"], ""),
        (["1.0", "2.0"], {"levels": {1: "a", 2: "b"}}, ["1", "2"], "merged"),
        (["north", "North", "North", "NORTH"], {}, ["North"] * 4, '"north" as "North"'),
        (["New  York", "New\xa0York"], {}, ["New York"] * 2, "spacing"),
        (["rl", "RL"], {"levels": ["RL"]}, ["RL", "RL"], "merged"),
        (["East", "East", "east"], {"reference": "east"}, ["east"] * 3, "merged"),
        (["True", "FALSE"], {"levels": [False, True]}, ["true", "false"], "merged"),
        (["Bill", "bill"], {"levels": ["Bill", "bill"]}, ["Bill", "bill"], ""),
        (["Aa", "AA"], {"type": "category"}, ["Aa", "AA"], "kept apart"),
        (["ok", "ok."], {}, ["ok", "ok."], "kept as two"),
        (["ok", "ｏｋ"], {}, ["ok", "ｏｋ"], "kept as two"),
        (["a", "Subtotal", "b"], {}, ["a", "Subtotal", "b"], "exclude them"),
    ],
)
def test_labels(read_x, cells, declared, expected, noted):
    table = read_x(cells, **declared)
    column = table.frame["x"]
    assert [label if isinstance(label, str) else None for label in column] == expected
    assert set(column.cat.categories) == set(expected) - {None}
    assert column.cat.categories.dtype == "str"
    notes = " ".join(note for _, note in table.notes)
    assert noted in notes if noted else not notes


@pytest.mark.parametrize("cells", [["Aa", "AA"], ["mW", "MW"], ["abc7X", "abc7x"], ["AaBb", "aaBb"]])
def test_codes_in_which_case_may_matter_are_not_merged(read_x, cells):
    assert "columns: {x: {type: category}}" in read_x(cells).faults["x"]


def test_declared_text_is_only_trimmed(read_x):
    column = read_x([" NA ", "Two  words", "two words"], type="text").frame["x"]
    assert column.dtype == "str"
    assert column.tolist() == ["NA", "Two  words", "two words"]
