import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer

from heldout.errors import HeldoutError
from heldout.store.words import count_words
from studies import ROOT, SHARED, needs_shared

DATA = {"x": [1, 2, 3, 4, 5, 6, 7, 8], "g": list("ccbbaadd"), "y": [2, 1, 5, 3, 8, 6, 9, 12]}
AMES = SHARED / "mirror" / "houses" / "AmesHousing.txt"


def clean(study, data=DATA, formula="y ~ x", model=None, **keys):
    return study.fit(data, formula, "prepare", keys, **(model or {})).clean


def test_the_ledger_counts_each_row_once_and_names_the_model_responsible(study):
    data = DATA | {"gappy": [None, None, 1, 2, None, 3, 5, 4], "w": [1, 1, 1, 0, 1, 1, 1, 1]}
    models = {"small": {"formula": "y ~ x", "weights": "w"}, "large": {"formula": "y ~ gappy"}}
    study.write(data, models=models, split={"by": "none"}, exclude=[{"where": "x == 1", "reason": "first"}])
    results = study.compute()
    rows = results.audit["rows"]
    assert (rows["raw"], [line["count"] for line in rows["dropped"]], rows["train"]) == (8, [1, 2, 1], 4)
    assert rows["dropped"][1]["reason"] == 'no value in "gappy", which model large needs'
    assert results.predictions("small").row.tolist() == [3, 6, 7, 8]


def test_levels_merge_and_order_and_a_reference_comes_first(study):
    columns = {
        "g": {"levels": {"d": "late", "c": "late", "a": "early", "b": "middle"}, "reference": "middle"}
    }
    table = study.fit(DATA, "y ~ g", dataset={"columns": columns}).coefficients()
    assert table.estimate.to_dict() == pytest.approx({"Intercept": 4, "g[late]": 2, "g[early]": 3})


def test_numeric_labels_sort_as_numbers(study):
    table = study.fit(DATA | {"g": [10, 10, 9, 9, 2, 2, 2, 2]}, "y ~ C(g)").coefficients()
    assert table.index.tolist() == ["Intercept", "g[9]", "g[10]"]


def test_gaps_can_become_a_level(study):
    data = DATA | {"g": ["z", "z", "z", "z", None, None, "a", "a"]}
    table = study.fit(data, "y ~ g", dataset={"columns": {"g": {"fill": "missing"}}}).coefficients()
    assert table.estimate.to_dict() == pytest.approx({"Intercept": 10.5, "g[z]": -7.75, "g[missing]": -3.5})


def test_names_that_differ_in_case_are_matched_and_our_own_names_are_kept_apart(study):
    table = clean(study, {"Row": DATA["x"], "split": DATA["g"], "Y ": DATA["y"]}, "y ~ row + split")
    assert table["row (source)"].tolist() == DATA["x"]
    assert (table["split (source)"].tolist(), set(table["split"])) == (DATA["g"], {"train"})
    assert study.compute(until="own models").coefficients().index[1:3].tolist() == ["row", "split[b]"]


def test_an_undefined_value_is_refused_only_where_it_would_be_used(study):
    keys = {"formula": "y ~ z", "derive": {"z": "log(x - 1)"}}
    with pytest.raises(HeldoutError, match=r"log\(x - 1\) has no value \(case.csv, line 2\)"):
        clean(study, **keys)
    assert len(clean(study, exclude=[{"where": "x == 1", "reason": "no log"}], **keys)) == 7


def test_a_fault_in_an_unused_column_is_a_note(study):
    data = DATA | {"z": [1, 2, 3, "four", 5, 6, 7, 8]}
    assert "z" in study.fit(data, "y ~ x", "assess").audit["provenance"]["reading"]["unreadable"]
    assert len(clean(study, data, "y ~ . - z")) == 8
    for formula in ("y ~ z", "y ~ ."):
        with pytest.raises(HeldoutError, match="line 5"):
            clean(study, data, formula)


