"""Having Snakemake run a job that is out of date in a way that it cannot see.

It misses an edited module and data swapped under an old date, and trusts a file that it has no notes on. So
every job has one more input, a file that is new whenever some job is out of date.
It is ancient() for the others.
"""

import os
import time
from pathlib import Path

from heldout import paths
from heldout.store.files import write_text

TRIGGER = paths.STATE / "trigger"


class Trigger:
    def __init__(self) -> None:
        if not TRIGGER.exists():
            write_text(TRIGGER, "")
        self._renewed: float | None = None

    def make_newer_than(self, outputs: list[Path]) -> None:
        if self._renewed is None:
            # Snakemake compares a small input's content as well as its date.
            write_text(TRIGGER, f"{time.time_ns()}\n")
            self._renewed = TRIGGER.stat().st_mtime
        # Outputs from before this run may be dated in the future, after a copy from another machine.
        states = [path.stat() for path in outputs if path.exists()]
        latest = max((one.st_mtime for one in states if one.st_ctime <= self._renewed), default=0.0)
        if latest >= TRIGGER.stat().st_mtime:
            os.utime(TRIGGER, (latest + 1, latest + 1))


def settle() -> None:
    """Snakemake refuses an output that is older than an input."""
    if TRIGGER.exists() and TRIGGER.stat().st_mtime > time.time():
        os.utime(TRIGGER)
