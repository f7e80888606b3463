"""A study with a model of every kind, built by 6107d8c (see make_study.py), in the hands of this code."""

import runpy
import shutil
import tarfile
from pathlib import Path

import pandas as pd
import pytest

import heldout
from estimators.in_memory import close
from heldout import paths
from heldout.cli import main
from heldout.config.load import Catalogue
from heldout.fitted.schema import load_model, save_model
from heldout.inference.coefficients import coefficient_table
from heldout.inference.predictions import predictions_of
from heldout.inference.terms import term_table
from heldout.store.clean import CleanRecord
from heldout.store.results import ModelFiles
from heldout.store.tables import load_clean
from released.make_study import EVERY_KIND
from studies import Study

MODELS = [(dataset, model) for dataset, keys in EVERY_KIND.items() for model in keys["models"]]
# Their term tests now divide by Pearson's dispersion.
CORRECTED = ("gamma", "rate", "shares")


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).with_name("model_format_1.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def released(unpacked, monkeypatch):
    monkeypatch.chdir(unpacked)
    return unpacked


@pytest.mark.parametrize(("dataset", "name"), MODELS)
def test_a_stored_model_gives_its_stored_results(released, dataset, name, tmp_path):
    model = ModelFiles(paths.RESULTS / dataset, name)
    save_model(tmp_path, load_model(model.folder))
    fit = load_model(tmp_path)
    record = CleanRecord.read(paths.clean_record(dataset))
    table = load_clean(dataset, record, record.used)

    stored = pd.read_parquet(model.folder / "predictions.parquet")
    (predicted,) = predictions_of(Catalogue()[dataset].spec, fit, table)
    pd.testing.assert_frame_equal(predicted, stored, check_dtype=False, rtol=1e-9)
    numbers = ["estimate", "std_error", "p_value", "ratio"]
    coefficients = coefficient_table(fit, table.take(~table.is_test), [])
    assert coefficients[numbers].to_numpy() == close(model.table("coefficients")[numbers], 1e-9)
    assert term_table(fit).p_value.to_numpy() == close(model.table("terms").p_value, 1e-9)
    for component in fit.components:
        for file, path in component.tables(fit.encoding, fit.coefficients.column_sd).items():
            assert path.estimate.to_numpy() == close(pd.read_csv(model.folder / file).estimate)
    assert len(fit.components) == bool(model.summary.random or model.summary.lasso)
    assert main(["show", dataset, name]) == 0


@pytest.mark.parametrize(
    ("dataset", "name"),
    [("amounts", "curves"), ("amounts", "aliased"), ("counts", "rate"), ("events", "probit")],
)
def test_its_refit_scripts_still_run(released, dataset, name):
    model = ModelFiles(paths.RESULTS / dataset, name)
    refitted = runpy.run_path(str(model.folder / "refit.py"))["coefficients"]
    stored = model.table("coefficients").set_index("term").estimate.dropna()
    assert refitted[stored.index].to_numpy() == close(stored, 1e-5)


def test_it_verifies_as_out_of_date_and_as_nothing_worse(released, capsys):
    assert main(["verify"]) == 1
    problems = [line for line in capsys.readouterr().out.splitlines() if line.startswith("  ")]
    assert len(problems) == len(EVERY_KIND)
    assert all("out of date: the code of the" in line for line in problems)


@pytest.mark.slow
def test_it_is_rebuilt_with_every_file_and_the_same_estimates(released, tmp_path):
    rebuilt = shutil.copytree(released, tmp_path / "study")
    done = Study(rebuilt).snakemake(root=None)
    assert done.returncode == 0, done.stdout
    assert all((rebuilt / file).exists() for file in Path("results").rglob("*"))
    for dataset, name in MODELS:
        old, new = (ModelFiles(folder / "results" / dataset, name) for folder in (released, rebuilt))
        for table, columns in (("coefficients", ["estimate", "std_error"]), ("terms", ["statistic"])):
            released_columns = list(old.table(table))
            assert list(new.table(table))[: len(released_columns)] == released_columns
            if not (table == "terms" and name in CORRECTED):
                assert new.table(table)[columns].to_numpy() == close(old.table(table)[columns], 1e-4), name


@pytest.mark.parametrize("dataset", EVERY_KIND)
def test_it_is_loaded_in_a_notebook(unpacked, dataset):
    with pytest.warns(UserWarning, match="OUT OF DATE"):
        results = heldout.load(unpacked, dataset)
    assert list(results.models) == list(EVERY_KIND[dataset]["models"])
    assert len(results.scores) and len(results.findings) and "question" in results.answers
    rows = results.table.query("split == 'train'").head(5)
    for name, fit in results.models.items():
        folder = unpacked / "results" / dataset / "models" / name
        assert f"Model {name}:" in repr(fit) and "OUT OF DATE" in fit._repr_html_()
        stored = pd.read_parquet(folder / "predictions.parquet").predicted[rows.index]
        if (folder / "model.npz").exists() and not (folder / "final_model.npz").exists():
            assert fit.predict(rows).predicted.tolist() == pytest.approx(stored.tolist())
