"""What the rules ask: which files a job reads, whether it is out of date, and what it needs."""

import logging
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from snakemake.io import ancient

from heldout import paths
from heldout.client import ADDRESS_VARIABLE
from heldout.config.base import NAME_PATTERN
from heldout.config.settings import load_settings
from heldout.errors import HeldoutError, require_posix
from heldout.planning import resources, trigger
from heldout.planning.clashes import as_rules_name_it, own_tables, refuse_clashes, refuse_strangers_page
from heldout.planning.job import Job, record_of
from heldout.planning.run import Run
from heldout.planning.state import OFFLINE, OK, State, fetch_receipt, probe_file, read_probe
from heldout.sources.locate import local_paths
from heldout.store.hashes import digest_of
from heldout.store.outputs import DATASET_FILES, FIT

InputFunction = Callable[[Any], list[str]]
RUN_VARIABLE = "HELDOUT_RUN"
COUNT_VARIABLE = "HELDOUT_DATASETS_IN_RUN"


def _ancient(path: Path) -> str:
    flagged: str = ancient(path.as_posix())
    return flagged


def _not_from_the_future(files: Iterable[Path]) -> list[Path]:
    """Snakemake fails a job whose input is newer than its output. The digests still cover such a file."""
    return [path for path in files if not path.exists() or path.stat().st_mtime <= time.time()]


def _as_inputs(files: Iterable[Path]) -> list[str]:
    """They count by their content."""
    return [_ancient(path) for path in _not_from_the_future(files)]


def any_of(names: Iterable[str]) -> str:
    """A pattern for exactly these. Snakemake would take an empty one for no constraint."""
    return "|".join(map(re.escape, names)) or "(?!)"


def results_of(dataset: str) -> str:
    """A pattern for each file of a dataset that a rule may ask for, whatever its models are."""
    name = re.escape(dataset)
    files = any_of(DATASET_FILES)
    return (
        rf"data/clean/{name}\.(?:parquet|json)|"
        rf"results/{name}/(?:{files}|predictions/[^/]+\.csv|models/[^/]+/(?:{any_of(FIT.files)}))"
    )


def rule_name(*words: str) -> str:
    """It must be an identifier, and the digest keeps two that look alike apart."""
    return re.sub(r"\W", "_", "_".join([*words, digest_of(*words)[:4]]))


