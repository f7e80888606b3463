"""A straight line in words, and what the choice of loss does to it."""

from typing import Any

import numpy as np

from heldout.display.formats import SPLIT_NAMES, number
from heldout.display.grid import Grid
from heldout.lessons.sections.shared import named_lines, section
from heldout.report.figures.gallery import BLUE, ORANGE, WIDTH, Gallery
from heldout.report.figures.marks import DENSE_ABOVE, GREYS, density, dots
from heldout.report.figures.pictures import Picture
from heldout.report.figures.sheet import legend_above
from heldout.report.pages.render import Section
from heldout.report.results import DatasetResults, ShownModel
from heldout.report.tables.scores import metric_heading, score_cell
from heldout.report.text.quantities import CURRENCY_SIGNS


def _is_line(results: DatasetResults, model: ShownModel) -> bool:
    summary = model.summary
    if not model.is_fitted or not summary.meaning.loss or summary.is_penalised or "weights" in summary.roles:
        return False
    return (
        [term.kind for term in summary.terms] == ["column"]
        and summary.columns == 2
        and not results.is_time(summary.predictors[0])
        and bool(model.table("coefficients").estimate.notna().all())
    )


def _amount(value: float, unit: str, digits: int = 4) -> str:
    if unit in CURRENCY_SIGNS:
        return f"{'−' if value < 0 else ''}{unit}{number(abs(value), max(digits, 5))}"
    return f"{number(value, digits)} {unit}".strip()


def _grid(results: DatasetResults, pair: list[ShownModel]) -> Grid:
    splits = ["train", *filter(None, [results.held_out])]
    estimates = np.array([model.table("coefficients").estimate for model in pair]).T
    rows = [
        [name, *(number(one, 5) for one in both)]
        for name, both in zip(("Intercept", "Slope"), estimates, strict=True)
    ]
    for split in splits:
        for metric in ("rmse", "mae"):
            cells = [score_cell(results, model.name, split, metric) for model in pair]
            rows.append([f"{metric_heading(results, metric)}\n{SPLIT_NAMES[split]}", *cells])
    fitted = [model.predictions("train", ["observed", "predicted"]) for model in pair]
    rows.append(
        ["Training rows above the line", *(f"{(one.observed > one.predicted).mean():.1%}" for one in fitted)]
    )
    return Grid(
        ["", *(f"{str(one.summary.meaning.loss).capitalize()} loss\n{one.name}" for one in pair)], rows
    )


def _figure(results: DatasetResults, column: str, pair: list[ShownModel], gallery: Gallery) -> Picture:
    sheet, sample = gallery.sheet([3.2], WIDTH), results.sample
    axes = sheet.panels[0]
    x, y = (sample.frame[name][~sample.is_test].to_numpy(float) for name in (column, results.response))
    known = np.isfinite(x)
    if known.sum() > DENSE_ABOVE:
        density(axes, x[known], y[known], 50, GREYS)
    else:
        dots(axes, x, y, "#444444")
    for model, colour, style in zip(pair, (BLUE, ORANGE), ("-", "--"), strict=True):
        curve = model.table("effects")
        axes.plot(
            curve.x_value, curve["mean"], style, color=colour, label=f"{model.summary.meaning.loss} loss"
        )
    axes.set(xlabel=results.axis_label(column), ylabel=results.axis_label(results.response))
    legend_above(axes, named_lines(axes), 50)
    shading = ", darker where they are many" if known.sum() > DENSE_ABOVE else ""
    caption = f"The training rows{shading}, with the line that each loss prefers."
    return gallery.add("two_losses", sheet, caption)


def _departures(results: DatasetResults, column: str, line: ShownModel) -> list[dict[str, Any]]:
    """Polynomials and splines in the same predictor that stray far from the line, and where they do."""
    intercept, slope = line.table("coefficients").estimate
    sample, found = results.sample, []
    x, y = (sample.frame[name][~sample.is_test] for name in (column, results.response))
    for model in results.featured:
        if model.is_fitted and [(one.kind, one.columns) for one in model.summary.terms] == [
            ("curve", [column])
        ]:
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


def line_section(results: DatasetResults, gallery: Gallery) -> Section | None:
    lines = [model for model in results.featured if _is_line(results, model)]
    for line in (model for model in lines if model.summary.meaning.loss == "squared"):
        (column,) = line.summary.predictors
        rivals = [
            one
            for one in lines
            if one.summary.predictors == [column] and one.summary.meaning.loss == "absolute"
        ]
        intercept, slope = line.table("coefficients").estimate
        x, unit = line.table("effects").x_value, results.unit(results.response)
        # A rate plus a fixed part is a fair reading only of an amount that grows with a size.
        is_rate = bool(unit and results.unit(column)) and min(intercept, slope, x.min()) >= 0
        if not (is_rate or rivals):
            continue
        pair = [line, *rivals[:1]]
        return section(
            "line",
            "Reading the line",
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
