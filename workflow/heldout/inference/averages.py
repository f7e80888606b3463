"""What a model predicts on average, when some columns are set to the same value in every row.

Only the terms of those columns are built again for each setting, and only once for rows that are alike in
them. The rest of the design is built once.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from heldout.design.encoding import Encoding
from heldout.design.matrix import DesignMatrix, dense
from heldout.families import Distribution, Observed
from heldout.fitted.combinations import Combinations
from heldout.fitted.covariance import Covariance
from heldout.fitted.model import FittedModel, against_first_class
from heldout.language.values import Floats, Mask
from heldout.store.tables import Table

BATCH_CELLS = 1 << 21
NO_SUCH_CELL = "the fitted rows have no such combination of values, or a term has no value there"
ALIASED = "aliased: the fitted rows cannot tell it from the other terms"
SEPARATED = "separation: some fitted rows are predicted perfectly, so it has no finite estimate"

# What is averaged: rows × quantities, and its slopes in the linear predictor, rows × quantities × outputs.
Quantity = Callable[[Distribution], tuple[Floats, Floats]]


def expectation(predicted: Distribution) -> tuple[Floats, Floats]:
    return predicted.expectation(), predicted.expectation_slopes()


@dataclass(frozen=True)
class Averages:
    values: Floats
    """Settings × quantities."""
    gradients: Floats
    """In the coefficients: settings × quantities × outputs × columns of the design."""
    reasons: list[str]
    """Why a setting has no average, or ""."""

    @property
    def known_values(self) -> Floats:
        return np.where(np.array(self.reasons)[:, None] == "", self.values, np.nan)


@dataclass(frozen=True)
class Sums:
    """Over some rows, for each setting."""

    values: Floats
    gradients: Floats
    unknown: Mask
    aliased: Mask
    separated_anew: Mask
    finite_rows: Floats


@dataclass(frozen=True)
class Varied:
    """The terms that the settings change, on some rows."""

    encoding: Encoding
    columns: NDArray[np.intp]
    held: pd.DataFrame
    """Each distinct combination of the other predictors in those terms."""
    places: NDArray[np.intp]
    """Of each row among those combinations."""
    rest: Floats
    """What the other terms add to each row's linear predictor."""

    def at(self, settings: pd.DataFrame) -> tuple[Floats, Mask]:
        """Settings × combinations × the terms' columns, and which settings have a value for them all."""
        shape = (len(settings), len(self.held))
        setting, row = np.divmod(np.arange(shape[0] * shape[1]), shape[1])
        columns = {name: settings[name].array[setting] for name in settings}
        columns |= {name: self.held[name].array[row] for name in self.held}
        matrix = DesignMatrix.of(
            self.encoding, Table.of(pd.DataFrame(columns, index=range(len(row)))), strict=False
        )
        known = np.asarray(matrix.known.reshape(shape).all(axis=1))
        return matrix.block(slice(None)).reshape(*shape, self.encoding.width), known

    def totals(self, by_row: Floats) -> Floats:
        """The sums over the rows of each combination. Rows are the last axis."""
        rows = len(self.places)
        members = sparse.csr_array((np.ones(rows), self.places, np.arange(rows + 1)), (rows, len(self.held)))
        return np.asarray(by_row.reshape(-1, rows) @ members).reshape(*by_row.shape[:-1], -1)


