"""The table that a journal takes, with the models side by side."""

import pandas as pd

from heldout.display import formats
from heldout.display.formats import SPLIT_NAMES, number
from heldout.display.grid import Grid
from heldout.report import doubts
from heldout.report.export.escaping import one_line
from heldout.report.results import DatasetResults, ShownModel
from heldout.report.tables.coefficients import output_label, sign_notes, signs_of, with_reference_rows
from heldout.report.tables.scores import metric_heading
from heldout.report.text.terms import labelled_term

MOST_TERMS = 200


def _estimate(row: pd.Series, as_ratio: bool, signs: str) -> str:
    value = (formats.ratio(row.ratio) if as_ratio else number(row.estimate)) + signs
    if pd.isna(row.low):
        return value
    if as_ratio:
        return f"{value}\n{formats.ratio_interval(row.ratio, row.ratio_low, row.ratio_high)}"
    return f"{value}\n{formats.interval(row.low, row.high)}"


def _listed(model: ShownModel) -> pd.DataFrame:
    table = model.quoted("coefficients")
    return table[table.estimate != 0] if model.wording.selected_by else table


def _term_cells(results: DatasetResults, model: ShownModel) -> dict[tuple[str, str], list[str]]:
    """Returns each estimate and its p-value, by the coefficient's name and its label."""
    table = _listed(model)
    references = model.summary.quoted_references
    shapes = {reference.term: model.shapes[reference.whole_term] for reference in references}
    cells = {}
    for row in with_reference_rows(table, references) if len(table) <= MOST_TERMS else ():
        if isinstance(row, str):
            cells[row, labelled_term(results, shapes[row], row)] = ["reference", ""]
            continue
        shape = model.shapes.get(row.whole_term)
        label = labelled_term(results, shape, row.term) + output_label(row)
        as_ratio = bool(model.summary.meaning.ratio_name and (shape or model.traits.intercepts_are_ratios))
        estimate = _estimate(row, as_ratio, signs_of(results, model, row))
        cells[row.term, label] = [estimate, formats.p_value(row.p_value)]
    return cells


def _fact_cells(results: DatasetResults, model: ShownModel) -> dict[tuple[str, str], list[str]]:
    summary = model.summary
    split = results.quoted_split
    facts = {
        "Family": model.wording.family,
        "Standard errors": model.wording.errors,
        "Rows fitted": f"{summary.n_total if summary.has_final_fit else summary.n:,} of {summary.n_total:,}",
        "AIC on the training rows": number(summary.aic, 5),
        **model.wording.paper_rows,
    }
    own_scores = model.traits.own_scores
    for metric in [own_scores.loss] if own_scores else [results.plain_metric, "log_loss"]:
        row = results.score(model.name, split, metric)
        heading = f"{metric_heading(results, metric)}, {SPLIT_NAMES[split]}"
        facts[heading] = formats.score(row.value, metric) if row else formats.NOTHING
    return {("", name): [one_line(fact), ""] for name, fact in facts.items()}


def _note(results: DatasetResults, models: list[ShownModel], rows: list[list[str]]) -> str:
    notes = [f"Response: {results.axis_label(results.response)}."]
    for first in models[:1]:
        event = first.summary.event
        notes.append(f"The event is “{event}”." if event else first.wording.paper_classes_note)
    if any(model.summary.meaning.ratio_name for model in models):
        notes.append("Among ratios, the intercept is the odds or the mean at the reference, and no ratio.")
    notes += sign_notes(cell for row in rows for cell in row[1:])
    for model in models:
        notes += model.wording.paper_notes
        if len(_listed(model)) > MOST_TERMS:
            notes.append(f"The coefficients of {model.name} are too many to list; see coefficients.csv.")
        if checks := doubts.checks_of(doubts.on_estimates(results, model.name)):
            notes.append(f"The audit has warnings on {model.name} ({', '.join(checks)}).")
    return " ".join(filter(None, notes))


def model_grid(results: DatasetResults, models: list[ShownModel]) -> Grid:
    header = ["Term"]
    rows = []
    for model in models:
        header += [f"{model.name}: {model.summary.meaning.ratio_name or 'estimate'}\n95% interval", "p"]
    for cells_of in (_term_cells, _fact_cells):
        columns = [cells_of(results, model) for model in models]
        for key in dict.fromkeys(key for column in columns for key in column):
            rows.append([key[1], *(cell for column in columns for cell in column.get(key, ["", ""]))])
    return Grid(header, rows, _note(results, models, rows))
