"""FittedModel, which is what every estimator ends in."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from heldout.blocks import map_blocks
from heldout.design.encoding import EncodedTerm, Encoding
from heldout.design.matrix import DesignMatrix
from heldout.design.scaling import Scaling
from heldout.families import Distribution, Family, Observed
from heldout.families.response import Response, observe
from heldout.fitted.combinations import Aliasing, Combinations
from heldout.fitted.component import Component, Notes
from heldout.fitted.covariance import Covariance, PredictiveCovariance
from heldout.fitted.status import NO_ESTIMATE, NOTES, WITHOUT_COLUMN, Status, Unavailable
from heldout.fitted.wald import Test
from heldout.language.values import Floats, Mask
from heldout.store.summary import FitSummary
from heldout.store.tables import Table

# The intercept drops out of a function whose numerical gradient gives it less than this share.
CANCELLED = 1e-5


@dataclass(frozen=True)
class Coefficients:
    """They are in the user's units, with a row for each column of the design and a column for each output.

    A penalised fit of classes has a column for every class, and those sum to 0.
    """

    values: Floats
    """What predictions use. An aliased coefficient is 0, and a separated one is where the search stopped."""
    std_errors: Floats
    status: NDArray[np.int8]
    column_sd: Floats

    @property
    def estimates(self) -> Floats:
        return np.where(np.isin(self.status, NO_ESTIMATE), np.nan, self.values)

    @property
    def aliased(self) -> Mask:
        """Which columns of the design matrix are aliased."""
        return np.isin(self.status[:, 0], (*WITHOUT_COLUMN, Status.HELD_AT_ZERO))


@dataclass(frozen=True)
class Estimates:
    """Estimates of linear combinations, with a row for each and a column for each output."""

    values: Floats
    cholesky: Floats
    """For each combination, a Cholesky factor of the covariance of its outputs. It is NaN unless TESTED."""
    status: NDArray[np.int8]
    df: Floats

    @property
    def std_errors(self) -> Floats:
        return np.asarray(np.linalg.norm(self.cholesky, axis=2))


@dataclass(frozen=True)
class FittedModel:
    response: Response
    encoding: Encoding
    family: Family
    coefficients: Coefficients
    summary: FitSummary
    scaling: Scaling
    standardised: Floats
    """The coefficients of the centred and scaled columns, with a column for each output."""
    aliasing: Aliasing | None
    covariance: Covariance | Unavailable
    predictive_covariance: PredictiveCovariance | None
    term_tests: dict[int, Test | Unavailable]
    """They are keyed by each term's position in the formula."""
    compares_deviances: bool
    """Whether a smaller model is tested against this one by their deviances, rather than by a Wald test."""
    statsmodels_call: str | None
    """The call that gives these coefficients in refit.py, with {X} for the design matrix."""
    components: tuple[Component, ...]

    def conditions(self, rows: Table, observed: Observed | None = None) -> Observed:
        """Returns all that the distribution of a row depends on, besides its predictors."""
        conditions = self.response.conditions(rows) if observed is None else observed
        for component in self.components:
            conditions = component.for_rows(conditions, rows, self.family)
        return conditions

    def in_the_population(self, conditions: Observed, rows: Table | None = None) -> Observed:
        """Returns the same for rows that stand for the population, as those of a new group do."""
        for component in self.components:
            conditions = component.for_population(conditions, rows, self.family)
        return conditions

    def unknown_levels(self, rows: Table) -> Notes:
        """Says of each row why a component cannot predict it, or gives it an empty note."""
        notes = (component.unknown_levels(rows) for component in self.components)
        return sum(notes, np.full(len(rows), "", object))

    def fitted_rows(self, training: Table) -> Table:
        """Returns the training rows without those that this model left out."""
        return training.take(self.unknown_levels(training) == "") if self.summary.absorbed else training

    @property
    def is_intercept_absorbed(self) -> bool:
        """If so, only what does not depend on the intercept has a standard error."""
        return self.encoding.intercept and self.coefficients.status[0, 0] == Status.ABSENT

    def linear_predictor(self, rows: Combinations, coefficients: Floats | None = None) -> Floats:
        """Returns a column for each output, without the offset. A row that is not estimable is NaN."""
        standardised = self.standardised
        if coefficients is not None:
            standardised = self.scaling.from_user(against_first_class(coefficients, self.family))
        rows = rows.standardised(self.scaling)
        product = rows @ standardised
        is_known = np.asarray(np.isfinite(product).all(axis=1))
        # A column that the effects absorb is aliased with them, and not with other columns.
        if self.aliasing and not self.is_intercept_absorbed:
            is_known &= self.aliasing.is_estimable(rows)
        return np.where(is_known[:, None], product, np.nan)

    def _product(self, matrix: DesignMatrix, coefficients: Floats | None = None) -> Floats:
        def of_block(block: slice) -> Floats:
            with np.errstate(over="ignore", invalid="ignore"):
                return self.linear_predictor(Combinations(matrix.lean_block(block)), coefficients)

        product = np.vstack([np.empty((0, self.family.outputs)), *map_blocks(of_block, matrix.lean_blocks)])
        product[~matrix.known] = np.nan
        return product

    def predict(self, rows: Table, coefficients: Floats | None = None) -> Distribution:
        """Predicts at the estimates, or at other `coefficients`. A row without a valid value gets NaN."""
        product = self._product(DesignMatrix.of(self.encoding, rows, strict=False), coefficients)
        return Distribution.at(self.family, product, self.conditions(rows))

    def predict_observed(self, rows: Table, matrix: DesignMatrix) -> Distribution:
        """Predicts rows whose response is known. A conditional model is told each stratum's total of it."""
        observed = self.conditions(rows, observe(self.response, self.family, rows))
        if not self.family.is_conditional:
            return Distribution.at(self.family, self._product(matrix), observed)
        # What is aliased is the same throughout a stratum, and so drops out.
        theta = observed.linear_predictor(replace(self, aliasing=None)._product(matrix))
        return Distribution(self.family, self.family.given_strata(theta, observed), observed)

    def location_errors(self, rows: Combinations, predicted: Distribution) -> Floats:
        """Returns the standard error of each row's mean on the natural scale, for its prediction interval."""
        of_offset = predicted.observed.offset_variance
        variance = np.zeros(len(predicted.eta)) if of_offset is None else of_offset
        if self.predictive_covariance is None:
            return np.sqrt(variance)
        rows = rows.standardised(self.scaling)
        slopes = predicted.location_slopes()
        first, *others = self.predictive_covariance.cholesky
        cholesky = rows @ first
        cholesky *= slopes[:, :1]
        for output, factor in enumerate(others, start=1):
            cholesky += (rows @ factor) * slopes[:, [output]]
        return np.asarray(np.sqrt(variance + np.einsum("ij,ij->i", cholesky, cholesky)))

    def degrees_of_freedom(self, cholesky: Floats) -> Floats:
        """Returns those of the estimates that have these rows of a Cholesky factor."""
        if isinstance(self.covariance, Unavailable):
            return np.full(len(cholesky), np.inf)
        return self.covariance.degrees_of_freedom(cholesky)

    def delta_method(self, gradients: Floats) -> Floats | Unavailable:
        """Returns a Cholesky factor of the covariance of some functions of the coefficients.

        `gradients` has the shape functions × outputs × columns. A function without a variance gets NaN.
        """
        covariance = self.covariance
        if isinstance(covariance, Unavailable):
            return covariance
        functions, outputs, width = gradients.shape
        standardised = self.scaling.apply(gradients.reshape(-1, width)).reshape(gradients.shape)
        cholesky = standardised.reshape(functions, outputs * width) @ np.concatenate(covariance.cholesky)
        for output, directions in enumerate(covariance.undefined) if covariance.undefined.size else ():
            cholesky[Combinations(standardised[:, output]).moves_along(directions)] = np.nan
        if self.is_intercept_absorbed:
            of_intercept = np.abs(standardised[:, :, 0])
            cholesky[(of_intercept > CANCELLED * np.linalg.norm(standardised, axis=2)).any(axis=1)] = np.nan
        return np.asarray(cholesky)

    def contrast(self, weights: Combinations) -> Estimates | Unavailable:
        """Estimates the same combinations of each output's coefficients."""
        covariance = self.covariance
        if isinstance(covariance, Unavailable):
            return covariance
        values = self.linear_predictor(weights)
        rows = weights.standardised(self.scaling)
        status = np.full(len(values), Status.TESTED, np.int8)
        for directions in covariance.undefined if covariance.undefined.size else ():
            status[rows.moves_along(directions)] = Status.NO_HC3
        for directions in covariance.separated if covariance.separated.size else ():
            status[rows.moves_along(directions)] = Status.SEPARATED
        status[np.isnan(values).any(axis=1)] = Status.ALIASED
        cholesky = np.stack([rows @ factor for factor in covariance.cholesky], axis=1)
        cholesky[(status != Status.TESTED) | self.is_intercept_absorbed] = np.nan
        values[status == Status.SEPARATED] = np.nan
        return Estimates(values, cholesky, status, covariance.degrees_of_freedom(cholesky[:, 0]))

    def test_term(self, term: EncodedTerm) -> Test | Unavailable:
        if term.position in self.term_tests:
            return self.term_tests[term.position]
        return (
            self.covariance
            if isinstance(self.covariance, Unavailable)
            else Unavailable(NOTES[Status.NOT_ASKED])
        )


def against_first_class(coefficients: Floats, family: Family) -> Floats:
    """Returns a column for each output, from coefficients that may have one for every class."""
    if coefficients.shape[1] > family.outputs:
        return coefficients[:, 1:] - coefficients[:, :1]
    return coefficients
