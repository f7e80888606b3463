"""What only some models have, such as random effects or the path of a lasso."""

import pandas as pd

from heldout.design.encoding import Encoding
from heldout.families import Observed
from heldout.language.values import Floats
from heldout.store.tables import Table


class Component:
    """A part of a fitted model. By default it changes no prediction and writes no table.

    A subclass is a dataclass, with a line in schema.py. This is the half that predicts; the half that pages
    show is made from summary.json, in components/.
    """

    @property
    def columns(self) -> list[str]:
        """The columns that it reads, besides the predictors."""
        return []

    def for_rows(self, conditions: Observed, rows: Table, dispersion: float) -> Observed:
        """Returns the offsets and weights with which these rows are predicted."""
        return conditions

    def for_population(self, conditions: Observed, dispersion: float) -> Observed:
        """Returns the offsets and weights with which effects and answers are predicted."""
        return conditions

    def tables(self, encoding: Encoding, column_sd: Floats) -> dict[str, pd.DataFrame]:
        """Returns the tables to write in the model's folder, by the names of their files."""
        return {}

    def why_not_nested(self, others: tuple["Component", ...]) -> str | None:
        """Says why its model cannot be tested against one with these components, or returns None."""
        return None
