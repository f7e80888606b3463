"""The journal removes what a job wrote, and nothing else."""

from pathlib import Path

import pytest

from heldout.store import journal
from heldout.store.files import atomic, read_json, write_json, write_text
from heldout.store.journal import Writer, writer_of


@pytest.mark.parametrize(
    ("path", "writer"),
    [
        ("data/clean/a.b.words.npz", Writer("a.b", "prepare")),
        ("data/clean/a.new/next.parquet", Writer("a", "prepare")),
        ("results/a/rows.csv", Writer("a", "prepare")),
        ("results/a/models/m/refit.py", Writer("a", "fit", "m")),
        ("results/a/models/m/new/next.parquet", Writer("a", "fit", "m")),
        ("results/a/predictions/next.csv", Writer("a", "assess")),
        ("results/a/figures/forest_m.svg", Writer("a", "report")),
        ("results/a/models/m/notes.txt", None),
        ("results/a/notes.txt", None),
        ("results/a/figures/mine/plot.png", None),
        ("results/../rows.csv", None),
        ("data/raw/a/table.json", None),
    ],
)
def test_who_writes_a_file(path, writer):
    assert writer_of(Path(path)) == writer


def test_a_withdrawal_leaves_other_jobs_files_and_the_users(study):
    ours, others = Path("results/a/models/m/terms.csv"), Path("results/a/models/m2/terms.csv")
    for path in (ours, others):
        write_text(path, "")
    users = ours.with_name("path.csv")
    users.touch()
    ours.with_name(".terms.csv.123.partial").touch()
    Writer("a", "fit", "m").withdraw()
    assert {path for path in Path("results").rglob("*") if path.is_file()} == {others, users}
    assert journal.writers("a") == [Writer("a", "fit", "m2")]


def test_a_damaged_journal_loses_no_other_name_and_reaches_no_other_file(study):
    write_text(Path("results/a/scores.csv"), "")
    with Path(".heldout/written/a/assess .jsonl").open("a") as file:
        file.write('\n"source.csv"\n"results/a/ans')
    write_text(Path("results/a/audit.json"), "")
    assert Writer("a", "assess").files() == [Path("results/a/audit.json"), Path("results/a/scores.csv")]


def test_a_write_that_fails_leaves_the_old_file_and_no_other(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("old")
    with pytest.raises(OSError, match="full"), atomic(path) as partial:
        partial.write_text("half")
        raise OSError("full")
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


def test_json_has_null_for_what_is_not_finite_and_every_digit_of_the_rest(tmp_path):
    write_json(tmp_path / "a.json", {"x": (float("nan"), float("-inf"), 0.1 + 0.2)})
    assert read_json(tmp_path / "a.json") == {"x": [None, None, 0.30000000000000004]}
