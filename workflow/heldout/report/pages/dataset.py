"""A dataset's page, with its figures."""

from base64 import b64encode
from collections.abc import Callable
from itertools import accumulate, groupby
from pathlib import PurePosixPath

from heldout.config.tables import Layout
from heldout.report import doubts
from heldout.report.figures.drawings import key_of
from heldout.report.figures.fits import fit_figures
from heldout.report.figures.forest import answer_caption, answer_forest, drawn_questions
from heldout.report.figures.gallery import Gallery
from heldout.report.figures.pairs import pairs_plot
from heldout.report.figures.pictures import Picture
from heldout.report.figures.scores import score_chart
from heldout.report.figures.survival import survival_curves
from heldout.report.figures.timeline import time_plot
from heldout.report.figures.wide import image_sheet, telling_words, worst_mistakes
from heldout.report.pages.definitions import with_definitions
from heldout.report.pages.models import ModelView, model_figures, unfolded_model
from heldout.report.pages.render import Section, render
from heldout.report.results import DatasetResults
from heldout.report.tables import description, scores
from heldout.report.tables.follow_up import follow_up_grid
from heldout.report.text import intervals, methods, verdict
from heldout.report.text.answers import answered

# The page must stay under 3 MB.
DOWNLOAD_BYTES = 200_000
MoreSections = Callable[[DatasetResults, Gallery], list[Section]]


class Figures:
    """The figures of the whole dataset."""

    def __init__(self, results: DatasetResults, gallery: Gallery) -> None:
        self.questions = questions = answered(results)
        overview = results.overview
        data = key_of(results.shown_of_data())
        headings = [question.heading for question in questions]
        columns = results.shown_of_columns(overview.columns)
        asked = [results.audit.files["answers.csv"], overview.questions, columns, headings]
        scored = [list(results.models), results.audit.files["scores.csv"], results.unit(results.response)]
        self.answers = gallery.picture(asked, answer_forest, questions)
        self.timeline = gallery.picture([overview.timeline, data], time_plot, results)
        self.survival = gallery.picture([overview.follow_up, data], survival_curves, results)
        self.pairs = gallery.picture(data, pairs_plot, results)
        self.images = gallery.picture(data, image_sheet, results)
        self.words = gallery.picture(data, telling_words, results)
        self.mistakes = gallery.picture([overview.mistakes, data], worst_mistakes, results)
        self.scores = gallery.picture(scored, score_chart, results)
        self.fits = fit_figures(results, gallery)


def _lead_picture(results: DatasetResults, figures: Figures, first: ModelView) -> Picture | None:
    """Returns a picture of what the opening sentence is about: the first question, or the best model."""
    if figures.survival:
        return figures.survival
    if asked := figures.questions[:1]:
        if not (figures.answers and drawn_questions(asked)):
            return None
        return figures.answers.panel(0, answer_caption(asked))
    if first.name == verdict.leading_model(results):
        if suited := figures.timeline or figures.mistakes:
            return suited
        for names, picture in figures.fits:
            if first.name in names:
                return picture.panel(names.index(first.name), picture.caption)
        if diagnostics := first.figures.diagnostics:
            sentence = diagnostics.caption.partition(". ")[0].rstrip(".")
            return diagnostics.panel(0, f"{sentence}. The model is “{first.name}”.")
    return figures.scores.panel(0, figures.scores.caption) if figures.scores else None


def _by_folder(files: list[str]) -> dict[str, list[PurePosixPath]]:
    paths = sorted(map(PurePosixPath, set(files)), key=lambda path: (path.parent.parts, path.name))
    return {str(folder): list(inside) for folder, inside in groupby(paths, lambda path: path.parent)}


def _downloads(results: DatasetResults, files: list[str]) -> dict[str, str]:
    """Returns the LaTeX and Markdown files in base 64. A browser saves no such file from a link on disk."""
    paths = [results.folder / file for file in set(files) if file.endswith((".tex", ".md"))]
    paths.sort(key=lambda path: (path.stat().st_size, path))
    totals = accumulate(path.stat().st_size for path in paths)
    return {
        path.relative_to(results.folder).as_posix(): b64encode(path.read_bytes()).decode()
        for path, total in zip(paths, totals, strict=True)
        if total <= DOWNLOAD_BYTES
    }


def dataset_page(
    results: DatasetResults,
    models: list[ModelView],
    figures: Figures,
    gallery: Gallery,
    more_sections: MoreSections,
    files: Callable[[], list[str]],
) -> tuple[str, Picture | None]:
    """Returns the page and its leading picture. `files` names the results, once the figures are drawn."""
    best = verdict.leading_model(results)
    leading = results.asked_model or best
    featured = {model.name: model for model in results.featured}
    for view in models:
        if view.name in featured:
            view.figures = model_figures(results, featured[view.name], gallery)
    lead = _lead_picture(results, figures, models[0])
    sections = more_sections(results, gallery)
    fits: dict[str, list[Picture]] = {}
    for names, picture in figures.fits:
        fits.setdefault(models[0].name if models[0].name in names else names[0], []).append(picture)
    page = render(
        "report.html",
        results=results,
        audit=results.audit,
        overview=results.overview,
        answer=verdict.answer(results),
        leading=leading,
        lead=lead,
        questions=figures.questions,
        figures=figures,
        fits=fits,
        models=models,
        sections=sections,
        choices=list(intervals.choices(results)),
        standings=doubts.standings_of_leader(results, leading),
        doubts=doubts.gravest(results, {leading, results.best, unfolded_model(results)}),
        rows=methods.describe_rows(results),
        split=methods.describe_split(results),
        follow_up=follow_up_grid(results),
        described_by=description.described_by_grid(results, Layout()),
        description=description.description_grid(results, Layout()),
        scores=scores.score_grids(results),
        other_scores=scores.other_score_grid(results),
        comparisons=scores.comparison_grid(results),
        backtest=scores.backtest_grid(results),
        new_predictions={
            name: scores.new_prediction_grid(results, name, best) for name in results.overview.predict
        },
        methods=methods.methods(results),
        changes=description.change_grid(results),
        files=_by_folder(files()),
        downloads=_downloads(results, files()),
    )
    return with_definitions(page), lead
