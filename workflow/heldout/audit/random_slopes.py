"""Whether a slope that a mixed model gives to every group alike differs between them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import special

from heldout.audit.evidence import MOST_ROWS, Evidence, Finding
from heldout.language.english import listed
from heldout.language.values import Floats, kind_of
from heldout.prepare.splitting import Codes, sorted_codes
from heldout.store.results import ModelFiles

CHANCE, LEAST_RATIO = 0.002, 1.25


def _slopes_differ(residuals: Floats, values: Floats, groups: Codes, chance: float) -> bool:
    """The F test of a slope for each group against one for all, each group having its own level."""
    sizes = np.bincount(groups)
    x, y = (one - (np.bincount(groups, one) / sizes)[groups] for one in (values, residuals))
    squares, products = np.bincount(groups, x * x), np.bincount(groups, x * y)
    varies = squares > 1e-12 * values.var() * sizes
    df, residual_df = int(varies.sum()) - 1, len(y) - len(sizes) - int(varies.sum())
    if df < 1 or residual_df < 1:
        return False
    separate = (products[varies] ** 2 / squares[varies]).sum()
    shared, left = products.sum() ** 2 / squares.sum(), max(y @ y - separate, 1e-12)
    ratio = (separate - shared) / df / (left / residual_df)
    return bool(ratio >= LEAST_RATIO and special.fdtrc(df, residual_df, ratio) < chance)


def _amounts(column: pd.Series) -> Floats | None:
    if kind_of(column) == "number":
        return np.asarray(column, float)
    return sorted_codes(column).astype(float) if column.nunique() == 2 else None


def unshared_slopes(evidence: Evidence, model: ModelFiles) -> Iterator[Finding]:
    if (random := evidence.spec.all_models[model.name].parsed.random) is None:
        return
    frame = evidence.table.frame.iloc[np.flatnonzero(~evidence.table.is_test)[:MOST_ROWS]]
    residuals = model.predictions("train", ["quantile_residual"]).quantile_residual.to_numpy()[: len(frame)]
    groups = frame.groupby(random.group_columns, observed=True).ngroup().to_numpy()
    names = [name for name in evidence.narrow_predictors(model) if name not in random.slope_columns]
    found = [
        name
        for name in names
        if (values := _amounts(frame[name])) is not None
        and _slopes_differ(residuals, values, groups, CHANCE / len(names))
    ]
    if found:
        yield Finding(
            "warn",
            f"the slope of {listed(found)} differs between the groups, and the model gives them all the "
            "same, so its standard errors for such a term are too small. Put it before the | of the random "
            "term, or use clustered errors in place of random effects.",
            model.name,
        )
