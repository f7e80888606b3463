"""One call of Snakemake: its worker, its terminal, and how it ends."""

import atexit
import contextlib
import gc
import logging
import os
import socket
import subprocess
import sys
from pathlib import Path

from heldout import paths
from heldout.client import ADDRESS_VARIABLE
from heldout.config.settings import Settings
from heldout.errors import HeldoutError
from heldout.planning.job import Job
from heldout.planning.notices import closing_text
from heldout.planning.ownership import adopt
from heldout.planning.progress import show_progress
from heldout.planning.state import LAST_JOB, State, page_record
from heldout.planning.withdrawal import withdraw, withdraw_pages
from heldout.store import journal

HELDOUT = [sys.executable, "-P", "-m"]
PROFILE = Path("profiles/default/config.yaml")
# `init` used to write this, and never replaces a file.
SPINNING = "max-jobs-per-timespan: 100/0s"


def index_options(settings: Settings) -> list[str]:
    return [f"--datasets={','.join(settings.datasets)}", f"--fallback={settings.fallback}"]


class Worker:
    """The process of worker.py. It is started with the first job that is out of date, to import
    while Snakemake is still planning."""

    def __init__(self) -> None:
        self.address = paths.STATE / f"worker {os.getpid()}.socket"
        self.process: subprocess.Popen[bytes] | None = None
        # On a file system without sockets, each job imports for itself.
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as listener:
            self.address.parent.mkdir(exist_ok=True)
            self.address.unlink(missing_ok=True)
            listener.bind(str(self.address))
            self.address.chmod(0o600)
            listener.listen()
            command = [*HELDOUT, "heldout.worker", str(listener.fileno())]
            os.environ[ADDRESS_VARIABLE] = str(self.address)
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()])
        atexit.register(self.stop, self.address.resolve())

    def stop(self, address: Path) -> None:
        if self.process:
            self.process.terminate()
            self.process.communicate()
            address.unlink(missing_ok=True)


def _last_job() -> int:
    return LAST_JOB.stat().st_mtime_ns if LAST_JOB.exists() else 0


class Run:
    def __init__(self, state: State, logger: logging.Logger) -> None:
        self.state, self.folder = state, Path.cwd()
        self.datasets: dict[str, None] = {}
        self.builds_index = False
        self.progress = show_progress(logger)
        self.stale: dict[Job, None] = {}
        self._worker: Worker | None = None
        self._last_job = _last_job()
        for dataset in state.catalogue.valid():
            if not journal.writers(dataset.name):
                adopt(dataset.name, dataset.spec)
        # Snakemake has no hook for a run with nothing to do, and a user's Snakefile may replace the others.
        atexit.register(self.close)

    def expect_jobs(self) -> None:
        self._worker = self._worker or Worker()

    def start(self) -> None:
        self.expect_jobs()
        if self.progress:
            self.progress.start()
        if PROFILE.is_file() and SPINNING.encode() in PROFILE.read_bytes().splitlines():
            print(f'Remove the line "{SPINNING}" from {PROFILE}: it keeps a core busy.', file=sys.stderr)
        # Now rather than when each job starts, since the run may be killed first.
        if self.stale:
            withdraw_pages()
        for job in self.stale:
            withdraw(job, self.state.catalogue[job.dataset].spec)

    def _refresh_index(self) -> None:
        """Its own job runs only when everything was asked for and has succeeded."""
        if (paths.RESULTS / "index.html").is_file():
            is_needed = not page_record("index").is_file()
        else:
            is_needed = self.builds_index and any(entry.status == "failed" for entry in self.state.listing())
        if is_needed:
            command = [*HELDOUT, "heldout", "stage", "index", *index_options(self.state.settings)]
            subprocess.run(command, check=False)

    def _text(self) -> str:
        state = self.state
        if self.builds_index:
            text = closing_text(state.listing(), state.unreachable(), page_record("index").is_file())
        else:
            names = dict.fromkeys([*self.datasets, *state.catalogue.invalid()])
            text = closing_text([state.entry(name) for name in names], [], has_index=False)
        if not self.progress:
            return text
        stopped_by = self.progress.stopped_by
        for job, logs in self.progress.failed.items():
            reason = "".join(Path(log).read_text(encoding="utf-8") for log in logs if Path(log).is_file())
            reason = reason.partition("\nTraceback")[0].strip()
            if not (reason or stopped_by):
                text += f"FAILED: {job} was stopped before it could say why, as when memory runs out.\n"
            elif reason not in text:
                text += f"FAILED: {reason}\n"
        if stopped_by:
            text += f"STOPPED: the run was interrupted by {stopped_by.name}. The same command finishes it.\n"
        return text

    def close(self) -> None:
        os.chdir(self.folder)
        try:
            if self.progress:
                self.progress.release()
            has_run = _last_job() != self._last_job or bool(self.progress and self.progress.has_started)
            if has_run:
                self.state = State(self.state.settings)  # Its files may have changed while it ran.
                self._refresh_index()
            # Jobs that were expected and never ran are those of a dry run.
            if has_run or not self._worker:
                print(self._text(), end="", file=sys.stderr)
            else:
                invalid = [self.state.entry(name) for name in self.state.catalogue.invalid()]
                print(closing_text(invalid, [], has_index=False), end="", file=sys.stderr)
        except HeldoutError as error:
            print(f"FAILED: {error}", file=sys.stderr)
        if self.state.catalogue.invalid():
            # Snakemake gives 0 for a dry run and for other datasets' targets. Here sys.exit has no effect.
            sys.stdout.flush()
            os._exit(1)
        gc.freeze()  # Python would spend half a second on its last collections.
