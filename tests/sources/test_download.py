import gzip
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from heldout.config.source import RemoteFile
from heldout.errors import HeldoutError, UnreachableError
from heldout.sources import archives, transfer
from heldout.sources.store import SourceFile, fetch
from http_server import Reply, refusing_url
from sources.source_fixtures import BODY, BODY_BLOB, BODY_SHA256, OTHER, OTHER_SHA256, zipped

TARGET = Path("data/raw/demo/a.csv")
PINNED_OR_NOT = pytest.mark.parametrize("sha256", [BODY_SHA256, None], ids=["pinned", "unpinned"])


def get(*urls, name="a.csv", **keys):
    return fetch("demo", [RemoteFile(name=name, urls=urls, **keys)], None, offline=False)[0]


def left_behind():
    return {path.name for path in TARGET.parent.iterdir()} - {".lock"}


@pytest.mark.parametrize("pin", [{"sha256": BODY_SHA256}, {"git_blob": BODY_BLOB}, {}])
def test_follows_a_redirect_and_downloads_only_once(server, pin):
    url = server.add("/old", Reply(status=302, headers={"Location": server.add("/new", Reply(BODY))}))
    expected = SourceFile("a.csv", TARGET, BODY_SHA256, url, verified=bool(pin))
    assert [get(url, **pin), get(url, **pin)] == [expected, expected]
    assert TARGET.read_bytes() == BODY
    assert server.hits == {"/old": 1, "/new": 1}


def test_a_404_goes_straight_to_the_next_url(server):
    good = server.add("/good", Reply(BODY))
    assert get(server.url("/gone"), good).origin == good
    assert server.hits["/gone"] == 1


def test_retries_after_503_and_truncation_with_growing_pauses(server, monkeypatch):
    pauses = []
    monkeypatch.setattr(transfer, "PATIENCE", transfer.Patience(backoff=2))
    monkeypatch.setattr(transfer.time, "sleep", pauses.append)
    get(server.add("/a", Reply(status=503), Reply(BODY, cut_at=2), Reply(BODY)))
    assert TARGET.read_bytes() == BODY
    assert pauses == [2, 4]


@PINNED_OR_NOT
@pytest.mark.parametrize(
    ("reply", "reason", "hits"),
    [
        (Reply(status=403), "HTTP 403", 1),
        (Reply(b"hel", status=206), "HTTP 206", 1),
        (Reply(status=503), "HTTP 503", 3),
        (Reply(b""), "empty", 3),
        (Reply(BODY, cut_at=3), "cut short", 3),
        (
            Reply(b"2\r\nhe\r\n", headers={"Transfer-Encoding": "chunked"}, declare_length=False),
            "cut short",
            3,
        ),
        (Reply(gzip.compress(BODY)[:-4], declare_length=False), "cut short", 3),
        (Reply(zipped({"a": BODY})[:-30], declare_length=False), "cut short", 3),
        (Reply(b"\xef\xbb\xbf\n<!DOCTYPE html><p>Log in"), "login page", 1),
        (Reply(b"Log in <form action=x>", headers={"Content-Type": "text/html"}), "login page", 1),
        (Reply(status=302, headers={"Location": "/a"}), "too many redirects", 31),
    ],
)
def test_unreachable(server, reply, reason, hits, sha256):
    url = server.add("/a", reply)
    with pytest.raises(UnreachableError, match=f"{url}: .*{reason}") as caught:
        get(url, sha256=sha256)
    assert str(TARGET) in str(caught.value)
    assert server.hits["/a"] == hits
    assert left_behind() == set()


@pytest.mark.parametrize("reply", [Reply(BODY, wait_before=30), Reply(BODY, cut_at=2, wait_after=30)])
def test_a_stalled_connection_times_out(server, monkeypatch, reply):
    monkeypatch.setattr(transfer, "PATIENCE", transfer.Patience(read=0.1, attempts=2, backoff=0))
    with pytest.raises(UnreachableError, match=r"stalled for 0.1 s \(2 attempts\)"):
        get(server.add("/a", reply))
    assert left_behind() == set()


