"""The eight families, by name."""

from heldout.models.families.base import Family, Observed
from heldout.models.families.continuous import Gamma, Gaussian, Laplace, Lognormal
from heldout.models.families.discrete import Binomial, Categorical, NegativeBinomial, Poisson

__all__ = ["FAMILIES", "Family", "Observed"]

FAMILIES: dict[str, type[Family]] = {
    family.name: family
    for family in (Gaussian, Laplace, Lognormal, Gamma, Poisson, NegativeBinomial, Binomial, Categorical)
}
