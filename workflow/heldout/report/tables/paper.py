"""The tables that a journal takes: the models side by side, and the data described by a column."""

import pandas as pd

from heldout.display import formats
from heldout.display.formats import number
from heldout.display.grid import Grid
from heldout.report import noise
from heldout.report.export.escaping import one_line
from heldout.report.results import SPLIT_NAMES, DatasetResults
from heldout.report.tables.coefficients import RowMarks, output_label, variance_grid, with_reference_rows
from heldout.report.tables.scores import metric_heading
from heldout.report.text.verdict import errors_name
from heldout.store.results import ModelFiles, read_result
from heldout.store.summary import TermShape

MOST_TERMS = 200


def _labelled_part(results: DatasetResults, shape: TermShape, part: str) -> str:
    for column in shape.columns:
        if part == column:
            return results.axis_label(column)
        if part.startswith(f"{column}[") and part.endswith("]"):
            return f"{results.label(column)}: {part[len(column) + 1 : -1]}"
    return part


def labelled_term(results: DatasetResults, shape: TermShape | None, term: str) -> str:
    """Under the columns' labels. An expression stays as it was written."""
    if shape is None:
        return term
    parts = term.split(":")
    # A level may hold a colon of its own.
    if shape.kind != "interaction" or len(parts) != shape.term.count(":") + 1:
        parts = [term]
    return " × ".join(_labelled_part(results, shape, part) for part in parts)


def _estimate(row: pd.Series, as_ratio: bool, signs: str) -> str:
    if as_ratio:
        value, bounds = (
            formats.ratio(row.ratio),
            formats.ratio_interval(row.ratio, row.ratio_low, row.ratio_high),
        )
    else:
        value, bounds = number(row.estimate), formats.interval(row.low, row.high)
    return value + signs if pd.isna(row.low) else f"{value}{signs}\n{bounds}"


def _listed(model: ModelFiles) -> pd.DataFrame:
    table = model.quoted("coefficients")
    return table[table.estimate != 0] if model.summary.lasso else table


def _term_cells(results: DatasetResults, model: ModelFiles) -> dict[tuple[str, str], list[str]]:
    """The estimate and its p-value, by the coefficient's name and its label."""
    summary, table, marks = model.summary, _listed(model), RowMarks(results, model)
    as_ratio, cells = bool(summary.meaning.ratio_name), {}
    shapes = {one.term: marks.shapes[one.whole_term] for one in summary.quoted_references}
    for row in with_reference_rows(table, summary.quoted_references) if len(table) <= MOST_TERMS else ():
        if isinstance(row, str):
            cells[row, labelled_term(results, shapes[row], row)] = ["reference", ""]
            continue
        label = labelled_term(results, marks.shapes.get(row.whole_term), row.term)
        label += output_label(row)
        is_threshold = summary.meaning.is_ordered and row.whole_term not in marks.shapes
        cells[row.term, label] = [
            _estimate(row, as_ratio and not is_threshold, marks.of(row)),
            formats.p_value(row.p_value),
        ]
    return cells


def _fact_cells(results: DatasetResults, model: ModelFiles) -> dict[tuple[str, str], list[str]]:
    summary, split = model.summary, results.held_out or "train"
    facts = {
        "Family": f"{summary.family}, {summary.centre}"
        if summary.quantile
        else f"{summary.family_name}, {summary.link} link",
        "Standard errors": "none (penalised)" if summary.is_penalised else errors_name(summary),
        "Rows fitted": f"{summary.n_total if summary.has_final_fit else summary.n:,} of {summary.n_total:,}",
        "AIC on the training rows": number(summary.aic, 5),
    }
    if variances := variance_grid(model):
        for grouping, term, _, deviation, _ in variances.rows:
            facts[", ".join(filter(None, ["Std. deviation", grouping.rpartition("\n")[0], term]))] = deviation
    for metric in ("pinball",) if summary.quantile else (results.plain_metric, "log_loss"):
        row = results.score(model.name, split, metric)
        facts[f"{metric_heading(results, metric)}, {SPLIT_NAMES[split]}"] = (
            formats.score(row.value, metric) if row else formats.NOTHING
        )
    return {("", name): [one_line(fact), ""] for name, fact in facts.items()}


def _note(results: DatasetResults, models: list[ModelFiles], rows: list[list[str]]) -> str:
    notes = [f"Response: {results.axis_label(results.response)}."]
    for summary in (model.summary for model in models[:1]):
        if summary.event:
            notes.append(f"The event is “{summary.event}”.")
        elif summary.meaning.is_ordered:
            notes.append("Odds ratios are of a higher class. The thresholds are log odds.")
        elif summary.classes and not summary.ridge:
            notes.append(f"Each class is set against “{summary.classes[0]}”.")
    if any(model.summary.meaning.ratio_name for model in models):
        notes.append("Among ratios, the intercept is the odds or the mean at the reference, and no ratio.")
    cells = "".join(cell for row in rows for cell in row[1:])
    notes += [f"{sign} {text}" for sign, text in RowMarks.TEXTS.items() if sign in cells]
    for model in models:
        if model.summary.zero:
            notes.append(
                f"In {model.name}, the count part has rate ratios, and the zero part odds ratios of an "
                "excess zero."
            )
        if model.summary.lasso:
            notes.append(f"Of {model.name}, only the columns that the lasso kept are listed.")
        if len(_listed(model)) > MOST_TERMS:
            notes.append(f"The coefficients of {model.name} are too many to list; see coefficients.csv.")
        checks = [
            one.check
            for one in results.audit.findings
            if one.is_raised
            and one.model in (None, model.name)
            and {"coefficients", "intervals"} & set(one.undermines)
        ]
        if checks:
            notes.append(f"The audit has warnings on {model.name} ({', '.join(dict.fromkeys(checks))}).")
    return " ".join(notes)


def model_grid(results: DatasetResults, models: list[ModelFiles]) -> Grid:
    header, rows = ["Term"], []
    for model in models:
        header += [f"{model.name}: {model.summary.meaning.ratio_name or 'estimate'}\n95% interval", "p"]
    for cells_of in (_term_cells, _fact_cells):
        columns = [cells_of(results, model) for model in models]
        for key in dict.fromkeys(key for column in columns for key in column):
            rows.append([key[1], *(cell for column in columns for cell in column.get(key, ["", ""]))])
    return Grid(header, rows, _note(results, models, rows))


def described_by_grid(results: DatasetResults) -> Grid | None:
    if (by := results.overview.described_by) is None:
        return None
    table = noise.in_description(read_result(results.folder / "description_by.csv"))
    sizes = (table.n + table.missing).groupby(table.by, sort=False).max()
    rows = []
    for (column, level), part in table.groupby(["column", "level"], sort=False):
        if level:
            rows.append(
                [
                    f"{results.label(column)}: {level}",
                    *(f"{one.n:,} ({one.share:.1%})" for one in part.itertuples()),
                ]
            )
        elif part["mean"].notna().any():
            rows.append(
                [
                    results.axis_label(column),
                    *(
                        f"{formats.measure(one.mean, one.min, one.max)} ({number(one.sd)})"
                        for one in part.itertuples()
                    ),
                ]
            )
        if not level and part.missing.any():
            rows.append([f"{results.label(column)}: missing", *(f"{count:,.0f}" for count in part.missing)])
    header = [
        "",
        *(
            f"{f'{results.label(by)}: {level}' if level else 'All'}\nn = {size:,.0f}"
            for level, size in sizes.items()
        ),
    ]
    return Grid(
        header, rows, "Numbers: mean (standard deviation). Levels: rows (share). All clean rows are counted."
    )
