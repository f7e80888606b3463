"""What each job writes, and what it leaves when it fails."""

import contextlib
import errno
import hashlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from heldout.cli import main
from heldout.jobs import assess
from heldout.store.outputs import BY_STAGE, FIT
from studies import Study

DATA = pd.DataFrame({"x": range(20), "y": [3 * x + x % 4 for x in range(20)]})
KEYS = {
    "models": {"m": {"formula": "y ~ x"}},
    "exclude": [{"where": "x == 2", "reason": "misread"}],
    "split": {"by": "time", "column": "x", "test_from": 15},
}
TRAINING = DATA[(DATA.x != 2) & (DATA.x < 15)]
LINE = np.polynomial.Polynomial.fit(TRAINING.x, TRAINING.y, 1)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stages")
    (folder / "new.csv").write_text("x\n30\n-4\n7\n")
    with contextlib.chdir(folder):
        return Study(folder).write(DATA, predict={"new": "new.csv"}, **KEYS).run(until="report")


def test_prepare_gives_each_row_its_fate(results):
    rows = pd.read_csv(results.folder / "rows.csv")
    assert rows.fate.tolist() == ["train"] * 2 + ["dropped"] + ["train"] * 12 + ["test"] * 5
    assert rows.dropna()[["row", "line", "reason"]].to_numpy().tolist() == [[3, 4, "misread"]]
    assert results.clean.x.tolist() == [0, 1, *range(3, 20)]


def test_the_test_rows_are_scored_by_a_fit_that_never_saw_them(results):
    errors = DATA.y[15:] - LINE(DATA.x[15:])
    assert results.score("rmse").value == pytest.approx(np.sqrt(np.mean(errors**2)))


def test_new_rows_are_predicted_in_their_own_order(results):
    rows = results.table("predictions/new.csv").query("model == 'm'")
    assert rows.predicted.tolist() == pytest.approx(LINE(np.array([30, -4, 7])))


def test_the_manifest_has_the_hash_of_every_other_file(results):
    files = [path for path in results.folder.rglob("*") if path.is_file() and path.name != "manifest.json"]
    assert json.loads((results.folder / "manifest.json").read_text())["files"] == {
        path.relative_to(results.folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in files
    }


def test_the_jobs_write_all_that_their_rules_expect(results):
    expected = [file for stage in ("prepare", "assess", "report") for file in BY_STAGE[stage].always]
    expected += [f"models/m/{file}" for file in FIT.always]
    assert [file for file in expected if not (results.folder / file).is_file()] == []


@pytest.mark.parametrize(
    ("error", "said", "has_traceback"),
    [
        (OSError(errno.ENOSPC, "no space"), "the disk is full", False),
        (MemoryError(), "ran out of memory", False),
        (KeyError("x"), "a bug in heldout (KeyError", True),
    ],
)
def test_a_job_that_fails_halfway_says_why_and_keeps_none_of_its_files(
    study, monkeypatch, capsys, error, said, has_traceback
):
    def fail(*_):
        raise error

    folder = study.write(DATA, **KEYS).run(until="fit").folder
    with monkeypatch.context() as patch:
        patch.setattr(assess, "answer_table", fail)
        assert main(["stage", "assess", "case", "--log", "job.log"]) == 1
    assert said in capsys.readouterr().err
    assert ("Traceback" in Path("job.log").read_text()) == has_traceback
    assert sorted(path.name for path in folder.iterdir()) == ["models", "rows.csv"]
    assert main(["show", "case"]) == 1 and said in capsys.readouterr().err
    assert main(["stage", "assess", "case"]) == 0
    assert not Path(".heldout/failures/case").exists()


def test_a_job_takes_away_what_followed_from_its_old_results(study):
    folder = study.write(DATA, **KEYS).run().folder
    assert main(["stage", "fit", "case", "m"]) == 0
    assert sorted(path.name for path in folder.iterdir()) == ["models", "rows.csv"]
    assert (folder / "models/baseline/summary.json").is_file()
