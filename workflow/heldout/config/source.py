"""The `source` and `columns` sections: where a table comes from and how it is read."""

import itertools
import math
from pathlib import PurePosixPath
from typing import Annotated, Literal, Self
from urllib.parse import unquote, urlsplit

from pydantic import Field, model_validator

from heldout.config.base import Label, Section, Seed
from heldout.config.simulation import Simulation

MOST_FILES = 10_000
SOURCE_FILE = "source_file"
Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Url = Annotated[str, Field(pattern=r"^https?://\S+$")]
FileName = Annotated[str, Field(pattern=r"^[^./\\\x00][^/\\\x00]*$")]


def has_wildcard(path: str) -> bool:
    return any(mark in path for mark in "*?[")


class RemoteFile(Section):
    """One file to download. With no checksum, whatever arrives first is kept and its hash recorded."""

    name: FileName
    """Its name under data/raw/<source>/ and in a mirror."""
    urls: Annotated[tuple[Url, ...], Field(min_length=1)]
    """Tried in order."""
    member: str | None = None
    """Where a URL gives a zip archive, the member that is the file."""
    sha256: Sha256 | None = None
    git_blob: Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")] | None = None
    """The git blob id, for a file whose SHA-256 is not known."""
    members_sha256: Sha256 | None = None
    """For a tar archive: a digest of its members' names and bytes, accepted in place of `sha256`."""
    for_each: dict[str, tuple[Annotated[Label, Field(pattern=r"^[\w-]+$")], ...]] = Field(default={})
    """Repeats the file for every combination of these values, put in for {key} in `name` and `urls`."""

    def expanded(self) -> list["RemoteFile"]:
        files = []
        for values in itertools.product(*self.for_each.values()):
            texts = [self.name, *self.urls]
            for key, value in zip(self.for_each, values, strict=True):
                texts = [text.replace(f"{{{key}}}", value) for text in texts]
            files.append(self.model_copy(update={"name": texts[0], "urls": tuple(texts[1:]), "for_each": {}}))
        return files


class TableFormat(Section):
    """How a table was saved. Give only what cannot be detected."""

    sheet: Label | None = None
    """The sheet of a workbook."""
    delimiter: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    decimal: Literal[".", ","] | None = None
    thousands: Literal[",", ".", " ", "'"] | None = None
    encoding: str | None = None
    header_line: Annotated[int, Field(ge=1)] | None = None
    """The line that holds the column names, counted from 1."""
    data_line: Annotated[int, Field(ge=2)] | None = None
    """The first line of data, where more lines of text follow the column names."""
    comment: Annotated[str, Field(pattern=r"^[!-~]{1,2}$")] | None = None
    """Lines that start with this are left out."""
    quote: Annotated[str, Field(pattern=r"^([!-/:-@\[-`{-~]|none)$")] | None = None
    """The character around cells, or none where quotes are only text."""
    row_names: bool | None = None
    """Whether each row starts with a name that has no column name, as in R's write.table."""
    catalog: str | None = None
    """The .sas7bcat file with the value labels of a SAS table."""
    totals_row: bool | None = None
    """Whether the last row is a row of totals."""
    missing: tuple[Label, ...] = ()
    """More cells that mean a missing value, in every column."""

    def with_missing_of(self, source: "TableFormat") -> Self:
        """Unless it names its own. A code such as -999 would otherwise be taken for a measurement."""
        if "missing" in self.model_fields_set:
            return self
        return self.model_copy(update={"missing": source.missing})


class StandIn(Section):
    """Simulated files in a publisher's raw format."""

    seed: Seed = 0
    size: Annotated[int, Field(ge=100, le=1_000_000)] | None = None
    """Hours or messages to draw."""


