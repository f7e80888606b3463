import re
import shutil
import subprocess
import zipfile
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest

from browser import chromium, faults_of, needs_chromium
from heldout.config.load import Catalogue
from heldout.config.settings import load_settings
from heldout.display.formats import number, ratio
from heldout.jobs.assess import gather
from heldout.store.csv_files import read_csv, write_csv
from studies import Study

pytestmark = pytest.mark.slow

SCRIPT = "<script>document.title='run'</script>"
NASTY = r"$\bad{x}_% & #1 | [a] σ é"


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """y = 5 + 2 x + 3 (g is the second level) exactly, but for noise that is orthogonal to both."""
    study = Study(tmp_path_factory.mktemp("awkward"))
    x, second, noise = np.repeat(np.arange(20), 4), np.tile([0, 0, 1, 1], 20), np.tile([1, -1], 40)
    data = {NASTY: x, "=g": np.where(second, SCRIPT, "!a"), "y": 5 + 2 * x + 3 * second + noise}
    models = {"m": {"formula": f"y ~ `{NASTY}` + `=g`"}, "same": {"formula": f"y ~ `=g` + `{NASTY}`"}}
    columns = {"y": {"unit": "$", "label": "Price"}, NASTY: {"unit": "kg"}}
    keys = {"split": {"by": "none"}, "cross_validation": {"folds": 4}, "final_fit": True}
    with chdir(study.folder):
        return study.write(data, title=SCRIPT, models=models, columns=columns, **keys).run(until="report")


def test_the_page_reads_the_effects_in_the_users_units(awkward):
    assert "for each increase of 1 kg in" in awkward.page
    assert "the mean of Price is $2.00 higher" in awkward.page
    assert "$ per kg" in awkward.page
    assert "There is no clear difference between it and" in awkward.page
    assert "expect it to do a little worse" in awkward.page
    assert "fitted on 80 of 80 rows" in awkward.page
    assert re.search(r"=g\[!a\]</td><td[^>]*>0 <small>reference</small>", awkward.page)


def test_every_link_leads_to_a_file_and_every_figure_has_its_svg(awkward):
    links = set(re.findall(r'href="([^"#]+)"', awkward.page)) - {"data:,", "../index.html"}
    assert "figures/pairs.svg" in links
    assert [link for link in links if not (awkward.folder / link).is_file()] == []


def test_a_cell_that_a_spreadsheet_would_run_is_text_and_reads_back_whole(awkward, tmp_path):
    assert "\n'=g[" in (awkward.folder / "models" / "m" / "coefficients.csv").read_text()
    cells = ["=1+1", "-2", "-x", "@a", "'=b", "NA", "", "+"]
    write_csv(tmp_path / "t.csv", pd.DataFrame({"term": cells, "value": -1 / 3}))
    assert [line.split(",")[0] for line in (tmp_path / "t.csv").read_text().splitlines()[1:5]] == [
        "'=1+1",
        "-2",
        "'-x",
        "'@a",
    ]
    assert read_csv(tmp_path / "t.csv", ["term"]).to_dict("list") == {"term": cells, "value": [-1 / 3] * 8}


def test_markdown_keeps_its_columns(awkward):
    lines = [
        line
        for line in (awkward.folder / "tables" / "models.md").read_text().splitlines()
        if line.startswith("|")
    ]
    assert {len(re.findall(r"(?<!\\)\|", line)) for line in lines} == {6}
    assert any("2.00 (1.96 to 2.04)" in line for line in lines)
    assert not any(re.search(r"(?<!\\)<", line) for line in lines)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_compiles(awkward, tmp_path):
    shutil.copytree(awkward.folder / "tables", tmp_path, dirs_exist_ok=True)
    preamble = r"\documentclass{article}\usepackage{longtable}\usepackage[T1]{fontenc}"
    (tmp_path / "paper.tex").write_text(
        preamble + r"\begin{document}\input{models}\input{description}\end{document}"
    )
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL
    )
    assert done.returncode == 0, done.stdout.decode(errors="replace")[-1500:]


