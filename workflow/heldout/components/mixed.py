"""Random effects, fitted by REML."""

import math
from collections.abc import Iterator

from heldout.components.base import Columns, Component, Finding, ModelCheck, Traits, Wording
from heldout.components.change import Change, replacing
from heldout.components.random_slopes import unshared_slopes
from heldout.config.model import Model
from heldout.display.formats import number, ratio, with_unit
from heldout.display.grid import Grid
from heldout.language.english import listed
from heldout.language.syntax import quote
from heldout.store.results import ModelFiles
from heldout.store.summary import RandomSummary, VarianceComponent
from heldout.store.tables import Table

FEWEST_GROUPS = 5


class Mixed(Component):
    def applies(self) -> bool:
        return bool(self.summary.random)

    @property
    def _scored(self) -> RandomSummary:
        assert self.summary.random
        return self.summary.random

    @property
    def _quoted(self) -> RandomSummary:
        final = self.summary.final_fit
        return final.random if final and final.random else self._scored

    def _random_effects_of(self, grouping: str) -> str:
        effects = [
            "intercept" if effect.term == "Intercept" else f"slope of {effect.term}"
            for effect in self._scored.components
            if effect.grouping == grouping
        ]
        correlated = " (allowed to correlate)" if effects[1:] else ""
        return f"a random {listed(effects)}{correlated} for each {grouping}"

    def amend_traits(self, traits: Traits) -> None:
        traits.has_residual_df = False
        traits.group_columns = list(dict.fromkeys(":".join(self._scored.levels).split(":")))

    def amend_wording(self, wording: Wording) -> None:
        wording.errors = "those of the mixed model, with Satterthwaite's degrees of freedom"
        wording.estimation = (
            "A mixed model, fitted by REML, with Satterthwaite's degrees of freedom. A row of a known group "
            "is predicted with that group's effects, and one of a new group as the population."
        )
        wording.regression = wording.regression.replace("regression", "mixed model")
        wording.fitted_by = "restricted maximum likelihood (REML)"
        wording.methods_settings += map(self._random_effects_of, self._scored.levels)
        wording.methods_errors = (
            "intervals and tests of the fixed effects used the t distribution, with Satterthwaite's degrees "
            "of freedom"
        )
        wording.methods_predictions = (
            f"The predictions of “{wording.model}” were for the population of groups, and not for any one."
        )
        wording.log_likelihood = "Restricted log-likelihood"
        wording.analysis_of = "variance"
        for effect in self._quoted.components:
            label = ", ".join(filter(None, ["Std. deviation", effect.grouping, effect.term]))
            wording.paper_rows[label] = number(effect.variance**0.5, 4)

    def _spread(self, effect: VarianceComponent, columns: Columns) -> str:
        """Returns a standard deviation in the response's unit or, from the log scale, as a factor."""
        deviation = math.sqrt(effect.variance)
        if self.summary.meaning.effect == "difference":
            return with_unit(number(deviation), columns.unit(columns.response))
        return f"{number(deviation)} on the log scale (a factor of {ratio(math.exp(deviation))})"

    def _between_groups(self, effect: VarianceComponent, columns: Columns) -> str:
        grouping = str(effect.grouping)
        names = listed(map(columns.label, grouping.split(":")))
        groups = f"the {self._quoted.levels[grouping]:,} groups by {names}"
        if (outer := grouping.rpartition(":")[0]) in self._quoted.levels:
            groups += f", within one {listed(map(columns.label, outer.split(':')))},"
        spread = f"with a standard deviation of {self._spread(effect, columns)}"
        if effect.term != "Intercept":
            label = columns.label(effect.term)
            return f"The slope of {label} differs between {groups} {spread} per unit of {label}."
        terms = [other.term for other in self._quoted.components if other.grouping == grouping]
        at_zero = "".join(f", where {columns.label(term)} is 0" for term in terms if term != "Intercept")
        response = columns.label(columns.response)
        return f"Beyond what the predictors explain, {response} differs between {groups} {spread}{at_zero}."

    def sentences(self, columns: Columns) -> list[str]:
        *effects, residual = self._quoted.components
        between = " ".join(self._between_groups(effect, columns) for effect in effects)
        rows = "rows of weight 1" if "weights" in self.summary.roles else "rows"
        spread = self._spread(residual, columns)
        return [f"{between} Within a group, {rows} differ with a standard deviation of {spread}."]

    def tables(self) -> dict[str, Grid]:
        random = self._quoted
        header = ["Grouping", "Term", "Variance", "Std. deviation", "Correlation"]
        rows = [
            [
                f"{effect.grouping}\n{random.levels[effect.grouping]:,} groups" if effect.grouping else "",
                effect.term,
                number(effect.variance, 4),
                number(effect.variance**0.5, 4),
                ", ".join(number(correlation, 2) for correlation in effect.correlations),
            ]
            for effect in random.components
        ]
        note = (
            f"The intraclass correlation is {random.intraclass_correlation:.2f}: that share of the variance "
            "that the predictors leave unexplained lies between groups."
        )
        note += (
            " The fit lies on the boundary: a variance is 0, or a correlation is ±1."
            if random.on_boundary
            else ""
        )
        return {"Variance components": Grid(header, rows, note, text_columns=(0, 1))}

    def checks(self) -> dict[str, ModelCheck]:
        return {
            "convergence": self._boundary,
            "few-clusters": self._few_groups,
            "repeated-rows": unshared_slopes,
        }

    def _boundary(self, *_: object) -> Iterator[Finding]:
        if self._scored.on_boundary:
            text = (
                "its fit lies on the boundary: a variance is 0, or a correlation is ±1, so the rows cannot "
                "support all of its random effects. The fixed effects stand. A random effect without "
                "variance can be left out."
            )
            yield Finding("note", text, undermines=("intervals",))

    def _few_groups(self, _: ModelFiles, settings: Model, __: Table) -> Iterator[Finding]:
        random = settings.parsed.random
        assert random
        change = None
        if len(random.group_columns) == 1:
            change = Change(formula=replacing(random.written, f"C({quote(random.group_columns[0])})"))
        for grouping, groups in self._scored.levels.items():
            if groups < FEWEST_GROUPS:
                yield Finding(
                    "warn",
                    f'the variance between the groups of "{grouping}" is estimated from only {groups} of '
                    "them, which is too few. Give each group a coefficient of its own instead, with C().",
                    change=change,
                )
