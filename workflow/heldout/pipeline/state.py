"""What a working directory holds now: which datasets are current, replaced, unavailable or failed."""

from pathlib import Path
from typing import Any

from heldout import paths
from heldout.config.load import Catalogue
from heldout.config.settings import Settings
from heldout.files import read_json
from heldout.pipeline.code import code_hash
from heldout.pipeline.digests import Digests

OK, UNREACHABLE, OFFLINE = "ok", "unreachable", "unreachable, as the run was offline"
PAGES = ("index", "lessons")
LESSONS_NEED = ("blackboard", "sine")


def probe_file(source: str) -> Path:
    return paths.STATE / "probes" / f"{source}.txt"


def fetch_receipt(source: str) -> Path:
    return paths.STATE / "fetched" / f"{source}.txt"


def page_record(page: str) -> Path:
    """The digest and the hash of results/<page>.html."""
    return paths.STATE / f"{page}.json"


def failure_folder(dataset: str) -> Path:
    return paths.STATE / "failures" / dataset


def read_probe(source: str) -> str | None:
    """The first line is the verdict, and the rest says what was tried."""
    path = probe_file(source)
    return path.read_text(encoding="utf-8").partition("\n")[0] if path.is_file() else None


def recorded_digest(record: Path) -> str | None:
    try:
        return str(read_json(record)["digest"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


class State:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.catalogue = Catalogue()
        self.digests = Digests(self.catalogue, settings)

    @property
    def requested(self) -> list[str]:
        return list(self.settings.datasets) or [one.name for one in self.catalogue.all() if one.spec.default]

    @property
    def has_lessons(self) -> bool:
        return all(name in self.requested for name in LESSONS_NEED)

    def is_at_hand(self, name: str) -> bool:
        return None not in self.digests.source_paths(name)

    def may_go_without(self, name: str) -> bool:
        spec = self.catalogue[name].spec
        return self.settings.fallback and not self.settings.datasets and bool(spec.fallback or spec.optional)

    def built_for(self, name: str) -> str | None:
        """The dataset itself, its stand-in, or None when it is optional and unreachable."""
        dataset = self.catalogue[name]
        if (
            self.is_at_hand(name)
            or not self.may_go_without(name)
            or read_probe(dataset.source_name) not in (UNREACHABLE, OFFLINE)
        ):
            return name
        return dataset.spec.fallback

    def index_digest(self, _wildcards: Any = None) -> str:
        built = {name: self.built_for(name) for name in self.requested}
        others = [
            name
            for name in self.catalogue.paths
            if name not in built.values() and (paths.RESULTS / name).is_dir()
        ]
        reports = {name: self.digests.report(name) for name in [*filter(None, built.values()), *others]}
        return self.digests.index([built, reports, self.has_lessons and code_hash("lessons")])

    def is_current(self, name: str) -> bool:
        manifest, digest = paths.RESULTS / name / "manifest.json", self.digests.report(name)
        return recorded_digest(manifest) == digest and (paths.RESULTS / name / "report.html").is_file()

    def failures(self, name: str) -> list[str]:
        folders = dict.fromkeys(
            failure_folder(one) for one in (name, self.catalogue[name].source_name + ".source")
        )
        files = [file for folder in folders for file in sorted(folder.glob("*.txt"))]
        return list(dict.fromkeys(file.read_text(encoding="utf-8") for file in files))

    def _entry(self, name: str, replaces: str | None = None) -> dict[str, Any]:
        spec = self.catalogue[name].spec
        entry: dict[str, Any] = {
            "dataset": name,
            "title": spec.title or name,
            "kind": spec.source.kind,
            "replaces": replaces,
        }
        if self.is_current(name):
            return entry | {"state": "current"}
        if failures := self.failures(name):
            return entry | {"state": "failed", "reasons": failures}
        return entry | {
            "state": "out of date" if (paths.RESULTS / name / "manifest.json").exists() else "not built"
        }

    def listing(self) -> list[dict[str, Any]]:
        """For the index: what was asked for, then whatever else has results or has failed."""
        entries: dict[str, dict[str, Any]] = {}
        for name in self.requested:
            dataset, built = self.catalogue[name], self.built_for(name)
            entry = self._entry(built, name if built != name else None) if built else self._entry(name)
            if built != name:
                files = [file.name for file in dataset.spec.source.remote_files]
                entry |= {"folder": (paths.RAW / dataset.source_name).as_posix(), "files": files}
            entries[built or name] = entry if built else entry | {"state": "unavailable"}
        for name in self.catalogue.paths:
            if name not in entries and (entry := self._entry(name))["state"] != "not built":
                is_superseded = any(one["dataset"] in entries for one in self.catalogue.stands_in_for(name))
                if not is_superseded:
                    entries[name] = entry
        return list(entries.values())
