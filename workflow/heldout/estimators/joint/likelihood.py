"""A likelihood in several linear predictors, each with a design matrix of its own, and its optimum."""

from dataclasses import dataclass, replace

import numpy as np

from heldout.estimators.solution import Evaluation
from heldout.estimators.trust_region import Optimum, maximise
from heldout.families import Distribution, Family, Observed
from heldout.families.links import exp
from heldout.language.values import Floats


@dataclass(frozen=True)
class JointLikelihood:
    """Its loss is minus the log-likelihood, in which a weight multiplies each row's term."""

    family: Family
    observed: Observed
    designs: Floats
    """Linear predictors × rows × parameters. One more predictor than there are outputs is log dispersion."""

    def distribution(self, parameters: Floats) -> Distribution:
        predictors = np.asarray(self.designs @ parameters).T
        family = self.family
        if len(self.designs) > family.outputs:
            family = replace(family, dispersion=float(exp(predictors[0, -1])))
        return Distribution.at(family, predictors[:, : family.outputs], self.observed)

    def loss(self, parameters: Floats) -> float:
        with np.errstate(all="ignore"):
            loss = -float(self.observed.weights @ self.distribution(parameters).log_density(self.observed.y))
        return loss if np.isfinite(loss) else np.inf

    def row_derivatives(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Returns each row's weighted score and observed information, in its linear predictors."""
        fitted = self.distribution(parameters)
        weights = self.observed.weights[:, None]
        with np.errstate(all="ignore"):
            score, information = fitted.family.joint_derivatives(fitted.theta, self.observed)
        score = np.nan_to_num(score, posinf=0, neginf=0) * weights
        return score, np.nan_to_num(information, posinf=0, neginf=0) * weights[:, :, None]

    def at(self, parameters: Floats) -> Evaluation:
        row_scores, row_information = self.row_derivatives(parameters)
        score = np.zeros(len(parameters))
        information = np.zeros((len(parameters),) * 2)
        for index, design in enumerate(self.designs):
            score += row_scores[:, index] @ design
            information += design.T @ np.einsum("io,oip->ip", row_information[:, index], self.designs)
        return Evaluation(parameters, self.loss(parameters), score, (information + information.T) / 2)

    def start(self) -> Floats:
        """Returns the parameters that come closest to the family's starting values."""
        values = self.family.joint_start(self.observed)[: len(self.designs)]
        return np.asarray(
            np.linalg.lstsq(np.vstack(list(self.designs)), np.repeat(values, len(self.observed)))[0]
        )

    def maximise(self, start: Floats) -> Optimum:
        return maximise(self.at, start, float(self.observed.weights.sum()))
