"""The report's figures of one model, as matplotlib's objects."""

import io
from functools import partial
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from heldout.report.figures.curves import curve_figures
from heldout.report.figures.diagnostics import diagnostic_figure
from heldout.report.figures.drawings import Drawing
from heldout.report.figures.effects import effect_figures
from heldout.report.figures.forest import answer_forest, model_forest
from heldout.report.figures.gallery import Gallery
from heldout.report.figures.pairs import pairs_plot
from heldout.report.figures.pictures import Picture
from heldout.report.figures.sheet import Sheet
from heldout.report.figures.survival import survival_curves
from heldout.report.figures.wide import weight_images
from heldout.report.results import DatasetResults, ShownModel
from heldout.report.text.answers import answered


def _as_png(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi="figure")
    return file.getvalue()


class Album(Gallery):
    """Keeps its figures, and writes no file."""

    def __init__(self, mark: str) -> None:
        super().__init__(Path(), mark)
        self.figures: dict[str, Figure] = {}

    def add(self, name: str, drawn: Figure | Sheet, caption: str) -> Picture:
        figure = drawn if isinstance(drawn, Figure) else drawn.figure
        figure.set_label(caption)
        # Jupyter shows a figure that pyplot did not make only if it has this method.
        vars(figure)["_repr_png_"] = partial(_as_png, figure)
        self.figures[name] = figure
        return super().add(name, drawn, caption)

    def _write(self, drawing: Drawing) -> Picture:
        return Picture(drawing.name, drawing.caption, drawing.png, self.room)


def draw(results: DatasetResults, model: ShownModel) -> dict[str, Figure]:
    with mpl.rc_context():
        album = Album(results.mark)
        answer_forest([asked for asked in answered(results) if asked.model is model], album)
        if model.is_fitted:
            effect_figures(results, model, album)
            model_forest(results, model, album)
            curve_figures(model, album)
            weight_images(results, model, album)
        if model.summary.converged:
            diagnostic_figure(results, model, album)
        survival_curves(results, album)
        pairs_plot(results, album)
    return {name.replace(f"_{model.name}", "", 1): figure for name, figure in album.figures.items()}
