"""Mixed GLMs, fitted by maximum likelihood with Laplace's approximation, as glmmTMB fits them.

The GLM without random effects comes first, to find the aliased columns and any separation. The parameters
are those of that GLM, and then the logarithm of a factor on the variance of the random effects.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import block_diag, null_space

from heldout.design.matrix import dense
from heldout.errors import FitError
from heldout.estimators.glm.dispersion import pearson_dispersion
from heldout.estimators.glm.estimator import by_newton, maximise
from heldout.estimators.mixed.design import RandomDesign
from heldout.estimators.mixed.effects import GroupEffects, onto_boundary
from heldout.estimators.mixed.identification import require_identified
from heldout.estimators.mixed.laplace import Laplace
from heldout.estimators.mixed.precision import refuse_oversized_groups
from heldout.estimators.solution import Indices, Statuses, Unpenalised
from heldout.estimators.task import Design
from heldout.families import Distribution
from heldout.families.mixed import MIXED
from heldout.fitted.status import Status
from heldout.language.random_effects import RandomTerms
from heldout.language.values import Floats
from heldout.store.summary import Diagnostics, FitSummary

# In rough standard errors: curvature below this is that of a variance on the boundary.
FLAT = 1e-5
# The variance of the logistic distribution, which a binomial's latent response has within a group.
LOGISTIC_VARIANCE = np.pi**2 / 3
# A dispersion counts if it lowers the loss when it adds this share to the variance of the largest count.
SLIGHT = 1e-3
# A standard deviation this large on the scale of the link has no finite estimate.
HUGE_SD = 15


class GeneralisedMixedSolution(Unpenalised):
    most_refits = 0

    def __init__(self, design: Design, terms: RandomTerms) -> None:
        observed = design.observed
        # A count, unlike a single trial, can show a variance of its own, unless its family has one.
        has_residual = design.family.has_dispersion or bool(np.all(design.family.bounds(observed)[1] == 1))
        random = RandomDesign(terms, design.training, most_effects=len(observed) - has_residual)
        refuse_oversized_groups(random)
        self.plain = maximise(by_newton, design, blockwise=False)
        super().__init__(design, self.plain.basis)
        z = self.plain.columns.z(slice(None))
        require_identified(random, z, np.ones((len(z), 1)), has_residual)

        # Along separated directions the estimates stay where the GLM's search stopped.
        self.finite = null_space(self.plain.separated.T) if self.plain.separated.size else np.eye(z.shape[1])
        start = self.finite.T @ self.plain.parameters
        separated_part = self.plain.parameters - self.finite @ start
        held = replace(observed, offset=observed.offset + z @ separated_part)
        self.laplace = Laplace(design.family, held, z @ self.finite, random)
        self.optimum = self._minimum(np.append(start, random.start))
        self.theta = self.optimum[self.laplace.theta]
        if random.mean_variance(self.theta) > HUGE_SD**2:
            raise FitError(
                f"the variance of {terms.written} has no finite estimate, since the response hardly varies "
                "within the groups. Use one row for each group, or clustered errors without the random term"
            )
        self.mode = self.laplace.mode(self.optimum)

        self.family = MIXED[design.family.name](
            design.family.link, self.mode.family.dispersion, design.family.classes
        )
        self.estimator = "Laplace by BFGS"
        self.parameters = np.append(separated_part + self.finite @ self.optimum[: len(start)], 0.0)
        self.separated = np.pad(self.plain.separated, [(0, 1), (0, 0)])
        self.rank = self.plain.rank
        self.residual_df = self.plain.residual_df
        self.constant = z.mean(axis=0)[:, None]
        """The parameters of a linear predictor of 1, even where no column is an intercept."""
        weighted = random.as_sparse(random.columns * np.sqrt(self.mode.information)[:, None])
        effects = random.whole_factor(self.theta) @ self.mode.u
        self.groups = GroupEffects(random, self.theta, effects, weighted.T @ weighted)
        self.components = self.groups.components()

    def _minimum(self, start: Floats) -> Floats:
        """A dispersion is searched for only if it helps, since the logarithm of 0 is never reached."""
        laplace = self.laplace
        optimum = laplace.minimum(start)
        if laplace.family.has_dispersion:
            mode = laplace.mode(optimum)
            slight = np.append(optimum, np.log(SLIGHT) - mode.eta.max())
            if laplace.loss(laplace.mode(slight)) < laplace.loss(mode):
                optimum = laplace.minimum(np.append(optimum, np.log(0.1) - max(mode.eta.mean(), 0) / 2))

        def with_theta(theta: Floats) -> Floats:
            return np.concatenate([optimum[: laplace.theta.start], theta, optimum[laplace.theta.stop :]])

        return with_theta(
            onto_boundary(
                lambda theta: 2 * laplace.loss(laplace.mode(with_theta(theta))), optimum[laplace.theta]
            )
        )

    def to_standardised(self, vectors: Floats) -> Floats:
        parts = (vectors[:-1], self.constant * vectors[-1])
        return np.stack([self.plain.columns.to_standardised(part) for part in parts])

    def column_status(self) -> Statuses:
        status = super().column_status()
        status[:, 1] = Status.ABSENT
        return status

    @cached_property
    def inverse_information(self) -> Floats:
        """It comes from the Hessian of all the parameters, so it allows for the estimated variances."""
        units = self.laplace.rough_errors(self.optimum)
        curvatures, directions = np.linalg.eigh(self.laplace.hessian(self.optimum, units))
        if curvatures[0] < -100 * FLAT:
            raise FitError("the variance components did not reach their optimum")
        cholesky = units @ directions[:, curvatures > FLAT] / np.sqrt(curvatures[curvatures > FLAT])
        of_log_variance = 2 * self.theta / (self.laplace.random.mean_variance(self.theta) or 1)
        cholesky = block_diag(self.finite, of_log_variance) @ cholesky[: self.laplace.theta.stop]
        return np.asarray(cholesky @ cholesky.T)

    def added_by(self, columns: Indices) -> Any:
        return np.pad(dense(self.plain.added_by(columns)), [(0, 1), (0, 0)])

    def _diagnostics(self) -> Diagnostics:
        """Pearson's dispersion is given the predicted effects, which use up their leverages' sum."""
        mode = self.mode
        if mode.family.classes:
            return Diagnostics()
        variances = np.einsum("ij,ijk,ik->i", mode.entries, mode.precision.row_covariances(), mode.entries)
        df = max(round(self.residual_df - float(mode.information @ variances)), 1)
        fitted = Distribution(mode.family, mode.eta, self.design.observed)
        return Diagnostics(pearson_dispersion=pearson_dispersion(fitted, df))

    def with_goodness_of_fit(self, summary: FitSummary) -> FitSummary:
        loss = self.laplace.loss(self.mode)
        is_logistic = self.family.link.effect == "odds ratio"
        return summary.changed(
            log_likelihood=-loss,
            aic=2 * (self.rank + len(self.theta) + self.family.nuisance_parameters + loss),
            random=self.groups.summary(LOGISTIC_VARIANCE if is_logistic else None),
            diagnostics=self._diagnostics(),
        )
