"""Taking the effects of many levels out of columns, without a column for each (Frisch and Waugh, 1933)."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, cg

from heldout.errors import FitError
from heldout.fitted.absorbed_effects import ConnectedSets
from heldout.fitted.groups import Groups
from heldout.language.values import Floats, Mask
from heldout.prepare.splitting import Codes
from heldout.store.tables import Table

# The normal equations are solved to this share of a column's length.
TOLERANCE = 1e-12
MOST_ITERATIONS = 20_000


def _crossed(first: Groups, second: Groups, weights: Floats) -> sparse.csr_array:
    return sparse.csr_array((weights, (first.codes, second.codes)), (len(first), len(second)))


@dataclass(frozen=True)
class Levels:
    """The levels of some rows in each absorbed effect. The effect with the most comes first."""

    groupings: list[Groups]

    @classmethod
    def of(cls, absorbed: tuple[tuple[str, ...], ...], rows: Table) -> "Levels":
        groupings = [Groups.of(columns, rows) for columns in absorbed]
        return cls(sorted(groupings, key=lambda groups: (-len(groups), groups.name)))

    def uninformative(self, is_positive: Mask) -> tuple[Mask, Mask]:
        """Returns the singletons, and the rows of levels that have no positive row (Correia, 2015).

        Their own effects fit them perfectly. Leaving some out can make singletons of others.
        """
        is_alone = np.zeros(len(is_positive), bool)
        is_among_zeros = np.zeros(len(is_positive), bool)
        is_kept = np.ones(len(is_positive), bool)
        while True:
            kept_before = is_kept.sum()
            for groups in self.groupings:
                positives = np.bincount(groups.codes, is_kept & is_positive)
                is_among_zeros |= is_kept & (positives == 0)[groups.codes]
            is_kept &= ~is_among_zeros
            for groups in self.groupings:
                is_alone |= is_kept & (np.bincount(groups.codes, is_kept) == 1)[groups.codes]
            is_kept &= ~is_alone
            if is_kept.sum() == kept_before:
                return is_alone, is_among_zeros

    @cached_property
    def connected(self) -> list[ConnectedSets]:
        found = []
        for (i, first), (j, second) in combinations(enumerate(self.groupings), 2):
            edges = (first.codes, len(first) + second.codes)
            graph = sparse.csr_array(
                (np.ones(len(first.codes), bool), edges), (len(first) + len(second),) * 2
            )
            found.append(
                ConnectedSets(i, j, *np.split(connected_components(graph, directed=False)[1], [len(first)]))
            )
        return found

    def rank(self, places: list[int] | None = None) -> int:
        """Returns how many coefficients the effects, or those at these places, stand for.

        Each connected set of two effects makes one level redundant. Three effects can have more redundant
        levels than their pairs show, which makes standard errors slightly too large.
        """
        places = list(range(len(self.groupings))) if places is None else places
        rank = 0
        for place in places:
            pairs = [sets for sets in self.connected if sets.second == place and sets.first in places]
            rank += len(self.groupings[place]) - max(
                (int(sets.of_first.max()) + 1 for sets in pairs), default=0
            )
        return rank

    def nested_in(self, clusters: list[Codes]) -> int:
        """The effects that lie within clusters count as one coefficient, as in fixest."""
        crossing = [
            place for place, groups in enumerate(self.groupings) if not any(map(groups.lies_within, clusters))
        ]
        return self.rank() - max(self.rank(crossing), 1) if self.groupings else 0


class Projection:
    """Weighted least squares on the levels' indicators.

    The first effect is eliminated exactly. The others are found by conjugate gradients, whose steps cost no
    more than the number of distinct pairs of levels.
    """

    def __init__(self, levels: Levels, weights: Floats) -> None:
        self.groupings = levels.groupings
        self.weights = weights
        self.totals = [np.bincount(groups.codes, weights) for groups in self.groupings]
        if len(self.groupings) > 1:
            first, *others = self.groupings
            self.crossed = sparse.hstack([_crossed(first, other, weights) for other in others], format="csr")
            blocks = [
                [sparse.diags_array(total) if a is b else _crossed(a, b, weights) for b in others]
                for a, total in zip(others, self.totals[1:], strict=True)
            ]
            self.among_others = sparse.block_array(blocks, format="csr")

    def _others(self, first_means: Floats, sums: Floats, length: float) -> Floats:
        scale = 1 / np.sqrt(np.concatenate(self.totals[1:]))

        def normal_equations(scaled: Floats) -> Floats:
            effects = scale * scaled
            through_first = (self.crossed @ effects / self.totals[0]) @ self.crossed
            return np.asarray(scale * (self.among_others @ effects - through_first))

        operator = LinearOperator((len(scale),) * 2, normal_equations, dtype=float)
        right = scale * (sums - first_means @ self.crossed)
        solved, failed = cg(operator, right, rtol=0, atol=TOLERANCE * length, maxiter=MOST_ITERATIONS)
        if failed:
            raise FitError("the absorbed effects did not settle, since too few rows connect their levels")
        return np.asarray(scale * solved)

    def effects(self, column: Floats) -> list[Floats]:
        weighted = self.weights * column
        sums = [np.bincount(groups.codes, weighted) for groups in self.groupings]
        if len(sums) < 2 or not column.any():
            return [total / weight for total, weight in zip(sums, self.totals, strict=True)]
        length = float(np.sqrt(weighted @ column))
        others = self._others(sums[0] / self.totals[0], np.concatenate(sums[1:]), length)
        ends = np.cumsum([len(groups) for groups in self.groupings[1:-1]], dtype=int)
        return [(sums[0] - self.crossed @ others) / self.totals[0], *np.split(others, ends)]

    def within(self, columns: Floats) -> Floats:
        """Returns the residuals of each column."""
        residuals = np.array(columns, order="F")
        for column in residuals.T:
            for groups, effects in zip(self.groupings, self.effects(column), strict=True):
                column -= effects[groups.codes]
        return residuals
