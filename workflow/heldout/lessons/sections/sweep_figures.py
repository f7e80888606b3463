"""The figures of a sweep."""

import numpy as np
from matplotlib.axes import Axes

from heldout.display.formats import SPLIT_NAMES
from heldout.lessons.sections.members import LossParts, Sweep
from heldout.lessons.sections.shared import frame_rows, loss_label, main_loss, panels, scale_losses, short
from heldout.lessons.truth.records import Truth
from heldout.report.figures.gallery import BLUE, COLOURS, GREY, ORANGE, Gallery
from heldout.report.figures.marks import dots
from heldout.report.figures.pictures import Picture
from heldout.report.figures.sheet import legend_of_lines
from heldout.report.results import DatasetResults


def curve_figure(
    results: DatasetResults, sweep: Sweep, truth: Truth | None, gallery: Gallery
) -> Picture | None:
    summaries = [model.summary for model in sweep.members.values()]
    columns = list({name for summary in summaries for name in summary.predictors})
    if results.has_classes or len(columns) != 1 or not summaries[0].has_one_curve:
        return None
    column, sample = columns[0], results.sample
    if column not in sample.frame or results.overview.columns[column].type != "number":
        return None
    x, y = (sample.frame[name][~sample.is_test] for name in (column, results.response))
    line = truth.line if truth and list(truth.process.inputs) == [column] else None
    sheet = panels(gallery, len(sweep.chosen))
    for axes, (value, model) in zip(sheet.panels, sweep.chosen.items(), strict=True):
        if line and line.mean:
            axes.plot(line.x, line.mean, "--", color=COLOURS[2])
        if (curve := model.table("effects")).empty:
            level = model.predictions("train", ["predicted"]).predicted.iloc[0]
            axes.plot([x.min(), x.max()], [level, level], color=BLUE)
        else:
            axes.plot(curve.x_value, curve["mean"], color=BLUE)
        dots(axes, x, y, "#333333")
        frame_rows(axes, results, column, y, sweep.title(value))
    truth_note = ", with the true mean (dashed)" if line and line.mean else ""
    caption = f"The training rows and the fitted curve (solid) at each value of {sweep.symbol}{truth_note}."
    return gallery.add(f"sweep_{sweep.name}_curves", sheet, caption)


def _loss_axes(results: DatasetResults, sweep: Sweep, axes: Axes, legend_title: str) -> None:
    values = list(sweep.members)
    axes.set(xlabel="Ridge strength λ" if sweep.key == "ridge" else sweep.key, ylabel=loss_label(results))
    if sweep.key == "ridge":
        axes.set_xscale("log")
    shown = values[:: 1 + len(values) // 12]
    axes.set_xticks(shown, [short(value) for value in shown])
    axes.set_xticks([], minor=True)
    legend_of_lines(axes, legend_title)


def loss_figure(results: DatasetResults, sweep: Sweep, gallery: Gallery) -> Picture:
    sheet, axes = gallery.panel(3.2)
    values = list(sweep.members)
    for split, colour in {"train": BLUE, results.quoted_split: ORANGE}.items():
        rows = [results.score(model.name, split, main_loss(results)) for model in sweep.members.values()]
        intervals = [(row.value, row.low, row.high) if row else [np.nan] * 3 for row in rows]
        loss, low, high = np.array(intervals).T
        axes.fill_between(values, low, high, color=colour, alpha=0.2, lw=0)
        axes.plot(values, loss, "o-", color=colour, ms=4, label=f"{SPLIT_NAMES[split]} rows")
    scale_losses(axes, loss)
    _loss_axes(results, sweep, axes, "Loss measured on")
    caption = f"The mean loss of the model at each value of {sweep.symbol}. Lower is better."
    if np.isfinite(low).any():
        caption += " The band is a 95% confidence interval for the loss on held-out rows."
    return gallery.add(f"sweep_{sweep.name}_loss", sheet, caption)


def bias_variance_figure(
    results: DatasetResults, sweep: Sweep, parts: dict[float, LossParts], gallery: Gallery
) -> Picture:
    sheet, axes = gallery.panel(3.2)
    marks = {
        "bias2": ("bias²", "s-", COLOURS[2]),
        "variance": ("variance", "^-", COLOURS[3]),
        "noise": ("irreducible", ":", GREY),
        "sum": ("total", "o-", "k"),
    }
    for key, (label, style, colour) in marks.items():
        heights = [getattr(part, key) for part in parts.values()]
        axes.plot(list(parts), heights, style, color=colour, ms=4, label=label)
    scale_losses(axes, heights)
    _loss_axes(results, sweep, axes, "Part of the expected test loss")
    caption = "The expected test loss, averaged over training sets like this one, and its three parts."
    return gallery.add(f"sweep_{sweep.name}_bias_variance", sheet, caption)
