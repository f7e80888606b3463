"""A dataset's page, with its figures."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from pathlib import PurePosixPath

from heldout.report import doubts
from heldout.report.figures.fits import fit_figures
from heldout.report.figures.forest import answer_forest
from heldout.report.figures.gallery import Gallery
from heldout.report.figures.pairs import pairs_plot
from heldout.report.figures.pictures import Picture
from heldout.report.figures.scores import score_chart
from heldout.report.figures.timeline import time_plot
from heldout.report.figures.wide import image_sheet, telling_words, worst_mistakes
from heldout.report.pages.models import ModelView, model_views
from heldout.report.pages.render import Section, render
from heldout.report.results import SPLIT_NAMES, DatasetResults
from heldout.report.tables import scores as tables
from heldout.report.tables.paper import described_by_grid
from heldout.report.text import verdict as wording
from heldout.report.text.answers import Answered, answered
from heldout.report.text.methods import methods

MoreSections = Callable[[DatasetResults, Gallery], list[Section]]


@dataclass(frozen=True)
class Figures:
    """Those of the whole dataset."""

    answers: Picture | None
    timeline: Picture | None
    pairs: Picture | None
    images: Picture | None
    words: Picture | None
    mistakes: Picture | None
    scores: Picture | None
    fits: list[tuple[list[str], Picture]]


def _figures(results: DatasetResults, questions: list[Answered], gallery: Gallery) -> Figures:
    def drawn(
        draw: Callable[[DatasetResults, Gallery], Picture | None], *made_from: object
    ) -> Picture | None:
        return next(
            iter(gallery.unless_drawn([draw.__name__, *made_from], lambda: [draw(results, gallery)])), None
        )

    overview, data, files = results.overview, results.shown_of_data(), results.audit.files
    asked = [files["answers.csv"], overview.questions, overview.columns, [one.heading for one in questions]]
    return Figures(
        answers=drawn(lambda *_: answer_forest(questions, gallery), asked),
        timeline=drawn(time_plot, overview.timeline, overview.response, overview.columns, data),
        pairs=drawn(pairs_plot, data),
        images=drawn(image_sheet, data),
        words=drawn(telling_words, data),
        mistakes=drawn(worst_mistakes, overview.mistakes, data),
        scores=drawn(score_chart, list(results.models), files["scores.csv"], results.unit(results.response)),
        fits=fit_figures(results, gallery),
    )


def _lead_picture(figures: Figures, models: list[ModelView]) -> Picture | None:
    """The one that suits the kind of data, and otherwise the one nearest to the answer."""
    first = models[0]
    weights = next((model.weights for model in models if model.weights), None)
    if suited := figures.timeline or weights or figures.words:
        return suited
    if figures.answers:
        return figures.answers.panel(0, figures.answers.caption)
    for names, picture in figures.fits:
        if first.name in names:
            return picture.panel(names.index(first.name), picture.caption)
    if first.diagnostics:
        return first.diagnostics.panel(
            0, f"{first.name}: {first.diagnostics.caption.partition('. ')[0].rstrip('.')}."
        )
    return figures.scores.panel(0, figures.scores.caption) if figures.scores else None


def _unfolded(results: DatasetResults, leading: str | None) -> str | None:
    """The one whose predictions the page opens with. Where a baseline wins, one of the reader's own."""
    if results.overview.timeline:
        return results.overview.timeline.model
    if leading and results.baseline_of(leading):
        return leading
    return next((model.name for model in results.featured), leading)


def _by_folder(files: list[str]) -> dict[str, list[PurePosixPath]]:
    paths = sorted(map(PurePosixPath, set(files)), key=lambda path: (path.parent.parts, path.name))
    return {str(folder): list(inside) for folder, inside in groupby(paths, lambda path: path.parent)}


def dataset_page(
    results: DatasetResults, gallery: Gallery, more_sections: MoreSections, files: Callable[[], list[str]]
) -> tuple[str, Picture | None]:
    """The page, and the picture that it leads with. `files` names the results, once the figures are drawn."""
    leading, questions = results.asked_model or wording.leading_model(results), answered(results)
    unfolded = _unfolded(results, leading)
    figures, models = _figures(results, questions, gallery), model_views(results, gallery, unfolded)
    lead, sections = _lead_picture(figures, models), more_sections(results, gallery)
    fits: dict[str, list[Picture]] = {}
    for names, picture in figures.fits:
        fits.setdefault(models[0].name if models[0].name in names else names[0], []).append(picture)
    page = render(
        "report.html",
        results=results,
        audit=results.audit,
        overview=results.overview,
        split_names=SPLIT_NAMES,
        answer=wording.answer(results),
        leading=leading,
        lead=lead,
        questions=questions,
        figures=figures,
        fits=fits,
        models=models,
        sections=sections,
        standings=doubts.standings_of_leader(results, leading),
        doubts=doubts.gravest(results, {leading, results.best, unfolded}),
        rows=wording.describe_rows(results),
        split=wording.describe_split(results),
        described_by=described_by_grid(results),
        description=tables.description_grid(results),
        scores=tables.score_grids(results),
        comparisons=tables.comparison_grid(results),
        backtest=tables.backtest_grid(results),
        new_predictions={
            name: tables.new_prediction_grid(results, name, wording.leading_model(results))
            for name in results.overview.predict
        },
        methods=methods(results),
        changes=tables.change_grid(results),
        files=_by_folder(files()),
    )
    return page, lead
