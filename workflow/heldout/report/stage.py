"""The report stage: a dataset's figures, tables and page, and last its manifest."""

import shutil
from typing import Any

from heldout.config.dataset import BASELINE
from heldout.files import PARTIAL_SUFFIX, sha256_of, write_json, write_text
from heldout.report import tables, teaching, wording
from heldout.report.exports import write_exports
from heldout.report.figures.diagnostics import diagnostic_figure
from heldout.report.figures.effects import effect_figures
from heldout.report.figures.fits import fit_figures
from heldout.report.figures.pairs import pairs_plot
from heldout.report.figures.scores import score_chart
from heldout.report.figures.wide import image_sheet, telling_words, weight_images
from heldout.report.gallery import Gallery
from heldout.report.page import render
from heldout.report.results import SPLIT_NAMES, DatasetResults
from heldout.result_files import ModelFiles

MANIFEST = "manifest.json"
LONGEST_RECIPE = 20_000


def _model_view(results: DatasetResults, model: ModelFiles, gallery: Gallery) -> dict[str, Any]:
    summary, is_featured = model.summary, model in results.featured
    about = next(one for one in results.overview["models"] if one["name"] == model.name)
    view: dict[str, Any] = {
        **about,
        "summary": summary,
        "is_featured": is_featured,
        "is_fitted": model.is_fitted,
    }
    pictures, further = [], []
    if model.is_fitted:
        table, final, recipe = (
            model.table("coefficients"),
            model.table("final_coefficients"),
            model.folder / "refit.py",
        )
        view |= {
            "readings": wording.readings(results, model, table if final.empty else final),
            "coefficients": tables.coefficient_grid(results, model, table, summary["references"]),
            "final": None
            if final.empty
            else tables.coefficient_grid(results, model, final, summary["final_fit"]["references"]),
            "terms": tables.term_grid(model),
            "recipe": recipe.read_text(encoding="utf-8")
            if recipe.is_file() and recipe.stat().st_size < LONGEST_RECIPE
            else None,
        }
        if is_featured:
            sheets = effect_figures(results, model, gallery)
            pictures, further = [weight_images(results, model, table, gallery), *sheets[:1]], sheets[1:]
    if is_featured and summary["converged"]:
        pictures.append(diagnostic_figure(results, model, gallery))
    return view | {"pictures": [one for one in pictures if one], "further_pictures": further}


def _page(results: DatasetResults, gallery: Gallery) -> str:
    leading = wording.leading_model(results)
    of_data = [pairs_plot(results, gallery), image_sheet(results, gallery), telling_words(results, gallery)]
    chart, fits, sections = (
        score_chart(results, gallery),
        fit_figures(results, gallery),
        teaching.sections(results, gallery),
    )
    # The leading model comes first, and so has the first claim on the page's room for figures.
    models = sorted(results.models.values(), key=lambda one: (one.name == BASELINE, one.name != leading))
    return render(
        "report.html",
        results=results,
        audit=results.audit,
        overview=results.overview,
        split_names=SPLIT_NAMES,
        answer=wording.answer(results),
        leading=leading,
        folded=[one.name for one in models if one.summary["sweep"] and one not in results.featured],
        split=wording.describe_split(results),
        data_pictures=[one for one in of_data if one],
        description=tables.description_grid(results),
        scores=tables.score_grids(results),
        comparisons=tables.comparison_grid(results),
        score_chart=chart,
        fit_pictures=fits,
        sections=sections,
        models=[_model_view(results, model, gallery) for model in models],
        new_predictions={
            name: tables.new_prediction_grid(results, name, leading) for name in results.overview["predict"]
        },
    )


def report(name: str, stamp: dict[str, Any]) -> None:
    results = DatasetResults(name)
    folder = results.folder
    for made_here in ("figures", "tables"):
        shutil.rmtree(folder / made_here, ignore_errors=True)
    for leftover in list(folder.rglob(f".*{PARTIAL_SUFFIX}")):
        leftover.unlink()
    page = _page(results, Gallery(folder / "figures", results.mark))
    write_exports(results, folder / "tables")
    write_text(folder / "report.html", page)
    files = sorted(path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("."))
    hashes = {
        path.relative_to(folder).as_posix(): sha256_of(path) for path in files if path != folder / MANIFEST
    }
    # For the terminal, which reads no table.
    headline = {"answer": wording.short_answer(results), "verdict": results.audit["verdict"]}
    write_json(folder / MANIFEST, {"format": 1, **stamp, **headline, "files": hashes})
