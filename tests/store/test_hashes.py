import hashlib
import os
import time
from pathlib import Path

import pytest

from heldout import paths
from heldout.store import hashes


@pytest.fixture
def table(study):
    paths.STATE.mkdir()
    path = Path("table.csv")
    path.write_bytes(b"1" * 100_000)
    time.sleep(2 * hashes.FINE_TICK / 1e9)
    hashes.FileHashes().of_file(path)
    return path


def test_a_later_job_does_not_read_the_file_again(table, monkeypatch):
    monkeypatch.setattr(hashes, "sha256_of", lambda path: "read again")
    assert hashes.FileHashes().of_file(table) == hashlib.sha256(b"1" * 100_000).hexdigest()


def test_an_edit_that_keeps_the_size_and_the_date_is_seen(table):
    before = table.stat()
    table.write_bytes(b"2" * 100_000)
    os.utime(table, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert hashes.FileHashes().of_file(table) == hashlib.sha256(b"2" * 100_000).hexdigest()
