"""The terms that the author chose for a table."""

from heldout.config.tables import Layout
from heldout.language.english import listed
from heldout.report.results import DatasetResults, ShownModel
from heldout.report.text.terms import labelled_term


def place_of(layout: Layout, model: ShownModel, term: str) -> int | None:
    """Returns where a term comes, or None if it is left out. A column stands for the terms of it alone."""
    shape = model.shapes.get(term)
    names = [term if shape else "Intercept"]
    if shape and len(shape.columns) == 1:
        names += shape.columns
    places = (layout.rows.index(name) for name in names if name in layout.rows)
    return next(places, None) if layout.rows else 0


def terms_not_shown(results: DatasetResults, layout: Layout, model: ShownModel) -> str:
    """Names them in a sentence, since the estimates that are shown are adjusted for them."""
    shapes = [shape for shape in model.summary.terms if place_of(layout, model, shape.term) is None]
    labels = [labelled_term(results, shape, shape.term) for shape in shapes]
    return f"The model “{model.name}” also includes {listed(labels, most=20)}." if labels else ""
