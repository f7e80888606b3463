"""A table under `predict` is read and shaped as the source was."""

import pandas as pd
import pytest

from heldout.config.dataset import Dataset
from heldout.config.usage import usage_signature

DATA = {"x": [1, 2, 3, 4, 5, 6], "y": [2, 1, 6, 3, 8, 6]}


def predicted(study, data, formula, new, model=None, **keys):
    pd.DataFrame(new).to_csv("new.csv", index=False)
    results = study.fit(data, formula, "fit", {"predict": "new.csv", **keys}, **(model or {}))
    return pd.read_parquet(results.folder / "models/m/new/new.parquet")


def test_a_table_to_predict_may_lie_in_the_home_folder(study, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "new.csv").write_text("x\n3.5\n")
    results = study.fit(DATA, "y ~ x", "fit", {"predict": "~/new.csv"})
    rows = pd.read_parquet(results.folder / "models/m/new/new.parquet")
    assert rows.predicted.tolist() == pytest.approx([26 / 6])


def test_the_missing_cells_of_the_source_are_gaps_in_a_new_table(study):
    rows = predicted(study, DATA, "y ~ x", {"x": [-999, 3.5]}, source={"missing": ["-999"]})
    assert rows.predicted.tolist() == pytest.approx([float("nan"), 26 / 6], nan_ok=True)


@pytest.mark.parametrize(
    ("source", "new"), [(["True", "False"], ["TRUE", "", "false"]), (["1", "2"], ["1.0", "", "2.0"])]
)
def test_a_label_may_be_spelt_as_another_program_writes_it(study, source, new):
    columns = {"g": {"type": "category"}}
    rows = predicted(study, DATA | {"g": source * 3}, "y ~ g", {"id": [1, 2, 3], "g": new}, columns=columns)
    assert rows.predicted.tolist() == pytest.approx([16 / 3, float("nan"), 10 / 3], nan_ok=True)


@pytest.mark.parametrize("name", ["w", "sd"])
def test_derived_weights_set_the_intervals_as_given_ones_do(study, name):
    data, new = DATA | {"sd": [1, 2, 4, 1, 2, 4]}, {"x": [1, 6], "sd": [0.5, 4]}
    given = [table | {"w": [sd**-2 for sd in table["sd"]]} for table in (data, new)]
    expected = predicted(study, given[0], "y ~ x", given[1], {"weights": "w"})
    keys = {"model": {"weights": name}, "derive": {name: "1 / sd^2"}}
    rows = predicted(study, data, "y ~ x", new, **keys)
    assert rows.high_90.tolist() == pytest.approx(expected.high_90.tolist())
    assert predicted(study, data, "y ~ x", {"x": [1, 6]}, **keys).high_90.notna().all()


def test_a_cluster_column_that_becomes_a_predictor_is_prepared_again():
    def signature(formula):
        models = {"m": {"formula": formula, "errors": {"kind": "cluster", "column": "site"}}}
        keys = {"source": {"path": "a.csv"}, "predict": "new.csv", "models": models}
        return usage_signature(Dataset.model_validate(keys))

    assert signature("y ~ x") != signature("y ~ x + site")
