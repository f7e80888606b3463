"""The precision H = A′WA + I of the spherical random effects u given the data, where A is ZΛ.

The largest grouping's part of H is block diagonal, and is eliminated first. What that leaves of the others
(the Schur complement) is block diagonal again for nested groups, and dense for crossed ones. Unlike a general
sparse factorisation, this also gives the entries of the inverse that a gradient needs.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from heldout.errors import HeldoutError
from heldout.estimators.mixed.design import RandomDesign
from heldout.language.values import Floats

MOST_CONNECTED = 4000
MOST_PAIRS = 100_000_000


def refuse_oversized_groups(design: RandomDesign) -> None:
    z = design.as_sparse(np.ones(design.places.shape))
    count, sets = connected_components(z.T @ z, directed=False)
    others, largest = (
        np.bincount(part, minlength=count) for part in np.split(sets, [design.blocks[-1].start])
    )
    if others.max() > MOST_CONNECTED or others @ largest > MOST_PAIRS:
        raise HeldoutError(
            f"{design.written} crosses {largest.max():,} random effects with {others.max():,} others, and "
            f"the limits are {MOST_CONNECTED:,} for the second number and {MOST_PAIRS:,} for their product. "
            "Use errors that are clustered in two ways instead."
        )


def _inverse_by_blocks(matrix: Any) -> tuple[Any, float]:
    """Returns the inverse of a sparse matrix, and its log determinant, by one connected set at a time."""
    count, sets = connected_components(matrix, directed=False)
    if count <= 1:
        whole = matrix.toarray()
        return np.linalg.inv(whole), float(np.linalg.slogdet(whole)[1])
    order = np.argsort(sets, kind="stable")
    sizes = np.bincount(sets)[sets[order]]
    inverse = sparse.csr_array(matrix.shape)
    log_determinant = 0.0
    for size in np.unique(sizes):
        members = order[sizes == size].reshape(-1, size)
        places = (np.repeat(members, size, axis=1).ravel(), np.tile(members, size).ravel())
        blocks = matrix[places].reshape(-1, size, size)
        inverse += sparse.csr_array((np.linalg.inv(blocks).ravel(), places), matrix.shape)
        log_determinant += np.linalg.slogdet(blocks)[1].sum()
    return inverse, log_determinant


class Precision:
    def __init__(self, design: RandomDesign, entries: Floats, weights: Floats) -> None:
        """`entries` are those of A."""
        self.design = design
        self.largest = design.blocks[-1]
        size = self.largest.size
        others = self.largest.start
        own = entries[:, -size:]
        codes = self.largest.groups.codes
        sums = [np.bincount(codes, weights * first * second) for first in own.T for second in own.T]
        blocks = np.transpose(sums).reshape(-1, size, size) + np.eye(size)
        self.inverse_blocks = np.linalg.inv(blocks)
        self.log_determinant = float(np.linalg.slogdet(blocks)[1].sum())
        if not others:
            return
        products = (
            design.as_sparse(entries).T.tocsr() @ design.as_sparse(entries * weights[:, None])[:, :others]
        )
        steps = np.arange(len(blocks) + 1)
        self.regression = (
            sparse.bsr_array((self.inverse_blocks, steps[:-1], steps)).tocsr() @ products[others:]
        )
        """The coefficients of the other groupings' columns on the largest's."""
        complement = products[:others] - products[others:].T @ self.regression + sparse.eye_array(others)
        self.of_others, log_determinant = _inverse_by_blocks(complement.tocsr())
        self.log_determinant += log_determinant

    def solve(self, right: Floats) -> Floats:
        """Multiplies a vector, or the columns of a matrix, by the inverse."""
        of_others, of_largest = np.split(right, [self.largest.start])
        by_group = of_largest.reshape(*self.inverse_blocks.shape[:2], -1)
        solved = np.einsum("gab,gbc->gac", self.inverse_blocks, by_group).reshape(of_largest.shape)
        if not len(of_others):
            return np.asarray(solved)
        of_others = self.of_others @ (of_others - self.regression.T @ of_largest)
        return np.concatenate([of_others, solved - self.regression @ of_others])

    def row_covariances(self) -> Floats:
        """Returns, for each row, the part of the inverse that belongs to its own effects."""
        size = self.largest.size
        others = self.largest.start
        codes = self.largest.groups.codes
        if not others:
            return np.asarray(self.inverse_blocks[codes])
        places = self.design.places
        width = places.shape[1]
        covariances = np.empty((len(places), width, width))
        between = -(self.regression @ self.of_others)
        for first, second in zip(*np.tril_indices(width), strict=True):
            if first < width - size:
                entries = self.of_others[places[:, first], places[:, second]]
            elif second < width - size:
                entries = between[places[:, first] - others, places[:, second]]
            else:
                a = first - (width - size)
                b = second - (width - size)
                through_others = self.regression[a::size].multiply(between[b::size]).sum(axis=1)
                entries = (self.inverse_blocks[:, a, b] - through_others)[codes]
            covariances[:, first, second] = entries
            covariances[:, second, first] = entries
        return covariances
