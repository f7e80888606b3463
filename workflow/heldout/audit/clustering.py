"""How alike the values are that share a unit."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from heldout.language.values import Floats
from heldout.prepare.splitting import Codes

TREND_DEGREE = 3


@dataclass(frozen=True)
class Clustering:
    correlation: float
    """The intraclass correlation, from a one-way analysis of variance."""
    size: float
    """The rows of a unit, on average."""
    p_value: float

    @property
    def design_effect(self) -> float:
        """How many times the variance of a mean is that of independent rows."""
        return 1 + (self.size - 1) * self.correlation


def unit_means(values: Floats, units: Codes) -> Floats:
    return np.asarray(np.bincount(units, values) / np.bincount(units))


def clustering(values: Floats, units: Codes, amounts: Floats | None = None) -> Clustering:
    """`amounts` are the numbers that name the units. A smooth trend in them is an effect, and is taken
    out."""
    sizes, fitted = np.bincount(units), 1
    if amounts is not None and len(sizes) > TREND_DEGREE + 1:
        spread = (amounts - amounts.min()) / np.ptp(amounts)
        trend = np.column_stack([np.vander(spread, TREND_DEGREE + 1), np.log(spread + 0.01)])
        values, fitted = values - trend @ np.linalg.lstsq(trend, values)[0], trend.shape[1]
    between_df, within_df, means = len(sizes) - fitted, len(values) - len(sizes), unit_means(values, units)
    between = float(sizes @ (means - values.mean()) ** 2)
    if between_df < 1 or within_df < 1 or not between > 0:
        return Clustering(0.0, 1.0, 1.0)
    size = float(len(values) - sizes @ sizes / len(values)) / (len(sizes) - 1)
    within = max(float(((values - means[units]) ** 2).sum()), 1e-12 * between)
    ratio = (between / between_df) / (within / within_df)
    return Clustering(
        (ratio - 1) / (ratio + size - 1), size, float(special.fdtrc(between_df, within_df, ratio))
    )
