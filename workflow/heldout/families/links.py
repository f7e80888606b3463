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
    """What a coefficient is or, for the two ratios, what its exponential is."""

    def __call__(self, mean: Floats) -> Floats:
        raise NotImplementedError

    def inverse(self, eta: Floats) -> Floats:
        raise NotImplementedError

    def slope(self, eta: Floats) -> Floats:
        """The derivative of `inverse`."""
        raise NotImplementedError

    def to_scale(self, natural: "Link", eta: Floats) -> Floats:
        """Returns eta on the natural scale, or NaN where the mean lies outside what that scale allows."""
        with np.errstate(all="ignore"):
            return natural(self.inverse(eta))

    def slope_to_scale(self, natural: "Link", eta: Floats) -> Floats:
        return self.slope(eta) / natural.slope(self.to_scale(natural, eta))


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


class LogMinusLog(Link):
    """The logarithm of the cumulative hazard, which falls as the probability of no event rises."""

    name = "log-log"

    def __call__(self, mean: Floats) -> Floats:
        return np.log(-np.log(mean))

    def inverse(self, eta: Floats) -> Floats:
        return np.exp(-exp(eta))

    def slope(self, eta: Floats) -> Floats:
        return -np.exp(eta - exp(eta))


class OfProbability(Link):
    """A link whose log odds are worked out from logarithms, so that they are precise near 0 and 1."""

    def logarithms(self, eta: Floats) -> tuple[Floats, Floats, Floats]:
        """Returns the logarithms of the probability, of its complement and of its derivative."""
        raise NotImplementedError

    def inverse(self, eta: Floats) -> Floats:
        return np.exp(self.logarithms(eta)[0])

    def slope(self, eta: Floats) -> Floats:
        return np.exp(self.logarithms(eta)[2])

    def to_scale(self, natural: Link, eta: Floats) -> Floats:
        success, failure, _ = self.logarithms(eta)
        return success - failure

    def slope_to_scale(self, natural: Link, eta: Floats) -> Floats:
        success, failure, slope = self.logarithms(eta)
        return np.exp(slope - success - failure)


class Probit(OfProbability):
    name = "probit"
    in_statsmodels = "Probit"

    def __call__(self, mean: Floats) -> Floats:
        return np.asarray(special.ndtri(mean))

    def logarithms(self, eta: Floats) -> tuple[Floats, Floats, Floats]:
        return special.log_ndtr(eta), special.log_ndtr(-eta), -(eta**2 + np.log(2 * np.pi)) / 2


class ComplementaryLogLog(OfProbability):
    name = "cloglog"
    in_statsmodels = "CLogLog"

    def __call__(self, mean: Floats) -> Floats:
        return np.log(-np.log1p(-mean))

    def logarithms(self, eta: Floats) -> tuple[Floats, Floats, Floats]:
        # Beyond these, the probability is 0 or 1 in floating point.
        eta = np.clip(eta, -LARGEST_EXPONENT, 20)
        hazard = np.exp(eta)
        return np.log(-np.expm1(-hazard)), -hazard, eta - hazard


LINKS = {link.name: link for link in (Identity(), Log(), Logit(), Probit(), ComplementaryLogLog())}
