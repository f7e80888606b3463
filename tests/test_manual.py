"""The manual's examples are run or validated, every key is documented, and every link leads somewhere."""

import argparse
import ast
import contextlib
import importlib
import os
import re
import shutil
import subprocess
import sys
import tomllib
import typing
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pydantic import BaseModel, TypeAdapter, ValidationError
from ruamel.yaml import YAML
from snakemake.cli import get_argument_parser

from heldout import cli
from heldout.config.combinations import CONFLICTS, FAMILY_KEYS
from heldout.config.dataset import Dataset
from heldout.config.load import Catalogue
from heldout.config.settings import Settings
from heldout.config.source import Column, Join, TableFormat
from heldout.errors import HeldoutError
from heldout.language.formulas import parse_formula
from heldout.language.functions import FUNCTIONS
from manual import PAGES, Block, blocks, commands_in, prose_of, spans_of, text_of
from studies import ROOT, SHARED

LANGUAGES = ("yaml", "sh", "text", "python")
SHELL_PROGRAMS = ("cat", "cd", "cp", "echo", "export", "mkdir", "source", "apt-get")
PLACEHOLDERS = {"N": "2"}
IN_THE_TUTORIAL = re.compile(r"directory\s+of\s+\[the tutorial\]")
RULE_FILES = [ROOT / "workflow/Snakefile", *ROOT.glob("workflow/rules/*.smk")]
RULE = re.compile(r"^(?:rule|checkpoint) (\w+):", re.MULTILINE)
RULES = {name for path in RULE_FILES for name in RULE.findall(path.read_text())}
MAKEFILE = (ROOT / "Makefile").read_text()
snakemake_parser = cache(get_argument_parser)
each_page = pytest.mark.parametrize("page", PAGES)


def each_block(language):
    return pytest.mark.parametrize("block", blocks(language), ids=str)


# Commands


def check_heldout(arguments, _page):
    try:
        parsed = cli._parser().parse_args(arguments)
    except SystemExit as stop:
        assert stop.code == 0, arguments
    else:
        assert getattr(parsed, "family", None) in (None, *FAMILY_KEYS)


def check_snakemake(arguments, page):
    parsed, unknown = snakemake_parser().parse_known_args(arguments)
    assert not unknown
    Settings.model_validate(dict(setting.split("=") for setting in parsed.config or ()))
    assert set(parsed.forcerun or ()) <= RULES
    for profile in filter(None, [parsed.workflow_profile]):
        assert (ROOT / "profiles" / profile / "config.yaml").is_file()
    for target in parsed.targets:
        if report := re.fullmatch(r"results/(\w+)/report\.html", target):
            is_shipped = (ROOT / f"config/datasets/{report[1]}.yaml").is_file()
            assert is_shipped or f"--name {report[1]}" in text_of(page), target
        else:
            assert target in RULES or f'output: "{target}"' in text_of(page), target


def check_make(arguments, _page):
    for word in arguments:
        name, is_variable, value = word.partition("=")
        assert f"$({name})" in MAKEFILE if is_variable else f"\n{name}:" in MAKEFILE, word
        if name == "BENCHMARKS":
            script = (ROOT / "workflow/benchmarks/run.py").read_text().partition("\nBENCHMARKS")[2]
            assert set(value.split()) <= set(re.findall(r"[\w-]+", script.partition("\n}")[0]))


def check_pip(arguments, _page):
    verb, *wanted = arguments
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    known = {".", "--no-deps", "git+URL", *(f".[{extra}]" for extra in extras)}
    assert verb == "install"
    assert (ROOT / wanted[1]).is_file() if wanted[0] == "-r" else set(wanted) <= known, wanted


def check_micromamba(arguments, _page):
    assert arguments[:2] == ["create", "-f"] and (ROOT / arguments[2]).is_file()


def check_python(arguments, page):
    match arguments:
        case ["-c", code]:
            ast.parse(code)
        case ["-m", "heldout", *rest]:
            check_heldout(rest, page)
        case ["-m", module, *_]:
            assert importlib.util.find_spec(module), module
        case [script, *_]:
            assert script.startswith("results/") or (ROOT / script).is_file(), script


CHECKS = {
    "heldout": check_heldout,
    "snakemake": check_snakemake,
    "make": check_make,
    "pip": check_pip,
    "micromamba": check_micromamba,
    "python": check_python,
    "python3": check_python,
}


def check_script(script, page):
    for program, *arguments in commands_in(script):
        if program in CHECKS:
            CHECKS[program]([PLACEHOLDERS.get(word, word) for word in arguments], page)
        else:
            is_ours = "/" in program and os.access(ROOT / program, os.X_OK)
            assert is_ours or program in SHELL_PROGRAMS, f"{page}: nothing checks {program}"


def subcommands():
    (action,) = (one for one in cli._parser()._actions if isinstance(one, argparse._SubParsersAction))
    return action.choices


