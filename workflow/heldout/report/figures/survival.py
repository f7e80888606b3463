"""Kaplan–Meier curves, with the numbers at risk."""

import numpy as np

from heldout.display.formats import exact
from heldout.report.figures.gallery import COLOURS, Gallery, wrapped
from heldout.report.figures.pictures import Picture
from heldout.report.results import DatasetResults

LINE_HEIGHT = 0.2


def survival_curves(results: DatasetResults, gallery: Gallery) -> Picture | None:
    if (follow_up := results.overview.follow_up) is None:
        return None
    curves = follow_up.curves
    table_height = LINE_HEIGHT * len(curves)
    figure = gallery.figure(3.3 + table_height + 0.1 * len(curves))
    axes, table = figure.subplots(2, sharex=True, height_ratios=[2.2, table_height])
    labels = [wrapped(curve.label, 14, 1) for curve in curves]
    lines = []
    for place, (curve, colour) in enumerate(zip(curves, COLOURS, strict=False)):
        low, high = np.array([curve.low, curve.high], float)
        axes.fill_between(curve.times, low, high, step="post", color=colour, alpha=0.15, lw=0)
        lines += axes.step(curve.times, curve.survival, where="post", color=colour, lw=1.5)
        for time, count in zip(follow_up.ticks, curve.at_risk, strict=True):
            table.text(time, place, f"{count:,}", ha="center", va="center", color=colour, size=9)
    axes.set(
        ylim=(0, 1.02),
        ylabel="Probability of no event",
        xlabel=wrapped(results.axis_label(results.response), 40),
    )
    axes.set_xticks(follow_up.ticks, list(map(exact, follow_up.ticks)))
    axes.tick_params(labelbottom=True)
    axes.margins(x=0.07)
    if follow_up.by:
        title = wrapped(results.axis_label(follow_up.by), 40, 1)
        axes.legend(
            lines, labels, title=title, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=min(len(curves), 3)
        )
    table.set_yticks(range(len(curves)), labels)
    table.set_ylim(len(curves) - 0.5, -0.5)
    table.set_title("Number at risk", loc="left", size=9.5)
    table.tick_params(length=0, labelbottom=False)
    table.set_frame_on(False)
    bands = "" if results.overview.sampling_weights else ", with 95% confidence bands"
    caption = f"Kaplan–Meier estimates of the probability of no event by each time{bands}."
    return gallery.add("survival", figure, " ".join([caption, "They are not adjusted.", *follow_up.notes]))
