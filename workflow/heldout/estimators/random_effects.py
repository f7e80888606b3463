"""What a mixed model has learned of its groups."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from heldout.language.evaluate import Evaluator, Learned
from heldout.language.random_effects import RandomPart
from heldout.language.values import Floats, as_labels
from heldout.store.tables import Table

SEPARATOR = "\x1f"


def group_labels(columns: tuple[str, ...], table: Table) -> pd.Series:
    """Missing for a row that lacks one of the columns."""
    if not set(columns) <= set(table.frame):
        return pd.Series([None] * len(table), dtype="str")
    first, *others = (as_labels(table.frame[name]).astype("str") for name in columns)
    return first.str.cat(others, sep=SEPARATOR) if others else first


def raw_design(part: RandomPart, table: Table, learned: Learned) -> Floats:
    evaluator = Evaluator(table.frame, learned)
    return np.column_stack([np.ones((len(table), int(part.intercept))), *map(evaluator.number, part.slopes)])


def _quadratic(rows: Floats, matrices: Floats) -> Floats:
    return np.asarray(np.einsum("...j,...jk,...k->...", rows, matrices, rows))


@dataclass(frozen=True)
class Grouping:
    columns: tuple[str, ...]
    labels: pd.Index
    prior: Floats
    """The covariance of a new level's own effects."""
    effects: Floats
    """Of each level, with those of the coarser levels that it lies in."""
    covariances: Floats
    """What the rows leave uncertain of those."""


@dataclass(frozen=True)
class RandomEffects:
    part: RandomPart
    standardising: Floats
    """From the intercept and the slopes' columns to those that the effects multiply."""
    groupings: list[Grouping]
    """From the coarsest."""
    usual_variance: float
    """That a new group adds to a training row, on average."""
    learned: Learned = field(default_factory=dict)
    """The training means and standard deviations, for center() and scale() in a slope."""

    def moments(self, table: Table) -> tuple[Floats, Floats]:
        """The mean and the variance that its groups add to each row."""
        design = raw_design(self.part, table, self.learned) @ self.standardising
        mean, variance = np.zeros((2, len(table)))
        for grouping in self.groupings:
            levels = grouping.labels.get_indexer(group_labels(grouping.columns, table))
            known = levels >= 0
            variance += _quadratic(design, grouping.prior)
            mean[known] = np.einsum("ij,ij->i", design[known], grouping.effects[levels[known]])
            variance[known] = _quadratic(design[known], grouping.covariances[levels[known]])
        return np.where(np.isnan(variance), np.nan, mean), variance
