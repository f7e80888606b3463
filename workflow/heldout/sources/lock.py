"""One writer at a time in a source's folder."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from heldout.errors import HeldoutError
from heldout.store.journal import PARTIAL_SUFFIX

ABANDONED_AFTER_SECONDS = 24 * 3600


@contextmanager
def writing_in(folder: Path) -> Iterator[None]:
    """Wait for other writers, and clear up after any that was killed (which also frees its lock)."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            try:
                fcntl.flock(stack.enter_context((folder / ".lock").open("a")), fcntl.LOCK_EX)
            except OSError:
                # A read-only folder, or a cluster file system with no locks. Moves are still atomic,
                # but a recent partial file may belong to a living job.
                _remove_partials(folder, older_than=time.time() - ABANDONED_AFTER_SECONDS)
            else:
                _remove_partials(folder, older_than=float("inf"))
            yield
    except OSError as error:
        raise HeldoutError(
            f"{error.filename or folder}: {error.strerror or error}. Check permissions and free space."
        ) from None


def _remove_partials(folder: Path, older_than: float) -> None:
    for partial in folder.glob(f".*{PARTIAL_SUFFIX}"):
        with suppress(OSError):
            if partial.stat().st_mtime < older_than:
                partial.unlink()
