"""The table that a journal takes, with the models side by side."""

from typing import NamedTuple

import pandas as pd

from heldout.display import formats
from heldout.display.formats import SPLIT_NAMES, number, rounded
from heldout.display.grid import Grid
from heldout.report.export.escaping import one_line
from heldout.report.results import DatasetResults, ShownModel
from heldout.report.tables.coefficients import rows_of, sign_notes, signs_of, with_reference_rows
from heldout.report.tables.layout import place_of, terms_not_shown
from heldout.report.tables.scores import metric_heading
from heldout.report.text.terms import labelled_term

MOST_TERMS = 200


class RowKey(NamedTuple):
    place: int
    name: str
    """Two coefficients may have one label."""
    label: str


def _estimate(row: pd.Series, as_ratio: bool, signs: str, digits: int | None) -> str:
    names = ("ratio", "ratio_low", "ratio_high") if as_ratio else ("estimate", "low", "high")
    value, low, high = (row[name] for name in names)
    text = rounded(value, digits)
    bounds = f"{rounded(low, digits)} to {rounded(high, digits)}"
    if as_ratio and digits is None:
        text = formats.ratio(value)
        bounds = formats.ratio_interval(value, low, high)
    return text + signs + ("" if pd.isna(low) else f"\n{bounds}")


def _listed(results: DatasetResults, model: ShownModel) -> pd.DataFrame:
    table = model.quoted("coefficients")
    layout = results.overview.tables.models
    terms = [term for term in table.whole_term.unique() if place_of(layout, model, term) is not None]
    table = table[table.whole_term.isin(terms)]
    return table[table.estimate != 0] if model.wording.selected_by else table


def _output(row: pd.Series) -> str:
    """Returns what follows a coefficient's label, where a model has several of that name."""
    if "class" in row:
        return f", for class {row['class']}"
    return f", in the {row['part']} part" if "part" in row else ""


def _term_cells(results: DatasetResults, model: ShownModel) -> dict[RowKey, list[str]]:
    """Returns each estimate and its p-value."""
    layout = results.overview.tables.models
    table = _listed(results, model)
    references = model.summary.quoted_references
    whole_terms = {reference.term: reference.whole_term for reference in references}

    def key(whole_term: str, name: str, output: str = "") -> RowKey:
        label = labelled_term(results, model.shapes.get(whole_term), name) + output
        return RowKey(place_of(layout, model, whole_term) or 0, name, label)

    cells = {}
    for row in with_reference_rows(rows_of(table), references) if len(table) <= MOST_TERMS else ():
        if isinstance(row, str):
            cells[key(whole_terms[row], row)] = ["reference", ""]
            continue
        is_slope = row.whole_term in model.shapes
        as_ratio = bool(model.summary.meaning.ratio_name and (is_slope or model.traits.intercepts_are_ratios))
        estimate = _estimate(row, as_ratio, signs_of(results, model, row), layout.digits)
        suffix = _output(row) + " (not a ratio)" * bool(model.summary.meaning.ratio_name and not as_ratio)
        cells[key(row.whole_term, row.term, suffix)] = [estimate, formats.p_value(row.p_value)]
    return cells


def _fact_cells(results: DatasetResults, model: ShownModel) -> dict[RowKey, list[str]]:
    summary = model.summary
    split = results.quoted_split
    facts = {
        "Model": model.wording.regression,
        "Standard errors": model.wording.errors,
        "Rows fitted": f"{summary.quoted_fit.n or summary.n_total:,} of {summary.n_total:,}",
    }
    own_scores = model.traits.own_scores
    usual = ["aic", own_scores.loss] if own_scores else ["aic", results.plain_metric, "log_loss"]
    chosen = results.overview.tables.models.scores
    scores = {}
    for metric in usual if chosen is None else chosen:
        if metric == "aic":
            scores["AIC, training rows"] = number(summary.aic, 5)
        elif metric in formats.METRICS:
            row = results.score(model.name, split, metric)
            heading = f"{metric_heading(results, metric)}, {SPLIT_NAMES[split]} rows"
            scores[heading] = formats.score(row.value, metric) if row else formats.NOTHING
    return {
        RowKey(place, "", label): [one_line(text), ""]
        for place, block in enumerate([model.wording.paper_rows, facts, scores])
        for label, text in block.items()
    }


def _note(results: DatasetResults, models: list[ShownModel], rows: list[list[str]]) -> str:
    notes = [f"The response is {results.axis_label(results.response)}."]
    for first in models[:1]:
        event = first.summary.event
        notes.append(f"The event is that it is “{event}”." if event else first.wording.paper_classes_note)
    notes.append("An estimate is for one unit of a number, or for a level against its reference.")
    has_ratios = any(
        model.summary.meaning.ratio_name and model.traits.intercepts_are_ratios for model in models
    )
    if has_ratios and any(row[0].startswith("Intercept") for row in rows):
        notes.append(
            "In a column of ratios, the intercept is not a ratio, but the baseline that the ratios multiply."
        )
    notes += sign_notes(cell for row in rows for cell in row[1:])
    for model in models:
        notes += [terms_not_shown(results, results.overview.tables.models, model), *model.wording.paper_notes]
        if len(_listed(results, model)) > MOST_TERMS:
            notes.append(f"The coefficients of “{model.name}” are too many to list; see coefficients.csv.")
    return " ".join(filter(None, dict.fromkeys(notes)))


def model_grid(results: DatasetResults, models: list[ShownModel]) -> Grid:
    header = ["Term"]
    rows = []
    for model in models:
        interval = "\n95% CI" if model.traits.has_standard_errors else ""
        header += [f"{model.name}: {model.summary.meaning.ratio_name or 'coefficient'}{interval}", "p"]
    for cells_of in (_term_cells, _fact_cells):
        columns = [cells_of(results, model) for model in models]
        keys = dict.fromkeys(key for column in columns for key in column)
        for key in sorted(keys, key=lambda key: (key.place, key.name != "Intercept")):
            rows.append([key.label, *(cell for column in columns for cell in column.get(key, ["", ""]))])
    return Grid(header, rows, _note(results, models, rows))
