"""Links: the scale on which a model is linear, and so what its coefficients mean."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from scipy import special

from heldout.language.values import Floats

# exp() overflows just past this.
LARGEST_EXPONENT = 700.0


def exp(eta: Floats) -> Floats:
    return np.asarray(np.exp(np.minimum(eta, LARGEST_EXPONENT)))


@dataclass(frozen=True)
class Link:
    name: ClassVar[str]
    in_statsmodels: ClassVar[str]
    """The class in statsmodels.genmod.families.links."""
    effect: ClassVar[Literal["difference", "ratio", "odds ratio", "other"]] = "other"
    """What a coefficient is, or under a ratio what its exponential is."""

    def __call__(self, mean: Floats) -> Floats:
        raise NotImplementedError

    def inverse(self, eta: Floats) -> Floats:
        raise NotImplementedError

    def slope(self, eta: Floats) -> Floats:
        """The derivative of `inverse`."""
        raise NotImplementedError


class Identity(Link):
    name = "identity"
    in_statsmodels = "Identity"
    effect = "difference"

    def __call__(self, mean: Floats) -> Floats:
        return mean

    def inverse(self, eta: Floats) -> Floats:
        return eta

    def slope(self, eta: Floats) -> Floats:
        return np.ones_like(eta)


class Log(Link):
    name = "log"
    in_statsmodels = "Log"
    effect = "ratio"

    def __call__(self, mean: Floats) -> Floats:
        return np.log(mean)

    def inverse(self, eta: Floats) -> Floats:
        return exp(eta)

    def slope(self, eta: Floats) -> Floats:
        return exp(eta)


class Logit(Link):
    name = "logit"
    in_statsmodels = "Logit"
    effect = "odds ratio"

    def __call__(self, mean: Floats) -> Floats:
        return np.asarray(special.logit(mean))

    def inverse(self, eta: Floats) -> Floats:
        return np.asarray(special.expit(eta))

    def slope(self, eta: Floats) -> Floats:
        return np.asarray(special.expit(eta) * special.expit(-eta))