@pytest.mark.parametrize(
    ("data", "keys", "words"),
    [
        ({"x": [1], "y": [2]}, {}, "only one row"),
        (DATA | {"y": [3] * 8}, {}, '"y" is constant'),
        (DATA, {"split": {"by": "time", "column": "x", "test_from": 9}}, "test set is empty"),
        (DATA, {"split": {"by": "time", "column": "x", "test_from": 0}}, "training set has 0"),
        (DATA, {"split": {"by": "time", "column": "g", "test_from": "2024-01-01"}}, "type: time"),
        (DATA, {"split": {"by": "column", "column": "g"}}, "should hold train and test"),
        (DATA, {"exclude": [{"where": "x > 0", "reason": "all"}]}, r"no rows left \(all: 8\)"),
        (DATA, {"columns": {"xx": {"unit": "m"}}}, 'Did you mean "x"'),
        (DATA, {"rename": {"q": "r"}}, 'no column "q"'),
        (DATA, {"rename": {"g": "x"}}, 'already a column "x"'),
        (DATA, {"formula": "y ~ g", "columns": {"g": {"levels": ["a", "b", "c"]}}}, '"d", which its levels'),
        (DATA, {"columns": {"y": {"fill": "median"}}}, "not a predictor"),
    ],
)
def test_each_unusable_table_has_its_own_message(study, data, keys, words):
    with pytest.raises(HeldoutError, match=words):
        clean(study, data, **keys)


def test_a_random_split_is_stratified_and_follows_its_seed(study):
    data, model = {"x": range(100), "y": ["a"] * 90 + ["b"] * 10}, {"family": "binomial"}
    first, again, other = (clean(study, data, model=model, split={"seed": seed}) for seed in (1, 1, 2))
    assert first.query("split == 'test'").y.value_counts().to_dict() == {"a": 18, "b": 2}
    assert first.split.equals(again.split)
    assert not first.split.equals(other.split)


def test_a_group_is_never_on_both_sides(study):
    table = clean(study, split={"by": "group", "column": "g", "test": 0.5})
    assert table.groupby("g").split.nunique().max() == 1
    assert (table.split == "test").sum() == 4


