"""Type II Wald tests, from the coefficients and the root of their covariance."""

import numpy as np
from numpy.typing import NDArray

from heldout.estimators.fitted import NOTES, Covariance, FittedModel, Status, Test, Unavailable
from heldout.estimators.term_tests import NO_WALD, SINGULAR, result_of

Indices = NDArray[np.intp]


def wald_test(fit: FittedModel, own: Indices, above: Indices) -> Test | Unavailable:
    """Of the `own` columns in every output that has them, given those of the interactions `above` them."""
    covariance = fit.covariance
    if not isinstance(covariance, Covariance):
        return covariance
    outputs = 1 if fit.family.is_ordered else fit.family.outputs
    status = fit.coefficients.status[:, :outputs]
    if (status[np.union1d(own, above)] == Status.SEPARATED).any():
        return Unavailable(NOTES[Status.SEPARATED])
    roots = np.stack([fit.scaling.to_user(root) for root in covariance.root[:outputs]], axis=1)
    # Each line is a coefficient's root, and then its estimate.
    lines = np.dstack([roots, fit.coefficients.values[:, :outputs]])
    tested, given = (lines[columns][status[columns] == Status.TESTED] for columns in (own, above))
    if not len(tested):
        return Unavailable("aliased: the other terms hold all that it does", 0)
    tested = tested - np.linalg.lstsq(given[:, :-1].T, tested[:, :-1].T)[0].T @ given
    scaled = tested / np.linalg.norm(tested[:, :-1], axis=1, keepdims=True)
    directions, sizes, _ = np.linalg.svd(scaled[:, :-1], full_matrices=False)
    if (
        len(sizes) < len(tested)
        or sizes[-1] ** 2 <= SINGULAR * sizes[0] ** 2
        or len(tested) >= (fit.summary.clusters or np.inf)
    ):
        return Unavailable(NO_WALD, len(tested))
    statistic = float(((directions.T @ scaled[:, -1] / sizes) ** 2).sum())
    name = "F" if fit.random else "Wald"
    return result_of(name, statistic, len(tested), covariance.joint_degrees_of_freedom(tested[:, :-1]))


def wald_tests(fit: FittedModel) -> dict[int, Test | Unavailable]:
    encoding = fit.encoding
    return {
        term.position: wald_test(
            fit, encoding.columns_of([term]), encoding.columns_of(encoding.interactions_with(term))
        )
        for term in encoding.terms
    }
