"""What every mixed model reports of its groups: their predicted effects, and the variance components."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import splu

from heldout.estimators.mixed.design import Block, RandomDesign
from heldout.fitted.random_effects import Grouping, RandomEffects
from heldout.language.values import Floats
from heldout.store.summary import RandomSummary, VarianceComponent

# A smaller diagonal entry of Λ is 0, as in lme4.
BOUNDARY = 1e-4
# A smaller gain in the deviance is none.
NO_GAIN = 1e-7


def factorised(factor: Any, zz: Any) -> Any:
    """Returns the sparse factorisation of Λ′Z′WZΛ + I."""
    system = factor.T @ zz @ factor + sparse.eye_array(factor.shape[0], format="csr")
    return splu(system.tocsc(), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0)


def onto_boundary(deviance: Callable[[Floats], float], theta: Floats) -> Floats:
    """Sets to 0 each entry that a search has left near it for nothing."""
    for place in np.flatnonzero(np.abs(theta) < 100 * BOUNDARY):
        at_zero = np.where(np.arange(len(theta)) == place, 0.0, theta)
        if deviance(at_zero) <= deviance(theta) + NO_GAIN:
            theta = at_zero
    return theta


@dataclass(frozen=True)
class GroupEffects:
    design: RandomDesign
    theta: Floats
    effects: Floats
    zz: Any
    """The matrix Z′WZ."""
    scale: float = 1.0
    """The variance of u."""

    @cached_property
    def _priors(self) -> dict[int, Floats]:
        """The covariance of a new group's effects, by the start of its block."""
        pairs = zip(self.design.blocks, self.design.factors(self.theta), strict=True)
        return {block.start: self.scale * factor @ factor.T for block, factor in pairs}

    def _hierarchies(self) -> list[list[Block]]:
        """Returns the groupings in nested sets, each with its coarsest first."""
        hierarchies: list[list[Block]] = []
        for block in self.design.blocks:
            parents = next((blocks for blocks in hierarchies if block.is_nested_in(blocks[-1])), None)
            if parents:
                parents.append(block)
            else:
                hierarchies.append([block])
        return hierarchies

    def _grouping(self, nested: list[Block]) -> Grouping:
        """Returns the effects of the last of these groupings, added to those of the others."""
        block = nested[-1]
        # These index the effects of each group and its ancestors, as groupings × groups × random columns.
        places = np.stack([coarser.places(block.groups.of_each(coarser.groups.codes)) for coarser in nested])
        coarsest = places[0, :, 0]
        # The covariance of a sum a′b is a′Ca, which takes one solve for each indicator vector a. Given the
        # fixed and any crossed effects, the coarsest groups are independent. So the first subgroups of them
        # all share one solve, the second subgroups the next, and so on.
        ranks = pd.Series(coarsest).groupby(coarsest).cumcount().to_numpy()
        covariances = np.empty((len(ranks), block.size, block.size))
        factor, solver = self._given_crossed(block)
        for rank in range(ranks.max() + 1):
            chosen = places[:, ranks == rank]
            sums = np.zeros((len(self.effects), block.size))
            sums[chosen, np.arange(block.size)] = 1.0
            covariances[ranks == rank] = (factor @ solver.solve(factor.T @ sums))[chosen].sum(axis=0)
        effects = self.effects[places].sum(axis=0)
        groups = block.groups
        return Grouping(
            groups.columns, groups.labels, self._priors[block.start], effects, self.scale * covariances
        )

    def _given_crossed(self, block: Block) -> tuple[Any, Any]:
        """Returns Λ with 0 for the groupings outside this one's hierarchy, and the factorisation at that."""
        is_inside = np.zeros(len(self.effects))
        for blocks in self._hierarchies():
            for member in blocks:
                is_inside[member.span] = any(other is block for other in blocks)
        factor = self.design.whole_factor(self.theta) @ sparse.diags_array(is_inside)
        return factor, factorised(factor, self.zz)

    def components(self) -> tuple[RandomEffects, ...]:
        components = []
        for blocks in self._hierarchies():
            first = blocks[0]
            part = replace(first.term, groupings=tuple(block.groups.columns for block in blocks))
            groupings = [self._grouping(blocks[: depth + 1]) for depth in range(len(blocks))]
            variance = sum(float(grouping.prior.trace()) for grouping in groupings)
            components.append(RandomEffects(part, first.standardising, groupings, variance, first.learned))
        return tuple(components)

    def summary(self, within_groups: float | None) -> RandomSummary:
        """`within_groups` is the variance of an average row on the scale of the link, where it has one."""
        components = []
        for block in self.design.blocks:
            terms = ["Intercept"] * block.term.intercept + [slope.name for slope in block.term.slopes]
            covariance = block.standardising @ self._priors[block.start] @ block.standardising.T
            variances = np.diag(covariance)
            with np.errstate(all="ignore"):
                correlations = covariance / np.sqrt(np.outer(variances, variances))
            components += [
                VarianceComponent(
                    grouping=block.groups.name,
                    term=term,
                    variance=variances[row],
                    correlations=list(correlations[row, :row]),
                )
                for row, term in enumerate(terms)
            ]
        between = self.scale * self.design.mean_variance(self.theta)
        return RandomSummary(
            components=components,
            levels={block.groups.name: len(block.groups) for block in self.design.blocks},
            intraclass_correlation=within_groups and between / (between + within_groups),
            on_boundary=bool((np.abs(np.diag(self.design.factor(self.theta))) < BOUNDARY).any()),
        )
