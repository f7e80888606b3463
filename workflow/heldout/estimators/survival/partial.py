"""What the Cox model and the conditional logit share.

Each fits *slopes*: the coefficients of the orthonormal columns that follow the intercept and any strata. The
parameters are an intercept for each stratum of the design matrix, and then the slopes.
"""

from functools import cached_property

import numpy as np
from scipy import linalg

from heldout.errors import HeldoutError
from heldout.estimators.basis import Basis, refuse_oversized
from heldout.estimators.influence import LeftOut
from heldout.estimators.solution import Evaluation, Indices, Unpenalised
from heldout.estimators.task import Design
from heldout.estimators.trust_region import Optimum, maximise
from heldout.language.values import Floats
from heldout.store.summary import FitSummary

MOST_CELLS = 200_000_000


def refuse_unsuitable(design: Design) -> None:
    refuse_oversized(design, MOST_CELLS)
    if not design.matrix.encoding.intercept:
        raise HeldoutError("this model has no intercept to remove. Take the 0 or the - 1 out of the formula.")


class PartialSolution(Unpenalised):
    most_refits = 30
    # The search stops well before the likelihood stops rising, so such directions are rough.
    direction_error = 1e-3
    columns: Floats
    """The orthonormal columns of the slopes."""
    optimum: Optimum

    def __init__(self, design: Design, basis: Basis, intercepts: int) -> None:
        super().__init__(design, basis)
        self.family = design.family
        self.intercepts = intercepts
        self.rank = basis.rank - intercepts
        self.residual_df = len(design.training) - self.rank
        self.blocks = [slice(None)]
        self.estimator = "Newton"
        self.of_slopes = basis.to_standardised(np.eye(basis.rank, self.rank, -intercepts))
        """Takes the slopes to the standardised coefficients."""
        weights = design.observed.weights
        self.unit_of_weights = float(weights.mean()) if (weights % 1).any() else 1.0
        """Weights that are no counts have no unit, so the diagnostics take their mean for 1."""
        self.events = float(design.observed.weights @ self.is_event)

    @property
    def is_event(self) -> Floats:
        raise NotImplementedError

    def evaluate(self, columns: Floats, slopes: Floats) -> Evaluation:
        raise NotImplementedError

    @cached_property
    def row_scores(self) -> Floats:
        raise NotImplementedError

    def maximised(self, columns: Floats, start: Floats) -> Optimum:
        return maximise(lambda slopes: self.evaluate(columns, slopes), start, self.events)

    def finish(self, optimum: Optimum, intercepts: Floats) -> None:
        self.optimum = optimum
        self.parameters = np.append(intercepts, optimum.point.parameters)
        self.separated = self._as_parameters(optimum.separated)

    def _as_parameters(self, directions: Floats) -> Floats:
        return np.pad(directions, [(self.intercepts, 0), (0, 0)])

    def scores(self, rows: slice) -> Floats:
        return self.row_scores[rows]

    def left_out(self, rows: slice) -> LeftOut:
        scores = self.row_scores[rows, -self.rank :]
        distances = np.einsum("ij,ij->i", scores @ self.optimum.inverse_information, scores)
        return LeftOut(scores, distances, np.empty((len(self.parameters), 0)))

    def added_by(self, columns: Indices) -> Floats:
        return self._as_parameters(self.basis.added_by(columns, self.intercepts))

    def deviance_without(self, columns: Indices) -> float:
        constraints = self.basis.added_by(columns, self.intercepts)
        if not constraints.size:
            return 0.0
        within = linalg.null_space(constraints.T)
        smaller = self.maximised(self.columns @ within, within.T @ self.optimum.point.parameters)
        return 2 * (smaller.point.loss - self.optimum.point.loss)

    def predictive_covariance(self) -> None:
        return None

    def with_goodness_of_fit(self, summary: FitSummary) -> FitSummary:
        loss = self.optimum.point.loss
        if self.rank:
            # Cook's distance is per parameter, and the intercepts are none of the fit's.
            distances = (
                self.left_out(slice(None)).distances * len(self.parameters) / self.rank / self.unit_of_weights
            )
            summary = summary.changed(diagnostics=self.influence(distances))
        return summary.changed(log_likelihood=-loss, aic=2 * (self.rank + loss))
