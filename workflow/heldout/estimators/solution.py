"""An unpenalised optimum, in the coefficients of the columns that the optimiser saw."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import null_space

from heldout.config.model import Errors
from heldout.estimators.basis import Columns
from heldout.estimators.likelihood import Likelihood, Point
from heldout.estimators.linear_algebra import congruent, inverse
from heldout.families import Distribution
from heldout.language.values import Floats

Clusters = NDArray[np.integer]


class LibraryErrors(Protocol):
    """The covariances of the library that found an optimum."""

    def classical(self) -> Floats: ...

    def robust(self, errors: Errors, clusters: Clusters | None) -> Floats | None:
        """None where the library's is not R's."""


@dataclass(frozen=True)
class Optimum:
    point: Point
    estimator: str
    """What made these numbers."""
    library: LibraryErrors | None = None
    only_covariance: Floats | None = None
    """For a loss with no curvature, from which none can be worked out."""
    is_unique: bool = True


Optimiser = Callable[[Likelihood, Columns, Floats], Optimum]


@dataclass(frozen=True)
class Solution:
    columns: Columns
    likelihood: Likelihood
    optimum: Optimum
    separated: Floats
    """Orthonormal directions, in columns, along which the likelihood rises for ever."""
    is_exact: bool

    @property
    def point(self) -> Point:
        return self.optimum.point

    @property
    def gamma(self) -> Floats:
        return self.likelihood.in_columns(self.point.coefficients)

    @property
    def residual_df(self) -> int:
        return len(self.likelihood.observed) * self.likelihood.family.outputs - self.likelihood.size

    @cached_property
    def fitted(self) -> Distribution:
        return self.likelihood.distribution(self.point.coefficients)

    @cached_property
    def _finite_directions(self) -> Floats:
        return np.asarray(null_space(self.separated.T))

    @cached_property
    def finite_information(self) -> Floats:
        """Within the directions that have a finite estimate."""
        information = self.point.information
        return congruent(information, self._finite_directions) if self.separated.size else information

    @cached_property
    def bread(self) -> Floats:
        """The inverse of that information."""
        bread = inverse(self.finite_information)
        return congruent(bread, self._finite_directions.T) if self.separated.size else bread
