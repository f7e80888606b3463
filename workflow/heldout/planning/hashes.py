"""Hashes of files, remembered by size and times so that a run with nothing to do reads no data."""

import contextlib
import hashlib
import json
import time
from pathlib import Path
from typing import Any

from heldout import paths
from heldout.store.files import read_json, sha256_of, write_json

CACHE = paths.STATE / "hashes.json"
# A file could be written again within one tick of a coarse clock, so a fresh one is not remembered.
SETTLED_NANOSECONDS = 2 * 10**9
SMALL_FILE = 1 << 16


def digest_of(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()


class FileHashes:
    def __init__(self) -> None:
        self.known: dict[str, Any] = {}
        self.this_run: dict[tuple[Any, ...], str] = {}
        with contextlib.suppress(OSError, ValueError, TypeError):
            self.known = dict(read_json(CACHE))

    def of(self, path: Path | None) -> str | None:
        """None for a file that cannot be read; the job that needs it says why."""
        try:
            return self._of(path) if path and path.is_file() else None
        except OSError:
            return None

    def _of(self, path: Path) -> str:
        status = path.stat()
        # Unlike the modification time, ctime cannot be set back.
        stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
        remembered = self.known.get(str(path))
        if remembered and remembered[:-1] == stamp:
            return str(remembered[-1])
        key = (path, *stamp)
        if key not in self.this_run:
            self.this_run[key] = sha256_of(path)
        if status.st_size > SMALL_FILE and time.time_ns() - status.st_ctime_ns > SETTLED_NANOSECONDS:
            self.known[str(path)] = [*stamp, self.this_run[key]]
            with contextlib.suppress(OSError):
                write_json(CACHE, self.known)
        return self.this_run[key]
