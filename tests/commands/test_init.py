from pathlib import Path

from heldout.config.load import Catalogue
from studies import ROOT


def test_a_new_directory_holds_no_path_of_this_machine(study, heldout):
    outcome = heldout("init", "a study")
    assert outcome.status == 0 and "cd 'a study'" in outcome.text
    files = {
        path.relative_to("a study").as_posix(): path for path in Path("a study").rglob("*") if path.is_file()
    }
    assert files.keys() >= {
        "Snakefile",
        ".gitignore",
        "config/dataset.schema.json",
        "profiles/slurm/config.yaml",
    }
    assert "keep-going: true" in files["profiles/default/config.yaml"].read_text()
    assert not any(str(ROOT) in path.read_text() for path in files.values())
    assert not list(Path("a study/config/datasets").iterdir())


def test_examples_are_added_and_nothing_is_overwritten(study, heldout):
    heldout("init", ".")
    mine = [Path("Snakefile"), Path("config/datasets/mine.txt"), Path("profiles/default/config.yaml")]
    for path in mine:
        path.write_text("mine")
    assert "kept Snakefile" in heldout("init", ".", "--examples").flat
    assert [path.read_text() for path in mine] == ["mine"] * 3
    assert {"bikes", "bikes_sample", "mnist"} <= {one.name for one in Catalogue().valid()}


def test_a_file_is_no_directory(study, heldout):
    Path("sales.csv").touch()
    outcome = heldout("init", "sales.csv")
    assert outcome.status == 1 and "is a file" in outcome.text
