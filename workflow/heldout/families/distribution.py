"""The distribution that a family gives each row at its linear predictor."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from heldout.families.base import Family
from heldout.families.observed import Observed
from heldout.language.values import Floats, Mask


@dataclass(frozen=True)
class Information:
    """Each row's information matrix of its outputs.

    Written out, it would take rows × classes × classes numbers. So it is held as its diagonal, and as a
    vector v such that the entry (j, k) off the diagonal is −v[j] v[k].
    """

    diagonal: Floats
    off_diagonal: Floats | None = None

    def __getitem__(self, rows: slice | Mask) -> "Information":
        return Information(
            self.diagonal[rows], None if self.off_diagonal is None else self.off_diagonal[rows]
        )

    def weighted(self, weights: Floats) -> "Information":
        off_diagonal = None if self.off_diagonal is None else self.off_diagonal * np.sqrt(weights)[:, None]
        return Information(self.diagonal * weights[:, None], off_diagonal)

    def matrices(self) -> Floats:
        if self.off_diagonal is None:
            return self.diagonal[:, :, None]
        matrices = -self.off_diagonal[:, :, None] * self.off_diagonal[:, None, :]
        np.einsum("ijj->ij", matrices)[:] = self.diagonal
        return matrices


@dataclass(frozen=True)
class Distribution:
    """Joins a link to a likelihood. By the chain rule, its derivatives are in `eta` rather than in theta."""

    family: Family
    eta: Floats
    """The linear predictor, with its offset. It is NaN for a row that has no prediction."""
    observed: Observed

    @classmethod
    def at(cls, family: Family, product: Floats, observed: Observed) -> "Distribution":
        """`product` is the design matrix times the coefficients, with a column for each output."""
        return cls(family, observed.linear_predictor(product), observed)

    def __getitem__(self, rows: slice | Mask) -> "Distribution":
        return Distribution(self.family, self.eta[rows], self.observed[rows])

    @property
    def _is_natural(self) -> bool:
        return self.family.link == self.family.natural_link

    @cached_property
    def theta(self) -> Floats:
        return self.eta if self._is_natural else self.family.link.to_scale(self.family.natural_link, self.eta)

    @cached_property
    def _slope(self) -> Floats:
        """The derivative of theta in eta."""
        return self.family.link.slope_to_scale(self.family.natural_link, self.eta)

    def _in_columns(self, values: Floats) -> Floats:
        return values.reshape(len(self.eta), self.family.outputs)

    def mean(self) -> Floats:
        return self.family.mean(self.theta, self.observed)

    def probabilities(self) -> Floats:
        return self.expectation()

    def expectation(self) -> Floats:
        return self.family.expectation(self.theta, self.observed)

    def expectation_slopes(self) -> Floats:
        slopes = self.family.expectation_slopes(self.theta, self.observed)
        return slopes if self._is_natural else slopes * self._slope[:, None, None]

    def location_slopes(self) -> Floats:
        slopes = self.family.location_slopes(self.theta)
        return slopes if self._is_natural else slopes * self._slope[:, None]

    def log_effect(self, scale: str) -> tuple[Floats, Floats]:
        values, slopes = self.family.log_effect(scale, self.theta)
        return values, slopes if self._is_natural else slopes * self._slope[:, None, None]

    def log_density(self, values: Floats) -> Floats:
        return self.family.log_density(self.theta, replace(self.observed, y=values))

    def cdf(self, values: Floats) -> Floats:
        return self.family.cdf(values, self.theta, self.observed)

    def quantile(self, level: float) -> Floats:
        return self.family.quantile(level, self.theta, self.observed)

    def deviance(self) -> Floats:
        return self.family.deviance(self.theta, self.observed)

    def deviance_residuals(self) -> Floats:
        """They are scaled by the dispersion, and so are of about unit size."""
        sizes = np.sqrt(self.observed.weights * np.maximum(self.deviance(), 0) / self.family.dispersion)
        return np.asarray(np.sign(self.score()[:, 0]) * sizes)

    def score(self) -> Floats:
        score = self.family.score(self.theta, self.observed)
        return self._in_columns(score if self._is_natural else score * self._slope)

    def information(self) -> Information:
        """Returns the expected information."""
        diagonal = self.family.information(self.theta, self.observed)
        if not self._is_natural:
            diagonal = diagonal * self._slope**2
        return Information(self._in_columns(diagonal), self.family.off_diagonal(self.theta))

    def derivatives(self) -> tuple[Floats, Information]:
        """Returns the score, with the observed information or, under another link, the expected one."""
        if not self._is_natural:
            return self.score(), self.information()
        score, diagonal = self.family.derivatives(self.theta, self.observed)
        information = Information(self._in_columns(diagonal), self.family.off_diagonal(self.theta))
        return self._in_columns(score), information
