"""What a study of an effect leads with, and what it hands over for a paper."""

import html
import re
import shlex
import subprocess
import sys
from pathlib import Path

import docx
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

from estimators.in_memory import ROWS, close
from heldout.cli import main
from studies import ROOT, Study

pytestmark = pytest.mark.slow

SPECTOR = sm.datasets.spector.load().data
BY_HAND = smf.logit("GRADE ~ PSI + GPA + TUCE", SPECTOR).fit(disp=False)
EXAMPLE = (ROOT / "docs" / "questions.md").read_text()


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """The worked example, by the commands of the manual. Gives its results and what the last command
    printed."""
    folder = tmp_path_factory.mktemp("example")
    for line in re.search(r"```sh\n(.*?)```", EXAMPLE, re.DOTALL)[1].splitlines():
        program, *arguments = shlex.split(line)
        command = [sys.executable, *([] if program == "python" else ["-m", program]), *arguments]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return Study(folder).results("spector"), " ".join(done.stderr.split())


def text_of(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup.partition("<main>")[2])).split())


def test_the_page_the_index_and_the_terminal_lead_with_the_answer_that_the_manual_quotes(example):
    results, terminal = example
    quoted = " ".join(" ".join(re.findall(r"^> (.*)", EXAMPLE, re.MULTILINE)).split())
    low, high = (np.exp(BY_HAND.conf_int())).loc["PSI"]
    assert f"{np.exp(BY_HAND.params.PSI):.1f} times" in quoted and f"{low:.2f} to {high:.1f}" in quoted
    assert text_of(results.page).startswith(f"spector {quoted}")
    index = text_of((results.folder.parent / "index.html").read_text())
    assert 0 < index.find(quoted) < index.find("error rate")
    assert 0 < terminal.find(quoted) < terminal.find("error rate")


def test_the_draft_leaves_the_adjustment_to_the_user(example):
    assert "your judgement" in " ".join(
        (example[0].folder.parents[1] / "config/datasets/spector.yaml").read_text().replace("#", "").split()
    )


def test_the_table_of_models_in_word(example):
    (table,) = docx.Document(example[0].folder / "tables/models.docx").tables
    rows = {row.cells[0].text: [cell.text for cell in row.cells[1:]] for row in table.rows}
    assert rows["Term"][2:] == ["adjusted: odds ratio\n95% CI", "p"]
    assert rows["GPA"] == ["", "", "16.9\n1.42 to 201", f"{BY_HAND.pvalues.GPA:.3f}"]


def test_the_data_is_described_by_the_column_that_is_compared(example):
    means, spreads = (SPECTOR.groupby("PSI").GPA.agg(name) for name in ("mean", "std"))
    text = (example[0].folder / "tables/description_by.md").read_text()
    assert "| PSI: 0 (n = 18) | PSI: 1 (n = 14) | All (n = 32) |" in text
    assert f"| GPA | {means[0]:.2f} ({spreads[0]:.3f}) | {means[1]:.2f} ({spreads[1]:.3f}) |" in text


def test_the_covariance_and_the_forest_plots(example):
    folder = example[0].folder
    covariance = pd.read_csv(folder / "models/adjusted/covariance.csv", index_col="term")
    assert covariance.to_numpy() == close(BY_HAND.cov_params().loc[covariance.index, covariance.columns])
    assert "GPA, per 0.46" in (folder / "figures/forest_adjusted.svg").read_text()
    assert "effect: PSI" in (folder / "figures/answers.svg").read_text()


def test_the_methods_are_those_of_the_run(study):
    keys = {"group": "firm", "exclude": [{"where": "z > 8", "reason": "too high"}], "describe_by": "h"}
    results = study.fit(ROWS, "count ~ x", "report", keys, family="poisson", exposure="years")
    (paragraph,) = docx.Document(results.folder / "tables/methods.docx").paragraphs
    dropped = (ROWS.z > 8).sum()
    for fact in (
        f"{dropped} (too high)",
        f"all {72 - dropped} rows",
        "the logarithm of years as an offset",
        "with a cluster for each firm",
        f"pandas {pd.__version__}",
    ):
        assert fact in paragraph.text
    assert "h: p" in (results.folder / "tables/description_by.md").read_text()


def test_findings_stand_beside_the_answer_that_they_bear_on_and_weak_prediction_is_a_note(study):
    rows = ROWS.assign(twin=ROWS.x + ROWS.z / 100)
    keys = {"questions": {"doubted": {"slope": "x"}, "sound": {"compare": "h"}}, "cross_validation": {}}
    results = study.fit(rows, "w ~ x + twin + h", "report", keys)
    doubted, sound = re.findall(r'<section id="question.*?</section>', results.page, re.DOTALL)
    assert ("collinearity" in doubted, "collinearity" in sound) == (True, False)
    assert not results.findings("baseline") and results.findings("baseline", ["note"])


def test_a_comparison_that_r_codes_otherwise_is_pointed_out(study):
    assert "C(x &gt; 0)" in study.fit(ROWS, "real ~ 0 + I(x > 0)", "report").page
    assert "R reads" not in study.fit(ROWS, "real ~ z * I(x > 0)", "report").page


@pytest.mark.parametrize(
    ("effect", "said"), [("real", "is the response"), ("nothing", "no column"), ("same", "constant")]
)
def test_an_effect_that_cannot_be_studied_is_refused(study, capsys, effect, said):
    ROWS[["x", "real"]].assign(same=1).to_csv("table.csv", index=False)
    assert main(["add", "table.csv", "--response", "real", "--effect", effect]) == 1
    assert said in capsys.readouterr().err and not Path("config").exists()
