"""Effect displays (Fox, 2003): predictions as some predictors vary, for a typical row and on average.

An effect's rows differ from the typical row only in the terms of the predictors that vary. Only those are
built, so that the cost grows with the number of predictors and not with its square.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from heldout.blocks import map_blocks
from heldout.config.dataset import Dataset
from heldout.design.encoding import EncodedTerm
from heldout.design.matrix import DesignMatrix
from heldout.families import Observed
from heldout.fitted.combinations import Combinations
from heldout.fitted.model import FittedModel
from heldout.fitted.status import Unavailable
from heldout.inference.averages import MarginalMeans, RowBlock, marginal_means
from heldout.inference.coefficients import critical_value
from heldout.inference.forecasts import forecasts_at, forecasts_for, mean_and_band_columns
from heldout.inference.grids import MOST_LEVELS, Predictor, crossed
from heldout.inference.shapes import in_offset, taken_in
from heldout.language.formulas import WIDE
from heldout.language.values import Floats, Mask, as_labels, as_numbers, kind_of
from heldout.store.tables import Table

LABELS = ["effect", "x", "x_value", "x_level", "by"]
AVERAGES = ["average", "average_low", "average_high", "average_rows"]
COLUMNS = [*LABELS, "class", "mean", "low", "high", "low_90", "high_90", *AVERAGES]
MOST_AVERAGED = 60
# The rows are sampled, down to FEWEST_ROWS, where rows × points × classes² or rows × columns would pass this.
MOST_CELLS = 10_000_000
FEWEST_ROWS = 200
POINTS = 50
POINTS_ALONE = 200
SURFACE_POINTS = 15
MOST_CURVES = 8


@dataclass(frozen=True)
class Effect:
    """A grid of points. Each field but `values` has an entry for each point."""

    labels: list[tuple[object, ...]]
    values: dict[str, pd.Series]
    """The points are every combination of these values of the predictors."""
    changes: sparse.csr_array
    """How its row of the design matrix differs from the typical row."""
    known: Mask


class Effects:
    def __init__(self, spec: Dataset, fit: FittedModel, training: Table) -> None:
        self.encoding = fit.encoding
        self.predictors = {
            name: Predictor(spec, fit, training.frame[name]) for name in fit.encoding.predictors
        }
        typical = pd.DataFrame({name: predictor.typical.array for name, predictor in self.predictors.items()})
        matrix = DesignMatrix.at(fit.encoding, typical)
        self.typical_row = matrix.block(slice(None))[0]
        # Typical levels may make a cell that training lacks. Only an effect of that term leaves the cell.
        suspects = [] if matrix.known[0] else fit.encoding.terms
        self.unknown_terms = {
            term.position for term in suspects if not self._matrix([term], typical).known[0]
        }

    def _matrix(self, terms: list[EncodedTerm], rows: pd.DataFrame) -> DesignMatrix:
        return DesignMatrix.at(self.encoding.of_terms(terms), rows)

    def _changes(self, matrix: DesignMatrix) -> sparse.csr_array:
        columns = self.encoding.columns_of(matrix.encoding.terms)
        changes = matrix.block(slice(None)) - self.typical_row[columns]
        rows, places = np.nonzero(changes)
        starts = np.searchsorted(rows, np.arange(len(changes) + 1))
        shape = (len(changes), self.encoding.width)
        return sparse.csr_array((changes[rows, places], columns[places], starts), shape)

    def of(self, names: tuple[str, ...]) -> Effect:
        """The most nearly continuous predictor is x. Up to two others give a curve for each few values."""
        varied = [self.predictors[name] for name in names]
        x = max(varied, key=lambda rival: (not rival.has_few_values, min(rival.distinct, MOST_LEVELS)))
        others = [predictor for predictor in varied if predictor is not x][:2]
        values = {other.name: other.values(3, MOST_CURVES if len(others) == 1 else 3) for other in others}
        values[x.name] = x.values(POINTS_ALONE if len(self.predictors) == 1 else POINTS)
        terms = {term.position: term for name in values for term in self.encoding.terms_with(name)}
        held = dict.fromkeys(
            name for term in terms.values() for name in term.predictors if name not in values
        )
        grid = crossed(values, [self.predictors[name] for name in held])
        along = grid[x.name]
        numbers = np.full(len(grid), np.nan) if kind_of(along) == "category" else as_numbers(along, x.name)
        levels = as_labels(along).astype("str").tolist() if x.has_few_values else [""] * len(grid)
        curves = [f"{other.name} = " + as_labels(grid[other.name]).astype("str") for other in others]
        labels: list[tuple[object, ...]] = [
            (" × ".join(names), x.name, number, level, ", ".join(by))
            for number, level, *by in zip(np.asarray(numbers).tolist(), levels, *curves, strict=True)
        ]
        matrix = self._matrix(list(terms.values()), grid)
        known = matrix.known & self.unknown_terms.issubset(terms)
        return Effect(labels, values, self._changes(matrix), known)


def _has_effects(fit: FittedModel) -> bool:
    is_wide = any(node.calls(*WIDE) for node in fit.encoding.factors)
    return not (is_wide or fit.family.why_only_ratios)


def _varied_together(fit: FittedModel, training: Table) -> list[tuple[str, ...]]:
    """A term that is part of an interaction is read in the interaction's effect."""
    held = taken_in(fit, training)
    sets: dict[frozenset[str], tuple[str, ...]] = {}
    for term in fit.encoding.in_formula_order():
        if names := tuple(name for name in term.predictors if name not in held):
            sets.setdefault(frozenset(names), names)
    joint = [key for key in sets if len(key) > 1]
    return [names for key, names in sets.items() if not any(key < other for other in joint)]


