"""Least squares and the Poisson with absorbed effects, and two-stage least squares.

The parameters are the coefficients of orthonormal columns, from which the effects have been taken out. The
effects hold the intercept, which is then no parameter.
"""

from dataclasses import replace

import numpy as np

from heldout.blocks import row_blocks
from heldout.design.scaling import Scaling
from heldout.errors import FitError, HeldoutError
from heldout.estimators.basis import Basis, refuse_oversized
from heldout.estimators.glm.dispersion import log_likelihood_and_deviance, pearson_dispersion
from heldout.estimators.glm.influence import FittedRows
from heldout.estimators.linear.absorbing import Levels, Projection
from heldout.estimators.linear.instruments import NOTHING_LEFT, Instruments
from heldout.estimators.linear.regression import Regression, WithinFit, poisson_fit
from heldout.estimators.solution import Evaluation, Indices, Statuses
from heldout.estimators.task import Design, Task
from heldout.estimators.trust_region import Optimum
from heldout.families import Distribution
from heldout.families.distribution import Information
from heldout.fitted.absorbed_effects import AbsorbedEffect, AbsorbedEffects
from heldout.fitted.covariance import PredictiveCovariance
from heldout.fitted.status import Status
from heldout.language.english import listed
from heldout.language.values import Floats, is_whole, kind_of
from heldout.linear_algebra import complement, inverse, r_factor
from heldout.store.summary import AbsorbedSummary, FitSummary

MOST_CELLS = 200_000_000
# Residuals below this share of the response are what the absorbing leaves of an exact fit.
EXACT = 1e-11


class LinearSolution(Regression):
    most_refits = 30
    # The search stops before separated rows reach their limits, so their directions are rough.
    direction_error = 1e-3

    def __init__(self, task: Task, design: Design, levels: Levels, absorbed: AbsorbedSummary | None) -> None:
        self.levels = levels
        self.absorbed = absorbed
        self.skipped = int(bool(absorbed))
        """The number of orthonormal columns that are no parameters."""
        observed = design.observed
        projection = Projection(levels, observed.weights)
        scaling = Scaling.of(design.matrix)
        standardised = scaling.block(design.matrix, slice(None))
        spread = standardised.std(axis=0)
        within = projection.within(standardised)
        self.is_absorbed = (within.std(axis=0) < NOTHING_LEFT * spread) & bool(absorbed)
        within[:, self.is_absorbed] = 0.0
        within[:, : self.skipped] = 1.0
        upper = r_factor(within * np.sqrt(observed.weights / observed.weights.sum())[:, None])
        super().__init__(design, Basis.of_factor(design.matrix, scaling, upper, NOTHING_LEFT * spread))
        self.column_sd = spread * scaling.scale
        if self.basis.rank == self.skipped:
            names = listed(design.matrix.encoding.column_names[1:])
            raise FitError(
                f"the absorbed effects account for all the variation of {names}, which leaves nothing to "
                "estimate"
            )
        self.z = self.basis.orthonormal(within)[:, self.skipped :]
        parts = task.model.parsed.instrumented
        self.instruments = Instruments(task, parts, self, within, projection) if parts else None

        is_linear = design.family.is_least_squares
        self.fit = (
            self._least_squares(projection)
            if is_linear
            else poisson_fit(design.family, observed, self.z, levels)
        )
        self.estimator = "two-stage least squares" if parts else "within"
        self.parameters = self.fit.coefficients
        self.columns = self.fit.columns
        self.row_scores = observed.weights * self.fit.fitted.score()[:, 0]
        self.rank = len(self.parameters) + levels.rank()
        self.residual_df = max(len(observed) - self.rank, 0)
        self.compares_deviances = not parts
        self._fit_dispersion()
        self._invert_information()
        if absorbed:
            self.components = (self._effects(standardised),)

    def _least_squares(self, projection: Projection) -> WithinFit:
        observed = self.design.observed
        response = self.design.family.linked_response(observed)
        # Centring keeps the tolerance of the absorbing in step with the response's spread.
        target = response - observed.offset
        y = projection.within((target - self.skipped * target.mean())[:, None])[:, 0]
        self.within_squares = float(observed.weights @ y**2)
        columns = self.instruments.predicted(self.z) if self.instruments else self.z
        weighted = columns.T * observed.weights
        coefficients = np.asarray(np.linalg.solve(weighted @ columns, weighted @ y), float)
        fitted = Distribution(self.design.family, response - (y - self.z @ coefficients), observed)
        return WithinFit(fitted, coefficients, columns, observed.weights)

    def _fit_dispersion(self) -> None:
        fitted = self.fit.fitted
        family = fitted.family
        if family.is_least_squares:
            rounding = EXACT**2 * float(fitted.observed.weights @ fitted.eta**2)
            self.is_exact = not self.residual_df or self.fit.deviance <= rounding
            family = replace(family, dispersion=0.0 if self.is_exact else self.fit.deviance / len(fitted.eta))
        elif not family.has_likelihood:
            family = family.with_spread(fitted.theta, fitted.observed, self.residual_df)
        self.family = family
        self.fitted = replace(fitted, family=family)
        if family.has_free_dispersion or not family.has_likelihood:
            self.dispersion = 0.0 if self.is_exact else pearson_dispersion(self.fitted, self.residual_df)

    def _invert_information(self) -> None:
        information = self.columns.T * self.fit.information @ self.columns
        if self.family.is_least_squares:
            self.separated = np.empty((len(information), 0))
            self.inverse_information = inverse(information)
        else:
            # The typical row sets the scale, since a few huge counts can hold most of the information.
            usual = float(np.median(self.fit.information[self.design.observed.y > 0])) * len(self.z)
            optimum = Optimum(
                Evaluation(self.parameters, 0.0, np.zeros(len(information)), information), usual / 100
            )
            self.separated = optimum.separated
            self.inverse_information = optimum.inverse_information

    def _effects(self, standardised: Floats) -> AbsorbedEffects:
        slopes = self.to_standardised(self.parameters[:, None])[0, :, 0]
        total = self.fitted.eta - self.design.observed.offset - standardised @ slopes
        found = Projection(self.levels, np.ones(len(total))).effects(total - total.mean())
        found[0] += total.mean()
        effects = []
        for groups, values in zip(self.levels.groupings, found, strict=True):
            variances = self.dispersion / np.bincount(groups.codes, self.fit.information)
            effects.append(AbsorbedEffect(groups.columns, groups.labels, values, variances))
        divided = [sets for sets in self.levels.connected if sets.of_first.any()]
        return AbsorbedEffects(effects, divided, float(total.mean()))

    def to_standardised(self, vectors: Floats) -> Floats:
        return self.basis.to_standardised(np.pad(vectors, [(self.skipped, 0), (0, 0)]))[None]

    def status(self) -> Statuses:
        status = super().status()
        status[self.is_absorbed] = Status.ABSORBED
        status[: self.skipped] = Status.ABSENT
        return status

    def added_by(self, columns: Indices) -> Floats:
        return self.basis.added_by(columns, self.skipped)

    def deviance_without(self, columns: Indices) -> float:
        added = self.added_by(columns)
        if not added.size:
            return 0.0
        smaller = poisson_fit(
            self.design.family, self.design.observed, self.z @ complement(added), self.levels
        )
        return smaller.deviance - self.fit.deviance

    def predictive_covariance(self) -> PredictiveCovariance | None:
        """With absorbed effects, their uncertainty stands for that of the coefficients too."""
        covariance = super().predictive_covariance()
        return (
            replace(covariance, cholesky=covariance.cholesky[:, :, :0])
            if covariance and self.absorbed
            else covariance
        )

    def summary(self) -> FitSummary:
        return super().summary().changed(absorbed=self.absorbed)

    def _distances(self, rows: slice) -> Floats:
        information = Information(self.fit.information[rows, None])
        fitted = FittedRows(self.columns[rows], self.row_scores[rows, None], information)
        return fitted.left_out(self.inverse_information).distances

    def with_goodness_of_fit(self, summary: FitSummary) -> FitSummary:
        family = self.family
        log_likelihood, deviance = log_likelihood_and_deviance(self.fitted)
        summary = summary.changed(deviance=deviance)
        if not self.is_exact:
            blocks = row_blocks(len(self.z), len(self.parameters))
            diagnostics = self.influence(np.concatenate(list(map(self._distances, blocks))))
            if family.is_discrete and family.has_likelihood:
                diagnostics = diagnostics.changed(
                    pearson_dispersion=pearson_dispersion(self.fitted, self.residual_df)
                )
            summary = summary.changed(diagnostics=diagnostics)
        if self.absorbed:
            names = np.array(self.design.matrix.encoding.column_names, object)[self.is_absorbed]
            has_r2 = family.is_least_squares and not self.instruments and self.within_squares
            within_r2 = 1 - deviance / self.within_squares if has_r2 else None
            summary = summary.changed(
                absorbed=self.absorbed.changed(predictors=list(names), within_r2=within_r2)
            )
        if self.instruments:
            return summary.changed(instruments=self.instruments.summary())
        if family.has_likelihood and not self.is_exact:
            aic = 2 * (self.rank + family.nuisance_parameters - log_likelihood)
            summary = summary.changed(log_likelihood=log_likelihood, aic=aic)
        return self.with_r2(summary, deviance) if family.is_least_squares else summary


