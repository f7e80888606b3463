"""The tutorial as it is written, and what Snakemake offers on the directory that it leaves."""

import json
import os
import re
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from ruamel.yaml import YAML

from heldout.config.load import read_yaml
from studies import ROOT, Study

COMMANDS = "".join(
    f'{name}() {{ {shlex.quote(sys.executable)} {module} "$@"; }}\n'
    for name, module in {"python": "", "heldout": "-m heldout", "snakemake": "-m snakemake"}.items()
)
OWN_RULE = """
rule own:
    input: "results/case/scores.csv"
    output: "own.csv"
    shell: "cp {input} {output}"
"""
# Under `--dist loadgroup`, one worker runs the tutorial for all of these.
pytestmark = pytest.mark.slow


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def shell(script, folder):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HELDOUT_")}
    environment |= {"PYTHONPATH": str(ROOT / "workflow"), "HELDOUT_OFFLINE": "1"}
    done = subprocess.run(
        ["bash", "-euc", COMMANDS + script],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def tutorial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a tutorial")
    shell("".join(blocks("tutorial.md", "sh")), folder)
    return folder / "study"


def test_the_tutorial(tutorial):
    (shown,) = (YAML(typ="safe").load(block) for block in blocks("tutorial.md", "yaml"))
    written = read_yaml(tutorial / "config/datasets/crime.yaml")
    del written["models"]["social"]
    assert shown == {key: written[key] for key in shown}
    crime = sm.datasets.statecrime.load_pandas().data
    expected = smf.ols("np.log(murder) ~ poverty + np.log(single)", crime).fit().params
    np.testing.assert_allclose(Study(tutorial).results("crime").coefficients("social").estimate, expected)
    assert (tutorial / "results/index.html").is_file()


def test_a_new_directorys_dag_is_all_that_is_printed(study, heldout):
    heldout("init", ".")
    study.write({"x": [1, 2, 3], "y": [1, 3, 2]}, models={"m": {"formula": "y ~ x"}})
    graph = shell("snakemake --dag", study.folder)
    assert graph.startswith("digraph") and graph.rstrip().endswith("}")
    assert graph.count('label = "fit_model') == 2


def test_snakemakes_report_has_categories_and_captions(tutorial):
    shell("snakemake --report report.zip", tutorial)
    with zipfile.ZipFile(tutorial / "report.zip") as archive:
        names = [Path(name).name for name in archive.namelist()]
        page = archive.read("report/report.html").decode()
    assert names.count("coefficients.csv") == 4 and {"scores.csv", "audit.json", "pairs.png"} <= set(names)
    # Snakemake gives the subcategories in no fixed order.
    categories, _ = json.JSONDecoder().raw_decode(page, page.index('{"crime": {'))
    assert set(categories["crime"]) == {"Coefficients", "Results"}
    assert "Every score of every model" in page and "Each dataset was cleaned" in page


@pytest.fixture
def parent(study):
    """A workflow with settings of its own, that uses ours as docs/commands.md says."""
    (snakefile,) = blocks("commands.md", "python")
    Path("Snakefile").write_text(f'configfile: "config/config.yaml"\n{snakefile}\n{OWN_RULE}')
    models = {"m": {"formula": "y ~ poly(x, {power})", "sweep": {"power": [1, 2]}}}
    study.write({"x": [1, 2, 3, 4, 5], "y": [1, 3, 2, 5, 4]}, split={"by": "none"}, models=models)
    study.write(name="remote", source={"url": "http://127.0.0.1:9/t.csv"}, models=models, fallback="case")
    Path("config/config.yaml").write_text(json.dumps({"samples": 3, "heldout": {"fallback": True}}))
    return study.folder


def test_a_dry_run_as_a_module(parent):
    planned = shell("snakemake -n heldout_all own 2>&1", parent)
    for rule in ("heldout_probe", "heldout_fit_sweep", "heldout_report_dataset", "rule own"):
        assert rule in planned
    assert not (parent / "results").exists()


def test_a_run_as_a_module(parent):
    said = shell("snakemake --cores 2 heldout_all own; heldout verify", parent)
    assert "case (in place of remote): verified" in said
    assert Path("own.csv").read_text() == Path("results/case/scores.csv").read_text()
    assert "Nothing to be done" in shell("snakemake --cores 2 heldout_all own 2>&1", parent)
