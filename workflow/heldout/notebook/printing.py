"""A fit as text for a terminal, and as HTML for Jupyter."""

from functools import partial
from typing import Any

from heldout.commands import show
from heldout.notebook.study import Study
from heldout.report.tables.coefficients import MOST_ROWS_A_PAGE, coefficient_grid, own_grids
from heldout.report.text import verdict
from heldout.report.text.answers import answered
from heldout.report.text.readings import readings


def _merged(old: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    old = old if isinstance(old, dict) else {}
    merged = old | {key: _merged(old.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in merged.items() if value is not None}


def _as_keywords(study: Study, name: str, change: dict[str, Any]) -> str:
    """Says how to make a change in a call of `fit`, where a keyword replaces its whole key."""
    changed = _merged(study.dataset.content, change)
    keys = {key: changed.get(key) for key in change if key != "models"}
    keys |= {key: changed["models"][name].get(key) for key in change.get("models", {}).get(name, {})}
    return f"Fit it again with: {', '.join(f'{key}={value!r}' for key, value in keys.items())}"


def _remedy(study: Study, name: str) -> show.Remedy:
    return show.in_the_file if study.frame is None else partial(_as_keywords, study, name)


def as_text(study: Study, name: str) -> str:
    with study.opened_with_effects(name) as results:
        text = show.described(results, name, _remedy(study, name))
    return text if study.is_current else f"{show.OUT_OF_DATE}\n\n{text}"


def as_html(study: Study, name: str) -> str:
    from heldout.report.pages.render import render  # Jinja is needed only here.

    with study.opened_with_effects(name) as results:
        model = results.models[name]
        tables = {}
        if model.is_fitted:
            table = model.quoted("coefficients")
            grid = coefficient_grid(results, model, table, model.summary.quoted_references, MOST_ROWS_A_PAGE)
            tables = {"Coefficients": grid, **own_grids(model)}
        answers = [
            sentence for asked in answered(results) if asked.model is model for sentence in asked.sentences
        ]
        return render(
            "notebook.html",
            notices=[
                notice for notice in (results.mark, not study.is_current and show.OUT_OF_DATE) if notice
            ],
            model=model,
            sentences=answers or (readings(results, model) if model.is_fitted else []),
            verdict=verdict.answer(results),
            tables=tables,
            notes=show.reading_notes(results, name),
            warnings=[finding for finding in results.findings_on(name) if finding.is_raised],
            remedy=_remedy(study, name),
        )
