"""Which interval to quote, where models of the same terms give different ones."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from heldout.language.english import listed
from heldout.report import doubts
from heldout.report.results import DatasetResults, ShownModel
from heldout.report.text.comparisons import DIFFERENCE, Estimate
from heldout.report.text.terms import labelled_term

# Intervals differ from this ratio of their widths.
LEAST_RATIO = 1.15


@dataclass(frozen=True)
class Choice:
    models: list[str]
    text: str


def _rivals(results: DatasetResults) -> list[list[ShownModel]]:
    """Returns the sets of models whose coefficients estimate the same things."""
    groups: dict[object, list[ShownModel]] = {}
    for model in results.featured:
        summary = model.summary
        if model.is_fitted and model.traits.has_standard_errors:
            roles = tuple(summary.roles.get(key) for key in ("exposure", "trials", "offset", "strata"))
            scale = (summary.meaning.effect, summary.link, summary.centre, model.wording.coefficients_of)
            outputs = tuple(model.quoted("coefficients").columns.intersection(["class", "part"]))
            terms = frozenset([*model.shapes, *model.wording.held_alike, model.wording.coefficient_clause])
            groups.setdefault((terms, roles, scale, outputs), []).append(model)
    return [models for models in groups.values() if len(models) > 1]


def _intervals(model: ShownModel) -> pd.DataFrame:
    table = model.quoted("coefficients")
    table = table[table.whole_term.isin(model.shapes) & (table.high > table.low)]
    return table.drop_duplicates("term", keep=False).set_index("term")


def _disputed(results: DatasetResults, model: ShownModel, tables: list[pd.DataFrame]) -> str | None:
    """Returns a coefficient whose intervals differ, by preference a whole effect that is asked about."""
    widths = pd.concat([table.high - table.low for table in tables], axis=1, join="inner")
    ratios = widths.max(axis=1) / widths.min(axis=1)
    asked = {name for question in results.overview.questions for name in question.columns}

    def interest(term: str) -> tuple[bool, bool, float]:
        shape = model.shapes[tables[0].whole_term[term]]
        return not asked.isdisjoint(shape.columns), not shape.is_partial, ratios[term]

    return max(ratios.index[ratios >= LEAST_RATIO], key=interest, default=None)


def _advice(results: DatasetResults, widths: dict[str, float], warned: dict[str, list[str]]) -> str:
    sound = [name for name in widths if not warned[name]]
    if not sound:
        return "The audit warns about each of them, so follow its advice before quoting any."
    if len(sound) == 1:
        return f"Quote that of “{sound[0]}”, the only one about which the audit has no warning."
    if results.asked_model in sound:
        return (
            f"Quote that of “{results.asked_model}”: the audit has no warning about it, and it is the model "
            "that the question names. Picking another for its result would overstate the evidence."
        )
    widest = max(sound, key=widths.__getitem__)
    return (
        f"Unless you chose a model before seeing them, quote that of “{widest}”: it is the widest about "
        "which the audit has no warning, and so the least likely to overstate the evidence."
    )


def choices(results: DatasetResults) -> Iterator[Choice]:
    for models in _rivals(results):
        tables = list(map(_intervals, models))
        if (term := _disputed(results, models[0], tables)) is None:
            continue
        shape = models[0].shapes[tables[0].whole_term[term]]
        names = doubts.names_of(shape, term)
        widths = {}
        warned = {}
        stated = []
        for model, table in zip(models, tables, strict=True):
            row = table.loc[term]
            widths[model.name] = row.high - row.low
            findings = filter(names.is_named_by, doubts.on_estimates(results, model.name))
            warned[model.name] = doubts.checks_of(findings)
            warning = f" (warning: {', '.join(warned[model.name])})" if warned[model.name] else ""
            stated.append(
                f"{Estimate(DIFFERENCE, row.estimate, row.low, row.high).bounds} from “{model.name}”{warning}"
            )
        quoted = listed([f"“{name}”" for name in widths], len(widths))
        text = (
            f"The models {quoted} have the same terms, but assume different things about how the rows vary, "
            "and so give different intervals. For example, the 95% CI of the coefficient of "
            f"{labelled_term(results, shape, term)} is {listed(stated, len(stated))}."
        )
        yield Choice(list(widths), f"{text} {_advice(results, widths, warned)}")
