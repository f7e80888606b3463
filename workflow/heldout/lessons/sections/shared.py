"""What the teaching sections have in common."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from heldout.display import formats
from heldout.lessons.truth.records import Truth
from heldout.report.figures.gallery import PANEL, WIDTH, Gallery, wrapped
from heldout.report.figures.sheet import Sheet
from heldout.report.pages.render import Section, render
from heldout.report.results import DatasetResults

LOG_SCALE_ABOVE = 25
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def truth_of(results: DatasetResults) -> Truth | None:
    """Returns truth.json, or None unless the source is a known process."""
    return Truth.read(results.folder / "truth.json") if results.overview.has_process else None


def section(anchor: str, title: str, template: str, **values: Any) -> Section:
    return Section(anchor, title, render(f"lessons/sections/templates/{template}.html", **values))


def short(value: float | str | None) -> str:
    """Formats a setting or a simple figure, without trailing zeros."""
    if value is None:
        return formats.NOTHING
    return value if isinstance(value, str) else f"{value + 0.0:.6g}".replace("-", "−")


def main_loss(results: DatasetResults) -> str:
    return "log_loss" if results.has_classes else "mse"


def loss_label(results: DatasetResults) -> str:
    unit = "" if results.has_classes else results.unit(results.response)
    return formats.METRICS[main_loss(results)] + (f", ({unit})²" if unit else "")


def panels(gallery: Gallery, count: int) -> Sheet:
    return gallery.sheet([2.5] * count, PANEL if count > 1 else WIDTH)


def frame_rows(axes: Axes, results: DatasetResults, column: str, y: Any, title: str) -> None:
    """Labels a panel and fits it to the rows, so that a wild curve leaves it and does not flatten them."""
    low, high = np.nanmin(y), np.nanmax(y)
    margin = 0.3 * (high - low) or 1.0
    axes.set(
        ylim=(low - margin, high + margin),
        title=wrapped(title, 32, 2),
        xlabel=wrapped(results.axis_label(column), 32),
        ylabel=wrapped(results.axis_label(results.response), 26),
    )


def scale_losses(axes: Axes, losses: Iterable[float | None]) -> None:
    """Starts the axis at 0, or makes it logarithmic where the largest loss would flatten the rest."""
    values = np.array(list(losses), float)
    values = values[values > 0]
    if len(values) and values.max() > LOG_SCALE_ABOVE * values.min():
        axes.set(yscale="log", ylim=(values.min() / 10, values.max() * 2))
        axes.yaxis.set_major_formatter(lambda value, _: short(value))
        axes.yaxis.set_minor_formatter(lambda value, _: "")
    else:
        axes.set_ylim(bottom=0)
