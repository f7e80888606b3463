import errno
import fcntl
import hashlib
from pathlib import Path

import pytest

from heldout.config.source import RemoteFile
from heldout.errors import HeldoutError, UnreachableError
from heldout.sources.store import SourceFile, at_hand, fetch
from heldout.store.clean import Pin
from http_server import Reply
from sources.source_fixtures import BODY, BODY_SHA256, OTHER, OTHER_SHA256, put, tarred, zipped

TARGET = Path("data/raw/demo/a.csv")
MIRROR = Path("mirror")
MIRRORED = MIRROR / "demo/a.csv"


@pytest.fixture
def remote(server):
    return lambda name="a.csv", **keys: RemoteFile(name=name, urls=(server.add("/a", Reply(BODY)),), **keys)


def test_at_hand_prefers_data_raw(remote):
    assert at_hand("demo", remote(), MIRROR) is None
    put(MIRRORED, BODY)
    assert (at_hand("demo", remote(), MIRROR), at_hand("demo", remote(), None)) == (MIRRORED, None)
    put(TARGET, BODY)
    assert at_hand("demo", remote(), MIRROR) == TARGET


def test_the_mirror_comes_before_the_network_and_is_remembered(remote, server):
    put(MIRRORED, BODY)
    expected = [
        SourceFile(
            "a.csv", TARGET, BODY_SHA256, "mirror", Pin(key="sha256", value=BODY_SHA256), remote().urls[0]
        )
    ]
    assert fetch("demo", [remote(sha256=BODY_SHA256)], MIRROR.resolve(), offline=False) == expected
    assert fetch("demo", [remote(sha256=BODY_SHA256)], None, offline=False) == expected
    assert not server.hits


def test_an_origin_does_not_outlive_the_bytes(remote):
    fetch("demo", [remote()], None, offline=False)
    put(TARGET, OTHER)
    expected = SourceFile("a.csv", TARGET, OTHER_SHA256, "placed in data/raw by hand", None, remote().urls[0])
    assert fetch("demo", [remote()], None, offline=False) == [expected]


def test_offline_opens_no_connection_and_says_what_to_put_where(remote, server):
    with pytest.raises(UnreachableError, match=f'(?s){server.url("/a")}.*offline.*"hour.csv".* {TARGET}'):
        fetch("demo", [remote(member="hour.csv")], None, offline=True)
    assert not server.hits


@pytest.mark.parametrize("place", [TARGET, MIRRORED])
def test_a_wrong_file_is_an_error_even_beside_an_unreachable_one(remote, place):
    put(place, OTHER)
    with pytest.raises(HeldoutError, match=f"(?s)^{place}.*{BODY_SHA256}.*{OTHER_SHA256}") as caught:
        fetch("demo", [remote("absent.csv"), remote(sha256=BODY_SHA256)], MIRROR, offline=True)
    assert not isinstance(caught.value, UnreachableError)
    assert place.read_bytes() == OTHER
    assert TARGET.exists() == (place == TARGET)


def test_a_wrong_mirror_never_replaces_a_good_file(remote):
    put(TARGET, BODY)
    put(MIRRORED, OTHER)
    assert fetch("demo", [remote(sha256=BODY_SHA256)], MIRROR, offline=True)[0].pin
    assert TARGET.read_bytes() == BODY


@pytest.mark.parametrize(
    ("content", "message"),
    [(zipped({"hour.csv": BODY}), "whole zip"), (b"<html>Log in", "web page"), (b"", "empty")],
)
def test_mistakes_made_by_hand_are_named_even_with_no_pin(remote, content, message):
    put(TARGET, content)
    with pytest.raises(HeldoutError, match=message):
        fetch("demo", [remote(member="hour.csv")], None, offline=True)


def test_an_archive_passes_by_either_pin(remote):
    members = hashlib.sha256(b"a\x003\x00abcb\x006\x00hello\n").hexdigest()
    file = remote(sha256=BODY_SHA256, members_sha256=members)
    for content in (BODY, tarred({"b": BODY, "a": OTHER})):
        put(TARGET, content)
        assert fetch("demo", [file], None, offline=True)[0].pin
    for content in (OTHER, tarred({"a": BODY, "b": OTHER})):
        put(TARGET, content)
        for pinned in (file, remote(members_sha256=members)):
            with pytest.raises(HeldoutError, match=f"members_sha256: expected {members}"):
                fetch("demo", [pinned], None, offline=True)


def test_what_a_killed_download_left_is_removed(remote):
    partial = put(TARGET.with_name(".a.csv.12345.partial"), BODY[:2])
    assert fetch("demo", [remote()], None, offline=False)[0].sha256 == BODY_SHA256
    assert not partial.exists()


def test_without_locks_it_works_and_leaves_a_recent_partial_file_alone(remote, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    partial = put(TARGET.with_name(".a.csv.12345.partial"), BODY[:2])
    assert fetch("demo", [remote()], None, offline=False)[0].sha256 == BODY_SHA256
    assert partial.exists()


def test_a_folder_that_cannot_be_made_is_an_error_not_a_fallback(remote):
    put("data/raw", b"a file")
    with pytest.raises(HeldoutError, match="data/raw") as caught:
        fetch("demo", [remote()], None, offline=False)
    assert not isinstance(caught.value, UnreachableError)