class Plan(State):
    def __init__(
        self,
        config: Mapping[str, Any],
        checkpoints: Any,
        logger: logging.Logger,
        only_touches: Callable[[], bool],
    ) -> None:
        """This changes no result, since Snakemake has not yet said whether it will run any job."""
        self.checkpoints = checkpoints
        self._only_touches = only_touches
        # A job on a cluster parses the Snakefile again, in the environment of the run that sent it.
        is_nested = os.environ.get(RUN_VARIABLE) == str(Path.cwd())
        require_posix()
        super().__init__(load_settings(config))
        self._refuse_faults()
        self._export()
        self.run = None if is_nested else Run(self, logger)
        self._trigger_file = trigger.Trigger()

    def _refuse_faults(self) -> None:
        if not self.catalogue.paths:
            raise HeldoutError(
                f"{paths.DATASETS} holds no dataset file. Write one, or use: heldout add FILE --response "
                "COLUMN"
            )
        for name in self.settings.datasets:
            self.catalogue.require(name, "--config datasets")
        if self.settings.mirror and not self.settings.mirror.is_dir():
            raise HeldoutError(
                f"the mirror {self.settings.mirror} is not a folder. Paths count from the working directory."
            )
        refuse_clashes({one.name: one.spec for one in self.catalogue.valid()})
        for page in ("results/index.html", *self.lessons):
            refuse_strangers_page(Path(page))

    def _export(self) -> None:
        """Jobs get these through the environment, where a change does not count as a reason to run again."""
        os.environ.pop(ADDRESS_VARIABLE, None)
        os.environ[RUN_VARIABLE] = str(Path.cwd())
        os.environ.update(
            HELDOUT_PYTHON=sys.executable,
            HELDOUT_MIRROR=str(self.settings.mirror or ""),
            HELDOUT_OFFLINE=str(self.settings.offline),
            HELDOUT_BLOCKWISE_ABOVE=str(self.settings.blockwise_above),
        )
        if paths.PACKAGE not in paths.BUNDLE.parents:
            os.environ["PYTHONPATH"] = os.pathsep.join(
                filter(None, [str(paths.PACKAGE.parent), os.environ.get("PYTHONPATH")])
            )

    def start(self) -> None:
        """When Snakemake is about to run its first job, which it never is in a dry run."""
        if self.run and not self._only_touches():
            self.run.start()

    def _trigger(self, is_up_to_date: bool, outputs: list[Path]) -> str:
        if is_up_to_date or not self.run:
            return _ancient(trigger.TRIGGER)
        if self._only_touches():
            # Snakemake would delete the outputs of a job whose trigger is dated after the touch.
            trigger.settle()
            return _ancient(trigger.TRIGGER)
        self._trigger_file.make_newer_than(outputs)
        self.run.expect_jobs()
        return trigger.TRIGGER.as_posix()

    def trigger(self, stage: str, name: str, group: str = "") -> str:
        """Newer than the job's outputs unless they were made from the data, settings and code of now."""
        spec, job = self.catalogue[name].spec, Job(stage, name, group)
        if stage == "fit" and group not in spec.fit_groups:
            # No rule makes this, so Snakemake goes on to a sweep's rule, or says that the model is missing.
            return f"a model named {group} in {self.catalogue[name].file}"
        if self.run:
            self.run.datasets[name] = None
        self._await_download(name)
        is_whole = self.is_whole(job) and (stage != "prepare" or not self._absent_downloads(name))
        if not is_whole and self.run:
            self.run.stale[job] = None
        return self._trigger(is_whole, [record_of(writer) for writer in job.writers(spec)])

    def page_trigger(self, page: str) -> str:
        return self._trigger(self.is_page_whole(page), [paths.RESULTS / f"{page}.html"])

    def probe_trigger(self, source: str) -> str:
        """Files that were fetched and have since gone must be fetched again, as must those never tried."""
        verdict = read_probe(source)
        is_void = verdict == OK or (verdict == OFFLINE and not self.settings.offline)
        return self._trigger(self.is_at_hand(source) or not is_void, [probe_file(source)])

    def fetch_trigger(self, source: str) -> str:
        return self._trigger(self.is_at_hand(source), [fetch_receipt(source)])

    @property
    def held_back(self) -> list[str]:
        """The datasets whose files are invalid. One with an invalid name has no results, and no rule."""
        return [name for name in self.catalogue.invalid() if re.fullmatch(NAME_PATTERN, name)]

    def invalid_trigger(self, result: str) -> str:
        """No result of a dataset whose file is invalid is current."""
        return self._trigger(False, [Path(result)])

    def dataset_files(self, name: str) -> list[str]:
        """They are ancient, since the trigger knows which edits matter to a job."""
        return _as_inputs(map(Path, self.catalogue[name].file_hashes))

    def _downloads(self, name: str) -> list[Path]:
        dataset = self.catalogue[name]
        return [paths.RAW / dataset.source_name / file.name for file in dataset.spec.source.remote_files]

    def _absent_downloads(self, name: str) -> list[str]:
        return [path.as_posix() for path in self._downloads(name) if not path.is_file()]

    def _await_download(self, name: str) -> None:
        """Digests hash the data, so a job cannot be planned before its download has run."""
        if not self.is_at_hand(name):
            self.checkpoints.fetch_source.get(source=self.catalogue[name].source_name)

    @property
    def in_mirror(self) -> dict[str, list[str]]:
        """For each source that the mirror can complete, the files that data/raw/ lacks."""
        sources = {one.source_name for one in self.catalogue.valid() if self.is_at_hand(one.name)}
        return {source: absent for source in sorted(sources) if (absent := self._absent_downloads(source))}

    def tables(self, name: str) -> list[str]:
        """The source, and the tables to predict. A user's rule may make them, so they are not ancient."""
        self._await_download(name)
        spec = self.catalogue[name].spec
        samples = local_paths(spec.source) if spec.source.sample else []
        own = [as_rules_name_it(table).as_posix() for table in _not_from_the_future(own_tables(spec))]
        return [*_as_inputs([*self._downloads(name), *filter(Path.is_file, samples)]), *own]

    def models(self, name: str, group: str | None = None) -> list[str]:
        spec = self.catalogue[name].spec
        return list(spec.all_models if group is None else spec.fit_groups[group])

    def has_process(self, name: str) -> bool:
        return self.catalogue[name].spec.source.simulate is not None

    @property
    def sweeps(self) -> list[tuple[str, str]]:
        return [
            (one.name, name)
            for one in self.catalogue.valid()
            for name, model in one.spec.models.items()
            if model.sweep
        ]

    @property
    def new_tables(self) -> list[tuple[str, str]]:
        return [(one.name, table) for one in self.catalogue.valid() for table in one.spec.predict]

    def _probed(self, name: str) -> list[str]:
        if not self.may_go_without(name) or self.is_at_hand(name):
            return []
        return list(self.checkpoints.probe.get(source=self.catalogue[name].source_name).output)

    def report_for(self, name: str, _wildcards: Any = None) -> list[str]:
        """The page of a requested dataset or its stand-in, and the probes that chose between them."""
        if self.run:
            self.run.builds_index = True
        files = self._probed(name)
        if self.is_unreachable(name):
            for preferred in self.preferred_to(name):
                files += self._probed(preferred)
            for fallback in self.catalogue.fallbacks(name):
                files += self._probed(fallback)
                if not self.is_unreachable(fallback):
                    break
        if (built := self.built_for(name)) and re.fullmatch(NAME_PATTERN, built):
            files.append(f"results/{built}/report.html")
        return files

    @property
    def reports(self) -> list[InputFunction]:
        """A function for each dataset, so that one that is waiting for its source holds up no other."""
        return [partial(self.report_for, name) for name in self.requested]

    @property
    def lessons(self) -> list[str]:
        return ["results/lessons.html"] if self.has_lessons else []

    def _size(self, name: str) -> float:
        return resources.megabytes(self.digests.source_paths(name))

    def memory(self, stage: str, name: str) -> int:
        return resources.memory_mb(stage, self._size(name))

    def minutes(self, name: str, group: str | None = None) -> int:
        return resources.minutes(
            self._size(name), resources.fits_in(self.catalogue[name].spec, group) if group else 1
        )

    def _count_datasets(self) -> int:
        """A job on a cluster inherits the count, or it would ask for more cores than it was given."""
        if self.run:
            os.environ[COUNT_VARIABLE] = str(len(self.run.datasets))
        return int(os.environ.get(COUNT_VARIABLE, 1))

    def threads(self, name: str, group: str) -> int:
        size = self._size(name)
        wanted = resources.fit_threads(self.catalogue[name].spec, group, size)
        return resources.threads_among(self._count_datasets(), wanted, size)

    def spare_threads(self) -> int:
        """Where no other dataset needs it, a second core reads, writes, counts words or draws figures."""
        return resources.threads_among(self._count_datasets(), wanted=2, size=0)
