"""Hashes of files, remembered by size and times so that each file is read for its hash only once."""

import contextlib
import hashlib
import json
import time
from pathlib import Path
from typing import Any

from heldout import paths
from heldout.store.files import read_json, sha256_of, write_json
from heldout.store.journal import Writer
from heldout.store.memory import held_files

# It has a note for each large file, so that remembering one costs the same however many there are.
CACHE = paths.STATE / "hashes"
# A file could be written again within one tick of the file system's clock, so a fresh one is not remembered.
# These are the longest ticks, in nanoseconds, of a clock that counts whole seconds and of any other.
COARSE_TICK = 2 * 10**9
FINE_TICK = 5 * 10**7
SMALL_FILE = 1 << 16
# Above this size, to wait for a tick is quicker than to read the file again later.
WORTH_WAITING = 10**8


def digest_of(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()


class FileHashes:
    def __init__(self) -> None:
        self.this_run: dict[str, str] = {}

    def of(self, path: Path | None) -> str | None:
        """None for a file that cannot be read; the job that needs it says why."""
        try:
            return self.of_file(path) if path and path.is_file() else None
        except OSError:
            return None

    def of_file(self, path: Path) -> str:
        if held_files() is not None:
            return sha256_of(path)
        status = path.stat()
        # Unlike the modification time, ctime cannot be set back.
        stamp = digest_of(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
        note = CACHE / digest_of(path)
        is_large = status.st_size > SMALL_FILE
        if is_large and stamp not in self.this_run:
            with contextlib.suppress(OSError, ValueError, TypeError):
                self.this_run |= read_json(note)
        if stamp not in self.this_run:
            tick = FINE_TICK if status.st_ctime_ns % 10**9 else COARSE_TICK
            if status.st_size > WORTH_WAITING and tick == FINE_TICK:
                time.sleep(tick / 1e9)
            is_settled = time.time_ns() - status.st_ctime_ns > tick
            self.this_run[stamp] = sha256_of(path)
            if is_large and is_settled and paths.STATE.is_dir():
                with contextlib.suppress(OSError):
                    write_json(note, {stamp: self.this_run[stamp]})
        return self.this_run[stamp]


def hashes_of(writer: Writer, folder: Path) -> dict[str, str]:
    """Returns the hashes of all that it has written, by their names in `folder`."""
    hashes = FileHashes()
    written = [path for path in writer.files() if held_files() or path.exists()]
    return {path.relative_to(folder).as_posix(): hashes.of_file(path) for path in written}
