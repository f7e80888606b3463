"""FittedModel: what every estimator gives. It is plain data, and needs no solver and no training rows."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from heldout.blocks import map_blocks
from heldout.design.encoding import EncodedTerm, Encoding
from heldout.design.matrix import DesignRows, Matrix
from heldout.design.scaling import Scaling
from heldout.estimators.random_effects import RandomEffects
from heldout.families import Distribution, Family, Observed
from heldout.families.response import Response
from heldout.language.values import Floats, Mask
from heldout.store.summary import FitSummary
from heldout.store.tables import Table

# A change along a direction counts from this share of what it would be if nothing cancelled.
TOUCHED = 1e-8
ESTIMABLE, ESTIMABLE_SHARE = 1e-6, 1e-9


class Status(IntEnum):
    """Of one estimate: why it has no value or no standard error."""

    TESTED = 0
    CONSTANT = 1
    ALIASED = 2
    SEPARATED = 3
    EXACT = 4
    NO_HC3 = 5
    NO_ROBUST = 6
    NO_ERROR = 7
    PENALISED = 8
    HELD_AT_ZERO = 9
    NOT_ASKED = 10
    LEFT_OUT = 11
    ABSENT = 12
    NO_EXCESS = 13


NO_ESTIMATE = (Status.CONSTANT, Status.ALIASED, Status.SEPARATED, Status.NO_EXCESS)
NOTES = {
    Status.TESTED: "",
    Status.CONSTANT: "aliased: it is constant in the training rows, so it has no estimate",
    Status.ALIASED: (
        "aliased: in the training rows it is a combination of other columns, so it has no estimate"
    ),
    Status.SEPARATED: "separation: some training rows are predicted perfectly, so it has no finite estimate",
    Status.EXACT: "exact fit: no residual variance is left to give a standard error",
    Status.NO_HC3: "HC3 is undefined: it rests on a row of leverage 1, such as the only row of a level",
    Status.NO_ROBUST: (
        "its robust variance is 0, as when it varies only within one cluster, so it cannot be tested"
    ),
    Status.NO_ERROR: "its standard error could not be computed from so few distinct residuals",
    Status.PENALISED: "penalised: a shrunken estimate has no standard error or p-value",
    Status.HELD_AT_ZERO: "constant in the training rows, so the penalty holds it at 0",
    Status.NOT_ASKED: "it was fitted only to predict",
    Status.ABSENT: "it is not in this part of the model",
    Status.NO_EXCESS: "the count part gives all the zeros that there are, so the zero part has no estimate",
    Status.LEFT_OUT: "the lasso holds it at 0",
}


@dataclass(frozen=True)
class Unavailable:
    reason: str
    """As a page prints it."""
    df: int | None = None
    """Of a test that could not be made."""


@dataclass(frozen=True)
class Test:
    name: str
    df: int
    statistic: float
    p_value: float
    df_residual: float | None = None
    """Of an F statistic. Without it, the statistic is a χ²."""


@dataclass(frozen=True)
class Coefficients:
    """In the user's units: a line for each column of the design, and a column for each output.

    A penalised fit of classes has a column for every class, and they sum to 0.
    """

    values: Floats
    """What predictions use: 0 where aliased, and where separated wherever the optimiser stopped."""
    std_errors: Floats
    status: NDArray[np.int8]
    column_sd: Floats

    @property
    def estimates(self) -> Floats:
        return np.where(np.isin(self.status, NO_ESTIMATE), np.nan, self.values)

    @property
    def aliased(self) -> Mask:
        """For each column of the design."""
        return np.isin(self.status[:, 0], (Status.CONSTANT, Status.ALIASED, Status.HELD_AT_ZERO))


@dataclass(frozen=True)
class Combinations:
    """Linear combinations of a design's columns, one in each row: `weights`, plus `base` in every row.

    Rows that differ from one another in a few of thousands of columns are cheap this way.
    """

    weights: DesignRows
    base: Floats | None = None

    def __matmul__(self, other: Floats) -> Floats:
        product = np.asarray(self.weights @ other)
        return product if self.base is None else product + self.base @ other

    def __abs__(self) -> "Combinations":
        return Combinations(abs(self.weights), None if self.base is None else np.abs(self.base))

    def standardised(self, scaling: Scaling) -> "Combinations":
        base = None if self.base is None else scaling.apply(self.base[None, :])[0]
        return Combinations(scaling.apply(self.weights), base)

    def moves_along(self, directions: Floats) -> Mask:
        """Whether each changes along any of them."""
        moves = np.linalg.norm(self @ directions, axis=1)
        return np.asarray(moves > TOUCHED * (abs(self) @ np.linalg.norm(directions, axis=1)))


@dataclass(frozen=True)
class Relations:
    """What made columns aliased. The fit says nothing of a row that breaks one of them."""

    vanishing: Floats
    """Combinations of the standardised columns, in columns, that are 0 in every training row."""
    rounding: Floats

    @property
    def aliased_columns(self) -> NDArray[np.intp]:
        """The column that each relation leaves without an estimate, which is the last with a weight of 1."""
        return np.asarray(len(self.vanishing) - 1 - (self.vanishing[::-1] == 1).argmax(axis=0))

    def hold_for(self, rows: Combinations) -> Mask:
        allowed = ESTIMABLE + self.rounding + ESTIMABLE_SHARE * (abs(rows) @ np.abs(self.vanishing))
        return np.asarray((np.abs(rows @ self.vanishing) <= allowed).all(axis=1))


@dataclass(frozen=True)
class Covariance:
    """Of the standardised coefficients. Each array is outputs × columns of the design × directions."""

    root: Floats
    """Its square is the covariance, which written out would have twice the condition number's digits."""
    df: float
    """Of its t tests; infinite for z tests."""
    separated: Floats
    """Along these the likelihood rises for ever."""
    undefined: Floats
    """These rest on rows of leverage 1, where HC3 does not exist."""
    variation: Floats | None = None
    """Of a mixed model: how the covariance, in the root's directions, varies with one standard error of each
    independent part of the variance components."""

    def degrees_of_freedom(self, roots: Floats) -> Floats:
        """Of the estimates that have these lines of the root. For a mixed model, by Satterthwaite's
        method."""
        if self.variation is None:
            return np.full(len(roots), self.df)
        changes = np.einsum("kij,ij->ki", roots @ self.variation, roots)
        with np.errstate(all="ignore"):
            return np.asarray(2 * (roots**2).sum(axis=1) ** 2 / (changes**2).sum(axis=0))

    def joint_degrees_of_freedom(self, roots: Floats) -> float:
        """Of the denominator of their F test, as lmerTest has it."""
        if self.variation is None:
            return self.df
        each = self.degrees_of_freedom(np.linalg.svd(roots, full_matrices=False)[2])
        if np.ptp(each) < 1e-8:
            return float(each.mean())
        if each.min() <= 2:
            return 2.0
        expected = float((each / (each - 2)).sum())
        return 2 * expected / (expected - len(each))