def _rows_to_average(fit: FittedModel, training: Table, points: int) -> Table:
    rows_differ = (
        fit.response.offset or fit.response.weights or any(component.columns for component in fit.components)
    )
    if len(fit.encoding.predictors) == 1 and not rows_differ:
        return training.take(np.arange(1))
    cells_a_row = max(points * fit.family.outputs**2, fit.encoding.width)
    return training.sampled(max(FEWEST_ROWS, MOST_CELLS // cells_a_row))


@np.errstate(all="ignore")
def _with_bands(fit: FittedModel, means: MarginalMeans) -> Floats:
    """Returns points × classes × (mean, low, high), by the delta method on the family's natural scale."""
    link = fit.family.expectation_link
    values = np.where(np.array(means.reasons)[:, None] == "", means.values, np.nan)
    linked = link(values)
    margin = np.full(values.shape, np.nan)
    cholesky = fit.delta_method(means.gradients.reshape(values.size, *means.gradients.shape[2:]))
    if not isinstance(cholesky, Unavailable):
        errors = np.linalg.norm(cholesky, axis=1).reshape(values.shape) / link.slope(linked)
        margin = critical_value(fit.degrees_of_freedom(cholesky)).reshape(values.shape) * errors
    return np.stack([values, link.inverse(linked - margin), link.inverse(linked + margin)], axis=2)


def _averages(
    spec: Dataset, fit: FittedModel, training: Table, effects: list[Effect], typical: Floats
) -> Floats:
    """Returns points × classes × AVERAGES, for the effects that move the `typical` prediction most."""
    curves = np.split(typical, np.cumsum([len(effect.known) for effect in effects])[:-1])
    ranges = [np.nan_to_num(np.fmax.reduce(curve) - np.fmin.reduce(curve)).max() for curve in curves]
    largest = np.argsort(np.negative(ranges), kind="stable")[:MOST_AVERAGED]
    rows = _rows_to_average(fit, training, sum(len(curves[index]) for index in largest))
    without_exposure = np.broadcast_to(fit.response.offsets(rows), len(rows))
    block = RowBlock(fit, rows, replace(fit.response.conditions(rows), offset=without_exposure))
    averages = [np.full((*curve.shape, len(AVERAGES)), np.nan) for curve in curves]
    moves_offset = in_offset(spec, fit)
    settings = {
        index: crossed(effects[index].values, [])
        for index in largest
        if moves_offset.isdisjoint(effects[index].values)
    }
    by_effect = map_blocks(
        lambda grid: _with_bands(fit, marginal_means([block], grid)), list(settings.values())
    )
    for index, bands in zip(settings, by_effect, strict=True):
        averages[index][:, :, :3] = bands
        averages[index][:, :, 3] = len(training) if len(rows) == 1 else len(rows)
    return np.concatenate(averages)


def _median_weight(fit: FittedModel, training: Table) -> float:
    """The typical row has this weight. One of 1 would depend on the unit of the weights."""
    return float(training.frame[fit.response.weights].median()) if fit.response.weights else 1.0


def effect_table(spec: Dataset, fit: FittedModel, training: Table) -> pd.DataFrame:
    if not _has_effects(fit) or not (varied := _varied_together(fit, training)):
        return pd.DataFrame(columns=COLUMNS)
    builder = Effects(spec, fit, training)
    effects = [builder.of(names) for names in varied]
    changes = sparse.vstack([effect.changes for effect in effects], format="csr")
    known = np.concatenate([effect.known for effect in effects])
    conditions = fit.in_the_population(
        Observed.of(np.full(len(known), np.nan), _median_weight(fit, training))
    )
    base = builder.typical_row
    typical = forecasts_at(spec, fit, lambda rows: Combinations(changes[rows], base), known, conditions)
    # It has the shape points × classes × (mean, low, high).
    bands = np.transpose(
        [[typical[name] for name in names] for names in mean_and_band_columns(fit.family)], (2, 0, 1)
    )
    averages = _averages(spec, fit, training, effects, bands[:, :, 0])
    classes = fit.family.classes or [np.nan]
    intervals = np.column_stack(
        [typical.get(name, np.full(len(known), np.nan)) for name in ("low_90", "high_90")]
    )
    # Of two classes, only the event is shown.
    shown = [1] if len(classes) == 2 else range(len(classes))
    points = pd.DataFrame([labels for effect in effects for labels in effect.labels], columns=LABELS)
    labels = pd.concat([points.assign(**{"class": classes[index]}) for index in shown], ignore_index=True)
    numbers = np.vstack([np.hstack([bands[:, index], intervals, averages[:, index]]) for index in shown])
    return pd.concat([labels, pd.DataFrame(numbers, columns=COLUMNS[labels.shape[1] :], copy=False)], axis=1)


def surface_table(spec: Dataset, fit: FittedModel, training: Table) -> pd.DataFrame | None:
    """Returns the fitted surface of a model of two numbers, on a grid."""
    names = fit.encoding.predictors
    has_groups = any(component.columns for component in fit.components)
    if len(names) != 2 or fit.family.classes or fit.family.horizon or has_groups or not _has_effects(fit):
        return None
    axes = [Predictor(spec, fit, training.frame[name]) for name in names]
    if any(axis.is_categorical or kind_of(axis.column) != "number" for axis in axes):
        return None
    grid = crossed({axis.name: axis.values(SURFACE_POINTS) for axis in axes}, [])
    if fit.response.weights and fit.response.weights not in grid:
        grid[fit.response.weights] = _median_weight(fit, training)
    mean = forecasts_for(spec, fit, Table.of(grid)).predicted
    return pd.DataFrame({"x": grid[names[0]], "y": grid[names[1]], "mean": mean})
