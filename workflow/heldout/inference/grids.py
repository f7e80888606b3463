"""The values over which a predictor is varied, and the one at which it is held."""

from functools import cached_property

import numpy as np
import pandas as pd

from heldout.config.dataset import Dataset
from heldout.design.factors import Levels
from heldout.fitted.model import FittedModel
from heldout.language.values import kind_of
from heldout.prepare.levels import levels_in
from heldout.store.tables import Table

FEW_VALUES, MOST_LEVELS = 5, 40
SAMPLE = 200_000
COLLINEAR, FREE_DEVIATIONS = 10, 4


class Predictor:
    def __init__(
        self, spec: Dataset, column: pd.Series, is_levelled: bool, is_alone: bool, inflation: float
    ) -> None:
        self.spec, self.name, self.inflation = spec, str(column.name), inflation
        self.column, self.sample = column.dropna(), column.iloc[:: 1 + len(column) // SAMPLE].dropna()
        self.is_levelled = is_levelled or kind_of(column) == "category"
        self.distinct = len(self.sample.unique())
        self.has_few_values = self.is_levelled or (not is_alone and self.distinct <= FEW_VALUES)

    @cached_property
    def typical(self) -> pd.Series:
        """One value."""
        if self.has_few_values or self.sample.empty:
            return self.sample.mode().iloc[:1]
        return pd.Series([self.sample.median()])

    def _commonest(self, most: int) -> pd.Series:
        counts = self.column.value_counts()
        values = pd.Series(counts[counts > 0].index[:most], dtype=self.column.dtype).sort_values()
        if kind_of(self.column) != "category":
            return values
        declared = self.spec.column(self.name).model_copy(update={"reference": None})
        return pd.Series(levels_in(values, declared, self.name), dtype=self.column.dtype)

    def values(self, points: int, most_levels: int = MOST_LEVELS) -> pd.Series:
        if self.has_few_values:
            return self._commonest(most_levels)
        if points <= FEW_VALUES:
            return self.sample.quantile([0.1, 0.5, 0.9], interpolation="nearest").drop_duplicates()
        if kind_of(self.column) == "time":
            return pd.Series(pd.date_range(self.column.min(), self.column.max(), periods=points))
        numbers = self.column.to_numpy(float)
        low, high = numbers.min(), numbers.max()
        if self.inflation >= COLLINEAR:
            # With the others held, the rest of its range is a combination that no row comes near.
            middle, reach = (
                self.typical.iloc[0],
                FREE_DEVIATIONS * numbers.std(ddof=1) / np.sqrt(self.inflation),
            )
            low, high = max(low, middle - reach), min(high, middle + reach)
        return pd.Series(np.linspace(low, high, points))


def predictors_of(spec: Dataset, fit: FittedModel, training: Table) -> dict[str, Predictor]:
    names, factors = fit.encoding.predictors, fit.encoding.factors.values()
    levelled = {one.inner.value for one in factors if isinstance(one, Levels) and one.inner.kind == "column"}
    return {
        name: Predictor(
            spec,
            training.frame[name],
            is_levelled=name in levelled,
            is_alone=len(names) == 1,
            inflation=(fit.summary.diagnostics.variance_inflation or {}).get(name) or 1.0,
        )
        for name in names
    }


def crossed(varied: dict[str, pd.Series], held: list[Predictor]) -> pd.DataFrame:
    """Every combination of the values, the last varying fastest."""
    places = np.indices([len(values) for values in varied.values()]).reshape(len(varied), -1)
    columns = {
        name: values.array[place] for (name, values), place in zip(varied.items(), places, strict=True)
    }
    first = np.zeros(places.shape[1], int)
    return pd.DataFrame(columns | {one.name: one.typical.array[first] for one in held}, copy=False)
