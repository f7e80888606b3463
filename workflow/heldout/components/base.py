"""The interface of a component, and the records that it gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Protocol

import pandas as pd

from heldout.components.change import Change
from heldout.config.model import Errors, Model
from heldout.display.formats import name_of_errors, number
from heldout.display.grid import Grid
from heldout.store.audit import Aspect, Severity
from heldout.store.results import ModelFiles
from heldout.store.summary import Summary
from heldout.store.tables import Table

# With fewer, clustered standard errors tend to be too small.
FEWEST_CLUSTERS = 15


@dataclass(frozen=True)
class OwnScores:
    """The scores of a model that does not compete with those of the mean, and how to read them."""

    loss: str
    other: str | None
    note: str
    caption: str

    @property
    def metrics(self) -> list[str]:
        return list(filter(None, [self.loss, self.other]))


@dataclass
class Traits:
    """What the pages and the audit may ask of any model. The defaults hold for a generalised linear model."""

    has_classical_errors: bool
    has_standard_errors: bool = True
    has_residual_df: bool = True
    intercepts_are_ratios: bool = True
    predicts_the_response: bool = True
    """Whether its predictions can be set against the response, as errors."""
    competes: bool = True
    """Whether it may be named the best predictor. A model that only estimates an effect may not."""
    group_columns: list[str] = field(default_factory=list)
    """The columns whose groups have random effects."""
    absorbed_columns: list[str] = field(default_factory=list)
    absorbed_terms: list[str] = field(default_factory=list)
    """The columns of the design matrix that have no estimate because of those."""
    share_below: float | None = None
    """The share of rows that should lie below the predictions. Such residuals follow no distribution."""
    own_scores: OwnScores | None = None
    terms_in_several_parts: list[str] = field(default_factory=list)


@dataclass
class Wording:
    """The phrases that describe a model, each for one place in the page, the paper's tables or `show`."""

    model: str
    response: str
    label: Callable[[str], str]
    """Gives a column's label."""
    kind: str
    """Stands under the model's name among the scores."""
    regression: str
    """Names the kind of model as a textbook does."""
    fitted_by: str
    errors: str
    """Names the standard errors in a few words."""
    estimation: str
    """Says in the model's section how it was fitted."""
    analysis_of: str
    log_likelihood: str = "Log-likelihood"
    other_formulas: dict[str, str] = field(default_factory=dict)
    settings: list[str] = field(default_factory=list)
    """`show` prints these after the family and the link."""
    methods_settings: list[str] = field(default_factory=list)
    methods_errors: str | None = None
    """A clause on its standard errors and intervals, where they are none of the kinds under `errors`."""
    methods_distribution: str | None = None
    """Names the distribution of its tests, where that is not the usual one."""
    methods_missing: str = ""
    """A clause on what was done about missing values."""
    methods_predictions: str = ""
    """A sentence on the predictions that answers are made from."""
    coefficients_note: str = ""
    units_of_parts: dict[str, str] = field(default_factory=dict)
    selected_by: str | None = None
    """Names what holds some coefficients at exactly 0. Long tables leave those out."""
    common_odds: str | None = None
    """Names the odds, where one odds ratio serves every class."""
    odds_against: str = ""
    coefficients_of: str | None = None
    """Names what a coefficient changes, where that is not what the model predicts."""
    held_alike: list[str] = field(default_factory=list)
    """The columns that its estimates are adjusted for, besides those of its terms."""
    coefficient_clause: str = ""
    """Goes with every sentence on a coefficient, to say what it holds for."""
    average_clause: str = ""
    """Goes with every sentence on averaged predictions."""
    rows_left_out: str = ""
    """A sentence on the rows that this model alone leaves out."""
    causal_note: str = (
        "These are associations. One is a causal effect only if the model adjusts for every common cause of "
        "the predictor and the response, and for nothing that the predictor itself affects."
    )
    crude_model: str = "the same kind of model"
    paper_rows: dict[str, str] = field(default_factory=dict)
    paper_classes_note: str = ""
    paper_notes: list[str] = field(default_factory=list)

    def add_clause(self, clause: str) -> None:
        """Adds it to every sentence on an estimate."""
        self.coefficient_clause = ", ".join(filter(None, [self.coefficient_clause, clause]))
        self.average_clause = ", ".join(filter(None, [self.average_clause, clause]))

    @classmethod
    def of_plain_model(
        cls, summary: Summary, model: str, response: str, label: Callable[[str], str]
    ) -> "Wording":
        errors = name_of_errors(summary.errors.kind, summary.errors.columns, summary.errors.lags)
        parameters = {name: number(value) for name, value in summary.family_parameters.items()}
        estimation = [f"Its {name} is {value}." for name, value in parameters.items()]
        estimation.append(f"The standard errors are {errors}.")
        fitted_by = "maximum likelihood" if summary.meaning.has_likelihood else "quasi-likelihood"
        is_least_squares = summary.r2 is not None or summary.meaning.loss == "squared"
        return cls(
            model,
            response,
            label,
            kind=summary.family or "given predictions",
            regression=summary.meaning.regression
            or f"generalised linear model ({summary.family} family, {summary.link} link)",
            fitted_by="least squares" if is_least_squares else fitted_by,
            errors=errors,
            estimation=" ".join(estimation) if summary.converged else "",
            settings=[f"{name}: {value}" for name, value in parameters.items()],
            methods_settings=[f"the {name} at {value}" for name, value in parameters.items()],
            analysis_of="deviance" if summary.r2 is None else "variance",
            coefficients_note=f"The event is that {response} is “{summary.event}”." if summary.event else "",
        )


@dataclass(frozen=True)
class Curves:
    """A figure of lines."""

    name: str
    lines: pd.DataFrame
    """Has a column for each line, the most important first. Its index is x, in rising order."""
    x_label: str
    y_label: str
    legend_title: str
    caption: str
    named: int
    """The legend names this many lines, and the rest are grey."""
    is_log_reversed: bool = False


@dataclass(frozen=True)
class Finding:
    severity: Severity
    message: str
    model: str | None = None
    undermines: tuple[Aspect, ...] | None = None
    """Is given where it differs from what the check usually undermines."""
    terms: tuple[str, ...] = ()
    only_coefficients: bool = False
    change: Change | None = None
    brief: str | None = None
    """Is given where it can say more than the check's usual sentence."""
    errors: Errors | None = None
    """The standard errors that allow for what was found."""


ModelCheck = Callable[[ModelFiles, Model, Table], Iterator[Finding]]
"""Is given a model's results, its settings and the clean table."""


class Columns(Protocol):
    """The labels and units of a dataset's columns."""

    response: str

    def label(self, column: str) -> str: ...

    def unit(self, column: str) -> str: ...


@dataclass(frozen=True)
class Component(ABC):
    summary: Summary

    @abstractmethod
    def applies(self) -> bool: ...

    @abstractmethod
    def amend_wording(self, wording: Wording) -> None: ...

    def amend_traits(self, traits: Traits) -> None:
        return None

    def sentences(self, columns: Columns) -> list[str]:
        """Returns what must be read beside the model's effects."""
        return []

    def tables(self, model: ModelFiles) -> dict[str, Grid]:
        """Returns its own tables, by their titles."""
        return {}

    def curves(self, model: ModelFiles) -> list[Curves]:
        return []

    def checks(self) -> dict[str, ModelCheck]:
        """Returns its part in the audit's checks, by their ids."""
        return {}
