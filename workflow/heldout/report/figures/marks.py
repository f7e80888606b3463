"""Marks that several figures draw."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.ticker import EngFormatter, MaxNLocator

from heldout.display.formats import may_be_years
from heldout.language.values import Floats, as_numbers, kind_of
from heldout.report.figures.gallery import BLUE, wrapped

DENSE_ABOVE = 1500
MOST_TICK_LABELS = 12
LEGIBLE_WORD = 9
SHORTENED_FROM = 1e5
DENSITY = LinearSegmentedColormap.from_list("density", ["#eef5fa", BLUE, "#04263d"])
GREYS = LinearSegmentedColormap.from_list("greys", ["#e6e6e6", "#555555"])


def positions(column: pd.Series) -> tuple[Floats, list[str]]:
    """Returns where each value stands on an axis, and for a category the labels of 0, 1, 2, ..."""
    if kind_of(column) == "category":
        used = column.cat.remove_unused_categories()
        return np.where(used.isna(), np.nan, used.cat.codes), [str(label) for label in used.cat.categories]
    # Matplotlib also counts dates in days since 1970.
    return as_numbers(column, str(column.name)), []


def shortened(labels: list[str], letters: int, lines: int = 1) -> list[str]:
    """Labels that can then no longer be told apart are numbered, in the order that tables have them."""
    short = [wrapped(label, letters, lines) for label in labels]
    if len(set(short)) == len(set(labels)):
        return short
    return [wrapped(f"{place}. {label}", letters, lines) for place, label in enumerate(labels, start=1)]


def _label_levels(axis: Any, labels: list[str], most: int, letters: int) -> None:
    step = -(-len(labels) // min(MOST_TICK_LABELS, 3 * most))
    places = range(0, len(labels), step)
    shown = labels[::step]
    if axis.axis_name != "x":
        axis.set_ticks(places, shortened(labels, letters)[::step])
    elif sum(len(label) + 1 for label in shown) <= 2 * letters:
        axis.set_ticks(places, shortened(shown, 2 * letters))
    elif (share := 2 * letters // len(shown) - 1) >= LEGIBLE_WORD:
        axis.set_ticks(places, shortened(labels, share, lines=3)[::step])
    else:
        axis.set_ticks(places, shortened(labels, letters)[::step], rotation=90)


def set_ticks(axis: Any, labels: list[str], is_time: bool = False, most: int = 4, letters: int = 15) -> None:
    """`letters` is how long a label may be that stands at right angles to its axis."""
    if labels:
        _label_levels(axis, labels, most, letters)
    elif is_time:
        axis.axis_date()
        axis.get_major_locator().minticks = 2
        axis.get_major_locator().maxticks = dict.fromkeys(range(8), most + 1)
    else:
        axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 2.5, 5, 10]))
        low, high = axis.get_view_interval()
        if may_be_years(low, high) and high - low >= 2:
            axis.get_major_locator().set_params(integer=True)
        if SHORTENED_FROM <= max(abs(low), abs(high)) < 1e9 and abs(high - low) > 1e4:
            axis.set_major_formatter(EngFormatter(sep=""))


def edges(values: Floats, most: int = 30) -> Floats:
    """Returns bin edges. Values on a regular grid get bins of whole steps, which avoids a comb."""
    distinct = np.unique(values[np.isfinite(values)])
    if len(distinct) < 2:
        middle = distinct[0] if len(distinct) else 0.0
        return np.array([middle - max(0.5, abs(middle) * 1e-6), middle + max(0.5, abs(middle) * 1e-6)])
    step = float(np.median(np.diff(distinct)))
    span = distinct[-1] - distinct[0]
    width = step * max(1, np.ceil(span / step / most)) if len(distinct) <= 10 * most else span / most
    margin = min(step, width) / 2
    return np.asarray(distinct[0] - margin + width * np.arange(int((span + margin) / width) + 2), float)


def density(axes: Axes, x: Floats, y: Floats, bins: int = 30, colours: Any = DENSITY) -> None:
    counts, x_edges, y_edges = np.histogram2d(x, y, [edges(x, bins), edges(y, bins)])
    shades = PowerNorm(0.5, 0, max(counts.max(), 2))
    cells = np.ma.masked_equal(counts.T, 0)
    axes.pcolormesh(x_edges, y_edges, cells, cmap=colours, norm=shades, rasterized=True)


def dots(axes: Axes, x: Any, y: Any, colour: str = BLUE, among: int | None = None) -> None:
    count = among or len(x)
    size, opacity = (4.5, 0.8) if count < 200 else (3, 0.5) if count < 1000 else (2, 0.35)
    axes.plot(x, y, "o", ms=size, alpha=opacity, mew=0, color=colour, rasterized=count > 500)


def cloud(axes: Axes, x: Any, y: Any) -> None:
    """Draws dots, or a 2D histogram where they would hide each other."""
    x = np.asarray(x, float)
    y = np.asarray(y, float)
    known = np.isfinite(x) & np.isfinite(y)
    if known.sum() > DENSE_ABOVE:
        density(axes, x[known], y[known], 60)
    else:
        dots(axes, x[known], y[known])


def grey_rows(axes: Axes, x: Floats, y: Floats, is_dense: bool) -> str:
    """Draws the training rows behind a fit, and returns the words for them in a caption."""
    if is_dense:
        density(axes, x, y, 50, GREYS)
        return "The training rows, darker where they are many"
    dots(axes, x, y, "#444444")
    return "The training rows"
