"""What a mixed model has learned of its groups."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from heldout.families import Observed
from heldout.fitted.component import Component
from heldout.language.evaluate import Evaluator, Learned
from heldout.language.random_effects import RandomPart
from heldout.language.values import Floats, as_labels
from heldout.store.tables import Table

SEPARATOR = "\x1f"


def group_labels(columns: tuple[str, ...], table: Table) -> pd.Series:
    """Returns each row's group, which is missing if the row lacks one of the columns."""
    if not set(columns) <= set(table.frame):
        return pd.Series([None] * len(table), dtype="str")
    first, *others = (as_labels(table.frame[name]).astype("str") for name in columns)
    return first.str.cat(others, sep=SEPARATOR) if others else first


def random_design(part: RandomPart, table: Table, learned: Learned) -> Floats:
    """Returns the columns that the random effects multiply: the intercept, and then the slopes' values."""
    evaluator = Evaluator(table.frame, learned)
    return np.column_stack([np.ones((len(table), int(part.intercept))), *map(evaluator.number, part.slopes)])


def quadratic_forms(rows: Floats, matrices: Floats) -> Floats:
    return np.asarray(np.einsum("...j,...jk,...k->...", rows, matrices, rows))


def _with_variance(conditions: Observed, variance: Floats | float, dispersion: float) -> Observed:
    """A row's variance is the dispersion over its weight, so a lower weight adds to it."""
    return replace(conditions, weights=1 / (1 / conditions.weights + variance / dispersion))


@dataclass(frozen=True)
class Grouping:
    columns: tuple[str, ...]
    labels: pd.Index
    prior: Floats
    """The covariance of a new group's own effects."""
    effects: Floats
    """Each group's predicted effects, added to those of the coarser groups that it lies in."""
    covariances: Floats
    """The conditional covariance of each of those sums."""


@dataclass(frozen=True)
class RandomEffects(Component):
    part: RandomPart
    standardising: Floats
    """Takes `random_design` to the orthonormal columns that the stored effects multiply."""
    groupings: list[Grouping]
    """The coarsest comes first."""
    mean_variance: float
    """The variance that a new group adds to a row, on average over the training rows."""
    learned: Learned
    """The training means and standard deviations, for center() and scale() in a slope."""

    @property
    def columns(self) -> list[str]:
        return [*self.part.slope_columns, *self.part.group_columns]

    def for_rows(self, conditions: Observed, rows: Table, dispersion: float) -> Observed:
        """A row gets the effects of its finest known group, and the prior variance of any finer ones."""
        design = random_design(self.part, rows, self.learned) @ self.standardising
        mean = np.zeros(len(rows))
        variance = np.zeros(len(rows))
        for grouping in self.groupings:
            groups = grouping.labels.get_indexer(group_labels(grouping.columns, rows))
            known = groups >= 0
            variance += quadratic_forms(design, grouping.prior)
            mean[known] = np.einsum("ij,ij->i", design[known], grouping.effects[groups[known]])
            variance[known] = quadratic_forms(design[known], grouping.covariances[groups[known]])
        offset = conditions.offset + np.where(np.isnan(variance), np.nan, mean)
        return _with_variance(replace(conditions, offset=offset), variance, dispersion)

    def for_population(self, conditions: Observed, dispersion: float) -> Observed:
        return _with_variance(conditions, self.mean_variance, dispersion)

    def why_not_nested(self, others: tuple[Component, ...]) -> str | None:
        parts = [replace(other.part, written="") for other in others if isinstance(other, RandomEffects)]
        if parts != [replace(self.part, written="")]:
            return "their random effects differ, and only fixed effects can be tested"
        return None
