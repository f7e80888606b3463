"""The one way in which an answer or a coefficient is put into a sentence."""

import math
import re
from dataclasses import dataclass

from heldout.display import formats
from heldout.display.formats import number, signed, with_unit
from heldout.language.english import listed

DIFFERENCE = "difference"
SLOPE = "slope"
CONTRAST = "contrast"
DOUBLE_DIFFERENCE = "difference of differences"


@dataclass(frozen=True)
class Estimate:
    """A number with its confidence interval, under the name that a textbook gives it."""

    name: str
    value: float
    low: float
    high: float
    unit: str = ""
    decimals: int | None = None

    @property
    def is_ratio(self) -> bool:
        return "ratio" in self.name

    @property
    def _null(self) -> int | None:
        """Returns the value that means no association. A mean has none."""
        if self.is_ratio:
            return 1
        return 0 if self.name in (DIFFERENCE, SLOPE, CONTRAST, DOUBLE_DIFFERENCE) else None

    def _rounded(self, value: float) -> str:
        if self.decimals is not None:
            return formats.rounded(value, self.decimals)
        if self.is_ratio:
            return formats.ratio(value)
        return number(value, 4) if self._null is None else signed(value)

    @property
    def figure(self) -> str:
        return self._rounded(self.value)

    @property
    def bounds(self) -> str:
        if math.isnan(self.low):
            return ""
        if self.is_ratio and self.decimals is None:
            return formats.ratio_interval(self.value, self.low, self.high)
        return f"{self._rounded(self.low)} to {self._rounded(self.high)}"

    @property
    def size(self) -> str:
        return with_unit(number(abs(self.value)), self.unit)

    @property
    def change(self) -> str:
        if self.is_ratio:
            return f"{self.figure} times as {'long' if self.name == 'time ratio' else 'high'}"
        direction = "lower" if self.value < 0 else "higher"
        return f"{direction} by {self.size}" if "per" in self.unit.split() else f"{self.size} {direction}"

    def between(self, here: str, there: str) -> str:
        return f"{self.change} where {here} {'as' if self.is_ratio else 'than'} where {there}"

    def in_brackets(self, *more: str) -> str:
        """The words before it give a difference without its sign, so it is repeated beside its interval."""
        name = "" if self._null is None else self.name if self.is_ratio else f"{self.name} {self.figure}"
        details = "; ".join(filter(None, [name, self.bounds and f"95% CI {self.bounds}", *more]))
        return f" ({details})" if details else ""

    @property
    def doubt(self) -> str:
        if self._null is None or not self.low < self._null < self.high:
            return ""
        nothing = "no such contrast" if CONTRAST in self.name else "no association"
        if self.name == DOUBLE_DIFFERENCE or self.name.endswith(" ratios"):
            nothing = "no interaction"
        return f" The interval includes {self._null}, so the data are also compatible with {nothing}."


def sides(weights: dict[str, float]) -> tuple[list[str], list[str]] | None:
    """Returns the levels on each side of a contrast, if it is one plain average less another."""
    above = [level for level, weight in weights.items() if weight > 0]
    below = [level for level, weight in weights.items() if weight < 0]
    is_plain = all(
        math.isclose(abs(weights[level]), 1 / len(side)) for side in (above, below) for level in side
    )
    return (above, below) if is_plain else None


def subject(outcome: str) -> str:
    """Returns the start of a clause, such as "the mean of price is"."""
    return f"the {outcome} {'are' if outcome.startswith('odds') else 'is'}"


def split_outcome(outcome: str) -> tuple[str, str]:
    """Splits "odds that low is 1" or "mean of price" after its noun."""
    noun, preposition, rest = re.split(r" (of|that) ", outcome, maxsplit=1)
    return noun, f"{preposition} {rest}"


def adjusted_for(names: list[str], most: int) -> str:
    return f"Adjusted for {listed(dict.fromkeys(names), most)}" if names else "With no other predictor"
