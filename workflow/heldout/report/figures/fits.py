"""The data with the fit drawn through it, for models of one or two predictors."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from heldout.report.figures.gallery import BLUE, GREY, ORANGE, PANEL, WIDTH, Gallery, wrapped
from heldout.report.figures.marks import DENSE_ABOVE, GREYS, density, dots, positions, set_ticks
from heldout.report.figures.pictures import Picture
from heldout.report.results import DatasetResults
from heldout.report.text.quantities import event
from heldout.store.results import ModelFiles

MOST_RESIDUALS = 250
MOST_MODELS = 6


def _one_predictor(
    results: DatasetResults, column: str, models: list[ModelFiles], gallery: Gallery, index: int
) -> Picture:
    sample = results.sample
    (x, levels), (y, classes) = positions(sample.frame[column]), positions(sample.frame[results.response])
    if classes:
        y = np.asarray(sample.frame[results.response] == models[0].summary.event, float)
    sheet = gallery.sheet([2.9] * len(models), PANEL if models[1:] else WIDTH)
    training, is_dense = (
        ~sample.is_test & np.isfinite(x),
        (~sample.is_test).sum() > DENSE_ABOVE and not classes,
    )
    for axes, model in zip(sheet.panels, models, strict=True):
        curve = model.table("effects")
        if is_dense:
            density(axes, x[training], y[training], 50, GREYS)
        else:
            dots(axes, x[training], y[training], "#444444")
        at = (
            [levels.index(one) if one in levels else np.nan for one in curve.x_level]
            if levels
            else curve.x_value
        )
        bounds = (curve.low, curve.high) if classes else (curve.low_90, curve.high_90)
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
        response = (
            f"Probability {event(results, str(model.summary.event))}"
            if classes
            else results.axis_label(results.response)
        )
        axes.set(
            title=wrapped(f"{model.name} ({model.summary.family})", 32, 2),
            xlabel=wrapped(results.axis_label(column), 36),
            ylabel=wrapped(response, 26),
        )
    band = (
        "its 95% confidence band" if classes else "the band in which it expects 90% of the rows at each value"
    )
    caption = (
        f"The training rows{', darker where they are many' if is_dense else ''}, with each model's "
        f"{' or '.join(dict.fromkeys(model.summary.centre for model in models))} and {band}."
    )
    return gallery.add(
        "fit" + (f"_{index}" if index > 1 else ""),
        sheet,
        f"{caption} The rows are a random sample." if results.overview.pairs.sampled else caption,
    )


def _plane(results: DatasetResults, model: ModelFiles, gallery: Gallery) -> Picture:
    names, surface, sample = model.summary.predictors, model.table("surface"), results.sample
    rows = sample.frame.assign(**{"row number": sample.row})[~sample.is_test]
    predicted = model.predictions("train", ["predicted"]).groupby("row").predicted.first()
    rows = rows.sample(min(len(rows), MOST_RESIDUALS), random_state=0)
    (x, y, observed), fitted = (
        (rows[name].to_numpy(float) for name in (*names, results.response)),
        predicted[rows["row number"]].to_numpy(),
    )
    figure = gallery.figure(3.9)
    axes: Any = figure.add_subplot(projection="3d", computed_zorder=False)
    shape = (surface.x.nunique(), surface.y.nunique())
    axes.plot_surface(
        *(surface[name].to_numpy().reshape(shape) for name in ("x", "y", "mean")),
        color=GREY,
        alpha=0.4,
        edgecolor="#555555",
        lw=0.25,
        zorder=2,
        shade=False,
    )
    for chosen, colour, order in ((observed < fitted, ORANGE, 1), (observed >= fitted, BLUE, 3)):
        gaps = np.full(chosen.sum(), np.nan)
        ends = [
            np.column_stack([one[chosen], other[chosen], gaps]).ravel()
            for one, other in ((x, x), (y, y), (fitted, observed))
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
    caption = (
        f"The surface that {model.name} fits, with the residuals of "
        f"{'a random ' * (len(rows) < model.summary.n)}{len(rows)} training rows: blue above it, orange "
        "below."
    )
    return gallery.add(f"plane_{model.name}", figure, caption)


def fit_figures(results: DatasetResults, gallery: Gallery) -> list[tuple[list[str], Picture]]:
    """Each with the models of its panels."""
    models = [one for one in results.featured if one.is_fitted and one.summary.has_one_curve]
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

    def unless_drawn(
        shown: list[ModelFiles], place: int, draw: Callable[[], Picture]
    ) -> list[tuple[list[str], Picture]]:
        made_from = ["fit", place, results.shown_of_data(), *map(results.shown_of_model, shown)]
        return [
            ([model.name for model in shown], one)
            for one in gallery.unless_drawn(made_from, lambda: [draw()])
        ]

    pictures = []
    for index, (column, group) in enumerate(sheets, start=1):
        pictures += unless_drawn(
            group, index, partial(_one_predictor, results, column, group, gallery, index)
        )
    for model in (one for one in models if one.wrote("surface.csv")):
        pictures += unless_drawn([model], 0, partial(_plane, results, model, gallery))
    return pictures
