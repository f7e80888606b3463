"""The covariance of the standardised coefficients.

It is held as a Cholesky factor L, of which the covariance is LL′, since forming that would square its
condition number. Each array here has the shape outputs × columns of the design matrix × some directions.
"""

from dataclasses import dataclass

import numpy as np

from heldout.language.values import Floats


@dataclass(frozen=True)
class Covariance:
    """The covariance that standard errors and tests use."""

    cholesky: Floats
    df: float
    """The degrees of freedom of t tests. They are infinite for z tests."""
    separated: Floats
    """The directions along which the likelihood rises for ever."""
    undefined: Floats
    """The directions that rest on rows of leverage 1, along which HC3 does not exist."""
    variation: Floats | None = None
    """Where the covariance rests on several estimated variances: its derivative in each independent
    combination of them, per standard error of that, in the coordinates of the columns of `cholesky`."""
    draws: int = 0
    """After imputation, this many last columns of `cholesky` hold the variance between the draws."""

    @property
    def has_one_df(self) -> bool:
        return self.variation is None and not self.draws

    def share_between(self, rows: Floats) -> Floats:
        """Returns the share of each estimate's variance that is due to the missing values."""
        with np.errstate(all="ignore"):
            return np.asarray((rows[:, -self.draws :] ** 2).sum(axis=1) / (rows**2).sum(axis=1))

    def _barnard_rubin(self, share: Floats, estimates: int = 1) -> Floats:
        """Returns Barnard and Rubin's (1999) degrees of freedom, for a test of that many estimates."""
        with np.errstate(all="ignore"):
            of_observed = self.df * (1 - share) * (1 - 2 / (self.df + 3))
            return np.asarray(1 / (share**2 / (estimates * (self.draws - 1)) + 1 / of_observed))

    def _increase(self, rows: Floats) -> float:
        """Returns the average relative increase in the estimates' variance that missing values cause."""
        whitened = np.linalg.lstsq(rows[:, : -self.draws], rows[:, -self.draws :])[0]
        return float((whitened**2).sum() / len(rows))

    def for_joint_test(self, rows: Floats) -> Floats:
        """Returns the covariance of some estimates, from their rows of the Cholesky factor.

        A few draws cannot estimate a whole matrix, so the test of Li, Raghunathan and Rubin (1991) scales up
        the covariance within the draws.
        """
        if not self.draws:
            return rows @ rows.T
        within = rows[:, : -self.draws]
        return within @ within.T * (1 + self._increase(rows))

    def degrees_of_freedom(self, rows: Floats) -> Floats:
        """Returns the degrees of freedom of each estimate, from its row of the Cholesky factor.

        With several estimated variances they are Satterthwaite's (1946): 2 variance² / Var(variance).
        """
        if self.draws:
            return self._barnard_rubin(self.share_between(rows))
        if self.variation is None:
            return np.full(len(rows), self.df)
        changes = np.einsum("kij,ij->ki", rows @ self.variation, rows)
        with np.errstate(all="ignore"):
            return np.asarray(2 * (rows**2).sum(axis=1) ** 2 / (changes**2).sum(axis=0))

    def denominator_df(self, rows: Floats) -> float:
        """Returns those of the estimates' joint F test, by Fai and Cornelius's (1996) method, as lmerTest."""
        if self.draws:
            increase = self._increase(rows)
            return float(self._barnard_rubin(np.array(increase / (1 + increase)), len(rows)))
        if self.variation is None:
            return self.df
        each = self.degrees_of_freedom(np.linalg.svd(rows, full_matrices=False).Vh)
        if np.ptp(each) < 1e-8:
            return float(each.mean())
        if each.min() <= 2:
            return 2.0
        expected = float((each / (each - 2)).sum())
        return 2 * expected / (expected - len(each))


@dataclass(frozen=True)
class PredictiveCovariance:
    """The covariance that prediction intervals use. It is the likelihood's own, even under robust errors."""

    cholesky: Floats
    df: float
    """The degrees of freedom of a free dispersion. They are infinite where there is none."""
