"""Whether standard errors rest on too few clusters, in all or for some term.

Clustered errors are too small for a term that few clusters have (MacKinnon and Webb, 2017).
"""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from heldout.audit.dependence import with_errors
from heldout.audit.evidence import Evidence, Finding
from heldout.audit.remedies import NOTHING_HELD_OUT, robust_errors, to_errors
from heldout.components import traits_of
from heldout.components.base import FEWEST_CLUSTERS
from heldout.components.change import Change, adding
from heldout.config.model import Errors
from heldout.language.english import counted, listed
from heldout.language.evaluate import Evaluator
from heldout.language.formulas import WIDE, levelled, term_name
from heldout.language.functions import argument
from heldout.language.syntax import Node, quote
from heldout.language.values import as_labels, kind_of
from heldout.store.results import ModelFiles

FEWEST_FOR_A_TERM = 5


def _multiplied(factor: Node) -> list[Node]:
    """Returns a and b for I(a * b), which is an interaction by another spelling."""
    if factor.calls("I", "poly", "bs", "ns"):
        return _multiplied(argument(factor))
    if factor.kind == "operator" and set(factor.value.split()) in ({"*"}, {"and"}):
        return [part for operand in factor.arguments for part in _multiplied(operand)]
    return [factor] if factor.columns and not factor.calls(*WIDE) else []


def _levels(factor: Node, evaluator: Evaluator) -> pd.Series:
    """Returns each row's level. An amount has one level, that of the rows in which it is not 0."""
    values = evaluator.value(levelled(factor))
    if levelled(factor) is not factor or kind_of(values) == "category" or values.nunique() <= 2:
        return as_labels(values).cat.rename_categories(lambda label: f'"{label}"')
    is_present = (values != 0) & values.notna()
    return pd.Series(pd.Categorical.from_codes(is_present.astype(int) - 1, ["not 0"]), values.index)


def _rarest_cell(factors: list[Node], evaluator: Evaluator, clusters: pd.Series) -> str | None:
    """Describes a level of one factor, or else a cell of them all, that too few clusters have."""
    levels = {levelled(factor).name: _levels(factor, evaluator) for factor in factors}
    counts: dict[tuple[str, ...], pd.Series] = {
        (name,): clusters.groupby(level, observed=True).nunique() for name, level in levels.items()
    }
    if any(len(count) > 2 and (count == 1).all() for count in counts.values()):
        return None  # These are the clusters' own effects, which nobody tests.
    if len(levels) > 1:
        counts[tuple(levels)] = clusters.groupby(list(levels.values()), observed=True).nunique()
    for names, count in counts.items():
        if len(count) and count.min() < FEWEST_FOR_A_TERM:
            cell = count.idxmin() if len(names) > 1 else [count.idxmin()]
            where = " and ".join(f"{name} is {level}" for name, level in zip(names, cell, strict=True))
            return f"{where} in only {count.min()}"
    return None


def _terms_of_few_clusters(evidence: Evidence, model: ModelFiles, column: str) -> dict[str, str]:
    frame = evidence.table.frame[~evidence.table.is_test]
    evaluator = Evaluator(frame)
    cells = {}
    for term in evidence.terms_of(model):
        factors = [part for factor in term for part in _multiplied(factor)]
        if cell := _rarest_cell(factors, evaluator, frame[column]):
            cells[term_name(term)] = cell
    return cells


def _own_effects(evidence: Evidence, model: ModelFiles, column: str) -> Change | None:
    """The clusters' own coefficients would absorb a predictor that is constant within them."""
    frame = evidence.training.frame
    others = [name for name in model.summary.narrow_predictors if name != column]
    if any(frame.groupby(column, observed=True)[name].nunique().max() == 1 for name in others):
        return None
    if not (errors := robust_errors(model.summary)):
        return None
    if others := [name for name in model.summary.errors.columns if name != column]:
        errors = Errors(kind="cluster", column=others[0])
    has_effects = column in (*model.summary.categories, *traits_of(model.summary).absorbed_columns)
    change = replace(to_errors(errors), formula=adding([] if has_effects else [f"C({quote(column)})"]))
    if evidence.spec.validated_by == ("group", column):
        # A cluster that is held out whole would have no coefficient.
        return replace(change, dataset={"group": None, **NOTHING_HELD_OUT})
    return change


def _of_one_way(evidence: Evidence, model: ModelFiles, column: str) -> Iterator[Finding]:
    is_only_way = len(model.summary.errors.columns) == 1
    count = (model.summary.clusters or 0) if is_only_way else evidence.training.frame[column].nunique()
    if count < FEWEST_CLUSTERS:
        change = _own_effects(evidence, model, column)
        remedy = "A predictor that is constant within clusters needs data from more of them."
        if change:
            remedy = "Give each an effect of its own instead, with robust errors that do not cluster by it."
        if change and change.dataset:
            remedy += " Such a model cannot predict new clusters, so none can be held out."
        yield Finding(
            "warn",
            f'its standard errors rest on only {counted(count, "cluster")} of "{column}". With fewer '
            f"than {FEWEST_CLUSTERS}, clustered standard errors tend to be too small. {remedy}",
            model.name,
            change=change,
        )
    elif cells := _terms_of_few_clusters(evidence, model, column):
        yield Finding(
            "warn",
            f'of the {count:,} clusters of "{column}", {listed(dict.fromkeys(cells.values()))}. The '
            f"clustered errors of {listed(cells)} are therefore too small, however many rows there are. "
            "Merge such a level with another, or get more such clusters.",
            model.name,
            terms=tuple(cells),
        )
    elif column in model.summary.categories:
        yield Finding(
            "note",
            f'each coefficient of "{column}" rests on one cluster, so do not quote its interval or p-value. '
            "The other terms are not affected.",
            model.name,
            terms=(column,),
        )


def few_clusters(evidence: Evidence) -> Iterator[Finding]:
    for model in with_errors(evidence):
        yield from evidence.own_findings(model, "few-clusters")
        for column in model.summary.errors.columns if model.summary.clusters else ():
            yield from _of_one_way(evidence, model, column)
