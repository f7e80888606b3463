"""The values to which predictors are set: in effect plots, and in questions."""

from functools import cached_property

import numpy as np
import pandas as pd

from heldout.config.dataset import Dataset
from heldout.config.questions import Question
from heldout.errors import HeldoutError, suggest
from heldout.fitted.model import FittedModel
from heldout.language.english import listed
from heldout.language.values import as_labels, kind_of, matching_labels, number_in, parse_time
from heldout.prepare.levels import levels_in
from heldout.store.tables import Table

FEW_VALUES = 5
MOST_LEVELS = 40
SAMPLE = 200_000
# From this variance inflation factor, a predictor is varied by only so many of its residual deviations.
COLLINEAR = 10
FREE_DEVIATIONS = 4
MOST_LEVELS_ASKED = 100
# A question finds a mean at each value of a number that has no more than this many.
FEW_VALUES_ASKED = 20


class Predictor:
    def __init__(self, spec: Dataset, fit: FittedModel, column: pd.Series) -> None:
        self.spec = spec
        self.name = str(column.name)
        self.column = column.dropna() if column.hasnans else column
        is_long = len(column) >= SAMPLE
        self.sample = column.iloc[:: 1 + len(column) // SAMPLE].dropna() if is_long else self.column
        self.inflation = (fit.summary.diagnostics.variance_inflation or {}).get(self.name) or 1.0
        is_stratum = bool(fit.encoding.strata and self.name in fit.encoding.strata.predictors)
        self.is_categorical = is_stratum or self.name in fit.encoding.levels or kind_of(column) == "category"
        self.distinct = len(self.sample.unique())
        is_alone = len(fit.encoding.predictors) == 1
        self.has_few_values = self.is_categorical or (not is_alone and self.distinct <= FEW_VALUES)

    @cached_property
    def typical(self) -> pd.Series:
        """The mode or the median, at which it is held while others vary."""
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
        ends = np.array([numbers.min(), numbers.max()])
        if self.inflation >= COLLINEAR:
            # With the others held, the rest of its range is a combination that no row comes near.
            reach = FREE_DEVIATIONS * numbers.std(ddof=1) / np.sqrt(self.inflation)
            ends = ends.clip(self.typical.iloc[0] - reach, self.typical.iloc[0] + reach)
        return pd.Series(np.linspace(ends[0], ends[1], points))


def crossed(varied: dict[str, pd.Series], held: list[Predictor]) -> pd.DataFrame:
    """Returns every combination of the values, with the last varying fastest."""
    places = np.indices([len(values) for values in varied.values()]).reshape(len(varied), -1)
    columns = {
        name: values.array[place] for (name, values), place in zip(varied.items(), places, strict=True)
    }
    first = np.zeros(places.shape[1], int)
    columns |= {predictor.name: predictor.typical.array[first] for predictor in held}
    return pd.DataFrame(columns, copy=False)


def _parsed(column: pd.Series, text: str) -> object:
    if kind_of(column) == "time":
        return parse_time(text)
    if (number := number_in(text)) is None:
        raise HeldoutError(f'"{column.name}" holds numbers, and "{text}" is none.')
    return number


def _matching_level(name: str, text: str, levels: list[str]) -> str:
    matches = matching_labels(text, levels)
    if len(matches) != 1:
        raise HeldoutError(f'the fitted rows have no level "{text}" of "{name}". {suggest(text, levels)}')
    return matches[0]


def settings_asked(spec: Dataset, asked: Question, fit: FittedModel, column: pd.Series) -> dict[str, object]:
    """Returns a question's values by their labels. Unless it names some, the reference level is first."""
    name = str(column.name)
    named = list(asked.contrast[name]) if asked.contrast else asked.values
    levels = fit.encoding.levels.get(name)
    if levels is None:
        if kind_of(column) != "category":
            if named:
                return {text: _parsed(column, text) for text in named}
            if column.nunique() > (FEW_VALUES_ASKED if asked.means or asked.pairs else 2):
                raise HeldoutError(
                    f'"{name}" is an amount, with no levels. Give two values, as in compare: '
                    f"{{{name}: [10, 20]}}, or ask for its slope."
                )
        levels = levels_in(column, spec.column(name), name)
    if named:
        levels = [_matching_level(name, text, levels) for text in named]
        if len(set(levels)) < len(levels):
            raise HeldoutError(f'a level of "{name}" is given twice, in {listed(named)}.')
    if len(levels) > MOST_LEVELS_ASKED:
        raise HeldoutError(
            f'"{name}" has {len(levels):,} levels, and the limit is {MOST_LEVELS_ASKED}. Compare two of them.'
        )
    labels = as_labels(column).dropna().drop_duplicates()
    value_of = dict(zip(labels, column[labels.index], strict=True))
    return {level: value_of[level] for level in levels}


def subgroups_asked(spec: Dataset, by: str | None, rows: Table) -> dict[str, Table]:
    if by is None:
        return {"": rows}
    labels = as_labels(rows.frame[by])
    levels = levels_in(labels, spec.column(by), by)
    if not 0 < len(levels) <= MOST_LEVELS_ASKED:
        raise HeldoutError(
            f'by: "{by}" has {len(levels):,} values in the fitted rows, and may have from 1 to '
            f"{MOST_LEVELS_ASKED}. Make bands of it under derive, with cut()."
        )
    return {level: rows.take((labels == level).to_numpy()) for level in levels}
