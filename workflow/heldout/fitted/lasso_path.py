"""The coefficients of a lasso as its penalty weakens."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from heldout.design.encoding import Encoding
from heldout.fitted.component import Component
from heldout.language.values import Floats


@dataclass(frozen=True)
class LassoPath(Component):
    strengths: Floats
    coefficients: Floats
    """A column for each strength."""

    def tables(self, encoding: Encoding, column_sd: Floats) -> dict[str, pd.DataFrame]:
        kept = np.flatnonzero(self.coefficients.any(axis=1))[int(encoding.intercept) :]
        columns = {
            "term": np.repeat(np.array(encoding.column_names, object)[kept], len(self.strengths)),
            "strength": np.tile(self.strengths, len(kept)),
            "estimate": self.coefficients[kept].ravel(),
            "column_sd": np.repeat(column_sd[kept], len(self.strengths)),
        }
        return {"path.csv": pd.DataFrame(columns)}
