"""tables/: what goes into a paper, as LaTeX, Markdown and Word."""

import re
import unicodedata
from dataclasses import replace
from pathlib import Path

from heldout.report.answers import answered
from heldout.report.grid import Grid
from heldout.report.methods import methods
from heldout.report.paper import described_by_grid, model_grid
from heldout.report.results import DatasetResults
from heldout.report.tables import description_grid
from heldout.report.word import write_word
from heldout.store.files import write_text

MODELS_ACROSS = 2
NEEDS = "% Needs \\usepackage{longtable} and \\usepackage[T1]{fontenc}.\n"
LATEX = {
    **{symbol: "\\" + symbol for symbol in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        '"': "''",
        "`": r"\textasciigrave{}",
        "−": "$-$",
        "∞": r"$\infty$",
    },
    # After a row's \\, these would be read as its arguments.
    **{"[": "{[}", "]": "{]}", "*": "{*}", "≤": r"$\le$", "≥": r"$\ge$"},
    **{"†": r"\dag{}", "‡": r"\ddag{}", "²": r"\textsuperscript{2}", "×": r"$\times$"},
}
GREEK = re.compile(
    r"GREEK (SMALL LETTER (?!OMICRON)|CAPITAL LETTER "
    r"(?=GAMMA|DELTA|THETA|LAMDA|XI|PI|SIGMA|PHI|PSI|OMEGA))(\w+)"
)


def _latex_letter(letter: str) -> str:
    if greek := GREEK.fullmatch(unicodedata.name(letter, "")):
        name = greek[2].lower().replace("lamda", "lambda")
        return f"$\\{name if letter.islower() else name.capitalize()}$"
    return LATEX.get(letter, letter if letter.isprintable() else " ")


def latex_text(text: str) -> str:
    return "".join(map(_latex_letter, text))


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$~&#!])", r"\\\1", " ".join(text.split()))


def _one_line(cell: str) -> str:
    first, _, second = cell.partition("\n")
    return f"{first} ({second})" if second else first


def as_latex(grid: Grid) -> str:
    def stacked(cell: str) -> str:
        first, *others = map(latex_text, cell.split("\n"))
        return (
            r"\begin{tabular}[t]{@{}r@{}}" + r" \\ ".join([first, *others]) + r"\end{tabular}"
            if others
            else first
        )

    def line(cells: list[str]) -> str:
        return " & ".join(map(stacked, cells)) + r" \\"

    lines = [
        r"\begingroup\small\setlength{\tabcolsep}{4pt}",
        rf"\begin{{longtable}}{{l{'r' * (len(grid.header) - 1)}}}",
        r"\hline",
        line(grid.header),
        r"\hline",
        r"\endhead",
    ]
    lines += [
        *map(line, grid.rows),
        r"\hline",
        r"\end{longtable}",
        r"\endgroup",
        rf"{{\footnotesize\noindent {latex_text(grid.note)}\par}}",
    ]
    return "\n".join(lines) + "\n"


def as_markdown(grid: Grid) -> str:
    lines = [
        " | ".join(markdown_text(_one_line(cell)) for cell in cells) for cells in (grid.header, *grid.rows)
    ]
    lines.insert(1, " | ".join([":--", *["--:"] * (len(grid.header) - 1)]))
    return "".join(f"| {line} |\n" for line in lines) + f"\n{markdown_text(grid.note)}\n"


def _write_tables(
    results: DatasetResults, path: Path, grids: list[Grid], in_markdown: list[Grid] | None = None
) -> None:
    def marked(grid: Grid) -> Grid:
        return replace(grid, note=f"{results.mark}. {grid.note}") if results.mark else grid

    sheets = list(map(marked, grids))
    write_text(path.with_suffix(".tex"), NEEDS + "\n".join(map(as_latex, sheets)))
    write_text(path.with_suffix(".md"), "\n".join(as_markdown(marked(grid)) for grid in in_markdown or grids))
    write_word(path.with_suffix(".docx"), sheets)


def write_exports(results: DatasetResults, folder: Path) -> None:
    models = [
        model for name, model in results.models.items() if model.is_fitted and results.baseline_of(name)
    ]
    # A printed page holds only a few models across.
    sheets = [models[start : start + MODELS_ACROSS] for start in range(0, max(len(models), 1), MODELS_ACROSS)]
    grids = [model_grid(results, sheet) for sheet in sheets]
    _write_tables(results, folder / "models", grids, [model_grid(results, models)] if sheets[1:] else None)
    _write_tables(results, folder / "description", [description_grid(results)])
    if described := described_by_grid(results):
        _write_tables(results, folder / "description_by", [described])
    if questions := answered(results):
        _write_tables(results, folder / "answers", [one.grid for one in questions])
    paragraph = methods(results)
    write_text(folder / "methods.tex", f"{latex_text(paragraph)}\n")
    write_text(folder / "methods.md", f"{markdown_text(paragraph)}\n")
    write_word(folder / "methods.docx", [paragraph])
