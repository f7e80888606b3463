"""What a family is: a likelihood, and the facts about it that fitting and reporting need."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from heldout.config.combinations import FamilyOptions
from heldout.families.links import Link, LogMinusLog
from heldout.families.observed import Observed
from heldout.language.values import Floats, Mask

RELATIVE_STEP = 1e-5
TINY = 1e-300


@dataclass(frozen=True)
class StatsmodelsFamily:
    """A class in statsmodels.genmod.families, with its arguments besides the link."""

    name: str
    arguments: dict[str, float]


@dataclass(frozen=True)
class Family:
    """A likelihood, as a function of `theta`.

    `theta` is a row's location on the scale of `natural_link`, such as its log mean or its log odds, where
    the formulas keep their precision. A family with several linear predictors, called its *outputs*, has a
    column of `theta` for each. The methods return a value for each row, and leave out the rows' weights
    unless those are precisions.
    """

    link: Link
    dispersion: float = 1.0
    """Its maximum-likelihood estimate, once fitted. It is 0 after an exact fit."""
    classes: tuple[str, ...] = ()
    horizon: float | None = field(default=None, kw_only=True)
    """For a time to an event, `mean` is the probability of no event by this time."""

    name: ClassVar[str]
    variant: ClassVar[str] = ""
    """Tells apart, in a stored model, the classes that share a name."""
    stored_fields: ClassVar[tuple[str, ...]] = ()
    """The fields that a subclass adds."""
    natural_link: ClassVar[Link]

    is_discrete: ClassVar[bool] = False
    """Whether it is for counts or classes, and so gives probabilities rather than a density."""
    reaches_its_bounds: ClassVar[bool] = False
    """Whether a response can lie at the end of its range, as a count of 0 does. That allows separation."""
    has_likelihood: ClassVar[bool] = True
    """Without one there is no log loss, and the spread of a prediction comes from `with_spread`."""
    has_dispersion: ClassVar[bool] = False
    """Whether the likelihood has a dispersion to estimate."""
    has_free_dispersion: ClassVar[bool] = False
    """Whether standard errors are scaled by Pearson's dispersion, which calls for t and F tests."""
    weights_are_precisions: ClassVar[bool] = False
    """Whether a weight divides the dispersion in a row's density, rather than multiply its log-likelihood."""
    is_fitted_jointly: ClassVar[bool] = False
    """Whether it is no GLM, and gives `joint_derivatives` and `joint_start` instead of a deviance."""
    has_scale_output: ClassVar[bool] = False
    """Whether its second output is the logarithm of a scale, which is the same in every row."""
    compares_risk_sets: ClassVar[bool] = False
    """Whether it has Cox's partial likelihood."""
    is_conditional: ClassVar[bool] = False
    """Whether it is given the number of events in each stratum, and so predicts only whole strata."""
    is_least_absolute: ClassVar[bool] = False
    is_multinomial: ClassVar[bool] = False
    """Whether each class has coefficients of its own."""
    shares_slopes: ClassVar[bool] = False
    """Whether its outputs differ in their intercepts alone, as those of ordered classes do."""
    parts: ClassVar[tuple[str, ...]] = ()
    """The names of its outputs, where each has a formula of its own."""

    # The words that messages and pages use.
    needs: ClassVar[str] = "numbers"
    regression: ClassVar[str | None] = None
    """The textbook name of its model under the natural link, where it has one."""
    loss_name: ClassVar[str | None] = None
    own_errors: ClassVar[str | None] = None
    """The name of the standard errors that it always has."""
    odds_of: ClassVar[str | None] = None
    """The name of its odds, where they are of no class and no success. {} stands for the response."""
    wider_family: ClassVar[str | None] = None
    """The family to try when the response varies more than this one allows."""
    instead: ClassVar[str | None] = None
    """What to use for a response outside its support, where that is not the gaussian family."""

    @classmethod
    def unfitted(cls, classes: tuple[str, ...] = ()) -> Self:
        return cls(cls.natural_link, 0.0 if cls.has_dispersion else 1.0, classes)

    @classmethod
    def chosen(cls, options: FamilyOptions, is_quasi: bool, is_whole: bool) -> "Family":
        """Returns the variant that suits a model's options, its errors and whether its response is whole."""
        return cls.unfitted()

    @property
    def outputs(self) -> int:
        return 1

    @property
    def is_least_squares(self) -> bool:
        return False

    @property
    def centre(self) -> str:
        """What `mean` returns, in words."""
        return "mean"

    @property
    def ratio_name(self) -> str:
        return "ratio of means"

    @property
    def expectation_link(self) -> Link:
        """The scale on which the confidence intervals of `expectation` are made."""
        return LogMinusLog() if self.horizon else self.natural_link

    @property
    def why_only_ratios(self) -> str | None:
        """Says why it gives only the ratios of its coefficients, and no means or new predictions."""
        return None

    @property
    def limits(self) -> list[float]:
        """The values at which the response is censored."""
        return []

    @property
    def options(self) -> dict[str, float | None]:
        """The FamilyOptions that it was chosen with. Models that differ in them are not nested."""
        return {}

    @property
    def reported_parameters(self) -> dict[str, float]:
        """Its parameters besides the coefficients and the dispersion, by the names that pages give them."""
        return {}

    @property
    def nuisance_parameters(self) -> int:
        """How many parameters are estimated besides the coefficients. The AIC counts them."""
        return int(self.has_dispersion)

    @property
    def in_statsmodels(self) -> StatsmodelsFamily | None:
        return None

    def label_coefficients(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Chooses, orders and labels the rows of its table of coefficients. See inference/coefficients.py."""
        return rows.assign(event=self.classes[1]) if len(self.classes) == 2 else rows

    # The response.

    def outside_support(self, observed: Observed) -> Mask:
        return np.zeros(len(observed), bool)

    def bounds(self, observed: Observed) -> tuple[Floats | float, Floats | float]:
        """Returns the least and the greatest response, for a family that reaches its bounds."""
        return 0.0, np.inf

    def theta_of_response(self, observed: Observed) -> Floats:
        """Returns the response on the natural scale, moved off any bound at which it would be infinite."""
        return self.natural_link(observed.y)

    def theta_of_mean(self, mean: Floats, dispersion: float) -> Floats:
        """Returns the theta at which one trial of weight 1 has this mean."""
        return self.natural_link(mean)

    def linked_response(self, observed: Observed) -> Floats:
        """Returns the response on the scale of the linear predictor."""
        theta = self.theta_of_response(observed)
        return theta if self.link == self.natural_link else self.link(self.natural_link.inverse(theta))

    # The distribution.

    def log_density(self, theta: Floats, observed: Observed) -> Floats:
        raise NotImplementedError

    def cdf(self, values: Floats, theta: Floats, observed: Observed) -> Floats:
        raise NotImplementedError

    def quantile(self, level: float, theta: Floats, observed: Observed) -> Floats:
        raise NotImplementedError

    def point_mass(self, theta: Floats, observed: Observed) -> Floats:
        """Returns the probability of exactly the observed response."""
        return np.exp(self.log_density(theta, observed)) if self.is_discrete else np.zeros(len(observed))

    def mean(self, theta: Floats, observed: Observed) -> Floats:
        return self.natural_link.inverse(theta)

    def variance(self, theta: Floats, observed: Observed) -> Floats:
        raise NotImplementedError

    def probabilities(self, theta: Floats) -> Floats:
        """Returns a column for each class."""
        raise NotImplementedError

    def expectation(self, theta: Floats, observed: Observed) -> Floats:
        """Returns what effects and answers average: a column of means, or one for each class."""
        return self.probabilities(theta) if self.classes else self.mean(theta, observed)[:, None]

    def expectation_slopes(self, theta: Floats, observed: Observed) -> Floats:
        """Returns the derivatives of `expectation`, as rows × its columns × outputs."""
        step = RELATIVE_STEP * np.maximum(np.abs(theta), 1)
        change = self.expectation(theta + step, observed) - self.expectation(theta - step, observed)
        return np.asarray(change / (2 * step[:, None]))[:, :, None]

    def expectation_errors(self, theta: Floats, observed: Observed, cholesky: Floats) -> Floats:
        """Returns the standard errors of `expectation` on the natural scale, by the delta method.

        `cholesky` holds, for each row, a Cholesky factor of the covariance of its outputs.
        """
        errors = np.linalg.norm(self.expectation_slopes(theta, observed) @ cholesky, axis=2)
        link = self.expectation_link
        return np.asarray(errors / link.slope(link(self.expectation(theta, observed))))

    def log_effect(self, scale: str, theta: Floats) -> tuple[Floats, Floats]:
        """Returns the values whose differences are the logarithms of a ratio, such as "odds_ratio".

        Their derivatives come second, as rows × values × outputs.
        """
        identity = np.broadcast_to(np.eye(self.outputs), (len(theta), self.outputs, self.outputs))
        return theta.reshape(len(theta), self.outputs), identity

    def given_strata(self, theta: Floats, observed: Observed) -> Floats:
        """Returns theta given the number of events in each stratum, for a conditional family."""
        raise NotImplementedError

    def location_slopes(self, theta: Floats) -> Floats:
        """Returns the derivatives in theta of the mean on the natural scale."""
        return np.ones((len(theta), 1))

    def with_random_effects(self, observed: Observed, of_new: Floats, of_known: Floats) -> Observed:
        """Adds the variances of the effects of new groups, and of the predicted effects of known ones."""
        raise NotImplementedError

    # Fitting a GLM (McCullagh and Nelder, 1989). Derivatives are in theta, at a dispersion of 1.

    def deviance(self, theta: Floats, observed: Observed) -> Floats:
        raise NotImplementedError

    def derivatives(self, theta: Floats, observed: Observed) -> tuple[Floats, Floats]:
        """Returns the score and the diagonal of the observed information."""
        raise NotImplementedError

    def score(self, theta: Floats, observed: Observed) -> Floats:
        return self.derivatives(theta, observed)[0]

    def information(self, theta: Floats, observed: Observed) -> Floats:
        """Returns the diagonal of the expected information, which standard errors use."""
        return self.derivatives(theta, observed)[1]

    def off_diagonal(self, theta: Floats) -> Floats | None:
        """Returns the rest of the information of several outputs. See `Information`."""
        return None

    def possible_outcomes(self, theta: Floats, observed: Observed, least: float) -> Mask:
        """Returns which outcomes were observed or keep a probability above `least`, with a column for each.

        By default the outcomes are a response of 0 and one above 0.
        """
        above_zero = (observed.y > 0) | (self.natural_link.inverse(theta) > least)
        return np.column_stack([np.ones_like(above_zero), above_zero])

    def fit_dispersion(self, theta: Floats, observed: Observed) -> float:
        """Returns the maximum-likelihood dispersion, for a family whose dispersion is free."""
        return float(np.mean(observed.weights * self.deviance(theta, observed)))

    @property
    def variance_parameter(self) -> float | None:
        """An estimated parameter of the variance function. It and the coefficients are fitted in turn."""
        return None

    def with_variance_parameter(self, theta: Floats, observed: Observed) -> "Family":
        raise NotImplementedError

    def with_spread(self, theta: Floats, observed: Observed, residual_df: int) -> "Family":
        """Returns a family that has no likelihood with Pearson's dispersion, for its prediction intervals."""
        squares = self.score(theta, observed) ** 2 / np.maximum(self.information(theta, observed), TINY)
        return replace(self, dispersion=float(observed.weights @ squares) / max(residual_df, 1))

    # Fitting jointly. A dispersion above 0 is one more parameter, as its logarithm, after the outputs.

    def joint_derivatives(self, theta: Floats, observed: Observed) -> tuple[Floats, Floats]:
        """Returns each row's score, and its whole matrix of observed information."""
        raise NotImplementedError

    def joint_start(self, observed: Observed) -> Floats:
        """Returns the values to start from, which are the same in every row."""
        raise NotImplementedError

    def has_negligible_dispersion(self, theta: Floats) -> bool:
        return False

    def negligible_outputs(self, theta: Floats) -> Mask:
        """Returns which outputs have run to where they change no row's distribution."""
        return np.zeros(self.outputs, bool)
