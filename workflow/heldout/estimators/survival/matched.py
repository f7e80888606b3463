"""The conditional logit of matched sets. Its intercept drops out, and is held at 0."""

from functools import cached_property

import numpy as np
from scipy import linalg

from heldout.design.scaling import Scaling
from heldout.errors import HeldoutError
from heldout.estimators.basis import ALIASED, Basis
from heldout.estimators.solution import Evaluation
from heldout.estimators.survival.partial import PartialSolution, refuse_unsuitable
from heldout.estimators.task import Design, Task
from heldout.families.conditional import MatchedSets, case_probabilities, sets_by_shape
from heldout.language.values import Floats
from heldout.linear_algebra import r_factor


class MatchedSolution(PartialSolution):
    def __init__(self, design: Design) -> None:
        observed = design.observed
        scaling = Scaling.of(design.matrix)
        standardised = scaling.block(design.matrix, slice(None))
        self.sets = list(sets_by_shape(observed))
        if not self.sets:
            raise HeldoutError("no stratum has both a case and a control, so there is nothing to compare.")
        # Only differences within the informative sets count, so a column without any is aliased.
        within = np.zeros_like(standardised)
        for rows, _ in self.sets:
            within[rows] = standardised[rows] - standardised[rows].mean(axis=1, keepdims=True)
        within[:, np.abs(within).max(axis=0) < ALIASED] = 0.0
        within[:, 0] = 1.0
        super().__init__(
            design, Basis.of_factor(design.matrix, scaling, r_factor(within) / np.sqrt(len(within))), 1
        )
        self.column_sd = standardised.std(axis=0) * scaling.scale
        self.columns = within @ self.of_slopes
        self.finish(self.maximised(self.columns, np.zeros(self.rank)), np.zeros(1))

    @property
    def is_event(self) -> Floats:
        return self.design.observed.y

    def evaluate(self, columns: Floats, slopes: Floats) -> Evaluation:
        observed = self.design.observed
        eta = columns @ slopes + observed.offset
        loss = 0.0
        score = np.zeros(len(slopes))
        information = np.zeros((len(slopes),) * 2)
        for rows, cases in self.sets:
            sets = MatchedSets(eta[rows], cases)
            weights = observed.weights[rows[:, 0]]
            loss += weights @ (sets.log_denominators - (observed.y * eta)[rows].sum(axis=1))
            score += np.einsum("s,sj,sjp->p", weights, observed.y[rows] - sets.probabilities, columns[rows])
            information += sets.covariance(columns[rows], weights)
        return Evaluation(slopes, float(loss), score, information)

    def to_standardised(self, vectors: Floats) -> Floats:
        return np.asarray(self.of_slopes @ vectors[1:])[None]

    @cached_property
    def inverse_information(self) -> Floats:
        return np.asarray(linalg.block_diag(0.0, self.optimum.inverse_information))

    @cached_property
    def row_scores(self) -> Floats:
        """Only their total in each set is a score, so a cluster must hold whole sets."""
        observed = self.design.observed
        eta = self.columns @ self.optimum.point.parameters + observed.offset
        residuals = observed.weights * (observed.y - case_probabilities(eta, observed))
        return np.pad(residuals[:, None] * self.columns, [(0, 0), (1, 0)])


def fit_matched(task: Task, design: Design) -> MatchedSolution:
    refuse_unsuitable(design)
    if task.model.errors.kind == "hc1":
        # The rows of a set are not independent given its total, so the set is the unit.
        raise HeldoutError(
            "for robust errors in a conditional logit, use errors: {kind: cluster, column: "
            f"{design.response.strata}}}."
        )
    for key, column in [
        ("weight", task.model.weights),
        *(("cluster", name) for name in task.model.errors.columns),
    ]:
        values = design.training.frame[column].groupby(design.observed.stratum) if column else None
        if values is not None and (varies := values.transform("nunique").to_numpy() > 1).any():
            raise HeldoutError(
                f'the rows of a matched set share one {key}, but "{column}" varies within a set '
                f"({design.training.locate(varies)})."
            )
    return MatchedSolution(design)
