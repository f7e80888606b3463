"""Stacking files, and joining tables."""

import json

import pandas as pd
import pyreadstat
import pytest

from heldout.cli import main
from heldout.config.load import Catalogue
from heldout.config.settings import load_settings
from heldout.errors import HeldoutError
from heldout.planning.digests import Digests

# y is 1 + 2x.
MONTHS = {"m_2.csv": "x,y\n1,3\n2,5\n3,7\n", "m_10.csv": "Sales\n\nY,x\n9,4\n13,6\n"}
ORDERS = {"orders.csv": "shop,y\n01,3\n02,5\nK7,9\n03,7.5\n02,5\n", "shops.csv": "shop,x\n03,3\n02,2\n01,1\n"}
JOIN = [{"path": "shops.csv", "key": "shop"}]


def build(study, files, path, formula="y ~ .", until="prepare", family="gaussian", **keys):
    for name, text in files.items():
        (study.folder / name).write_text(text)
    models = {"m": {"formula": formula, "family": family}}
    return study.write(source={"path": path}, split={"by": "none"}, models=models, **keys).run(until=until)


@pytest.mark.parametrize("path", ["m_*.csv", ["m_2.csv", "m_10.csv"], ["m_2.csv", "./m_*.csv"]])
def test_files_are_stacked_by_column_name(study, path):
    results = build(study, MONTHS, path, until="fit")
    assert results.coefficients().estimate.tolist() == pytest.approx([1, 2])
    assert results.clean.source_file.tolist() == ["m_2.csv"] * 3 + ["m_10.csv"] * 2
    assert results.clean.source_line.tolist() == [2, 3, 4, 4, 5]


def test_a_file_with_the_patterns_name_wins(study):
    results = build(study, {"m[1].csv": MONTHS["m_2.csv"], "m1.csv": MONTHS["m_10.csv"]}, "m[1].csv")
    assert results.clean.x.tolist() == [1, 2, 3]


def test_one_files_cells_settle_those_of_another(study):
    files = {"a.csv": "d,g,y\n01/02/2024,10,1\n02/02/2024,11,3\n", "b.csv": "d,g,y\n13/02/2024,07,2\n"}
    clean = build(study, files, "?.csv", "y ~ d").clean
    assert clean.d.dt.day.tolist() == [1, 2, 13]
    assert clean.g.tolist() == ["10", "11", "07"]


def test_formats_may_differ(study):
    pd.DataFrame({"x": [4.125], "y": [9.25]}).to_parquet(study.folder / "m_3.parquet")
    pd.DataFrame({"y": [11], "x": [5]}).to_excel(study.folder / "m_4.xlsx", index=False)
    assert build(study, MONTHS, "m_*").clean.x.tolist() == [1, 2, 3, 4.125, 5, 4, 6]


@pytest.mark.parametrize(
    ("text", "family", "message"),
    [
        ("x,y\n4,9\nfive,11\n", "gaussian", 'm_3.csv, line 3: column "x" holds "five"'),
        ("x,y\n4,9\n5,-1\n", "poisson", "m_3.csv, line 3"),
        ("z,y\n4,9\n", "gaussian", '"x" is in m_2.csv, but not in m_3.csv'),
        ("x;y\n4,5;9\n", "gaussian", "differ in their delimiters"),
    ],
)
def test_messages_give_the_file(study, text, family, message):
    with pytest.raises(HeldoutError, match=message):
        build(study, MONTHS | {"m_3.csv": text}, "m_*.csv", "y ~ x", "fit", family)


def test_one_files_decimal_point_does_not_make_thousands_of_anothers_comma(study):
    files = {"a.csv": "x,y\n1.5,1\n2.5,2\n", "b.csv": "x;y\n1,234;4\n2,345;3\n"}
    with pytest.raises(HeldoutError, match=r'b.csv, line 2.*thousands: ","'):
        build(study, files, "?.csv")
    assert build(study, files | {"b.csv": 'x,y\n"1,234",4\n3.5,3\n'}, "?.csv").clean.x[2] == 1234