@each_page
def test_every_block_is_of_a_kind_that_is_checked(page):
    assert [str(block) for block in blocks(pages=[page]) if block.language not in LANGUAGES] == []
    assert not re.search(r"```|~~~", prose_of(page)), "a fence is not closed"
    assert not re.search(r"\n\n {4,}\S", prose_of(page)), "an indented block needs a fence"
    if blocks("text", [page]):
        # tests/notebook/test_fit.py runs that page.
        is_run = page == "docs/python.md" or any(block.is_run for block in blocks("sh", [page]))
        assert is_run, "no command prints its text"


@each_block("sh")
def test_commands_parse(block):
    subprocess.run(["bash", "-n"], input=block.text, text=True, check=True)
    check_script(block.text, block.page)


@each_page
def test_commands_in_running_text_parse(page):
    for span in spans_of(page):
        program, *arguments = span.split()
        is_only_named = program == "heldout" and len(arguments) == 1 and arguments[0] in subcommands()
        if program in CHECKS and arguments and not is_only_named:
            check_script(span, page)


def test_every_command_and_option_is_documented():
    words = set(re.findall(r"[\w-]+", text_of("docs/commands.md")))
    for name, parser in subcommands().items():
        assert f"heldout {name}" in text_of("docs/commands.md")
        options = {option for action in parser._actions for option in action.option_strings}
        assert name == "stage" or options - words <= {"-h", "--help"}


# Dataset files, settings and profiles


def load_dataset(block, folder):
    """As a run would, beside the shipped datasets."""
    shutil.copytree(ROOT / "config/datasets", folder)
    name = block.file.stem if block.file else "example"
    YAML().dump(block.as_dataset, folder / f"{name}.yaml")
    return Catalogue(folder)[name].spec


def check_profile(keys):
    options = {option for action in snakemake_parser()._actions for option in action.option_strings}
    assert {f"--{key}" for key in keys} <= options
    assert keys.get("set-resources", {}).keys() <= RULES


def is_dataset(block):
    return not block.file or block.file.parent == Path("config/datasets")


@each_block("yaml")
def test_yaml_is_valid(block, tmp_path):
    if is_dataset(block):
        load_dataset(block, tmp_path / "datasets")
    elif block.file == Path("config/config.yaml"):
        Settings.model_validate(block.keys)
    else:
        assert block.file.parts[0] == "profiles" and (ROOT / block.file).is_file()
        check_profile(block.keys)


def sections_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        inner = [field.annotation for field in annotation.model_fields.values()]
        return {annotation}.union(*map(sections_in, inner))
    return set().union(*map(sections_in, typing.get_args(annotation)))


FIELDS = [
    (section, field.alias or name, field)
    for section in (*sections_in(Dataset), Settings)
    for name, field in section.model_fields.items()
]


def is_value_of(field, value):
    with contextlib.suppress(ValidationError):
        TypeAdapter(field.rebuild_annotation()).validate_python(value)
        return True
    return False


# The keys of docs/outputs.md are those of results.
@pytest.mark.parametrize("page", [page for page in PAGES if page != "docs/outputs.md"])
def test_settings_and_formulas_in_running_text_are_valid(page):
    for span in spans_of(page):
        if fields := [field for _, key, field in FIELDS if span.startswith(f"{key}: ")]:
            (value,) = YAML(typ="safe", pure=True).load(span).values()
            assert any(is_value_of(field, value) for field in fields), span
        elif " ~ " in span:
            parse_formula(span)


def test_every_key_family_and_function_is_documented():
    def named_in(page):
        return {word for span in spans_of(page) for word in re.findall(r"\w+", span)}

    reference = named_in("config/README.md")
    elsewhere = {"simulation": "docs/lessons.md", "RemoteFile": "docs/data-sources.md"}
    for section, key, _ in FIELDS:
        page = elsewhere.get(section.__name__) or elsewhere.get(section.__module__.rpartition(".")[2])
        assert key in (named_in(page) if page else reference), (section.__name__, key)
    assert {*FAMILY_KEYS, *FUNCTIONS} <= reference


