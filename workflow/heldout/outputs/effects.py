"""What the model predicts as some predictors vary and the others stay at a typical value."""

import itertools
from typing import Any

import numpy as np
import pandas as pd

from heldout.design.factors import Levels
from heldout.language.formulas import WIDE
from heldout.language.values import as_labels, as_numbers, kind_of
from heldout.models.fitting import Fit
from heldout.outputs.forecasts import forecasts_for
from heldout.outputs.predictions import probability_column
from heldout.outputs.summary import variance_inflation
from heldout.prepare.levels import levels_in
from heldout.prepare.table import Table

COLUMNS = ["effect", "x", "x_value", "x_level", "by", "class", "mean", "low", "high", "low_90", "high_90"]
POINTS, POINTS_ALONE, SURFACE_POINTS = 50, 200, 15
FEW_VALUES, MOST_LEVELS, MOST_CURVES = 5, 40, 8
SAMPLE = 200_000
COLLINEAR, FREE_DEVIATIONS = 10, 4


class Grids:
    def __init__(self, fit: Fit) -> None:
        self.fit = fit
        self.inflation = variance_inflation(fit) if fit.solution else {}
        self.frame = fit.training.frame[fit.encoding.predictors]
        self.sample = self.frame.iloc[:: 1 + len(self.frame) // SAMPLE]
        factors = fit.encoding.factors.values()
        levelled = {
            one.inner.value for one in factors if isinstance(one, Levels) and one.inner.kind == "column"
        }
        self.as_levels = levelled | {name for name in self.frame if kind_of(self.frame[name]) == "category"}
        self.typical = pd.DataFrame({name: self._typical(name) for name in self.frame})

    def _is_few(self, name: str) -> bool:
        return name in self.as_levels or (
            len(self.frame.columns) > 1 and self.sample[name].nunique() <= FEW_VALUES
        )

    def _typical(self, name: str) -> pd.Series:
        column = self.sample[name].dropna()
        return column.mode().iloc[:1] if self._is_few(name) or column.empty else pd.Series([column.median()])

    def values(self, name: str, points: int, most_levels: int = MOST_LEVELS) -> pd.Series:
        column = self.frame[name].dropna()
        if self._is_few(name):
            common = column.value_counts().pipe(lambda counts: counts[counts > 0]).index[:most_levels]
            values = pd.Series(common, dtype=column.dtype).sort_values()
            if kind_of(column) == "category":
                order = levels_in(
                    values, self.fit.task.spec.column(name).model_copy(update={"reference": None}), name
                )
                values = pd.Series(order, dtype=column.dtype)
            return values.reset_index(drop=True)
        if points <= FEW_VALUES:
            return self.sample[name].quantile([0.1, 0.5, 0.9], interpolation="nearest").drop_duplicates()
        if kind_of(column) == "time":
            return pd.Series(pd.date_range(column.min(), column.max(), periods=points))
        low, high = float(column.min()), float(column.max())
        if (inflation := self.inflation.get(name, 1.0)) >= COLLINEAR:
            # With the others held, the rest of its range is a combination that no row comes near.
            middle, reach = self.sample[name].median(), FREE_DEVIATIONS * column.std() / np.sqrt(inflation)
            low, high = max(low, middle - reach), min(high, middle + reach)
        return pd.Series(np.linspace(low, high, points))

    def crossed(self, values: dict[str, pd.Series]) -> pd.DataFrame:
        places = np.array(list(itertools.product(*(range(len(one)) for one in values.values()))))
        varied = {
            name: one.iloc[places[:, index]].reset_index(drop=True)
            for index, (name, one) in enumerate(values.items())
        }
        grid = self.typical.iloc[np.zeros(len(places), int)].reset_index(drop=True)
        return grid.assign(**varied)

    def effect(self, names: tuple[str, ...]) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The rows to predict, and what each stands for."""
        x = max(
            names, key=lambda name: (not self._is_few(name), min(self.sample[name].nunique(), MOST_LEVELS))
        )
        others = [name for name in names if name != x][:2]
        values = {name: self.values(name, 3, MOST_CURVES if len(others) == 1 else 3) for name in others}
        grid = self.crossed(
            values | {x: self.values(x, POINTS_ALONE if len(self.frame.columns) == 1 else POINTS)}
        )
        labels = [f"{name} = " + as_labels(grid[name]).astype("str") for name in others]
        meaning: dict[str, Any] = {
            "effect": " × ".join(names),
            "x": x,
            "x_value": np.nan if kind_of(grid[x]) == "category" else as_numbers(grid[x], x),
            "x_level": as_labels(grid[x]).astype("str") if self._is_few(x) else "",
            "by": [", ".join(parts) for parts in zip(*labels, strict=True)] if labels else "",
        }
        return grid, pd.DataFrame(meaning, index=grid.index)


def _has_effects(fit: Fit) -> bool:
    return bool(fit.encoding.terms) and not any(node.calls(*WIDE) for node in fit.encoding.factors)


def effect_table(fit: Fit) -> pd.DataFrame:
    """A term that is part of an interaction is read in the interaction's effect."""
    if not _has_effects(fit):
        return pd.DataFrame(columns=COLUMNS)
    sets: dict[frozenset[str], tuple[str, ...]] = {}
    for term, _ in fit.encoding.in_formula_order():
        names = tuple(dict.fromkeys(name for node in term.nodes for name in node.columns))
        sets.setdefault(frozenset(names), names)
    grids, joint = Grids(fit), [key for key in sets if len(key) > 1]
    parts = [grids.effect(names) for key, names in sets.items() if not any(key < other for other in joint)]
    grid, meaning = (pd.concat(frames, ignore_index=True) for frames in zip(*parts, strict=True))
    predicted = forecasts_for(fit, Table.of(grid))
    if not fit.family.classes:
        renamed = predicted.rename(columns={"predicted": "mean", "mean_low": "low", "mean_high": "high"})
        return pd.concat([meaning, renamed], axis=1).reindex(columns=COLUMNS)
    classes = fit.family.classes
    by_class = [
        meaning.assign(
            **{"class": label},
            mean=predicted[probability_column(label)],
            low=predicted[f"low[{label}]"],
            high=predicted[f"high[{label}]"],
        )
        for label in (classes[1:] if len(classes) == 2 else classes)
    ]
    return pd.concat(by_class, ignore_index=True).reindex(columns=COLUMNS)


def surface_table(fit: Fit) -> pd.DataFrame | None:
    """The fitted surface of a model of two numbers, on a grid: columns x, y and mean."""
    names = fit.encoding.predictors
    if len(names) != 2 or fit.family.classes or not _has_effects(fit):
        return None
    grids = Grids(fit)
    if any(name in grids.as_levels or fit.task.kinds[name] != "number" for name in names):
        return None
    grid = grids.crossed({name: grids.values(name, SURFACE_POINTS) for name in names})
    mean = forecasts_for(fit, Table.of(grid)).predicted
    return pd.DataFrame({"x": grid[names[0]], "y": grid[names[1]], "mean": mean})
