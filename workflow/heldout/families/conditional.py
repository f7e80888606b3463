"""The conditional logit: the likelihood of which rows of a matched set are its cases, given their number.

It is exact for any number of cases, by the recursion of Gail, Lubin and Rubinstein (1981).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from heldout.errors import HeldoutError
from heldout.families.binomial import Binomial
from heldout.families.observed import Observed
from heldout.language.values import Floats

MOST_CELLS = 5_000_000
# Probabilities are kept this far from 0 and 1, so that their log odds are finite.
CERTAIN = 1e-15


def _log_sums(eta: Floats, cases: int) -> Floats:
    """Returns, at [set, j, k], the log of exp(total eta) summed over choices of k of the first j rows."""
    sums = np.full((len(eta), eta.shape[1] + 1, cases + 1), -np.inf)
    sums[:, :, 0] = 0.0
    for row in range(eta.shape[1]):
        sums[:, row + 1, 1:] = np.logaddexp(sums[:, row, 1:], sums[:, row, :-1] + eta[:, row, None])
    return sums


@dataclass(frozen=True)
class MatchedSets:
    """Sets of one size and one number of cases. Each array has a row for each set."""

    eta: Floats
    cases: int

    @cached_property
    def _forward(self) -> Floats:
        return _log_sums(self.eta, self.cases)

    @property
    def log_denominators(self) -> Floats:
        return self._forward[:, -1, -1]

    @cached_property
    def _joint(self) -> Floats:
        """At [set, j, k]: the probability that row j is a case, and that k cases come before it."""
        backward = _log_sums(self.eta[:, ::-1], self.cases)[:, -2::-1, -2::-1]
        log_joint = self._forward[:, :-1, :-1] + self.eta[:, :, None] + backward
        return np.exp(log_joint - self.log_denominators[:, None, None])

    @cached_property
    def probabilities(self) -> Floats:
        return np.asarray(self._joint.sum(axis=2))

    def covariance(self, design: Floats, weights: Floats) -> Floats:
        """Returns the weighted sum over the sets of the covariance of the cases' total of `design`."""
        means = np.einsum("sj,sjp->sp", self.probabilities, design)
        # The expected total of the earlier rows, given that k of them are cases.
        earlier = np.zeros((len(design), self.cases, design.shape[2]))
        covariance = -(means.T * weights) @ means
        for row in range(design.shape[1]):
            own = design[:, row]
            with_earlier = np.einsum("sk,skp->sp", self._joint[:, row], earlier)
            products = (own.T * weights) @ (with_earlier + own * self.probabilities[:, row, None] / 2)
            covariance += products + products.T
            with np.errstate(invalid="ignore"):
                log_share = (
                    self._forward[:, row, :-2] + self.eta[:, row, None] - self._forward[:, row + 1, 1:-1]
                )
            share = np.nan_to_num(np.exp(log_share))[:, :, None]
            earlier[:, 1:] = (1 - share) * earlier[:, 1:] + share * (earlier[:, :-1] + own[:, None])
        return np.asarray(covariance)


def sets_by_shape(observed: Observed) -> Iterator[tuple[NDArray[np.intp], int]]:
    """Yields the rows of the sets that share a size and a number of cases, with that number.

    Sets whose rows are all cases, or all controls, hold no information and are left out.
    """
    codes, _ = pd.factorize(observed.stratum)
    order = np.argsort(codes, kind="stable")
    sizes = np.bincount(codes)
    cases = np.bincount(codes, observed.y).astype(int)
    if sizes @ cases > MOST_CELLS:
        raise HeldoutError(
            f"the strata are too large for the exact conditional likelihood: one has {sizes.max():,} rows. "
            "With strata of that size, C(column) in place of strata() gives nearly the same estimates."
        )
    starts = sizes.cumsum() - sizes
    for (size, count), sets in pd.Series(starts).groupby([sizes, cases]):
        if 0 < count < size:
            yield order[sets.to_numpy()[:, None] + np.arange(size)], int(count)


def case_probabilities(eta: Floats, observed: Observed) -> Floats:
    probabilities = observed.y.copy()
    for rows, cases in sets_by_shape(observed):
        probabilities[rows] = MatchedSets(eta[rows], cases).probabilities
    return probabilities


class ConditionalLogit(Binomial):
    variant = "conditional"
    regression = "conditional logistic regression"
    is_conditional = True

    @property
    def why_only_ratios(self) -> str:
        return "a conditional logit has no intercept, and so predicts no probability"

    def label_coefficients(self, rows: pd.DataFrame) -> pd.DataFrame:
        return super().label_coefficients(rows[rows.column > 0])

    def given_strata(self, theta: Floats, observed: Observed) -> Floats:
        with np.errstate(invalid="ignore"):
            return np.asarray(special.logit(case_probabilities(theta, observed).clip(CERTAIN, 1 - CERTAIN)))
