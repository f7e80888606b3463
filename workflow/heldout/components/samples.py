"""Survey samples, and imputed missing values."""

from collections.abc import Iterator

import pandas as pd

from heldout.components.base import FEWEST_CLUSTERS, Columns, Component, Finding, ModelCheck, Traits, Wording
from heldout.display.formats import NOTHING, number
from heldout.display.grid import Grid
from heldout.language.english import counted, listed
from heldout.store.results import ModelFiles
from heldout.store.summary import ImputationSummary

MOST_COEFFICIENTS = 40


def _named_coefficients(model: ModelFiles) -> pd.DataFrame:
    table = model.quoted("coefficients").dropna(subset="estimate").head(MOST_COEFFICIENTS)
    outputs = table.get("class", table.get("part"))
    return table if outputs is None else table.assign(term=table.term + ", " + outputs)


class Surveyed(Component):
    def applies(self) -> bool:
        return bool(self.summary.survey)

    def amend_traits(self, traits: Traits) -> None:
        traits.has_residual_df = False

    def amend_wording(self, wording: Wording) -> None:
        survey = self.summary.quoted_fit.survey
        assert survey
        design = []
        if survey.strata:
            design.append(
                f"{counted(survey.fitted_strata, 'level')} of {wording.label(survey.strata)} as strata"
            )
        if survey.clusters and survey.fitted_clusters:
            design.append(f"{counted(survey.fitted_clusters, 'cluster')} of {wording.label(survey.clusters)}")
        if survey.population:
            design.append("a finite population correction")
        wording.errors = "design-based, by Taylor linearisation"
        if design:
            wording.errors += f", with {listed(design)}"
        wording.fitted_by += ", with the sampling weights"
        if survey.df:
            wording.methods_distribution = f"t distribution on {survey.df:,.0f} degrees of freedom"
        wording.add_clause("weighted to the population")

    def tables(self, model: ModelFiles) -> dict[str, Grid]:
        rows = [
            [row.term, number(row.estimate, 4), number(row.std_error), number(row.design_effect)]
            for row in _named_coefficients(model).itertuples()
        ]
        note = (
            "A design effect is the variance of an estimate over the one that a simple random sample of as "
            "many rows would give, drawn with replacement. At 2, the sample is worth half its rows."
        )
        return {"Design effects": Grid(["Term", "Estimate", "Std. error", "Design effect"], rows, note)}

    def checks(self) -> dict[str, ModelCheck]:
        survey = self.summary.survey
        return {"few-clusters": self._few_clusters} if survey and survey.clusters else {}

    def _few_clusters(self, *_: object) -> Iterator[Finding]:
        if not self.summary.df_tests:
            yield Finding(
                "warn",
                "it has more coefficients than the survey has clusters beyond one in each stratum, so it has "
                "no standard errors. Use fewer terms, or more of the sample.",
                brief="The survey has too few clusters for this model's standard errors.",
            )
        elif (count := self.summary.clusters or 0) < FEWEST_CLUSTERS:
            yield Finding(
                "warn",
                f"its standard errors rest on only {counted(count, 'cluster')} of the survey. With fewer "
                f"than {FEWEST_CLUSTERS}, they tend to be too small. Exclude or hold out fewer rows, if you "
                "can.",
            )


class Imputed(Component):
    def applies(self) -> bool:
        return bool(self.summary.imputation)

    @property
    def _quoted(self) -> ImputationSummary:
        imputation = self.summary.quoted_fit.imputation
        assert imputation
        return imputation

    def amend_wording(self, wording: Wording) -> None:
        imputation = self._quoted
        missing = [f"{wording.label(name)} ({count:,})" for name, count in imputation.missing.items()]
        response = "the event, its cumulative hazard" if "event" in self.summary.roles else wording.response
        predictors = [response, *map(wording.label, imputation.predictors)]
        wording.add_clause("with missing values imputed")
        wording.errors += ", pooled by Rubin's rules"
        wording.estimation += f" Its fits to {imputation.draws} imputed tables are pooled by Rubin's rules."
        wording.methods_missing = (
            f"missing values of {listed(missing, len(missing)) or 'the predictors'} were assumed to be "
            f"missing at random, and were imputed {imputation.draws} times by chained equations with "
            f"predictive mean matching (seed {imputation.seed}), from {listed(predictors, len(predictors))}; "
            "the fits were pooled by Rubin's rules"
        )
        wording.methods_distribution = "t distribution, with Barnard and Rubin's degrees of freedom"
        wording.paper_rows["Imputations"] = f"{imputation.draws:,}"
        wording.paper_rows["Rows without a missing value"] = f"{imputation.complete_rows:,}"

    def sentences(self, columns: Columns) -> list[str]:
        return [
            "The imputation assumes that values are missing at random: among rows that are alike in the "
            "response and the other predictors, whether a value is missing does not depend on that value. "
            "The data cannot test this."
        ]

    def _patterns(self) -> Grid:
        imputation = self._quoted
        counts = {
            listed(pattern.columns, len(pattern.columns)) or "none": pattern.rows
            for pattern in imputation.patterns
        }
        total = max(self.summary.quoted_fit.n or 0, sum(counts.values()))
        if rest := total - sum(counts.values()):
            counts["other combinations"] = rest
        rows = [[pattern, f"{count:,}", f"{count / total:.1%}"] for pattern, count in counts.items()]
        return Grid(["Columns without a value", "Rows", "Share"], rows, "Each row is counted once.")

    def tables(self, model: ModelFiles) -> dict[str, Grid]:
        rows = [
            [
                row.term,
                f"{number(row.estimate, 4)} ({number(row.std_error)})",
                NOTHING
                if pd.isna(row.complete_case)
                else f"{number(row.complete_case, 4)} ({number(row.complete_case_std_error)})",
                NOTHING if pd.isna(row.missing_information) else f"{row.missing_information:.0%}",
            ]
            for row in _named_coefficients(model).itertuples()
        ]
        header = ["Term", "Pooled", "Complete cases", "Missing information"]
        note = (
            "These are coefficients, with their standard errors in brackets. The complete cases are the "
            f"{self._quoted.complete_rows:,} rows that have every value of this model. The fraction of "
            "missing information is the share of an estimate's variance that is due to the missing values."
        )
        return {"Missing values": self._patterns(), "With and without imputation": Grid(header, rows, note)}
