"""summary.json: a model in one record."""

from typing import Any, Literal

from pydantic import model_validator

from heldout.language.formulas import WIDE, parse_formula
from heldout.store.record import FORMAT, Record, if_given


class StrengthSearch(Record):
    candidates: list[float]
    deviances: list[float | None]
    folds: int
    seed: int


class Penalty(Record):
    standardize: bool
    strength: float
    cross_validation: StrengthSearch | None = if_given()


class ScoreTest(Record):
    statistic: float
    df: int
    p_value: float


class Diagnostics(Record):
    """The measurements that the audit judges."""

    variance_inflation: dict[str, float | None] | None = if_given()
    inflation_within_units: dict[str, float | None] | None = if_given()
    """Where units have effects of their own: the same, among the other predictors within the units."""
    is_unique: bool = True
    """Whether no other coefficients have the same loss."""
    pearson_dispersion: float | None = if_given()
    largest_cooks_distance: float | None = if_given()
    condition_number: float | None = if_given()
    """Of the design as the user wrote it, in its units."""
    most_influential: str | None = if_given()
    most_influential_row: int | None = if_given()
    """Its place among the rows of the source."""
    zeros: float | None = if_given()
    expected_zeros: float | None = if_given()
    at_limits: int | None = if_given()
    unequal_odds: ScoreTest | None = if_given()
    proportional_hazards: dict[str, ScoreTest] | None = if_given()
    """A test of each term of a Cox model."""


class VarianceComponent(Record):
    grouping: str | None
    """None for the residual."""
    term: str
    variance: float
    correlations: list[float | None] = []
    """With the earlier terms of its grouping."""


class RandomSummary(Record):
    components: list[VarianceComponent]
    levels: dict[str, int]
    intraclass_correlation: float | None
    """The groups' share of the variance; with slopes, on average over the rows. Counts have none."""
    on_boundary: bool


class AbsorbedSummary(Record):
    levels: dict[str, int]
    singletons: int
    """The rows that were left out for being alone in a level."""
    rows_of_zeros: int
    """The rows that were left out for being in a level whose counts are all 0."""
    within_r2: float | None = None
    predictors: list[str] = []
    """The columns of the design matrix that the effects absorb."""
    constant_within: dict[str, str] = {}
    """For each column of the table that is constant within the levels of an effect, that effect."""


class InstrumentCoefficient(Record):
    term: str
    estimate: float
    std_error: float | None


class FirstStage(Record):
    column: str
    coefficients: list[InstrumentCoefficient]
    f_statistic: float | None = None
    df: int | None = None
    df_residual: float | None = None
    p_value: float | None = None


class InstrumentsSummary(Record):
    first_stages: list[FirstStage]
    overidentification: ScoreTest | None
    """It needs more instruments than endogenous columns."""


class SurveySummary(Record):
    """It names the columns of the design."""

    weights: str | None
    strata: str | None
    clusters: str | None
    population: str | None
    fitted_strata: int
    fitted_clusters: int | None
    df: float | None


class MissingPattern(Record):
    columns: list[str]
    """Those that have no value."""
    rows: int


class ImputationSummary(Record):
    draws: int
    seed: int
    missing: dict[str, int]
    """The number of missing values in each of the model's columns that has any."""
    patterns: list[MissingPattern]
    """The commonest ones."""
    complete_rows: int
    predictors: list[str]
    """The columns of the imputation models, besides the response."""


class FitSummary(Record):
    """What an estimator knows of its fit."""

    n: int
    estimator: str | None = None
    """What made the estimates."""
    covariance_by: str | None = None
    """What made the standard errors; None where there are none."""
    exact_fit: bool = False
    separation: bool = False
    ridge: Penalty | None = None
    lasso: Penalty | None = if_given()
    random: RandomSummary | None = if_given()
    absorbed: AbsorbedSummary | None = if_given()
    instruments: InstrumentsSummary | None = if_given()
    survey: SurveySummary | None = if_given()
    imputation: ImputationSummary | None = if_given()
    log_likelihood: float | None = None
    aic: float | None = None
    deviance: float | None = None
    rank: int | None = None
    df_residual: int | None = None
    dispersion: float | None = None
    r2: float | None = None
    adjusted_r2: float | None = None
    df_tests: float | None = None
    """None for z tests."""
    clusters: int | None = None
    """With clusters in two ways, the smaller number."""
    diagnostics: Diagnostics = Diagnostics.model_construct()

    @property
    def is_penalised(self) -> bool:
        return bool(self.ridge or self.lasso)


class ErrorsRecord(Record):
    kind: str
    column: str | None = if_given()
    second_column: str | None = if_given()
    lags: int | None = if_given()

    @property
    def columns(self) -> list[str]:
        return list(filter(None, [self.column, self.second_column]))


