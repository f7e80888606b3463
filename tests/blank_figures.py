"""One blank picture in the place of every figure that a test builds."""

from functools import cache
from pathlib import Path

from heldout.report.figures.gallery import Gallery

DRAW = Gallery.add


@cache
def _blank_drawing():
    gallery = Gallery(Path())
    gallery._write = lambda drawing: None
    DRAW(gallery, "blank", gallery.sheet([0.1] * 12, width=0.1), "")
    return gallery.drawn[0]


def _add_blank(gallery, name, drawn, caption):
    return gallery._write(_blank_drawing().model_copy(update={"name": name, "caption": caption}))


def use(blanks):
    Gallery.add = _add_blank if blanks else DRAW
