"""Marginal means by standardisation, or g-computation (Robins, 1986).

A *setting* gives some predictors the same value in every row. Its marginal mean is the average of the rows'
predictions. Only the terms of those predictors are rebuilt for each setting, and only once for each
*pattern*: a distinct combination of the other predictors in those terms.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from heldout.blocks import map_blocks, slices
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

# It returns what is averaged, as rows × quantities, and the derivatives of that in each linear predictor.
Quantity = Callable[[Distribution], tuple[Floats, Floats]]


def expectation(predicted: Distribution) -> tuple[Floats, Floats]:
    return predicted.expectation(), predicted.expectation_slopes()


@dataclass(frozen=True)
class MarginalMeans:
    values: Floats
    """They have the shape settings × quantities."""
    gradients: Floats
    """They are in the coefficients, with the shape settings × quantities × outputs × columns."""
    reasons: list[str]
    """Each says why a setting has no mean, or is empty."""


class Sums(NamedTuple):
    """Sums over some rows, with an entry for each setting. The sum of two masks is their union."""

    values: Floats
    gradients: Floats
    trials: Floats
    is_unknown: Mask
    is_aliased: Mask
    is_newly_separated: Mask
    unseparated_rows: Floats


class VariedTerms:
    """The terms that hold a predictor which is set, and the patterns of some rows in them."""

    def __init__(self, fit: FittedModel, rows: Table, names: set[str]) -> None:
        terms = [term for term in fit.encoding.terms if names.intersection(term.predictors)]
        self.encoding = fit.encoding.of_terms(terms)
        self.columns = fit.encoding.columns_of(terms)
        others = {name: rows.frame[name].array for name in self.encoding.predictors if name not in names}
        self.pattern_of_row = np.zeros(len(rows), np.intp)
        for column in others.values():
            codes, values = column.factorize(use_na_sentinel=False)
            self.pattern_of_row = pd.factorize(self.pattern_of_row * len(values) + codes)[0]
        first_rows = np.unique(self.pattern_of_row, return_index=True)[1]
        self.count = len(first_rows)
        self.patterns = {name: column[first_rows] for name, column in others.items()}

    def design_at(self, settings: pd.DataFrame) -> tuple[Floats, Mask]:
        """Returns their design matrix as settings × patterns × columns, and the settings that have one."""
        shape = (len(settings), self.count)
        setting, pattern = np.indices(shape).reshape(2, -1)
        columns = {name: settings[name].array[setting] for name in settings}
        columns |= {name: column[pattern] for name, column in self.patterns.items()}
        matrix = DesignMatrix.at(self.encoding, pd.DataFrame(columns, index=range(len(pattern))))
        is_known = np.asarray(matrix.known.reshape(shape).all(axis=1))
        return matrix.block(slice(None)).reshape(*shape, matrix.width), is_known

    def sum_by_pattern(self, by_row: Floats, weights: Floats) -> Floats:
        """Returns weighted sums, with a row for each pattern."""
        rows = len(self.pattern_of_row)
        return np.asarray(sparse.csc_array((weights, self.pattern_of_row, np.arange(rows + 1))) @ by_row)


class RowBlock:
    """Some of the fitted rows, few enough for their design matrix to be held.

    A row is predicted for one trial, counts once for each trial that it stands for, and is multiplied by
    `scale`.
    """

    def __init__(self, fit: FittedModel, rows: Table, conditions: Observed, scale: Floats | int = 1) -> None:
        matrix = DesignMatrix.of(fit.encoding, rows, strict=False)
        self.fit = fit
        self.rows = rows
        trials = conditions.trials * fit.response.represented(rows)
        self.trials = trials.sum()
        self.multipliers = trials * scale
        self.own_conditions = replace(conditions, trials=np.broadcast_to(1.0, len(rows)))
        self.conditions = fit.in_the_population(self.own_conditions, rows)
        self.design = matrix.lean_block(slice(None))
        self.weighted_design = sparse.diags_array(self.multipliers) @ self.design
        self.is_known = matrix.known.all()
        self.coefficients = against_first_class(fit.coefficients.values, fit.family)
        self.linear_predictor = np.asarray(self.design @ self.coefficients)

    def _is_separated(self, rows: Combinations) -> Mask:
        covariance = self.fit.covariance
        if not (self.fit.summary.separation and isinstance(covariance, Covariance)):
            return np.zeros(len(self.rows), bool)
        rows = rows.standardised(self.fit.scaling)
        return np.asarray(np.any(list(map(rows.moves_along, covariance.separated)), axis=0))

    def _estimability(self, varied: VariedTerms, designs: Floats) -> tuple[Mask, Mask, Floats]:
        """Returns the last three fields of Sums. A row that was separated already has a settled mean."""
        is_aliased = np.zeros(len(designs), bool)
        is_newly_separated = np.zeros(len(designs), bool)
        unseparated_rows = np.full(len(designs), float(len(self.rows)))
        if self.fit.aliasing or self.fit.summary.separation:
            was_separated = self._is_separated(Combinations(self.design))
            design = dense(self.design).copy()
            for setting, varied_design in enumerate(designs):
                design[:, varied.columns] = varied_design[varied.pattern_of_row]
                is_separated = self._is_separated(Combinations(design))
                if aliasing := self.fit.aliasing:
                    # A fitted row is estimable as it is, so only the change need be.
                    change = Combinations(design - dense(self.design)).standardised(self.fit.scaling)
                    is_aliased[setting] = not aliasing.is_estimable(change).all()
                is_newly_separated[setting] = (is_separated & ~was_separated).any()
                unseparated_rows[setting] = (~is_separated).sum()
        return is_aliased, is_newly_separated, unseparated_rows

    def _conditions_at(self, settings: pd.DataFrame) -> Observed:
        """Repeats each row for every setting, which may move a column that has a random slope."""
        row, setting = np.indices((len(self.rows), len(settings))).reshape(2, -1)
        read = [name for component in self.fit.components for name in component.columns]
        moved = {name: settings[name].array[setting] for name in settings if name in read}
        if not moved or self.fit.is_intercept_absorbed:
            return self.conditions[row]
        frame = self.rows.frame[list(dict.fromkeys(read))].iloc[row].reset_index(drop=True).assign(**moved)
        return self.fit.in_the_population(self.own_conditions[row], Table.of(frame))

    @np.errstate(all="ignore")
    def _batch(self, varied: VariedTerms, rest: Floats, settings: pd.DataFrame, quantity: Quantity) -> Sums:
        """`rest` is what the terms that are not varied add to each row's linear predictor."""
        count = len(settings)
        rows = len(self.rows)
        designs, is_known = varied.design_at(settings)
        added = (
            (designs @ self.coefficients[varied.columns]).swapaxes(0, 1).take(varied.pattern_of_row, axis=0)
        )
        linear_predictor = (rest[:, None, :] + added).reshape(rows * count, -1)
        conditions = self._conditions_at(settings)
        values, slopes = quantity(Distribution.at(self.fit.family, linear_predictor, conditions))
        # By the chain rule, a gradient is the sum of each row's slope times its row of the design matrix.
        by_row = slopes.reshape(rows, -1)
        gradients = np.asarray(by_row.T @ self.weighted_design).reshape(count, -1, self.design.shape[1])
        by_pattern = varied.sum_by_pattern(by_row, self.multipliers).reshape(varied.count, count, -1)
        gradients[:, :, varied.columns] = by_pattern.transpose(1, 2, 0) @ designs
        return Sums(
            (self.multipliers @ values.reshape(rows, -1)).reshape(count, -1),
            gradients.reshape(count, *slopes.shape[1:], -1),
            np.full(count, self.trials),
            ~(is_known & self.is_known),
            *self._estimability(varied, designs),
        )

    @np.errstate(all="ignore")
    def sums(self, settings: pd.DataFrame, quantity: Quantity) -> Sums:
        varied = VariedTerms(self.fit, self.rows, set(settings))
        rest = self.linear_predictor - self.design[:, varied.columns] @ self.coefficients[varied.columns]
        slope_cells = len(self.rows) * (self.fit.family.outputs + 1) ** 2
        size = max(1, BATCH_CELLS // max(varied.count * len(varied.columns), slope_cells))
        batches = map_blocks(
            lambda batch: self._batch(varied, rest, settings.iloc[batch], quantity),
            slices(len(settings), size),
        )
        return Sums._make(map(np.concatenate, zip(*batches, strict=True)))


def marginal_means(
    blocks: Iterable[RowBlock], settings: pd.DataFrame, quantity: Quantity = expectation
) -> MarginalMeans:
    """`settings` has a row for each setting, and a column for each predictor that is set."""
    by_block = (block.sums(settings, quantity) for block in blocks)
    sums = reduce(lambda total, more: Sums._make(map(np.add, total, more)), by_block)
    is_separated = sums.is_newly_separated | (sums.unseparated_rows == 0)
    faults = [sums.is_unknown, sums.is_aliased, is_separated]
    reasons = np.select(faults, [NO_SUCH_CELL, ALIASED, SEPARATED], "")
    return MarginalMeans(sums.values / sums.trials[0], sums.gradients / sums.trials[0], reasons.tolist())