class Source(TableFormat):
    """Exactly one of path, url, files, sample, stand_in and simulate."""

    path: str | Annotated[tuple[str, ...], Field(max_length=MOST_FILES)] | None = None
    """A local file, relative to the working directory. The files of a pattern or a list are stacked."""
    url: Url | None = None
    """A single file to download."""
    sha256: Sha256 | None = None
    """The checksum of `url` or `path`."""
    files: tuple[RemoteFile, ...] = ()
    sample: FileName | None = None
    """A file or folder of real rows that ships with heldout."""
    stand_in: StandIn | None = None
    """Simulated files for `reader`."""
    simulate: Simulation | None = None
    """A known generating process."""
    reader: Literal["table", "lecture_weather", "meteoswiss", "enron", "mnist", "lymphoma"] = "table"
    credit: str = ""
    """Who made the data."""
    terms: str = ""
    """Its licence or terms of use."""

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        origins = ("path", "url", "files", "sample", "stand_in", "simulate")
        if sum(bool(getattr(self, origin)) for origin in origins) != 1:
            raise ValueError(f"give exactly one of: {', '.join(origins)}")
        if self.sha256 and not (self.url or self.path):
            raise ValueError("sha256 goes with url or path; under files, each file has its own")
        if self.sha256 and isinstance(self.path, tuple):
            raise ValueError("sha256 is the checksum of one file, and path is a list")
        if self.stand_in and self.reader not in ("lecture_weather", "enron"):
            raise ValueError("stand_in needs reader: lecture_weather or reader: enron")
        count = sum(math.prod(map(len, file.for_each.values())) for file in self.files)
        if count > MOST_FILES:
            raise ValueError(f"for_each gives {count:,} files, and the limit is {MOST_FILES:,}")
        names = [file.name for file in self.remote_files]
        if len(set(names)) < len(names):
            raise ValueError("two files have the same name")
        return self

    @property
    def written_paths(self) -> tuple[str, ...]:
        return (self.path,) if isinstance(self.path, str) else self.path or ()

    @property
    def may_stack(self) -> bool:
        """As far as can be told without looking for a file that has the pattern as its name."""
        has_several = isinstance(self.path, tuple) or len(self.remote_files) > 1
        return self.reader == "table" and (has_several or any(map(has_wildcard, self.written_paths)))

    @property
    def remote_files(self) -> list[RemoteFile]:
        if self.url:
            name = PurePosixPath(unquote(urlsplit(self.url).path).replace("\\", "/")).name.lstrip(".")
            return [RemoteFile(name=name or "download", urls=(self.url,), sha256=self.sha256)]
        return [file for pattern in self.files for file in pattern.expanded()]

    @property
    def kind(self) -> Literal["real", "sample", "simulated"]:
        if self.stand_in or self.simulate:
            return "simulated"
        return "sample" if self.sample else "real"


class Join(TableFormat):
    """A table with more columns, and one row for each key."""

    path: str
    key: Label | Annotated[tuple[Label, ...], Field(min_length=1)]
    """The column, or columns, that both tables have."""
    rename: dict[Label, Label] = Field(default={})
    """Old name: new name, for this table's columns."""

    @property
    def keys(self) -> list[str]:
        return [self.key] if isinstance(self.key, str) else list(dict.fromkeys(self.key))


class Column(Section):
    """What cannot be inferred about one column."""

    type: Literal["number", "category", "time", "text"] | None = None
    format: str | None = None
    """For a time: its strptime format, such as "%d/%m/%Y"."""
    missing: tuple[Label, ...] = ()
    """More cells that mean a missing value."""
    latest_year: Annotated[int, Field(ge=1000, le=2200)] | None = None
    """For a time: the latest year that two digits can mean."""
    swapped: bool | None = None
    """For a time: whether a spreadsheet swapped day and month in the dates that it converted."""
    zones: dict[str, Annotated[str, Field(pattern=r"^[-+](0\d|1[0-4]):[0-5]\d$")]] = Field(default={})
    """For a time: the offset from UTC of each name of a zone, such as IST: "+05:30"."""
    strip: tuple[Annotated[Label, Field(pattern=r"^[^\\\d]+$")], ...] = ()
    """For a number: marks to take off its start or end, such as "<" or a flag."""
    unit: Label = ""
    label: Label = ""
    """The name shown on pages and axes."""
    levels: tuple[Label, ...] | dict[Label, Label] | None = None
    """A list (the order) or a map (new labels, in order; two codes may share one)."""
    reference: Label | None = None
    """The level that the others are compared with."""
    fill: Literal["median", "missing"] | None = None
    """Fill missing values with the training median, or give them a level named `missing`."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        needs = {
            "levels": (self.levels is not None, "category"),
            "reference": (self.reference is not None, "category"),
            "format": (self.format is not None, "time"),
            "latest_year": (self.latest_year is not None, "time"),
            "swapped": (self.swapped is not None, "time"),
            "zones": (bool(self.zones), "time"),
            "strip": (bool(self.strip), "number"),
            "fill: median": (self.fill == "median", "number"),
            "fill: missing": (self.fill == "missing", "category"),
        }
        for key, (given, needed) in needs.items():
            if given and self.implied_type != needed:
                raise ValueError(f"{key} is for type {needed}, but this column is a {self.implied_type}")
        if isinstance(self.levels, tuple) and len(set(self.levels)) < len(self.levels):
            raise ValueError("levels lists a level twice")
        return self

    @property
    def implied_type(self) -> str | None:
        if self.type:
            return self.type
        if self.levels is not None or self.reference is not None or self.fill == "missing":
            return "category"
        if self.format or self.latest_year or self.zones or self.swapped is not None:
            return "time"
        return "number" if self.fill == "median" or self.strip else None
