"""Having Snakemake run a job that is out of date in a way that it cannot see.

It misses an edited module and data swapped under an old date, and trusts a file that it has no notes on. So
every job has one more input, a file that is new on every call: it is ancient() for a job that is up to date.
"""

import os
import time
from pathlib import Path

from heldout import paths
from heldout.store.files import write_text

TRIGGER = paths.STATE / "trigger"


def renew() -> float:
    """Returns the time, by the file system's clock."""
    write_text(TRIGGER, f"{time.time_ns()}\n")
    return TRIGGER.stat().st_mtime


def make_newer_than(outputs: list[Path], began: float) -> None:
    """Those from before this call `began` may be dated in the future, after a copy from another machine."""
    states = [path.stat() for path in outputs if path.exists()]
    latest = max((one.st_mtime for one in states if one.st_ctime <= began), default=0.0)
    if latest >= TRIGGER.stat().st_mtime:
        os.utime(TRIGGER, (latest + 1, latest + 1))


def settle() -> None:
    """Snakemake refuses an output that is older than an input."""
    if TRIGGER.exists() and TRIGGER.stat().st_mtime > time.time():
        os.utime(TRIGGER)
