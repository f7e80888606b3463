"""Times to an event, the Tobit model, and the conditional logit."""

from heldout.components.base import Columns, Component, ModelCheck, OwnScores, Traits, Wording
from heldout.components.events import few_events, levels_without_events, non_proportional
from heldout.display.formats import exact, with_unit
from heldout.language.english import listed
from heldout.language.formulas import parse_formula

PARTIAL_AIC = "The AIC of a Cox model can be compared only with that of another that has the same strata."
AT_THE_HORIZON = OwnScores(
    loss="brier",
    other="concordance",
    note="The baseline is the Kaplan–Meier estimate, which uses no predictor.",
    caption="A lower Brier score is better, and so is a higher concordance.",
)
OF_INTERVALS = OwnScores(
    loss="concordance",
    other=None,
    note="Rows that start during follow-up have no Brier score.",
    caption="A higher concordance is better.",
)


class Stratified(Component):
    def applies(self) -> bool:
        return "strata" in self.summary.roles

    def amend_wording(self, wording: Wording) -> None:
        strata = parse_formula(self.summary.formula or "").strata
        wording.held_alike += strata.columns if strata else []


class Matched(Component):
    def applies(self) -> bool:
        return "strata" in self.summary.roles and "event" not in self.summary.roles

    def amend_traits(self, traits: Traits) -> None:
        traits.has_residual_df = False

    def amend_wording(self, wording: Wording) -> None:
        wording.kind = "conditional logit"
        wording.fitted_by = "exact conditional maximum likelihood"
        wording.log_likelihood = "Conditional log-likelihood"
        wording.methods_settings.append(f"a matched set for each value of {self.summary.roles['strata']}")

    def sentences(self, columns: Columns) -> list[str]:
        return [
            "Rows are compared only within their matched set. A predicted probability is that of being a "
            "case, given how many cases the set has, and is not a risk."
        ]


class TimeToEvent(Component):
    """An accelerated failure time model, unless `Cox` amends it."""

    def applies(self) -> bool:
        return "event" in self.summary.roles

    def amend_traits(self, traits: Traits) -> None:
        traits.predicts_the_response = False
        traits.has_residual_df = False
        traits.intercepts_are_ratios = False
        traits.own_scores = OF_INTERVALS if "start" in self.summary.roles else AT_THE_HORIZON

    def amend_wording(self, wording: Wording) -> None:
        event = self.summary.roles["event"]
        wording.coefficients_of = "time to the event"
        wording.coefficients_note = (
            f"A row has the event if {event}{' is 1' * event.isidentifier()}; otherwise its time is censored."
        )
        wording.methods_predictions = wording.coefficients_note
        wording.methods_settings.append("times without an event treated as right-censored")

    def checks(self) -> dict[str, ModelCheck]:
        return {"few-events": few_events, "no-events": levels_without_events}


class Cox(Component):
    def applies(self) -> bool:
        return self.summary.meaning.ratio_name == "hazard ratio"

    def amend_wording(self, wording: Wording) -> None:
        ties = (self.summary.ties or "efron").capitalize()
        wording.coefficients_of = "hazard of the event"
        wording.fitted_by = f"partial likelihood, with {ties}'s method for tied times"
        wording.estimation = f"Tied times are treated by {ties}'s method. {wording.estimation}"
        wording.log_likelihood = "Partial log-likelihood"
        if self.summary.aic is not None:
            wording.estimation += f" {PARTIAL_AIC}"
            wording.paper_notes.append(PARTIAL_AIC)
        if strata := self.summary.roles.get("strata"):
            wording.methods_settings.append(f"a baseline hazard for each value of {strata}")
        elif not self.summary.terms:
            wording.kind = "Kaplan–Meier"

    def checks(self) -> dict[str, ModelCheck]:
        is_tested = self.summary.diagnostics.proportional_hazards
        return {"proportional-hazards": non_proportional} if is_tested else {}


class Tobit(Component):
    def applies(self) -> bool:
        return bool(self.summary.limits)

    def amend_wording(self, wording: Wording) -> None:
        wording.kind = "Tobit"
        wording.coefficients_of = f"mean of the uncensored (latent) {wording.response}"
        wording.methods_settings.append(f"censoring at {listed(map(exact, self.summary.limits or ()))}")
        wording.methods_predictions = "Predictions were of the response as it is recorded, within its limits."

    def sentences(self, columns: Columns) -> list[str]:
        unit = columns.unit(columns.response)
        limits = (with_unit(exact(limit), unit) for limit in self.summary.limits or ())
        return [
            f"Of the {self.summary.n:,} training rows, {self.summary.diagnostics.at_limits:,} are censored "
            f"at {listed(limits)}. The coefficients describe {columns.label(columns.response)} as it would "
            "be without that. Predictions and answers are of the recorded value, which changes less."
        ]
