"""A digest for each job, of all that it depends on. Each takes in the one before, so a change reaches
every later job even when a run in between has failed."""

from pathlib import Path
from typing import Any

from heldout.config.dataset import Dataset
from heldout.config.load import Catalogue
from heldout.config.settings import Settings
from heldout.config.usage import usage_signature
from heldout.planning.code import code_hash, library_versions
from heldout.planning.job import Job
from heldout.sources.locate import local_paths
from heldout.sources.patterns import new_table_paths, side_paths
from heldout.sources.store import at_hand
from heldout.store.hashes import FileHashes, digest_of

ONLY_ON_PAGES = {"unit", "label"}


def _code(stage: str, spec: Dataset | None = None) -> tuple[str, dict[str, str]]:
    return code_hash(stage, spec), library_versions(stage)


class Digests:
    def __init__(self, catalogue: Catalogue, settings: Settings) -> None:
        self.catalogue, self.settings = catalogue, settings
        self.hashes = FileHashes()
        self._prepared: dict[str, str] = {}
        self._fitted: dict[tuple[str, str], str] = {}

    def source_paths(self, name: str) -> list[Path | None]:
        """None for a download that is not at hand."""
        dataset = self.catalogue[name]
        source = dataset.spec.source
        remote = [at_hand(dataset.source_name, file, self.settings.mirror) for file in source.remote_files]
        return [*remote, *local_paths(source)]

    def prepare(self, name: str) -> str:
        if name in self._prepared:
            return self._prepared[name]
        spec, files = self.catalogue[name].spec, self.source_paths(name)
        keys = {
            "source",
            "join",
            "rename",
            "exclude",
            "split",
            "predict",
            "time",
            "group",
            "frequency",
            "horizon",
            "survey",
            "impute",
        }
        columns = {
            column: declared.model_dump(exclude=ONLY_ON_PAGES, exclude_defaults=True)
            for column, declared in spec.columns.items()
        }
        digest = digest_of(
            [self.hashes.of(path) for path in files],
            [self.hashes.of(path) for path in (*side_paths(spec), *new_table_paths(spec))],
            [str(path) for path in files] if spec.source.path else None,
            spec.model_dump(include=keys, exclude={"source": {"credit", "terms"}}),
            sorted((column, declared) for column, declared in columns.items() if declared),
            spec.derived,
            spec.row_keys,
            usage_signature(spec),
            _code("prepare", spec),
        )
        # A download that is still to come will change it.
        if None not in files:
            self._prepared[name] = digest
        return digest

    def fit(self, name: str, group: str) -> str:
        if (name, group) in self._fitted:
            return self._fitted[name, group]
        spec = self.catalogue[name].spec
        models: dict[str, Any] = {
            member: model.model_dump(exclude={"description"})
            for member, model in spec.fit_groups[group].items()
        }
        shared = spec.model_dump(include={"cross_validation", "costs", "final_fit"})
        digest = digest_of(self.prepare(name), models, shared, self.settings.blockwise_above, _code("fit"))
        if name in self._prepared:
            self._fitted[name, group] = digest
        return digest

    def assess(self, name: str) -> str:
        dataset = self.catalogue[name]
        fits = [self.fit(name, group) for group in dataset.spec.fit_groups]
        replaced = [
            (one.name, one.source_name, one.spec.source.remote_files)
            for one in self.catalogue.stands_in_for(name)
        ]
        return digest_of(fits, dataset.file_hashes, replaced, _code("assess"))

    def truth(self, name: str) -> str:
        """What follows from a known generating process."""
        return digest_of(
            [self.fit(name, group) for group in self.catalogue[name].spec.fit_groups], _code("truth")
        )

    def report(self, name: str) -> str:
        truth = self.truth(name) if self.catalogue[name].spec.source.simulate else None
        return digest_of(self.assess(name), truth, _code("report"))

    def of(self, job: Job) -> str:
        if job.stage == "fit":
            return self.fit(job.dataset, job.group)
        return str(getattr(self, job.stage)(job.dataset))

    def index(self, listing: Any) -> str:
        return digest_of(listing, _code("report"))
