"""Linear mixed models: statsmodels' MixedLM, carried on to the optimum of the REML criterion where it stops
short."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from heldout.errors import FitError, HeldoutError
from heldout.estimators.blockwise import by_newton
from heldout.estimators.fitted import Covariance, FittedModel
from heldout.estimators.from_solution import fitted_model
from heldout.estimators.influence import inflation_within_units, variance_inflation
from heldout.estimators.linear_algebra import square_root
from heldout.estimators.maximum_likelihood import maximise
from heldout.estimators.random_effects import Grouping, RandomEffects, group_labels, raw_design
from heldout.estimators.reml import Criterion, Profile
from heldout.estimators.solution import Optimum, Solution
from heldout.estimators.task import Design, Detail, Task
from heldout.estimators.wald import wald_tests
from heldout.estimators.with_statsmodels import quietly
from heldout.language.evaluate import Learned
from heldout.language.random_effects import RandomPart
from heldout.language.values import Floats, kind_of
from heldout.prepare.splitting import Codes
from heldout.store.summary import Diagnostics, RandomSummary, VarianceComponent
from heldout.store.tables import Table

MOST_CELLS = 50_000_000
# MixedLM loops over the groups in Python.
MOST_LEVELS_FOR_STATSMODELS = 200
# Of the criterion: a smaller gain is none. Of theta: a smaller standard deviation is 0, as in lme4.
NO_GAIN, BOUNDARY = 1e-7, 1e-4


class Groups:
    """The groupings on the training rows, from the coarsest."""

    def __init__(self, part: RandomPart, training: Table) -> None:
        found = {
            columns: pd.factorize(group_labels(columns, training), sort=True) for columns in part.groupings
        }
        self.columns = sorted(found, key=lambda columns: len(found[columns][1]))
        self.levels: list[Codes] = [found[columns][0] for columns in self.columns]
        self.labels = [pd.Index(found[columns][1], dtype="str") for columns in self.columns]
        self.names = [":".join(columns) for columns in self.columns]
        for name, labels in zip(self.names, self.labels, strict=True):
            if not 1 < len(labels) < len(training) / (part.intercept + len(part.slopes)):
                raise HeldoutError(
                    f'"{name}" has {len(labels):,} groups in {len(training):,} training rows. '
                    f"{part.written} needs two or more, and more rows than effects."
                )
        for (outer, outer_name), (inner, name) in pairwise(zip(self.levels, self.names, strict=True)):
            if pd.Series(outer).groupby(inner).nunique().max() > 1 or outer.max() == inner.max():
                raise HeldoutError(
                    f'"{name}" and "{outer_name}" are not nested, and crossed groups are not supported. If '
                    f"the labels of {outer_name} start again in each {name}, write (1 | {name}/{outer_name})"
                    f"; if those of {name} start again in each {outer_name}, (1 | {outer_name}/{name}). "
                    f"Otherwise add C({outer_name}), and use errors: {{kind: cluster, column: {name}}} or "
                    f"keep (1 | {name})."
                )

    def containing(self, depth: int, outer: int) -> Codes:
        """For each level of a grouping, the level of a coarser one that it lies in."""
        return np.asarray(self.levels[outer][np.unique(self.levels[depth], return_index=True)[1]])


def _standardising(part: RandomPart, training: Table, learned: Learned) -> Floats:
    for slope in (
        one
        for one in part.slopes
        if one.kind == "column" and kind_of(training.frame[one.value]) == "category"
    ):
        nested = f"{part.group_columns[0]}/{slope.written}"
        raise HeldoutError(
            f'"{slope.name}" is a category, and a random slope needs a number. The nearest is (1 | {nested}).'
        )
    design = raw_design(part, training, learned)
    if (
        not np.isfinite(design).all()
        or np.linalg.matrix_rank(design / np.maximum(np.abs(design).max(axis=0), 1e-300)) < design.shape[1]
    ):
        raise HeldoutError(
            f"the slopes of {part.written} must have a value in every row, and each vary on its own."
        )
    return np.asarray(np.linalg.inv(np.linalg.qr(design / np.sqrt(len(design)), mode="r")))


def _by_statsmodels(x: Floats, y: Floats, columns: Floats, groups: Groups) -> Floats | None:
    from statsmodels.regression.mixed_linear_model import MixedLM, VCSpec

    outer = groups.levels[0]
    inner = [
        [pd.get_dummies(levels[outer == level]).to_numpy(float) for level in range(outer.max() + 1)]
        for levels in groups.levels[1:]
    ]
    nested = VCSpec(groups.names[1:], [[range(one.shape[1]) for one in own] for own in inner], inner)
    try:
        with quietly():
            result = MixedLM(y, x, outer, columns, nested if inner else None).fit(method="lbfgs")
            factor = np.linalg.cholesky(np.asarray(result.cov_re) / result.scale)
            return np.append(factor[np.tril_indices(len(factor))], np.sqrt(result.vcomp / result.scale))
    except (np.linalg.LinAlgError, ValueError):
        return None


def _optimum(criterion: Criterion, library: Floats | None) -> tuple[Floats, str]:
    from scipy.optimize import minimize

    def search(start: Floats) -> Floats:
        options = {"gtol": 1e-6 * np.sqrt(criterion.residual_df)}
        return np.asarray(
            minimize(criterion.deviance, start, method="BFGS", jac="3-point", options=options).x
        )

    # A search cannot leave a variance of 0, where the criterion is flat, so one always starts away from it.
    starts = [criterion.unit_theta] if library is None else [library, criterion.unit_theta]
    theta = min(map(search, starts), key=criterion.deviance)
    for place in np.flatnonzero(np.abs(theta) < 100 * BOUNDARY):
        at_zero = np.where(np.arange(len(theta)) == place, 0.0, theta)
        theta = at_zero if criterion.deviance(at_zero) <= criterion.deviance(theta) + NO_GAIN else theta
    steps, least = 1e-3 * np.diag(np.maximum(np.abs(theta), 1)), criterion.deviance(theta)
    if not all(criterion.deviance(theta + step) >= least - 10 * NO_GAIN for step in (*steps, *-steps)):
        raise FitError("the variance components did not reach their optimum")
    return theta, "REML by BFGS" if library is None else "statsmodels, then REML by BFGS"


def _groupings(
    criterion: Criterion, found: Profile, theta: Floats, groups: Groups, sigma: float, unit: float
) -> list[Grouping]:
    size, starts = criterion.size, np.cumsum([0, *criterion.counts]) * criterion.size
    effects, groupings = unit * criterion.effects(found), []
    for depth, factor in enumerate(criterion.factors(theta)):
        # For each level, where its effects stand, and those of the levels around it: groupings × levels ×
        # terms.
        places = np.stack(
            [
                starts[outer] + groups.containing(depth, outer)[:, None] * size + np.arange(size)
                for outer in range(depth + 1)
            ]
        )
        # Outermost groups are independent, so one level of each can share a right-hand side.
        turns = pd.Series(top := groups.containing(depth, 0)).groupby(top).cumcount().to_numpy()
        covariances = np.empty((len(turns), size, size))
        for turn in range(turns.max() + 1):
            own, sums = places[:, turns == turn], np.zeros((len(effects), size))
            sums[own, np.arange(size)] = 1.0
            covariances[turns == turn] = (found.factor @ found.solver.solve(found.factor.T @ sums))[own].sum(
                axis=0
            )
        prior = sigma**2 * factor @ factor.T
        groupings.append(
            Grouping(
                groups.columns[depth],
                groups.labels[depth],
                prior,
                effects[places].sum(axis=0),
                sigma**2 * covariances,
            )
        )
    return groupings


def _summary(
    random: RandomEffects, groups: Groups, factors: Floats, residual: float, mean_weight: float
) -> RandomSummary:
    terms = ["Intercept"] * random.part.intercept + [slope.name for slope in random.part.slopes]
    components = []
    for name, grouping in zip(groups.names, random.groupings, strict=True):
        covariance = random.standardising @ grouping.prior @ random.standardising.T
        with np.errstate(all="ignore"):
            correlations = covariance / np.sqrt(np.outer(*[np.diag(covariance)] * 2))
        components += [
            VarianceComponent(
                grouping=name,
                term=term,
                variance=covariance[index, index],
                correlations=list(correlations[index, :index]),
            )
            for index, term in enumerate(terms)
        ]
    return RandomSummary(
        components=[*components, VarianceComponent(grouping=None, term="Residual", variance=residual)],
        levels={name: len(labels) for name, labels in zip(groups.names, groups.labels, strict=True)},
        intraclass_correlation=random.usual_variance / (random.usual_variance + residual / mean_weight),
        on_boundary=bool((np.abs(np.diagonal(factors, axis1=1, axis2=2)) < BOUNDARY).any()),
    )


def _log_likelihood(plain: Solution, deviance: float, unit: float) -> float:
    """The restricted one, in the user's columns and the response's own units."""
    basis, observed = plain.columns.basis, plain.likelihood.observed
    columns = np.log(np.abs(np.diag(basis.triangle)) * basis.scaling.scale[basis.kept]).sum()
    family = plain.likelihood.family
    jacobian = np.log(family.natural_link.slope(family.theta_of_response(observed))).sum()
    return float(
        -deviance / 2
        - plain.residual_df * np.log(unit)
        - columns
        + np.log(observed.weights / observed.weights.mean()).sum() / 2
        - jacobian
    )


class Mixed:
    def supports(self, task: Task, design: Design) -> bool:
        return task.model.parsed.random is not None

    def fit(self, task: Task, design: Design, detail: Detail) -> FittedModel:
        part, matrix = task.model.parsed.random, design.matrix
        assert part
        if len(matrix) * matrix.width > MOST_CELLS:
            raise HeldoutError(
                f"a mixed model may have {MOST_CELLS:,} cells in its design. Use clustered errors instead."
            )
        groups = Groups(part, design.training)
        learned: Learned = {}
        standardising = _standardising(part, design.training, learned)
        # Least squares finds the aliased columns, and leaves residuals of which no digits are lost.
        plain = maximise(by_newton, design, blockwise=False)
        if plain.is_exact:
            raise FitError(
                "the fixed effects alone fit every row exactly, which leaves no variance to divide"
            )
        # The search starts and stops on a fixed scale, so the weights are given a mean of 1.
        mean_weight = float(design.observed.weights.mean())
        roots = np.sqrt(design.observed.weights / mean_weight)
        unit = float(np.sqrt(plain.likelihood.family.dispersion / mean_weight))
        columns = raw_design(part, design.training, learned) @ standardising
        arrays = (
            plain.columns.z(slice(None)) * roots[:, None],
            plain.fitted.score()[:, 0] * roots / unit,
            columns * roots[:, None],
        )
        criterion = Criterion(*arrays, groups.levels)
        if not criterion.is_identified():
            raise FitError(
                f"the variances of {part.written} cannot be estimated: many values fit equally well. That "
                "happens where the fixed effects already give each group its own level or slope, or where a "
                "random slope's column is constant within the groups. Leave out that fixed or random term"
            )
        is_small = sum(criterion.counts) <= MOST_LEVELS_FOR_STATSMODELS
        theta, estimator = _optimum(criterion, _by_statsmodels(*arrays, groups) if is_small else None)

        found = criterion.profile(theta)
        sigma = unit * float(np.sqrt(found.residual_squares / criterion.residual_df))
        likelihood = replace(
            plain.likelihood, family=replace(design.family, dispersion=mean_weight * sigma**2)
        )
        covariance = sigma**2 * np.linalg.inv(found.information)
        optimum = Optimum(
            likelihood.at(plain.point.coefficients + unit * found.coefficients),
            estimator,
            only_covariance=covariance,
        )
        fit = fitted_model(
            task, design, replace(plain, likelihood=likelihood, optimum=optimum), min(detail, Detail.ERRORS)
        )
        groupings = _groupings(criterion, found, theta, groups, sigma, unit)
        usual = sum(float(((columns @ one.prior) * columns).sum(axis=1).mean()) for one in groupings)
        fit = replace(fit, random=(random := RandomEffects(part, standardising, groupings, usual, learned)))
        if not isinstance(fit.covariance, Covariance):
            return fit

        inverse = np.linalg.inv(square_root(covariance))
        variation = unit**2 * inverse @ criterion.covariance_variation(theta, sigma / unit) @ inverse.T
        fit = replace(fit, covariance=replace(fit.covariance, variation=variation))
        inflation = variance_inflation(fit.encoding, plain.columns.basis)
        log_likelihood = _log_likelihood(plain, criterion.deviance(theta), unit)
        summary = fit.summary.changed(
            random=_summary(random, groups, criterion.factors(theta), fit.family.dispersion, mean_weight),
            log_likelihood=log_likelihood,
            aic=None,  # A restricted likelihood cannot compare models with other fixed effects.
            diagnostics=Diagnostics(
                variance_inflation=dict(inflation),
                inflation_within_units=inflation_within_units(task, fit.encoding, plain.columns.basis),
            ),
        )
        return replace(fit, summary=summary, term_tests=wald_tests(fit), variance_inflation=inflation)
