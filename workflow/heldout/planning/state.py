"""What a working directory holds now: which datasets are current, replaced, unavailable or failed."""

from itertools import takewhile
from pathlib import Path

from heldout import paths
from heldout.config.load import Catalogue
from heldout.config.settings import Settings
from heldout.planning.code import code_hash
from heldout.planning.digests import Digests
from heldout.planning.job import Job, jobs_of, receipt_of, record_of
from heldout.store.audit import PageRecord
from heldout.store.journal import Writer
from heldout.store.listing import Entry, Status, Unreachable

OK, UNREACHABLE, OFFLINE = "ok", "unreachable", "unreachable, as the run was offline"
PAGES = ("index", "lessons")
LESSONS_NEED = ("blackboard", "sine")
# Each job touches it, so that a run can tell at its end whether any of its jobs ran.
LAST_JOB = paths.STATE / "last job"


def probe_file(source: str) -> Path:
    return paths.STATE / "probes" / f"{source}.txt"


def fetch_receipt(source: str) -> Path:
    return paths.STATE / "fetched" / f"{source}.txt"


def page_record(page: str) -> Path:
    """The digest and the hash of results/<page>.html."""
    return paths.STATE / f"{page}.json"


def failure_folder(dataset: str) -> Path:
    return paths.STATE / "failures" / dataset


def _probe_lines(source: str) -> list[str]:
    """The first line is the verdict, and each indented one is a URL that was tried."""
    path = probe_file(source)
    return path.read_text(encoding="utf-8").splitlines() if path.is_file() else []


def read_probe(source: str) -> str | None:
    return next(iter(_probe_lines(source)), None)


