"""The covariance of a solution's parameters: the classical one, or a sandwich.

A sandwich is the inverse information, times the covariance of the score, times the inverse information
(Zeileis, 2006). The kinds of robust error differ only in how they estimate the covariance of the score.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from heldout.blocks import row_blocks, sum_blocks
from heldout.config.sample import Survey
from heldout.design.matrix import dense
from heldout.errors import HeldoutError
from heldout.estimators.solution import THIS_PACKAGE, Unpenalised
from heldout.estimators.task import Task
from heldout.fitted.status import Status
from heldout.language.values import Floats
from heldout.linear_algebra import congruent
from heldout.prepare.splitting import Codes, sorted_codes
from heldout.prepare.survey import stratum_labels

MOST_CLUSTER_CELLS = 100_000_000


@dataclass(frozen=True)
class ParameterCovariance:
    matrix: Floats
    df: float
    """The degrees of freedom of t tests. They are infinite for z tests."""
    undefined: Floats
    """The directions, in columns, that rest on rows of leverage 1, along which HC3 does not exist."""
    made_by: str | None
    clusters: int | None = None
    is_robust: bool = False
    fault: Status = Status.NO_ERROR
    """Says why the matrix is not finite, if it is not."""


def sandwich(inverse_information: Floats, score_covariance: Floats) -> Floats:
    return congruent(score_covariance, inverse_information)


def _hc1(solution: Unpenalised) -> Floats:
    """Returns White's (1980) estimate, times n / (n − k), as Stata's robust does."""
    rows = len(solution.design.training)
    blocks = map(solution.scores, row_blocks(rows, len(solution.parameters)))
    return np.asarray(
        sum(dense(scores.T @ scores) for scores in blocks) * rows / max(rows - solution.rank, 1)
    )


def _hc3(solution: Unpenalised) -> tuple[Floats, Floats]:
    """Returns MacKinnon and White's (1985) estimate, and the directions along which it does not exist."""

    def sums(rows: slice) -> tuple[Floats, list[Floats]]:
        left_out = solution.left_out(rows)
        return dense(left_out.scores.T @ left_out.scores), [left_out.lone_rows]

    score_covariance, lone_rows = sum_blocks(sums, solution.blocks)
    undefined = solution.inverse_information @ np.hstack(lone_rows)
    lengths = np.linalg.norm(undefined, axis=0)
    return score_covariance, undefined[:, lengths > 0] / lengths[lengths > 0]