@dataclass(frozen=True)
class Uncertainty:
    """Of a fit of numbers, as its own likelihood sees it. Prediction intervals take it in."""

    root: Floats
    """Outputs × columns of the design × directions. Its square is the covariance of the standardised
    coefficients."""
    df: float
    """What the dispersion was estimated from; infinite where the family fixes it."""


@dataclass(frozen=True)
class Trace:
    """The coefficients of a lasso, with a column for each of some strengths."""

    strengths: Floats
    values: Floats


@dataclass(frozen=True)
class Estimates:
    """Of linear combinations: a line for each, and a column for each output."""

    values: Floats
    root: Floats
    """Combinations × outputs × directions, whose square is their covariance. NaN unless TESTED."""
    status: NDArray[np.int8]
    df: Floats

    @property
    def std_errors(self) -> Floats:
        return np.asarray(np.linalg.norm(self.root, axis=2))


@dataclass(frozen=True)
class FittedModel:
    response: Response
    encoding: Encoding
    family: Family
    coefficients: Coefficients
    summary: FitSummary
    scaling: Scaling
    standardised: Floats
    """The coefficients of the scaled columns, with a column for each output."""
    relations: Relations | None
    covariance: Covariance | Unavailable
    term_tests: dict[int, Test | Unavailable]
    """By each term's place in the formula."""
    variance_inflation: dict[str, float]
    uncertainty: Uncertainty | None = None
    trace: Trace | None = None
    random: RandomEffects | None = None

    def _with_variance(self, conditions: Observed, variance: Floats | float) -> Observed:
        return replace(conditions, weights=1 / (1 / conditions.weights + variance / self.family.dispersion))

    def conditions(self, rows: Table) -> Observed:
        """All beside the design that a row's distribution depends on: in a mixed model, its groups too."""
        conditions = self.response.conditions(rows)
        if self.random is None:
            return conditions
        mean, variance = self.random.moments(rows)
        return self._with_variance(replace(conditions, offset=conditions.offset + mean), variance)

    def in_the_population(self, conditions: Observed) -> Observed:
        """For rows of new groups."""
        return self._with_variance(conditions, self.random.usual_variance) if self.random else conditions

    def degrees_of_freedom(self, roots: Floats) -> Floats:
        covariance = self.covariance
        return (
            np.full(len(roots), np.inf)
            if isinstance(covariance, Unavailable)
            else covariance.degrees_of_freedom(roots)
        )

    def linear_predictor(self, rows: Combinations, coefficients: Floats | None = None) -> Floats:
        """Without an offset, and with a column for each output. NaN where the fit cannot speak."""
        standardised = self.standardised
        if coefficients is not None:
            standardised = self.scaling.from_user(against_first_class(coefficients, self.family))
        rows = rows.standardised(self.scaling)
        product = rows @ standardised
        is_known = np.asarray(np.isfinite(product).all(axis=1))
        if self.relations:
            is_known &= self.relations.hold_for(rows)
        return np.where(is_known[:, None], product, np.nan)

    def predict(self, rows: Table, coefficients: Floats | None = None, strict: bool = False) -> Distribution:
        """At the estimates, or at other `coefficients` in their shape. See Matrix.of for `strict`."""
        matrix, conditions = Matrix.of(self.encoding, rows, strict), self.conditions(rows)

        def of_block(block: slice) -> Floats:
            with np.errstate(over="ignore", invalid="ignore"):
                return self.linear_predictor(Combinations(matrix.lean_block(block)), coefficients)

        product = np.vstack([np.empty((0, self.family.outputs)), *map_blocks(of_block, matrix.lean_blocks)])
        product[~matrix.known] = np.nan
        return self.family.distribution(conditions.linear_predictor(product), conditions)

    def location_errors(self, rows: Combinations, predicted: Distribution) -> Floats:
        """The standard error of each row's mean on the family's natural scale, for its prediction
        interval."""
        if self.uncertainty is None:
            return np.zeros(len(predicted.eta))
        rows, slopes = rows.standardised(self.scaling), predicted.location_slopes()
        spread = sum((rows @ root) * slopes[:, [output]] for output, root in enumerate(self.uncertainty.root))
        return np.asarray(np.sqrt(np.einsum("ij,ij->i", spread, spread)))

    def delta_root(self, gradients: Floats) -> Floats | Unavailable:
        """For functions of the coefficients, with gradients of functions × outputs × columns: a line for
        each, whose square is their covariance. NaN for one that has no variance."""
        covariance = self.covariance
        if isinstance(covariance, Unavailable):
            return covariance
        root = np.zeros((len(gradients), covariance.root.shape[2]))
        for output, of_output in enumerate(covariance.root):
            rows = Combinations(gradients[:, output]).standardised(self.scaling)
            root += rows @ of_output
            if covariance.undefined.size:
                root[rows.moves_along(covariance.undefined[output])] = np.nan
        return root

    def contrast(self, weights: Combinations) -> Estimates | Unavailable:
        """The same combinations of each output's coefficients, with their covariance."""
        covariance = self.covariance
        if isinstance(covariance, Unavailable):
            return covariance
        values, rows = self.linear_predictor(weights), weights.standardised(self.scaling)
        status = np.zeros(len(values), np.int8)
        for found, directions in (
            (Status.NO_HC3, covariance.undefined),
            (Status.SEPARATED, covariance.separated),
        ):
            for of_output in directions if directions.size else ():
                status[rows.moves_along(of_output)] = found
        status[np.isnan(values).any(axis=1)] = Status.ALIASED
        root = np.stack([rows @ of_output for of_output in covariance.root], axis=1)
        root[status != Status.TESTED] = np.nan
        values[status == Status.SEPARATED] = np.nan
        return Estimates(values, root, status, covariance.degrees_of_freedom(root[:, 0]))

    def test_term(self, term: EncodedTerm) -> Test | Unavailable:
        return self.term_tests.get(term.position, Unavailable(NOTES[Status.NOT_ASKED]))


def against_first_class(coefficients: Floats, family: Family) -> Floats:
    """A column for each output, from coefficients that may have one for every class."""
    if coefficients.shape[1] > family.outputs:
        return coefficients[:, 1:] - coefficients[:, :1]
    return coefficients
