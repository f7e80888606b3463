"""What a family is: a support, a link, a likelihood, a mean and quantiles."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from heldout.language.values import Floats
from heldout.prepare.table import Mask

Link = Literal["identity", "log", "logit"]
# exp() overflows just past this.
LARGEST_EXPONENT = 700.0


@dataclass(frozen=True)
class Observed:
    """The response and what goes with it, a value for each row. Classes are numbered from 0."""

    y: Floats
    weights: Floats
    offset: Floats
    trials: Floats

    @classmethod
    def of(cls, y: Floats, weights: Any = 1.0, offset: Any = 0.0, trials: Any = 1.0) -> "Observed":
        return cls(
            y, *(np.broadcast_to(np.asarray(one, float), y.shape) for one in (weights, offset, trials))
        )

    def __getitem__(self, rows: slice | NDArray[Any]) -> "Observed":
        return Observed(self.y[rows], self.weights[rows], self.offset[rows], self.trials[rows])

    def __len__(self) -> int:
        return len(self.y)


def exp(eta: Floats) -> Floats:
    return np.asarray(np.exp(np.minimum(eta, LARGEST_EXPONENT)))


@dataclass(frozen=True)
class Family:
    """`eta` is the linear predictor with its offset: a value for each row, or for `categorical` a
    column for each class after the first. Nothing here is weighted, except where weights are precisions
    that belong to a row's distribution."""

    dispersion: float = 1.0
    """At its maximum-likelihood value, once fitted. 0 after an exact fit."""
    classes: tuple[str, ...] = ()

    name: ClassVar[str]
    link: ClassVar[Link]
    is_discrete: ClassVar[bool] = False
    has_dispersion: ClassVar[bool] = False
    """Whether a dispersion is estimated, and so counted in the AIC."""
    scales_errors: ClassVar[bool] = False
    """Whether standard errors use a dispersion from the residuals, and so t tests."""
    is_least_squares: ClassVar[bool] = False
    centre: ClassVar[str] = "mean"
    needs: ClassVar[str] = "numbers"

    @property
    def outputs(self) -> int:
        return 1

    def outside_support(self, observed: Observed) -> Mask:
        return np.zeros(len(observed), bool)

    def link_of_response(self, observed: Observed) -> Floats:
        """The response on the scale of `eta`, moved off the boundary where it would be infinite."""
        raise NotImplementedError

    def deviance(self, eta: Floats, observed: Observed) -> Floats:
        raise NotImplementedError

    def derivatives(self, eta: Floats, observed: Observed) -> tuple[Floats, Floats]:
        """The score and the observed information of each row, at a dispersion of 1."""
        raise NotImplementedError

    def score(self, eta: Floats, observed: Observed) -> Floats:
        return self.derivatives(eta, observed)[0]

    def information(self, eta: Floats, observed: Observed) -> Floats:
        """The expected information, which R's standard errors use."""
        return self.derivatives(eta, observed)[1]

    def possible_outcomes(self, eta: Floats, observed: Observed, least: float) -> Mask | None:
        """For families that can separate: which of a row's outcomes keep a probability above `least`."""
        return None

    def fit_dispersion(self, eta: Floats, observed: Observed) -> float:
        return 1.0

    def statsmodels_family(self) -> Any:
        raise NotImplementedError

    def mean(self, eta: Floats, observed: Observed) -> Floats:
        raise NotImplementedError

    def probabilities(self, eta: Floats) -> Floats:
        """For a response of classes: a column for each class."""
        raise NotImplementedError

    def log_likelihood(self, eta: Floats, observed: Observed) -> Floats:
        raise NotImplementedError

    def cdf(self, values: Floats, eta: Floats, observed: Observed) -> Floats:
        raise NotImplementedError

    def quantile(self, level: float, eta: Floats, observed: Observed) -> Floats:
        raise NotImplementedError
