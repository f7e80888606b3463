"""The check that the rows chosen under `tables` exist."""

from collections.abc import Iterable

from heldout.audit.evidence import Evidence
from heldout.config.tables import Tables
from heldout.errors import located, require_known


def _require(key: str, names: Iterable[str], kind: str, known: list[str]) -> None:
    with located(f"tables, {key}"):
        for name in names:
            require_known(kind, name, dict.fromkeys(known))


def checked_layouts(evidence: Evidence) -> Tables:
    tables = evidence.spec.tables
    _require("answers", tables.answers.rows, "question", list(evidence.spec.questions))
    # A fit that failed has no terms or scores to check against.
    if all(model.summary.converged for model in evidence.own_models):
        shapes = [shape for model in evidence.fitted for shape in model.summary.terms]
        terms = [name for shape in shapes for name in (shape.term, *shape.columns)]
        _require("models", tables.models.rows, "term", ["Intercept", *terms])
        _require("anova", tables.anova.rows, "term", terms)
        _require("models", tables.models.scores or (), "score", ["aic", *evidence.scored.scores.metric])
    return tables
