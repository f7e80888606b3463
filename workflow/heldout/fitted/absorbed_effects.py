"""The effects that a model absorbed, which it needs in order to predict."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from heldout.families import Family, Observed
from heldout.fitted.component import Component, Notes
from heldout.fitted.groups import Groups
from heldout.language.values import Floats
from heldout.prepare.splitting import Codes
from heldout.store.tables import Table


@dataclass(frozen=True)
class AbsorbedEffect:
    columns: tuple[str, ...]
    labels: pd.Index
    effects: Floats
    variances: Floats
    """The variance that each level's estimate would have if all else were known."""


@dataclass(frozen=True)
class ConnectedSets:
    """The levels of two effects, in the sets that the training rows connect.

    The sum of two levels' effects can be estimated only within a set (Abowd, Creecy and Kramarz, 2002).
    """

    first: int
    second: int
    of_first: Codes
    of_second: Codes


@dataclass(frozen=True)
class AbsorbedEffects(Component):
    effects: list[AbsorbedEffect]
    connected: list[ConnectedSets]
    mean: float
    """The sum of a fitted row's effects, on average."""

    @property
    def columns(self) -> list[str]:
        return [name for effect in self.effects for name in effect.columns]

    def _levels(self, rows: Table) -> list[Codes]:
        return [Groups.of(effect.columns, rows).places_among(effect.labels) for effect in self.effects]

    def _notes(self, levels: list[Codes]) -> Notes:
        notes = np.full(len(levels[0]), "", object)
        names = [":".join(effect.columns) for effect in self.effects]
        for sets in self.connected:
            is_apart = sets.of_first[levels[sets.first]] != sets.of_second[levels[sets.second]]
            notes[is_apart] = f"no fitted rows connect its {names[sets.first]} with its {names[sets.second]}"
        for name, places in zip(names, levels, strict=True):
            notes[places < 0] = f"the fit has no effect for its level of {name}"
        return notes

    def unknown_levels(self, rows: Table) -> Notes:
        return self._notes(self._levels(rows))

    def for_rows(self, conditions: Observed, rows: Table, family: Family) -> Observed:
        levels = self._levels(rows)
        pairs = list(zip(self.effects, levels, strict=True))
        total = np.sum([effect.effects[places] for effect, places in pairs], axis=0)
        return replace(
            conditions,
            offset=np.where(self._notes(levels) == "", conditions.offset + total, np.nan),
            offset_variance=np.sum([effect.variances[places] for effect, places in pairs], axis=0),
        )

    def for_population(self, conditions: Observed, rows: Table | None, family: Family) -> Observed:
        """Each fitted row keeps its own effects, and a typical row gets their mean."""
        if rows is None:
            return replace(conditions, offset=conditions.offset + self.mean)
        return self.for_rows(conditions, rows, family)

    def pooled(self, draws: list[Self]) -> Self:
        effects = [
            replace(effect, effects=np.mean([draw.effects[place].effects for draw in draws], axis=0))
            for place, effect in enumerate(self.effects)
        ]
        return replace(self, effects=effects, mean=float(np.mean([draw.mean for draw in draws])))

    def why_not_nested(self, others: tuple[Component, ...]) -> str | None:
        own = {frozenset(effect.columns) for effect in self.effects}
        for other in others:
            if (
                isinstance(other, AbsorbedEffects)
                and {frozenset(effect.columns) for effect in other.effects} == own
            ):
                return None
        return "their absorbed effects differ, and only predictors can be tested"
