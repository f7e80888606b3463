"""The test of one model against a larger one that holds it: R's anova, or a Wald test under robust errors."""

from dataclasses import replace

import numpy as np
from scipy import special

from heldout.design.matrix import Matrix
from heldout.estimators.fitted import NOTES, Combinations, Covariance, FittedModel, Status, Unavailable
from heldout.language.values import Floats
from heldout.store.answers import Answer
from heldout.store.tables import Table

# Of a column of the smaller model, the larger may leave this share unexplained.
NESTED = 1e-7
SINGULAR = 1e-10


def _constraints(smaller: FittedModel, larger: FittedModel, rows: Table) -> Floats | None:
    """The combinations of the larger model's coefficients that the smaller sets to 0. None unless it lies
    within."""
    fits = [(fit, Matrix.of(fit.encoding, rows), ~fit.coefficients.aliased) for fit in (larger, smaller)]
    kept, width = fits[0][2], sum(int(own.sum()) for *_, own in fits)
    triangle, rank = np.zeros((width, width)), int(kept.sum())
    for start in range(0, len(rows), size := max(4096, 2 * width)):
        block = np.hstack(
            [fit.scaling.block(matrix, slice(start, start + size))[:, own] for fit, matrix, own in fits]
        )
        triangle = np.asarray(np.linalg.qr(np.vstack([triangle, block]), mode="r"))
    if (
        np.linalg.norm(triangle[rank:, rank:], axis=0) > NESTED * np.linalg.norm(triangle[:, rank:], axis=0)
    ).any():
        return None
    # In orthonormal coordinates of the larger design, the directions that the smaller lacks.
    lacking = np.linalg.qr(triangle[:rank, rank:], mode="complete")[0][:, width - rank :]
    standardised = np.zeros((lacking.shape[1], len(kept)))
    standardised[:, kept] = lacking.T @ triangle[:rank, :rank]
    # Aliased columns have no coefficient, but a row of the design must give them their values to be known to
    # the fit.
    if larger.relations:
        standardised[:, ~kept] = -standardised @ larger.relations.vanishing
    return np.asarray(standardised * larger.scaling.scale + standardised[:, :1] * larger.scaling.centre)


def _wald(fit: FittedModel, constraints: Floats) -> float | Unavailable:
    found = fit.contrast(Combinations(constraints))
    if isinstance(found, Unavailable):
        return found
    if fit.family.is_ordered:
        found = replace(found, values=found.values[:, :1], root=found.root[:, :1])
    if found.status.any():
        return Unavailable(NOTES[Status(found.status.max())])
    directions, sizes, _ = np.linalg.svd(found.root.reshape(found.values.size, -1), full_matrices=False)
    is_collapsed = (fit.coefficients.status == Status.NO_ROBUST).all(axis=1).sum() >= len(constraints)
    if (
        len(sizes) < found.values.size
        or sizes[-1] ** 2 <= SINGULAR * sizes[0] ** 2
        or is_collapsed
        or found.values.size >= (fit.summary.clusters or np.inf)
    ):
        return Unavailable(
            "the covariance matrix of the added terms is singular, as when the clusters are too few"
        )
    return float(((directions.T @ found.values.ravel() / sizes) ** 2).sum())


def _separated_directions(fit: FittedModel) -> int:
    return 0 if isinstance(fit.covariance, Unavailable) else int(fit.covariance.separated.shape[2])


def _chi_squared(
    smaller: FittedModel, larger: FittedModel, constraints: Floats, is_robust: bool
) -> float | Unavailable:
    summaries = smaller.summary, larger.summary
    if (
        is_robust
        or larger.random
        or larger.family.is_least_absolute
        or isinstance(larger.covariance, Unavailable)
    ):
        return _wald(larger, constraints)
    # Rows that both models predict perfectly add nothing to either likelihood.
    if _separated_directions(larger) > _separated_directions(smaller):
        return Unavailable(NOTES[Status.SEPARATED])
    if larger.family.scales_errors:
        return ((summaries[0].deviance or 0) - (summaries[1].deviance or 0)) / (
            larger.summary.dispersion or np.nan
        )
    return 2 * ((summaries[1].log_likelihood or 0) - (summaries[0].log_likelihood or 0))


def _why_not_comparable(smaller: FittedModel, larger: FittedModel) -> str | None:
    if smaller.summary.is_penalised or larger.summary.is_penalised:
        return "a penalised fit has no test"
    if bool(smaller.family.parts) != bool(larger.family.parts):
        return "no excess zeros is the edge of what a zero-inflated model allows, where this test fails"
    if (type(smaller.family), smaller.family.link) != (type(larger.family), larger.family.link):
        return "the models are not nested: their families or links differ"
    if len({fit.random and replace(fit.random.part, written="") for fit in (smaller, larger)}) > 1:
        return "their random effects differ, and only fixed effects can be tested"
    if len({fit.family.centre for fit in (smaller, larger)}) > 1:
        return "the models are not nested: they are of different quantiles"
    if smaller.response != larger.response:
        return "the models are not nested: their weights, exposures, offsets or trials differ"
    return None


def _estimated(fit: FittedModel) -> set[tuple[str, int]]:
    places = np.argwhere(~np.isin(fit.coefficients.status, (Status.ABSENT, Status.ALIASED)))
    return {(fit.encoding.column_names[column], output) for column, output in places}


def _of_parts(smaller: FittedModel, larger: FittedModel, is_robust: bool, about: Answer) -> Answer:
    """Zero-inflated models, by their likelihood ratio."""
    if is_robust:
        return replace(
            about,
            note="zero-inflated models with clustered errors have no such test; see the tests of their terms",
        )
    if not _estimated(smaller) < _estimated(larger):
        return replace(about, note="the models are not nested term by term, in both the count and the zeros")
    statistic = max(2 * ((larger.summary.log_likelihood or 0) - (smaller.summary.log_likelihood or 0)), 0.0)
    df = len(_estimated(larger) - _estimated(smaller))
    return replace(about, statistic=statistic, df=df, p_value=float(special.chdtrc(df, statistic)))


def nested_test(
    smaller: FittedModel, larger: FittedModel, rows: Table, is_robust: bool, about: Answer
) -> Answer:
    """`is_robust` is said of the larger model's errors."""
    if reason := _why_not_comparable(smaller, larger):
        return replace(about, note=reason)
    if larger.family.parts:
        return _of_parts(smaller, larger, is_robust, about)
    if (constraints := _constraints(smaller, larger, rows)) is None:
        return replace(about, note="the models are not nested: each can fit something that the other cannot")
    if not len(constraints):
        return replace(about, note="the two models are the same, so there is nothing to test")
    if isinstance(statistic := _chi_squared(smaller, larger, constraints, is_robust), Unavailable):
        return replace(about, note=statistic.reason)
    df = len(constraints) * (1 if larger.family.is_ordered else larger.family.outputs)
    statistic, residual, found = (
        max(statistic, 0.0),
        larger.summary.df_tests,
        larger.contrast(Combinations(constraints)),
    )
    if larger.random and isinstance(larger.covariance, Covariance) and not isinstance(found, Unavailable):
        residual = larger.covariance.joint_degrees_of_freedom(found.root[:, 0])
    if residual is None:
        return replace(about, statistic=statistic, df=df, p_value=float(special.chdtrc(df, statistic)))
    p_value = float(special.fdtrc(df, residual, statistic / df))
    return replace(about, statistic=statistic / df, df=df, df_residual=residual, p_value=p_value)
