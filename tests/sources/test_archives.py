import gzip
import tarfile

import pytest

from heldout.errors import HeldoutError
from heldout.sources import archives
from sources.source_fixtures import put, tarred

MEMBERS = {"b/empty": b"", "a/block": b"x" * 512, "a/more": b"\0" * 513, "c/é": b"y"}


@pytest.mark.parametrize("mode", ["w", "w:gz"])
@pytest.mark.parametrize("format", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
@pytest.mark.parametrize("extra", [{}, {f"{'long/' * 25}name": b"z"}])
def test_reads_what_tarfile_wrote(mode, format, extra):
    path = put("a.tar", tarred(MEMBERS | extra, mode, format))
    assert archives.tar_members(path) == sorted((MEMBERS | extra).items())


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("length", [0, 100, 512, 1100, 1536])
def test_a_tar_cut_anywhere_is_refused(pack, length):
    with pytest.raises(HeldoutError, match="not a whole tar archive"):
        archives.tar_members(put("a.tar", pack(tarred(MEMBERS, "w")[:length])))


def test_what_is_unpacked_has_a_bound(monkeypatch):
    monkeypatch.setattr(archives, "MOST_BYTES_IN_MEMORY", 1000)
    with pytest.raises(HeldoutError, match="more than 1,000 bytes"):
        archives.unpacked_bytes(put("a.gz", gzip.compress(bytes(1001))))
