import os
import re
import shutil
import subprocess
import sys
from contextlib import chdir

import pytest

from heldout.cli import main
from studies import ROOT, Study

# R: summary(lm(y ~ x, data.frame(x = 1:6, y = c(2, 1, 4, 3, 7, 8))))
DATA = {"x": [1, 2, 3, 4, 5, 6], "y": [2, 1, 4, 3, 7, 8], "twice": [2, 4, 6, 8, 10, 12]}
MODELS = {"line": {"formula": "y ~ x"}, "both": {"formula": "y ~ x + twice"}}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    with chdir(folder):
        Study(folder).write(DATA, models=MODELS, split={"by": "none"}).run(until="report")
    return folder


@pytest.fixture
def built(finished, study):
    shutil.copytree(finished, study.folder, dirs_exist_ok=True)
    return study


def test_it_prints_the_table_that_r_does(built, capsys):
    assert main(["show", "case", "line"]) == 0
    text = capsys.readouterr().out
    assert re.search(r"Estimate +Std. Error +t value +Pr\(>\|t\|\)", text)
    assert re.search(r"^x +1.3429 +0.3224\d? +4.165 +0.0141 \*$", text, re.MULTILINE)
    assert "R² 0.8126" in text
    assert "4 residual degrees of freedom" in text
    assert "aliased" not in text


def test_it_prints_the_warnings_on_the_model(built, capsys):
    assert main(["show", "case", "both"]) == 0
    text = capsys.readouterr().out
    assert re.search(r"^twice +NA +NA +NA +NA$", text, re.MULTILINE)
    assert "- warn, aliased: twice" in text


def test_it_says_when_the_results_are_out_of_date(built, capsys):
    built.write(DATA | {"y": [9, 1, 4, 3, 7, 8]}, models=MODELS, split={"by": "none"})
    assert main(["show", "case"]) == 0
    assert capsys.readouterr().out.startswith("OUT OF DATE")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["cas"], 'mean "case"'), (["case", "lin"], 'mean "line"'), (["other"], "results/other/report.html")],
)
@pytest.mark.slow
def test_what_it_cannot_show(built, capsys, arguments, message):
    built.write(DATA, name="other", models=MODELS)
    assert main(["show", *arguments]) == 1
    assert message in capsys.readouterr().err


@pytest.mark.slow
def test_any_locale_will_do(built):
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii", "PYTHONPATH": str(ROOT / "workflow")}
    shown, schema = (
        subprocess.check_output([sys.executable, "-m", "heldout", *arguments], env=ascii_only)
        for arguments in (["show", "case"], ["schema"])
    )
    assert b"1.3429" in shown
    assert "λ" in schema.decode("utf-8")


def test_windows_is_pointed_to_wsl(study, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "fcntl", None)
    assert main(["init", "."]) == 0
    assert "WSL" in capsys.readouterr().out
    assert main(["add", "any.csv", "--response", "y"]) == 1
    assert "WSL" in capsys.readouterr().err
