"""Random effects."""

import math
from collections.abc import Iterator

from heldout.components.base import Columns, Component, Finding, ModelCheck, Traits, Wording
from heldout.components.change import Change, replacing
from heldout.components.nesting import crossed_or_nested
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
LARGEST_EXPONENT = 10


class Mixed(Component):
    """A linear mixed model, unless `GeneralisedMixed` amends it."""

    def applies(self) -> bool:
        return bool(self.summary.random)

    @property
    def _scored(self) -> RandomSummary:
        assert self.summary.random
        return self.summary.random

    @property
    def _quoted(self) -> RandomSummary:
        return self.summary.quoted_fit.random or self._scored

    def _random_effects_of(self, grouping: str) -> str:
        own = [effect for effect in self._scored.components if effect.grouping == grouping]
        effects = ["intercept" if effect.term == "Intercept" else f"slope of {effect.term}" for effect in own]
        correlated = " (allowed to correlate)" if any(effect.correlations for effect in own) else ""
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
        if deviation > LARGEST_EXPONENT:
            return f"{number(deviation)} on the scale of the link"
        if self.summary.meaning.effect == "odds ratio":
            return f"{number(deviation)} in the log odds (an odds ratio of {ratio(math.exp(deviation))})"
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
        within = f"Within a group, rows{' of weight 1' if 'weights' in self.summary.roles else ''} differ"
        sentences = [
            self._between_groups(effect, columns)
            if effect.grouping
            else f"{within} with a standard deviation of {self._spread(effect, columns)}."
            for effect in self._quoted.components
        ]
        return [" ".join(sentences)]

    def tables(self, model: ModelFiles) -> dict[str, Grid]:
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
        notes = []
        if random.intraclass_correlation is not None:
            scale = ", on the scale of the log odds," if self.summary.discrete else ""
            notes.append(
                f"The intraclass correlation is {random.intraclass_correlation:.2f}: that share of the "
                f"variance that the predictors leave unexplained{scale} lies between groups."
            )
        elif self.summary.discrete:
            notes.append("The variances are on the log scale.")
        if random.on_boundary:
            notes.append("The fit lies on the boundary: a variance is 0, or a correlation is ±1.")
        return {"Variance components": Grid(header, rows, " ".join(notes), text_columns=(0, 1))}

    def checks(self) -> dict[str, ModelCheck]:
        return {
            "convergence": self._boundary,
            "few-clusters": self._few_groups,
            "repeated-rows": unshared_slopes,
            "nesting": crossed_or_nested,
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
        alone = {term.group_columns[0]: term for term in random.terms if len(term.group_columns) == 1}
        for grouping, groups in self._scored.levels.items():
            if groups < FEWEST_GROUPS:
                term = alone.get(grouping)
                yield Finding(
                    "warn",
                    f'the variance between the groups of "{grouping}" is estimated from only {groups} of '
                    "them, which is too few. Give each group a coefficient of its own instead, with C().",
                    change=Change(formula=replacing(term.written, f"C({quote(grouping)})")) if term else None,
                )


class GeneralisedMixed(Component):
    """Under a link, a figure for a given group differs from its average over the groups."""

    def applies(self) -> bool:
        return bool(self.summary.random and self.summary.discrete)

    def amend_wording(self, wording: Wording) -> None:
        assert self.summary.random
        groups = listed(dict.fromkeys(map(wording.label, ":".join(self.summary.random.levels).split(":"))))
        parameters = "".join(
            f" Its {name} is {number(value)}." for name, value in self.summary.family_parameters.items()
        )
        wording.errors = "those of the mixed model"
        wording.estimation = (
            "A mixed model, fitted by maximum likelihood with Laplace's approximation. Its coefficients are "
            f"for a given {groups}. A row of a known group is predicted with that group's effects, and one "
            f"of a new group by averaging over the random effects.{parameters}"
        )
        wording.regression = wording.regression.replace("linear model", "linear mixed model")
        wording.fitted_by = "maximum likelihood with Laplace's approximation"
        wording.methods_errors = (
            "standard errors came from the observed information of all the parameters, the variances "
            "included, and Wald intervals and tests used the normal distribution"
        )
        wording.methods_predictions = (
            f"The coefficients and any odds ratios of “{wording.model}” were for a given {groups}, while its "
            "predictions were averaged over the distribution of the random effects."
        )
        wording.log_likelihood = "Log-likelihood"
        wording.analysis_of = "deviance"
        wording.coefficient_clause = f"for a given {groups}"
        wording.average_clause = f"averaged over the population of groups by {groups}"
        wording.coefficients_note = f"{wording.coefficients_note} Each is for a given {groups}.".lstrip()
        wording.paper_notes.append(f"The estimates of “{wording.model}” are for a given {groups}.")