def keys_given(value):
    if isinstance(value, BaseModel):
        fields = type(value).model_fields
        for name in value.model_fields_set:
            yield type(value), fields[name].alias or name
            yield from keys_given(getattr(value, name))
    elif isinstance(value, dict | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from keys_given(item)


def test_the_guide_has_the_table_of_what_goes_together():
    section = (ROOT / "docs/models.md").read_text().partition("## What goes together")[2]
    rows = [
        line.strip("| ").replace("`", "").split(" | ")
        for line in section.splitlines()
        if line.startswith("| `")
    ]
    families = [[name, ", ".join(keys.links), ", ".join(keys.takes)] for name, keys in FAMILY_KEYS.items()]
    assert rows == families + [[", ".join(left), ", ".join(right)] for left, right, _ in CONFLICTS]


def test_every_key_has_an_example(tmp_path):
    specs = [
        load_dataset(block, tmp_path / str(index))
        for index, block in enumerate(filter(is_dataset, blocks("yaml")))
    ]
    shown = {pair for spec in specs for pair in keys_given(spec)}
    # How a table is read is for docs/tables.md, which gives some of it in running text.
    of_tables = {*TableFormat.model_fields, "join"}
    of_columns = {(Column, key) for key in ("latest_year", "swapped", "zones", "strip")}
    lacking = [
        (section.__name__, key)
        for section, key, _ in FIELDS
        if (section, key) not in shown | of_columns
        and section not in (Join, Settings)
        and key not in of_tables
    ]
    assert lacking == []


@pytest.mark.parametrize(
    "text",
    [
        "exclud: []",
        "split: {by: time}",
        "derive: {a: sqr(x)}",
        "models: {m: {formula: y ~ x^2}}",
        "questions: {q: {model: other, slope: x}}",
    ],
)
def test_a_wrong_example_would_be_caught(text, tmp_path):
    with pytest.raises(HeldoutError):
        load_dataset(Block("page", 1, "yaml", text, is_run=True), tmp_path / "datasets")


@pytest.mark.parametrize(
    "script",
    ["heldout add t.csv", "snakemake --coers 2", "snakemake -R prob", "make tests", "cd a && curl b"],
)
def test_a_wrong_command_would_be_caught(script):
    with pytest.raises(AssertionError):
        check_script(script, "README.md")


# Python


def is_snakefile(block):
    return bool(re.search(r"^(rule|module) \w+:", block.text, re.MULTILINE))


@each_block("python")
def test_python_imports_what_exists(block):
    if not is_snakefile(block):
        ast.parse(block.text)
    exec("\n".join(re.findall(r"^(?:from|import) .*", block.text, re.MULTILINE)), {})


# Links


def anchors_of(path):
    headings = re.findall(r"^#+ (.*)", prose_of(path.relative_to(ROOT).as_posix()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page, pattern=r"(?<!!)\[[^\]]*\]\(([^)\s]+)\)"):
    """Each one's file and anchor, leaving out the web."""
    for link in re.findall(pattern, prose_of(page)):
        file, _, anchor = link.partition("#")
        if "://" not in file:
            yield ((ROOT / page).parent / file).resolve() if file else ROOT / page, anchor


@each_page
def test_links_resolve(page):
    for path, anchor in links_of(page):
        assert path.exists(), path
        assert not anchor or anchor in anchors_of(path), (path.name, anchor)


def test_the_images_are_there_and_all_in_use():
    shown = {path for page in PAGES for path, _ in links_of(page, r"!\[[^\]]*\]\(([^)\s]+)\)")}
    assert shown == set(ROOT.glob("docs/*.png"))


def test_the_readme_leads_to_every_page():
    linked = {path for page in ("README.md", "docs/README.md") for path, _ in links_of(page)}
    assert set(ROOT.glob("docs/*.md")) <= linked


# Running the commands


def script_of(page):
    return "".join(block.text for block in blocks("sh", [page]) if block.is_run)


def run(script, folder):
    """Gives all that it printed, single-spaced."""
    programs = "".join(
        f'{name}() {{ "$PYTHON" {module} "$@"; }}\n'
        for name, module in {"python": "", "heldout": "-m heldout", "snakemake": "-m snakemake"}.items()
    )
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HELDOUT_")}
    environment |= {"PYTHON": sys.executable, "PYTHONPATH": str(ROOT / "workflow"), "HELDOUT_OFFLINE": "1"}
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", programs + script],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stdout
    return " ".join(done.stdout.split())


@pytest.fixture(scope="module")
def tutorial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tutorial")
    return folder / "study", run(script_of("docs/tutorial.md"), folder)


def provide_files(script, folder):
    """What the page takes its reader to have."""
    if "docs/" in script:
        (folder / "docs").symlink_to(ROOT / "docs")
    if "sales.xlsx" in script:
        price, noise = np.random.default_rng(0).uniform(1, 9, (2, 60))
        pd.DataFrame({"price": price, "revenue": 50 - price + noise}).to_excel(
            folder / "sales.xlsx", index=False
        )
    if "ames.yaml" in script:
        if not SHARED.is_dir():
            pytest.skip("the real data in ../shared is absent")
        (folder / "ames/data/raw/ames").mkdir(parents=True)
        shutil.copyfile(
            SHARED / "mirror/houses/AmesHousing.txt", folder / "ames/data/raw/ames/AmesHousing.txt"
        )


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if script_of(page)])
def test_commands_run_and_print_what_is_shown(page, tutorial, tmp_path):
    study, printed = tutorial
    if page != "docs/tutorial.md":
        folder = tmp_path / "study"
        shutil.copytree(study, folder) if IN_THE_TUTORIAL.search(text_of(page)) else folder.mkdir()
        provide_files(script_of(page), folder)
        printed = run(script_of(page), folder)
    shown = [" ".join(line.split()) for block in blocks("text", [page]) for line in block.text.splitlines()]
    assert [line for line in shown if line not in printed] == []


@pytest.mark.slow
@pytest.mark.parametrize("block", list(filter(is_snakefile, blocks("python"))), ids=str)
def test_snakefiles_pass_a_dry_run(block, tutorial, tmp_path):
    folder = shutil.copytree(tutorial[0], tmp_path / "study")
    (folder / "Snakefile").write_text(block.text)
    run("snakemake -n results/index.html", folder)
