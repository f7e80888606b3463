"""A dataset's page, with its figures."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from heldout.report import doubts, tables, wording
from heldout.report.answers import answered
from heldout.report.figures.diagnostics import diagnostic_figure
from heldout.report.figures.effects import effect_figures
from heldout.report.figures.fits import fit_figures
from heldout.report.figures.forest import answer_forest, model_forest
from heldout.report.figures.lasso import path_figure
from heldout.report.figures.pairs import pairs_plot
from heldout.report.figures.scores import score_chart
from heldout.report.figures.wide import image_sheet, telling_words, weight_images
from heldout.report.gallery import Gallery, Picture
from heldout.report.methods import methods
from heldout.report.page import Section, render
from heldout.report.paper import described_by_grid
from heldout.report.readings import readings
from heldout.report.results import SPLIT_NAMES, DatasetResults
from heldout.report.tables import Grid
from heldout.store.results import ModelFiles
from heldout.store.summary import Summary

MoreSections = Callable[[DatasetResults, Gallery], list[Section]]


@dataclass(frozen=True)
class ModelView:
    name: str
    description: str
    summary: Summary
    is_featured: bool
    is_fitted: bool
    standings: list[doubts.Standing]
    readings: list[str] = field(default_factory=list)
    coefficients: Grid | None = None
    final: Grid | None = None
    terms: Grid | None = None
    variances: Grid | None = None
    recipe: str | None = None
    penalty: str = ""
    pictures: list[Picture] = field(default_factory=list)
    further_pictures: list[Picture] = field(default_factory=list)


def _with_fit(view: ModelView, results: DatasetResults, model: ModelFiles, gallery: Gallery) -> ModelView:
    summary, table = model.summary, model.table("coefficients")
    quoted, final = table, None
    if summary.final_fit and summary.has_final_fit:
        quoted = model.table("final_coefficients")
        final = tables.coefficient_grid(results, model, quoted, summary.final_fit.references)
    sheets, weights, forest = [], [], []
    if view.is_featured:
        shown = results.shown_of_model(model)
        sheets = gallery.unless_drawn(["effects", shown], lambda: effect_figures(results, model, gallery))
        forest = gallery.unless_drawn(
            ["forest", shown], lambda: [model_forest(results, model, gallery), path_figure(model, gallery)]
        )
        weights = gallery.unless_drawn(
            ["weights", shown], lambda: [weight_images(results, model, table, gallery)]
        )
    return replace(
        view,
        readings=readings(results, model, quoted),
        coefficients=tables.coefficient_grid(results, model, table, summary.references),
        final=final,
        penalty=wording.penalty_name(summary),
        variances=tables.variance_grid(model),
        terms=tables.term_grid(model),
        recipe=(model.folder / "refit.py").read_text(encoding="utf-8") if model.wrote("refit.py") else None,
        pictures=[*forest, *weights, *sheets[:1]],
        further_pictures=sheets[1:],
    )


def _model_view(results: DatasetResults, model: ModelFiles, gallery: Gallery) -> ModelView:
    about = next(one for one in results.overview.models if one.name == model.name)
    view = ModelView(
        model.name,
        about.description,
        model.summary,
        model in results.featured,
        model.is_fitted,
        doubts.standings(results, model.name),
    )
    if model.is_fitted:
        view = _with_fit(view, results, model, gallery)
    if view.is_featured and model.summary.converged:
        shown = ["diagnostics", results.shown_of_model(model)]
        checks = gallery.unless_drawn(shown, lambda: [diagnostic_figure(results, model, gallery)])
        view = replace(view, pictures=[*view.pictures, *checks])
    return view


def dataset_page(results: DatasetResults, gallery: Gallery, more_sections: MoreSections) -> str:
    leading, questions = results.asked_model or wording.leading_model(results), answered(results)
    asked = [
        results.audit.files["answers.csv"],
        results.overview.model_dump(include={"questions", "columns"}),
        [one.heading for one in questions],
    ]
    forest = gallery.unless_drawn(asked, lambda: [answer_forest(questions, gallery)])
    of_data = gallery.unless_drawn(
        results.shown_of_data(),
        lambda: [draw(results, gallery) for draw in (pairs_plot, image_sheet, telling_words)],
    )
    scores = [list(results.models), results.audit.files["scores.csv"], results.unit(results.response)]
    (chart,) = gallery.unless_drawn(scores, lambda: [score_chart(results, gallery)])
    fits, sections = fit_figures(results, gallery), more_sections(results, gallery)
    # The leading model comes first, and so has the first claim on the page's room for figures.
    models = sorted(
        results.models.values(), key=lambda one: (not results.baseline_of(one.name), one.name != leading)
    )
    return render(
        "report.html",
        results=results,
        audit=results.audit,
        overview=results.overview,
        split_names=SPLIT_NAMES,
        answer=wording.answer(results),
        leading=leading,
        questions=questions,
        answer_pictures=forest,
        described_by=described_by_grid(results),
        methods=methods(results),
        folded=[one.name for one in models if one.summary.sweep and one not in results.featured],
        standings=doubts.standings(results, leading),
        rows=wording.describe_rows(results),
        split=wording.describe_split(results),
        data_pictures=of_data,
        description=tables.description_grid(results),
        scores=tables.score_grids(results),
        comparisons=tables.comparison_grid(results),
        backtest=tables.backtest_grid(results),
        score_chart=chart,
        fit_pictures=fits,
        sections=sections,
        models=[_model_view(results, model, gallery) for model in models],
        new_predictions={
            name: tables.new_prediction_grid(results, name, leading) for name in results.overview.predict
        },
    )
