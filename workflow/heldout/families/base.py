"""What a family is, and the distribution that it gives each row."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from heldout.families.links import Link
from heldout.families.observed import Observed
from heldout.language.values import Floats, Mask

RELATIVE_STEP = 1e-5


@dataclass(frozen=True)
class GlmFamily:
    """A class in statsmodels.genmod.families, with its arguments beside the link."""

    name: str
    arguments: dict[str, float]


@dataclass(frozen=True)
class Curvature:
    """Each row's information about its outputs: a matrix with this diagonal, and -factor factor′ off it.

    Written out, it would take rows × classes × classes numbers.
    """

    diagonal: Floats
    factor: Floats | None = None

    def weighted(self, weights: Floats) -> "Curvature":
        factor = None if self.factor is None else self.factor * np.sqrt(weights)[:, None]
        return Curvature(self.diagonal * weights[:, None], factor)

    def matrices(self) -> Floats:
        if self.factor is None:
            return self.diagonal[:, :, None]
        matrices = -self.factor[:, :, None] * self.factor[:, None, :]
        np.einsum("ijj->ij", matrices)[:] = self.diagonal
        return matrices


@dataclass(frozen=True)
class Family:
    """A likelihood, written in `theta`: a row's location on the scale of `natural_link`, where the formulas
    keep their digits. For classes `theta` has a column for each class after the first.

    Nothing here is weighted, except where weights are precisions that belong to a row's distribution.
    """

    link: Link
    dispersion: float = 1.0
    """At its maximum-likelihood value, once fitted. 0 after an exact fit."""
    classes: tuple[str, ...] = ()

    name: ClassVar[str]
    natural_link: ClassVar[Link]
    default_link: ClassVar[Link]
    is_discrete: ClassVar[bool] = False
    has_dispersion: ClassVar[bool] = False
    """Whether a dispersion is estimated, and so counted in the AIC."""
    scales_errors: ClassVar[bool] = False
    """Whether standard errors use a dispersion from the residuals, and so t tests."""
    has_likelihood: ClassVar[bool] = True
    """Without one there is no log loss, and the spread of a prediction comes from `with_spread`."""
    is_least_absolute: ClassVar[bool] = False
    is_multinomial: ClassVar[bool] = False
    """Whether each class has coefficients of its own."""
    is_ordered: ClassVar[bool] = False
    """Whether its outputs share their slopes, and differ in their thresholds alone."""
    parts: ClassVar[tuple[str, ...]] = ()
    """The names of its outputs, where each has a formula of its own."""

    # The words that messages and pages use.
    needs: ClassVar[str] = "numbers"
    loss_name: ClassVar[str | None] = None
    wider_family: ClassVar[str | None] = None
    """The one to try when the response varies more than this one allows."""

    @classmethod
    def unfitted(cls, classes: tuple[str, ...] = ()) -> Self:
        return cls(cls.default_link, 0.0 if cls.has_dispersion else 1.0, classes)

    @classmethod
    def variant(cls, is_quasi: bool, is_whole: bool) -> type["Family"]:
        """For quasi errors, or for a response that is not whole where the errors allow that."""
        return cls

    @property
    def is_least_squares(self) -> bool:
        return False

    @property
    def centre(self) -> str:
        return "mean"

    @property
    def ratio_name(self) -> str:
        return "ratio of means"

    def with_spread(self, theta: Floats, observed: Observed, residual_df: int) -> "Family":
        """Where there is no likelihood: with Pearson's dispersion."""
        squares = self.score(theta, observed) ** 2 / np.maximum(self.information(theta, observed), 1e-300)
        return replace(self, dispersion=float(observed.weights @ squares) / max(residual_df, 1))

    def distribution(self, eta: Floats, observed: Observed) -> "Distribution":
        return Distribution(self, eta, observed)

    @property
    def outputs(self) -> int:
        return 1

    @property
    def glm_family(self) -> GlmFamily | None:
        """None where statsmodels has no such GLM."""
        return None

    def linked_response(self, observed: Observed) -> Floats:
        """The response on the scale of the linear predictor."""
        theta = self.theta_of_response(observed)
        return theta if self.link == self.natural_link else self.link(self.natural_link.inverse(theta))

    def outside_support(self, observed: Observed) -> Mask:
        return np.zeros(len(observed), bool)

    def support(self, observed: Observed) -> tuple[Floats | float, Floats | float]:
        """For counts: the least and the most that a row can have."""
        return 0.0, np.inf

    def theta_of_response(self, observed: Observed) -> Floats:
        """Moved off the boundary where it would be infinite."""
        return self.natural_link(observed.y)

    def theta_of_mean(self, mean: Floats, dispersion: float) -> Floats:
        """For one trial, and a weight of 1."""
        return self.natural_link(mean)

    def deviance(self, theta: Floats, observed: Observed) -> Floats:
        raise NotImplementedError

    def derivatives(self, theta: Floats, observed: Observed) -> tuple[Floats, Floats]:
        """The score and the diagonal of the observed information, at a dispersion of 1."""
        raise NotImplementedError

    def score(self, theta: Floats, observed: Observed) -> Floats:
        return self.derivatives(theta, observed)[0]

    def information(self, theta: Floats, observed: Observed) -> Floats:
        """The diagonal of the expected information, which R's standard errors use."""
        return self.derivatives(theta, observed)[1]

    def information_factor(self, theta: Floats) -> Floats | None:
        """With several outputs: see Curvature."""
        return None

    def possible_outcomes(self, theta: Floats, observed: Observed, least: float) -> Mask:
        """For a discrete family: which of a row's outcomes keep a probability above `least`."""
        raise NotImplementedError

    def observed_derivatives(self, theta: Floats, observed: Observed) -> tuple[Floats, Floats]:
        """For ordered classes: the score, and the whole observed information, rows × outputs × outputs."""
        raise NotImplementedError

    def fit_dispersion(self, theta: Floats, observed: Observed) -> float:
        return 1.0

    def mean(self, theta: Floats, observed: Observed) -> Floats:
        return self.natural_link.inverse(theta)

    def probabilities(self, theta: Floats) -> Floats:
        """For a response of classes: a column for each class."""
        raise NotImplementedError

    def location_slopes(self, theta: Floats) -> Floats:
        """Of the mean on the natural scale, in theta."""
        return np.ones((len(theta), 1))

    def expectation(self, theta: Floats, observed: Observed) -> Floats:
        """What is averaged over rows: a column for the mean, or one for each class."""
        return self.probabilities(theta) if self.classes else self.mean(theta, observed)[:, None]

    def expectation_slopes(self, theta: Floats, observed: Observed) -> Floats:
        """Rows × the columns of `expectation` × outputs. By central differences, for one output."""
        step = RELATIVE_STEP * np.maximum(np.abs(theta), 1)
        below, above = (self.expectation(theta + side, observed) for side in (-step, step))
        return np.asarray((above - below) / (2 * step[:, None]))[:, :, None]

    def log_density(self, theta: Floats, observed: Observed) -> Floats:
        raise NotImplementedError

    def cdf(self, values: Floats, theta: Floats, observed: Observed) -> Floats:
        raise NotImplementedError

    def quantile(self, level: float, theta: Floats, observed: Observed) -> Floats:
        raise NotImplementedError


