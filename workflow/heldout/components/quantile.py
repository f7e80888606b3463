"""Least absolute deviations, and quantile regression."""

from collections.abc import Iterator

from heldout.components.base import Columns, Component, Finding, ModelCheck, OwnScores, Traits, Wording

NOT_UNIQUE = (
    "estimates are not unique: other coefficients have the same loss, as when a quantile falls between two "
    "rows of a small group. Another program may give one of those. Quote the intervals, and not the "
    "estimates alone."
)
PINBALL = OwnScores(
    loss="pinball",
    other="share_below",
    note="A quantile is scored by its pinball loss, against the constant quantile, and does not compete with "
    "the models of the mean. The share of rows below it should be its own level.",
    caption="A lower pinball loss is better, and the share below should be the quantile's level.",
)


class Laplace(Component):
    def applies(self) -> bool:
        return bool(self.summary.meaning.own_errors)

    def amend_traits(self, traits: Traits) -> None:
        traits.has_classical_errors = False

    def amend_wording(self, wording: Wording) -> None:
        source = self.summary.meaning.own_errors
        wording.errors = f"robust ({source})"
        wording.estimation = f"The standard errors are robust, from {source}."
        wording.fitted_by = "least absolute deviations"
        wording.methods_errors = f"standard errors were from {source}, with Wald intervals and t tests"

    def sentences(self, columns: Columns) -> list[str]:
        return [] if self.summary.diagnostics.is_unique else [f"Its {NOT_UNIQUE}"]

    def checks(self) -> dict[str, ModelCheck]:
        return {"convergence": self._not_unique}

    def _not_unique(self, *_: object) -> Iterator[Finding]:
        if not self.summary.diagnostics.is_unique:
            yield Finding("note", f"its {NOT_UNIQUE}", undermines=("coefficients",))


class Quantile(Component):
    def applies(self) -> bool:
        return bool(self.summary.quantile)

    def amend_traits(self, traits: Traits) -> None:
        traits.share_below = self.summary.quantile
        traits.own_scores = PINBALL

    def amend_wording(self, wording: Wording) -> None:
        centre = self.summary.centre
        wording.kind = centre
        wording.regression = f"quantile regression ({centre})"
        wording.fitted_by = "minimising the pinball loss"
        wording.estimation = f"It fits the {centre}. {wording.estimation}"
        wording.settings.append(f"quantile: {self.summary.quantile:g}")