def test_labels_of_several_files_come_in_the_order_of_their_codes(study):
    for name, labels in (("a.sav", {2: "mid", 3: "high"}), ("b.sav", {1: "low", 2: "mid"})):
        frame = pd.DataFrame({"dose": [*map(float, labels)] * 2, "y": [1.0, 3, 2, 5]})
        pyreadstat.write_sav(frame, study.folder / name, variable_value_labels={"dose": labels})
    terms = build(study, {}, "*.sav", "y ~ dose", "fit").coefficients().index
    assert terms[1:].tolist() == ["dose[mid]", "dose[high]"]


def test_a_column_that_cannot_be_stacked_with_text_spoils_only_itself(study):
    (study.folder / "a.csv").write_text("x,y,blob\n1,3,u\n2,5,v\n")
    pd.DataFrame({"x": [4], "y": [9], "blob": [b"\xff"]}).to_parquet(study.folder / "a.parquet")
    assert build(study, {}, "a.*", "y ~ x").clean.x.tolist() == [1, 2, 4]
    with pytest.raises(HeldoutError, match="one format"):
        build(study, {}, "a.*", "y ~ blob")


def test_files_that_label_a_code_differently_are_refused(study):
    for name, label in (("a.sav", "drug"), ("b.sav", "placebo")):
        frame = pd.DataFrame({"arm": [1.0, 2], "y": [1.0, 3]})
        pyreadstat.write_sav(frame, study.folder / name, variable_value_labels={"arm": {1: label, 2: "none"}})
    with pytest.raises(HeldoutError, match=r'"placebo" in b.sav and for "drug"'):
        build(study, {}, "*.sav", "y ~ arm")


def test_a_copy_of_a_file_is_pointed_at(study):
    results = build(study, MONTHS | {"m_2 (1).csv": MONTHS["m_2.csv"]}, "m_*.csv", until="report")
    assert "m_2.csv is a copy of m_2 (1).csv" in (results.folder / "report.html").read_text()


def test_a_pattern_that_matches_nothing(study):
    with pytest.raises(HeldoutError, match=r"no file that matches n_\*\.csv"):
        build(study, MONTHS, "n_*.csv")


def test_a_new_or_renamed_file_makes_the_results_out_of_date(study, capsys):
    build(study, MONTHS, "m_*.csv", until="report")
    assert main(["verify"]) == 0
    digests = [Digests(Catalogue(), load_settings({})).prepare("case")]
    (study.folder / "m_11.csv").write_text("x,y\n7,15\n")
    assert main(["verify"]) == 1
    assert "m_11.csv: new since the run" in capsys.readouterr().out
    digests.append(Digests(Catalogue(), load_settings({})).prepare("case"))
    (study.folder / "m_11.csv").rename("m_12.csv")
    assert Digests(Catalogue(), load_settings({})).prepare("case") not in digests


def test_a_join_adds_columns_and_counts_the_rows_with_no_match(study):
    (study.folder / "new.csv").write_text("shop\n02\n")
    results = build(study, ORDERS, "orders.csv", "y ~ x", "report", join=JOIN, predict="new.csv")
    assert results.clean.x.tolist() == [1, 2, 3, 2]
    assert [(line["reason"], line["count"]) for line in results.audit["rows"]["dropped"]] == [
        ("no match in shops.csv", 1)
    ]
    assert [one["name"] for one in results.audit["provenance"]["sources"]] == ["orders.csv", "shops.csv"]
    # At the mean of x, the line gives the mean of y.
    assert results.table("predictions/new.csv").predicted.iloc[-1] == pytest.approx(20.5 / 4)
    assert main(["verify"]) == 0
    (study.folder / "shops.csv").write_text("shop,x\n01,5\n")
    assert main(["verify"]) == 1