class RowBlock:
    """Some of the fitted rows, few enough for their design to be held."""

    def __init__(
        self, fit: FittedModel, rows: Table, conditions: Observed, factors: Floats | float = 1.0
    ) -> None:
        """A row is predicted for one trial, and counts once for each that it has. Its prediction is
        multiplied by its entry of `factors`."""
        self.fit, self.rows, self.trials = fit, rows, conditions.trials
        self.multipliers = self.trials * factors
        self.conditions = fit.in_the_population(replace(conditions, trials=np.ones(len(rows))))
        matrix = DesignMatrix.of(fit.encoding, rows, strict=False)
        self.design, self.is_known = matrix.lean_block(slice(None)), bool(matrix.known.all())
        self.coefficients = against_first_class(fit.coefficients.values, fit.family)
        self.product = np.asarray(self.design @ self.coefficients)

    def _varied(self, settings: pd.DataFrame) -> Varied:
        terms = [term for term in self.fit.encoding.terms if set(term.predictors) & set(settings)]
        encoding, columns = self.fit.encoding.of_terms(terms), self.fit.encoding.columns_of(terms)
        held = self.rows.frame[[name for name in encoding.predictors if name not in settings]]
        places = np.zeros(len(held), np.intp)
        for name in held:
            codes, values = pd.factorize(held[name], use_na_sentinel=False)
            places = pd.factorize(places * len(values) + codes)[0]
        firsts = np.unique(places, return_index=True)[1]
        rest = self.product - self.design[:, columns] @ self.coefficients[columns]
        return Varied(encoding, columns, held.iloc[firsts], places, rest)

    def _is_separated(self, rows: Combinations) -> Mask:
        covariance = self.fit.covariance
        if not (self.fit.summary.separation and isinstance(covariance, Covariance)):
            return np.zeros(len(self.rows), bool)
        standardised = rows.standardised(self.fit.scaling)
        return np.asarray(np.any([standardised.moves_along(one) for one in covariance.separated], axis=0))

    def _faults(self, own: Floats, varied: Varied) -> tuple[Mask, Mask, Floats]:
        """For each setting. Rows that were separated as they stood have settled predictions, and do no
        harm."""
        aliased, anew = np.zeros((2, len(own)), bool)
        finite = np.full(len(own), float(len(self.rows)))
        if self.fit.aliasing or self.fit.summary.separation:
            before, design = self._is_separated(Combinations(self.design)), dense(self.design).copy()
            for index, of_setting in enumerate(own):
                design[:, varied.columns] = of_setting[varied.places]
                aliased[index] = np.isnan(self.fit.linear_predictor(Combinations(design))).any()
                after = self._is_separated(Combinations(design))
                anew[index], finite[index] = (after & ~before).any(), (~after).sum()
        return aliased, anew, finite

    def _batch(self, varied: Varied, settings: pd.DataFrame, quantity: Quantity) -> Sums:
        count, rows, columns = len(settings), len(self.rows), varied.columns
        own, known = varied.at(settings)
        added = (own @ self.coefficients[columns]).take(varied.places, axis=1)
        product = (varied.rest + added).reshape(count * rows, -1)
        conditions = self.conditions[np.tile(np.arange(rows), count)]
        values, slopes = quantity(Distribution.at(self.fit.family, product, conditions))
        by_row = slopes.reshape(count, rows, -1).transpose(0, 2, 1) * self.multipliers
        gradients = np.asarray(by_row.reshape(-1, rows) @ self.design).reshape(count, by_row.shape[1], -1)
        gradients[:, :, columns] = varied.totals(by_row) @ own
        return Sums(
            self.multipliers @ values.reshape(count, rows, -1),
            gradients.reshape(count, *slopes.shape[1:], -1),
            ~(known & self.is_known),
            *self._faults(own, varied),
        )

    def sums(self, settings: pd.DataFrame, quantity: Quantity) -> Sums:
        with np.errstate(all="ignore"):
            varied = self._varied(settings)
            of_rows = len(self.rows) * (self.fit.family.outputs + 1) ** 2
            size = max(1, BATCH_CELLS // max(len(varied.held) * len(varied.columns), of_rows))
            parts = [
                vars(self._batch(varied, settings.iloc[start : start + size], quantity))
                for start in range(0, len(settings), size)
            ]
        return Sums(**{field: np.concatenate([part[field] for part in parts]) for field in parts[0]})


def average(blocks: Iterable[RowBlock], settings: pd.DataFrame, quantity: Quantity = expectation) -> Averages:
    """Each line of `settings` gives values to the columns that are set."""
    total, count = None, 0.0
    for block in blocks:
        part, count = block.sums(settings, quantity), count + block.trials.sum()
        # For masks, + is "or".
        total = (
            replace(part, **{key: one + getattr(total, key) for key, one in vars(part).items()})
            if total
            else part
        )
    assert total, "there is always a fitted row"
    separated = total.separated_anew | (total.finite_rows == 0)
    reasons = np.select([total.unknown, total.aliased, separated], [NO_SUCH_CELL, ALIASED, SEPARATED], "")
    return Averages(total.values / count, total.gradients / count, reasons.tolist())
