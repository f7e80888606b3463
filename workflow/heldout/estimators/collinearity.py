"""Variance inflation factors."""

from collections.abc import Collection

import numpy as np

from heldout.design.encoding import Encoding
from heldout.estimators.basis import Basis
from heldout.estimators.task import Task
from heldout.language.values import Floats
from heldout.linear_algebra import r_factor, triangular_inverse

# A category with this many levels names units, such as firms, whatever the dataset file says.
FEWEST_UNITS = 15


def _log_volume(columns: Floats) -> float:
    return float(np.log(np.abs(np.diag(r_factor(columns)))).sum())


def variance_inflation(encoding: Encoding, basis: Basis, within: Collection[str] = ()) -> dict[str, float]:
    """Returns Fox and Monette's (1992) generalised VIF, per column, among the main effects.

    The powers of one predictor count as one, since their correlation is by design and harms nothing. The
    predictors named in `within` are first taken out of the others.
    """
    owners: list[str] = []
    for term, span in zip(encoding.terms, encoding.spans, strict=True):
        if len(term.nodes) == 1:
            owners += [", ".join(term.predictors) or term.name] * int(basis.kept[span].sum())
    if len(set(owners)) < 2 or not encoding.intercept or set(owners) <= set(within):
        return {}
    # Main effects follow the intercept in a design matrix, so this corner of R is theirs.
    upper = basis.r[1 : len(owners) + 1, 1 : len(owners) + 1]
    if within:
        # The formula is the same for the covariance matrix of the others as for its inverse.
        upper = r_factor(triangular_inverse(upper)[[owner not in within for owner in owners]].T)
        owners = [owner for owner in owners if owner not in within]
    inverse = triangular_inverse(upper)
    column_owners = np.array(owners)
    inflation = {}
    for name in dict.fromkeys(owners):
        own = column_owners == name
        # A predictor and all the others inflate one another alike, and the fewer columns are cheaper.
        fewer = own if 2 * own.sum() <= len(own) else ~own
        log_volume = _log_volume(upper[:, fewer]) + _log_volume(inverse[fewer].T)
        inflation[name] = float(np.exp(2 * log_volume / own.sum()))
    return inflation


def inflation_within_units(task: Task, encoding: Encoding, basis: Basis) -> dict[str, float] | None:
    """A predictor that mostly differs between units is the reason for their effects, and no fault."""
    declared = {task.spec.group, *task.model.errors.columns}
    units = [
        ", ".join(term.predictors)
        for term in encoding.terms
        if len(term.nodes) == len(term.categories) == 1
        and (len(term.categories[0].levels) >= FEWEST_UNITS or declared & set(term.predictors))
    ]
    return variance_inflation(encoding, basis, units) if units else None
