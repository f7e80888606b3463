"""Chained equations (van Buuren, 2018), with predictive mean matching for numbers and labels alike.

Each incomplete variable in turn is regressed on all the others, and each of its missing values is copied from
a *donor*: a row whose prediction is among the nearest. Labels are regressed as indicators. The regression and
the donors come from a bootstrap sample, which carries their uncertainty into the draws (Heitjan and Little,
1991).
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator
from scipy import sparse
from scipy.spatial import KDTree

from heldout.language.values import Floats, Mask
from heldout.prepare.splitting import Codes

ITERATIONS = 10
DONORS = 5
# A prediction averages over its donors, so they must differ from draw to draw. It is matched among only a
# share of the sample, though not among fewer rows than this.
SHARE_FOR_PREDICTIONS = 0.05
FEWEST_FOR_PREDICTIONS = 100
# The columns are standardised. This share of each one's variance keeps collinear columns solvable.
RIDGE = 1e-5
# Equal predictions are put in a random order by noise of this size.
JITTER = 1e-7


@dataclass(frozen=True)
class Variable:
    """One incomplete variable."""

    span: slice
    """Its columns in the matrix."""
    is_missing: Mask
    partners: list[slice] = field(default_factory=list)
    """The columns that it interacts with in some model."""
    units: Codes | None = None
    """It is given if the variable has one value for each unit, such as a patient's sex."""


def _members(groups: Codes) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))


def _means_of_the_others(matrix: Floats, groups: Codes) -> Floats:
    """Returns, for each row, the mean of the other rows of its group."""
    others = np.maximum(np.bincount(groups) - 1, 1)[groups, None]
    return np.asarray(((_members(groups) @ matrix)[groups] - matrix) / others)


def _one_of_the_nearest(donors: Floats, wanted: Floats, generator: Generator) -> Codes:
    count = min(DONORS, len(donors))
    ranks = generator.integers(count, size=len(wanted))
    if donors.shape[1] > 1:
        nearest = KDTree(donors, balanced_tree=False).query(wanted, list(range(1, count + 1)))[1]
        return np.asarray(nearest[np.arange(len(wanted)), ranks])
    # On a line, sorting is much faster than a tree. The donors lie evenly on both sides.
    order = np.argsort(donors[:, 0])
    below = (count + generator.integers(2, size=len(wanted))) // 2
    first = np.clip(donors[order, 0].searchsorted(wanted[:, 0]) - below, 0, len(donors) - count)
    return np.asarray(order[first + ranks])


def _matched(
    matrix: Floats, span: slice, observed: Codes, wanted: Codes, is_to_predict: bool, generator: Generator
) -> Codes:
    """Returns a donor among the `observed` rows for each `wanted` one."""
    sample = generator.choice(observed, len(observed))
    sampled = matrix[sample]
    products = sampled.T @ sampled
    others = np.delete(np.arange(matrix.shape[1]), span)
    penalised = products[np.ix_(others, others)] + RIDGE * len(sample) * np.eye(len(others))
    coefficients = np.zeros((matrix.shape[1], span.stop - span.start))
    coefficients[others] = np.linalg.solve(penalised, products[others, span])
    predicted = matrix @ coefficients
    if is_to_predict:
        sample = sample[: max(FEWEST_FOR_PREDICTIONS, int(SHARE_FOR_PREDICTIONS * len(sample)))]
    of_donors, of_wanted = (generator.normal(predicted[rows], JITTER) for rows in (sample, wanted))
    return np.asarray(sample[_one_of_the_nearest(of_donors, of_wanted, generator)])


@dataclass(frozen=True)
class Equations:
    matrix: Floats
    """It has a constant, and the standardised columns of every variable."""
    variables: list[Variable]
    is_learned_from: Mask
    response: slice
    groupings: list[Codes]
    """The groups that are too many for indicators. The means of a group's other rows stand for them."""

    def _regressors(self, matrix: Floats, variable: Variable) -> Floats:
        # In an interaction, what the response says of one variable depends on the other.
        products = [
            matrix[:, span] * column[:, None]
            for span in variable.partners
            for column in matrix[:, self.response].T
        ]
        groupings = self.groupings if variable.units is None else []
        added = [*products, *(_means_of_the_others(matrix[:, 1:], groups) for groups in groupings)]
        return np.hstack([matrix, *added]) if added else matrix

    def _donors(self, matrix: Floats, variable: Variable, generator: Generator) -> Codes:
        regressors = self._regressors(matrix, variable)
        is_to_predict = not self.is_learned_from.all()
        observed = np.flatnonzero(self.is_learned_from & ~variable.is_missing)
        if (units := variable.units) is None:
            return _matched(
                regressors,
                variable.span,
                observed,
                np.flatnonzero(variable.is_missing),
                is_to_predict,
                generator,
            )
        row_of_unit = np.full(units.max() + 1, -1)
        row_of_unit[units[~variable.is_missing]] = np.flatnonzero(~variable.is_missing)
        means = _members(units) @ regressors / np.bincount(units)[:, None]
        if len(wanted := np.flatnonzero(row_of_unit < 0)):
            donors = _matched(
                means, variable.span, np.unique(units[observed]), wanted, is_to_predict, generator
            )
            row_of_unit[wanted] = row_of_unit[donors]
        return np.asarray(row_of_unit[units[variable.is_missing]])

    def draw(self, generator: Generator) -> list[Codes]:
        """Returns, for each variable, the donor of each of its missing values."""
        matrix = self.matrix.copy()
        donors = [
            generator.choice(
                np.flatnonzero(self.is_learned_from & ~variable.is_missing), variable.is_missing.sum()
            )
            for variable in self.variables
        ]
        for variable, rows in zip(self.variables, donors, strict=True):
            matrix[variable.is_missing, variable.span] = matrix[rows, variable.span]
        # One variable without groups depends on no imputed value, so its first draw is final.
        for _ in range(ITERATIONS if self.variables[1:] or self.groupings else 1):
            for place, variable in enumerate(self.variables):
                donors[place] = self._donors(matrix, variable, generator)
                matrix[variable.is_missing, variable.span] = matrix[donors[place], variable.span]
        return donors
