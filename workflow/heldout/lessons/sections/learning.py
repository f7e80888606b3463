"""Learning curves: the loss against the number of training rows."""

import numpy as np

from heldout.display.formats import number
from heldout.display.grid import Grid
from heldout.lessons.sections.shared import frame_rows, loss_label, panels, scale_losses, section
from heldout.lessons.truth.records import LearningPoint, Truth
from heldout.report.figures.gallery import BLUE, COLOURS, GREY, ORANGE, Gallery, wrapped
from heldout.report.figures.marks import dots
from heldout.report.figures.pictures import Picture
from heldout.report.figures.sheet import legend_of_lines
from heldout.report.pages.render import Section
from heldout.report.results import DatasetResults

Curve = list[LearningPoint]


def _curve_figure(
    results: DatasetResults, truth: Truth, name: str, curve: Curve, gallery: Gallery
) -> Picture:
    sheet, axes = gallery.panel(3.2)
    sizes = [point.n for point in curve]
    for split, colour, label in (("train", BLUE, "training"), ("test", ORANGE, "expected test")):
        low, median, high = (
            [getattr(getattr(point, split), key) for point in curve] for key in ("low", "median", "high")
        )
        axes.fill_between(sizes, low, high, color=colour, alpha=0.18, lw=0)
        axes.plot(sizes, median, "o-", color=colour, ms=4, label=label)
    axes.axhline(truth.least_loss, color=GREY, ls=":", label="irreducible")
    scale_losses(axes, [truth.least_loss, *high])
    axes.set(xscale="log", xlabel="Training rows", ylabel=loss_label(results))
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.set_xticks([], minor=True)
    axes.set_title(wrapped(f"The model {name}", 40))
    legend_of_lines(axes, "Loss")
    caption = (
        f"The loss of the model {name}, fitted to {truth.process.repeats:,} simulated training sets of each "
        "size. The solid lines are medians, and the bands cover the middle 80% of the sets."
    )
    return gallery.add(f"learning_{name}", sheet, caption)


def _examples(
    results: DatasetResults, truth: Truth, name: str, curve: Curve, gallery: Gallery
) -> Picture | None:
    drawn = [(point, point.example) for point in curve if point.example][:4]
    if len(drawn) < 2 or not truth.line or not truth.line.mean:
        return None
    line, sheet = truth.line, panels(gallery, len(drawn))
    heights = [height for _, example in drawn for height in example.y]
    for axes, (point, example) in zip(sheet.panels, drawn, strict=True):
        axes.plot(line.x, truth.line.mean, "--", color=COLOURS[2])
        axes.plot(line.x, np.array(example.curve, float), color=BLUE)
        dots(axes, example.x, example.y, "#333333", among=10 * point.n)
        frame_rows(axes, results, line.input, heights, f"{point.n} rows: loss {number(example.expected)}")
    caption = (
        f"The model {name} (solid), fitted to one simulated training set of each size, and the true mean "
        "(dashed). Each panel's title gives the number of rows and that fit's expected test loss."
    )
    return gallery.add(f"more_rows_{name}", sheet, caption)


def _grid(curve: Curve, least: float) -> Grid:
    def cell(point: LearningPoint, split: str, key: str) -> str:
        loss = getattr(getattr(point, split), key, None)
        # What is left of an exact fit's residuals is rounding.
        return "0" if loss is not None and loss <= 1e-15 * least else number(loss)

    columns = [(split, key) for split in ("train", "test") for key in ("median", "mean")]
    headings = [
        f"{'Training' if split == 'train' else 'Expected test'} loss\n{key}" for split, key in columns
    ]
    rows = [[f"{point.n:,}", *(cell(point, split, key) for split, key in columns)] for point in curve]
    return Grid(["Training rows", *headings], rows)


def learning_section(results: DatasetResults, truth: Truth, gallery: Gallery) -> Section | None:
    views = []
    for name, curve in truth.learning_curves.items():
        finite = [point for point in curve if point.test and None not in dict(point.test).values()]
        if curve:
            views.append(
                {
                    "name": name,
                    "points": finite,
                    "failed": [point for point in curve if point.failed],
                    "figure": _curve_figure(results, truth, name, finite, gallery) if finite else None,
                    "examples": _examples(results, truth, name, finite, gallery),
                    "table": _grid(curve, truth.least_loss),
                }
            )
    if not views:
        return None
    return section("learning", "Learning curves", "learning", views=views, truth=truth)
