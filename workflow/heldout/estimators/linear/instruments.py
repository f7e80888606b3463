"""The first stage of two-stage least squares, and the tests of its instruments (Wooldridge, 2010)."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import special

from heldout.config.usage import model_terms
from heldout.design.learning import learn
from heldout.design.scaling import Scaling
from heldout.errors import FitError, HeldoutError
from heldout.estimators.basis import independent_columns
from heldout.estimators.covariance import ParameterCovariance, covariance_of
from heldout.estimators.linear.absorbing import Projection
from heldout.estimators.linear.regression import Regression, weighted_fit
from heldout.estimators.task import Task
from heldout.fitted.status import Unavailable
from heldout.fitted.wald import Test, wald_statistic
from heldout.language.english import counted, listed
from heldout.language.formulas import Instrumented
from heldout.language.values import Floats
from heldout.linear_algebra import complement, r_factor
from heldout.store.summary import FirstStage, InstrumentCoefficient, InstrumentsSummary, ScoreTest

# A column of which other columns leave less than this share is aliased with them.
NOTHING_LEFT = 1e-7


class Auxiliary(Regression):
    """A regression that serves a test, with the rows, weights and absorbed effects of the main one."""

    def __init__(
        self, main: Regression, columns: Floats, y: Floats, rank: int, is_score_test: bool = False
    ) -> None:
        """A score test takes the variance from `y` itself, and not from its residuals."""
        weights = main.design.observed.weights
        self.design = main.design
        self.family = replace(main.family, dispersion=1.0)
        self.levels = main.levels
        self.columns = columns
        self.parameters = weighted_fit(columns, y, weights)
        residuals = y if is_score_test else y - columns @ self.parameters
        self.row_scores = weights * residuals
        self.rank = rank + self.levels.rank()
        self.residual_df = len(y) - self.rank
        self.inverse_information = np.asarray(np.linalg.inv(columns.T * weights @ columns), float)
        self.dispersion = float(self.row_scores @ residuals) / max(self.residual_df, 1)

    def wald(self, covariance: ParameterCovariance) -> float | Unavailable:
        errors = np.sqrt(np.diag(self.inverse_information))
        scaled = covariance.matrix / np.outer(errors, errors)
        return wald_statistic(self.parameters / errors, scaled, covariance.clusters)


class Instruments:
    def __init__(
        self, task: Task, parts: Instrumented, main: Regression, within: Floats, projection: Projection
    ) -> None:
        """`within` is the standardised design matrix, less any absorbed effects."""
        self.task = task
        self.main = main
        self.weights = main.design.observed.weights
        encoding = main.design.matrix.encoding
        endogenous_terms = set(map(frozenset, parts.endogenous_terms))
        is_endogenous = np.zeros(encoding.width, bool)
        is_endogenous[
            encoding.columns_of(
                [term for term in encoding.terms if frozenset(term.nodes) in endogenous_terms]
            )
        ] = True
        is_exogenous = main.basis.kept & ~is_endogenous
        is_exogenous[0] &= not main.levels.groupings
        self.exogenous = within[:, is_exogenous]
        self.places = np.flatnonzero(main.basis.kept & is_endogenous)
        if not len(self.places):
            raise FitError(
                f"the other predictors and any absorbed effects leave nothing of {parts.endogenous.written}"
            )
        self.endogenous = self._beyond_exogenous(within[:, self.places])

        terms = [
            term
            for term in model_terms(task.spec, task.model, task.kinds)
            if frozenset(term) not in endogenous_terms
        ]
        matrix = learn(
            task.spec, task.model, task.kinds, main.design.training, [*terms, *parts.instrument_terms]
        )
        own = matrix.encoding.columns_of([term for term in matrix.encoding.terms if term.nodes not in terms])
        scaling = Scaling.of(matrix)
        given = scaling.block(matrix, slice(None))[:, own]
        instruments = self._beyond_exogenous(projection.within(given))
        lengths = np.linalg.norm(given, axis=0)
        is_usable = independent_columns(r_factor(instruments), NOTHING_LEFT * lengths, np.zeros(len(own)))
        names = np.array(matrix.encoding.column_names, object)[own]
        self.names = list(names[is_usable])
        self.scale = scaling.scale[own][is_usable]
        self.instruments = instruments[:, is_usable]
        self.endogenous_names = [encoding.column_names[place] for place in self.places]
        if len(self.names) < len(self.places):
            lost = (
                f" The other columns, or the absorbed effects, leave nothing of {listed(names[~is_usable])}."
            )
            raise HeldoutError(
                f"there are too few instruments: {counted(len(self.names), 'instrument')} for "
                f"{counted(len(self.places), 'endogenous column')} ({listed(self.endogenous_names)}). Each "
                f"needs one that is no predictor itself.{'' if is_usable.all() else lost}"
            )
        self.slopes = weighted_fit(self.instruments, self.endogenous, self.weights)
        shares = self.instruments @ self.slopes / np.linalg.norm(self.endogenous, axis=0)
        if not np.linalg.svd(shares, compute_uv=False)[-1] > NOTHING_LEFT:
            raise FitError(
                f"the instruments do not predict {listed(self.endogenous_names)} apart from the other columns"
            )

    def _beyond_exogenous(self, columns: Floats) -> Floats:
        return columns - self.exogenous @ weighted_fit(self.exogenous, columns, self.weights)

    def predicted(self, columns: Floats) -> Floats:
        """Returns the fitted values of the first stage."""
        both = np.hstack([self.exogenous, self.instruments])
        return both @ weighted_fit(both, columns, self.weights)

    def _conditional_test(self, column: int, rank: int) -> Test | Unavailable:
        """Returns Sanderson and Windmeijer's (2016) F, which for one endogenous column is the usual one."""
        others = np.delete(self.endogenous, column, axis=1)
        predicted = self.instruments @ np.delete(self.slopes, column, axis=1)
        own = self.endogenous[:, column]
        left = own - others @ weighted_fit(predicted, own, self.weights)
        regression = Auxiliary(self.main, self.instruments, left, rank)
        covariance = covariance_of(self.task, regression)
        statistic = regression.wald(covariance)
        if isinstance(statistic, Unavailable):
            return statistic
        return Test.of("F", statistic, len(self.names) - others.shape[1], covariance.df)

    def _first_stages(self) -> Iterator[FirstStage]:
        rank = self.exogenous.shape[1] + len(self.names)
        for column, name in enumerate(self.endogenous_names):
            regression = Auxiliary(self.main, self.instruments, self.endogenous[:, column], rank)
            units = self.main.scaling.scale[self.places[column]] / self.scale
            errors = np.sqrt(np.diag(covariance_of(self.task, regression).matrix))
            rows = zip(self.names, units * regression.parameters, units * errors, strict=True)
            coefficients = [
                InstrumentCoefficient(term=term, estimate=value, std_error=error)
                for term, value, error in rows
            ]
            test = self._conditional_test(column, rank)
            stage = FirstStage(column=name, coefficients=coefficients)
            if isinstance(test, Test):
                stage = stage.changed(
                    f_statistic=test.statistic, df=test.df, df_residual=test.df_residual, p_value=test.p_value
                )
            yield stage

    def _overidentification(self) -> ScoreTest | None:
        """Returns the score test of the spare instruments: Sargan's or, under robust errors, Hansen's J."""
        df = len(self.names) - len(self.places)
        if not df:
            return None
        spare = self.instruments @ complement(self.instruments.T * self.weights @ self.endogenous)
        regression = Auxiliary(
            self.main, spare, self.main.row_scores / self.weights, rank=0, is_score_test=True
        )
        statistic = regression.wald(covariance_of(self.task, regression))
        if isinstance(statistic, Unavailable):
            return None
        return ScoreTest(statistic=statistic, df=df, p_value=special.chdtrc(df, statistic))

    def summary(self) -> InstrumentsSummary:
        test = None if self.main.is_exact else self._overidentification()
        return InstrumentsSummary(first_stages=list(self._first_stages()), overidentification=test)
