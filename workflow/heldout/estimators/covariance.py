"""The four kinds of standard error: statsmodels' where it gives R's, and otherwise summed here."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from heldout.blocks import row_blocks, sum_blocks
from heldout.config.model import Errors
from heldout.design.matrix import DesignRows, dense
from heldout.errors import HeldoutError
from heldout.estimators.dispersion import pearson_dispersion
from heldout.estimators.influence import RowParts, left_out
from heldout.estimators.likelihood import by_output
from heldout.estimators.linear_algebra import congruent
from heldout.estimators.solution import Clusters, LibraryErrors, Solution
from heldout.language.values import Floats

MOST_CLUSTER_CELLS = 100_000_000
AGREEMENT = 1e-7
STATSMODELS, HELDOUT = "statsmodels", "heldout"


@dataclass(frozen=True)
class SolutionCovariance:
    """In the coefficients of the columns that the optimiser saw."""

    matrix: Floats
    df: float
    """Of its t tests; infinite for z tests."""
    dispersion: float
    """From the Pearson residuals, as R reports it; 1 where the family fixes it."""
    undefined: Floats
    """Directions, in columns, that rest on rows of leverage 1, where HC3 does not exist."""
    made_by: str | None
    clusters: int | None = None
    is_robust: bool = False


def _hc3(solution: Solution) -> tuple[Floats, Floats]:
    columns, outputs = solution.columns, solution.likelihood.family.outputs

    def sums(rows: slice) -> tuple[Any, ...]:
        parts = RowParts.of(solution, rows)
        without = left_out(parts, solution.bread)
        scores = by_output(parts.z, without.score)
        lone = [np.kron(np.eye(outputs), row[:, None]) for row in dense(parts.z[without.is_alone])]
        return dense(scores.T @ scores), lone

    meat, lone_rows = sum_blocks(sums, columns.blocks)
    undefined = solution.bread @ np.hstack([np.empty((len(meat), 0)), *lone_rows])
    lengths = np.linalg.norm(undefined, axis=0)
    return meat, undefined[:, lengths > 0] / lengths[lengths > 0]


def _scores(solution: Solution, rows: slice) -> DesignRows:
    parts = RowParts.of(solution, rows)
    return by_output(parts.z, parts.score)


def _clustered(solution: Solution, clusters: Clusters) -> Floats:
    size, count, rows_count = solution.likelihood.size, int(clusters.max()) + 1, len(clusters)
    meat = np.zeros((size, size))
    batch = max(1, MOST_CLUSTER_CELLS // size)
    for first in range(0, count, batch):
        totals = np.zeros((min(batch, count - first), size))
        for rows in solution.columns.small_blocks:
            own = clusters[rows]
            inside = np.flatnonzero((first <= own) & (own < first + batch))
            present, places = np.unique(own[inside], return_inverse=True)
            members = sparse.csr_array((np.ones(len(inside)), (places, inside)), (len(present), len(own)))
            totals[present - first] += dense(members @ _scores(solution, rows))
        meat += totals.T @ totals
    rank = solution.columns.basis.rank
    return meat * count / (count - 1) * (rows_count - 1) / max(rows_count - rank, 1)


def _newey_west(solution: Solution, lags: int, series: Clusters | None) -> Floats:
    """Bartlett weights are what the squares of moving sums over lags + 1 rows add up to.

    Empty rows are put between one series and the next, so that no sum reaches across.
    """
    size, places = solution.likelihood.size, np.arange(len(solution.likelihood.observed))
    if series is not None:
        places = places + lags * series.astype(np.int64)
    meat, carried = np.zeros((size, size)), np.zeros((lags, size))
    for block in row_blocks(int(places[-1]) + 1 + lags, size):
        first, last = places.searchsorted([block.start, block.stop])
        arriving = np.zeros((block.stop - block.start, size))
        if first < last:
            arriving[places[first:last] - block.start] = dense(_scores(solution, slice(first, last)))
        scores = np.vstack([np.zeros((1, size)), carried, arriving])
        running = scores.cumsum(axis=0)
        windows = running[lags + 1 :] - running[: len(running) - lags - 1]
        meat += windows.T @ windows
        carried = scores[len(scores) - lags :]
    return meat / (lags + 1)


def _refuse_too_few(errors: Errors, units: Clusters | None, rows: int) -> None:
    if errors.kind == "cluster" and units is not None and not units.any():
        raise HeldoutError(
            f'clustered errors need two clusters or more, and "{errors.column}" has one in training.'
        )
    longest = rows if units is None else int(np.bincount(units).max())
    if (errors.lags or 0) >= longest:
        there = "there are" if units is None else "the longest group has"
        raise HeldoutError(
            f"hac errors with {errors.lags:,} lags need more training rows than that; {there} {longest:,}."
        )


def _checked_library(solution: Solution, classical: Floats) -> LibraryErrors | None:
    """statsmodels clips extreme probabilities and guesses at ranks, which shows in its classical errors."""
    library = solution.optimum.library
    if library is None or solution.separated.size:
        return None
    try:
        gap = np.abs(library.classical() - classical)
    except ValueError:  # It has none, as when it could not invert the information.
        return None
    deviations = np.sqrt(np.diag(classical))
    return library if (gap <= AGREEMENT * np.outer(deviations, deviations)).all() else None


def _dispersion(solution: Solution) -> float:
    family = solution.likelihood.family
    is_estimated = family.scales_errors or not family.has_likelihood
    return pearson_dispersion(solution.fitted, solution.residual_df) if is_estimated else 1.0


def classical_covariance(solution: Solution) -> Floats:
    given = solution.optimum.only_covariance
    return solution.bread * _dispersion(solution) if given is None else given


def covariance_of(solution: Solution, errors: Errors, units: Clusters | None) -> SolutionCovariance:
    """`units` are the clusters or, for hac, the series: the rows were fitted in their order, and in
    time's."""
    family = solution.likelihood.family
    df = float(solution.residual_df) if family.scales_errors else np.inf
    undefined = np.empty((solution.likelihood.size, 0))
    if solution.is_exact:
        return SolutionCovariance(np.full_like(solution.bread, np.nan), df, 0.0, undefined, None)
    if (given := solution.optimum.only_covariance) is not None:
        return SolutionCovariance(given, df, family.dispersion, undefined, HELDOUT)
    dispersion = _dispersion(solution)
    library = _checked_library(solution, classical := solution.bread * dispersion)
    if not errors.is_robust:
        matrix, made_by = (library.classical(), STATSMODELS) if library else (classical, HELDOUT)
        return SolutionCovariance(matrix, df, dispersion, undefined, made_by)

    count = int(units.max()) + 1 if errors.kind == "cluster" and units is not None else None
    _refuse_too_few(errors, units, len(solution.likelihood.observed))
    if count:
        df = count - 1.0
    if library and solution.residual_df and (robust := library.robust(errors, units)) is not None:
        return SolutionCovariance(robust, df, dispersion, undefined, STATSMODELS, count, is_robust=True)
    if errors.kind == "hc3":
        meat, undefined = _hc3(solution)
    elif errors.kind == "cluster" and units is not None:
        meat = _clustered(solution, units)
    else:
        meat = _newey_west(solution, errors.lags or 0, units)
    return SolutionCovariance(
        congruent(meat, solution.bread), df, dispersion, undefined, HELDOUT, count, is_robust=True
    )
