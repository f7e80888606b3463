"""What only some models have, such as random effects or the path of a lasso."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from heldout.design.encoding import Encoding
from heldout.families import Family, Observed
from heldout.language.values import Floats
from heldout.store.tables import Table

Notes = NDArray[np.object_]
Places = tuple[Any, Any]
"""The columns of the design matrix and the outputs of some coefficients."""


class Component:
    """A part of a fitted model. By default it changes no prediction and writes no table.

    A subclass is a dataclass, with a line in schema.py. This is the half that predicts; the half that pages
    show is made from summary.json, in components/.
    """

    @property
    def columns(self) -> list[str]:
        """The columns that it reads, besides the predictors."""
        return []

    def for_rows(self, conditions: Observed, rows: Table, family: Family) -> Observed:
        """Returns the offsets and weights with which these rows are predicted."""
        return conditions

    def for_population(self, conditions: Observed, rows: Table | None, family: Family) -> Observed:
        """Returns those with which effects and answers are predicted. Without `rows`, for a typical row."""
        return conditions

    def unknown_levels(self, rows: Table) -> Notes:
        """Says of each row why it has no prediction, or gives it an empty note."""
        return np.full(len(rows), "", object)

    def pooled(self, draws: list[Self]) -> Self:
        """Returns its average over the fits to several completed tables, of which it is the first."""
        return self

    def coefficient_columns(self, places: Places, signs: Floats) -> dict[str, Floats]:
        """Returns further columns of coefficients.csv. The listed estimates are multiplied by `signs`."""
        return {}

    def tables(self, encoding: Encoding, column_sd: Floats) -> dict[str, pd.DataFrame]:
        """Returns the tables to write in the model's folder, by the names of their files."""
        return {}

    def why_not_nested(self, others: tuple["Component", ...]) -> str | None:
        """Says why its model cannot be tested against one with these components, or returns None."""
        return None
