"""The curves that a model's components give."""

from heldout.components.base import Curves
from heldout.display.formats import number
from heldout.report.figures.gallery import COLOURS, GREY, Gallery, wrapped
from heldout.report.figures.pictures import Picture
from heldout.report.figures.sheet import legend_above
from heldout.report.results import ShownModel

MOST_DRAWN = 200


def _figure(curves: Curves, model: str, gallery: Gallery) -> Picture:
    lines = curves.lines
    sheet, axes = gallery.panel(3.8)
    axes.set_xscale("log" if curves.is_log_reversed else "linear")
    for name in lines.columns[curves.named : MOST_DRAWN]:
        axes.plot(lines.index, lines[name], color=GREY, lw=0.5, alpha=0.6)
    entries = [
        (axes.plot(lines.index, lines[name], color=colour, lw=1.5)[0], wrapped(name, 22, 1))
        for name, colour in zip(lines.columns[: curves.named], COLOURS, strict=False)
    ]
    if curves.is_log_reversed:
        axes.invert_xaxis()
        ticks = lines.index[[0, len(lines) // 2, -1]]
        axes.set_xticks(ticks, list(map(number, ticks)))
        axes.set_xticks([], minor=True)
    axes.set(xlabel=curves.x_label, ylabel=curves.y_label)
    legend_above(axes, curves.legend_title, entries, 54)
    return gallery.add(f"{curves.name}_{model}", sheet, curves.caption)


def curve_figures(model: ShownModel, gallery: Gallery) -> list[Picture]:
    given = [curves for component in model.components for curves in component.curves(model)]
    return [_figure(curves, model.name, gallery) for curves in given]
