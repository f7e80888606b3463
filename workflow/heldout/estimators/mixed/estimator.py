"""Linear mixed models, fitted by restricted maximum likelihood (REML).

The model is normal on the family's natural scale, which for lognormal is that of log y. Least squares comes
first, to find the aliased columns. REML then fits the least-squares residuals, divided by their standard
deviation and with weights of mean 1, so that the units of measurement do not affect the search. Tests use
Satterthwaite's degrees of freedom. Robust errors are refused by the table of combinations.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from heldout.errors import FitError, HeldoutError
from heldout.estimators.glm.estimator import by_newton, maximise
from heldout.estimators.glm.solution import GlmSolution
from heldout.estimators.glm.with_statsmodels import Optimum
from heldout.estimators.mixed.groups import checked_random_design, nested_groups
from heldout.estimators.mixed.reml import BOUNDARY, Criterion
from heldout.estimators.solution import Indices
from heldout.estimators.task import Design
from heldout.fitted.covariance import Covariance
from heldout.fitted.random_effects import Grouping, RandomEffects, quadratic_forms
from heldout.language.evaluate import Learned
from heldout.language.random_effects import RandomPart
from heldout.language.values import Floats
from heldout.linear_algebra import r_factor, triangular_inverse
from heldout.store.summary import FitSummary, RandomSummary, VarianceComponent

MOST_CELLS = 50_000_000


class MixedSolution(GlmSolution):
    def __init__(self, design: Design, part: RandomPart) -> None:
        self.groupings = nested_groups(part, design.training)
        learned: Learned = {}
        raw_columns = checked_random_design(part, design.training, learned)
        standardising = triangular_inverse(r_factor(raw_columns / np.sqrt(len(raw_columns))))
        random_columns = raw_columns @ standardising
        least_squares = maximise(by_newton, design, blockwise=False)
        if least_squares.is_exact:
            raise FitError(
                "the fixed effects alone fit every row exactly, which leaves no variance to divide"
            )

        self.mean_weight = float(design.observed.weights.mean())
        self.residual_sd = float(np.sqrt(least_squares.family.dispersion / self.mean_weight))
        root_weights = np.sqrt(design.observed.weights / self.mean_weight)[:, None]
        # The fixed effects' columns are orthonormal, and the score of least squares is the raw residual.
        self.criterion = Criterion(
            x=least_squares.columns.z(slice(None)) * root_weights,
            y=least_squares.fitted.score() * root_weights / self.residual_sd,
            columns=random_columns * root_weights,
            groupings=[groups.codes for groups in self.groupings],
        )
        if not self.criterion.is_identified():
            raise FitError(
                f"the variances of {part.written} cannot be estimated: many values fit equally well. That "
                "happens where the fixed effects already give each group its own level or slope, or where a "
                "random slope's column is constant within the groups. Leave out that fixed or random term"
            )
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
        predicted = [self._predicted(depth) for depth in range(len(self.groupings))]
        variance = sum(
            float(quadratic_forms(random_columns, grouping.prior).mean()) for grouping in predicted
        )
        self.random = RandomEffects(part, standardising, predicted, variance, learned)
        self.components = (self.random,)

    def _predicted(self, depth: int) -> Grouping:
        """Returns the predicted effects of one grouping, added to those of the coarser ones."""
        groups = self.groupings[depth]
        size = self.criterion.size
        starts = np.cumsum([0, *self.criterion.counts]) * size
        # These index the effects of each group and its ancestors, as groupings × groups × random columns.
        ancestors = np.stack([groups.within(coarser) for coarser in self.groupings[: depth + 1]])
        places = starts[: depth + 1, None, None] + ancestors[:, :, None] * size + np.arange(size)
        effects = self.residual_sd * self.criterion.effects(self.profile)
        # The covariance of a sum a′b is a′Ca, which takes one solve for each indicator vector a. Given the
        # fixed effects, the coarsest groups are independent. So the first subgroups of them all share one
        # solve, the second subgroups the next, and so on.
        ranks = pd.Series(ancestors[0]).groupby(ancestors[0]).cumcount().to_numpy()
        covariances = np.empty((len(ranks), size, size))
        for rank in range(ranks.max() + 1):
            chosen = places[:, ranks == rank]
            sums = np.zeros((len(effects), size))
            sums[chosen, np.arange(size)] = 1.0
            covariances[ranks == rank] = self.profile.conditional(sums)[chosen].sum(axis=0)
        factor = self.criterion.factors(self.relative_factors)[depth]
        prior = self.sigma**2 * factor @ factor.T
        return Grouping(
            groups.columns, groups.labels, prior, effects[places].sum(axis=0), self.sigma**2 * covariances
        )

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

    def _variance_components(self) -> RandomSummary:
        random = self.random
        terms = ["Intercept"] * random.part.intercept + [slope.name for slope in random.part.slopes]
        components = []
        for groups, grouping in zip(self.groupings, random.groupings, strict=True):
            covariance = random.standardising @ grouping.prior @ random.standardising.T
            variances = np.diag(covariance)
            with np.errstate(all="ignore"):
                correlations = covariance / np.sqrt(np.outer(variances, variances))
            components += [
                VarianceComponent(
                    grouping=groups.name,
                    term=term,
                    variance=variances[row],
                    correlations=list(correlations[row, :row]),
                )
                for row, term in enumerate(terms)
            ]
        diagonals = np.diagonal(self.criterion.factors(self.relative_factors), axis1=1, axis2=2)
        return RandomSummary(
            components=[
                *components,
                VarianceComponent(grouping=None, term="Residual", variance=self.dispersion),
            ],
            levels={groups.name: len(groups.labels) for groups in self.groupings},
            # It is the groups' share of the variance of an average row, which has the mean weight.
            intraclass_correlation=random.mean_variance / (random.mean_variance + self.sigma**2),
            on_boundary=bool((np.abs(diagonals) < BOUNDARY).any()),
        )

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
        return summary.changed(random=self._variance_components(), log_likelihood=float(log_likelihood))


def fit_mixed(design: Design, part: RandomPart) -> MixedSolution:
    if len(design.matrix) * design.matrix.width > MOST_CELLS:
        raise HeldoutError(
            f"a mixed model may have {MOST_CELLS:,} cells in its design. Use clustered errors instead."
        )
    return MixedSolution(design, part)
