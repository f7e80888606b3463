"""The lists of dependencies agree, and each way of installing gives a workflow that runs."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from heldout import __version__
from heldout.config.load import read_yaml
from studies import ROOT, Study

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
CONDA_NAMES = {"matplotlib-base": "matplotlib"}


def bounds(lines):
    parsed = [Requirement(line) for line in lines]
    return {canonicalize_name(CONDA_NAMES.get(one.name, one.name)): one.specifier for one in parsed}


def pins(file):
    return {line for line in (ROOT / file).read_text().splitlines() if line and not line.startswith("#")}


def test_the_version_is_stated_alike():
    assert PROJECT["version"] == __version__


def test_the_conda_environment_has_the_packages_bounds():
    environment = read_yaml(ROOT / "environment.yml")
    *from_conda, from_pip = environment["dependencies"]
    expected = [*PROJECT["dependencies"], f"python{PROJECT['requires-python']}", "pip"]
    assert bounds(from_conda + from_pip["pip"]) == bounds(expected)
    assert environment["channels"] == ["conda-forge", "nodefaults"]


def test_the_pins_are_within_the_bounds():
    pinned = [Requirement(line) for line in pins("requirements.txt")]
    for name, allowed in bounds(PROJECT["dependencies"]).items():
        versions = [pin.version for one in pinned if one.name == name for pin in one.specifier]
        assert versions and all(version in allowed for version in versions), name


def test_the_tests_run_on_the_pinned_versions():
    def versions(file):
        return {line.partition(" ;")[0] for line in pins(file)}

    assert versions("requirements.txt") <= versions("requirements-dev.txt")


def test_the_slurm_profile_repeats_the_default_one():
    default, slurm = (read_yaml(ROOT / "profiles" / name / "config.yaml") for name in ("default", "slurm"))
    assert default == {key: slurm.get(key) for key in default}


def test_the_slurm_profile_groups_rules_that_exist():
    rules = "".join(path.read_text() for path in ROOT.glob("workflow/rules/*.smk"))
    grouped = [one.partition("=")[0] for one in read_yaml(ROOT / "profiles/slurm/config.yaml")["groups"]]
    assert grouped and all(f"rule {name}:" in rules for name in grouped)


def test_the_workflow_catalogs_rules_for_standardised_usage():
    readme = (ROOT / "README.md").read_text().lower()
    assert "snakemake" in readme and "workflow" in readme
    assert (ROOT / "workflow/Snakefile").is_file() and (ROOT / "config/README.md").is_file()
    assert "software-stack-deployment" in read_yaml(ROOT / ".snakemake-workflow-catalog.yml")["usage"]


def run(*command, folder, programs=None):
    # Without bytecode, every job would compile the libraries again.
    unwanted = ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE")
    environment = {name: value for name, value in os.environ.items() if name not in unwanted}
    if programs:
        environment["PATH"] = f"{programs}{os.pathsep}{environment['PATH']}"
    done = subprocess.run(
        [str(one) for one in command],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
        timeout=1800,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def find_python(version):
    pyenv = Path(os.environ.get("PYENV_ROOT", "~/.pyenv")).expanduser()
    for candidate in filter(
        None, [shutil.which(f"python{version}"), *pyenv.glob(f"versions/{version}.*/bin/python")]
    ):
        # A pyenv shim is found even where its version is not active.
        if subprocess.run([candidate, "--version"], capture_output=True).returncode == 0:
            return candidate
    return pytest.skip(f"Python {version} is not installed")


@pytest.fixture
def outside(tmp_path):
    """A folder with a space in its path, that holds a repository of the files as they are now."""
    folder = tmp_path / "far away"
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", folder=ROOT)
    for name in filter(None, names.split("\0")):
        if (ROOT / name).is_file():
            (folder / "clone" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / "clone" / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "--all"], [*identity, "commit", "--message", "A copy"]):
        run("git", *command, folder=folder / "clone")
    yield folder
    shutil.rmtree(folder)  # An environment is about a gigabyte.


def check_the_installed_workflow(outside, programs):
    shutil.rmtree(outside / "clone")
    study = outside / "my study"
    run("heldout", "init", study, "--examples", folder=outside, programs=programs)
    (study / "my line.csv").write_text("x,y\n10,1.5\n20,3.5\n30,2.5\n40,5.5\n50,4.5\n")
    chosen = "my_line,bikes_2011"
    for command in (
        ["heldout", "add", "my line.csv", "--response", "y"],
        ["snakemake", "--cores", "2", "--config", f"datasets={chosen}"],
        ["heldout", "verify", "--datasets", chosen],
        ["snakemake", "--report", "all.html", "--config", f"datasets={chosen}"],
    ):
        run(*command, folder=study, programs=programs)
    assert Study(study).results("my_line").coefficients("simple").estimate["x"] == pytest.approx(0.08)
    assert {claim["status"] for claim in Study(study).results("bikes_2011").audit["claims"]} == {"reproduced"}
    assert (study / "results/index.html").is_file()
    environment = "from heldout.paths import BUNDLE; print((BUNDLE / 'environment.yml').read_text())"
    assert "conda-forge" in run("python", "-c", environment, folder=study, programs=programs)


@pytest.mark.slow
@pytest.mark.parametrize(("way", "version"), [("wheel", "3.11"), ("git", "3.13")])
def test_installing_with_pip(outside, way, version):
    run(find_python(version), "-m", "venv", "the environment", folder=outside)
    programs = outside / "the environment" / "bin"
    package = f"git+{(outside / 'clone').as_uri()}"
    if way == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", outside, folder=outside / "clone")
        (package,) = outside.glob("*.whl")
    run(programs / "python", "-m", "pip", "install", "--no-compile", package, folder=outside)
    check_the_installed_workflow(outside, programs)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("micromamba"), reason="micromamba is not installed")
def test_the_conda_environment_runs_a_clone(outside, tmp_path):
    prefix, clone = tmp_path / "conda", outside / "clone"
    try:
        run("micromamba", "create", "--yes", "--prefix", prefix, "--file", "environment.yml", folder=clone)
        run(
            "snakemake",
            "--cores",
            "2",
            "results/bikes_2011/report.html",
            folder=clone,
            programs=prefix / "bin",
        )
    finally:
        shutil.rmtree(prefix, ignore_errors=True)
    assert {claim["status"] for claim in Study(clone).results("bikes_2011").audit["claims"]} == {"reproduced"}


@pytest.mark.slow
def test_the_lowest_versions_that_are_allowed(outside):
    run(find_python("3.11"), "-m", "venv", "the environment", folder=outside)
    programs, clone = outside / "the environment" / "bin", outside / "clone"
    lowest = [
        f"{name}=={bound.version}"
        for name, allowed in bounds(PROJECT["dependencies"]).items()
        for bound in allowed
        if bound.operator == ">="
    ]
    assert len(lowest) == len(PROJECT["dependencies"])
    run(
        programs / "pip",
        "install",
        "--no-compile",
        clone,
        *lowest,
        "pytest",
        "hypothesis",
        "openpyxl",
        folder=outside,
    )
    chosen = ["estimators/test_against_r.py", "inference/test_recipe.py", "sources/test_download.py"]
    run(programs / "pytest", "-q", *(f"tests/{name}" for name in chosen), folder=clone)
    check_the_installed_workflow(outside, programs)


def fake_python(folder, name, version):
    """This Python, but giving another version."""
    script = folder / name
    script.write_text(
        f'#!/bin/sh\n[ "$1" = --version ] && echo "Python {version}" && exit\n'
        f'exec "{sys.executable}" -c "import sys; sys.version_info = {version}; $2"\n'
    )
    script.chmod(0o755)


@pytest.mark.parametrize(
    ("programs", "chosen"),
    [
        ({"python3": (3, 14), "python3.12": (3, 12)}, "python3.12"),
        ({"python3": (3, 13), "python3.12": (3, 12)}, "python3"),
        ({"python3": (3, 14), "cc": (0, 0)}, "python3"),
        ({"python3": (3, 14)}, ""),
        ({"python3": (3, 10), "cc": (0, 0)}, ""),
    ],
)
def test_make_picks_a_python_that_can_install_the_workflow(tmp_path, programs, chosen):
    for name, version in programs.items():
        fake_python(tmp_path, name, version)
    script = ROOT / "workflow/scripts/find_python.sh"
    done = subprocess.run(["/bin/sh", script], env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert (done.stdout.strip(), done.returncode) == (chosen, 0 if chosen else 1)
    assert (f"Using {chosen}," if chosen else "C compiler") in done.stderr
