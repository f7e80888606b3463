"""The user's text stays that text in LaTeX, Markdown and Word."""

import shutil
import subprocess

import docx
import pandas as pd
import pytest

from heldout.report.export.escaping import OTHER_SCRIPTS, latex_text, markdown_text

needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")


def typeset(folder, body):
    """With the preamble that the manual asks for. Gives the log."""
    preamble = r"\documentclass{article}\usepackage{longtable}\usepackage[T1]{fontenc}"
    (folder / "paper.tex").write_text(
        rf"{preamble}\begin{{document}}{body}\end{{document}}", encoding="utf-8"
    )
    command = ["pdflatex", "-halt-on-error", "-draftmode", "paper"]
    done = subprocess.run(command, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout.decode(errors="replace")[-1500:]
    return (folder / "paper.log").read_text(errors="replace")


@needs_latex
def test_every_character_outside_the_other_scripts_compiles(tmp_path):
    letters = map(chr, [*range(0x2E80), *range(0xFE00, 0x10000), *range(0x1D400, 0x1D800), 0x1F600])
    typeset(
        tmp_path,
        "\n\n".join(latex_text(f"x{letter}x") for letter in letters if not OTHER_SCRIPTS.match(letter)),
    )


@needs_latex
@pytest.mark.parametrize(("text", "is_joined"), [("a--b ,,c'' <<d>> !`", False), ("fi", True)])
def test_no_punctuation_is_joined_into_another_sign(tmp_path, text, is_joined):
    log = typeset(tmp_path, rf"\showoutput {latex_text(text)}")
    assert ("(ligature" in log) == is_joined


def test_common_symbols_are_commands_and_not_code_points():
    assert "U+" not in latex_text("CO₂ m⁻¹ ≈ → ≠ ± µg °C ‰ € ½ ≤ ⩾ αΩς é ő ß")
    assert "[U+2713]" in latex_text("✓")


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("a--b---c", r"a\--b\-\--c"),
        ("m^2^ @home", r"m\^2\^ \@home"),
        ("1. dose", r"1\. dose"),
        ("- dose", r"\- dose"),
        ("1.5 (-2 to 3)", "1.5 (-2 to 3)"),
    ],
)
def test_markdown_makes_no_dash_citation_or_list(text, written):
    assert markdown_text(text) == written


def test_a_line_break_in_a_label_or_a_level_is_a_space(study, tmp_path):
    rows = pd.DataFrame({"x": range(20), "g": ["no", "not\nsure"] * 10, "y": [x * x % 7 for x in range(20)]})
    columns = {"x": {"label": "CO₂\nat\x07noon", "unit": "m⁻³"}, "g": {"label": "Asked\r\ntwice"}}
    tables = (
        study.fit(rows, "y ~ x + g", "report", {"columns": columns, "describe_by": "g"}).folder / "tables"
    )
    assert "| CO₂ at noon (m⁻³) | " in (tables / "models.md").read_text()
    assert "| Asked twice = not sure | " in (tables / "description.md").read_text()
    assert "| Asked twice: not sure (n = 10) |" in (tables / "description_by.md").read_text()
    (table,) = docx.Document(tables / "description_by.docx").tables
    assert table.cell(0, 2).text == "Asked twice: not sure\nn = 10"
    if shutil.which("pdflatex"):
        typeset(tmp_path, "\n".join(path.read_text() for path in tables.glob("*.tex")))
