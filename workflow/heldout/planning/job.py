"""A job of one dataset, and what its record says of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pydantic import Field

from heldout import paths
from heldout.config.dataset import Dataset
from heldout.store.journal import Writer
from heldout.store.outputs import BY_STAGE, FIT
from heldout.store.record import Record

# A job rests on all of its dataset's jobs of a lower rank.
RANKS = {"prepare": 0, "fit": 1, "assess": 2, "truth": 2, "report": 3}


@dataclass(frozen=True)
class Job:
    stage: str
    dataset: str
    group: str = ""
    """For a fit: a model, or a sweep of them."""

    def writers(self, spec: Dataset) -> list[Writer]:
        if self.stage == "fit":
            return [Writer(self.dataset, "fit", model) for model in spec.fit_groups[self.group]]
        return [Writer(self.dataset, self.stage)]


def jobs_of(name: str, spec: Dataset) -> list[Job]:
    jobs = [
        Job("prepare", name),
        *(Job("fit", name, group) for group in spec.fit_groups),
        Job("assess", name),
    ]
    if spec.source.simulate:
        jobs.append(Job("truth", name))
    return [*jobs, Job("report", name)]


def record_of(writer: Writer) -> Path:
    """The JSON file that is written last."""
    if writer.stage == "prepare":
        return paths.clean_record(writer.dataset)
    if writer.stage == "fit":
        return paths.model_folder(writer.dataset, writer.model) / FIT.always[-1]
    return paths.RESULTS / writer.dataset / BY_STAGE[writer.stage].always[-1]


class _Common(Record):
    """The keys by which every record, of any release, tells what it was made from and with."""

    digest: str
    files: dict[str, str] = Field(default={})
    sha256: str = ""
    beside: dict[str, str] = Field(default={})


@dataclass(frozen=True)
class Receipt:
    digest: str
    files: Mapping[Path, str]
    """With their hashes."""


@cache
def _parse_receipt(writer: Writer, content: bytes) -> Receipt:
    """Planning asks for a record many times. Remembered by content, the answer cannot be out of date."""
    record = _Common.model_validate_json(content)
    if writer.stage != "prepare":
        folder = record_of(writer).parent
        return Receipt(record.digest, {folder / name: one for name, one in record.files.items()})
    beside = {Path(name): one for name, one in record.beside.items()}
    return Receipt(record.digest, {paths.clean_table(writer.dataset): record.sha256, **beside})


def receipt_of(writer: Writer) -> Receipt | None:
    """None unless its record can be read."""
    try:
        return _parse_receipt(writer, record_of(writer).read_bytes())
    except (OSError, ValueError):
        return None
