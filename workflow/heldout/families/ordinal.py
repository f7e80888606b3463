"""Ordered classes, by the proportional-odds model (McCullagh, 1980). A weight multiplies a row's
log-likelihood."""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import special

from heldout.families.base import Family
from heldout.families.links import Logit
from heldout.families.observed import Observed
from heldout.language.values import Floats


def _log_between(upper: Floats, lower: Floats) -> Floats:
    """Returns log(expit(upper) − expit(lower)), without the rounding error of that subtraction."""
    return np.asarray(special.log_expit(upper) + special.log_expit(-lower) + np.log(-np.expm1(lower - upper)))


class Ordinal(Family):
    """Each output is the log odds of lying above one class."""

    name = "ordinal"
    regression = "proportional-odds logistic regression"
    natural_link = Logit()
    is_discrete = True
    reaches_its_bounds = True
    is_fitted_jointly = True
    shares_slopes = True
    ratio_name = "odds ratio"

    @property
    def outputs(self) -> int:
        return len(self.classes) - 1

    def label_coefficients(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Lists the slopes once, and then the thresholds, which as in MASS::polr are minus the intercepts."""
        slopes = rows[(rows.output == 0) & (rows.column > 0)]
        names = ["|".join(pair) for pair in pairwise(self.classes)]
        thresholds = rows[rows.column == 0].assign(
            term=names, whole_term="Threshold", sign=-1.0, has_ratio=False
        )
        return pd.concat([slopes, thresholds])

    def _padded(self, theta: Floats) -> Floats:
        """Adds the two ends, so that class k lies between the columns k and k + 1."""
        columns = theta.reshape(len(theta), self.outputs)
        return np.pad(columns, [(0, 0), (1, 1)], constant_values=[(0, 0), (np.inf, -np.inf)])

    def _around(self, theta: Floats, classes: Floats) -> tuple[Floats, Floats]:
        """Returns the log odds of reaching each row's class, and of lying above it."""
        padded = self._padded(theta)
        rows = np.arange(len(theta))
        codes = np.maximum(classes, 0).astype(int)
        return padded[rows, codes], padded[rows, codes + 1]

    def probabilities(self, theta: Floats) -> Floats:
        padded = self._padded(theta)
        return np.exp(_log_between(padded[:, :-1], padded[:, 1:]))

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

    def joint_start(self, observed: Observed) -> Floats:
        totals = np.bincount(observed.y.astype(int), observed.weights)
        return np.asarray(-special.logit(totals.cumsum()[:-1] / totals.sum()))

    def joint_derivatives(self, theta: Floats, observed: Observed) -> tuple[Floats, Floats]:
        upper, lower = self._around(theta, observed.y)
        rows = np.arange(len(theta))
        codes = observed.y.astype(int)
        closeness = 1 / np.expm1(upper - lower)
        shared = closeness * (1 + closeness)
        size = self.outputs + 2
        score = np.zeros((len(rows), size))
        score[rows, codes] = special.expit(-upper) + closeness
        score[rows, codes + 1] = -special.expit(lower) - closeness
        information = np.zeros((len(rows), size, size))
        information[rows, codes, codes] = self.link.slope(upper) + shared
        information[rows, codes + 1, codes + 1] = self.link.slope(lower) + shared
        information[rows, codes, codes + 1] = -shared
        information[rows, codes + 1, codes] = -shared
        return score[:, 1:-1], information[:, 1:-1, 1:-1]
