"""results/lessons.html."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from latex2mathml.converter import convert
from markupsafe import Markup

from heldout import paths
from heldout.lessons.board import Board, board_of
from heldout.lessons.datasets import built, described_datasets, spam_word
from heldout.lessons.figures import borrowed, loss_against_slope, loss_contours
from heldout.lessons.overfitting import basis_gain, memoriser, polynomials
from heldout.lessons.sections.limits import wide_models
from heldout.lessons.sections.lines import compares_losses
from heldout.lessons.sections.process import conditional_formula, conditional_grid
from heldout.lessons.sections.shared import short
from heldout.report.figures.gallery import Gallery
from heldout.report.figures.pictures import Room
from heldout.report.pages.render import render
from heldout.store.files import write_text
from heldout.store.listing import Entry


def math(source: str, display: str = "inline") -> Markup:
    """Returns LaTeX as MathML, so that the page needs no network."""
    return Markup(convert(source, display=display).replace(' xmlns="http://www.w3.org/1998/Math/MathML"', ""))


def _worked(board: Board) -> dict[str, Any]:
    solutions, name = board.solutions(), board.model.name
    # The page embeds its figures, so their files are not kept.
    with tempfile.TemporaryDirectory() as folder:
        gallery = Gallery(Path(folder), board.results.mark)
        figures = [loss_against_slope(board, gallery), loss_contours(board, gallery)]
    return {
        "figures": figures,
        "solutions": solutions,
        "disagreement": np.ptp(list(solutions.values()), axis=0).max(),
        "most_likely": board.most_likely(),
        "underflow": board.underflow(),
        "train": board.results.score(name, "train", "mse").value,
        "test": board.results.score(name, "test", "mse").value,
        "joint": board.truth.models[name].joint["mse"].value,
        "noise": board.truth.least_loss,
        "formula": conditional_formula(board.results, board.truth, name),
        "conditional": conditional_grid(board.truth, name),
        "differing": [claim for claim in board.results.audit.claims if claim.status == "differs"],
    }


def write_lessons(listing: list[Entry]) -> None:
    board = board_of(built(listing, "blackboard"))
    sine = built(listing, "sine")
    mail = built(listing, "enron")
    houses = built(listing, "houses")
    lymphoma = built(listing, "lymphoma")
    page = render(
        "lessons/templates/lessons.html",
        m=math,
        display=partial(math, display="block"),
        short=short,
        borrowed=partial(borrowed, Room()),
        datasets=described_datasets(listing),
        two_losses=houses if houses and compares_losses(houses) else None,
        wide=lymphoma if lymphoma and wide_models(lymphoma) else None,
        mail=mail,
        word=spam_word(mail),
        board=board,
        worked=_worked(board) if board else None,
        sine=sine,
        memoriser=memoriser(sine),
        poly=polynomials(sine),
        digits=basis_gain(built(listing, "mnist")),
    )
    write_text(paths.RESULTS / "lessons.html", page)
