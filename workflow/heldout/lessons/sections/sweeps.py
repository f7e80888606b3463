"""A sweep: its members' curves and coefficients, and their loss against the swept value."""

import re

from heldout.display.formats import NOTHING, SPLIT_NAMES, number
from heldout.display.grid import Grid
from heldout.lessons.sections.members import LossParts, Sweep, decompositions
from heldout.lessons.sections.shared import SUPERSCRIPTS, loss_label, main_loss, section, short
from heldout.lessons.sections.sweep_figures import bias_variance_figure, curve_figure, loss_figure
from heldout.lessons.truth.records import Truth
from heldout.report.figures.gallery import Gallery
from heldout.report.pages.render import Section
from heldout.report.results import DatasetResults
from heldout.report.tables.coefficients import term_label
from heldout.report.tables.scores import score_cell

MOST_TERMS = 16
RAW_POWER = re.compile(r"poly\((\w+), *\d+, *raw *= *true\)\[(\d+)\]", re.IGNORECASE)


def _shared_name(term: str, sweep: Sweep, value: float) -> str:
    """The same power has another name in each member, and should have one row."""
    term = RAW_POWER.sub(
        lambda found: found[1] + ("" if found[2] == "1" else found[2].translate(SUPERSCRIPTS)), term
    )
    alone = rf"(?<![\w.\[]){re.escape(str(value))}(?![\w.\]])"
    return term if sweep.key == "ridge" else re.sub(alone, lambda _: sweep.key, term)


def coefficient_grid(sweep: Sweep) -> Grid | None:
    columns = [
        {_shared_name(term_label(row), sweep, value): row.estimate for _, row in table.iterrows()}
        for value, model in sweep.chosen.items()
        if len(table := model.table("coefficients")) <= MOST_TERMS
    ]
    if len(columns) < len(sweep.chosen):
        return None
    terms = dict.fromkeys(term for column in columns for term in column)
    rows = [[term, *(number(column[term]) if term in column else "" for column in columns)] for term in terms]
    # A column of text has a least width, which on a phone would push the last member out of sight.
    return Grid(["Term", *map(sweep.title, sweep.chosen)], rows, text_columns=())


def _loss_grid(results: DatasetResults, sweep: Sweep, parts: dict[float, LossParts]) -> Grid:
    splits = ["train", *filter(None, [results.held_out])]
    names = {"bias2": "Squared bias", "variance": "Variance", "sum": "Expected test loss"} if parts else {}
    header = [sweep.symbol, *(SPLIT_NAMES[split].capitalize() for split in splits), *names.values()]
    rows = []
    for value, model in sweep.members.items():
        own = [number(getattr(parts[value], key)) if value in parts else NOTHING for key in names]
        if value in parts and (error := parts[value].std_error):
            own[-1] += f"\n±{number(error, 2)}"
        scores = [score_cell(results, model.name, split, main_loss(results)) for split in splits]
        rows.append([short(value), *scores, *own])
    return Grid(header, rows, f"{loss_label(results)}.", text_columns=())


def sweep_section(results: DatasetResults, sweep: Sweep, truth: Truth | None, gallery: Gallery) -> Section:
    metric, parts = main_loss(results), decompositions(sweep, truth)
    losses = sweep.losses(results, results.held_out, metric)
    ranked = sorted(losses, key=losses.__getitem__)
    return section(
        f"sweep-{sweep.name}",
        f"Varying {'the penalty' if sweep.key == 'ridge' else sweep.key}"
        + (f" ({sweep.name})" if sweep.name != sweep.key else ""),
        "sweep",
        sweep=sweep,
        description=next(about.description for about in results.overview.models if about.group == sweep.name),
        metric=metric,
        split=SPLIT_NAMES[results.quoted_split],
        losses=losses,
        ranked=ranked,
        page_best=results.best if results.overview.best_by == "log_loss" != metric else None,
        curves=curve_figure(results, sweep, truth, gallery),
        coefficients=coefficient_grid(sweep),
        loss_figure=loss_figure(results, sweep, gallery),
        components=parts,
        least=min(parts, key=lambda value: parts[value].sum, default=None),
        parts_figure=bias_variance_figure(results, sweep, parts, gallery) if parts else None,
        table=_loss_grid(results, sweep, parts),
        truth=truth,
    )
