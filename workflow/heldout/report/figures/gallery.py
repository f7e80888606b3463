"""Saving figures, as PNG for the page and SVG for slides and papers."""

import io
import re
import textwrap
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.text import Text
from PIL import Image

from heldout.errors import HeldoutError
from heldout.report.figures.drawings import Drawing, Drawings
from heldout.report.figures.fonts import choose_fonts, missing_font_note
from heldout.report.figures.pictures import Layout, Picture, Room, has_layout
from heldout.report.figures.sheet import Sheet
from heldout.store.files import created

# Okabe and Ito's palette, which most colour-blind readers can tell apart, and three more.
OKABE_ITO = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
COLOURS = (*OKABE_ITO, "#b8a900", "#7b3294", "#999999")
BLUE = COLOURS[0]
ORANGE = COLOURS[1]
GREY = "#8a8f98"
DPI = 125
# In inches. At the sizes of STYLE, text up to the second width is 10 pixels high or more on a phone.
PANEL = 3.5
WIDTH = 4.4
MARK_LINE = 0.16
MARK_COLOUR = "#a33a00"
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
    "legend.title_fontsize": 10,
    "legend.borderaxespad": 0.1,
    "legend.borderpad": 0.1,
    "legend.columnspacing": 1.0,
    "legend.handlelength": 1.2,
    "legend.handletextpad": 0.4,
    "legend.labelspacing": 0.25,
    # A user's $ is a dollar sign, not the start of a formula.
    "text.parse_math": False,
    # Pages scale the pictures, which undoes hinting, and text is drawn faster without it.
    "text.hinting": "none",
    "svg.fonttype": "none",
    "svg.hashsalt": "heldout",
}


def wrapped(text: str, width: int, lines: int = 3) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    # A long name breaks after an underscore.
    spaced = re.sub(rf"\S{{{width + 1},}}", lambda word: word[0].replace("_", "_ "), printable)
    if lines == 1 and len(printable) > width:
        # Labels that start alike, such as the steps of a scale, mostly differ at their ends.
        end = (width - 1) // 3
        return f"{printable[: width - 1 - end].rstrip()}…{printable[len(printable) - end :].lstrip()}"
    broken = textwrap.wrap(spaced, width, max_lines=lines, placeholder="…")
    return "\n".join(broken).replace("_ ", "_")


class Gallery:
    def __init__(self, folder: Path, mark: str = "", earlier: Drawings | None = None) -> None:
        self.folder = folder
        self.mark = mark
        self.earlier = earlier
        self.drawn: list[Drawing] = []
        self.room = Room()
        self.lacks_fonts = False
        # A user's own matplotlibrc must not change the results.
        mpl.rcdefaults()
        mpl.rcParams.update(STYLE)

    def figure(self, height: float, width: float = WIDTH, zoom: float = 1) -> Figure:
        """Returns a figure that a page shows whole, and enlarges by `zoom` where the screen has room."""
        return Figure((width, height + MARK_LINE * bool(self.mark)), zoom * DPI, layout="constrained")

    def sheet(self, heights: Sequence[float], width: float = PANEL, across: int = 2) -> Sheet:
        return Sheet(heights, width, across, DPI, MARK_LINE * len(self._mark_within(width).splitlines()))

    def panel(self, height: float) -> tuple[Sheet, Axes]:
        sheet = self.sheet([height], WIDTH)
        return sheet, sheet.panels[0]

    def _mark_within(self, width: float) -> str:
        return wrapped(self.mark, int(width * 12.5))

    def _add_marks(self, drawn: Figure | Sheet) -> None:
        style: dict[str, Any] = {"ha": "right", "color": MARK_COLOUR, "size": 9, "weight": "bold"}
        if isinstance(drawn, Figure):
            drawn.suptitle(self._mark_within(drawn.get_figwidth()), x=0.995, **style)
            return
        width, height = drawn.figure.bbox.size
        for left, top, right, _ in drawn.boxes:
            mark = self._mark_within((right - left) / DPI)
            drawn.figure.text((right - 4) / width, 1 - (top + 3) / height, mark, va="top", **style)

    def add(self, name: str, drawn: Figure | Sheet, caption: str) -> Picture:
        figure = drawn if isinstance(drawn, Figure) else drawn.figure
        if self.mark:
            self._add_marks(drawn)
        texts = [text for text in figure.findobj(Text) if text.get_text()]
        if letters := choose_fonts(texts):
            caption = f"{caption} {missing_font_note(letters)}"
            self.lacks_fonts = True
        canvas: Any = FigureCanvasAgg(figure)
        png = io.BytesIO()
        svg = io.BytesIO()
        with warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", "Glyph|Matplotlib currently does not support|constrained_layout"
            )
            if isinstance(drawn, Sheet):
                drawn.arrange(canvas.get_renderer())
            canvas.draw()
            image = Image.frombytes("RGBA", canvas.get_width_height(), bytes(canvas.buffer_rgba()))
            figure.set_layout_engine(None)
            figure.savefig(svg, format="svg", dpi=DPI, metadata={"Date": None})
        points = min([STYLE["font.size"], *(float(text.get_fontsize()) for text in texts)])
        panels = drawn.boxes if isinstance(drawn, Sheet) else [(0, 0, *image.size)]
        layout = Layout(panels=panels, smallest_text=points * figure.dpi / 72)
        _in_few_colours(image).save(png, "PNG", pnginfo=layout.as_metadata())
        self.drawn.append(Drawing(name=name, caption=caption, png=png.getvalue(), svg=svg.getvalue()))
        return self._write(self.drawn[-1])

    def _refuse_strangers(self, name: str) -> None:
        """A figure's name is known only now. The job began by removing those on record."""
        png = self.folder / f"{name}.png"
        svg = self.folder / f"{name}.svg"
        if (found := [path.as_posix() for path in (png, svg) if path.exists()]) and not has_layout(png):
            raise HeldoutError(
                f"the report writes to {', '.join(found)}, where there is a file that heldout has no record "
                "of having written. It was left as it is. Move it or delete it."
            )

    def _write(self, drawing: Drawing) -> Picture:
        self._refuse_strangers(drawing.name)
        for suffix, content in (("png", drawing.png), ("svg", drawing.svg)):
            with created(self.folder / f"{drawing.name}.{suffix}") as file:
                file.write(content)
        return Picture(drawing.name, drawing.caption, drawing.png, self.room)

    def pictures(
        self, made_from: Any, draw: Callable[..., list[Picture] | Picture | None], *arguments: Any
    ) -> list[Picture]:
        """Calls `draw(*arguments, self)` unless its figures are kept. `made_from` holds all they show."""
        made_from = [self.mark, draw.__name__, made_from]
        if self.earlier and (found := self.earlier.find(made_from)) is not None:
            return [self._write(drawing) for drawing in found]
        first = len(self.drawn)
        drawn = draw(*arguments, self)
        # A font may yet be installed.
        if self.earlier and not self.lacks_fonts:
            self.earlier.keep(made_from, self.drawn[first:])
        return [drawn] if isinstance(drawn, Picture) else drawn or []

    def picture(self, made_from: Any, draw: Callable[..., Picture | None], *arguments: Any) -> Picture | None:
        return next(iter(self.pictures(made_from, draw, *arguments)), None)


def load_fonts() -> None:
    """Loads the fonts, and all else that the first figure of a process would load."""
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
