"""A figure of panels that each hold their own labels and legend, so that a page can set them apart."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy

from heldout.report.figures.pictures import Box

# In pixels.
PADDING = 7


class Sheet:
    def __init__(
        self, heights: Sequence[float], width: float, across: int, dpi: int, headroom: float
    ) -> None:
        """Sizes are in inches, with a height for each panel. `headroom` stays free above each."""
        across = min(across, len(heights))
        lines = [
            round(dpi * (max(heights[start : start + across]) + headroom))
            for start in range(0, len(heights), across)
        ]
        tops = [0, *accumulate(lines)]
        side = round(dpi * width)
        self.figure = Figure((across * side / dpi, tops[-1] / dpi), dpi)
        self.headroom = headroom * dpi
        self.boxes: list[Box] = []
        for index in range(len(heights)):
            line, place = divmod(index, across)
            self.boxes.append((place * side, tops[line], (place + 1) * side, tops[line + 1]))
        self.panels = [
            self.figure.add_axes(self._inside(box, 0.6 * dpi, 0.2 * dpi, 0.1 * dpi, 0.45 * dpi))
            for box in self.boxes
        ]
        for axes in self.panels:
            # Matplotlib's own ticks depend on the panel's size, and would change after they were measured.
            axes.locator_params(nbins=5)

    def _inside(
        self, box: Box, left: float, top: float, right: float, bottom: float
    ) -> tuple[float, float, float, float]:
        """Returns the box less these margins, as shares of the figure."""
        width, height = self.figure.bbox.size
        return (
            (box[0] + left) / width,
            1 - (box[3] - bottom) / height,
            max(box[2] - box[0] - left - right, 30) / width,
            max(box[3] - box[1] - top - bottom - self.headroom, 20) / height,
        )

    def arrange(self, renderer: Any) -> None:
        """Measures each panel once. A layout engine does so twice, and lets neighbours share margins."""
        for axes, box in zip(self.panels, self.boxes, strict=True):
            legend = axes.get_legend()
            inner = axes.bbox.frozen()
            outer = axes.get_tightbbox(renderer, bbox_extra_artists=[], for_layout_only=True)
            assert outer is not None
            above = legend.get_window_extent(renderer).y1 if legend else outer.y1
            left = max(inner.x0 - outer.x0, 0) + PADDING
            top = max(above - inner.y1, outer.y1 - inner.y1, 0) + PADDING
            right = max(outer.x1 - inner.x1, 0) + PADDING
            bottom = max(inner.y0 - outer.y0, 0) + PADDING
            self._pin_labels(axes)
            axes.set_position(self._inside(box, left, top, right + PADDING, bottom))
            self._keep_inside(axes, box, renderer)

    def _pin_labels(self, axes: Axes) -> None:
        """Keeps the axis labels at the distances just measured, which each drawing would measure again."""
        dpi = self.figure.dpi
        below = (axes.xaxis.label.get_position()[1] - axes.bbox.y0) / dpi
        beside = (axes.yaxis.label.get_position()[0] - axes.bbox.x0) / dpi
        axes.xaxis.set_label_coords(0.5, 0, offset_copy(axes.transAxes, self.figure, y=below))
        axes.yaxis.set_label_coords(0, 0.5, offset_copy(axes.transAxes, self.figure, x=beside))

    def _keep_inside(self, axes: Axes, box: Box, renderer: Any) -> None:
        """Long tick labels push the axes aside, and with them what is centred on the axes."""
        legend = axes.get_legend()
        for artist in filter(None, [axes.title, axes.xaxis.label, legend]):
            extent = artist.get_window_extent(renderer)
            if (over := extent.x1 + PADDING - box[2]) > 0:
                shift = over / axes.bbox.width
                if legend and artist is legend:
                    legend.set_bbox_to_anchor((0.5 - shift, 1))
                elif artist is axes.title:
                    axes.title.set_x(0.5 - shift)
                else:
                    axes.xaxis.label.set_x(0.5 - shift)


def legend_above(axes: Axes, title: str, entries: Sequence[tuple[Artist, str]], letters: int = 40) -> None:
    """Puts the legend where it covers no data, under the panel's own title if it has one.

    Entries are given outright, so a leading _ is kept.
    """
    labels = [label for _, label in entries]
    longest = max(len(line) for label in labels for line in label.split("\n"))
    title = f"{axes.get_title()}\n{title}".strip()
    axes.set_title("")
    fits_a_line = sum(len(label) + 4 for label in labels) <= letters
    columns = len(labels) if fits_a_line else max(1, letters // (longest + 4))
    artists = [artist for artist, _ in entries]
    axes.legend(artists, labels, title=title, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=columns)


def legend_of_lines(axes: Axes, title: str) -> None:
    legend_above(axes, title, list(zip(*axes.get_legend_handles_labels(), strict=True)), 50)
