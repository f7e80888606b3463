"""The order of a file's own labels, and their codes in stacks and joins."""

import shutil
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest

from heldout.cli import main
from heldout.config.load import read_yaml
from heldout.errors import HeldoutError

RDS = Path(__file__).parents[1] / "readers" / "table" / "rds"
SCALE = ["poor", "fair", "good", "great"]
TOWNS = {1: "Bath", 2: "Ely", 3: "St. Ives"}


def build(study, path, formula, family="gaussian", until="fit", **keys):
    models = {"m": {"formula": formula, "family": family}}
    return study.write(source={"path": path}, split={"by": "none"}, models=models, **keys).run(until=until)


def copied(*names):
    return [Path(shutil.copy(RDS / f"{name}.rds", ".")).name for name in names]


def write(name, codes, labels, **columns):
    frame = pd.DataFrame({"g": list(map(float, codes)), **columns})
    pyreadstat.write_sav(frame, name, variable_value_labels={"g": labels} if labels else None)


@pytest.mark.parametrize("files", [["ordered"], ["chosen"], ["no_fair", "ordered"]])
def test_an_order_that_was_chosen_is_the_scale(study, files):
    results = build(study, copied(*files), "rating ~ x", "ordinal")
    assert {"poor|fair", "fair|good", "good|great"} < set(results.coefficients().index)


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (["alphabetical"], "plain factor"),
        (["no_fair", "no_good"], "do not agree on one order"),
        (["ordered", "reversed"], "do not agree on one order"),
        (["no_fair", "chosen"], "do not agree on one order"),
    ],
)
def test_no_scale_is_invented(study, files, reason):
    with pytest.raises(HeldoutError, match=f"{reason}.*levels:"):
        build(study, copied(*files), "rating ~ x", "ordinal")
    with pytest.raises(HeldoutError, match=reason):
        build(study, copied(*files), "copy ~ x", "ordinal", derive={"copy": "rating"})
    build(study, copied(*files), "x ~ rating", until="prepare")


def test_levels_settle_the_scale(study):
    columns = {"rating": {"levels": SCALE}}
    results = build(study, copied("no_fair", "no_good"), "rating ~ x", "ordinal", columns=columns)
    assert "fair|good" in results.coefficients().index


def test_a_plain_factor_keeps_its_order_and_its_reference(study):
    terms = build(study, copied("alphabetical")[0], "x ~ rating").coefficients().index
    assert terms.tolist() == ["Intercept", "rating[Low]", "rating[medium]"]


@pytest.mark.parametrize(
    ("labels", "levels"),
    [
        ({1: "high", 2: "low", 3: "medium"}, ["low", "medium", "high"]),
        ({1: "high", 2: "medium", 3: "low"}, None),
    ],
)
def test_add_orders_an_ordinal_response_unless_its_codes_are_a_scale(study, labels, levels):
    write("t.sav", [1, 2, 3] * 8, labels, x=[row * 7 % 11 / 3 for row in range(24)])
    assert main(["add", "t.sav", "--response", "g"]) == 0
    keys = read_yaml(Path("config/datasets/t.yaml"))
    assert keys["models"]["simple"]["family"] == "ordinal"
    assert keys.get("columns", {}).get("g", {}).get("levels") == levels


def test_durations_in_two_units_are_not_stacked(study):
    with pytest.raises(HeldoutError, match=r"counts hours in hours\.rds and days in days\.rds"):
        build(study, copied("hours", "days"), "x ~ stay")


def test_a_label_with_another_code_in_each_file_is_one_level(study):
    write("a.sav", [1, 2], {1: "low", 2: "high"}, y=[1, 7])
    write("b.sav", [10, 20, 30], {10: "low", 20: "mid", 30: "high"}, y=[3, 5, 9])
    estimates = build(study, "?.sav", "y ~ g").coefficients().estimate
    assert estimates.index.tolist() == ["Intercept", "g[mid]", "g[high]"]
    assert estimates.tolist() == pytest.approx([2, 3, 6])
    levels = {"low (1)": "low", "low (10)": "low", "mid": "up", "high (2)": "up", "high (30)": "up"}
    by_code = build(study, "?.sav", "y ~ g", columns={"g": {"levels": levels}})
    assert by_code.coefficients().estimate.tolist() == pytest.approx([2, 5])


def joined(study, own, codes, theirs, **keys):
    write("a.sav", [1, 2, 3, 1], own, y=[3, 5, 8, 4])
    write("b.sav", codes, theirs, x=[10, 20, 30])
    join = [{"path": "b.sav", "key": "g"}]
    return build(study, "a.sav", "y ~ x", until="prepare", join=join, **keys).clean.x.tolist()


@pytest.mark.parametrize(
    ("own", "codes", "theirs"),
    [
        (TOWNS, [1, 2, 3], TOWNS),
        (TOWNS, [1, 2, 3], None),
        (None, [1, 2, 3], TOWNS),
        (TOWNS, [1, 2, 3], {1: "Bath"}),
        (TOWNS, [2, 3, 4], {1: "Ayr", 2: "Bath", 3: "Ely", 4: "St. Ives"}),
    ],
)
def test_labelled_keys_match(study, own, codes, theirs):
    assert joined(study, own, codes, theirs) == [10, 20, 30, 10]


def test_a_labelled_key_matches_its_labels_in_text(study):
    write("a.sav", [1, 2, 3, 1], TOWNS, y=[3, 5, 8, 4])
    Path("b.csv").write_text("g,x\nEly,20\nSt. Ives,30\nBath,10\n")
    results = build(study, "a.sav", "y ~ x", until="prepare", join=[{"path": "b.csv", "key": "g"}])
    assert results.clean.x.tolist() == [10, 20, 30, 10]


def test_a_code_with_two_labels_is_asked_about(study):
    files = (TOWNS, [1, 2, 3], TOWNS | {3: "Saint Ives"})
    with pytest.raises(HeldoutError, match=r'"St\. Ives" in the source, but "Saint Ives" in b\.sav'):
        joined(study, *files)
    assert joined(study, *files, columns={"g": {"type": "number"}}) == [10, 20, 30, 10]
    assert joined(study, *files, columns={"g": {"type": "category"}}) == [10, 20, 10]
