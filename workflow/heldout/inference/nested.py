"""The test of one model against a larger one that holds it: by their deviances, or by a Wald test."""

from dataclasses import replace

import numpy as np

from heldout.blocks import row_blocks
from heldout.design.matrix import DesignMatrix
from heldout.fitted.combinations import Combinations
from heldout.fitted.covariance import Covariance
from heldout.fitted.model import FittedModel
from heldout.fitted.status import NOTES, WITHOUT_COLUMN, Status, Unavailable
from heldout.fitted.wald import NO_WALD, Test, wald_statistic
from heldout.language.values import Floats, Mask
from heldout.linear_algebra import complement, r_factor
from heldout.store.answers import Answer
from heldout.store.tables import Table

# The larger model may leave this share of a column of the smaller one unexplained.
NESTED = 1e-7


def _why_not_comparable(smaller: FittedModel, larger: FittedModel) -> str | None:
    if Unavailable(NOTES[Status.PENALISED]) in (smaller.covariance, larger.covariance):
        return "a penalised fit has no test"
    if smaller.family.parts != larger.family.parts:
        return "no excess zeros is the edge of what a zero-inflated model allows, where this test fails"
    for fit, other in ((smaller, larger), (larger, smaller)):
        for component in fit.components:
            if reason := component.why_not_nested(other.components):
                return reason
    if (type(smaller.family), smaller.family.link) != (type(larger.family), larger.family.link):
        return "the models are not nested: their families or links differ"
    if smaller.summary.instruments and not larger.summary.instruments:
        return "the smaller model has instruments, and the larger has none"
    if smaller.family.options != larger.family.options:
        return f"the models are not nested: they are of different {next(iter(larger.family.options))}s"
    if smaller.response != larger.response:
        return "the models are not nested: their weights, exposures, offsets, trials or strata differ"
    return None


def _joint_r_factor(smaller: FittedModel, larger: FittedModel, rows: Table) -> Floats:
    """Returns the R factor of the two standardised design matrices side by side, the larger first."""
    matrices = [(fit.scaling, DesignMatrix.of(fit.encoding, rows)) for fit in (larger, smaller)]
    width = larger.encoding.width + smaller.encoding.width
    upper: Floats = np.zeros((width, width))
    for block in row_blocks(len(rows), width, fewest=max(4096, 2 * width)):
        side_by_side = np.hstack([scaling.block(matrix, block) for scaling, matrix in matrices])
        upper = r_factor(np.vstack([upper, side_by_side]))
    return upper


def _has_coefficient(fit: FittedModel, output: int) -> Mask:
    has_coefficient = ~np.isin(fit.coefficients.status[:, output], (*WITHOUT_COLUMN, Status.ABSENT))
    has_coefficient[0] |= fit.is_intercept_absorbed
    return has_coefficient


def _constraints(upper: Floats, in_larger: Mask, in_smaller: Mask) -> Floats | None:
    """Returns the combinations of the larger model's standardised coefficients that the smaller sets to 0.

    It returns None unless the smaller model lies within the larger.
    """
    upper = r_factor(upper[:, np.append(in_larger, in_smaller)])
    rank = int(in_larger.sum())
    unexplained = np.linalg.norm(upper[rank:, rank:], axis=0)
    if (unexplained > NESTED * np.linalg.norm(upper[:, rank:], axis=0)).any():
        return None
    lacking = complement(upper[:rank, rank:])
    constraints = np.zeros((lacking.shape[1], len(in_larger)))
    constraints[:, in_larger] = lacking.T @ upper[:rank, :rank]
    return constraints


def _wald_test(fit: FittedModel, covariance: Covariance, constraints: list[Floats]) -> Test | Unavailable:
    """`constraints` holds those of each output."""
    obstacles = {Status.SEPARATED: covariance.separated, Status.NO_HC3: covariance.undefined}
    for status, obstacle in obstacles.items():
        for rows, directions in zip(constraints, obstacle, strict=False):
            if Combinations(rows).moves_along(directions).any():
                return Unavailable(NOTES[status])
    by_output = list(enumerate(constraints))
    estimates = np.concatenate([rows @ fit.standardised[:, output] for output, rows in by_output])
    cholesky = np.vstack([rows @ covariance.cholesky[output] for output, rows in by_output])
    if (fit.coefficients.status[:, : len(constraints)] == Status.NO_ROBUST).sum() >= len(estimates):
        return Unavailable(NO_WALD)
    statistic = wald_statistic(estimates, covariance.for_joint_test(cholesky), fit.summary.clusters)
    if isinstance(statistic, Unavailable):
        return statistic
    return Test.of("Wald", statistic, len(estimates), covariance.denominator_df(cholesky))


def _test(smaller: FittedModel, larger: FittedModel, rows: Table) -> Test | Unavailable:
    if reason := _why_not_comparable(smaller, larger):
        return Unavailable(reason)
    upper = _joint_r_factor(smaller, larger, rows)
    constraints = []
    outputs = [output for output in range(larger.family.outputs) if _has_coefficient(larger, output).any()]
    for output in outputs[:1] if larger.family.shares_slopes else outputs:
        of_output = _constraints(upper, _has_coefficient(larger, output), _has_coefficient(smaller, output))
        if of_output is None:
            return Unavailable("the models are not nested: each can fit something that the other cannot")
        constraints.append(of_output)
    df = sum(map(len, constraints))
    if not df:
        return Unavailable("the two models are the same, so there is nothing to test")
    covariance = larger.covariance
    if isinstance(covariance, Unavailable):
        return covariance
    if not larger.compares_deviances:
        return _wald_test(larger, covariance, constraints)
    # Rows that both models predict perfectly add nothing to either likelihood.
    before = smaller.covariance.separated.shape[2] if isinstance(smaller.covariance, Covariance) else 0
    if covariance.separated.shape[2] > before:
        return Unavailable(NOTES[Status.SEPARATED])
    if larger.family.has_free_dispersion:
        gain = (smaller.summary.deviance or 0) - (larger.summary.deviance or 0)
        return Test.of("F", gain / (larger.summary.dispersion or np.nan), df, covariance.df)
    gain = (larger.summary.log_likelihood or 0) - (smaller.summary.log_likelihood or 0)
    return Test.of("LR", 2 * gain, df, covariance.df)


def nested_test(smaller: FittedModel, larger: FittedModel, rows: Table, about: Answer) -> Answer:
    test = _test(smaller, larger, rows)
    if isinstance(test, Unavailable):
        return replace(about, note=test.reason)
    df_residual = test.df_residual or np.nan
    return replace(
        about,
        statistic=test.statistic,
        df=test.df,
        df_residual=df_residual,
        p_value=test.p_value,
        test=test.name,
    )
