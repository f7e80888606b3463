"""What a page shows of each model."""

from dataclasses import dataclass, field, replace

from heldout.display.grid import Grid
from heldout.report import doubts
from heldout.report.figures.diagnostics import diagnostic_figure
from heldout.report.figures.effects import effect_figures
from heldout.report.figures.forest import model_forest
from heldout.report.figures.gallery import Gallery
from heldout.report.figures.lasso import path_figure
from heldout.report.figures.pictures import Picture
from heldout.report.figures.wide import weight_images
from heldout.report.results import DatasetResults
from heldout.report.tables.coefficients import MOST_ROWS_A_PAGE, coefficient_grid, term_grid, variance_grid
from heldout.report.tables.scores import confusion_grid
from heldout.report.text import verdict as wording
from heldout.report.text.readings import readings
from heldout.store.results import ModelFiles
from heldout.store.summary import Summary


@dataclass(frozen=True)
class ModelView:
    name: str
    description: str
    summary: Summary
    is_fitted: bool
    standings: list[doubts.Standing]
    held_out_score: str
    readings: list[str] = field(default_factory=list)
    coefficients: Grid | None = None
    final: Grid | None = None
    terms: Grid | None = None
    variances: Grid | None = None
    confusion: Grid | None = None
    recipe: str | None = None
    penalty: str = ""
    weights: Picture | None = None
    forest: list[Picture] = field(default_factory=list)
    effects: list[Picture] = field(default_factory=list)
    diagnostics: Picture | None = None


def _with_tables(view: ModelView, results: DatasetResults, model: ModelFiles, room: int) -> ModelView:
    summary, quoted, final = model.summary, model.quoted("coefficients"), None
    if summary.final_fit and summary.has_final_fit:
        final = coefficient_grid(results, model, quoted, summary.final_fit.references, room)
        room -= len(final.rows)
    return replace(
        view,
        readings=readings(results, model, quoted),
        coefficients=coefficient_grid(results, model, model.table("coefficients"), summary.references, room),
        final=final,
        penalty=wording.penalty_name(summary),
        variances=variance_grid(model),
        terms=term_grid(model),
        recipe=(model.folder / "refit.py").read_text(encoding="utf-8") if model.wrote("refit.py") else None,
    )


def _with_figures(view: ModelView, results: DatasetResults, model: ModelFiles, gallery: Gallery) -> ModelView:
    shown = results.shown_of_model(model)
    checks = gallery.unless_drawn(
        ["diagnostics", shown], lambda: [diagnostic_figure(results, model, gallery)]
    )
    view = replace(view, diagnostics=next(iter(checks), None), confusion=confusion_grid(results, model))
    if not model.is_fitted:
        return view
    weights = gallery.unless_drawn(["weights", shown], lambda: [weight_images(results, model, gallery)])
    return replace(
        view,
        weights=next(iter(weights), None),
        effects=gallery.unless_drawn(["effects", shown], lambda: effect_figures(results, model, gallery)),
        forest=gallery.unless_drawn(
            ["forest", shown], lambda: [model_forest(results, model, gallery), path_figure(model, gallery)]
        ),
    )


def model_views(results: DatasetResults, gallery: Gallery, leading: str | None) -> list[ModelView]:
    """The leading model comes first, and so has the first claim on the page's room. Baselines come last."""
    descriptions = {one.name: one.description for one in results.overview.models}
    views, room, featured = [], MOST_ROWS_A_PAGE, results.featured
    for name in sorted(results.models, key=lambda name: (name != leading, not results.baseline_of(name))):
        model = results.models[name]
        score = wording.stated_score(results, name, results.held_out or "train", with_interval=False)
        view = ModelView(
            name, descriptions[name], model.summary, model.is_fitted, doubts.standings(results, name), score
        )
        if model.is_fitted:
            view = _with_tables(view, results, model, room)
            room -= sum(len(grid.rows) for grid in (view.coefficients, view.final, view.terms) if grid)
        if model in featured and model.summary.converged:
            view = _with_figures(view, results, model, gallery)
        views.append(view)
    return views
