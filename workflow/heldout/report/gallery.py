"""Saving figures, as PNG for the page and SVG for slides and papers."""

import base64
import io
import textwrap
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from PIL import Image

from heldout.report.drawings import Drawing, Drawings
from heldout.store.files import atomic

# Okabe and Ito's palette, which most colour-blind readers can tell apart, and three more.
COLOURS = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#333333",
    "#b8a900",
    "#7b3294",
    "#999999",
)
BLUE, ORANGE, GREY = COLOURS[0], COLOURS[1], "#8a8f98"
DPI = 125
WIDTH = 7.0
# What a page may embed, which keeps it under 3 MB. Figures past this are shown from their files.
EMBEDDED_BYTES = 1_700_000
STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "axes.titlesize": 10,
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 7),
    "date.converter": "concise",
    "figure.constrained_layout.hspace": 0.05,
    "figure.constrained_layout.wspace": 0.04,
    "legend.frameon": False,
    "legend.fontsize": 9,
    # A user's $ is a dollar sign, not the start of a formula.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "heldout",
}


def wrapped(text: str, width: int, lines: int = 3) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return "\n".join(textwrap.wrap(printable, width, max_lines=lines, placeholder="…"))


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    source: str
    """For the page's <img>: the image itself, or the path of its file."""
    width: int
    height: int


class Gallery:
    def __init__(self, folder: Path, mark: str = "", earlier: Drawings | None = None) -> None:
        self.folder, self.mark, self.earlier = folder, mark, earlier
        self.drawn: list[Drawing] = []
        self.embedded = 0
        # A user's own matplotlibrc must not change the results.
        mpl.rcdefaults()
        mpl.rcParams.update(STYLE)

    def figure(self, height: float, width: float = WIDTH) -> Figure:
        return Figure((width, height), DPI, layout="constrained")

    def grid_figure(self, height: float, width: float = WIDTH) -> Figure:
        """For plain panels with nothing outside them. Its layout measures them once, not twice."""
        figure = Figure((width, height), DPI)
        figure.set_layout_engine("tight", pad=0.5, h_pad=1.2, w_pad=1.2)
        return figure

    def add(self, name: str, figure: Figure, caption: str, embed: bool = True) -> Picture:
        if self.mark:
            mark = wrapped(self.mark, int(figure.get_figwidth() * 11))
            figure.suptitle(mark, x=0.995, ha="right", color="#a33a00", size=9, weight="bold")
        canvas = FigureCanvasAgg(figure)
        png, svg = io.BytesIO(), io.BytesIO()
        with warnings.catch_warnings():
            # A letter that the font lacks is a box in the PNG, and stays text in the SVG.
            warnings.filterwarnings(
                "ignore", "Glyph|Matplotlib currently does not support|constrained_layout|Tight layout"
            )
            canvas.draw()  # type: ignore[no-untyped-call]
            image = Image.frombytes("RGBA", canvas.get_width_height(), bytes(canvas.buffer_rgba()))  # type: ignore[no-untyped-call]
            figure.set_layout_engine(None)
            figure.savefig(svg, format="svg", dpi=DPI, metadata={"Date": None})
        _in_few_colours(image).save(png, "PNG")
        drawing = Drawing(
            name=name,
            caption=caption,
            png=png.getvalue(),
            svg=svg.getvalue(),
            width=image.width,
            height=image.height,
            embed=embed,
        )
        self.drawn.append(drawing)
        return self._write(drawing)

    def _write(self, drawing: Drawing) -> Picture:
        for suffix, content in (("png", drawing.png), ("svg", drawing.svg)):
            with atomic(self.folder / f"{drawing.name}.{suffix}") as partial:
                partial.write_bytes(content)
        source = f"{self.folder.name}/{drawing.name}.png"
        if drawing.embed and self.embedded + len(drawing.png) <= EMBEDDED_BYTES:
            self.embedded += len(drawing.png)
            source = "data:image/png;base64," + base64.b64encode(drawing.png).decode()
        return Picture(drawing.name, drawing.caption, source, drawing.width, drawing.height)

    def unless_drawn(self, made_from: Any, draw: Callable[[], Sequence[Picture | None]]) -> list[Picture]:
        """`made_from` must hold all that the figures show."""
        made_from = [self.mark, made_from]
        if self.earlier and (found := self.earlier.find(made_from)) is not None:
            return [self._write(drawing) for drawing in found]
        first = len(self.drawn)
        pictures = [picture for picture in draw() if picture]
        if self.earlier:
            self.earlier.keep(made_from, self.drawn[first:])
        return pictures


def load_fonts() -> None:
    """And all else that the first figure of a process would load."""
    figure = Gallery(Path()).figure(1)
    figure.add_subplot(title="0").plot([0, 1])
    for kind in ("png", "svg"):
        figure.savefig(io.BytesIO(), format=kind)


def _in_few_colours(image: Image.Image) -> Image.Image:
    """A palette makes the file a third of the size. Its lightest colour is set back to pure white."""
    reduced = image.convert("RGB").quantize(256, Image.Quantize.FASTOCTREE)
    palette = list(reduced.getpalette() or [])
    background = 3 * int(reduced.getpixel((0, 0)))  # type: ignore[arg-type]
    palette[background : background + 3] = [255, 255, 255]
    reduced.putpalette(palette)
    return reduced
