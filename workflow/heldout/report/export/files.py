"""tables/: what goes into a paper, as LaTeX, Markdown and Word."""

from dataclasses import replace
from pathlib import Path

from heldout.display.grid import Grid
from heldout.report.export.escaping import latex_text, markdown_text, one_line
from heldout.report.export.word import write_word
from heldout.report.results import DatasetResults
from heldout.report.tables.description import described_by_grid, description_grid
from heldout.report.tables.paper import model_grid
from heldout.report.text.answers import answered
from heldout.report.text.methods import methods
from heldout.store.files import write_text

MODELS_ACROSS = 2
NEEDS = "% Needs \\usepackage{longtable} and \\usepackage[T1]{fontenc}.\n"


def _flattened(grid: Grid) -> Grid:
    """Only a cell's last line break starts its second line, and the first column has none. Any other is a
    label's or a level's own."""

    def flattened(cells: list[str]) -> list[str]:
        lines = [[cells[0]], *(cell.rsplit("\n", 1) for cell in cells[1:])]
        return ["\n".join(map(one_line, of_cell)) for of_cell in lines]

    rows = list(map(flattened, grid.rows))
    return replace(grid, header=flattened(grid.header), rows=rows, note=one_line(grid.note))


def _with_brackets(cell: str) -> str:
    first, _, second = cell.partition("\n")
    return f"{first} ({second})" if second else first


def as_latex(grid: Grid) -> str:
    def stacked(cell: str) -> str:
        lines = r" \\ ".join(map(latex_text, cell.split("\n")))
        return r"\begin{tabular}[t]{@{}r@{}}" + lines + r"\end{tabular}" if "\n" in cell else lines

    def line(cells: list[str]) -> str:
        return " & ".join(map(stacked, cells)) + r" \\"

    lines = [
        r"\begingroup\small\setlength{\tabcolsep}{4pt}",
        rf"\begin{{longtable}}{{l{'r' * (len(grid.header) - 1)}}}",
        r"\hline",
        line(grid.header),
        r"\hline",
        r"\endhead",
        *map(line, grid.rows),
        r"\hline",
        r"\end{longtable}",
        r"\endgroup",
        rf"{{\footnotesize\noindent {latex_text(grid.note)}\par}}",
    ]
    return "\n".join(lines) + "\n"


def as_markdown(grid: Grid) -> str:
    lines = [
        " | ".join(markdown_text(_with_brackets(cell)) for cell in cells)
        for cells in (grid.header, *grid.rows)
    ]
    lines.insert(1, " | ".join([":--", *["--:"] * (len(grid.header) - 1)]))
    return "".join(f"| {line} |\n" for line in lines) + f"\n{markdown_text(grid.note)}\n"


def _write_tables(
    results: DatasetResults, path: Path, grids: list[Grid], in_markdown: list[Grid] | None = None
) -> None:
    def marked(grid: Grid) -> Grid:
        return _flattened(replace(grid, note=f"{results.mark}. {grid.note}") if results.mark else grid)

    sheets = list(map(marked, grids))
    write_text(path.with_suffix(".tex"), NEEDS + "\n".join(map(as_latex, sheets)))
    write_text(path.with_suffix(".md"), "\n".join(as_markdown(marked(grid)) for grid in in_markdown or grids))
    write_word(path.with_suffix(".docx"), sheets)


def write_exports(results: DatasetResults, folder: Path) -> None:
    own = [model for name, model in results.models.items() if results.baseline_of(name)]
    models = [model for model in own if model.is_fitted]
    # A printed page holds only a few models across.
    sheets = [models[start : start + MODELS_ACROSS] for start in range(0, max(len(models), 1), MODELS_ACROSS)]
    grids = [model_grid(results, sheet) for sheet in sheets]
    _write_tables(results, folder / "models", grids, [model_grid(results, models)] if sheets[1:] else None)
    _write_tables(results, folder / "description", [description_grid(results)])
    if described := described_by_grid(results):
        _write_tables(results, folder / "description_by", [described])
    if questions := answered(results):
        _write_tables(results, folder / "answers", [question.grid for question in questions])
    paragraph = one_line(methods(results))
    write_text(folder / "methods.tex", f"{latex_text(paragraph)}\n")
    write_text(folder / "methods.md", f"{markdown_text(paragraph)}\n")
    write_word(folder / "methods.docx", [paragraph])
