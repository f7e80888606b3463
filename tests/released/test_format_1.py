"""A study that the first release built (see make_study.py), in the hands of this code."""

import json
import shutil
import tarfile
from pathlib import Path

import pandas as pd
import pytest

from heldout.cli import main
from studies import Study

pytestmark = pytest.mark.slow

DATASETS = ("visits", "regions", "known")
# These say how a result was made, and by what.
MAY_CHANGE = {
    "digest",
    "estimator",
    "covariance_by",
    "code",
    "libraries",
    "git",
    "heldout",
    "clean_files",
    "files",
}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).with_name("format_1.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def rebuilt(released, tmp_path_factory):
    """With the Snakefile and the profile that the release wrote."""
    folder = shutil.copytree(released, tmp_path_factory.mktemp("rebuilt") / "study")
    done = Study(folder).snakemake(root=None)
    assert done.returncode == 0, done.stdout
    return folder


def files_of(folder, *suffixes):
    found = [path for part in ("results", "data") for path in (folder / part).rglob("*") if path.is_file()]
    return [path.relative_to(folder) for path in found if not suffixes or path.suffix in suffixes]


def test_it_verifies_as_out_of_date_and_as_nothing_worse(released, capsys):
    assert main(["verify", str(released)]) == 1
    problems = [line for line in capsys.readouterr().out.splitlines() if line.startswith("  ")]
    assert len(problems) == len(DATASETS)
    assert all("out of date: the code of the" in line for line in problems)


def test_it_is_shown(released, monkeypatch, capsys):
    monkeypatch.chdir(released)
    assert main(["show", "visits", "median"]) == 0
    text = capsys.readouterr().out
    assert text.startswith("OUT OF DATE") and "errors: robust (QuantReg)" in text and "\ndose " in text


def test_the_rebuilt_study_verifies_and_has_the_same_rows_and_coefficients(released, rebuilt, capsys):
    assert main(["verify", str(rebuilt)]) == 0
    assert main(["diff", str(released), str(rebuilt), "--tolerance", "1e-6"]) == 1
    printed = capsys.readouterr().out
    # The third has a laplace model, whose standard errors have been corrected.
    assert [printed.count(f"the same in both: rows{more}") for more in ("", ", coefficients")] == [3, 2]


def test_every_file_is_kept(released, rebuilt):
    assert set(files_of(released)) <= set(files_of(rebuilt))


def without_corrections(old, new, file):
    """Later releases widen prediction intervals, give each family its baseline, test more terms, and
    let the errors of a laplace model allow for uneven spread."""
    if file.name == "scores.csv":
        old, new = (one[one.model.isin(old.model) & (one.metric != "coverage_90")] for one in (old, new))
    elif file.parent.name == "predictions":
        new = new[new.model.isin(old.model)]
        bands = old.columns.intersection(["mean_low", "mean_high"])
        old, new = (
            one.assign(**{name: one[name].mask(one.model == "median") for name in bands})
            for one in (old, new)
        )
    elif file.name == "comparisons.csv":
        keys = ["model", "against", "other"]
        old, new = old.merge(new[keys]), new.merge(old[keys])
    elif file.name == "terms.csv":
        old, new = old[old.df.notna()], new[old.df.notna()]
        old = old.replace(
            {"note": {"the other terms hold all that it does": "it is a combination of the other terms"}},
            regex=True,
        )
    elif file.name.endswith("coefficients.csv"):
        reworded = {"a ridge estimate": "a shrunken estimate", " gaps in ": " missing values in "}
        old = old.replace({"note": reworded}, regex=True)
    corrected = ["low_90", "high_90"]
    if file.name == "terms.csv" and "known" in file.parts:
        corrected += ["statistic", "p_value"]  # A gamma model's tests divide by Pearson's dispersion.
    if "median" in file.parts:
        corrected += ["std_error", "statistic", "p_value", "low", "high", "mean_low", "mean_high"]
    kept = old.columns.difference(corrected, sort=False)
    return old[kept].reset_index(drop=True), new[kept].reset_index(drop=True)


def test_every_column_is_kept_with_its_values(released, rebuilt):
    for file in files_of(released, ".csv", ".parquet"):
        read = pd.read_csv if file.suffix == ".csv" else pd.read_parquet
        old, new = read(released / file), read(rebuilt / file)
        assert list(new.columns[: len(old.columns)]) == list(old.columns), file
        old, new = without_corrections(old, new, file)
        pd.testing.assert_frame_equal(new, old, rtol=1e-6, atol=1e-8, check_dtype=False, obj=str(file))


def assert_holds(old, new, place):
    if isinstance(old, dict):
        assert old.keys() <= new.keys(), place
        for key in old.keys() - MAY_CHANGE:
            assert_holds(old[key], new[key], f"{place} > {key}")
    elif place.endswith("> findings"):
        assert {one["check"] for one in old} <= {one["check"] for one in new}
        assert all(old[0].keys() <= one.keys() for one in new)
    elif place.endswith("overview.json > models"):
        assert_holds(
            old, [one for one in new if not one["name"].startswith("baseline_")], f"{place} of its own"
        )
    elif isinstance(old, list):
        assert len(old) == len(new), place
        for one, other in zip(old, new, strict=True):
            assert_holds(one, other, place)
    elif isinstance(old, float):
        assert new == pytest.approx(old, rel=1e-6, abs=1e-8), place
    elif not place.endswith("sha256"):
        assert new == old, place


def test_every_key_is_kept_with_its_value(released, rebuilt):
    for file in files_of(released, ".json"):
        assert_holds(*(json.loads((folder / file).read_text()) for folder in (released, rebuilt)), str(file))
