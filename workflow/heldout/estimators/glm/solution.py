"""The optimum of a GLM."""

import contextlib
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import null_space

from heldout.blocks import row_blocks, sum_blocks
from heldout.design.matrix import DesignRows
from heldout.errors import FitError
from heldout.estimators.glm.columns import Columns
from heldout.estimators.glm.dispersion import log_likelihood_and_deviance, pearson_dispersion
from heldout.estimators.glm.influence import FittedRows, largest_distances
from heldout.estimators.glm.likelihood import Likelihood, by_output
from heldout.estimators.glm.newton import minimise
from heldout.estimators.glm.with_statsmodels import STATSMODELS, Optimum, quietly, written_call
from heldout.estimators.influence import LeftOut
from heldout.estimators.solution import Indices, Unpenalised
from heldout.estimators.task import Design
from heldout.families import Distribution
from heldout.language.values import Floats
from heldout.linear_algebra import complement, congruent, for_each_output, inverse
from heldout.store.summary import Diagnostics, FitSummary

AGREEMENT = 1e-7


class GlmSolution(Unpenalised):
    def __init__(
        self,
        design: Design,
        columns: Columns,
        likelihood: Likelihood,
        optimum: Optimum,
        separated: Floats | None = None,
    ) -> None:
        super().__init__(design, columns.basis)
        self.columns = columns
        self.likelihood = likelihood
        self.optimum = optimum
        self.family = likelihood.family
        self.estimator = optimum.estimator
        self.parameters = optimum.point.parameters
        self.separated = np.empty((likelihood.size, 0)) if separated is None else separated
        self.blocks = columns.blocks
        self.rank = columns.basis.rank
        self.residual_df = len(likelihood.observed) * self.family.outputs - likelihood.size
        self.is_exact = (
            self.family.has_dispersion and self.family.has_free_dispersion and not self.family.dispersion
        )
        self.statsmodels_call = written_call(self.family, design.response)
        # Deviances under two variance functions cannot be compared, though likelihoods can.
        self.compares_deviances = (
            self.family.variance_parameter is None or not self.family.has_free_dispersion
        )

    def to_standardised(self, vectors: Floats) -> Floats:
        return np.stack(
            [self.columns.to_standardised(part) for part in np.split(vectors, self.family.outputs)]
        )

    @cached_property
    def fitted(self) -> Distribution:
        return self.likelihood.distribution(self.parameters)

    @cached_property
    def _finite_directions(self) -> Floats:
        return np.asarray(null_space(self.separated.T))

    @cached_property
    def finite_information(self) -> Floats:
        """The information within the directions that have a finite estimate."""
        information = self.optimum.point.information
        return congruent(information, self._finite_directions) if self.separated.size else information

    @cached_property
    def inverse_information(self) -> Floats:
        inverted = inverse(self.finite_information)
        return congruent(inverted, self._finite_directions.T) if self.separated.size else inverted

    @cached_property
    def dispersion(self) -> float:
        if self.is_exact:
            return 0.0
        is_estimated = self.family.has_free_dispersion or not self.family.has_likelihood
        return pearson_dispersion(self.fitted, self.residual_df) if is_estimated else 1.0

    @cached_property
    def classical_covariance(self) -> Floats:
        """It is statsmodels' own, unless clipped probabilities or a guess at the rank have spoilt that."""
        ours = self.inverse_information * self.dispersion
        if self.optimum.statsmodels_result is not None:
            # It raises ValueError where it could not invert the information.
            with quietly(), contextlib.suppress(ValueError):
                theirs = np.asarray(self.optimum.statsmodels_result.cov_params())
                errors = np.sqrt(np.diag(ours))
                if (np.abs(theirs - ours) <= AGREEMENT * np.outer(errors, errors)).all():
                    self.covariance_by = STATSMODELS
                    return theirs
        return ours

    def _fitted_rows(self, rows: slice) -> FittedRows:
        z = self.columns.z(rows)
        observed = self.likelihood.observed[rows]
        fitted = Distribution.at(self.family, z @ self.likelihood.in_columns(self.parameters), observed)
        weights = observed.weights
        return FittedRows(z, fitted.score() * weights[:, None], fitted.information().weighted(weights))

    def scores(self, rows: slice) -> DesignRows:
        fitted = self._fitted_rows(rows)
        return by_output(fitted.z, fitted.score)

    def left_out(self, rows: slice) -> LeftOut:
        return self._fitted_rows(rows).left_out(self.inverse_information)

    def added_by(self, columns: Indices) -> Any:
        return for_each_output(self.columns.added_by(columns), self.family.outputs)

    def deviance_without(self, columns: Indices) -> float:
        added = self.columns.added_by(columns)
        if not added.shape[1]:
            return 0.0
        remaining = complement(added)
        reduced = self.likelihood.within(remaining)
        loss = self.optimum.point.loss
        # The optimum of the quadratic approximation is a good start, unless separation has made it huge.
        if not self.separated.size:
            with contextlib.suppress(FitError, np.linalg.LinAlgError):
                directions = for_each_output(remaining, self.family.outputs)
                information = self.optimum.point.information
                target = directions.T @ (information @ self.parameters)
                start = np.linalg.solve(congruent(information, directions), target)
                return 2 * (minimise(reduced, start, tested_against=loss).loss - loss)
        return 2 * (minimise(reduced, np.zeros(reduced.size)).loss - loss)

    def _zeros(self, rows: slice) -> tuple[float, float]:
        """Returns the number of zeros among these rows, and the number that the fit expects."""
        part = self.fitted[rows]
        weights = part.observed.weights
        return float(weights @ (part.observed.y == 0)), float(weights @ part.cdf(np.zeros(len(weights))))

    def diagnostics(self) -> Diagnostics:
        family = self.family
        observed = self.design.observed
        blocks = row_blocks(len(observed), self.design.matrix.width * family.outputs)
        diagnostics = self.influence(largest_distances(self._fitted_rows, blocks, self.inverse_information))
        if not family.is_discrete or not family.has_likelihood or family.classes:
            return diagnostics
        dispersion = pearson_dispersion(self.fitted, self.residual_df)
        zeros, expected_zeros = sum_blocks(self._zeros, row_blocks(len(observed)))
        return diagnostics.changed(pearson_dispersion=dispersion, zeros=zeros, expected_zeros=expected_zeros)

    def with_goodness_of_fit(self, summary: FitSummary) -> FitSummary:
        log_likelihood, deviance = log_likelihood_and_deviance(self.fitted)
        diagnostics = Diagnostics() if self.is_exact else self.diagnostics()
        diagnostics = diagnostics.changed(condition_number=self.basis.unscaled_condition_number())
        summary = summary.changed(deviance=deviance, diagnostics=diagnostics)
        if self.family.has_likelihood and not self.is_exact:
            aic = 2 * (self.likelihood.size + self.family.nuisance_parameters - log_likelihood)
            summary = summary.changed(log_likelihood=log_likelihood, aic=aic)
        return self.with_r2(summary, deviance) if self.family.is_least_squares else summary
