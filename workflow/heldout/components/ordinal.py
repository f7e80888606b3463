"""Ordered classes, under proportional odds."""

from collections.abc import Iterator

from heldout.components.base import Component, Finding, ModelCheck, Traits, Wording
from heldout.components.change import Change

SIGNIFICANCE = 0.002
LEAST_CHI2_A_ROW = 0.01


class Ordinal(Component):
    def applies(self) -> bool:
        return self.summary.meaning.is_ordered

    def amend_traits(self, traits: Traits) -> None:
        traits.intercepts_are_ratios = False

    def amend_wording(self, wording: Wording) -> None:
        classes = self.summary.classes
        wording.coefficients_note = (
            f"The classes run from “{classes[0]}” to “{classes[-1]}”. The log odds of lying at or below a "
            "threshold are that threshold less the terms."
        )
        wording.paper_classes_note = "Odds ratios are of a higher class. The thresholds are log odds."
        wording.common_odds = f"odds of a higher class of {wording.response}"

    def checks(self) -> dict[str, ModelCheck]:
        return {"unequal-odds": self._unequal_odds} if self.summary.diagnostics.unequal_odds else {}

    def _unequal_odds(self, *_: object) -> Iterator[Finding]:
        test = self.summary.diagnostics.unequal_odds
        assert test
        if test.p_value < SIGNIFICANCE and test.statistic - test.df >= LEAST_CHI2_A_ROW * self.summary.n:
            yield Finding(
                "warn",
                "the proportional-odds assumption fails: the predictors do not have the same odds ratio at "
                f"every threshold (score test: χ²({test.df}) = {test.statistic:,.1f}), so each reported odds "
                "ratio is an average of unequal ones. Compare with family: categorical.",
                change=Change(model={"family": "categorical"}),
            )
