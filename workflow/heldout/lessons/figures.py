"""The lessons' figures: two of its own, and those that it borrows from a dataset's page."""

import numpy as np

from heldout.display.formats import number
from heldout.lessons.board import Board
from heldout.report.figures.gallery import BLUE, ORANGE, Gallery
from heldout.report.figures.pictures import Picture, Room
from heldout.report.results import DatasetResults

WIDTH, HEIGHT = 4.2, 3.3


def loss_against_slope(board: Board, gallery: Gallery) -> Picture:
    figure, (intercept, slope) = gallery.figure(HEIGHT, WIDTH), board.theta
    axes, slopes = figure.add_subplot(), slope + board.reach[1] * np.linspace(-1, 1, 200)
    axes.plot(slopes, board.loss(intercept, slopes), color=BLUE)
    axes.plot(slope, board.loss(intercept, slope), "o", color=ORANGE)
    axes.set(xlabel="Slope θ₁", ylabel="Training loss")
    caption = (
        f"The training loss for each slope θ₁, with the intercept θ₀ held at {number(intercept)}. "
        f"The dot marks the minimum, at a slope of {number(slope)}."
    )
    return gallery.add("loss_against_slope", figure, caption)


def loss_contours(board: Board, gallery: Gallery) -> Picture:
    figure, steps = gallery.figure(HEIGHT, WIDTH), np.linspace(-1, 1, 120)
    axes = figure.add_subplot()
    grid = np.meshgrid(*(best + reach * steps for best, reach in zip(board.theta, board.reach, strict=True)))
    losses, least = board.loss(*grid), board.loss(*board.theta)
    levels = sorted(
        {float(f"{level:.2g}") for level in least + (losses.max() - least) / 2.5 ** np.arange(1, 7)}
    )
    axes.clabel(axes.contour(*grid, losses, levels, colors=BLUE, linewidths=1), fmt="%g", fontsize=9)
    axes.plot(*board.theta, "o", color=ORANGE)
    axes.set(xlabel="Intercept θ₀", ylabel="Slope θ₁")
    caption = (
        "The training loss for each intercept and slope. Each contour joins the pairs that have the loss "
        "written on it, and the dot marks the minimum."
    )
    return gallery.add("loss_contours", figure, caption)


def borrowed(room: Room, results: DatasetResults, name: str, caption: str) -> Picture | None:
    """Returns a figure of a dataset's page, which already carries the mark of simulated data."""
    path = results.folder / "figures" / f"{name}.png"
    return Picture.saved(path, caption, room) if path.is_file() else None
