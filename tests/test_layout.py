"""Imports point one way, and what should not know of something does not."""

import ast
import re
import subprocess
import sys
from functools import cache

import pytest

from heldout.config.combinations import FAMILY_KEYS
from heldout.paths import PACKAGE
from heldout.planning.code import code_files
from studies import ROOT

LAYERS = [
    *("errors", "paths", "client", "blocks", "language", "config", "store", "sources", "readers", "prepare"),
    *("linear_algebra", "design", "families", "fitted", "estimators", "inference", "refit"),
    *("display", "components", "scoring", "audit", "overview"),
    *("report", "lessons", "planning", "jobs", "commands", "notebook", "cli", "worker", "__main__"),
]
MODULES = {
    path.relative_to(PACKAGE).as_posix(): ast.parse(path.read_text()) for path in PACKAGE.rglob("*.py")
}


def layer_of(file):
    return file.partition("/")[0].removesuffix(".py")


@cache
def imports_of(file):
    """The package's files that it imports, at any depth of its code."""
    names = []
    for node in ast.walk(MODULES[file]):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, file
            names += [node.module, *(f"{node.module}.{one.name}" for one in node.names)]
        elif isinstance(node, ast.Import):
            names += [one.name for one in node.names]
    stems = [name.removeprefix("heldout.").replace(".", "/") for name in names if name.startswith("heldout.")]
    return {name for stem in stems for name in (f"{stem}.py", f"{stem}/__init__.py") if name in MODULES}


def test_imports_point_only_up_the_layers():
    for file in MODULES.keys() - {"__init__.py"}:
        for imported in imports_of(file):
            assert LAYERS.index(layer_of(imported)) <= LAYERS.index(layer_of(file)), (file, imported)


def test_the_manual_shows_the_layers_in_that_order():
    text = (ROOT / "docs/development.md").read_text().partition("## Layout")[2]
    places = [text.index(f"`{name}/`") for name in LAYERS if (PACKAGE / name).is_dir()]
    assert places == sorted(places)


def test_a_job_imports_only_code_that_its_digest_covers():
    before = {"prepare": [], "fit": ["prepare"], "assess": ["prepare", "fit"]}
    before |= {"truth": ["prepare", "fit"], "report": [*before], "lessons": [*before, "truth", "report"]}
    for stage, earlier in before.items():
        covered = {name for one in (stage, *earlier) for name in code_files(one)}
        for file in MODULES.keys() & code_files(stage).keys():
            assert imports_of(file) <= covered, file


def test_only_families_know_their_names():
    # The keys that a dataset file may have, and the choices that `heldout add` and `simulate` offer.
    may_name = (
        "families/",
        "fitted/format_1.py",
        "config/model.py",
        "config/combinations.py",
        "config/simulation.py",
    )
    may_name += ("prepare/simulation.py", "commands/drafting/", "store/summary.py")
    may_name += ("components/", "audit/censoring.py")  # Their remedies are other families.
    for file, tree in MODULES.items():
        named = {node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)} & FAMILY_KEYS.keys()
        assert not named or file.startswith(may_name), (file, named)


def test_the_report_and_the_audit_do_not_ask_what_kind_of_model_they_have():
    kinds = "random|lasso|ridge|zero|quantile|is_penalised|is_ordered|is_per_class|own_errors|is_in_zero_part"
    asking = re.compile(rf"(?<!np)\.({kinds}|is_unique|unequal_odds)\b")
    files = [PACKAGE / "commands/show.py", *(PACKAGE / "report").rglob("*"), *(PACKAGE / "audit").rglob("*")]
    for path in (path for path in files if path.suffix in (".py", ".html")):
        text = path.read_text()
        assert not asking.findall(text), path
        assert set(re.findall(r"heldout\.components\.(\w+)", text)) <= {"base", "change"}, path


def test_inference_sees_an_estimator_only_through_the_fitted_model():
    for file in (one for one in MODULES if layer_of(one) in ("inference", "scoring", "audit", "report")):
        assert "estimators" not in map(layer_of, imports_of(file)), file


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("heldout.planning.plan", ("numpy", "pandas", "scipy", "requests")),
        ("heldout.readers", ("numpy", "pandas", "scipy", "requests")),
        ("heldout.jobs.report", ("statsmodels", "scipy.optimize", "heldout.estimators", "heldout.families")),
    ],
)
def test_what_a_module_leaves_unloaded(module, unwanted):
    code = f"import sys, {module}; print(sorted(set({unwanted}) & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT / "workflow", text=True) == "[]\n"


def test_only_snakemakes_documented_interface_is_used():
    files = [ROOT / "Snakefile", *(ROOT / "workflow").rglob("Snakefile"), *(ROOT / "workflow").rglob("*.smk")]
    texts = [path.read_text() for path in (*files, *(ROOT / "workflow/heldout").rglob("*.py"))]
    used = {name for text in texts for name in re.findall(r"(?<![\w/])workflow\.(\w+)", text)}
    # Nothing that is documented tells a touch from a run.
    assert used == {"current_basedir", "touch"}