def test_no_training_response_comes_from_the_test_period(study):
    hours = np.delete(np.arange(30), [7, 8])
    data = {"t": pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h"), "x": hours}
    split = {"by": "time", "column": "t", "test_from": "2024-01-01 20:00"}
    table = clean(study, data, derive={"later": "lead(x, t, '5h')", "y": "later + 0"}, split=split)
    assert (table.y == table.x + 5).all()
    assert table.query("split == 'train'").x.tolist() == [0, 1, 4, 5, 6, 9, 10, 11, 12, 13, 14]
    assert table.query("split == 'test'").x.tolist() == [20, 21, 22, 23, 24]


@pytest.mark.parametrize(("formula", "kept"), [("y ~ x", [1, 2, 3, 4, 5]), ("y ~ x + other", [2, 3, 4, 5])])
def test_a_lead_by_another_clock_does_not_let_the_test_period_into_training(study, formula, kept):
    days = pd.date_range("2024-01-01", periods=12)
    data = {"t": days, "revised": days[::-1], "x": range(1, 13)}
    derive = {"y": "lead(x, t, '2d')", "other": "lead(x, revised, '1d')"}
    split = {"by": "time", "column": "t", "test_from": "2024-01-08"}
    table = clean(study, data, formula, derive=derive, split=split)
    # The responses of 6 and 7 January are measured on 8 and 9 January. The first row has no `other`.
    assert table.query("split == 'train'").x.tolist() == kept


def test_a_word_in_every_row_is_not_among_the_most_widespread(study):
    data = {"text": ["re hello there", "re hello", "re bye", "re hello there"], "y": [1, 2, 4, 3]}
    assert study.fit(data, "y ~ words(text, 2)").coefficients().index[1:].tolist() == [
        "text[hello]",
        "text[there]",
    ]


def test_a_column_without_rows_has_no_words():
    assert count_words(pd.Series([], dtype="str")).counts.shape == (0, 0)


@pytest.mark.parametrize("more", [0, 2500])
def test_words_are_counted_as_scikit_learn_counts_them(more):
    texts = ["Re: the CAT's hat, the_end", "", "é naïve 42 a b c\x00dd\nthe\tthe", "x"]
    texts += [f"the w{index // 9} W{index % 7}" for index in range(more)]
    peer, ours = CountVectorizer(), count_words(pd.Series(texts))
    np.testing.assert_array_equal(ours.counts.toarray(), peer.fit_transform(texts).toarray())
    assert ours.vocabulary.tolist() == peer.get_feature_names_out().tolist()


@needs_shared
def test_a_gappy_column_costs_every_model_its_rows(study):
    models = {
        "simple": {"formula": "SalePrice ~ `Gr Liv Area`"},
        "lot": {"formula": "SalePrice ~ `Lot Frontage`"},
    }
    results = study.write(AMES, models=models, split={"by": "none"}).compute()
    assert results.coefficients("simple").estimate["Gr Liv Area"] == pytest.approx(116.5, abs=0.05)
    assert '"Lot Frontage" (490, used by lot)' in results.findings("missing")[0]


def shipped(study):
    (study.folder / "config").mkdir()
    (study.folder / "config" / "datasets").symlink_to(ROOT / "config" / "datasets")
    return study


def test_the_textbook_tables_come_out_to_their_printed_digits(study):
    claims = shipped(study).compute("bikes_2011").audit["claims"]
    assert [claim["status"] for claim in claims] == ["reproduced"] * 8


@pytest.mark.slow
def test_the_slides_treatment_is_audited_and_its_claims_are_not_checked_on_a_stand_in(study):
    results = shipped(study).compute("weather_slides_simulated")
    assert results.coefficients("all").index[:2].tolist() == ["Intercept", "time"]
    assert len(results.coefficients("all")) == 57
    assert "not 5 hours ahead" in results.findings("assumption")[0]
    assert {claim["status"] for claim in results.audit["claims"]} == {"not checked"}


@needs_shared
@pytest.mark.slow
def test_the_official_weather_files_reach_the_reference_error(study):
    (study.folder / "mirror").mkdir()
    (study.folder / "mirror" / "weather_official").symlink_to(SHARED / "reference" / "meteoswiss")
    results = shipped(study).run("weather_official", mirror="mirror")
    assert results.score("rmse", "all").value <= 7.8
    assert results.score("rmse", "same_as_now").value == pytest.approx(12.4, abs=0.05)
    forecast = pd.read_csv(results.folder / "predictions" / "forecast.csv").query("model == 'pressure'")
    assert forecast.predicted.notna().sum() == 5
    assert forecast.time.max().startswith("2025-08-28")


def test_gaps_in_the_response_cannot_become_a_class(study):
    data, columns = DATA | {"g": [None, *"cbbaacc"]}, {"g": {"fill": "missing"}}
    with pytest.raises(HeldoutError, match='"g" is not a predictor'):
        clean(study, data, "g ~ x", {"family": "categorical"}, columns=columns)


def test_the_description_counts_gaps_that_were_filled_or_are_under_a_transform(study):
    data = {"g": [None, None, *"bbaabb"], "y": [2, 1, 5, 3, 8, 6, 9, None]}
    results = study.fit(data, "log(y) ~ g", "assess", {"columns": {"g": {"fill": "missing"}}})
    gaps = results.table("description.csv").groupby("column").missing_in_source.max()
    assert gaps.to_dict() == {"log(y)": 1, "g": 2}


def test_a_split_in_time_by_share_counts_the_times_that_are_kept(study):
    data = {"t": [9, 1, 2, 3, 3, 3, 4, 5, 5, 6], "y": [None, 1, 5, 2, 6, 3, 7, 4, 8, 5]}
    split = {"by": "time", "column": "t", "test": 1 / 3}
    clean = study.write(data, models={"m": {"formula": "y ~ 1"}}, split=split).compute(until="prepare").clean
    assert clean.t[clean.split == "test"].tolist() == [5, 5, 6]
