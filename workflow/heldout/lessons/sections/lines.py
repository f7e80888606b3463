"""A straight line in words, and what the choice of loss does to it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from heldout.display.formats import CURRENCY_SIGNS, SPLIT_NAMES, number, with_unit
from heldout.display.grid import Grid
from heldout.lessons.sections.shared import section
from heldout.report.figures.gallery import BLUE, ORANGE, Gallery
from heldout.report.figures.marks import DENSE_ABOVE, grey_rows
from heldout.report.figures.pictures import Picture
from heldout.report.figures.sheet import legend_of_lines
from heldout.report.pages.render import Section
from heldout.report.results import DatasetResults, ShownModel
from heldout.report.tables.scores import metric_heading, score_cell


def _is_line(results: DatasetResults, model: ShownModel) -> bool:
    summary = model.summary
    if not model.is_fitted or not summary.meaning.loss or summary.is_penalised or "weights" in summary.roles:
        return False
    return (
        [term.kind for term in summary.terms] == ["column"]
        and summary.columns == 2
        and summary.has_one_curve
        and model.traits.competes
        and not results.is_time(summary.predictors[0])
        and bool(model.table("coefficients").estimate.notna().all())
    )


def _amount(value: float, unit: str) -> str:
    if unit in CURRENCY_SIGNS:
        return with_unit(number(value, 5), unit)
    return f"{number(value, 4)} {unit}".strip()


def _grid(results: DatasetResults, pair: list[ShownModel]) -> Grid:
    splits = ["train", *filter(None, [results.held_out])]
    estimates = np.array([model.table("coefficients").estimate for model in pair]).T
    rows = [
        [name, *(number(value, 5) for value in both)]
        for name, both in zip(("Intercept", "Slope"), estimates, strict=True)
    ]
    for split in splits:
        for metric in ("rmse", "mae"):
            cells = [score_cell(results, model.name, split, metric) for model in pair]
            rows.append([f"{metric_heading(results, metric)}\n{SPLIT_NAMES[split]}", *cells])
    fitted = [model.predictions("train", ["observed", "predicted"]) for model in pair]
    shares = [f"{(fit.observed > fit.predicted).mean():.1%}" for fit in fitted]
    headings = [f"{str(model.summary.meaning.loss).capitalize()} loss\n{model.name}" for model in pair]
    return Grid(["", *headings], [*rows, ["Training rows above the line", *shares]])


def _figure(results: DatasetResults, column: str, pair: list[ShownModel], gallery: Gallery) -> Picture:
    sheet, axes = gallery.panel(3.2)
    training = results.sample.frame[~results.sample.is_test].dropna(subset=column)
    x, y = (training[name].to_numpy(float) for name in (column, results.response))
    rows = grey_rows(axes, x, y, len(x) > DENSE_ABOVE)
    for model, colour, style in zip(pair, (BLUE, ORANGE), ("-", "--"), strict=True):
        curve = model.table("effects")
        label = f"{model.summary.meaning.loss} loss"
        axes.plot(curve.x_value, curve["mean"], style, color=colour, label=label)
    axes.set(xlabel=results.axis_label(column), ylabel=results.axis_label(results.response))
    legend_of_lines(axes, "Line fitted by minimising")
    return gallery.add("two_losses", sheet, f"{rows}, with the line that minimises each loss.")


def _departures(results: DatasetResults, column: str, line: ShownModel) -> list[dict[str, Any]]:
    """Returns the curves in the same predictor that stray far from the line, and where they do."""
    intercept, slope = line.table("coefficients").estimate
    sample, found = results.sample, []
    x, y = (sample.frame[name][~sample.is_test] for name in (column, results.response))
    for model in results.featured:
        terms = [(term.kind, term.columns) for term in model.summary.terms]
        if model.is_fitted and terms == [("curve", [column])]:
            curve = model.table("effects")
            gaps = (curve["mean"] - intercept - slope * curve.x_value).abs()
            if gaps.max() > (y.max() - y.min()) / 2:
                worst = curve.loc[gaps.idxmax()]
                beyond = int(min((x >= worst.x_value).sum(), (x <= worst.x_value).sum()))
                heights = {"curve": worst["mean"], "line": intercept + slope * worst.x_value}
                found.append(
                    {"name": model.name, "x": worst.x_value, "beyond": beyond, "rows": len(x), **heights}
                )
    return found


def _least_squares_lines(results: DatasetResults) -> Iterator[tuple[ShownModel, list[ShownModel]]]:
    """Yields each least-squares line, with the fits of the same line under absolute loss."""
    lines = [model for model in results.featured if _is_line(results, model)]
    for line in (model for model in lines if model.summary.meaning.loss == "squared"):
        alike = [model for model in lines if model.summary.predictors == line.summary.predictors]
        yield line, [model for model in alike if model.summary.meaning.loss == "absolute"]


def compares_losses(results: DatasetResults) -> bool:
    return any(rivals for _, rivals in _least_squares_lines(results))


def line_section(results: DatasetResults, gallery: Gallery) -> Section | None:
    for line, rivals in _least_squares_lines(results):
        (column,) = line.summary.predictors
        intercept, slope = line.table("coefficients").estimate
        x, unit = line.table("effects").x_value, results.unit(results.response)
        # A rate plus a fixed part is a fair reading only of an amount that grows with a size.
        is_rate = bool(unit and results.unit(column)) and min(intercept, slope, x.min()) >= 0
        if not (is_rate or rivals):
            continue
        pair = [line, *rivals[:1]]
        return section(
            "line",
            "Interpreting the fitted line",
            "line",
            results=results,
            line=line,
            column=column,
            is_rate=is_rate,
            intercept=intercept,
            slope=slope,
            final=list(line.table("final_coefficients").estimate) if line.summary.has_final_fit else None,
            smallest=x.min(),
            amount=lambda value, unit=unit: _amount(value, unit),
            table=_grid(results, pair) if rivals else None,
            figure=_figure(results, column, pair, gallery) if rivals else None,
            departures=_departures(results, column, line),
        )
    return None
