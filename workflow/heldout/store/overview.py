"""overview.json: what the pages show of the data. Its layout is internal."""

from typing import Literal

from pydantic import Field

from heldout.config.tables import Tables
from heldout.store.record import FORMAT, Record, if_given
from heldout.store.summary import ScoreTest


class ColumnAbout(Record):
    label: str = ""
    unit: str = ""
    type: str = ""
    distinct: int | None = if_given()
    """Of a category, or a column in an interaction: how many values it has in the training rows."""
    rate_per: int = 1
    """Of an exposure: the round amount of it for which rates are given."""


class SplitAbout(Record):
    by: str
    column: str | None
    test_from: str | None
    test: float
    seed: int


class Folds(Record):
    folds: int
    seed: int
    by: str = "random"
    group: str | None = None


class Periods(Record):
    """The first and the last time of each split."""

    column: str
    train: list[str] | None = if_given()
    test: list[str] | None = if_given()


class ModelAbout(Record):
    name: str
    group: str
    description: str
    baseline: str | None = "baseline"
    """The intercept-only model that it is compared with; None for such a model itself."""


class QuestionAbout(Record):
    name: str
    kind: Literal["compare", "contrast", "means", "slope", "test"]
    column: str | None
    by: str | None
    scale: Literal["difference", "ratio", "odds_ratio", "hazard_ratio", "time_ratio"]
    has_all_pairs: bool
    contrast: dict[str, dict[str, float]] = {}
    at: float | None = None

    @property
    def columns(self) -> list[str]:
        return list(self.contrast or filter(None, [self.column]))


class Unscored(Record):
    """Of one held-out split: its rows, how many are left out, and each model's part in that."""

    rows: int
    left_out: int
    by_model: dict[str, int]


class Resampling(Record):
    units: str | None = if_given()
    count: int | None = if_given()
    replicates: int | None = if_given()
    seed: int | None = if_given()


class Pairs(Record):
    columns: list[str]
    components_of: Literal["columns", "words"] | None
    rows: int
    sampled: bool
    stored: list[str] = []
    """Every column of sample.parquet, by its name in the dataset."""


class Images(Record):
    columns: list[str]
    width: int
    examples: dict[str, list[str]]


class TellingWord(Record):
    word: str
    label: str = Field(validation_alias="class", serialization_alias="class")
    rows_of_class: int
    other_rows: int
    class_size: int
    other_size: int


class Course(Record):
    """Observed and predicted values along the clock. Times are in days since 1970."""

    times: list[float]
    observed: list[float | None]
    predicted: list[float | None]
    low: list[float | None]
    high: list[float | None]
    averaged_over: str = ""
    """What each point is the mean of, unless it is one row."""


class Timeline(Record):
    model: str
    clock: str
    is_ahead: bool
    """Whether the times are those that the forecasts are for."""
    whole: Course
    close_up: Course | None
    is_a_week: bool


class Mistake(Record):
    row: int
    observed: str
    predicted: str
    pixels: str


class Mistakes(Record):
    model: str
    worst: list[Mistake]


class Change(Record):
    """What the dataset file does to a column."""

    column: str
    kind: Literal["renamed", "derived", "recoded", "missing", "filled"]
    how: str


class SurvivalCurve(Record):
    label: str
    people: int
    events: int
    person_time: float
    median: list[float | None]
    """With the ends of its 95% confidence interval. Each is None where it is not reached."""
    at_risk: list[int]
    times: list[float]
    """Those of the steps of the curve, from 0 to the longest follow-up."""
    survival: list[float]
    low: list[float | None]
    high: list[float | None]


class FollowUp(Record):
    """The Kaplan–Meier curves of all the clean rows."""

    event: str
    by: str | None
    ticks: list[float]
    """The times at which the rows at risk are counted."""
    curves: list[SurvivalCurve]
    log_rank: ScoreTest | None
    notes: list[str]


class Overview(Record):
    format: int = FORMAT
    title: str
    description: str
    credit: str
    terms: str
    response: str
    has_classes: bool
    has_process: bool = False
    """Whether there is a truth.json."""
    columns: dict[str, ColumnAbout]
    split: SplitAbout
    cross_validation: Folds | None
    periods: Periods | None
    models: list[ModelAbout]
    held_out: str | None
    best: str | None
    best_by: str | None
    unjudged: list[str] = []
    """The models whose weights the scores ignore."""
    questions: list[QuestionAbout] = []
    described_by: str | None = None
    row_keys: dict[str, str] = {}
    sampling_weights: str | None = None
    unscored: dict[str, Unscored]
    bootstrap: Resampling
    irreducible: float | None
    costs: dict[str, dict[str, float]]
    predict: list[str]
    pairs: Pairs
    images: Images | None
    words: list[TellingWord]
    timeline: Timeline | None = None
    mistakes: Mistakes | None = None
    changes: list[Change] = []
    follow_up: FollowUp | None = None
    tables: Tables = Tables()