@needs_chromium
def test_on_a_phone_the_page_fits_and_runs_none_of_the_users_text(awkward):
    with chromium() as browser:
        assert faults_of(browser, awkward.folder / "report.html") == []
        page = browser.new_page()
        page.goto((awkward.folder / "report.html").as_uri())
        assert (page.title(), page.inner_text("h1"), page.locator("script:not([type])").count()) == (
            SCRIPT,
            SCRIPT,
            1,
        )


@pytest.mark.parametrize(
    ("formula", "model", "split", "expected"),
    [
        (
            "kind ~ x + day",
            {"family": "categorical"},
            {"by": "time", "column": "day", "test_from": "2024-02-20"},
            "the odds that kind is “",
        ),
        ("g ~ x", {"family": "binomial"}, {}, "The event is that g is “b”"),
        ("k ~ g", {"family": "binomial", "trials": "n"}, {}, "Odds ratio"),
        (
            "k ~ x * n",
            {"family": "poisson", "ridge": 1},
            {"by": "group", "column": "kind"},
            "Ridge penalty λ = 1.00",
        ),
        ("x ~ 1", {}, {"by": "none"}, "No rows were held out"),
    ],
)
def test_other_kinds_of_model_get_a_page(study, formula, model, split, expected):
    generator = np.random.default_rng(0)
    data = {"x": generator.normal(size=60), "g": ["a", "b"] * 30, "kind": ["u", "v", "w"] * 20}
    data |= {
        "day": pd.date_range("2024-01-01", periods=60),
        "n": generator.integers(5, 30, 60),
        "k": generator.integers(0, 6, 60),
    }
    assert expected in study.fit(data, formula, "report", {"split": split}, **model).page


def test_a_stand_in_says_so_on_its_page_its_figures_and_its_tables(study):
    study.write(
        name="mail",
        source={"url": "http://127.0.0.1:9/mail.csv"},
        fallback="case",
        models={"m": {"formula": "y ~ x"}},
    )
    models = {"m": {"formula": "label ~ words(text, 10)", "family": "binomial"}}
    results = study.write(source={"reader": "enron", "stand_in": {"size": 300}}, models=models).run(
        until="report"
    )
    marked = [
        *results.folder.glob("figures/*.svg"),
        *results.folder.glob("tables/*.md"),
        *results.folder.glob("tables/*.tex"),
        results.folder / "report.html",
    ]
    assert len(marked) > 8
    texts = {path.name: " ".join(re.sub("<[^>]*>", " ", path.read_text()).split()) for path in marked}
    assert [name for name, text in texts.items() if "Simulated data: a stand-in for mail" not in text] == []
    for path in results.folder.glob("tables/*.docx"):
        assert b"Simulated data: a stand-in for mail" in zipfile.ZipFile(path).read("word/document.xml"), path
    assert "<code>data/raw/mail/</code>" in results.page
    for path in results.folder.glob("**/*.csv"):
        table = pd.read_csv(path)
        assert (table.columns[-1], set(table.data) - {"simulated"}) == ("data", set()), path


def test_numbers_are_rounded_for_reading():
    assert [number(value) for value in (1234.56, -0.034469, 9.996, 3e-7, 0.0, np.nan)] == [
        "1,235",
        "−0.0345",
        "10.0",
        "3.00e−07",
        "0",
        "–",
    ]
    assert ratio(1.00004321) == "1.000043"


def test_columns_may_be_named_like_those_that_the_clean_table_renames(study):
    names = ["price (source)", "row", "row (source)", "y"]
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 4)), columns=names)
    rows["y"] += 100 * rows["row"] - 100 * rows["row (source)"]
    results = study.fit(rows, "y ~ .", until="report")
    assert results.coefficients().estimate[names[:3]].round(-1).tolist() == [0, 100, -100]
    assert "price (source)" in results.page


def test_a_result_file_that_has_gone_is_an_error_and_not_an_empty_table(study):
    results = study.fit({"x": range(30), "y": np.sin(range(30))}, "y ~ x", dataset={"cross_validation": {}})
    (results.folder / "models/m/cv_predictions.parquet").unlink()
    with pytest.raises(FileNotFoundError):
        gather(Catalogue()["case"], load_settings({}))
