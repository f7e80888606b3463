"""What the model predicts as some predictors vary: on average over the rows, and for one typical row.

An effect's rows differ from the typical row only in the terms of the predictors that vary. Only those are
built, so that the cost grows with the number of predictors and not with its square.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from heldout.config.dataset import Dataset
from heldout.design.encoding import EncodedTerm
from heldout.design.matrix import DesignMatrix
from heldout.families import Observed
from heldout.fitted.combinations import Combinations
from heldout.fitted.model import FittedModel
from heldout.fitted.status import Unavailable
from heldout.inference.averages import Averages, RowBlock, average
from heldout.inference.coefficients import critical_value
from heldout.inference.forecasts import forecasts_at, forecasts_for
from heldout.inference.grids import MOST_LEVELS, crossed, predictors_of
from heldout.inference.shapes import in_offset
from heldout.language.formulas import WIDE
from heldout.language.values import Floats, Mask, as_labels, as_numbers, kind_of
from heldout.store.results import probability_column
from heldout.store.tables import Table

AVERAGES = ["average", "average_low", "average_high", "average_rows"]
COLUMNS = [
    *("effect", "x", "x_value", "x_level", "by", "class", "mean", "low", "high", "low_90", "high_90"),
    *AVERAGES,
]
MOST_AVERAGED = 60
# The rows are sampled, down to this many, where rows × points × classes² or rows × columns would pass that.
FEWEST_ROWS, MOST_CELLS = 200, 10_000_000
POINTS, POINTS_ALONE, SURFACE_POINTS = 50, 200, 15
MOST_CURVES = 8


@dataclass(frozen=True)
class Effect:
    name: str
    x: str
    x_value: Floats
    x_level: list[str]
    by: list[str]
    settings: pd.DataFrame
    """The values of the predictors that vary."""
    changes: sparse.csr_array
    """Of each row of its design from the typical row."""
    known: Mask


class Effects:
    def __init__(self, spec: Dataset, fit: FittedModel, training: Table) -> None:
        self.encoding = encoding = fit.encoding
        self.predictors = predictors_of(spec, fit, training)
        self.spans = {term.position: span for term, span in encoding.in_formula_order()}
        self.terms_of: dict[str, list[EncodedTerm]] = {name: [] for name in self.predictors}
        for term in encoding.terms:
            for name in term.predictors:
                self.terms_of[name].append(term)
        typical = pd.DataFrame({name: one.typical.array for name, one in self.predictors.items()})
        matrix = DesignMatrix.of(encoding, Table.of(typical), strict=False)
        self.typical_row = matrix.block(slice(None))[0]
        # Typical levels may make a cell that training lacks, which only an effect of that term leaves.
        self.unknown_terms: set[int] = set()
        if not matrix.known[0]:
            self.unknown_terms = {
                one.position for one in encoding.terms if not self._matrix([one], typical).known[0]
            }

    def _matrix(self, terms: list[EncodedTerm], rows: pd.DataFrame) -> DesignMatrix:
        return DesignMatrix.of(self.encoding.of_terms(terms), Table.of(rows), strict=False)

    def _changes(self, terms: list[EncodedTerm], matrix: DesignMatrix) -> sparse.csr_array:
        columns = np.r_[tuple(self.spans[term.position] for term in terms)]
        changes = matrix.block(slice(None)) - self.typical_row[columns]
        rows, places = np.nonzero(changes)
        starts = np.searchsorted(rows, np.arange(len(changes) + 1))
        return sparse.csr_array(
            (changes[rows, places], columns[places], starts), (len(changes), self.encoding.width)
        )

    def of(self, names: tuple[str, ...]) -> Effect:
        varied = [self.predictors[name] for name in names]
        x = max(varied, key=lambda one: (not one.has_few_values, min(one.distinct, MOST_LEVELS)))
        others = [one for one in varied if one is not x][:2]
        values = {one.name: one.values(3, MOST_CURVES if len(others) == 1 else 3) for one in others}
        values[x.name] = x.values(POINTS_ALONE if len(self.predictors) == 1 else POINTS)
        terms = list({term.position: term for name in values for term in self.terms_of[name]}.values())
        held = dict.fromkeys(name for term in terms for name in term.predictors if name not in values)
        grid = crossed(values, [self.predictors[name] for name in held])
        matrix, along, blank = self._matrix(terms, grid), grid[x.name], [""] * len(grid)
        labels = [f"{one.name} = " + as_labels(grid[one.name]).astype("str") for one in others]
        return Effect(
            name=" × ".join(names),
            x=x.name,
            x_value=np.full(len(grid), np.nan) if kind_of(along) == "category" else as_numbers(along, x.name),
            x_level=as_labels(along).astype("str").tolist() if x.has_few_values else blank,
            by=[", ".join(parts) for parts in zip(*labels, strict=True)] if labels else blank,
            settings=grid[list(values)],
            changes=self._changes(terms, matrix),
            known=matrix.known & (self.unknown_terms <= {term.position for term in terms}),
        )


def _has_effects(fit: FittedModel) -> bool:
    return any(term.predictors for term in fit.encoding.terms) and not any(
        node.calls(*WIDE) for node in fit.encoding.factors
    )


def _varied_together(fit: FittedModel) -> list[tuple[str, ...]]:
    """A term that is part of an interaction is read in the interaction's effect."""
    sets: dict[frozenset[str], tuple[str, ...]] = {}
    for term, _ in fit.encoding.in_formula_order():
        if term.predictors:
            sets.setdefault(frozenset(term.predictors), term.predictors)
    joint = [key for key in sets if len(key) > 1]
    return [names for key, names in sets.items() if not any(key < other for other in joint)]


