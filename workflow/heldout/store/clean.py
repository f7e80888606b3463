"""data/clean/<dataset>.json: how the clean table was made."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from typing import Literal

from heldout.language.durations import Duration
from heldout.store.record import FORMAT, Record, if_given

LedgerKind = Literal[
    "reader", "excluded", "copies", "unmatched", "missing", "weight", "frequency", "look-ahead"
]


class Pin(Record):
    """A checksum of the dataset file, by its key there."""

    key: str
    value: str


class SourceRecord(Record):
    name: str
    origin: str
    url: str | None = None
    sha256: str
    verified: bool
    pin: Pin | None = None


class FilePart(Record):
    """One of the files that were stacked."""

    path: str
    rows: int


def file_of_row(parts: Sequence[FilePart], row: int) -> str:
    """Rows count from 1."""
    return parts[bisect_left(list(accumulate(part.rows for part in parts)), row)].path


class LedgerLine(Record):
    reason: str
    count: int
    kind: LedgerKind
    where: str | None = if_given()
    column: str | None = if_given()
    models: list[str] | None = if_given()
    """Those that need the column."""


class Rows(Record):
    raw: int
    dropped: list[LedgerLine]
    train: int
    test: int
    lines: int | None = if_given()
    """With a frequency: the source's own rows. The other counts are those of the table written out."""


class Clock(Record):
    """What puts the rows in time order."""

    column: str | None = None
    doubt: str | None = None
    """Why the order cannot be relied on, and the key that would settle it."""


class LookAhead(Record):
    clock: str
    seconds: float
    months: int = 0


class ReadingNote(Record):
    column: str | None
    note: str


class AbsentHours(Record):
    """A stretch that lies between the hours of these stations' files, and is in none of them."""

    stations: list[str]
    first: str
    last: str
    count: int


class Reading(Record):
    detected: dict[str, str]
    notes: list[ReadingNote]
    unreadable: dict[str, str]
    absent_hours: list[AbsentHours] = []


class Stratum(Record):
    clusters: int
    """The number that were sampled, with those whose rows are all left out. A row may be its own cluster."""
    fraction: float
    """Their share of the population's, or 0 where that is not given."""


class ImputationPlan(Record):
    columns: list[str]
    """The predictors, or the columns that they are derived from. Each imputation model has them all."""
    imputed: list[str]
    """Those of them whose missing values are drawn."""
    derived: list[str]
    """The columns that are computed again from the drawn values, in their order."""


class Cleaning(Record):
    """What cleaning finds out, before anything is written."""

    origin: str
    columns: dict[str, str]
    """The type of each."""
    used: list[str]
    rows: Rows
    raw_classes: dict[str, int]
    gaps: dict[str, int]
    filled: dict[str, int]
    look_ahead: LookAhead | None
    clock: Clock = Clock.model_construct()
    reading: Reading
    parts: list[FilePart] = []
    labels: dict[str, str] = {}
    """What the source file says that its columns hold."""
    horizon: float | None = if_given()
    """For a time to an event: the time at which predictions are made."""
    has_recurrent_events: bool = False
    strata: dict[str, Stratum] | None = if_given()
    """Those of a survey, by their labels. Without strata there is one, whose label is empty."""
    imputation: ImputationPlan | None = if_given()

    @property
    def ahead(self) -> tuple[str, Duration] | None:
        """The clock that `lead` goes by, and how far ahead it looks."""
        found = self.look_ahead
        return (found.clock, Duration(found.months, found.seconds)) if found else None


class CleanRecord(Cleaning):
    format: int = FORMAT
    digest: str
    sources: list[SourceRecord]
    sha256: str
    counted_words: list[str]
    beside: dict[str, str]
    """The hashes of the other files that go with the table."""
