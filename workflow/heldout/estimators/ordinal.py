"""The ordinal estimator: statsmodels' OrderedModel, carried on to the optimum."""

from dataclasses import replace

import numpy as np
from scipy import linalg, special

from heldout.estimators.fitted import FittedModel, Status
from heldout.estimators.joint import (
    MOST_CELLS,
    MOST_ROWS_FOR_STATSMODELS,
    JointFit,
    fit_jointly,
    standardised_design,
    whitening,
)
from heldout.estimators.joint_likelihood import JointLikelihood
from heldout.estimators.task import Design, Detail, Task
from heldout.estimators.with_statsmodels import quietly
from heldout.language.values import Floats, Mask
from heldout.store.summary import Diagnostics, ScoreTest


class OrdinalProblem:
    """The parameters are an intercept for each output, and then the slopes that all share."""

    def __init__(self, design: Design, detail: Detail) -> None:
        self.family, self.observed, self.detail = design.family, design.observed, detail
        self.basis, self.design = standardised_design(design)

    def _by_statsmodels(self, columns: Floats) -> Floats | None:
        if not columns.shape[1] or len(columns) > MOST_ROWS_FOR_STATSMODELS or np.ptp(self.observed.weights):
            return None
        from statsmodels.miscmodels.ordinal_model import OrderedModel

        with quietly():
            model = OrderedModel(self.observed.y, columns, distr="logit", hasconst=False)
            found = model.fit(method="bfgs", disp=False, skip_hessian=True).params
        return np.append(-model.transform_threshold_params(found)[1:-1], found[: columns.shape[1]])

    def _without_slopes(self, count: int) -> Floats:
        totals = np.bincount(self.observed.y.astype(int), self.observed.weights)
        return np.append(-special.logit(totals.cumsum()[:-1] / totals.sum()), np.zeros(count))

    def _unequal_odds(
        self, likelihood: JointLikelihood, columns: Floats, parameters: Floats
    ) -> ScoreTest | None:
        """The score test of giving each output slopes of its own."""
        outputs, own = self.family.outputs, np.column_stack([np.ones(len(columns)), columns])
        if not columns.shape[1] or own.size * outputs**2 > MOST_CELLS:
            return None
        designs = np.stack([np.kron(unit, own) for unit in np.eye(outputs)])
        free = np.column_stack([parameters[:outputs], np.tile(parameters[outputs:], (outputs, 1))])
        point = replace(likelihood, designs=designs).at(free.ravel())
        inverse, rank = linalg.pinvh(point.information, rtol=1e-9, return_rank=True)
        statistic, df = float(point.score @ inverse @ point.score), int(rank) - len(parameters)
        return (
            ScoreTest(statistic=statistic, df=df, p_value=float(special.chdtrc(df, statistic)))
            if df > 0
            else None
        )

    def solve(self, present: Mask, is_for_a_test: bool = False) -> JointFit:
        outputs, slopes = self.family.outputs, whitening(self.basis, present & self.basis.kept)[:, 1:]
        mapping = np.stack(
            [np.hstack([np.outer(np.eye(1, len(slopes)), unit), slopes]) for unit in np.eye(outputs)]
        )
        likelihood = JointLikelihood(
            designs=self.design @ mapping,
            weights=np.array(self.observed.weights),
            log_density=lambda eta: self.family.log_density(eta, self.observed),
            derivatives=lambda eta: self.family.observed_derivatives(eta, self.observed),
        )
        columns = self.design @ slopes
        library = None if is_for_a_test else self._by_statsmodels(columns)
        is_usable = library is not None and np.isfinite(likelihood.loss(library))
        optimum = likelihood.maximise(
            [library if library is not None and is_usable else self._without_slopes(columns.shape[1])]
        )
        is_tested = not is_for_a_test and self.detail == Detail.EVERYTHING and not optimum.separated.size
        test = self._unequal_odds(likelihood, columns, optimum.point.coefficients) if is_tested else None
        status = np.tile(
            np.where(self.basis.kept, Status.TESTED, Status.ALIASED).astype(np.int8)[:, None], outputs
        )
        estimator = "statsmodels, then Newton" if is_usable else "Newton"
        return JointFit(
            self.family, likelihood, optimum, mapping, status, estimator, Diagnostics(unequal_odds=test)
        )


class Ordinal:
    def supports(self, task: Task, design: Design) -> bool:
        return design.family.is_ordered

    def fit(self, task: Task, design: Design, detail: Detail) -> FittedModel:
        return fit_jointly(task, design, OrdinalProblem(design, detail), detail)