def test_a_join_by_several_keys_with_other_names(study):
    files = {
        "a.csv": "site,year,y\n1,2020,3\n1,2021,5\n2,2020,8\n",
        "b.csv": "Jahr;site;x\n2021;1;2\n2020;2;3\n2020;1;1\n",
    }
    join = [{"path": "b.csv", "key": ["site", "year"], "rename": {"Jahr": "year"}}]
    assert build(study, files, "a.csv", "y ~ x", join=join).clean.x.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("shops", "message"),
    [
        ("shop,x\n01,1\nK7,9\nK7,3\n", 'shops.csv, lines 3 and 4: both have shop "K7"'),
        ("shop,x\n1,1\n2,9\n", 'orders.csv has shop "01", and shops.csv has shop "1"'),
        ("shop,x\n01,1\nk7,9\n", 'orders.csv has shop "K7", and shops.csv has shop "k7"'),
        ("shop,x\n8,1\n9,9\n", "no row of orders.csv.*has a match in shops.csv"),
        ("store,x\n01,1\n", 'key in shops.csv: there is no column "shop"'),
        ("shop,x,y\n01,1,5\n02,2,7\n", '"y" is both in orders.csv and in shops.csv'),
    ],
)
def test_a_join_that_would_mislead_is_refused(study, shops, message):
    with pytest.raises(HeldoutError, match=message):
        build(study, ORDERS | {"shops.csv": shops}, "orders.csv", "y ~ x", join=JOIN)


@pytest.mark.parametrize(
    ("keys", "declared", "matched"),
    [
        (["1", "10", "11"], {"type": "number"}, [1, 2, 3, 2]),
        (["1", "10", "11"], {"type": "category"}, [2, 3, 2]),
        (["K1", "10", "11"], {"levels": ["k1", "10", "11"]}, [1, 2, 3, 2]),
    ],
)
def test_a_declaration_settles_keys_that_nearly_match(study, keys, declared, matched):
    first = "k1" if "levels" in declared else "01"
    files = {
        "a.csv": f"shop,y\n{first},3\n10,5\n11,8\n10,4\n",
        "shops.csv": "shop,x\n" + "".join(f"{key},{x}\n" for x, key in enumerate(keys, 1)),
    }
    results = build(study, files, "a.csv", "y ~ x", join=JOIN, columns={"shop": declared})
    assert results.clean.x.tolist() == matched


def test_a_table_to_predict_needs_no_match_for_columns_that_no_model_uses(study):
    files = {
        "a.csv": "shop,z,y\nA,1,3\nB,2,5\nA,3,7\n",
        "shops.csv": "shop,x\nA,1\n",
        "n.csv": "shop,z\nC,5\n",
    }
    results = build(study, files, "a.csv", "y ~ z", "assess", join=JOIN, predict="n.csv")
    assert results.table("predictions/n.csv").predicted.iloc[-1] == pytest.approx(11)


def test_verify_tells_apart_files_of_one_name(study):
    (study.folder / "new").mkdir()
    files = {"new/shops.csv": ORDERS["orders.csv"], "shops.csv": ORDERS["shops.csv"]}
    build(study, files, "new/shops.csv", "y ~ x", "report", join=JOIN)
    assert main(["verify"]) == 0


def test_add_takes_a_pattern_of_labelled_files(study):
    for wave in (1, 2):
        frame = pd.DataFrame({"arm": [1.0, 2] * 10, "y": [(row * 7 % 11) + wave / 3 for row in range(20)]})
        about = {
            "variable_value_labels": {"arm": {1: "usual", 2: "exercise"}},
            "column_labels": {"y": "Gain"},
        }
        pyreadstat.write_sav(frame, study.folder / f"wave{wave}.sav", **about)
    assert main(["add", "wave*.sav", "--response", "y", "--effect", "arm"]) == 0
    results = study.compute("wave")
    assert results.coefficients(next(iter(Catalogue()["wave"].spec.models))).index[1:].tolist() == [
        "arm[exercise]"
    ]
    assert json.loads((results.folder / "overview.json").read_text())["columns"]["y"]["label"] == "Gain"


def test_numpys_first_name_goes_with_or_without_its_hash(study):
    for formula in ("y ~ x", "y ~ `# x`"):
        results = build(study, {"a.csv": "# " + MONTHS["m_2.csv"]}, "a.csv", formula, "fit")
        assert results.coefficients().estimate.tolist() == pytest.approx([1, 2])
