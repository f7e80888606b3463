"""Maximum likelihood for the families that are no GLM, such as ordinal, zero-inflated and beta.

The parameters are the coefficients of orthonormal columns for one output (linear predictor) after another,
and last the logarithm of any dispersion. Where the outputs share their slopes, the parameters are each
output's intercept, and then the shared slopes.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import linalg

from heldout.config.usage import dot_columns
from heldout.errors import HeldoutError
from heldout.estimators.basis import ALIASED, Basis, independent_columns, refuse_oversized
from heldout.estimators.influence import LeftOut, adjusted_for_leverage
from heldout.estimators.joint.likelihood import JointLikelihood
from heldout.estimators.joint.proportional_odds import unequal_slopes
from heldout.estimators.solution import Indices, Statuses, Unpenalised
from heldout.estimators.task import Design, Task
from heldout.families.base import TINY
from heldout.fitted.status import Status
from heldout.language.values import Floats, Mask
from heldout.linear_algebra import complement, r_factor
from heldout.store.summary import FitSummary

MOST_CELLS = 50_000_000
MOST_COLUMNS = 300


def _independent(basis: Basis, columns: Mask) -> Mask:
    upper = r_factor(basis.coordinates[:, columns])
    kept = columns.copy()
    kept[columns] = independent_columns(
        upper, ALIASED * np.linalg.norm(upper[1:], axis=0), basis.rounding[columns]
    )
    return kept


def _orthonormalising(basis: Basis, columns: Mask) -> Floats:
    """Returns the standardised coefficients of orthonormal columns that span these."""
    coefficients = np.zeros((len(columns), int(columns.sum())))
    coefficients[columns] = np.linalg.inv(r_factor(basis.coordinates[:, columns]))
    return coefficients


class JointSolution(Unpenalised):
    most_refits = 30
    # The search stops well before separated rows reach their limits, so their directions are rough.
    direction_error = 1e-3

    def __init__(self, design: Design, basis: Basis, present: Mask) -> None:
        """`present` says which columns of the design matrix each output has, with a row for each output."""
        super().__init__(design, basis)
        self.present = present
        self.kept = np.array([_independent(basis, columns) for columns in present])
        self.mapping = self._mapping(self.kept)
        """Outputs × columns of the design matrix × the parameters that are coefficients."""
        designs = basis.scaling.block(design.matrix, slice(None)) @ self.mapping
        # A family that is not yet fitted has a dispersion of 0, if it has one.
        without_dispersion = JointLikelihood(design.family, design.observed, designs)
        self.likelihood = without_dispersion
        if design.family.has_dispersion:
            # Log dispersion is one more linear predictor, whose only column is an intercept.
            self.likelihood = replace(without_dispersion, designs=np.pad(designs, [(0, 1), (0, 0), (0, 1)]))
            self.likelihood.designs[-1, :, -1] = 1.0
        self.optimum = self.likelihood.maximise(self.likelihood.start())
        self.fitted = self.likelihood.distribution(self.optimum.point.parameters)
        if self.fitted.family.has_negligible_dispersion(self.fitted.theta):
            # The logarithm of a dispersion of 0 is never reached, so the fit is finished without it.
            self.likelihood = without_dispersion
            self.optimum = self.likelihood.maximise(self.optimum.point.parameters[:-1])
            self.fitted = self.likelihood.distribution(self.optimum.point.parameters)
        self.family = self.fitted.family
        self.estimator = "Newton"
        self.parameters = self.optimum.point.parameters
        self.separated = self.optimum.separated
        self.blocks = [slice(None)]
        self.rank = self.mapping.shape[2] + self.family.nuisance_parameters
        self.residual_df = len(design.training) - self.rank

    def _mapping(self, kept: Mask) -> Floats:
        outputs = len(kept)
        if not self.design.family.shares_slopes:
            parts = [_orthonormalising(self.basis, columns) for columns in kept]
            return np.stack(np.split(linalg.block_diag(*parts), outputs))
        slopes = _orthonormalising(self.basis, kept[0])[:, 1:]
        return np.stack(
            [np.hstack([np.outer(np.eye(1, len(slopes)), unit), slopes]) for unit in np.eye(outputs)]
        )

    def to_standardised(self, vectors: Floats) -> Floats:
        return np.asarray(self.mapping @ vectors[: self.mapping.shape[2]])

    def column_status(self) -> Statuses:
        status = np.select([self.kept, self.present], [Status.TESTED, Status.ALIASED], Status.ABSENT)
        status[self.kept & self.family.negligible_outputs(self.fitted.theta)[:, None]] = Status.NO_EXCESS
        return status.T.astype(np.int8)

    @cached_property
    def inverse_information(self) -> Floats:
        return self.optimum.inverse_information

    @cached_property
    def _row_derivatives(self) -> tuple[Floats, Floats]:
        return self.likelihood.row_derivatives(self.parameters)

    def scores(self, rows: slice) -> Floats:
        return np.asarray(
            np.einsum("io,oip->ip", self._row_derivatives[0][rows], self.likelihood.designs[:, rows])
        )

    def left_out(self, rows: slice) -> LeftOut:
        score, information = self._row_derivatives
        designs = self.likelihood.designs[:, rows]
        predictor_covariances = np.einsum("aip,bip->iab", designs @ self.inverse_information, designs)
        adjusted, distances, is_alone = adjusted_for_leverage(
            score[rows], information[rows], predictor_covariances
        )
        # Of a row that alone determines some parameter, only the predictors with a leverage near 1 do so.
        leverages = np.einsum("iab,iba->ai", information[rows], predictor_covariances)
        lone_rows = designs[is_alone & (leverages > 0.5)].T
        return LeftOut(np.einsum("io,oip->ip", adjusted, designs), distances, lone_rows)

    def _without(self, columns: Indices) -> Mask:
        return self.present & ~np.isin(np.arange(self.present.shape[1]), columns)

    def added_by(self, columns: Indices) -> Floats:
        smaller = self._mapping(np.array([_independent(self.basis, own) for own in self._without(columns)]))
        # The smaller model's parameters, as combinations of this one's. Both keep any dispersion.
        full, reduced = (
            np.concatenate(self.basis.coordinates @ mapping) for mapping in (self.mapping, smaller)
        )
        within = np.linalg.lstsq(full, reduced)[0]
        return np.pad(complement(within), [(0, len(self.parameters) - len(within)), (0, 0)])

    def deviance_without(self, columns: Indices) -> float:
        smaller = JointSolution(self.design, self.basis, self._without(columns)) if len(columns) else self
        return 2 * (smaller.optimum.point.loss - self.optimum.point.loss)

    def with_goodness_of_fit(self, summary: FitSummary) -> FitSummary:
        family = self.family
        observed = self.design.observed
        diagnostics = self.influence(self.left_out(slice(None)).distances)
        if family.shares_slopes and not self.separated.size:
            diagnostics = diagnostics.changed(unequal_odds=unequal_slopes(self.likelihood, self.parameters))
        if family.limits:
            diagnostics = diagnostics.changed(at_limits=int(np.isin(observed.y, family.limits).sum()))
        if family.is_discrete and not family.classes:
            variances = np.maximum(family.variance(self.fitted.theta, observed), TINY)
            chi_squared = float(observed.weights @ ((observed.y - self.fitted.mean()) ** 2 / variances))
            diagnostics = diagnostics.changed(
                pearson_dispersion=chi_squared / max(len(observed) - len(self.parameters), 1)
            )
        loss = self.optimum.point.loss
        return summary.changed(log_likelihood=-loss, aic=2 * (self.rank + loss), diagnostics=diagnostics)


def _columns_of_parts(task: Task, design: Design) -> Mask:
    """Returns the columns of each output, where each has a formula of its own."""
    encoding = design.matrix.encoding
    parts = []
    for wanted in task.model.parsed.terms_by_part(dot_columns(task.spec, task.model, task.kinds)):
        own = [term for term in encoding.terms if frozenset(term.nodes) in wanted]
        # Both parts share one coding of the categories, which rests on the main effects that are present.
        for term in (term for term in encoding.terms if frozenset(term.nodes) not in wanted):
            if any(
                frozenset(other.nodes) in wanted and other.categories
                for other in encoding.interactions_with(term)
            ):
                raise HeldoutError(
                    f"one part of the model has an interaction with {term.name}, which only the other has. "
                    "Add it to both."
                )
        parts.append(np.isin(np.arange(encoding.width), [0, *encoding.columns_of(own)]))
    return np.array(parts)


def fit_jointly(task: Task, design: Design) -> JointSolution:
    matrix = design.matrix
    family = design.family
    refuse_oversized(design)
    if not matrix.encoding.intercept:
        raise HeldoutError("this model needs its intercept. Take the 0 or the - 1 out of the formula.")
    predictors = family.outputs + 1
    if matrix.width > MOST_COLUMNS or len(matrix) * predictors * (2 * matrix.width + predictors) > MOST_CELLS:
        raise HeldoutError(
            f"{len(matrix):,} rows and {matrix.width:,} columns are too many for a model that is not a GLM. "
            "Use fewer, or the nearest GLM: categorical for classes, negative_binomial for counts, or "
            "gaussian."
        )
    present = (
        _columns_of_parts(task, design) if family.parts else np.ones((family.outputs, matrix.width), bool)
    )
    if family.has_scale_output:
        present[1, 1:] = False
    return JointSolution(design, Basis.of(matrix, blockwise=False), present)
