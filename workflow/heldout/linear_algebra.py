"""Dense linear algebra whose cost matters for thousands of coefficients."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg, sparse

from heldout.language.values import Floats

# Above this size, a full eigenvalue decomposition costs many Cholesky factorisations.
LARGE = 500
POWER_STEPS = 12


def identity(size: int) -> Any:
    return np.eye(size) if size <= LARGE else sparse.eye_array(size, format="csc")


def for_each_output(matrix: Any, outputs: int) -> Any:
    """Returns the same linear map, applied to the coefficients of one output after another."""
    return matrix if outputs == 1 else sparse.kron(sparse.eye_array(outputs), matrix, format="csc")


def congruent(symmetric: Floats, basis: Any) -> Floats:
    """Returns basis′ × symmetric × basis."""
    return np.asarray(basis.T @ np.ascontiguousarray((basis.T @ symmetric).T))


def r_factor(columns: Floats) -> Floats:
    return np.asarray(np.linalg.qr(columns, mode="r"))


def complement(directions: Any) -> Any:
    """Returns an orthonormal basis of all that is orthogonal to some independent columns.

    Sparse columns must each pick one coordinate.
    """
    size, count = directions.shape
    if sparse.issparse(directions):
        return sparse.eye_array(size, format="csc")[:, np.delete(np.arange(size), directions.indices)]
    return np.linalg.qr(directions, mode="complete").Q[:, count:]


def triangular_inverse(upper: Floats) -> Floats:
    return np.asarray(linalg.lapack.dtrtri(upper)[0]) if len(upper) else upper


def _largest_eigenvalue(apply: Callable[[Floats], Floats], size: int) -> float:
    """Finds it by power iteration, since only its order of magnitude is ever used."""
    vector = np.random.default_rng(0).normal(size=size)
    length = 0.0
    for _ in range(POWER_STEPS):
        vector = apply(vector / np.linalg.norm(vector))
        length = float(np.linalg.norm(vector))
    return length


def _eigenvalue_range_of_square(upper: Floats) -> tuple[float, float]:
    def solve(vector: Floats) -> Floats:
        half = linalg.solve_triangular(upper, vector, trans="T", check_finite=False)
        return np.asarray(linalg.solve_triangular(upper, half, check_finite=False))

    largest = _largest_eigenvalue(lambda vector: upper.T @ (upper @ vector), len(upper))
    return 1 / _largest_eigenvalue(solve, len(upper)), largest


def cholesky(symmetric: Floats) -> Floats | None:
    """Returns the upper Cholesky factor, or None unless the matrix is positive definite."""
    try:
        return np.asarray(linalg.cholesky(symmetric, check_finite=False))
    except np.linalg.LinAlgError:
        return None


def eigenvalue_range(symmetric: Floats) -> tuple[float, float]:
    """Returns the smallest and the largest eigenvalue of a positive semidefinite matrix."""
    if len(symmetric) <= LARGE:
        values = np.linalg.eigvalsh(symmetric)
        return float(values[0]), float(values[-1])
    upper = cholesky(symmetric)
    if upper is None:
        return 0.0, _largest_eigenvalue(symmetric.__matmul__, len(symmetric))
    return _eigenvalue_range_of_square(upper)


def condition_number(upper: Floats) -> float:
    if len(upper) <= LARGE:
        return float(np.linalg.cond(upper))
    smallest, largest = _eigenvalue_range_of_square(upper)
    return float(np.sqrt(largest / smallest))


def solve_if_regular(symmetric: Floats, right: Floats, least_ratio: float) -> Floats | None:
    """Solves the system, or returns None if its eigenvalues span more than the given ratio."""
    upper = cholesky(symmetric)
    if upper is None:
        return None
    smallest, largest = _eigenvalue_range_of_square(upper)
    if not smallest > least_ratio * largest:
        return None
    return np.asarray(linalg.cho_solve((upper, False), right, check_finite=False))


def inverse(positive_definite: Floats) -> Floats:
    if not len(positive_definite):
        return positive_definite
    upper = np.triu(linalg.lapack.dpotri(linalg.cholesky(positive_definite, check_finite=False))[0])
    return np.ascontiguousarray(upper + np.triu(upper, 1).T)


def pivoted_cholesky(covariance: Floats) -> Floats:
    """Returns a matrix L with L L′ = covariance, which may be singular."""
    scale = np.sqrt(np.maximum(np.diag(covariance), np.finfo(float).tiny))
    lower, order, rank, _ = linalg.lapack.dpstrf(covariance / scale / scale[:, None], lower=True)
    factor = np.empty((len(covariance), rank))
    factor[order - 1] = np.tril(lower)[:, :rank]
    return np.asarray(factor * scale[:, None])
