"""The inputs, digests and resources that the rules ask for."""

import atexit
import logging
import os
import re
import subprocess
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from heldout import paths
from heldout.config.settings import load_settings
from heldout.errors import HeldoutError
from heldout.planning import resources
from heldout.planning.digests import record_path
from heldout.planning.hashes import digest_of
from heldout.planning.notices import closing_text
from heldout.planning.progress import Progress, show_progress
from heldout.planning.state import (
    OFFLINE,
    OK,
    State,
    fetch_receipt,
    page_record,
    probe_file,
    read_probe,
    recorded_digest,
)

MODEL_FILES = ("coefficients.csv", "terms.csv", "summary.json", "predictions.parquet")
InputFunction = Callable[[Any], list[str]]


class Plan(State):
    def __init__(self, config: Mapping[str, Any], workflow: Any, checkpoints: Any) -> None:
        """Reads every dataset file, so that a bad one is refused before any job runs."""
        super().__init__(load_settings(config))
        self.workflow, self.checkpoints = workflow, checkpoints
        self._builds_index = False
        self._touched: dict[str, None] = {}
        self._progress: Progress | None = None
        if not self.catalogue.all():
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
        for source in {one.source_name for one in self.catalogue.all() if not self.is_at_hand(one.name)}:
            # Files that were fetched and have since gone must be fetched again, as must those never tried.
            fetch_receipt(source).unlink(missing_ok=True)
            if read_probe(source) in (OK, *([OFFLINE] if not self.settings.offline else [])):
                probe_file(source).unlink()

    def export(self) -> None:
        """Jobs get these through the environment, where a change does not count as a reason to run again."""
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

    def take_terminal(self, logger: logging.Logger) -> None:
        output = self.workflow.output_settings
        if not self.workflow.is_main_process or output.dryrun:
            return
        if not (output.verbose or output.printshellcmds or output.debug_dag):
            self._progress = show_progress(logger)
        # Snakemake has no hook for a run with nothing to do, and these lines must end that one too.
        atexit.register(self._close, Path.cwd())

    def _await_source(self, name: str) -> None:
        """Digests hash the data, so a job cannot be planned before its download has run."""
        if not self.is_at_hand(name):
            self.checkpoints.fetch_source.get(source=self.catalogue[name].source_name)

    def model_files(self, name: str, group: str) -> list[str]:
        members = self.catalogue[name].spec.fit_groups[group]
        return [
            (paths.model_folder(name, member) / file).as_posix() for member in members for file in MODEL_FILES
        ]

    @property
    def sweeps(self) -> list[tuple[str, str]]:
        return [
            (one.name, name)
            for one in self.catalogue.all()
            for name, model in one.spec.models.items()
            if model.sweep
        ]

    @staticmethod
    def sweep_rule(name: str, sweep: str) -> str:
        """A rule's name must be an identifier, and the digest keeps two that look alike apart."""
        return re.sub(r"\W", "_", f"fit_sweep_{name}_{sweep}_{digest_of(name, sweep)[:4]}")

    def _records_before(self, stage: str, name: str) -> list[Path]:
        """Each job writes its record last, so that one file stands for all of them."""
        spec = self.catalogue[name].spec
        fits = [("fit", group) for group in spec.fit_groups]
        earlier = {
            "prepare": [],
            "fit": [("prepare", "")],
            "assess": fits,
            "truth": fits,
            "report": [("assess", ""), *([("truth", "")] if spec.source.simulate else [])],
        }
        return [record_path(spec, one, name, group) for one, group in earlier[stage]]

    def _is_whole(self, stage: str, name: str, group: str) -> bool:
        record = record_path(self.catalogue[name].spec, stage, name, group)
        others = {
            "prepare": [paths.clean_table(name)],
            "assess": [record.with_name("scores.csv")],
            "report": [record.with_name("report.html"), record.parent / "figures" / "pairs.png"],
        }
        files = map(Path, self.model_files(name, group)) if stage == "fit" else others.get(stage, [])
        return recorded_digest(record) == self.digests.of(stage, name, group) and all(map(Path.exists, files))

    def inputs(self, stage: str, name: str, group: str = "") -> list[str]:
        """`group` is a model, or a sweep of them."""
        self._touched[name] = None
        self._await_source(name)
        spec = self.catalogue[name].spec
        if stage == "fit" and group not in spec.fit_groups:
            # No rule makes this, so Snakemake goes on to a sweep's rule, or says that the model is missing.
            return [f"a model named {group} in {self.catalogue[name].file}"]
        # Snakemake trusts any file that it has no notes on, and lets a finished job's inputs go missing.
        was_built = (paths.RESULTS / name).is_dir() or paths.clean_record(name).exists()
        if was_built and not self._is_whole(stage, name, group):
            self.workflow.dag.forcefiles.add(record_path(spec, stage, name, group).as_posix())
        return [path.as_posix() for path in self._records_before(stage, name)]

    def results_for(self, name: str, _wildcards: Any = None) -> list[str]:
        """The page of a requested dataset or its stand-in, and the probe that chose between them."""
        self._builds_index = True
        files = []
        for one in (*self.preferred_to(name), name, *self.catalogue.fallbacks(name)):
            if not self.is_at_hand(one) and self.may_go_without(one):
                files += self.checkpoints.probe.get(source=self.catalogue[one].source_name).output
            if not self.is_unreachable(one) and one not in self.preferred_to(name):
                break
        if built := self.built_for(name):
            files.append(f"results/{built}/report.html")
        return files

    @property
    def results(self) -> list[InputFunction]:
        """A function for each dataset, so that one that is waiting for its source holds up no other."""
        return [partial(self.results_for, name) for name in self.requested]

    def page_inputs(self, page: str) -> list[InputFunction]:
        """For the index or the lessons: every dataset's page, and then a check of its own record."""

        def check(_wildcards: Any) -> list[str]:
            if recorded_digest(page_record(page)) != self.index_digest():
                self.workflow.dag.forcefiles.add(f"results/{page}.html")
            return []

        return [*self.results, check]

    @property
    def lessons(self) -> list[str]:
        return ["results/lessons.html"] if self.has_lessons else []

    @property
    def index_options(self) -> list[str]:
        return [f"--datasets={','.join(self.settings.datasets)}", f"--fallback={self.settings.fallback}"]

    def _size(self, name: str) -> float:
        return resources.megabytes(self.digests.source_paths(name))

    def memory(self, stage: str, name: str) -> int:
        return resources.memory_mb(stage, self._size(name))

    def minutes(self, name: str, group: str | None = None) -> int:
        return resources.minutes(
            self._size(name), resources.fits_in(self.catalogue[name].spec, group) if group else 1
        )

    def threads(self, name: str, group: str) -> int:
        return resources.fit_threads(self.catalogue[name].spec, group, self._size(name))

    def refresh_index(self, failed: bool) -> None:
        """The index job runs only when all is well, and an old index must not outlive what it shows."""
        index = paths.RESULTS / "index.html"
        if index.exists():
            built = index.stat().st_mtime_ns
            needed = failed or any(
                one.stat().st_mtime_ns > built for one in paths.RESULTS.glob("*/manifest.json")
            )
        else:
            needed = failed and self._builds_index
        if needed:
            index.unlink(missing_ok=True)
            subprocess.run(
                [sys.executable, "-P", "-m", "heldout", "stage", "index", *self.index_options], check=False
            )

    def _close(self, folder: Path) -> None:
        os.chdir(folder)
        if self._builds_index:
            has_index = (paths.RESULTS / "index.html").is_file()
            text = closing_text(self.listing(), self.unreachable(), has_index)
        else:
            text = closing_text([self.entry(name) for name in self._touched], [], has_index=False)
        for job, logs in self._progress.failed.items() if self._progress else ():
            reason = "".join(Path(log).read_text(encoding="utf-8") for log in logs if Path(log).is_file())
            reason = reason.partition("\nTraceback")[0].strip()
            if not reason:
                text += f"FAILED: {job} was stopped before it could say why, as when memory runs out.\n"
            elif reason not in text:
                text += f"FAILED: {reason}\n"
        print(text, end="", file=sys.stderr)
