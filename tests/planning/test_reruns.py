"""A change reruns what depends on it, and nothing else."""

import os
import re
import shutil

import pandas as pd
import pytest

from heldout.config.dataset import Dataset
from heldout.planning import code
from studies import ROOT, Study

pytestmark = pytest.mark.slow

DATA = pd.DataFrame({"x": range(20), "z": [3, 1, 4, 1, 5] * 4, "w": [2, 7] * 10, "y": [1, 4, 2, 8] * 5})
MODELS = {"one": {"formula": "y ~ x"}, "two": {"formula": "y ~ x + z"}}
LATER = {"assess_dataset", "report_dataset", "write_index"}
FITS = {"fit_model baseline", "fit_model one", "fit_model two"}
EVERYTHING = {"prepare_table", *FITS, *LATER}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    for part in ("workflow", "profiles"):
        shutil.copytree(ROOT / part, folder / "a clone" / part)
    for file in ("Snakefile", "environment.yml"):
        shutil.copy(ROOT / file, folder / "a clone")
    (folder / "study").mkdir()
    done = Study(folder / "study").write(DATA, models=MODELS).snakemake(root=folder / "a clone")
    assert done.returncode == 0, done.stdout
    return folder


class Copy(Study):
    """A finished study with a clone of its own, every date on both changed by the copying."""

    def __init__(self, built, folder):
        shutil.copytree(built, folder, copy_function=shutil.copy)
        super().__init__(folder / "study")
        self.clone = folder / "a clone"

    def go(self, *arguments, **environment):
        return self.snakemake(*arguments, root=self.clone, **environment)

    def planned(self, **environment):
        done = self.go("-n", **environment)
        assert done.returncode == 0, done.stdout
        jobs = re.findall(r"rule (\w+):\n((?:    .*\n)+)", done.stdout)
        return {" ".join([rule, *re.findall(r"model=(\w+)", details)]) for rule, details in jobs} - {
            "default"
        }

    def edit_code(self, path):
        with (self.clone / "workflow" / "heldout" / path).open("a") as file:
            file.write("\n")


@pytest.fixture
def copy(built, tmp_path):
    return Copy(built, tmp_path / "copy")


def test_new_dates_alone_rerun_nothing(copy):
    for path in ("case.csv", "config/datasets/case.yaml", "data/clean/case.parquet"):
        os.utime(copy.folder / path)
    assert "Nothing to be done" in copy.go().stdout


def test_other_data_of_the_same_size_and_an_older_date_reruns_everything(copy):
    path = copy.folder / "case.csv"
    path.write_text(path.read_text().replace("0,3,2,1", "0,3,2,9"))
    os.utime(path, (0, 0))
    assert copy.planned() == EVERYTHING


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"models": MODELS | {"two": {"formula": "y ~ x * z"}}}, {"fit_model two", *LATER}),
        ({"models": MODELS | {"two": {"formula": "y ~ x + w"}}}, EVERYTHING),
        ({"models": MODELS, "split": {"seed": 1}}, EVERYTHING),
        ({"models": MODELS, "title": "New", "columns": {"x": {"unit": "m"}}}, LATER),
    ],
)
def test_an_edited_dataset_file(copy, keys, expected):
    assert copy.write(DATA, **keys).planned() == expected


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("report/pages/templates/report.html", {"report_dataset", "write_index"}),
        ("audit/fit_checks.py", LATER),
        ("estimators/newton.py", FITS | LATER),
        ("readers/table/types/dates.py", EVERYTHING),
        ("readers/mnist.py", set()),
        ("lessons/board.py", set()),
    ],
)
def test_edited_code(copy, path, expected):
    copy.edit_code(path)
    assert copy.planned() == expected


def test_another_version_of_a_library(copy):
    found_first = copy.folder / "packages" / "statsmodels-99.dist-info"
    found_first.mkdir(parents=True)
    (found_first / "METADATA").write_text("Name: statsmodels\nVersion: 99\n")
    assert copy.planned(PYTHONPATH=str(found_first.parent)) == FITS | LATER


def test_a_change_is_seen_without_snakemakes_own_notes(copy):
    shutil.rmtree(copy.folder / ".snakemake")
    # Without its notes Snakemake goes by dates, so none of them may hint at the change.
    copy.write(DATA, models=MODELS | {"two": {"formula": "y ~ x * z"}})
    for path in copy.folder.rglob("*"):
        os.utime(path, (1e9, 1e9))
    assert copy.planned() == {"fit_model two", *LATER}


def test_a_deleted_file_is_made_again(copy):
    (copy.folder / "results" / "case" / "models" / "one" / "terms.csv").unlink()
    assert copy.planned() == {"fit_model one", *LATER}


def test_a_removed_model_loses_its_files(copy):
    copy.write(DATA, models={"two": MODELS["two"]})
    assert copy.go().returncode == 0
    assert [
        path for path in (copy.folder / "results").rglob("*") if "one" in re.split(r"[_.]", path.name)
    ] == []
    assert copy.results().coefficients("two").index.tolist() == ["Intercept", "x", "z"]


def test_a_failed_run_says_why_fails_again_and_leaves_nothing_that_looks_current(copy):
    before = (copy.folder / "results" / "case" / "scores.csv").read_bytes()
    copy.write(DATA, models=MODELS | {"two": {"formula": "y ~ log(x) + z"}})
    copy.write(DATA, name="other", models={"one": MODELS["one"]})
    for _ in range(2):
        done = copy.go()
        assert done.returncode == 1
        assert 'model "two": log(x) has no value (case.csv, line 2)' in done.stdout.splitlines()[-1]
        assert "Traceback" not in done.stdout
    index = (copy.folder / "results" / "index.html").read_text()
    assert ("log(x) has no value" in index, "case/report.html" in index, "other/report.html" in index) == (
        True,
        False,
        True,
    )
    assert not (copy.folder / "results" / "case" / "report.html").exists()
    assert copy.write(DATA, models=MODELS).go().returncode == 0
    assert (copy.folder / "results" / "case" / "scores.csv").read_bytes() == before
    assert "case/report.html" in (copy.folder / "results" / "index.html").read_text()


def test_a_bad_dataset_file_is_refused_before_any_job(study):
    done = study.write(DATA, models={"m": {"formula": "y ~ x", "family": "poison"}}).snakemake()
    assert (done.returncode, "models > m > family" in done.stdout, "Traceback" in done.stdout) == (
        1,
        True,
        False,
    )
    assert not (study.folder / "data").exists()


@pytest.mark.parametrize(
    ("keys", "runs_it"),
    [
        ({"source": {"reader": "mnist", "sample": "mnist"}}, False),
        ({"source": {"reader": "mnist", "sample": "mnist"}, "predict": "new.csv"}, True),
        ({"source": {"path": "a.csv"}}, True),
    ],
)
def test_the_table_reader_counts_only_where_it_runs(monkeypatch, keys, runs_it):
    spec = Dataset.model_validate(keys | {"models": MODELS})
    before, hashes = code.code_hash("prepare", spec), code._hashes("prepare")
    monkeypatch.setitem(hashes, "readers/table/types/dates.py", "edited")
    assert (code.code_hash("prepare", spec) != before) == runs_it
