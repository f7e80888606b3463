"""The family of several classes. A weight multiplies a row's log-likelihood."""

import numpy as np
import pandas as pd

from heldout.families.base import Family
from heldout.families.links import Logit
from heldout.families.observed import Observed
from heldout.language.values import Floats, Mask


def _sum_of_others(values: Floats) -> Floats:
    """Returns, for each column, the sum of the others. Unlike 1 − p, it is precise near p = 1."""
    others = np.zeros_like(values)
    others[:, 1:] += values[:, :-1].cumsum(axis=1)
    others[:, :-1] += values[:, :0:-1].cumsum(axis=1)[:, ::-1]
    return others


class Categorical(Family):
    """Softmax, with the first class as the reference. Its quantiles follow the order of the classes."""

    name = "categorical"
    regression = "multinomial logistic regression"
    natural_link = Logit()
    is_discrete = True
    reaches_its_bounds = True
    is_multinomial = True
    ratio_name = "odds ratio"

    @property
    def outputs(self) -> int:
        return len(self.classes) - 1

    def label_coefficients(self, rows: pd.DataFrame) -> pd.DataFrame:
        # A penalised fit has coefficients for every class, and any other for all but the first.
        classes = np.array(self.classes[-rows.output.nunique() :])
        return rows.assign(**{"class": classes[rows.output]})

    def _logits(self, theta: Floats) -> Floats:
        """Adds the reference class, and shifts each row so that its largest logit is 0."""
        logits = np.zeros((len(theta), len(self.classes)), order="F")
        logits[:, 1:] = theta.reshape(len(theta), self.outputs)
        return np.asarray(logits - logits.max(axis=1, keepdims=True))

    def _indicators(self, observed: Observed) -> Mask:
        return np.asarray(np.arange(len(self.classes))[:, None] == observed.y).T

    def probabilities(self, theta: Floats) -> Floats:
        odds = np.exp(self._logits(theta))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def theta_of_response(self, observed: Observed) -> Floats:
        indicators = self._indicators(observed).astype(float)
        return np.asarray(indicators[:, 1:] - indicators[:, :1])

    def deviance(self, theta: Floats, observed: Observed) -> Floats:
        return -2 * self.log_density(theta, observed)

    def score(self, theta: Floats, observed: Observed) -> Floats:
        return np.asarray((self._indicators(observed) - self.probabilities(theta))[:, 1:])

    def derivatives(self, theta: Floats, observed: Observed) -> tuple[Floats, Floats]:
        probabilities = self.probabilities(theta)
        own = probabilities[:, 1:]
        others = _sum_of_others(probabilities)[:, 1:]
        return np.where(self._indicators(observed)[:, 1:], others, -own), own * others

    def off_diagonal(self, theta: Floats) -> Floats | None:
        return self.probabilities(theta)[:, 1:] if self.outputs > 1 else None

    def possible_outcomes(self, theta: Floats, observed: Observed, least: float) -> Mask:
        return self._indicators(observed) | (self.probabilities(theta) > least)

    def mean(self, theta: Floats, observed: Observed) -> Floats:
        return self.probabilities(theta)

    def expectation_slopes(self, theta: Floats, observed: Observed) -> Floats:
        probabilities = np.ascontiguousarray(self.probabilities(theta))
        own = probabilities[:, 1:]
        slopes: Floats = np.einsum("ik,ij->ikj", probabilities, -own)
        np.einsum("ijj->ij", slopes[:, 1:])[:] = own * (1 - own)
        return slopes

    def expectation_errors(self, theta: Floats, observed: Observed, cholesky: Floats) -> Floats:
        """They are those of the log odds of each class against all the others."""
        probabilities = self.probabilities(theta)
        cholesky = np.concatenate([np.zeros_like(cholesky[:, :1]), cholesky], axis=1)
        # Measured from the likeliest class, the differences below stay precise near a probability of 1.
        cholesky -= cholesky[np.arange(len(cholesky)), probabilities.argmax(axis=1)][:, None, :]
        mean = np.einsum("ik,ikd->id", probabilities, cholesky)
        deviations = (cholesky - mean[:, None, :]) / _sum_of_others(probabilities)[:, :, None]
        return np.asarray(np.linalg.norm(deviations, axis=2))

    def log_density(self, theta: Floats, observed: Observed) -> Floats:
        logits = self._logits(theta)
        return np.asarray(
            (logits * self._indicators(observed)).sum(axis=1) - np.log(np.exp(logits).sum(axis=1))
        )

    def cdf(self, values: Floats, theta: Floats, observed: Observed) -> Floats:
        return np.asarray(
            (self.probabilities(theta) * (np.arange(len(self.classes)) <= values[:, None])).sum(axis=1)
        )

    def quantile(self, level: float, theta: Floats, observed: Observed) -> Floats:
        return np.asarray((self.probabilities(theta).cumsum(axis=1)[:, :-1] < level).sum(axis=1), dtype=float)
