"""Whether a slope that a mixed model gives to every group alike differs between them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import special

from heldout.components.base import Finding
from heldout.components.change import Change, replacing
from heldout.config.model import Model
from heldout.language.english import listed
from heldout.language.syntax import quote
from heldout.language.values import Floats, kind_of
from heldout.prepare.splitting import Codes, sorted_codes
from heldout.store.results import ModelFiles
from heldout.store.tables import Table

SIGNIFICANCE = 0.002
LEAST_F = 1.25
MOST_ROWS = 200_000


def _slopes_differ(residuals: Floats, values: Floats, groups: Codes, significance: float) -> bool:
    """Makes the F test of a slope for each group against one for all, each group having its own level."""
    sizes = np.bincount(groups)
    x = values - (np.bincount(groups, values) / sizes)[groups]
    y = residuals - (np.bincount(groups, residuals) / sizes)[groups]
    sxx = np.bincount(groups, x * x)
    sxy = np.bincount(groups, x * y)
    varies = sxx > 1e-12 * values.var() * sizes
    df = int(varies.sum()) - 1
    df_residual = len(y) - len(sizes) - int(varies.sum())
    if df < 1 or df_residual < 1:
        return False
    ss_separate = (sxy[varies] ** 2 / sxx[varies]).sum()
    ss_shared = sxy.sum() ** 2 / sxx.sum()
    ss_residual = max(y @ y - ss_separate, 1e-12)
    f_statistic = (ss_separate - ss_shared) / df / (ss_residual / df_residual)
    return bool(f_statistic >= LEAST_F and special.fdtrc(df, df_residual, f_statistic) < significance)


def _amounts(column: pd.Series) -> Floats | None:
    if kind_of(column) == "number":
        return np.asarray(column, float)
    return sorted_codes(column).astype(float) if column.nunique() == 2 else None


def unshared_slopes(model: ModelFiles, settings: Model, table: Table) -> Iterator[Finding]:
    random = settings.parsed.random
    assert random
    frame = table.frame.iloc[np.flatnonzero(~table.is_test)[:MOST_ROWS]]
    residuals = model.predictions("train", ["quantile_residual"]).quantile_residual.to_numpy()[: len(frame)]
    for columns, term in {tuple(term.group_columns): term for term in random.terms}.items():
        groups = frame.groupby(list(columns), observed=True).ngroup().to_numpy()
        slopes = {
            name
            for other in random.terms
            if other.groupings == term.groupings
            for name in other.slope_columns
        }
        names = [name for name in model.summary.narrow_predictors if name not in slopes]
        found = [
            name
            for name in names
            if (values := _amounts(frame[name])) is not None
            and _slopes_differ(residuals, values, groups, SIGNIFICANCE / len(names))
        ]
        if not found:
            continue
        written = " + ".join([*(slope.written for slope in term.slopes), *map(quote, found)])
        grouping = ("/" if term.groupings[1:] else ":").join(map(quote, columns))
        yield Finding(
            "warn",
            f"the slope of {listed(found)} differs between the groups by {listed(columns)}, but the model "
            "gives every group the same slope, so its standard error is too small. Add a random slope, or "
            "use clustered standard errors in place of random effects.",
            change=Change(
                formula=replacing(term.written, f"({int(term.intercept)} + {written} | {grouping})")
            ),
            brief=f"The slope of {listed(found)} differs between groups, so its interval is too narrow.",
        )
