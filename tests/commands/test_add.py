"""What `heldout add` decides, and that the file it writes runs."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from heldout.config.load import read_yaml
from http_server import Reply, serve

FILE = Path("config/datasets/table.yaml")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def plain(rng, rows=300, **more):
    weak, strong = rng.normal(size=(2, rows))
    return pd.DataFrame(
        {"weak": weak, "strong": strong, "y": 0.3 * weak + 2 * strong + rng.normal(size=rows), **more}
    )


@pytest.fixture
def add(study, heldout):
    def add(table, *options, response="y"):
        pd.DataFrame(table).to_csv("table.csv", index=False)
        outcome = heldout("add", "table.csv", "--response", response, *options)
        assert outcome.status == 0, outcome.text
        return read_yaml(FILE), outcome.flat

    return add


def test_an_ordinary_table(study, add, rng):
    table = plain(
        rng,
        customer_id=rng.permutation(300) + 1000,
        code=[f"c-{index}" for index in range(300)],
        country="CH",
        remark=[f"called on day {index} about a bill" for index in range(300)],
        blank=np.nan,
    )
    keys, said = add(table)
    assert keys["models"] == {
        "simple": {"formula": "y ~ strong", "family": "gaussian"},
        "full": {"formula": "y ~ weak + strong", "family": "gaussian"},
    }
    written = FILE.read_text()
    assert written.startswith("# yaml-language-server: $schema=../dataset.schema.json\n")
    reasons = {
        "customer_id": "its name suggests an id",
        "code": "it seems to be an id",
        "country": "it is constant",
        "remark": "it is free text",
        "blank": "it is empty",
    }
    for column, reason in reasons.items():
        assert f'"{column}": {reason}' in said
        assert f'"{column}": {reason}' in written
    results = study.compute("table")
    assert (results.audit["rows"]["train"], results.audit["rows"]["test"]) == (240, 60)
    assert results.coefficients("full").estimate["strong"] == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize(
    ("draw", "family"),
    [
        (lambda rng: rng.choice(["no", "yes"], 300), "binomial"),
        (lambda rng: rng.integers(1, 3, 300), "binomial"),
        (lambda rng: rng.choice(["a", "b", "c"], 300), "categorical"),
        (lambda rng: rng.poisson(3, 300), "poisson"),
        (lambda rng: rng.negative_binomial(1, 0.1, 300), "negative_binomial"),
        (lambda rng: rng.lognormal(size=300), "lognormal"),
        (lambda rng: rng.integers(18, 90, 300), "gaussian"),
        (lambda rng: rng.lognormal(size=300) - 1, "gaussian"),
    ],
)
def test_the_family_suits_the_response(fit_only, add, rng, draw, family):
    keys, _ = add(plain(rng, y=draw(rng)))
    assert keys["models"]["full"]["family"] == family
    assert fit_only("full").summary("full")["converged"]


def test_a_table_sorted_newest_first_is_tested_on_its_latest_rows(study, add, rng):
    days = pd.date_range("2024-01-01", periods=300)[::-1]
    keys, _ = add(plain(rng, born=days - pd.Timedelta(days=9000), day=days))
    assert keys["split"] == {"by": "time", "column": "day", "test_from": "2024-08-28"}
    assert study.compute("table").audit["rows"]["test"] == 60


def test_years_are_times_too(study, add, rng):
    keys, _ = add(plain(rng, Year=np.repeat(np.arange(2001, 2011), 30)))
    assert keys["split"] == {"by": "time", "column": "Year", "test_from": 2009}
    assert study.compute("table").audit["rows"]["test"] == 60


def test_no_time_split_that_leaves_one_class_to_learn_from(add, rng):
    keys, _ = add(plain(rng, y=["a"] * 260 + ["b"] * 40, day=pd.date_range("2024-01-01", periods=300)))
    assert keys["split"]["by"] == "random"


def test_a_column_of_train_and_test_is_the_split(add, rng):
    keys, _ = add(plain(rng, part=["train", "train", "test"] * 100))
    assert keys["split"] == {"by": "column", "column": "part"}
    assert keys["models"]["full"]["formula"] == "y ~ weak + strong"


def test_an_id_that_repeats_keeps_its_rows_together(fit_only, add, rng):
    keys, _ = add(plain(rng, patient_id=np.repeat(np.arange(100), 3)))
    results = fit_only("full")
    assert keys["group"] == "patient_id"
    assert results.summary("full")["errors"] == {"kind": "cluster", "column": "patient_id"}
    assert results.clean.groupby("patient_id").split.nunique().max() == 1


@pytest.mark.parametrize("rows", [4, 40])
def test_a_small_table_is_cross_validated_and_nothing_is_chosen_by_its_fit(study, add, rng, rows):
    keys, _ = add(plain(rng, rows, day=pd.to_datetime(np.arange(rows) ** 2, unit="D")))
    assert keys["models"]["simple"]["formula"] == "y ~ weak"
    results = study.compute("table")
    assert results.summary("full")["n"] == rows
    assert results.score("rmse", "simple", "cv").n == rows


def test_the_simple_model_is_chosen_without_the_test_rows(add, rng):
    table = plain(rng, part=["train"] * 100 + ["test"] * 200)
    table.loc[100:, "y"] = 5 * table.weak + rng.normal(size=300)
    assert add(table)[0]["models"]["simple"]["formula"] == "y ~ strong"


def test_gaps_cost_few_rows(study, add, rng):
    def gappy(values, share):
        return pd.Series(values).mask(rng.random(300) < share)

    table = plain(
        rng,
        sparse=gappy(rng.normal(size=300), 0.8),
        income=gappy(rng.normal(size=300), 0.2),
        job=gappy(rng.choice(["cook", "clerk"], 300), 0.2),
    )
    table.loc[:1, "weak"] = table.loc[2:4, "y"] = np.nan
    keys, said = add(table)
    assert keys["columns"] == {"income": {"fill": "median"}, "job": {"fill": "missing"}}
    assert '"sparse"' in said and "sparse" not in keys["models"]["full"]["formula"]
    assert len(study.compute("table", until="prepare").clean) == 295


def test_rare_levels_are_merged(study, add, rng):
    table = plain(rng, town=["Bern", "Zug"] * 145 + [f"village {letter}" for letter in "abcdefghij"])
    table.loc[299, "y"] = np.nan
    add(table)
    results = study.compute("table")
    assert list(results.coefficients("full").index[-2:]) == ["town[Zug]", "town[(rare)]"]
    assert results.score("rmse", "full").n == results.audit["rows"]["test"]


def test_more_columns_than_rows(study, fit_only, add, rng):
    table = pd.DataFrame(rng.normal(size=(30, 60))).add_prefix("gene").astype({"gene3": object})
    table = table.assign(y=rng.lognormal(sigma=2, size=30), sample_id=range(30))
    table.loc[4, "gene3"] = "oops"
    keys, said = add(table)
    assert keys["models"]["full"] == {
        "formula": "y ~ . - gene3 - sample_id",
        "family": "gaussian",
        "ridge": "cv",
    }
    assert "oops" in said
    study.write(name="table", **keys | {"cross_validation": None})
    assert len(fit_only("full").coefficients("full")) == 60


@pytest.mark.parametrize(
    "leak",
    [
        lambda y, rng: {"cash": (part := rng.uniform(0, 5, 300)), "card": (y - part).round(3)},
        lambda y, rng: {"price": (part := rng.uniform(1, 5, 300)), "amount": y / part},
        lambda y, rng: {"place": y.rank(ascending=False) + 100},
        lambda y, rng: {"number": range(300)},
    ],
)
def test_what_gives_the_response_away_is_left_out(add, rng, leak):
    table = plain(rng).sort_values("y", ignore_index=True).assign(y=lambda one: one.y + 20)
    keys, _ = add(table.assign(**leak(table.y, rng)))
    assert keys["models"]["full"]["formula"] == "y ~ weak + strong"


def test_a_penalty_is_chosen_on_the_few_years_there_are(fit_only, add, rng):
    table = pd.DataFrame(rng.normal(size=(200, 100))).add_prefix("x")
    add(table.assign(y=rng.normal(size=200), year=np.repeat(np.arange(2020, 2025), 40)))
    assert fit_only("full").summary("full")["ridge"]["cross_validation"]["folds"] == 3


def test_what_gives_a_class_away_is_left_out(add, rng):
    table = plain(rng).rename(columns={"y": "score"})
    table = table.assign(
        y=np.where(table.score > 0, "pass", "fail"), prize=np.where(table.score > 0, "cup", "pen")
    )
    assert add(table)[0]["models"]["full"]["formula"] == "y ~ weak + strong"


@pytest.mark.parametrize("x", [range(1, 31), pd.date_range("2024-01-01", periods=30), np.arange(30) + 0.5])
def test_a_lone_predictor_stays(fit_only, add, x):
    add({"x": x, "y": 2.5 * np.arange(30) + 0.1})
    assert fit_only("simple").coefficients("simple").estimate["x"] == pytest.approx(2.5)


def test_any_name_is_safe(study, add, rng):
    names = [
        "a: b",
        "#c",
        'it\'s "d"',
        "e`f",
        "*g",
        "null",
        "1",
        "in",
        "{h}",
        "=i",
        "größe",
        "j\x7fk",
        "row",
        "split",
        "- l",
    ]
    table = pd.DataFrame(rng.normal(size=(300, len(names))), columns=names).mask(
        rng.random((300, len(names))) < 0.1
    )
    add(table.assign(**{"`y` ~ (€)": rng.normal(size=300)}), response="`y` ~ (€)")
    terms = study.compute("table").coefficients("full").index
    assert list(terms) == ["Intercept", *(name.replace("`", "'").lstrip("*") for name in names)]


def test_the_readers_advice_can_be_followed(fit_only, heldout, rng):
    days = [f"{day}/{month}/2024" for month in range(1, 11) for day in range(1, 11)] * 3
    plain(rng, day=days).to_csv("table.csv", index=False)
    said = heldout("add", "table.csv", "--response", "y", "--name", "first").flat
    advice = 'columns: {day: {format: "%d/%m/%Y"}}'
    assert 'Left out "day": it cannot be read' in said and advice in said
    assert fit_only("full", "first").summary("full")["converged"]
    assert heldout("add", "table.csv", "--response", "y", "--columns", advice).status == 0
    assert read_yaml(FILE)["split"]["test_from"] == "2024-09-01"


def test_a_sheet_is_asked_for(study, heldout, rng):
    with pd.ExcelWriter("Sales 2024.xlsx") as workbook:
        plain(rng, 20).to_excel(workbook, sheet_name="north", index=False)
        plain(rng, 30).to_excel(workbook, sheet_name="south", index=False)
    refused = heldout("add", "Sales 2024.xlsx", "--response", "Y")
    assert refused.status == 1 and "south" in refused.text
    assert heldout("add", "Sales 2024.xlsx", "--response", "Y", "--sheet", "south").status == 0
    assert len(study.compute("sales_2024", until="prepare").clean) == 30


def test_format_options_are_kept(study, heldout):
    Path("table.csv").write_text("x;y\n1,5;2,5\n2,5;-999\n3,5;3,5\n4,5;6,5\n5,5;6,0\n")
    assert heldout("add", "table.csv", "--response", "y", "--decimal", ",", "--missing", "-999").status == 0
    assert list(study.compute("table", until="prepare").clean.y) == [2.5, 3.5, 6.5, 6.0]


def test_a_download_is_pinned_and_kept(study, heldout, rng, monkeypatch):
    body = plain(rng, 20).to_csv(index=False).encode()
    with serve() as server:
        url = server.add("/table.csv", Reply(body))
        assert "offline" in heldout("add", url, "--response", "y").text
        monkeypatch.setenv("HELDOUT_OFFLINE", "0")
        assert heldout("add", url, "--response", "y").status == 0
    assert read_yaml(FILE)["source"] == {"url": url, "sha256": hashlib.sha256(body).hexdigest()}
    study.run("table", until="prepare", offline=True)
    assert json.loads(Path("data/clean/table.json").read_text())["sources"][0]["origin"] == url


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", [], "empty"),
        ("x,y\n1,2\n", [], "has a value in 1 of the rows"),
        ("x,y\n1,2\n3,2\n4,2\n", [], "is constant"),
        ("x,yy\n1,2\n3,4\n4,7\n", [], 'Did you mean "yy"?'),
        ("x,y\n1,2\n3,4\n4,seven\n", [], "line 4"),
        ("x,y\n1,a\n3,b\n4,c\n", [], "too many for classes"),
        ("x,y\n1,2024-01-01\n3,2024-01-02\n4,2024-01-03\n", [], "type time"),
        ("x,y\n1,2\n1,4\n1,7\n", [], "x: it is constant"),
        ("a,b,c,y\n1,5,2,9\n3,4,7,14\n4,9,3,17\n", [], "too few for 4 coefficients"),
        ("x,y\n1,2\n3,-4\n4,7\n", ["--family", "poisson"], "needs counts"),
        ("x,y\n1,2\n3,4\n4,7\n", ["--family", "poison"], "poisson"),
        ("x,y\n1,2\n3,4\n4,7\n", ["--name", "../up"], "may hold only"),
        ("x,y\n1,2\n3,4\n4,7\n", ["--columns", "x"], "takes YAML"),
        ("x,y\n1,2\n3,4\n4,7\n", ["--columns", "z: {type: text}"], 'no column "z"'),
        ("x,y\n1,2\n3,4\n4,7\n", ["--decimal", ";"], "decimal"),
    ],
)
def test_refusals_write_nothing(study, heldout, content, options, message):
    Path("table.csv").write_text(content)
    outcome = heldout("add", "table.csv", "--response", "y", *options)
    assert outcome.status == 1
    assert message in outcome.text
    assert not list(Path().rglob("*.yaml"))


@pytest.mark.parametrize("existing", ["table.yaml", "Table.yml"])
def test_it_never_overwrites(study, heldout, rng, existing):
    FILE.parent.mkdir(parents=True)
    FILE.with_name(existing).write_text("mine")
    plain(rng, 20).to_csv("table.csv", index=False)
    outcome = heldout("add", "table.csv", "--response", "y")
    assert outcome.status == 1 and "--name" in outcome.text
    assert [path.read_text() for path in FILE.parent.iterdir()] == ["mine"]


def test_a_stack_is_named_without_its_wildcards(study, heldout, rng):
    for year in (2023, 2024):
        plain(rng).to_csv(f"Sales_{year}.csv", index=False)
    assert heldout("add", "Sales_*.csv", "--response", "y").status == 0
    assert read_yaml(Path("config/datasets/sales.yaml"))["title"] == "Sales"


def test_the_rows_that_will_be_dropped_are_counted_once_whatever_the_reason(add, rng):
    table = plain(rng, 120, arm=["a", "b"] * 60)
    table.loc[:29, "arm"] = None
    table.loc[25:34, "y"] = np.nan
    table.loc[[0, 1, 2, 3, 4, 5, 6, 100], "weak"] = np.nan
    keys, said = add(table, "--effect", "arm")
    assert '36 of 120 rows are dropped: no value in "y" (10), no value in "arm" (25)' in said
    assert "columns" not in keys


@pytest.mark.parametrize("options", [[], ["--effect", "dose"]])
@pytest.mark.parametrize(
    ("doses", "levels"),
    [
        (["5mg", "10mg", "20mg"], ["5mg", "10mg", "20mg"]),
        (["2.5 ml", "0", "10 ml"], ["0", "2.5 ml", "10 ml"]),
        (["5mg", "10mg", "20mg"] * 19 + ["NA"] * 3, ["5mg", "10mg", "20mg"]),
    ],
)
def test_a_few_doses_with_a_unit_are_levels(add, rng, options, doses, levels):
    mass = [f"{50 + row / 4} kg" for row in range(120)]
    keys, said = add(plain(rng, 120, dose=doses * (120 // len(doses)), mass=mass), *options)
    assert keys["columns"]["dose"]["levels"] == levels
    assert "dose" in list(keys["models"].values())[-1]["formula"]
    assert 'Left out "mass"' in said
