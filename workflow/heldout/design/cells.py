"""A long design matrix whose columns are mostly indicators, held by the cells of its categories.

Rows of one cell of the cross-classification share all their indicators. Products with the matrix then cost
one operation a row for the indicators together, however many they are.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from heldout.blocks import MOST_ROWS, slices
from heldout.design.matrix import DesignMatrix
from heldout.design.scaling import Scaling
from heldout.language.values import Floats

# It pays from this many indicators, if a block of rows has at least so many rows for each cell.
FEWEST_INDICATORS = 8
ROWS_A_CELL = 8
# Each block also costs a product over all the cells, so these are longer than others.
ROWS_A_BLOCK = 4 * MOST_ROWS


@dataclass(frozen=True)
class RowsByCell:
    """Some rows of the design matrix. `rows @ b` takes a vector or a matrix, and `a @ rows` a matrix."""

    indicators: Floats
    """A row of the design matrix for each cell, with 0 in the numeric columns."""
    cell_of_row: NDArray[np.intp]
    numbers: Floats
    numeric_columns: NDArray[np.intp]

    # This makes numpy leave `array @ rows` to __rmatmul__.
    __array_ufunc__ = None

    def _cell_totals(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.cell_of_row, values, len(self.indicators)), float)

    def __matmul__(self, coefficients: Floats) -> Floats:
        of_cells = (self.indicators @ coefficients).take(self.cell_of_row, axis=0)
        return np.asarray(of_cells + self.numbers @ coefficients[self.numeric_columns])

    def __rmatmul__(self, weights: Floats) -> Floats:
        totals = np.empty((len(weights), len(self.indicators)))
        for total, row in zip(totals, weights, strict=True):
            total[:] = self._cell_totals(row)
        product = totals @ self.indicators
        product[:, self.numeric_columns] = weights @ self.numbers
        return product

    def cross_products(self, weights: Floats) -> Floats:
        """Returns X′WX, where W is diagonal."""
        products = (self.indicators.T * self._cell_totals(weights)) @ self.indicators
        with_numbers = (self.numbers.T * weights) @ self
        products[self.numeric_columns] = with_numbers
        products[:, self.numeric_columns] = with_numbers.T
        return np.asarray(products)


class Cells:
    """The standardised design matrix by cells. Standardising leaves indicators as they are."""

    def __init__(self, matrix: DesignMatrix, scaling: Scaling) -> None:
        encoding = matrix.encoding
        categorical = encoding.of_terms([term for term in encoding.terms if term.is_categorical])
        numeric = encoding.of_terms([term for term in encoding.terms if not term.is_categorical])
        self.numeric = replace(matrix, encoding=numeric)
        self.blocks = slices(len(matrix), ROWS_A_BLOCK)
        self.numeric_columns = encoding.columns_of(numeric.terms)
        self.scaling = Scaling(scaling.centre[self.numeric_columns], scaling.scale[self.numeric_columns])

        factors = categorical.categories
        sizes = [len(factor.levels) for factor in factors]
        self.cell_of_row = np.zeros(len(matrix), np.int16)
        for factor, size in zip(factors, sizes, strict=True):
            self.cell_of_row *= size
            self.cell_of_row += np.asarray(matrix.bound[factor.node].codes)
        levels = np.indices(sizes).reshape(len(sizes), -1)
        bound = {factor.node: factor.of_codes(codes) for factor, codes in zip(factors, levels, strict=True)}
        every_cell = DesignMatrix(categorical, bound, np.ones(math.prod(sizes), bool))
        self.indicators = np.zeros((len(every_cell), matrix.width))
        self.indicators[:, : encoding.intercept] = 1.0
        self.indicators[:, encoding.columns_of(categorical.terms)] = every_cell.block(slice(None))

    @staticmethod
    def of(matrix: DesignMatrix, scaling: Scaling) -> "Cells | None":
        """Returns None where dense or sparse rows are as quick."""
        encoding = matrix.encoding
        categorical = encoding.of_terms([term for term in encoding.terms if term.is_categorical])
        cells = math.prod(len(factor.levels) for factor in categorical.categories)
        is_mostly_indicators = categorical.width >= max(FEWEST_INDICATORS, matrix.width / 2)
        has_few_cells = ROWS_A_CELL * cells <= min(len(matrix), MOST_ROWS)
        # A subclass changes some of the rows.
        is_plain = type(matrix) is DesignMatrix and matrix.known.all() and not matrix.has_many_levels
        return Cells(matrix, scaling) if is_mostly_indicators and has_few_cells and is_plain else None

    def block(self, rows: slice) -> RowsByCell:
        numbers = self.scaling.block(self.numeric, rows)
        cell_of_row = self.cell_of_row[rows].astype(np.intp)
        return RowsByCell(self.indicators, cell_of_row, numbers, self.numeric_columns)
