"""What an estimator hands over. builder.py makes a FittedModel of it.

An estimator works in *parameters* of its own choosing, usually the coefficients of orthonormal columns.
`to_standardised` takes them to the coefficients of the standardised design matrix. A model's *outputs* are
its linear predictors: most have one, and a model of three classes has two.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heldout.design.matrix import DesignRows
from heldout.design.scaling import Scaling
from heldout.estimators.basis import Basis
from heldout.estimators.influence import LeftOut
from heldout.estimators.task import Design
from heldout.families import Family
from heldout.fitted.combinations import BEYOND_ROUNDING, Aliasing, Combinations
from heldout.fitted.component import Component
from heldout.fitted.covariance import Covariance, PredictiveCovariance
from heldout.fitted.status import Status
from heldout.language.values import Floats, Mask
from heldout.linear_algebra import pivoted_cholesky
from heldout.prepare.splitting import Codes
from heldout.store.summary import Diagnostics, FitSummary

Indices = NDArray[np.intp]
Statuses = NDArray[np.int8]
THIS_PACKAGE = "heldout"


@dataclass(frozen=True)
class Evaluation:
    """A loss at some parameters, with the score (minus its gradient) and the information (its Hessian)."""

    parameters: Floats
    loss: float
    score: Floats
    information: Floats

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.loss) and np.isfinite(self.information).all())


class Solution:
    """The estimates. That is all that a penalised fit has."""

    design: Design
    family: Family
    """The family with its fitted dispersion."""
    estimator: str
    """What made the estimates, as summary.json names it."""
    parameters: Floats
    scaling: Scaling
    column_sd: Floats
    aliasing: Aliasing | None = None
    is_exact = False
    """Whether every residual is 0."""
    components: tuple[Component, ...] = ()
    statsmodels_call: str | None = None
    """See FittedModel, as for `compares_deviances` below."""

    def to_standardised(self, vectors: Floats) -> Floats:
        """Takes vectors of parameters, in columns, to an array of outputs × design columns × vectors."""
        raise NotImplementedError

    def status(self) -> Statuses:
        """Returns TESTED for each coefficient that may get a standard error, and the reason for any other."""
        raise NotImplementedError

    def predictive_covariance(self) -> PredictiveCovariance | None:
        raise NotImplementedError

    def summary(self) -> FitSummary:
        return FitSummary(
            n=len(self.design.training),
            estimator=self.estimator,
            exact_fit=self.is_exact,
            dispersion=self.family.dispersion,
        )

    def with_goodness_of_fit(self, summary: FitSummary) -> FitSummary:
        """Adds the likelihood and the diagnostics, which only a reported fit needs."""
        raise NotImplementedError


class Unpenalised(Solution):
    """Estimates with their information and the rows' scores, from which errors and tests follow."""

    basis: Basis
    rank: int
    """The rank that is reported, and the k in the factor (n − 1) / (n − k) of clustered errors."""
    residual_df: int
    separated: Floats
    """The directions of the parameters, in columns, along which the likelihood rises for ever."""
    blocks: list[slice]
    """The training rows, in blocks small enough for their scores to be held."""
    covariance_by = THIS_PACKAGE
    """What made the classical covariance."""
    compares_deviances = True
    most_refits = 200
    """A likelihood ratio takes a fit for each term. With more terms than this, the tests are Wald's."""
    direction_error = BEYOND_ROUNDING
    """The relative precision of `separated`."""

    def __init__(self, design: Design, basis: Basis) -> None:
        self.design = design
        self.basis = basis
        self.scaling = basis.scaling
        self.aliasing = basis.aliasing
        # These are rows of R / √n, and without the intercept's row its columns are centred.
        deviations = basis.coordinates[int(design.matrix.encoding.intercept) :]
        self.column_sd = np.linalg.norm(deviations, axis=0) * basis.scaling.scale

    @cached_property
    def inverse_information(self) -> Floats:
        """It is taken at a dispersion of 1, and is 0 along the separated directions."""
        raise NotImplementedError

    @cached_property
    def dispersion(self) -> float:
        """What the inverse information is multiplied by."""
        return 1.0

    @cached_property
    def classical_covariance(self) -> Floats:
        return self.inverse_information * self.dispersion

    def scores(self, rows: slice) -> DesignRows:
        """Returns each row's weighted score, with a column for each parameter."""
        raise NotImplementedError

    def left_out(self, rows: slice) -> LeftOut:
        """Returns what HC3 and Cook's distance need of each row."""
        raise NotImplementedError

    def added_by(self, columns: Indices) -> Any:
        """Returns the parameters' directions that only these columns give: orthonormal, dense or sparse."""
        raise NotImplementedError

    def deviance_without(self, columns: Indices) -> float:
        """Returns how much the deviance rises without these columns. It may raise FitError."""
        raise NotImplementedError

    def nested_effects(self, clusters: list[Codes]) -> int:
        """Returns how much of `rank` the correction of these clustered errors does not count."""
        return 0

    def covariance_variation(self, cholesky: Floats) -> Floats | None:
        """Returns the derivatives of the covariance for Satterthwaite's method, if the model needs it."""
        return None

    def denominator_df(self, covariance: Covariance, term: Indices, interactions: Indices) -> float:
        """Returns the denominator's degrees of freedom, from the columns of a term and its interactions."""
        return covariance.df

    @property
    def dispersion_df(self) -> float:
        return float(self.residual_df) if self.family.has_free_dispersion else np.inf

    def standardised_directions(self, directions: Floats) -> Floats:
        """As `to_standardised`, with 0 for each coefficient that a unit direction moves only by rounding."""
        moves = self.to_standardised(directions)
        if moves.size:
            reach = np.linalg.norm(self.to_standardised(np.eye(len(self.parameters))), axis=2)
            moves[np.linalg.norm(moves, axis=2) <= self.direction_error * reach] = 0.0
        return moves

    def moved_coefficients(self, directions: Floats) -> Mask:
        """Returns which of the user's coefficients change along some standardised directions."""
        moved = np.asarray(directions.any(axis=2)).T
        # The user's intercept is the standardised one, less the centres times the slopes.
        intercept = Combinations(np.eye(1, len(moved))).standardised(self.scaling)
        moved[0] = [intercept.moves_along(of_output)[0] for of_output in directions]
        return np.asarray(moved)

    def column_status(self) -> Statuses:
        """Returns `status` as it would be without separation."""
        status = np.where(self.basis.kept, Status.TESTED, Status.ALIASED).astype(np.int8)
        return np.tile(status[:, None], self.family.outputs)

    @cached_property
    def separated_coefficients(self) -> Floats:
        """The separated directions as standardised coefficients, without the aliased and absent ones."""
        directions = self.standardised_directions(self.separated)
        directions[self.column_status().T != Status.TESTED] = 0.0
        return directions[:, :, directions.any(axis=(0, 1))]

    def status(self) -> Statuses:
        status = self.column_status()
        is_constant = self.column_sd <= 1e-12 * np.abs(self.scaling.centre)
        status[(status == Status.ALIASED) & is_constant[:, None]] = Status.CONSTANT
        status[(status == Status.TESTED) & self.moved_coefficients(self.separated_coefficients)] = (
            Status.SEPARATED
        )
        return status

    def influence(self, distances: Floats) -> Diagnostics:
        """Returns the largest Cook's distance and its row, from the `distances` of `left_out`."""
        return Diagnostics(
            largest_cooks_distance=distances.max() / (len(self.parameters) * self.dispersion),
            most_influential=self.design.training.locate(np.arange(len(distances)) == distances.argmax()),
            most_influential_row=int(self.design.training.row[distances.argmax()]),
        )

    def with_r2(self, summary: FitSummary, deviance: float) -> FitSummary:
        observed = self.design.observed
        intercept = self.design.matrix.encoding.intercept
        target = self.family.linked_response(observed) - observed.offset
        centre = np.average(target, weights=observed.weights) if intercept else 0.0
        unexplained = float(deviance / (observed.weights @ (target - centre) ** 2))
        adjusted = (
            1 - unexplained * (len(observed) - intercept) / self.residual_df if self.residual_df else None
        )
        return summary.changed(r2=1 - unexplained, adjusted_r2=adjusted)

    def predictive_covariance(self) -> PredictiveCovariance | None:
        """As in R's predict, it is the classical one. Without one, the intervals hold the noise alone."""
        if self.is_exact:
            return None
        covariance = self.classical_covariance
        cholesky = pivoted_cholesky(covariance) if np.isfinite(covariance).all() else covariance[:, :0]
        return PredictiveCovariance(self.to_standardised(cholesky), self.dispersion_df)

    def summary(self) -> FitSummary:
        is_separated = bool(self.separated_coefficients.size)
        return (
            super().summary().changed(separation=is_separated, rank=self.rank, df_residual=self.residual_df)
        )
