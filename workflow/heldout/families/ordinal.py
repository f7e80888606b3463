"""Ordered classes, by the cumulative logit. A weight multiplies a row's log-likelihood."""

import numpy as np
from scipy import special

from heldout.families.base import Family
from heldout.families.links import Logit
from heldout.families.observed import Observed
from heldout.language.values import Floats


def _log_between(upper: Floats, lower: Floats) -> Floats:
    """log(expit(upper) − expit(lower)), with no subtraction of probabilities."""
    return np.asarray(special.log_expit(upper) + special.log_expit(-lower) + np.log(-np.expm1(lower - upper)))


class Ordinal(Family):
    """Each output is the log odds of lying above one class."""

    name = "ordinal"
    natural_link = default_link = Logit()
    is_discrete = is_ordered = True

    @property
    def ratio_name(self) -> str:
        return "odds ratio"

    @property
    def outputs(self) -> int:
        return len(self.classes) - 1

    def _edges(self, theta: Floats) -> Floats:
        """A class lies between its own column and the next."""
        return np.pad(
            theta.reshape(len(theta), self.outputs),
            [(0, 0), (1, 1)],
            constant_values=[(0, 0), (np.inf, -np.inf)],
        )

    def _around(self, theta: Floats, classes: Floats) -> tuple[Floats, Floats]:
        edges, rows, own = self._edges(theta), np.arange(len(theta)), np.maximum(classes, 0).astype(int)
        return edges[rows, own], edges[rows, own + 1]

    def probabilities(self, theta: Floats) -> Floats:
        edges = self._edges(theta)
        return np.exp(_log_between(edges[:, :-1], edges[:, 1:]))

    def expectation_slopes(self, theta: Floats, observed: Observed) -> Floats:
        density = special.expit(theta) * special.expit(-theta)
        signs = np.eye(len(self.classes), self.outputs, -1) - np.eye(len(self.classes), self.outputs)
        return np.asarray(density[:, None, :] * signs)

    def log_density(self, theta: Floats, observed: Observed) -> Floats:
        return _log_between(*self._around(theta, observed.y))

    def cdf(self, values: Floats, theta: Floats, observed: Observed) -> Floats:
        return np.asarray(special.expit(-self._around(theta, values)[1]))

    def quantile(self, level: float, theta: Floats, observed: Observed) -> Floats:
        return np.asarray((special.expit(-theta) < level).sum(axis=1), dtype=float)

    def observed_derivatives(self, theta: Floats, observed: Observed) -> tuple[Floats, Floats]:
        (upper, lower), rows, own = (
            self._around(theta, observed.y),
            np.arange(len(theta)),
            observed.y.astype(int),
        )
        closeness = 1 / np.expm1(upper - lower)
        shared = closeness * (1 + closeness)
        score, information = (
            np.zeros((len(rows), self.outputs + 2)),
            np.zeros((len(rows), *[self.outputs + 2] * 2)),
        )
        score[rows, own], score[rows, own + 1] = (
            special.expit(-upper) + closeness,
            -special.expit(lower) - closeness,
        )
        for place, edge in ((own, upper), (own + 1, lower)):
            information[rows, place, place] = special.expit(edge) * special.expit(-edge) + shared
        information[rows, own, own + 1] = information[rows, own + 1, own] = -shared
        return score[:, 1:-1], information[:, 1:-1, 1:-1]
