"""Comparing two tables of results."""

from typing import Any

import numpy as np
import pandas as pd

# What reading a damaged record or table raises; pyarrow's errors derive from these.
DAMAGED = (OSError, ValueError, LookupError, TypeError, AttributeError)


def differ(one: Any, other: Any, tolerance: float, scale: Any = 0.0) -> Any:
    """Relative to the numbers themselves, or to `scale` where that is larger. Two gaps are alike."""
    with np.errstate(invalid="ignore"):
        gap = np.abs(one - other)
        close = np.isfinite(gap) & (gap <= tolerance * np.fmax(np.fmax(np.abs(one), np.abs(other)), scale))
    return ~(close | (one == other) | (np.isnan(one) & np.isnan(other)))


def differing_cells(one: pd.DataFrame, other: pd.DataFrame, tolerance: float) -> pd.DataFrame:
    """The two have the same rows and columns."""
    cells = {}
    for name in one.columns:
        left, right = one[name], other[name]
        if left.dtype.kind in "fiu" and right.dtype.kind in "fiu":
            left, right = left.to_numpy(float), right.to_numpy(float)
            # A residual near 0 is the difference of larger numbers, and has their rounding error.
            finite = np.abs(left[np.isfinite(left)])
            cells[name] = differ(left, right, tolerance, np.median(finite) if len(finite) else 0.0)
        else:
            cells[name] = (left.astype("str").fillna("") != right.astype("str").fillna("")).to_numpy()
    return pd.DataFrame(cells, index=one.index, dtype=bool)
