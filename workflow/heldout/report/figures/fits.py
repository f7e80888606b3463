"""The data with the fit drawn through it, for models of one or two predictors."""

from typing import Any

import numpy as np

from heldout.report.figures.gallery import BLUE, GREY, ORANGE, PANEL, WIDTH, Gallery, wrapped
from heldout.report.figures.marks import DENSE_ABOVE, grey_rows, positions, set_ticks
from heldout.report.figures.pictures import Picture
from heldout.report.results import DatasetResults
from heldout.report.text.quantities import event
from heldout.store.results import ModelFiles

MOST_RESIDUALS = 250
MOST_MODELS = 6


def _one_predictor(
    results: DatasetResults, column: str, models: list[ModelFiles], index: int, gallery: Gallery
) -> Picture:
    sample = results.sample
    x, levels = positions(sample.frame[column])
    y, classes = positions(sample.frame[results.response])
    if classes:
        y = np.asarray(sample.frame[results.response] == models[0].summary.event, float)
    sheet = gallery.sheet([2.9] * len(models), PANEL if models[1:] else WIDTH)
    training = ~sample.is_test & np.isfinite(x)
    is_dense = (~sample.is_test).sum() > DENSE_ABOVE and not classes
    has_bounds = []
    for axes, model in zip(sheet.panels, models, strict=True):
        curve = model.table("effects")
        rows = grey_rows(axes, x[training], y[training], is_dense)
        at = curve.x_value
        if levels:
            at = [levels.index(level) if level in levels else np.nan for level in curve.x_level]
        bounds = (curve.low, curve.high) if classes else (curve.low_90, curve.high_90)
        has_bounds.append(bounds[0].notna().any())
        if curve.x_level.iloc[0]:
            beside_rows = np.asarray(at) + (0.1 if levels else 0.0)
            axes.vlines(beside_rows, *bounds, color=BLUE, lw=2)
            axes.plot(beside_rows, curve["mean"], "D", color=BLUE)
        else:
            axes.fill_between(at, *bounds, color=BLUE, alpha=0.18, lw=0)
            axes.plot(at, curve["mean"], color=BLUE, lw=1.8)
        # A wild curve leaves the panel rather than flattening the data.
        axes.set_ylim(y.min() - 0.25 * np.ptp(y), y.max() + 0.15 * np.ptp(y))
        set_ticks(axes.xaxis, levels, results.is_time(column))
        response = results.axis_label(results.response)
        if classes:
            response = f"Probability {event(results, str(model.summary.event))}"
        axes.set(
            title=wrapped(
                f"{model.name}: fitted {'probability' if classes else model.summary.centre}", 32, 2
            ),
            xlabel=wrapped(results.axis_label(column), 36),
            ylabel=wrapped(response, 26),
        )
    caption = f"{rows}, with the model's fit in blue."
    if any(has_bounds):
        mark = "bar" if curve.x_level.iloc[0] else "band"
        interval = "95% confidence interval" if classes else "90% prediction interval"
        caption += f" A {mark}{'' if all(has_bounds) else ', where there is one,'} is the {interval}."
    caption += " The rows are a random sample." if results.overview.pairs.sampled else ""
    return gallery.add(f"fit_{index}" if index > 1 else "fit", sheet, caption)


def _plane(results: DatasetResults, model: ModelFiles, gallery: Gallery) -> Picture:
    names = model.summary.predictors
    surface = model.table("surface")
    sample = results.sample
    rows = sample.frame.assign(**{"row number": sample.row})[~sample.is_test]
    predicted = model.predictions("train", ["predicted"]).groupby("row").predicted.first()
    rows = rows.sample(min(len(rows), MOST_RESIDUALS), random_state=0)
    x, y, observed = (rows[name].to_numpy(float) for name in (*names, results.response))
    fitted = predicted[rows["row number"]].to_numpy()
    figure = gallery.figure(3.9)
    axes: Any = figure.add_subplot(projection="3d", computed_zorder=False)
    shape = (surface.x.nunique(), surface.y.nunique())
    mesh = [surface[name].to_numpy().reshape(shape) for name in ("x", "y", "mean")]
    axes.plot_surface(*mesh, color=GREY, alpha=0.4, edgecolor="#555555", lw=0.25, zorder=2, shade=False)
    for chosen, colour, order in ((observed < fitted, ORANGE, 1), (observed >= fitted, BLUE, 3)):
        gaps = np.full(chosen.sum(), np.nan)
        ends = [
            np.column_stack([start[chosen], end[chosen], gaps]).ravel()
            for start, end in ((x, x), (y, y), (fitted, observed))
        ]
        axes.plot(*ends, color=colour, lw=0.5, alpha=0.6, zorder=order)
        axes.plot(x[chosen], y[chosen], observed[chosen], "o", color=colour, ms=2.5, zorder=order)
    for axis, name in zip((axes.xaxis, axes.yaxis, axes.zaxis), (*names, results.response), strict=True):
        axis.set_label_text(wrapped(results.axis_label(name), 26, 2))
        axis.labelpad = 6
        set_ticks(axis, [])
    # Seen from its lowest corner, the surface faces the reader.
    lowest = surface.loc[surface["mean"].idxmin()]
    toward = [np.sign(lowest[name] - surface[name].mean()) or 1 for name in ("y", "x")]
    axes.view_init(20, np.degrees(np.arctan2(toward[0], toward[1])) + 12)
    axes.set_box_aspect(None, zoom=0.85)
    drawn = f"{'a random ' if len(rows) < model.summary.n else ''}{len(rows)} training rows"
    caption = (
        f"The surface that {model.name} fits, with the residuals of {drawn}: blue above it, orange below."
    )
    return gallery.add(f"plane_{model.name}", figure, caption)


def fit_figures(results: DatasetResults, gallery: Gallery) -> list[tuple[list[str], Picture]]:
    """Returns each figure after the names of the models in its panels."""
    models = [model for model in results.featured if model.is_fitted and model.summary.has_one_curve]
    by_column: dict[str, list[ModelFiles]] = {}
    for model in models:
        names = model.summary.predictors
        if len(names) == 1 and len(model.summary.classes) <= 2 and not model.table("effects").empty:
            by_column.setdefault(names[0], []).append(model)
    sheets = [
        (column, group[start : start + MOST_MODELS])
        for column, group in by_column.items()
        for start in range(0, len(group), MOST_MODELS)
    ]
    figures = []
    for index, (column, group) in enumerate(sheets, start=1):
        shown = [index, results.shown_of_data(), *map(results.shown_of_model, group)]
        (picture,) = gallery.pictures(shown, _one_predictor, results, column, group, index)
        figures.append(([model.name for model in group], picture))
    for model in models:
        if model.wrote("surface.csv"):
            shown = [results.shown_of_data(), results.shown_of_model(model)]
            (picture,) = gallery.pictures(shown, _plane, results, model)
            figures.append(([model.name], picture))
    return figures
