"""Each check of `heldout verify`, on a copy of one finished working directory."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from heldout.config.settings import load_settings
from heldout.errors import HeldoutError
from heldout.jobs.run import run_stage
from heldout.planning import code
from heldout.store.files import sha256_of
from studies import Study

RESULTS = Path("results/case")
UNREACHABLE = {"url": "http://127.0.0.1:9/table.csv"}
MODELS = {"m": {"formula": "y ~ x"}}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """Its source is a download, and its audit warns that the model is no better than the baseline."""
    folder = tmp_path_factory.mktemp("finished")
    x = np.random.default_rng(0).normal(size=90)
    part = np.repeat(["train", "test"], [60, 30])
    y = np.where(part == "train", x, 0) + np.random.default_rng(1).normal(size=90)
    with chdir(folder):
        Path("data/raw/case").mkdir(parents=True)
        pd.DataFrame({"x": x, "y": y, "part": part}).to_csv("data/raw/case/table.csv", index=False)
        Path("new.csv").write_text("x\n1\n2\n")
        split = {"by": "column", "column": "part"}
        Study(folder).write(source=UNREACHABLE, split=split, models=MODELS, predict="new.csv").run(
            until="report", offline=True
        )
    return folder


@pytest.fixture(autouse=True)
def _copy(finished, study):
    shutil.copytree(finished, study.folder, dirs_exist_ok=True)


@pytest.fixture
def complaint(heldout):
    def verify(*options):
        outcome = heldout("verify", *options)
        assert outcome.status == 1, outcome.text
        return outcome.text

    return verify


def append(path, text="\n"):
    with Path(path).open("a") as file:
        file.write(text)


def cover_up(name):
    manifest = json.loads((RESULTS / "manifest.json").read_text())
    manifest["files"][name] = sha256_of(RESULTS / name)
    (RESULTS / "manifest.json").write_text(json.dumps(manifest))


def test_a_moved_directory_passes(study, heldout, monkeypatch):
    (RESULTS / ".DS_Store").touch()
    monkeypatch.chdir(study.folder.parent)
    outcome = heldout("verify", "my study")
    assert outcome.status == 0, outcome.text
    assert "case: verified" in outcome.text


@pytest.mark.parametrize(
    "path",
    [
        "data/raw/case/table.csv",
        "data/clean/case.parquet",
        "data/clean/case.json",
        "results/case/manifest.json",
        "results/case/audit.json",
        "results/case/report.html",
        "results/case/scores.csv",
        "results/case/figures/pairs.png",
        "results/case/models/m/coefficients.csv",
        "results/case/models/m/summary.json",
        "results/case/models/m/predictions.parquet",
    ],
)
def test_an_altered_or_missing_file_is_named(complaint, path):
    append(path, "1")
    assert any(f"{path}: {word}" in complaint() for word in ("altered", "changed", "damaged"))
    Path(path).unlink()
    assert f"{path}: missing" in complaint()


def test_a_clean_record_with_other_counts(complaint):
    path = Path("data/clean/case.json")
    path.write_text(path.read_text().replace('"raw": 90', '"raw": 91'))
    assert f"{path}: altered" in complaint()


def test_a_users_files_pass_and_the_results_of_a_removed_dataset_do_not(heldout, complaint):
    (RESULTS / "models/m/better.csv").touch()
    Path("results/paper").mkdir()
    assert heldout("verify").status == 0
    shutil.copytree(RESULTS, "results/old")
    assert "results/old: unexpected" in complaint()


def test_a_fit_from_other_inputs_with_a_manifest_to_match(complaint):
    path = RESULTS / "models/m/summary.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"digest": "other"}))
    cover_up("models/m/summary.json")
    assert f"{path}: not made from the same data" in complaint()


def test_an_edited_dataset_file(complaint):
    append("config/datasets/case.yaml", "title: New\n")
    text = complaint()
    assert "config/datasets/case.yaml: changed since the run" in text
    assert "results/case/report.html: out of date" in text


def test_an_edited_table_to_predict(complaint):
    append("new.csv", "3\n")
    assert "new.csv has changed" in complaint()


def test_an_edited_local_source(study, complaint):
    study.write(
        {"x": [1, 2, 3, 4], "y": [1, 3, 2, 5]}, name="local", split={"by": "none"}, models=MODELS
    ).run("local", until="report")
    append("local.csv", "5,5\n")
    assert "local.csv: changed since the run" in complaint()


def test_other_code(complaint, monkeypatch):
    hashes = code._hashes
    monkeypatch.setattr(
        code, "_hashes", lambda stage: hashes(stage) | ({"new.py": "0"} if stage == "fit" else {})
    )
    assert "out of date: the code of the fit stage has changed" in complaint()


def test_another_library(complaint, monkeypatch):
    monkeypatch.setitem(code.library_versions("fit"), "statsmodels", "99")
    assert "and is 99" in complaint()


@pytest.mark.parametrize(
    ("name", "column"), [("scores.csv", "value"), ("scores.csv", "high"), ("comparisons.csv", "difference")]
)
def test_a_forged_score_with_a_manifest_to_match(complaint, name, column):
    table = pd.read_csv(RESULTS / name)
    table.loc[table[column].last_valid_index(), column] *= 1.0001
    table.to_csv(RESULTS / name, index=False)
    cover_up(name)
    assert f"results/case/{name}: the {column} of " in complaint()


def test_a_score_that_was_taken_out(complaint):
    pd.read_csv(RESULTS / "scores.csv").iloc[:-1].to_csv(RESULTS / "scores.csv", index=False)
    cover_up("scores.csv")
    assert "results/case/scores.csv: does not have the rows" in complaint()


def test_forged_predictions_with_a_manifest_to_match(complaint):
    name = "models/m/predictions.parquet"
    rows = pd.read_parquet(RESULTS / name)
    rows.assign(predicted=rows.observed).to_parquet(RESULTS / name)
    cover_up(name)
    assert "but the stored predictions give 0.0" in complaint()


def test_a_dataset_that_was_not_built_or_failed(study, heldout, complaint):
    study.write({"x": [1, 2, 3], "y": [1, 1, 1]}, name="other", models=MODELS)
    assert "results/other/manifest.json: missing" in complaint()
    assert heldout("verify", "--datasets", "case").status == 0
    with pytest.raises(HeldoutError):
        study.run("other")
    assert "the last run failed: config/datasets/other.yaml" in complaint()


def test_datasets_that_need_not_be_there(study, heldout):
    study.write(name="on_request", source=UNREACHABLE, models=MODELS, default=False)
    study.write(name="optional", source=UNREACHABLE, models=MODELS, optional=True)
    assert heldout("stage", "probe", "optional").status == 0
    outcome = heldout("verify")
    assert outcome.status == 0 and "optional: not checked" in outcome.text


def test_findings_count_only_when_asked(study, heldout, complaint):
    assert 'results/case/audit.json: warn, baseline (model "m")' in complaint("--fail-on", "warn")
    assert heldout("verify", "--fail-on", "fail").status == 0
    study.write({"x": range(60), "y": range(60)}, name="leaky", models=MODELS).run("leaky", until="report")
    assert "results/leaky/audit.json: fail, leakage" in complaint("--fail-on", "fail")
    assert heldout("verify").status == 0


def test_nothing_to_verify_is_no_success(complaint):
    assert "not a working directory" in complaint("results")
    Path("config/datasets/case.yaml").unlink()
    assert "no dataset to verify" in complaint()


def test_a_file_beside_the_clean_table_is_altered(complaint):
    append("data/clean/case.new/new.parquet")
    assert "case.new/new.parquet: altered" in complaint()


def test_the_index_is_altered(complaint):
    assert run_stage(load_settings({}), "index", "", "", None) == 0
    append("results/index.html")
    assert "index.html: altered" in complaint()
