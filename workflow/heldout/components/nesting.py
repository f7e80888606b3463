"""Whether groups that a mixed model crosses may be nested, with labels that start afresh in each parent."""

from collections.abc import Iterator
from itertools import combinations

import pandas as pd

from heldout.components.base import Finding
from heldout.components.change import Change, replacing
from heldout.config.model import Model
from heldout.language.syntax import quote
from heldout.prepare.splitting import sorted_codes
from heldout.store.results import ModelFiles
from heldout.store.tables import Table

# With about one row for each pair of labels, a nested group would be no more than a row.
ROWS_A_PAIR = 1.5


def _counts_from_the_first(pairs: pd.DataFrame, inner: str, outer: str) -> bool:
    """Whether every parent has the first few labels, as when classes are numbered within each school."""
    places = pd.Series(sorted_codes(pairs[inner])).groupby(sorted_codes(pairs[outer]))
    return bool((places.max() + 1 == places.size()).all())


def crossed_or_nested(model: ModelFiles, settings: Model, table: Table) -> Iterator[Finding]:
    """Where the labels cannot tell which is the inner grouping, it is the one that explains less.

    A label that means another group in each parent has next to no effect of its own.
    """
    assert settings.parsed.random and model.summary.random
    variances = {effect.grouping: effect.variance for effect in reversed(model.summary.random.components)}
    terms = {
        term.group_columns[0]: term for term in settings.parsed.random.terms if len(term.group_columns) == 1
    }
    for first, second in combinations(terms, 2):
        rows = table.frame.loc[~table.is_test, [first, second]]
        pairs = rows.drop_duplicates()
        has_own_effect = any({first, second} == set(name.split(":")) for name in model.summary.random.levels)
        if has_own_effect or len(pairs) == pairs.nunique().max() or len(rows) < ROWS_A_PAIR * len(pairs):
            continue
        inner, outer = min(
            [(first, second), (second, first)],
            key=lambda order: (not _counts_from_the_first(pairs, *order), variances[order[0]]),
        )
        nested = f"{terms[inner].written.partition('|')[0]}| {quote(outer)}:{quote(inner)})"
        yield Finding(
            "note",
            f'the same labels of "{inner}" occur within several values of "{outer}", so the model takes the '
            f"two to be crossed: one label is the same {inner} everywhere. If each {outer} has its own, they "
            f"are nested. Then write {nested} in place of {terms[inner].written}.",
            change=Change(formula=replacing(terms[inner].written, nested)),
        )
