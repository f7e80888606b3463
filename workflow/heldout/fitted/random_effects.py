"""What a mixed model has learned of its groups."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from heldout.families import Family, Observed
from heldout.fitted.component import Component
from heldout.fitted.groups import Groups
from heldout.language.evaluate import Evaluator, Learned
from heldout.language.random_effects import RandomPart
from heldout.language.values import Floats
from heldout.store.tables import Table


def random_design(part: RandomPart, table: Table, learned: Learned) -> Floats:
    """Returns the columns that the random effects multiply: the intercept, and then the slopes' values."""
    evaluator = Evaluator(table.frame, learned)
    return np.column_stack([np.ones((len(table), int(part.intercept))), *map(evaluator.number, part.slopes)])


def quadratic_forms(rows: Floats, matrices: Floats) -> Floats:
    return np.asarray(np.einsum("...j,...jk,...k->...", rows, matrices, rows))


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
    """The effects of some nested groupings. Those that are crossed with them are another component."""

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

    def _design(self, rows: Table) -> Floats:
        return random_design(self.part, rows, self.learned) @ self.standardising

    def for_rows(self, conditions: Observed, rows: Table, family: Family) -> Observed:
        """A row gets the effects of its finest known group, and the prior variance of any finer ones."""
        design = self._design(rows)
        mean = np.zeros(len(rows))
        of_new = np.zeros(len(rows))
        of_known = np.zeros(len(rows))
        for grouping in self.groupings:
            groups = Groups.of(grouping.columns, rows).places_among(grouping.labels)
            known = groups >= 0
            of_new = np.where(known, 0.0, of_new + quadratic_forms(design, grouping.prior))
            mean[known] = np.einsum("ij,ij->i", design[known], grouping.effects[groups[known]])
            of_known[known] = quadratic_forms(design[known], grouping.covariances[groups[known]])
        offset = conditions.offset + np.where(np.isnan(of_new), np.nan, mean)
        return family.with_random_effects(replace(conditions, offset=offset), of_new, of_known)

    def for_population(self, conditions: Observed, rows: Table | None, family: Family) -> Observed:
        variance = np.full(len(conditions), self.mean_variance)
        if rows is not None and self.part.slopes:
            prior = np.sum([grouping.prior for grouping in self.groupings], axis=0)
            variance = quadratic_forms(self._design(rows), prior)
        return family.with_random_effects(conditions, variance, np.zeros(len(variance)))

    def why_not_nested(self, others: tuple[Component, ...]) -> str | None:
        parts = [replace(other.part, written="") for other in others if isinstance(other, RandomEffects)]
        if replace(self.part, written="") not in parts:
            return "their random effects differ, and only fixed effects can be tested"
        return None
