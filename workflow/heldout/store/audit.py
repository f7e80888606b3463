"""audit.json and manifest.json."""

from typing import Any, Literal

from heldout.store.clean import Reading, Rows, SourceRecord
from heldout.store.record import FORMAT, Record

Severity = Literal["pass", "note", "warn", "fail"]
SEVERITIES: tuple[Severity, ...] = ("pass", "note", "warn", "fail")
# The intervals are those of coefficients and answers, with their p-values. Prediction intervals are scored.
Aspect = Literal["scores", "coefficients", "intervals"]
ASPECTS: tuple[Aspect, ...] = ("scores", "coefficients", "intervals")


class OtherInterval(Record):
    """A row of answers.csv, with the standard errors that a finding calls for."""

    question: str
    by: str
    what: str
    response_class: str
    low: float
    high: float


class FindingRecord(Record):
    check: str
    severity: Severity
    model: str | None
    message: str
    undermines: list[Aspect] = []
    terms: list[str] = []
    """The coefficients or predictors that it bears on. None stands for all."""
    only_coefficients: bool = False
    """Whether `terms` names single coefficients, and spares all else that is made from their columns."""
    applies: bool = True
    """Is false for a check that could not have found anything here. Its severity is pass."""
    brief: str = ""
    """One sentence, to go with a number that it bears on."""
    change: dict[str, Any] | None = None
    """A JSON Merge Patch on the dataset file, or None where no setting can help."""
    other_errors: str = ""
    """Names the standard errors of `other_intervals`."""
    other_intervals: list[OtherInterval] = []

    @property
    def is_raised(self) -> bool:
        return self.severity in ("warn", "fail")

    def __str__(self) -> str:
        model = f' (model "{self.model}")' if self.model else ""
        return f"{self.severity}, {self.check}{model}: {self.message}"


class ClaimRecord(Record):
    what: str
    published: float
    tolerance: float
    citation: str
    reproduced: int | float | None
    status: Literal["reproduced", "differs", "not checked"]
    reason: str


class WantedFile(Record):
    name: str
    urls: list[str]


class Replaced(Record):
    """A dataset that falls back to this one, with the files that would let it be built."""

    dataset: str
    folder: str
    files: list[WantedFile]


class HashedFile(Record):
    path: str
    sha256: str


class GitState(Record):
    commit: str
    modified: bool


class Software(Record):
    code: dict[str, str]
    """The hash of each stage's."""
    libraries: dict[str, str]


class Provenance(Software):
    heldout: str
    sources: list[SourceRecord]
    dataset_files: dict[str, str]
    clean_table: HashedFile
    clean_files: dict[str, str]
    seeds: dict[str, int]
    git: dict[str, GitState | None]
    reading: Reading


class Audit(Record):
    format: int = FORMAT
    dataset: str
    digest: str
    data: Literal["real", "sample", "simulated"]
    stands_in_for: list[Replaced]
    verdict: Severity
    provenance: Provenance
    rows: Rows
    findings: list[FindingRecord]
    claims: list[ClaimRecord]
    files: dict[str, str] = {}
    """The hash of each file that was written with it."""


class LeadPicture(Record):
    """The figure that opens the page, and stands for it on the index."""

    name: str
    panel: int | None
    """None for all of them."""
    caption: str


class Manifest(Record):
    format: int = FORMAT
    digest: str
    code: str
    libraries: dict[str, str]
    answer: str = ""
    """With the verdict, for the terminal, which reads no table."""
    answers: list[str] = []
    """To the dataset's questions."""
    verdict: str = ""
    picture: LeadPicture | None = None
    files: dict[str, str]


class PageRecord(Record):
    """Of the index or the lessons."""

    digest: str
    sha256: str
