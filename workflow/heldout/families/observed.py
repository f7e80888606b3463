"""The response of some rows, and what goes with it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heldout.language.values import Floats


def _taken(column: NDArray[Any], rows: slice | NDArray[Any]) -> NDArray[Any]:
    """A constant column holds its value once, and goes on doing so."""
    if isinstance(rows, slice) or rows.dtype == bool or any(column.strides) or not len(column):
        return column[rows]
    return np.broadcast_to(column[0], rows.shape)


@dataclass(frozen=True)
class Observed:
    """The response and what goes with it, a value for each row. Classes are numbered from 0."""

    y: Floats
    weights: Floats
    offset: Floats
    trials: Floats
    event: Floats | None = None
    """For a time to an event: 1 where it was seen, and 0 where the time is censored."""
    start: Floats | None = None
    stratum: NDArray[Any] | None = None
    """The label of each row's stratum."""
    random_variance: Floats | None = None
    """The variance of the random effects that the row's prediction is averaged over."""
    offset_variance: Floats | None = None
    """The uncertainty of the group effects that its offset holds. It widens prediction intervals."""

    @classmethod
    def of(cls, y: Floats, weights: Any = 1.0, offset: Any = 0.0, trials: Any = 1.0) -> "Observed":
        columns = [
            np.broadcast_to(np.asarray(values, float), y.shape) for values in (weights, offset, trials)
        ]
        return cls(y, *columns)

    def __getitem__(self, rows: slice | NDArray[Any]) -> "Observed":
        columns = {name: column for name, column in vars(self).items() if column is not None}
        return replace(self, **{name: _taken(column, rows) for name, column in columns.items()})

    def __len__(self) -> int:
        return len(self.y)

    def linear_predictor(self, product: Floats) -> Floats:
        """Adds the offset to the first column of `product`, which has a column for each output."""
        if product.shape[1] == 1:
            return product[:, 0] + self.offset
        if not self.offset.any():
            return product
        return np.column_stack([product[:, 0] + self.offset, product[:, 1:]])
