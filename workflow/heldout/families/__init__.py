"""Distributions and links. Outside this folder, nothing asks for a family by its name."""

from pkgutil import resolve_name

from heldout.config.combinations import FAMILY_KEYS
from heldout.families.base import Family
from heldout.families.distribution import Distribution
from heldout.families.observed import Observed

__all__ = ["Distribution", "Family", "Observed", "family_named"]


def family_named(name: str) -> type[Family]:
    definition: type[Family] = resolve_name(f"{__name__}.{FAMILY_KEYS[name].definition}")
    return definition
