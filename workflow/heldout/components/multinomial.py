"""Several classes, each with coefficients of its own."""

from heldout.components.base import Component, Wording


class Multinomial(Component):
    def applies(self) -> bool:
        return self.summary.meaning.is_per_class

    def amend_wording(self, wording: Wording) -> None:
        if self.summary.ridge:
            wording.coefficients_note = (
                "Each class has its own coefficients, which sum to 0 over the classes."
            )
            wording.odds_against = " against the average class"
        else:
            reference = self.summary.classes[0]
            wording.coefficients_note = f"Each class is set against “{reference}”."
            wording.paper_classes_note = wording.coefficients_note
            wording.odds_against = f" rather than “{reference}”"
