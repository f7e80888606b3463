"""Distributions and links. Outside this folder, nothing asks for a family by its name."""

from heldout.families.base import Distribution, Family
from heldout.families.categorical import Categorical
from heldout.families.continuous import Gamma, Gaussian, Laplace, Lognormal
from heldout.families.counts import Binomial, NegativeBinomial, Poisson
from heldout.families.observed import Observed
from heldout.families.ordinal import Ordinal

__all__ = ["FAMILIES", "Distribution", "Family", "Observed"]

FAMILIES: dict[str, type[Family]] = {
    family.name: family
    for family in (
        Gaussian,
        Laplace,
        Lognormal,
        Gamma,
        Poisson,
        NegativeBinomial,
        Binomial,
        Ordinal,
        Categorical,
    )
}