class TermShape(Record):
    """What a page needs to put a term into words."""

    term: str
    kind: str
    columns: list[str]
    width: int
    two_values: list[float] | None = if_given()
    """Of a column that has no others in the training rows."""
    is_whole: bool = False
    divisor: float = 1.0
    """A coefficient is for this many of the column's own units."""
    is_in_zero_part: bool = False
    is_partial: bool = False
    """Whether its coefficients are only part of a predictor's effect."""


class Reference(Record):
    """A level that has no column of its own, since the others are measured from it."""

    whole_term: str
    term: str


class FinalFit(Record):
    converged: bool
    reason: str | None = if_given()
    n: int | None = if_given()
    references: list[Reference] = []
    random: RandomSummary | None = if_given()
    absorbed: AbsorbedSummary | None = if_given()
    instruments: InstrumentsSummary | None = if_given()
    survey: SurveySummary | None = if_given()
    imputation: ImputationSummary | None = if_given()


class Meaning(Record):
    """What the family and its link make of the numbers, so that no page or check need know either."""

    effect: Literal["difference", "ratio", "odds ratio", "other"] = "difference"
    ratio_name: str | None = None
    is_per_class: bool = False
    is_ordered: bool = False
    loss: str | None = None
    own_errors: str | None = None
    """Where the family brings robust standard errors of its own: whose they are."""
    wider_family: str | None = None
    has_likelihood: bool = True
    has_case_weights: bool = False
    """Whether a weight multiplies a row's log-likelihood."""
    has_mass_at_zero: bool = False
    odds_of: str | None = if_given()
    regression: str | None = if_given()
    """The textbook name of the model, where it has one."""


class Summary(FitSummary):
    format: int = FORMAT
    family: str | None
    formula: str | None
    """None for a column of predictions."""
    response: str
    roles: dict[str, str]
    combined_keys: list[str] = []
    """Its keys, in the words of config/combinations.py."""
    family_parameters: dict[str, float] = {}
    errors: ErrorsRecord
    sweep: dict[str, int | float]
    n_total: int
    converged: bool = True
    reason: str | None = if_given()
    link: str | None = None
    centre: str = "mean"
    quantile: float | None = if_given()
    zero: str | None = if_given()
    horizon: float | None = if_given()
    """For a time to an event: its predictions are the probabilities of no event by this time."""
    ties: str | None = if_given()
    limits: list[float] | None = if_given()
    """The values at which the response is censored."""
    meaning: Meaning = Meaning.model_construct()
    discrete: bool = False
    classes: list[str] = []
    event: str | None = None
    columns: int = 0
    predictors: list[str] = []
    categories: list[str] = []
    terms: list[TermShape] = []
    references: list[Reference] = []
    coded_otherwise_in_r: list[str] = []
    aliased: list[str] = []
    aliased_with: list[str] = []
    """The coefficients that take in the effects of the aliased columns."""
    separated: list[str] = []
    dispersion_ml: float | None = None
    final_fit: FinalFit | None = None
    cv_failure: str | None = None
    files: dict[str, str] = {}
    """The hash of each file that was written with it, in the model's folder."""
    digest: str = ""

    @model_validator(mode="before")
    @classmethod
    def _from_first_release(cls, keys: Any) -> Any:
        """It left the meaning to be told from the names of the family and the link."""
        if not isinstance(keys, dict) or "meaning" in keys or not keys.get("link"):
            return keys
        meaning = Meaning(
            effect=FIRST_RELEASE_EFFECTS[keys["link"]],
            is_per_class=keys["family"] == "categorical",
            own_errors="QuantReg" if keys["family"] == "laplace" else None,
        )
        return {**keys, "meaning": meaning}

    @property
    def has_one_curve(self) -> bool:
        """An exposure, trials, an offset or effects give each row its own mean. A censored time has none."""
        return not ({"exposure", "trials", "offset", "event"} & set(self.roles) or self.absorbed)

    @property
    def quoted_fit(self) -> "FinalFit | Summary":
        return self.final_fit if self.final_fit and self.has_final_fit else self

    @property
    def quoted_references(self) -> list[Reference]:
        return self.quoted_fit.references

    @property
    def narrow_predictors(self) -> list[str]:
        """Returns the predictors that are not pixels, genes or words."""
        names = [name for term in self.terms if term.kind not in WIDE for name in term.columns]
        if "strata" in self.roles and (strata := parse_formula(self.formula or "").strata):
            names += [name for name in strata.columns if name in self.predictors]
        return list(dict.fromkeys(names))

    @property
    def has_final_fit(self) -> bool:
        return self.final_fit is not None and self.final_fit.converged


FIRST_RELEASE_EFFECTS: dict[str, Any] = {"identity": "difference", "log": "ratio", "logit": "odds ratio"}