class State:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.catalogue = Catalogue()
        self.digests = Digests(self.catalogue, settings)

    @property
    def requested(self) -> list[str]:
        """An invalid file cannot say whether its dataset is a default one, so it counts as one."""
        catalogue = self.catalogue
        return list(self.settings.datasets) or [
            name for name in catalogue.paths if catalogue.fault(name) or catalogue[name].spec.default
        ]

    @property
    def has_lessons(self) -> bool:
        return all(name in self.requested for name in LESSONS_NEED)

    def is_at_hand(self, name: str) -> bool:
        return None not in self.digests.source_paths(name)

    def may_go_without(self, name: str) -> bool:
        if self.catalogue.fault(name):
            return False
        spec = self.catalogue[name].spec
        return self.settings.fallback and not self.settings.datasets and bool(spec.fallback or spec.optional)

    def is_unreachable(self, name: str) -> bool:
        """And may therefore be gone without."""
        return (
            self.may_go_without(name)
            and not self.is_at_hand(name)
            and read_probe(self.catalogue[name].source_name) in (UNREACHABLE, OFFLINE)
        )

    def preferred_to(self, name: str) -> list[str]:
        """The requested datasets that would fall back to this one."""
        requested = self.requested
        return [other.name for other in self.catalogue.stands_in_for(name) if other.name in requested]

    def built_for(self, name: str) -> str | None:
        """The dataset itself, the first of its fallbacks that can be had, or None."""
        if not self.is_unreachable(name):
            return name
        # A second choice needs no stand-in while the first is there.
        if not all(map(self.is_unreachable, self.preferred_to(name))):
            return None
        return next((one for one in self.catalogue.fallbacks(name) if not self.is_unreachable(one)), None)

    def index_digest(self) -> str:
        built = {name: self.built_for(name) for name in self.requested}
        others = [
            name
            for name in self.catalogue.paths
            if name not in built.values() and (paths.RESULTS / name).is_dir()
        ]
        reports = {
            name: self.catalogue.fault(name) or [self.digests.report(name), self._status(name)]
            for name in [*filter(None, built.values()), *others, *self.catalogue.invalid()]
        }
        return self.digests.index(
            [built, reports, self.unreachable(), self.has_lessons and code_hash("lessons")]
        )

    def is_made_from_current(self, job: Job) -> bool:
        """By its record alone."""
        receipts = map(receipt_of, job.writers(self.catalogue[job.dataset].spec))
        return all(receipt and receipt.digest == self.digests.of(job) for receipt in receipts)

    def is_whole(self, job: Job) -> bool:
        """Made from what is there now, with every file as it was written."""
        if not self.is_made_from_current(job):
            return False
        manifest = receipt_of(Writer(job.dataset, "report"))
        for writer in job.writers(self.catalogue[job.dataset].spec):
            receipt, record = receipt_of(writer), record_of(writer)
            expected = dict(receipt.files) if receipt else {}
            if manifest and record in manifest.files:
                expected[record] = manifest.files[record]
            if any(self.digests.hashes.of(path) != sha256 for path, sha256 in expected.items()):
                return False
        return True

    def is_current(self, name: str) -> bool:
        jobs = jobs_of(name, self.catalogue[name].spec)
        return all(map(self.is_made_from_current, jobs)) and (paths.RESULTS / name / "report.html").is_file()

    def is_page_whole(self, page: str) -> bool:
        try:
            record = PageRecord.read(page_record(page))
        except (OSError, ValueError):
            return False
        written = self.digests.hashes.of(paths.RESULTS / f"{page}.html")
        return record.sha256 == written and record.digest == self.index_digest()

    def failures(self, name: str) -> list[str]:
        folders = [failure_folder(name), failure_folder(f"{self.catalogue[name].source_name}.source")]
        files = [file for folder in folders for file in sorted(folder.glob("*.txt"))]
        return list(dict.fromkeys(file.read_text(encoding="utf-8") for file in files))

    def _status(self, name: str) -> Status:
        if self.is_current(name):
            return "current"
        if self.failures(name):
            return "failed"
        return "out of date" if (paths.RESULTS / name / "manifest.json").exists() else "not built"

    def entry(self, name: str, replaces: tuple[str, ...] = (), status: Status | None = None) -> Entry:
        if fault := self.catalogue.fault(name):
            return Entry(name, name, "", "failed", replaces, (fault,))
        spec, status = self.catalogue[name].spec, status or self._status(name)
        reasons = tuple(self.failures(name)) if status == "failed" else ()
        return Entry(name, spec.title or name, spec.source.kind, status, replaces, reasons, spec.teaching)

    def listing(self) -> list[Entry]:
        """For the index: what was asked for, then whatever else has results or has failed."""
        built = {name: self.built_for(name) for name in self.requested}
        entries: dict[str, Entry] = {}
        for name, chosen in built.items():
            if chosen is None:
                entries[name] = self.entry(name, status="unavailable")
            else:
                replaces = tuple(other for other in built if built[other] == chosen != other)
                entries[chosen] = self.entry(chosen, replaces)
        for name in self.catalogue.paths:
            is_superseded = any(one.name in entries for one in self.catalogue.stands_in_for(name))
            if name in entries or name in built or (is_superseded and not self.catalogue.fault(name)):
                continue
            if (entry := self.entry(name)).status != "not built":
                entries[name] = entry
        return list(entries.values())

    def unreachable(self) -> list[Unreachable]:
        """The sources that this run went without."""
        tried = list(self.requested)
        for name in self.requested:
            if self.is_unreachable(name):
                tried += takewhile(self.is_unreachable, self.catalogue.fallbacks(name))
        by_source: dict[str, list[str]] = {}
        for name in filter(self.is_unreachable, dict.fromkeys(tried)):
            by_source.setdefault(self.catalogue[name].source_name, []).append(name)
        return [
            Unreachable(
                datasets=names,
                folder=(paths.RAW / source).as_posix(),
                files=[file.name for file in self.catalogue[source].spec.source.remote_files],
                attempts=[line.strip() for line in _probe_lines(source) if line.startswith(" ")],
            )
            for source, names in by_source.items()
        ]