def _products_of_totals(solution: Unpenalised, clusters: Codes, factors: Floats) -> Floats:
    """Sums the outer product of each cluster's total score, times that cluster's factor."""
    count = len(factors)
    size = len(solution.parameters)
    score_covariance = np.zeros((size, size))
    # The totals of all the clusters may not fit in memory at once.
    batch = max(1, MOST_CLUSTER_CELLS // size)
    for first in range(0, count, batch):
        totals = np.zeros((min(batch, count - first), size))
        for rows in row_blocks(len(clusters), size):
            codes = clusters[rows]
            inside = np.flatnonzero((first <= codes) & (codes < first + batch))
            present, places = np.unique(codes[inside], return_inverse=True)
            members = sparse.csr_array((np.ones(len(inside)), (places, inside)), (len(present), len(codes)))
            totals[present - first] += dense(members @ solution.scores(rows))
        score_covariance += totals.T * factors[first : first + batch] @ totals
    return score_covariance


def _one_way(solution: Unpenalised, clusters: Codes) -> Floats:
    """Returns Liang and Zeger's (1986) estimate, times G / (G − 1) for G clusters."""
    count = int(clusters.max()) + 1
    return _products_of_totals(solution, clusters, np.full(count, count / (count - 1)))


def _linearised(task: Task, survey: Survey, solution: Unpenalised) -> ParameterCovariance:
    """Returns Binder's (1983) covariance, from the spread of the clusters' total scores within the strata.

    A sampled cluster without a fitted row has a total of 0.
    """
    rows = solution.design.training
    strata, labels = pd.factorize(stratum_labels(survey, rows.frame))
    clusters = sorted_codes(rows.frame[survey.cluster_column]) if survey.clusters else np.arange(len(rows))
    sampled = np.array([task.strata[label].clusters for label in labels])
    fractions = np.array([task.strata[label].fraction for label in labels])
    # The training rows are a smaller share of the population than the whole sample is.
    fractions *= 1.0 if rows.is_test.any() else task.training_share
    factors = (1 - fractions) * sampled / np.maximum(sampled - 1, 1)
    stratum_of_cluster = strata[np.unique(clusters, return_index=True)[1]]
    score_covariance = _products_of_totals(solution, clusters, factors[stratum_of_cluster])
    score_covariance -= _products_of_totals(solution, strata, factors / sampled)
    count = len(stratum_of_cluster)
    df = float(count - len(labels) + 1 - solution.rank + solution.nested_effects([clusters]))
    matrix = sandwich(solution.inverse_information, score_covariance)
    undefined = np.empty((len(matrix), 0))
    if df < 1:
        return ParameterCovariance(np.full(matrix.shape, np.nan), np.inf, undefined, None, fault=Status.NO_DF)
    return ParameterCovariance(matrix, df, undefined, THIS_PACKAGE, count if survey.clusters else None, True)


def under_random_sampling(solution: Unpenalised) -> Floats:
    """Estimates the covariance that a simple random sample of as many rows would give (Kish, 1965)."""
    weights = solution.design.observed.weights
    factors = len(weights) / (len(weights) - 1) / weights
    return sandwich(
        solution.inverse_information, _products_of_totals(solution, np.arange(len(weights)), factors)
    )


def _clustered(solution: Unpenalised, ways: list[Codes]) -> Floats:
    """It has the correction for small samples of Stata and HC1.

    In two ways it is Cameron, Gelbach and Miller's (2011): the sum of the two estimates, less that of their
    intersections, with any negative eigenvalue raised to 0.
    """
    score_covariance = _one_way(solution, ways[0])
    if len(ways) == 2:
        first, second = ways
        cells = np.unique(first.astype(np.int64) * (second.max() + 1) + second, return_inverse=True)[1]
        score_covariance += _one_way(solution, second) - _one_way(solution, cells)
        eigenvalues, directions = np.linalg.eigh(score_covariance)
        score_covariance = directions * np.maximum(eigenvalues, 0) @ directions.T
    rows = len(ways[0])
    return score_covariance * (rows - 1) / max(rows - solution.rank + solution.nested_effects(ways), 1)


def _newey_west(solution: Unpenalised, lags: int, series: Codes | None) -> Floats:
    """Returns Newey and West's (1987) estimate. The rows are in the order of their series, and of time.

    Its Bartlett weights are what the squares of moving sums over lags + 1 rows add up to. Empty rows are put
    between one series and the next, so that no sum reaches across.
    """
    rows = len(solution.design.training)
    longest = rows if series is None else int(np.bincount(series).max())
    if lags >= longest:
        there = "there are" if series is None else "the longest group has"
        raise HeldoutError(
            f"hac errors with {lags:,} lags need more training rows than that; {there} {longest:,}."
        )
    size = len(solution.parameters)
    places = np.arange(rows) + (0 if series is None else lags * series.astype(np.int64))
    score_covariance = np.zeros((size, size))
    carried = np.zeros((lags, size))
    for block in row_blocks(int(places[-1]) + 1 + lags, size):
        first, last = places.searchsorted([block.start, block.stop])
        arriving = np.zeros((block.stop - block.start, size))
        if first < last:
            arriving[places[first:last] - block.start] = dense(solution.scores(slice(first, last)))
        scores = np.vstack([np.zeros((1, size)), carried, arriving])
        running = scores.cumsum(axis=0)
        moving_sums = running[lags + 1 :] - running[: len(running) - lags - 1]
        score_covariance += moving_sums.T @ moving_sums
        carried = scores[len(scores) - lags :]
    return score_covariance / (lags + 1)


def covariance_of(task: Task, solution: Unpenalised) -> ParameterCovariance:
    errors = task.model.errors
    frame = solution.design.training.frame
    df = solution.dispersion_df
    undefined = np.empty((len(solution.parameters), 0))
    count = None
    if solution.is_exact:
        unknown = np.full((len(undefined),) * 2, np.nan)
        return ParameterCovariance(unknown, df, undefined, None, fault=Status.EXACT)
    if task.spec.survey:
        return _linearised(task, task.spec.survey, solution)
    if not errors.is_robust:
        return ParameterCovariance(solution.classical_covariance, df, undefined, solution.covariance_by)
    if errors.columns:
        ways = [sorted_codes(frame[name]) for name in errors.columns]
        count, name = min(
            (int(codes.max()) + 1, name) for codes, name in zip(ways, errors.columns, strict=True)
        )
        if count < 2:
            raise HeldoutError(
                f'clustered errors need two clusters or more, and "{name}" has one in training.'
            )
        score_covariance = _clustered(solution, ways)
        df = count - 1.0
    elif errors.lags is not None:
        series = sorted_codes(frame[task.spec.group]) if task.spec.group else None
        score_covariance = _newey_west(solution, errors.lags, series)
    elif errors.kind == "hc1":
        score_covariance = _hc1(solution)
    else:
        score_covariance, undefined = _hc3(solution)
    matrix = sandwich(solution.inverse_information, score_covariance)
    return ParameterCovariance(matrix, df, undefined, THIS_PACKAGE, count, is_robust=True)
