"""Counts with excess zeros, which have a logit of their own."""

from heldout.components.base import Component, Traits, Wording

PARTS = "count part has rate ratios, and the zero part odds ratios of an excess zero."


class ZeroInflated(Component):
    def applies(self) -> bool:
        return bool(self.summary.zero)

    def amend_traits(self, traits: Traits) -> None:
        traits.terms_in_several_parts = [shape.term for shape in self.summary.terms if shape.is_in_zero_part]

    def amend_wording(self, wording: Wording) -> None:
        wording.kind = f"zero-inflated {wording.kind}"
        wording.regression = f"zero-inflated {wording.regression}"
        wording.other_formulas["excess zeros"] = str(self.summary.zero)
        wording.methods_settings.append(f"a logistic model of the excess zeros ({self.summary.zero})")
        wording.coefficients_note = f"The {PARTS}"
        wording.paper_notes.append(f"In {wording.model}, the {PARTS}")
        wording.units_of_parts["zero"] = "log odds"
