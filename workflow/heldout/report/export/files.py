"""tables/: what goes into a paper, as LaTeX, Markdown and Word."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

from heldout.display.grid import Grid
from heldout.report import doubts
from heldout.report.export.escaping import latex_text, markdown_text, one_line
from heldout.report.export.word import write_word
from heldout.report.results import DatasetResults, ShownModel
from heldout.report.tables.anova import anova_grid
from heldout.report.tables.description import described_by_grid, description_grid
from heldout.report.tables.follow_up import follow_up_grid
from heldout.report.tables.paper import model_grid
from heldout.report.text.answers import answered
from heldout.report.text.methods import methods
from heldout.store.audit import ASPECTS, FindingRecord
from heldout.store.files import write_text

MODELS_ACROSS = 2
# In letters of small type: the line of LaTeX's article, the space between columns, and the narrowest column.
LETTERS_ACROSS = 72
PADDING = 2
NARROWEST = 12
NEEDS = "% Needs \\usepackage{longtable} and \\usepackage[T1]{fontenc}.\n"


class PaperTable(NamedTuple):
    grid: Grid
    warnings: list[FindingRecord]
    """They bear on its numbers, and go wherever it is pasted."""


def _flattened(grid: Grid) -> Grid:
    """Only a cell's last line break starts its second line, and the first column has none. Any other is a
    label's or a level's own."""

    def flattened(cells: list[str]) -> list[str]:
        lines = [[cells[0]], *(cell.rsplit("\n", 1) for cell in cells[1:])]
        return ["\n".join(map(one_line, of_cell)) for of_cell in lines]

    return replace(grid, header=flattened(grid.header), rows=list(map(flattened, grid.rows)))


def _with_brackets(cell: str) -> str:
    first, _, second = cell.partition("\n")
    return f"{first} ({second})" if second else first


def _latex_columns(grid: Grid) -> list[str]:
    """Returns each column's type. Where the table would be wider than the page, its longest columns wrap."""
    columns = zip(grid.header, *grid.rows, strict=True)
    lengths = [max(len(line) for cell in cells for line in cell.split("\n")) for cells in columns]
    limit = max(lengths)
    while limit > NARROWEST and sum(min(length, limit) + PADDING for length in lengths) > LETTERS_ACROSS:
        limit -= 1
    wrapped = rf"p{{{limit / LETTERS_ACROSS:.2f}\linewidth}}"
    return [wrapped if length > limit else "r" if place else "l" for place, length in enumerate(lengths)]


def as_latex(part: Grid | str) -> str:
    if isinstance(part, str):
        return rf"{{\footnotesize\noindent {latex_text(part)}\par}}" + "\n"
    columns = _latex_columns(part)

    def set_in(place: int, cell: str) -> str:
        lines = r" \\ ".join(map(latex_text, cell.split("\n")))
        if columns[place].startswith("p"):
            ragged = r"\raggedleft" if place else r"\raggedright"
            return rf"\parbox[t]{{\linewidth}}{{{ragged}\strut {lines}\strut}}"
        return r"\begin{tabular}[t]{@{}r@{}}" + lines + r"\end{tabular}" if "\n" in cell else lines

    def line(cells: list[str]) -> str:
        return " & ".join(starmap(set_in, enumerate(cells))) + r" \\"

    lines = [
        r"\begingroup\small\setlength{\tabcolsep}{4pt}",
        rf"\begin{{longtable}}{{{''.join(columns)}}}",
        r"\hline",
        line(part.header),
        r"\hline",
        r"\endhead",
        *map(line, part.rows),
        r"\hline",
        r"\end{longtable}",
        r"\endgroup",
    ]
    return "\n".join(lines) + "\n"


def as_markdown(part: Grid | str) -> str:
    if isinstance(part, str):
        return f"{markdown_text(part)}\n"
    lines = [
        " | ".join(markdown_text(_with_brackets(cell)) for cell in cells)
        for cells in (part.header, *part.rows)
    ]
    lines.insert(1, " | ".join([":--", *["--:"] * (len(part.header) - 1)]))
    return "".join(f"| {line} |\n" for line in lines)


def _warning(finding: FindingRecord) -> str:
    subject = f"the model “{finding.model}”" if finding.model else "the data"
    return f"Warning on {subject}: {finding.message}"


def _parts(results: DatasetResults, tables: list[PaperTable]) -> Iterator[Grid | str]:
    """Yields each table, and then the paragraphs that stand below it."""
    for grid, warnings in tables:
        yield _flattened(grid)
        yield one_line(f"{results.mark}. {grid.note}" if results.mark else grid.note)
        yield from dict.fromkeys(one_line(_warning(finding)) for finding in warnings)


def _write_tables(
    results: DatasetResults, path: Path, tables: list[PaperTable], in_markdown: list[PaperTable] | None = None
) -> None:
    if tables:
        write_text(path.with_suffix(".tex"), NEEDS + "\n".join(map(as_latex, _parts(results, tables))))
        write_text(
            path.with_suffix(".md"), "\n".join(map(as_markdown, _parts(results, in_markdown or tables)))
        )
        write_word(path.with_suffix(".docx"), _parts(results, tables))


def _model_table(results: DatasetResults, models: list[ShownModel]) -> PaperTable:
    has_scores = results.overview.tables.models.scores != ()
    aspects = [aspect for aspect in ASPECTS if aspect != "scores" or has_scores]
    warnings = [finding for model in models for finding in doubts.warnings_on(results, model.name, *aspects)]
    return PaperTable(model_grid(results, models), sorted(warnings, key=results.audit.findings.index))


def _anova_tables(results: DatasetResults) -> list[PaperTable]:
    return [
        PaperTable(grid, doubts.on_estimates(results, model.name))
        for model in results.featured
        if model.is_fitted and (grid := anova_grid(results, model, results.overview.tables.anova))
    ]


def _answer_tables(results: DatasetResults) -> list[PaperTable]:
    layout = results.overview.tables.answers
    by_name = {asked.question.name: replace(asked, digits=layout.digits) for asked in answered(results)}
    return [PaperTable(by_name[name].grid, by_name[name].findings) for name in layout.rows or by_name]


def write_exports(results: DatasetResults, folder: Path) -> None:
    models = [model for model in results.own_models.values() if model.is_fitted]
    # A printed page holds only a few models across.
    sheets = [models[start : start + MODELS_ACROSS] for start in range(0, max(len(models), 1), MODELS_ACROSS)]
    tables = [_model_table(results, sheet) for sheet in sheets]
    _write_tables(results, folder / "models", tables, [_model_table(results, models)] if sheets[1:] else None)
    for name, describe in {"description": description_grid, "description_by": described_by_grid}.items():
        grid = describe(results, results.overview.tables.description)
        _write_tables(results, folder / name, [PaperTable(grid, [])] if grid else [])
    if follow_up := follow_up_grid(results):
        _write_tables(results, folder / "follow_up", [PaperTable(follow_up, [])])
    _write_tables(results, folder / "anova", _anova_tables(results))
    _write_tables(results, folder / "answers", _answer_tables(results))
    paragraph = one_line(methods(results))
    write_text(folder / "methods.tex", f"{latex_text(paragraph)}\n")
    write_text(folder / "methods.md", f"{markdown_text(paragraph)}\n")
    write_word(folder / "methods.docx", [paragraph])
