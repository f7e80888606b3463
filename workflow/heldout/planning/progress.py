"""A line for each finished job, in place of Snakemake's own account of the run.

Only the terminal is filtered: .snakemake/log/ keeps all of it, and --verbose shows it. The events and their
fields are those that Snakemake documents for logger plugins.
"""

import contextlib
import logging
import os
import signal
import threading
from collections.abc import Callable
from functools import partial
from types import FrameType
from typing import Any

from snakemake_interface_logger_plugins.common import LogEvent

# What marks a job of this workflow, which gives its own reason when it fails.
OWN_COMMAND = "heldout stage "
NOTHING_TO_DO = "Nothing to be done"
# Snakemake says these after any failure, beside its cause.
AFTER_A_FAILURE = ("Exiting because a job execution failed", "At least one job did not complete")
STOPPING = "Stopping on {}: no new job starts, and the run ends when those that are running have ended.\n"


def _cancel_timers() -> None:
    """Snakemake's limit on the rate of jobs leaves one running, which would hold up the exit for a second."""
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer):
            thread.cancel()


class Progress(logging.Filter):
    def __init__(self, terminal: "logging.StreamHandler[Any]") -> None:
        super().__init__()
        self.terminal = terminal
        self.jobs: dict[int, str] = {}
        self.finished = ""
        self.failed: dict[str, list[str]] = {}
        """The logs of each job of this workflow that failed."""
        self.has_started = False
        self.stopped_by: signal.Signals | None = None
        self._held: list[logging.LogRecord] = []
        """What was said before it was known whether jobs would run."""

    def start(self) -> None:
        self.has_started = True
        self._held.clear()
        # Only the main thread may handle signals, and one that was ignored stays so.
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if callable(handler := signal.getsignal(number)):
                    signal.signal(number, partial(self._note_signal, handler))

    def _note_signal(self, handler: Callable[..., object], number: int, frame: FrameType | None) -> None:
        """Snakemake's own notice has no event to tell it by. Its `handler` does the stopping."""
        self.stopped_by = signal.Signals(number)
        # The signal may have come in the middle of a print, which cannot be entered twice.
        with contextlib.suppress(OSError):
            os.write(2, STOPPING.format(self.stopped_by.name).encode())
        handler(number, frame)

    def release(self) -> None:
        """A run that has not started, such as a dry run, keeps Snakemake's own account."""
        self.terminal.removeFilter(self)
        for record in self._held:
            self._say(self.terminal.format(record))
        self._held.clear()

    def _say(self, line: str) -> None:
        print(line, file=self.terminal.stream, flush=True)

    def filter(self, record: logging.LogRecord) -> bool:
        fields, text = vars(record), str(record.msg)
        match fields.get("event"):
            case LogEvent.JOB_INFO if not self.has_started:
                self.release()
                return True
            case LogEvent.SHELLCMD | LogEvent.DEBUG_DAG:
                return True
            case LogEvent.JOB_INFO:
                self.jobs[fields["jobid"]] = " ".join([fields["rule_name"], *fields["wildcards"].values()])
            case LogEvent.JOB_FINISHED:
                self.finished = self.jobs.get(fields["job_id"], "")
            case LogEvent.PROGRESS:
                self._say(f"[{fields['done']}/{fields['total']}] {self.finished}")
                if fields["done"] == fields["total"]:
                    _cancel_timers()
            case LogEvent.JOB_ERROR if OWN_COMMAND in (fields["shellcmd"] or ""):
                job = self.jobs.get(fields["jobid"], fields["rule_name"])
                if job not in self.failed:
                    self._say(f"[{'stopped' if self.stopped_by else 'failed'}] {job}")
                self.failed[job] = list(fields["log"])
            case _ if record.levelno >= logging.WARNING:
                return not any(phrase in text for phrase in (OWN_COMMAND, *AFTER_A_FAILURE))
            case _ if text.startswith(NOTHING_TO_DO):
                self._held.clear()
                return True
            case _ if not self.has_started:
                self._held.append(record)
        return False


def show_progress(logger: logging.Logger) -> Progress | None:
    """None with --verbose, and where a logger plugin has taken the terminal."""
    if logger.isEnabledFor(logging.DEBUG):
        return None
    for handler in logger.handlers:
        if isinstance(handler, logging.StreamHandler) and not isinstance(handler, logging.FileHandler):
            progress = Progress(handler)
            handler.addFilter(progress)
            return progress
    return None
