"""The four kinds of standard error, and each row's influence, in the coefficients of Z."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heldout.blocks import map_blocks, sum_blocks
from heldout.config.model import Errors
from heldout.errors import HeldoutError
from heldout.language.values import Floats
from heldout.models.maximum_likelihood import Solution
from heldout.models.newton import by_row, linear_predictor
from heldout.prepare.table import Mask

FULL_LEVERAGE = 1 - 1e-8
MOST_CLUSTER_CELLS = 100_000_000


@dataclass(frozen=True)
class Covariance:
    matrix: Floats
    df: float
    """Of its t tests; infinite for z tests."""
    dispersion: float
    """From the Pearson residuals, as R reports it; 1 where the family fixes it."""
    undefined: Floats
    """Directions, in columns, that rest on rows of leverage 1, where HC3 does not exist."""
    clusters: int | None = None


def _row_parts(solution: Solution, rows: slice) -> tuple[Floats, Floats, Floats]:
    """Z, with each row's weighted score (a vector) and information (a matrix) for its linear predictor."""
    family, observed = solution.likelihood.family, solution.likelihood.observed[rows]
    z, outputs = solution.columns.z(rows), family.outputs
    eta = linear_predictor(z, solution.gamma, observed)
    score = by_row(observed.weights, family.score(eta, observed)).reshape(len(z), outputs)
    return (
        z,
        score,
        by_row(observed.weights, family.information(eta, observed)).reshape(len(z), outputs, outputs),
    )


def _spread_over(z: Floats, score: Floats) -> Floats:
    return (score[:, :, None] * z[:, None, :]).reshape(len(z), score.shape[1] * z.shape[1])


def variance_of_eta(z: Floats, covariance: Floats) -> Floats:
    """For each row, the covariance matrix of its outputs."""
    width = z.shape[1]
    parts = [(z @ part).reshape(len(z), -1, width) for part in covariance.reshape(-1, width, len(covariance))]
    return np.stack([np.einsum("iok,ik->io", part, z) for part in parts], axis=1)


def _left_out(solution: Solution, rows: slice) -> tuple[Floats, Floats, Floats, Mask]:
    """Z, the score that each row would have if it were left out, the variance of eta, and leverage 1."""
    z, score, information = _row_parts(solution, rows)
    variance = variance_of_eta(z, solution.bread)
    hat = information @ variance
    if score.shape[1] == 1:
        alone = hat[:, 0, 0] > FULL_LEVERAGE
        return (
            z,
            np.where(alone[:, None], 0.0, score / (1 - np.where(alone[:, None], 0.0, hat[:, 0]))),
            variance,
            alone,
        )
    rest = np.eye(score.shape[1]) - hat
    alone = np.linalg.det(rest) < 1 - FULL_LEVERAGE
    rest[alone] = np.eye(score.shape[1])
    return z, np.linalg.solve(rest, (score * ~alone[:, None])[:, :, None])[:, :, 0], variance, alone


def cooks_distances(solution: Solution, dispersion: float) -> Floats:
    def distances(rows: slice) -> Floats:
        _, score, variance, _ = _left_out(solution, rows)
        return np.asarray(np.einsum("ia,iab,ib->i", score, variance, score))

    parts = map_blocks(distances, solution.columns.blocks)
    return np.asarray(np.concatenate(list(parts)) / (solution.likelihood.size * dispersion))


def pearson_dispersion(solution: Solution) -> float:
    """Only for a family with one output."""
    likelihood = solution.likelihood
    eta = likelihood.eta(solution.point.coefficients)

    def squares(rows: slice) -> tuple[float]:
        observed = likelihood.observed[rows]
        information = np.maximum(likelihood.family.information(eta[rows], observed), 1e-300)
        return (float(observed.weights @ (likelihood.family.score(eta[rows], observed) ** 2 / information)),)

    return (
        sum_blocks(squares, likelihood.blocks)[0] / solution.residual_df if solution.residual_df else np.nan
    )


def _hc3(solution: Solution) -> tuple[Floats, Floats]:
    def sums(rows: slice) -> tuple[Any, ...]:
        z, score, _, alone = _left_out(solution, rows)
        scores = _spread_over(z, score)
        return scores.T @ scores, [np.kron(np.eye(score.shape[1]), row[:, None]) for row in z[alone]]

    meat, lone_rows = sum_blocks(sums, solution.columns.blocks)
    undefined = solution.bread @ np.hstack([np.empty((len(meat), 0)), *lone_rows])
    lengths = np.linalg.norm(undefined, axis=0)
    return meat, undefined[:, lengths > 0] / lengths[lengths > 0]


def _scores(solution: Solution, rows: slice) -> Floats:
    return _spread_over(*_row_parts(solution, rows)[:2])


def _clustered(solution: Solution, clusters: NDArray[np.integer]) -> Floats:
    size, count, rows_count = solution.likelihood.size, int(clusters.max()) + 1, len(clusters)
    meat = np.zeros((size, size))
    batch = max(1, MOST_CLUSTER_CELLS // size)
    for first in range(0, count, batch):
        totals = np.zeros((min(batch, count - first), size))
        for rows in solution.columns.blocks:
            inside = (first <= clusters[rows]) & (clusters[rows] < first + batch)
            np.add.at(totals, clusters[rows][inside] - first, _scores(solution, rows)[inside])
        meat += totals.T @ totals
    rank = solution.columns.basis.rank
    return meat * count / (count - 1) * (rows_count - 1) / max(rows_count - rank, 1)


def _newey_west(solution: Solution, lags: int) -> Floats:
    """Bartlett weights are what the squares of moving sums over lags + 1 rows add up to."""
    size = solution.likelihood.size
    meat, carried = np.zeros((size, size)), np.zeros((lags, size))
    for rows in [*solution.columns.blocks, None]:
        scores = np.vstack(
            [np.zeros((1, size)), carried, _scores(solution, rows) if rows else np.zeros((lags, size))]
        )
        running = scores.cumsum(axis=0)
        windows = running[lags + 1 :] - running[: len(running) - lags - 1]
        meat += windows.T @ windows
        carried = scores[len(scores) - lags :]
    return meat / (lags + 1)


def covariance_of(solution: Solution, errors: Errors, clusters: NDArray[np.integer] | None) -> Covariance:
    """For hac, the rows must have been fitted in time order."""
    family, rows = solution.likelihood.family, len(solution.likelihood.observed)
    df = float(solution.residual_df) if family.scales_errors else np.inf
    undefined = np.empty((solution.likelihood.size, 0))
    if solution.is_exact:
        return Covariance(np.full_like(solution.bread, np.nan), df, 0.0, undefined)
    if solution.own_covariance is not None:
        return Covariance(solution.own_covariance, df, family.dispersion, undefined)
    dispersion = pearson_dispersion(solution) if family.scales_errors else 1.0
    count = None
    if errors.kind == "classical":
        return Covariance(solution.bread * dispersion, df, dispersion, undefined)
    if errors.kind == "hc3":
        meat, undefined = _hc3(solution)
    elif clusters is not None:
        count = int(clusters.max()) + 1
        if count < 2:
            raise HeldoutError(
                f'clustered errors need two clusters or more, and "{errors.column}" has one in training.'
            )
        meat, df = _clustered(solution, clusters), count - 1.0
    elif (errors.lags or 0) >= rows:
        raise HeldoutError(
            f"hac errors with {errors.lags:,} lags need more training rows than that; there are {rows:,}."
        )
    else:
        meat = _newey_west(solution, errors.lags or 0)
    return Covariance(solution.bread @ meat @ solution.bread, df, dispersion, undefined, count)
