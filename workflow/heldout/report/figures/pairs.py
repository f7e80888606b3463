"""The pairs plot: histograms on the diagonal, scatter with a trend line below it, 2D histograms above."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from heldout.language.values import Floats
from heldout.report.figures.gallery import BLUE, COLOURS, WIDTH, Gallery, wrapped
from heldout.report.figures.marks import density, dots, edges, positions, set_ticks, shortened
from heldout.report.figures.pictures import Picture
from heldout.report.results import DatasetResults

MOST_DOTS = 3000
Groups = list[tuple[str, Any]]


def _histogram(axes: Axes, values: Floats, groups: Groups) -> None:
    bins = edges(values, min(30, max(6, 2 * int(np.sqrt(len(values))))))
    counts = [np.histogram(values[rows & np.isfinite(values)], bins)[0] for _, rows in groups]
    tallest = max(1, *(count.max() for count in counts))
    for (colour, _), count in zip(groups, counts, strict=True):
        # The height is a share of the panel, since the row's axis belongs to the scatter plots.
        axes.stairs(
            0.92 * count / tallest,
            bins,
            fill=len(groups) <= 2,
            color=colour,
            alpha=0.9 / min(len(groups), 2) ** 0.7,
            transform=axes.get_xaxis_transform(),
        )


def _scatter(axes: Axes, x: Floats, y: Floats, groups: Groups, numeric: tuple[bool, bool]) -> None:
    generator = np.random.default_rng(0)
    shown = generator.permutation(len(x)) < MOST_DOTS
    is_x_numeric, is_y_numeric = numeric
    x_shown = x if is_x_numeric else x + generator.uniform(-0.2, 0.2, len(x))
    y_shown = y if is_y_numeric else y + generator.uniform(-0.2, 0.2, len(y))
    for colour, rows in groups:
        dots(axes, x_shown[rows & shown], y_shown[rows & shown], colour, int(shown.sum()))
    known = np.isfinite(x + y)
    if all(numeric) and known.sum() > 1 and np.ptp(x[known]) > 0:
        variance, covariance = np.cov(x[known], y[known])[0]
        ends = np.array([x[known].min(), x[known].max()])
        heights = y[known].mean() + covariance / variance * (ends - x[known].mean())
        axes.plot(ends, heights, color="#111111", lw=1.3)


def pairs_plot(results: DatasetResults, gallery: Gallery) -> Picture:
    about = results.overview.pairs
    frame = results.sample.frame[~results.sample.is_test]
    names = about.columns
    count = len(about.columns)
    placed = [positions(frame[name]) for name in names]
    groups: Groups = [(BLUE, np.ones(len(frame), bool))]
    codes, classes = positions(frame[results.response]) if results.has_classes else (np.empty(0), [])
    side = min(WIDTH, 1.6 + 1.9 * count) if count <= 4 else 1.0 + 1.05 * count
    figure = gallery.figure(side * 1.05, side, zoom=1.3 if count > 2 else 1)
    if 0 < len(classes) <= len(COLOURS):
        groups = [(COLOURS[index], codes == index) for index in range(len(classes))]
        handles = [Line2D([], [], marker="o", ls="", color=colour) for colour, _ in groups]
        labels = shortened(classes, 16)
        across = len(labels) if sum(map(len, labels)) < 30 else 3
        title = wrapped(results.label(results.response), 40, 1)
        figure.legend(
            handles,
            labels,
            title=title,
            loc="outside lower center",
            ncols=across,
            columnspacing=0.8,
            handletextpad=0.1,
        )
    grid = figure.subplots(count, count, squeeze=False)
    for (row, column), axes in np.ndenumerate(grid):
        x, x_labels = placed[column]
        y, y_labels = placed[row]
        if row == column:
            _histogram(axes, x, groups)
        elif row > column:
            _scatter(axes, x, y, groups, (not x_labels, not y_labels))
        else:
            density(axes, x[np.isfinite(x + y)], y[np.isfinite(x + y)], min(30, max(6, int(np.sqrt(len(x))))))
        for axis, index, is_outer in ((axes.xaxis, column, row == count - 1), (axes.yaxis, row, column == 0)):
            ends = edges(placed[index][0])[[0, -1]]
            set_limits = axes.set_xlim if axis is axes.xaxis else axes.set_ylim
            set_limits(*(ends + np.array([-0.03, 0.03]) * np.ptp(ends)))
            if is_outer and (axis is axes.xaxis or count > 1):
                set_ticks(axis, placed[index][1], results.is_time(names[index]), 2 + (count < 4), 10)
            else:
                axis.set_ticks([])
            if is_outer:
                letters = max(11, int(side * 11 / count) - 1)
                unit = results.unit(names[index])
                label = wrapped(results.label(names[index]), letters)
                axis.set_label_text(label + (f"\n({wrapped(unit, letters, 1)})" if unit else ""), size=9)
        axes.tick_params(labelsize=9)
        if count > 2:
            axes.tick_params("x", labelrotation=90)
    figure.align_labels()
    caption = "Each column's histogram is on the diagonal." if count > 1 else "The column's histogram."
    numbers = sum(not labels for _, labels in placed)
    if count > 1:
        line = (
            ""
            if numbers < 2
            else ", with a least-squares line" + " where both are numbers" * (numbers < count)
        )
        caption += f" Below it, each pair is drawn as dots{line}. Above it, a darker cell holds more rows."
        caption += " Dots at a category are spread a little, so that they can be seen." * (numbers < count)
    if about.components_of:
        source = "commonest words" if about.components_of == "words" else "many columns"
        caption = f"“Component” stands for a leading principal component of the {source}. {caption}"
    caption += f" It shows {'a random sample of ' if about.sampled else ''}{len(frame):,} training rows"
    caption += f", of which {MOST_DOTS:,} are drawn as dots." if len(frame) > MOST_DOTS and count > 1 else "."
    return gallery.add("pairs", figure, caption)