def fit_linear(task: Task, design: Design) -> LinearSolution:
    effects = task.model.parsed.absorbed
    levels = Levels.of(effects, design.training)
    absorbed = None
    for name in task.model.parsed.group_columns:
        column = design.training.frame[name]
        if kind_of(column) == "number" and not is_whole(column):
            raise HeldoutError(
                f'"{name}" follows a |, so each of its values would get an effect, but it is a measurement. '
                "If its values are labels, give it type: category. If it is an instrument, write y ~ x | d "
                "~ z."
            )
    if effects:
        if not design.matrix.encoding.terms:
            raise HeldoutError(
                "a model with absorbed effects needs a predictor. For the effects alone, use C()."
            )
        is_alone, is_among_zeros = levels.uninformative(
            (design.observed.y > 0) | design.family.is_least_squares
        )
        is_kept = ~(is_alone | is_among_zeros)
        if not is_kept.any():
            raise FitError("every row is alone in a level of an absorbed effect, or in a level of zeros")
        if not is_kept.all():
            design = Design.of(task, design.training.take(is_kept))
            levels = Levels.of(effects, design.training)
        absorbed = AbsorbedSummary(
            levels={groups.name: len(groups) for groups in levels.groupings},
            singletons=int(is_alone.sum()),
            rows_of_zeros=int(is_among_zeros.sum()),
            constant_within={
                name: groups.name
                for name in design.matrix.encoding.predictors
                for groups in levels.groupings
                if name in design.training.frame
                and groups.lies_within(design.training.frame[name].factorize()[0])
            },
        )
    refuse_oversized(design, MOST_CELLS)
    return LinearSolution(task, design, levels, absorbed)