@dataclass(frozen=True)
class Distribution:
    """A family at each row's linear predictor. This alone joins a link to a likelihood."""

    family: Family
    eta: Floats
    """With its offset. NaN for a row that has no prediction."""
    observed: Observed
    """Only the deviance and its derivatives look at the response."""

    def __getitem__(self, rows: slice | Mask) -> "Distribution":
        return Distribution(self.family, self.eta[rows], self.observed[rows])

    @property
    def _is_natural(self) -> bool:
        return self.family.link == self.family.natural_link

    @cached_property
    def theta(self) -> Floats:
        if self._is_natural:
            return self.eta
        return self.family.link.to_scale(self.family.natural_link, self.eta)

    @cached_property
    def _slope(self) -> Floats:
        """Of theta in eta."""
        return self.family.link.slope_to_scale(self.family.natural_link, self.eta)

    def mean(self) -> Floats:
        """Or the family's other `centre`."""
        return self.family.mean(self.theta, self.observed)

    def probabilities(self) -> Floats:
        return self.family.probabilities(self.theta)

    def expectation(self) -> Floats:
        return self.family.expectation(self.theta, self.observed)

    def expectation_slopes(self) -> Floats:
        """In eta."""
        slopes = self.family.expectation_slopes(self.theta, self.observed)
        return slopes if self._is_natural else slopes * self._slope[:, None, None]

    def location_slopes(self) -> Floats:
        """Of the mean on the natural scale, in eta: rows × outputs."""
        slopes = self.family.location_slopes(self.theta)
        return slopes if self._is_natural else slopes * self._slope[:, None]

    def deviance_residuals(self) -> Floats:
        """Of about unit size."""
        sizes = np.sqrt(self.observed.weights * np.maximum(self.deviance(), 0) / self.family.dispersion)
        return np.asarray(np.sign(self.score()[:, 0]) * sizes)

    def log_odds(self) -> tuple[Floats, Floats]:
        """Of each class after the first against the first, or of a success, with the slopes in eta."""
        slope = np.ones(len(self.eta)) if self._is_natural else self._slope
        return self._in_columns(self.theta), slope[:, None, None] * np.eye(self.family.outputs)

    def log_density(self, values: Floats) -> Floats:
        return self.family.log_density(self.theta, replace(self.observed, y=values))

    def cdf(self, values: Floats) -> Floats:
        return self.family.cdf(values, self.theta, self.observed)

    def quantile(self, level: float) -> Floats:
        return self.family.quantile(level, self.theta, self.observed)

    def deviance(self) -> Floats:
        return self.family.deviance(self.theta, self.observed)

    def _in_columns(self, values: Floats) -> Floats:
        return values.reshape(len(self.eta), self.family.outputs)

    def score(self) -> Floats:
        """In eta, with a column for each output."""
        score = self.family.score(self.theta, self.observed)
        return self._in_columns(score if self._is_natural else score * self._slope)

    def information(self) -> Curvature:
        """The expected information, in eta."""
        diagonal = self.family.information(self.theta, self.observed)
        if not self._is_natural:
            diagonal = diagonal * self._slope**2
        return Curvature(self._in_columns(diagonal), self.family.information_factor(self.theta))

    def derivatives(self) -> tuple[Floats, Curvature]:
        """For Newton's method: the observed information or, under another link, the expected."""
        if not self._is_natural:
            return self.score(), self.information()
        score, diagonal = map(self._in_columns, self.family.derivatives(self.theta, self.observed))
        return score, Curvature(diagonal, self.family.information_factor(self.theta))

    def possible_outcomes(self, least: float) -> Mask:
        return self.family.possible_outcomes(self.theta, self.observed, least)

    def best_dispersion(self) -> float:
        return self.family.fit_dispersion(self.theta, self.observed)
