"""The response of some rows, and what goes with it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heldout.language.values import Floats


@dataclass(frozen=True)
class Observed:
    """The response and what goes with it, a value for each row. Classes are numbered from 0."""

    y: Floats
    weights: Floats
    offset: Floats
    trials: Floats

    @classmethod
    def of(cls, y: Floats, weights: Any = 1.0, offset: Any = 0.0, trials: Any = 1.0) -> "Observed":
        return cls(
            y, *(np.broadcast_to(np.asarray(one, float), y.shape) for one in (weights, offset, trials))
        )

    def __getitem__(self, rows: slice | NDArray[Any]) -> "Observed":
        return Observed(self.y[rows], self.weights[rows], self.offset[rows], self.trials[rows])

    def __len__(self) -> int:
        return len(self.y)

    def linear_predictor(self, product: Floats) -> Floats:
        """From the design times the coefficients, which has a column for each output. The offset is the
        first's."""
        if product.shape[1] == 1:
            return product[:, 0] + self.offset
        return (
            np.column_stack([product[:, 0] + self.offset, product[:, 1:]]) if self.offset.any() else product
        )