def _rows_to_average(fit: FittedModel, training: Table, points: int) -> Table:
    if len(fit.encoding.predictors) == 1 and not (fit.response.offset or fit.response.weights):
        return training.take(np.arange(1))
    return training.sampled(
        max(FEWEST_ROWS, MOST_CELLS // max(points * fit.family.outputs**2, fit.encoding.width))
    )


def _with_bands(fit: FittedModel, found: Averages) -> Floats:
    """Points × classes × (average, low, high). The band is made on the family's natural scale."""
    values, link = found.known_values, fit.family.natural_link
    margin = np.full(values.shape, np.nan)
    root = fit.delta_method(found.gradients.reshape(values.size, *found.gradients.shape[2:]))
    with np.errstate(all="ignore"):
        linked = link(values)
        if not isinstance(root, Unavailable):
            errors = np.linalg.norm(root, axis=1).reshape(values.shape) / link.slope(linked)
            margin = critical_value(fit.degrees_of_freedom(root)).reshape(values.shape) * errors
        return np.stack([values, link.inverse(linked - margin), link.inverse(linked + margin)], axis=2)


def _averages(
    spec: Dataset, fit: FittedModel, training: Table, effects: list[Effect], typical: Floats
) -> Floats:
    """Points × classes × the AVERAGES, for the effects that move the `typical` row's prediction most."""
    ends = np.cumsum([len(one.known) for one in effects])
    spans = [slice(end - len(one.known), end) for one, end in zip(effects, ends, strict=True)]
    sizes = [
        np.nan_to_num(np.fmax.reduce(part) - np.fmin.reduce(part)).max()
        for part in map(typical.__getitem__, spans)
    ]
    largest = np.argsort(np.negative(sizes), kind="stable")[:MOST_AVERAGED]
    rows = _rows_to_average(fit, training, sum(len(effects[index].known) for index in largest))
    without_exposure = np.zeros(len(rows)) + fit.response.offsets(rows)
    block = RowBlock(fit, rows, replace(fit.response.conditions(rows), offset=without_exposure))
    found = np.full((*typical.shape, len(AVERAGES)), np.nan)
    for index in (one for one in largest if not in_offset(spec, fit) & set(effects[one].settings)):
        found[spans[index], :, :3] = _with_bands(fit, average([block], effects[index].settings))
        found[spans[index], :, 3] = len(training) if len(rows) == 1 else len(rows)
    return found


def _median_weight(fit: FittedModel, training: Table) -> float:
    """The typical row has this weight. One of 1 would depend on the unit of the weights."""
    return float(training.frame[fit.response.weights].median()) if fit.response.weights else 1.0


def effect_table(spec: Dataset, fit: FittedModel, training: Table) -> pd.DataFrame:
    if not _has_effects(fit):
        return pd.DataFrame(columns=COLUMNS)
    builder = Effects(spec, fit, training)
    effects = [builder.of(names) for names in _varied_together(fit)]
    sizes = [len(one.known) for one in effects]
    meaning = pd.DataFrame(
        {
            "effect": np.repeat([one.name for one in effects], sizes),
            "x": np.repeat([one.x for one in effects], sizes),
            "x_value": np.concatenate([one.x_value for one in effects]),
            "x_level": [level for one in effects for level in one.x_level],
            "by": [label for one in effects for label in one.by],
        }
    )
    changes = sparse.vstack([one.changes for one in effects], format="csr")
    predicted = forecasts_at(
        spec,
        fit,
        lambda rows: Combinations(changes[rows], builder.typical_row),
        np.concatenate([one.known for one in effects]),
        fit.in_the_population(Observed.of(np.full(len(meaning), np.nan), _median_weight(fit, training))),
    )
    classes = fit.family.classes
    means = [probability_column(label) for label in classes] or ["predicted"]
    averages = _averages(spec, fit, training, effects, predicted[means].to_numpy(float))
    if not classes:
        renamed = predicted.rename(columns={"predicted": "mean", "mean_low": "low", "mean_high": "high"})
        parts = [meaning, renamed, pd.DataFrame(averages[:, 0], columns=AVERAGES)]
        return pd.concat(parts, axis=1).reindex(columns=COLUMNS)
    by_class = [
        meaning.assign(
            **{"class": label},
            mean=predicted[probability_column(label)],
            low=predicted[f"low[{label}]"],
            high=predicted[f"high[{label}]"],
            **dict(zip(AVERAGES, averages[:, index].T, strict=True)),
        )
        for index, label in enumerate(classes)
        if index or len(classes) > 2
    ]
    return pd.concat(by_class, ignore_index=True).reindex(columns=COLUMNS)


def surface_table(spec: Dataset, fit: FittedModel, training: Table) -> pd.DataFrame | None:
    """The fitted surface of a model of two numbers, on a grid: columns x, y and mean."""
    names = fit.encoding.predictors
    if (
        len(names) != 2
        or fit.family.classes
        or any(component.columns for component in fit.components)
        or not _has_effects(fit)
    ):
        return None
    predictors = predictors_of(spec, fit, training)
    if any(one.is_levelled or kind_of(one.column) != "number" for one in predictors.values()):
        return None
    grid = crossed({name: one.values(SURFACE_POINTS) for name, one in predictors.items()}, [])
    if fit.response.weights and fit.response.weights not in grid:
        grid[fit.response.weights] = _median_weight(fit, training)
    mean = forecasts_for(spec, fit, Table.of(grid)).predicted
    return pd.DataFrame({"x": grid[names[0]], "y": grid[names[1]], "mean": mean})
