"""Cox's partial likelihood, the baseline hazard, and the test of proportional hazards.

The intercept of a stratum is the logarithm of its cumulative hazard at the horizon, for a row at the mean of
its risk sets. There it is uncorrelated with the slopes, and has the variance of Tsiatis (1981).
"""

import warnings
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import linalg, special

from heldout.errors import FitError, HeldoutError
from heldout.estimators.basis import Basis, blocks_for_sums, standardised_rows
from heldout.estimators.solution import Evaluation
from heldout.estimators.survival.partial import PartialSolution, refuse_unsuitable
from heldout.estimators.survival.risk_sets import Comparisons, RiskSets
from heldout.estimators.task import Design, Task
from heldout.families.cox import BaselineHazard, Cox
from heldout.language.values import Floats
from heldout.store.summary import FitSummary, ScoreTest

# statsmodels loops over the events, and beyond this many rows takes longer than all the rest of a run.
MOST_ROWS_IN_STATSMODELS = 1000
# A cumulative hazard of 0, or of infinity, is held as these, so that its logarithm is finite.
LEAST_HAZARD = 1e-15
MOST_HAZARD = 40.0


class CoxSolution(PartialSolution):
    def __init__(self, design: Design, basis: Basis, uses_statsmodels: bool) -> None:
        matrix = design.matrix
        family = design.family
        assert isinstance(family, Cox)
        term = matrix.encoding.strata
        self.labels = term.categories[0].levels if term else [""]
        super().__init__(design, basis, len(self.labels))
        self.strata = term.cells(matrix.bound) if term else np.zeros(len(matrix), np.intp)
        self.sets = RiskSets(design.observed, self.strata, family.ties == "efron")
        blocks = (standardised_rows(matrix, self.scaling, rows) for rows in blocks_for_sums(matrix))
        self.columns = np.vstack([block @ self.of_slopes for block in blocks])
        optimum = self.maximised(self.columns, np.zeros(self.rank))
        # Each step of statsmodels is slow, and under separation it would take a hundred.
        if uses_statsmodels and self.rank and not optimum.separated.size:
            slopes = self._by_statsmodels(family.ties, optimum.point.parameters)
            optimum = self.maximised(self.columns, slopes)
            if slopes.any() and np.array_equal(slopes, optimum.point.parameters):
                self.estimator = "statsmodels"
        self.comparisons = self._comparisons(self.columns, optimum.point.parameters)
        self._estimate_baseline(family)
        self.finish(optimum, np.log(self.at_horizon) + self.centres @ optimum.point.parameters)

    @property
    def is_event(self) -> Floats:
        assert self.design.observed.event is not None
        return self.design.observed.event

    def _by_statsmodels(self, ties: str, start: Floats) -> Floats:
        """Returns PHReg's estimates, which stand if they are the optimum. Where it fails, they are 0."""
        from statsmodels.duration.hazard_regression import PHReg

        observed = self.design.observed
        offset = np.array(observed.offset)
        with warnings.catch_warnings(action="ignore"):
            try:
                model = PHReg(
                    observed.y, self.columns, self.is_event, strata=self.strata, offset=offset, ties=ties
                )
                slopes = np.asarray(model.fit(start_params=start).params)
            except np.linalg.LinAlgError:
                return np.zeros(self.rank)
        return slopes if np.ptp(self.columns @ slopes) < MOST_HAZARD else np.zeros(self.rank)

    def _comparisons(self, columns: Floats, slopes: Floats) -> Comparisons:
        observed = self.design.observed
        return Comparisons(self.sets, columns, columns @ slopes + observed.offset, observed.weights)

    def evaluate(self, columns: Floats, slopes: Floats) -> Evaluation:
        comparisons = self._comparisons(columns, slopes)
        with np.errstate(all="ignore"):
            loss = -comparisons.log_likelihood
            score = comparisons.schoenfeld_residuals.sum(axis=0)
            information = comparisons.information()
        return Evaluation(
            slopes, loss if np.isfinite(loss) else np.inf, *map(np.nan_to_num, (score, information))
        )

    def _until_horizon(self, of_events: Floats) -> Floats:
        """Returns each stratum's sum over its events up to the horizon."""
        sums = np.zeros((self.intercepts, of_events.shape[1]))
        is_early = self.sets.times <= self.family.horizon
        np.add.at(sums, self.sets.stratum[is_early], self.sets.per_time(of_events)[is_early])
        return sums

    def _kaplan_meier(self) -> Floats:
        """Returns the cumulative hazards whose exponentials are the product-limit estimates."""
        sets = self.sets
        weights = self.design.observed.weights[:, None]
        first_of_ties = np.unique(sets.time_of_event, return_index=True)[1]
        shares = sets.per_time(weights[sets.events]) / sets.over_rows(weights)[first_of_ties]
        return np.asarray(-np.log(np.maximum(1 - shares, np.exp(-MOST_HAZARD))))

    def _estimate_baseline(self, family: Cox) -> None:
        sets = self.sets
        hazards = self.comparisons.hazards
        total = np.maximum(self._until_horizon(hazards), LEAST_HAZARD)
        self.centres = self._until_horizon(hazards * self.comparisons.means) / total
        self.variances = (self._until_horizon(hazards / self.comparisons.totals) / total**2)[:, 0]
        self.at_horizon = total[:, 0]
        steps = sets.per_time(hazards)
        if not self.design.matrix.encoding.terms and not self.design.observed.offset.any():
            steps = self._kaplan_meier()
            self.at_horizon = np.maximum(steps[sets.times <= family.horizon].sum(axis=0), LEAST_HAZARD)
        cumulative = sets.accumulated(steps)[:, 0] / self.at_horizon[sets.stratum]
        baseline = BaselineHazard(pd.Index(self.labels), sets.stratum.astype(float), sets.times, cumulative)
        self.family = replace(family, baseline=baseline)

    def to_standardised(self, vectors: Floats) -> Floats:
        slopes = vectors[self.intercepts :]
        intercepts = vectors[: self.intercepts] - self.centres @ slopes
        # The first stratum is the reference level of the others.
        intercepts[1:] -= intercepts[0]
        coefficients = self.of_slopes @ slopes
        coefficients[: self.intercepts] += intercepts
        return np.asarray(coefficients)[None]

    @cached_property
    def inverse_information(self) -> Floats:
        return np.asarray(linalg.block_diag(np.diag(self.variances), self.optimum.inverse_information))

    @cached_property
    def row_scores(self) -> Floats:
        """Those of the slopes. `scores` adds those of the intercepts, which only a sandwich needs."""
        return self.comparisons.score_residuals()

    @cached_property
    def _intercept_scores(self) -> Floats:
        """Each row's influence on its stratum's intercept, over the variance of that."""
        sets = self.sets
        comparisons = self.comparisons
        per_event = (sets.times <= self.family.horizon)[sets.time_of_event, None] / comparisons.totals
        influence = -comparisons.risks * sets.over_events(per_event * comparisons.hazards)
        influence[sets.events] += comparisons.weights[sets.events, None] * sets.mean_of_ties(per_event)
        divisor = np.maximum(self.at_horizon * self.variances, LEAST_HAZARD)
        return np.asarray(influence[:, 0] / divisor[self.strata])

    def scores(self, rows: slice) -> Floats:
        is_own = self.strata[rows, None] == np.arange(self.intercepts)
        return np.hstack([is_own * self._intercept_scores[rows, None], self.row_scores[rows]])

    def _proportional_hazards(self) -> dict[str, ScoreTest]:
        """Tests whether each term's coefficients change with time (Grambsch and Therneau, 1994)."""
        observed = self.design.observed
        pooled = RiskSets(replace(observed, weights=np.ones(len(observed))), 0 * self.strata, is_efron=False)
        at_risk = pooled.over_rows(np.ones((len(observed), 1)))
        survival = np.append(1.0, np.cumprod(1 - pooled.per_time(1 / at_risk)))
        times = 1 - survival[pooled.times.searchsorted(observed.y[self.sets.events])]
        times -= times.mean()
        crossed = self.comparisons.information(times)
        variance = (
            self.comparisons.information(times**2) - crossed @ self.optimum.inverse_information @ crossed
        )
        score = times @ self.comparisons.schoenfeld_residuals
        encoding = self.design.matrix.encoding
        tests = {}
        for term in encoding.in_formula_order():
            columns = encoding.columns_of([term])
            own = self.basis.coordinates[self.intercepts :, columns[self.basis.kept[columns]]]
            if df := own.shape[1]:
                statistic = (
                    float(score @ own @ np.linalg.pinv(own.T @ variance @ own) @ own.T @ score)
                    / self.unit_of_weights
                )
                tests[term.name] = ScoreTest(
                    statistic=statistic, df=df, p_value=special.chdtrc(df, max(statistic, 0))
                )
        return tests

    def with_goodness_of_fit(self, summary: FitSummary) -> FitSummary:
        summary = super().with_goodness_of_fit(summary)
        tests = {} if self.separated.size else self._proportional_hazards()
        return summary.changed(diagnostics=summary.diagnostics.changed(proportional_hazards=tests))


def fit_cox(task: Task, design: Design) -> CoxSolution:
    refuse_unsuitable(design)
    observed = design.observed
    if observed.event is None or not observed.event.any():
        raise FitError("no row has an event")
    if (
        (observed.weights % 1).any()
        and not task.model.errors.is_robust
        and design.matrix.encoding.in_formula_order()
    ):
        raise HeldoutError(
            f'the weights in "{task.model.weights}" are not whole numbers, so they do not count people, and '
            "classical standard errors would be wrong. Add errors: {kind: hc1}, as R does for such weights."
        )
    rows = len(observed)
    is_small = rows <= MOST_ROWS_IN_STATSMODELS and rows * design.matrix.width <= task.blockwise_above
    # PHReg takes no weights, and counts a row as at risk at its very start.
    uses_statsmodels = is_small and observed.start is None and not design.response.is_weighted
    assert isinstance(design.family, Cox)
    design = replace(design, family=replace(design.family, is_recurrent=task.has_recurrent_events))
    return CoxSolution(design, Basis.of(design.matrix, blockwise=not is_small), uses_statsmodels)
