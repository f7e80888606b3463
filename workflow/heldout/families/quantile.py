"""The families of quantile regression (Koenker and Bassett, 1978). A weight multiplies a row's loss."""

from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from heldout.config.combinations import FamilyOptions
from heldout.families.base import Family
from heldout.families.continuous import ExponentialDispersion
from heldout.families.links import Identity
from heldout.families.observed import Observed
from heldout.language.values import Floats

PERCENTILES = np.linspace(0, 1, 101)


class Laplace(ExponentialDispersion):
    """It fits the median. Its dispersion is its scale, which is the mean absolute residual."""

    name = "laplace"
    regression = "median regression"
    natural_link = Identity()
    is_least_absolute = True
    loss_name: ClassVar[str | None] = "absolute"
    own_errors = "Powell's kernel sandwich"
    level = 0.5

    @classmethod
    def chosen(cls, options: FamilyOptions, is_quasi: bool, is_whole: bool) -> Family:
        return replace(Quantile.unfitted(), level=options.quantile) if options.quantile else cls.unfitted()

    @property
    def centre(self) -> str:
        return "median"

    def deviance(self, theta: Floats, observed: Observed) -> Floats:
        return np.abs(observed.y - theta)

    def derivatives(self, theta: Floats, observed: Observed) -> tuple[Floats, Floats]:
        return np.sign(observed.y - theta), np.ones_like(theta)

    def scale(self, observed: Observed) -> Floats:
        return self.dispersion / observed.weights

    def log_density(self, theta: Floats, observed: Observed) -> Floats:
        return -np.log(2 * self.scale(observed)) - self.deviance(theta, observed) / self.scale(observed)

    def cdf(self, values: Floats, theta: Floats, observed: Observed) -> Floats:
        tail = np.exp(-np.abs(values - theta) / self.scale(observed)) / 2
        return np.where(values < theta, tail, 1 - tail)

    def quantile(self, level: float, theta: Floats, observed: Observed) -> Floats:
        return theta - float(np.sign(level - 0.5) * np.log(2 * min(level, 1 - level))) * self.scale(observed)


@dataclass(frozen=True)
class Quantile(Laplace):
    """It fits any one quantile, by the pinball loss. The other quantiles come from its training residuals."""

    level: float = 0.5
    residual_quantiles: Floats = field(default_factory=lambda: np.zeros(len(PERCENTILES)))
    variant = "quantile"
    stored_fields = ("level", "residual_quantiles")
    has_likelihood = False
    loss_name = "pinball"

    @property
    def centre(self) -> str:
        return f"{100 * self.level:g}% quantile"

    @property
    def options(self) -> dict[str, float | None]:
        return {"quantile": self.level}

    def deviance(self, theta: Floats, observed: Observed) -> Floats:
        return 2 * (observed.y - theta) * (self.level - (observed.y < theta))

    def with_spread(self, theta: Floats, observed: Observed, residual_df: int) -> Family:
        residuals = (observed.y - theta) * observed.weights
        return replace(self, residual_quantiles=np.quantile(residuals, PERCENTILES))

    def quantile(self, level: float, theta: Floats, observed: Observed) -> Floats:
        return theta + np.interp(level, PERCENTILES, self.residual_quantiles) / observed.weights
