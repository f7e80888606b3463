"""The zero-inflated estimator: statsmodels' models, carried on to the optimum, and checked from a second
start."""

import contextlib
from dataclasses import replace

import numpy as np
from scipy import linalg, special

from heldout.config.usage import dot_columns
from heldout.errors import HeldoutError
from heldout.estimators.basis import ALIASED_PIVOT, independent_columns
from heldout.estimators.fitted import FittedModel, Status
from heldout.estimators.joint import (
    MOST_ROWS_FOR_STATSMODELS,
    JointFit,
    fit_jointly,
    standardised_design,
    whitening,
)
from heldout.estimators.joint_likelihood import JointLikelihood
from heldout.estimators.task import Design, Detail, Task
from heldout.estimators.with_statsmodels import quietly
from heldout.families import Family
from heldout.families.links import exp
from heldout.families.zero_inflated import ZeroInflated as Inflated
from heldout.language.values import Floats, Mask
from heldout.store.summary import Diagnostics

# A probability of an excess zero, or an alpha × the mean, that is below this in every row is 0.
VANISHED = 1e-4


def _columns_of_parts(task: Task, design: Design) -> list[Mask]:
    encoding, masks = design.matrix.encoding, []
    for wanted in task.model.parsed.terms_by_part(dot_columns(task.spec, task.model, task.kinds)):
        own = [term for term in encoding.terms if frozenset(term.nodes) in wanted]
        for term in (one for one in encoding.terms if frozenset(one.nodes) not in wanted):
            if any(
                frozenset(one.nodes) in wanted and one.categories for one in encoding.interactions_with(term)
            ):
                raise HeldoutError(
                    f"one part of the model has an interaction with {term.name}, which only the other has. "
                    "Add it to both."
                )
        masks.append(np.isin(np.arange(encoding.width), [0, *encoding.columns_of(own)]))
    return masks


class ZeroInflatedProblem:
    """The parameters are those of the count, those of the zeros, and last the logarithm of any alpha."""

    def __init__(self, task: Task, design: Design) -> None:
        self.family, self.observed = design.family, design.observed
        self.basis, self.design = standardised_design(design)
        self.parts = _columns_of_parts(task, design)

    def _independent(self, columns: Mask) -> Mask:
        triangle, kept = (
            np.asarray(np.linalg.qr(self.basis.coordinates[:, columns], mode="r")),
            columns.copy(),
        )
        kept[columns] = independent_columns(
            triangle, ALIASED_PIVOT * np.linalg.norm(triangle[1:], axis=0), self.basis.rounding[columns]
        )
        return kept

    def _likelihood(self, mapping: Floats, has_alpha: bool) -> JointLikelihood:
        def family_at(eta: Floats) -> Family:
            return replace(self.family, dispersion=float(exp(eta[0, 2]))) if has_alpha else self.family

        def log_density(eta: Floats) -> Floats:
            return family_at(eta).log_density(self.observed.linear_predictor(eta[:, :2]), self.observed)

        def derivatives(eta: Floats) -> tuple[Floats, Floats]:
            theta = self.observed.linear_predictor(eta[:, :2])
            return family_at(eta).observed_derivatives(theta, self.observed)

        designs = self.design @ mapping
        if has_alpha:
            designs = np.pad(designs, [(0, 1), (0, 0), (0, 1)])
            designs[2, :, -1] = 1.0
        return JointLikelihood(designs, np.array(self.observed.weights), log_density, derivatives)

    def _by_statsmodels(self, count: Floats, zero: Floats) -> list[Floats]:
        """Its parameters, if it finds any."""
        if len(count) > MOST_ROWS_FOR_STATSMODELS or np.ptp(self.observed.weights):
            return []
        from statsmodels.discrete.count_model import ZeroInflatedNegativeBinomialP, ZeroInflatedPoisson

        kind = ZeroInflatedNegativeBinomialP if self.family.has_dispersion else ZeroInflatedPoisson
        with quietly(), contextlib.suppress(np.linalg.LinAlgError, ValueError):
            model = kind(self.observed.y, count, zero, offset=np.array(self.observed.offset))
            found = model.fit(method="bfgs", maxiter=200, disp=False, skip_hessian=True).params
            of_zero, of_count, alpha = np.split(found, np.cumsum([zero.shape[1], count.shape[1]]))
            return [np.concatenate([of_count, of_zero, np.log(alpha)])]
        return []

    def _level(self) -> Floats:
        """Linear predictors that are the same in every row."""
        observed = self.observed
        rate = np.log((observed.y.sum() + 0.5) / np.exp(observed.offset).sum())
        return np.tile(
            [rate, special.logit(np.clip((observed.y == 0).mean() / 2, 0.01, 0.9)), -0.5], (len(observed), 1)
        )

    def _diagnostics(self, family: Family, theta: Floats, parameters: int) -> Diagnostics:
        assert isinstance(family, Inflated)
        observed = self.observed
        squares = (observed.y - family.mean(theta, observed)) ** 2 / np.maximum(
            family.variance(theta, observed), 1e-300
        )
        return Diagnostics(
            pearson_dispersion=float(observed.weights @ squares) / max(len(observed) - parameters, 1)
        )

    def solve(self, present: Mask, is_for_a_test: bool = False) -> JointFit:
        kept = [self._independent(part & present) for part in self.parts]
        whitened = [whitening(self.basis, columns) for columns in kept]
        mapping = np.stack(np.split(linalg.block_diag(*whitened), 2))
        family, likelihood = self.family, self._likelihood(mapping, self.family.has_dispersion)
        library = [] if is_for_a_test else self._by_statsmodels(*(self.design @ one for one in whitened))
        starts = [*library, likelihood.nearest(self._level()[:, : len(likelihood.designs)])]
        optimum = likelihood.maximise(starts)
        theta = self.observed.linear_predictor(likelihood.predictors(optimum.point.coefficients)[:, :2])
        if family.has_dispersion:
            alpha = float(np.exp(optimum.point.coefficients[-1]))
            if alpha * np.exp(theta[:, 0]).mean() < VANISHED:
                likelihood = self._likelihood(mapping, has_alpha=False)
                optimum = likelihood.maximise([optimum.point.coefficients[:-1]])
            else:
                family, mapping = replace(family, dispersion=alpha), np.pad(mapping, [(0, 0), (0, 0), (0, 1)])
        status = np.where(
            np.transpose(kept),
            Status.TESTED,
            np.where(np.transpose(self.parts), Status.ALIASED, Status.ABSENT),
        )
        if special.expit(theta[:, 1]).max() < VANISHED:
            status[kept[1], 1] = Status.NO_EXCESS
        estimator = "statsmodels, then Newton" if library else "Newton"
        diagnostics = self._diagnostics(family, theta, mapping.shape[2])
        return JointFit(family, likelihood, optimum, mapping, status.astype(np.int8), estimator, diagnostics)


class ZeroInflated:
    def supports(self, task: Task, design: Design) -> bool:
        return task.model.zero is not None

    def fit(self, task: Task, design: Design, detail: Detail) -> FittedModel:
        return fit_jointly(task, design, ZeroInflatedProblem(task, design), detail)
