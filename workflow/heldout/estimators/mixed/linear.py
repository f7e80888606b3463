"""Linear mixed models, fitted by restricted maximum likelihood (REML).

The model is normal on the family's natural scale, which for lognormal is that of log y. Least squares comes
first, to find the aliased columns. REML then fits the least-squares residuals, divided by their standard
deviation and with weights of mean 1, so that the units of measurement do not affect the search. Tests use
Satterthwaite's degrees of freedom. Robust errors are refused by the table of combinations.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from heldout.errors import FitError
from heldout.estimators.glm.estimator import by_newton, maximise
from heldout.estimators.glm.solution import GlmSolution
from heldout.estimators.glm.with_statsmodels import Optimum
from heldout.estimators.mixed.design import RandomDesign
from heldout.estimators.mixed.effects import GroupEffects
from heldout.estimators.mixed.identification import require_identified
from heldout.estimators.mixed.reml import Criterion
from heldout.estimators.solution import Indices
from heldout.estimators.task import Design
from heldout.fitted.covariance import Covariance
from heldout.language.random_effects import RandomTerms
from heldout.language.values import Floats
from heldout.store.summary import FitSummary, VarianceComponent


class LinearMixedSolution(GlmSolution):
    def __init__(self, design: Design, terms: RandomTerms) -> None:
        random = RandomDesign(terms, design.training, most_effects=len(design.training) - 1)
        least_squares = maximise(by_newton, design, blockwise=False)
        if least_squares.is_exact:
            raise FitError(
                "the fixed effects alone fit every row exactly, which leaves no variance to divide"
            )

        self.mean_weight = float(design.observed.weights.mean())
        self.residual_sd = float(np.sqrt(least_squares.family.dispersion / self.mean_weight))
        root_weights = np.sqrt(design.observed.weights / self.mean_weight)[:, None]
        # The fixed effects' columns are orthonormal, and the score of least squares is the raw residual.
        x = least_squares.columns.z(slice(None))
        require_identified(random, x, root_weights, has_residual=True)
        self.criterion = Criterion(random, x, least_squares.fitted.score() / self.residual_sd, root_weights)
        self.relative_factors = self.criterion.minimum()
        self.profile = self.criterion.profile(self.relative_factors)
        self.sigma = self.residual_sd * float(
            np.sqrt(self.profile.residual_squares / self.criterion.residual_df)
        )

        family = replace(design.family, dispersion=self.mean_weight * self.sigma**2)
        likelihood = replace(least_squares.likelihood, family=family)
        point = likelihood.at(least_squares.parameters + self.residual_sd * self.profile.coefficients)
        super().__init__(design, least_squares.columns, likelihood, Optimum(point, "REML by BFGS"))
        self.compares_deviances = False
        self.statsmodels_call = None
        effects = self.residual_sd * self.criterion.effects(self.profile)
        self.groups = GroupEffects(random, self.relative_factors, effects, self.criterion.zz, self.sigma**2)
        self.components = self.groups.components()

    @cached_property
    def dispersion(self) -> float:
        return self.family.dispersion

    @cached_property
    def inverse_information(self) -> Floats:
        return np.asarray(np.linalg.inv(self.profile.information) / self.mean_weight)

    def covariance_variation(self, cholesky: Floats) -> Floats:
        variation = self.residual_sd**2 * self.criterion.covariance_variation(
            self.relative_factors, self.sigma / self.residual_sd
        )
        inverse = np.linalg.inv(cholesky)
        return np.asarray(inverse @ variation @ inverse.T)

    def denominator_df(self, covariance: Covariance, term: Indices, interactions: Indices) -> float:
        """In a type II test, the term's estimates are first made uncorrelated with its interactions'."""
        rows = self.scaling.to_user(covariance.cholesky[0])
        tested = rows[term[self.basis.kept[term]]]
        given = rows[interactions[self.basis.kept[interactions]]]
        return covariance.denominator_df(tested - np.linalg.lstsq(given.T, tested.T)[0].T @ given)

    def with_goodness_of_fit(self, summary: FitSummary) -> FitSummary:
        """There is no AIC, since a restricted likelihood cannot compare models with other fixed effects."""
        observed = self.design.observed
        link = self.family.natural_link
        # These are the Jacobians that lead back to the user's columns, weights and response.
        log_likelihood = (
            -self.criterion.deviance(self.relative_factors) / 2
            - self.residual_df * np.log(self.residual_sd)
            - np.log(np.abs(np.diag(self.basis.r)) * self.scaling.scale[self.basis.kept]).sum()
            + np.log(observed.weights / self.mean_weight).sum() / 2
            - np.log(link.slope(link(observed.y))).sum()
        )
        # The intraclass correlation is that of an average row, which has the mean weight.
        random = self.groups.summary(within_groups=self.sigma**2)
        residual = VarianceComponent(grouping=None, term="Residual", variance=self.dispersion)
        random = random.changed(components=[*random.components, residual])
        return summary.changed(random=random, log_likelihood=float(log_likelihood))
