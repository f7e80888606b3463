"""What a survey and an imputation add to the table of coefficients."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from heldout.fitted.component import Component, Places
from heldout.language.values import Floats


@dataclass(frozen=True)
class DesignEffects(Component):
    ratios: Floats
    """Each coefficient's variance, over the one that a simple random sample of as many rows would give."""

    def pooled(self, draws: list[Self]) -> Self:
        return type(self)(np.mean([draw.ratios for draw in draws], axis=0))

    def coefficient_columns(self, places: Places, signs: Floats) -> dict[str, Floats]:
        return {"design_effect": self.ratios[places]}


@dataclass(frozen=True)
class MissingInformation(Component):
    fractions: Floats
    complete_case: Floats
    """The estimates from the rows without a missing value."""
    complete_case_errors: Floats

    def coefficient_columns(self, places: Places, signs: Floats) -> dict[str, Floats]:
        return {
            "missing_information": self.fractions[places],
            "complete_case": self.complete_case[places] * signs,
            "complete_case_std_error": self.complete_case_errors[places],
        }
