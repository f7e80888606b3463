"""What a page shows of each model."""

from dataclasses import dataclass, field

from heldout.config.tables import Layout
from heldout.display.grid import Grid
from heldout.report import doubts
from heldout.report.figures.curves import curve_figures
from heldout.report.figures.diagnostics import diagnostic_figure
from heldout.report.figures.drawings import key_of
from heldout.report.figures.effects import effect_figures
from heldout.report.figures.forest import model_forest
from heldout.report.figures.gallery import Gallery
from heldout.report.figures.pictures import Picture
from heldout.report.figures.wide import weight_images
from heldout.report.results import DatasetResults, ShownModel
from heldout.report.tables.anova import anova_grid
from heldout.report.tables.coefficients import MOST_ROWS_A_PAGE, coefficient_grid, own_grids
from heldout.report.tables.scores import confusion_grid
from heldout.report.text.readings import readings
from heldout.report.text.verdict import leading_model, stated_score


@dataclass
class ModelFigures:
    weights: Picture | None = None
    forest: list[Picture] = field(default_factory=list)
    effects: list[Picture] = field(default_factory=list)
    diagnostics: Picture | None = None


@dataclass
class ModelView:
    name: str
    description: str
    standings: list[doubts.Standing]
    held_out_score: str
    readings: list[str] = field(default_factory=list)
    coefficients: Grid | None = None
    final: Grid | None = None
    terms: Grid | None = None
    own_tables: dict[str, Grid] = field(default_factory=dict)
    confusion: Grid | None = None
    recipe: str | None = None
    figures: ModelFigures = field(default_factory=ModelFigures)


def _add_tables(view: ModelView, results: DatasetResults, model: ShownModel, room: int) -> None:
    summary = model.summary
    if summary.has_final_fit:
        final = model.quoted("coefficients")
        view.final = coefficient_grid(results, model, final, summary.quoted_references, room)
        room -= len(view.final.rows)
    scored = model.table("coefficients")
    view.coefficients = coefficient_grid(results, model, scored, summary.references, room)
    view.readings = readings(results, model)
    view.own_tables = own_grids(model)
    view.terms = anova_grid(results, model, Layout(), is_narrow=True)
    view.recipe = (model.folder / "refit.py").read_text(encoding="utf-8") if model.wrote("refit.py") else None


def model_figures(results: DatasetResults, model: ShownModel, gallery: Gallery) -> ModelFigures:
    figures = ModelFigures()
    shown = key_of(results.shown_of_model(model))
    if model.summary.converged:
        figures.diagnostics = gallery.picture(shown, diagnostic_figure, results, model)
    if model.is_fitted:
        figures.weights = gallery.picture(shown, weight_images, results, model)
        figures.effects = gallery.pictures(shown, effect_figures, results, model)
        forest = gallery.picture(shown, model_forest, results, model)
        figures.forest = [*filter(None, [forest]), *gallery.pictures(shown, curve_figures, model)]
    return figures


def unfolded_model(results: DatasetResults) -> str | None:
    """Returns the model that the page opens with. Where a baseline wins, it is one of the reader's own."""
    leading = results.asked_model or leading_model(results)
    if leading in results.own_models:
        return leading
    return next((model.name for model in results.featured), leading)


def model_views(results: DatasetResults) -> list[ModelView]:
    """Returns them without their figures.

    The leading model comes first, and so has the first claim on the page's room. Baselines come last.
    """
    leading = unfolded_model(results)
    descriptions = {about.name: about.description for about in results.overview.models}
    featured = results.featured
    room = MOST_ROWS_A_PAGE
    views = []
    for name in sorted(results.models, key=lambda name: (name != leading, not results.baseline_of(name))):
        model = results.models[name]
        score = stated_score(results, name, results.quoted_split, with_interval=False)
        view = ModelView(name, descriptions[name], doubts.standings(results, name), score)
        if model.is_fitted:
            _add_tables(view, results, model, room)
            room -= sum(len(grid.rows) for grid in (view.coefficients, view.final, view.terms) if grid)
        if model in featured and model.summary.converged:
            view.confusion = confusion_grid(results, model)
        views.append(view)
    return views