def test_a_refusal_is_not_retried_and_ends_the_fetch(server):
    with refusing_url() as url, pytest.raises(UnreachableError, match="refused") as caught:
        later = RemoteFile(name="b.csv", urls=(server.add("/b", Reply(BODY)),))
        fetch("demo", [RemoteFile(name="a.csv", urls=(url,)), later], None, offline=False)
    assert "attempts" not in str(caught.value)
    assert "Also needed there: b.csv." in str(caught.value)
    assert not server.hits


def test_a_resolver_that_hangs_is_not_waited_for(server, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: release.wait(30))
    monkeypatch.setattr(transfer, "PATIENCE", transfer.Patience(connect=0.05))
    start = time.monotonic()
    with pytest.raises(UnreachableError, match="could not be resolved"):
        get(server.url("/a"))
    release.set()
    assert time.monotonic() - start < 5


def test_a_wrong_checksum_is_never_a_reason_to_fall_back(server):
    with pytest.raises(HeldoutError, match=f"expected {BODY_SHA256}, found {OTHER_SHA256}") as caught:
        get(server.add("/a", Reply(OTHER)), server.url("/gone"), sha256=BODY_SHA256)
    assert not isinstance(caught.value, UnreachableError)
    assert left_behind() == set()


def test_a_later_url_may_still_give_the_pinned_bytes(server, capsys):
    good = server.add("/good", Reply(BODY))
    assert get(server.add("/changed", Reply(OTHER)), good, sha256=BODY_SHA256).origin == good
    assert OTHER_SHA256 in capsys.readouterr().err


def test_a_table_sent_as_html_is_still_a_table(server):
    assert get(server.add("/a", Reply(BODY, headers={"Content-Type": "text/html"}))).sha256 == BODY_SHA256


def test_gzip_encoding_is_undone_except_for_a_gz_file(server):
    packed = gzip.compress(BODY)
    url = server.add("/a", Reply(packed, headers={"Content-Encoding": "gzip"}))
    assert get(url).path.read_bytes() == BODY
    assert get(url, name="a.tar.gz").path.read_bytes() == packed


@PINNED_OR_NOT
@pytest.mark.parametrize("body", [zipped({"../../x.csv": BODY, "other": OTHER}), BODY], ids=["zip", "loose"])
def test_a_member_is_taken_from_a_zip_or_loose(server, tmp_path, body, sha256):
    assert get(server.add("/a", Reply(body)), member="../../x.csv", sha256=sha256).path.read_bytes() == BODY
    assert left_behind() == {"a.csv", ".a.csv.origin.json"}
    assert not list(tmp_path.rglob("x.csv"))


@pytest.mark.parametrize(
    ("member", "message"), [("hours.csv", 'mean "hour.csv"'), ("hour.csv", "limit is 5")]
)
def test_a_missing_or_huge_member_is_an_error(server, monkeypatch, member, message):
    monkeypatch.setattr(archives, "MOST_BYTES_ON_DISK", 5)
    with pytest.raises(HeldoutError, match=message) as caught:
        get(server.add("/a", Reply(zipped({"hour.csv": BODY}))), member=member)
    assert not isinstance(caught.value, UnreachableError)
    assert left_behind() == set()


def test_two_jobs_at_once_download_once(server):
    url = server.add("/a", Reply(BODY, wait_before=0.1))
    with ThreadPoolExecutor() as pool:
        assert [file.sha256 for file in pool.map(get, [url, url])] == [BODY_SHA256] * 2
    assert server.hits["/a"] == 1


def test_a_password_stays_out_of_the_origin(server):
    url = server.add("/a", Reply(BODY))
    assert get(url.replace("//", "//me:secret@")).origin == url


def test_an_unpinned_file_from_an_old_url_is_not_passed_off_as_the_new_one(server):
    old = server.add("/2023/a.csv", Reply(BODY))
    get(old)
    with pytest.raises(HeldoutError, match=f"came from {old}, which the dataset no longer lists"):
        get(server.add("/2024/a.csv", Reply(OTHER)))


def test_a_slow_download_shows_its_progress(server, capsys, monkeypatch):
    monkeypatch.setattr(transfer.sys.stderr, "isatty", lambda: True)
    get(server.add("/a", Reply(BODY, declare_length=False, wait_after=0.6)))
    assert "a.csv: 6.00B" in capsys.readouterr().err
