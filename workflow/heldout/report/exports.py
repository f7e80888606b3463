"""tables/: the models side by side, and the data described, as LaTeX and Markdown."""

import re
import unicodedata
from pathlib import Path

import pandas as pd

from heldout.report import formats
from heldout.report.formats import number
from heldout.report.results import SPLIT_NAMES, DatasetResults
from heldout.report.tables import (
    Grid,
    RowMarks,
    description_grid,
    metric_heading,
    term_label,
    with_reference_rows,
)
from heldout.report.wording import errors_name
from heldout.store.files import write_text
from heldout.store.results import ModelFiles

MOST_TERMS, MODELS_ACROSS = 200, 4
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
    **{"†": r"\dag{}", "‡": r"\ddag{}"},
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
    def line(cells: list[str]) -> str:
        return " & ".join(latex_text(_one_line(cell)) for cell in cells) + r" \\"

    lines = [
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
        rf"{{\footnotesize\noindent {latex_text(grid.note)}\par}}",
    ]
    return "\n".join(lines) + "\n"


def as_markdown(grid: Grid) -> str:
    lines = [
        " | ".join(markdown_text(_one_line(cell)) for cell in cells) for cells in (grid.header, *grid.rows)
    ]
    lines.insert(1, " | ".join([":--", *["--:"] * (len(grid.header) - 1)]))
    return "".join(f"| {line} |\n" for line in lines) + f"\n{markdown_text(grid.note)}\n"


def _cells(results: DatasetResults, model: ModelFiles) -> tuple[dict[str, str], dict[str, str]]:
    """By term, and by the name of each line below the terms."""
    summary = model.summary
    table, terms = model.table("final_coefficients" if summary.has_final_fit else "coefficients"), {}
    fitted = summary.final_fit if summary.final_fit and summary.has_final_fit else summary
    marks = RowMarks(results, model)
    for row in with_reference_rows(table, fitted.references) if len(table) <= MOST_TERMS else ():
        if isinstance(row, str):
            terms[row] = "reference"
        else:
            terms[term_label(row)] = (
                number(row.estimate, 4)
                + marks.of(row)
                + ("" if pd.isna(row.std_error) else f"\n{number(row.std_error)}")
            )
    below = {
        "Family": str(summary.family) + (f", event {summary.event}" if summary.event else ""),
        "Standard errors": "none (ridge)" if summary.ridge else errors_name(summary),
        "Rows fitted": f"{fitted.n:,} of {summary.n_total:,}",
        "AIC on the training rows": number(summary.aic, 5),
    }
    split = results.held_out or "train"
    for metric in (results.plain_metric, "log_loss"):
        row = results.score(model.name, split, metric)
        below[f"{metric_heading(results, metric)}, {SPLIT_NAMES[split]}"] = (
            formats.score(row.value, metric) if row else formats.NOTHING
        )
    return terms, below


def model_grid(results: DatasetResults, models: list[ModelFiles]) -> Grid:
    columns = [_cells(results, model) for model in models]
    rows = []
    for part in (0, 1):
        names = dict.fromkeys(name for column in columns for name in column[part])
        rows += [[name, *(column[part].get(name, "") for column in columns)] for name in names]
    note = (
        f"Response: {results.axis_label(results.response)}. Estimates on the scale of each family's link, "
        "with standard errors in brackets."
    )
    used = {cell for row in rows for cell in row[1:]}
    note += "".join(
        f" {sign} {text}" for sign, text in RowMarks.TEXTS.items() if any(sign in cell for cell in used)
    )
    if too_long := [model.name for model, (terms, _) in zip(models, columns, strict=True) if not terms]:
        note += f" The coefficients of {', '.join(too_long)} are too many to list; see coefficients.csv."
    return Grid(["Term", *(model.name for model in models)], rows, note)


def write_exports(results: DatasetResults, folder: Path) -> None:
    def marked(grid: Grid) -> Grid:
        return Grid(grid.header, grid.rows, f"{results.mark}. {grid.note}" if results.mark else grid.note)

    models = [
        model for name, model in results.models.items() if model.is_fitted and results.baseline_of(name)
    ]
    # A printed page holds only a few models across.
    sheets = [models[start : start + MODELS_ACROSS] for start in range(0, max(len(models), 1), MODELS_ACROSS)]
    description = marked(description_grid(results))
    needs = "% Needs \\usepackage{longtable} and \\usepackage[T1]{fontenc}.\n"
    write_text(
        folder / "models.tex",
        needs + "\n".join(as_latex(marked(model_grid(results, sheet))) for sheet in sheets),
    )
    write_text(folder / "models.md", as_markdown(marked(model_grid(results, models))))
    write_text(folder / "description.tex", needs + as_latex(description))
    write_text(folder / "description.md", as_markdown(description))
