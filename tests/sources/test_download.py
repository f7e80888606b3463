import gzip
import shutil
import socket
import ssl
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from heldout.config.source import RemoteFile
from heldout.errors import HeldoutError, UnreachableError
from heldout.sources import archives, transfer
from heldout.sources.store import SourceFile, fetch
from heldout.store.clean import Pin
from http_server import Reply, refusing_url, serve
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
    matched = next((Pin(key=key, value=value) for key, value in pin.items()), None)
    expected = SourceFile("a.csv", TARGET, BODY_SHA256, url, matched, url)
    assert [get(url, **pin), get(url, **pin)] == [expected, expected]
    assert TARGET.read_bytes() == BODY
    assert server.hits == {"/old": 1, "/new": 1}


def test_a_404_goes_straight_to_the_next_url(server):
    good = server.add("/good", Reply(BODY))
    assert get(server.url("/gone"), good).origin == good
    assert server.hits["/gone"] == 1


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(transfer, "RETRY", transfer.RETRY.new(backoff_factor=1))
    monkeypatch.setattr(time, "sleep", taken.append)
    return taken


def test_a_503_and_a_truncation_share_three_attempts(server, pauses):
    get(server.add("/a", Reply(status=503), Reply(BODY, cut_at=2), Reply(BODY)))
    assert (TARGET.read_bytes(), pauses) == (BODY, [2])
    with pytest.raises(UnreachableError):
        get(
            server.add("/b", Reply(BODY, cut_at=2), Reply(status=503), Reply(status=503), Reply(BODY)),
            name="b",
        )


def test_retry_after_is_honoured(server, pauses):
    get(server.add("/a", Reply(status=429, headers={"Retry-After": "7"}), Reply(BODY)))
    assert (TARGET.read_bytes(), pauses) == (BODY, [7])


@pytest.mark.parametrize(
    "table",
    [b"plant,maintenance\na,1\nb,2\n", b"state;n\nunder maintenance;3\n", b"state\nunavailable\nup\n"],
)
def test_a_table_about_maintenance_is_no_notice(server, table):
    assert get(server.add("/a", Reply(table))).path.read_bytes() == table


def through(proxy, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "")
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, proxy)


@pytest.mark.parametrize(
    ("scheme", "status", "reason"),
    [
        ("http", 407, "the proxy asks for a user name"),
        ("http", 502, "HTTP 502 .by way of the proxy 127.0.0.1"),
        ("https", 501, "the proxy gave no connection .*501"),
    ],
)
def test_a_proxy_that_refuses_is_named(server, monkeypatch, scheme, status, reason):
    url = server.url("/a").replace("http", scheme)
    server.add(url, Reply(status=status))
    through(server.url("").replace("//", "//me:secret@"), monkeypatch)
    with pytest.raises(UnreachableError, match=reason) as caught:
        get(url)
    assert "secret" not in str(caught.value)


def test_a_proxy_that_is_down_or_misspelt_is_named(server, monkeypatch):
    with refusing_url("") as proxy:
        for address, reason in ((proxy, "the proxy could not be reached"), ("http://", "or the proxy's")):
            through(address, monkeypatch)
            with pytest.raises(UnreachableError, match=reason):
                get(server.add("/a", Reply(BODY)))
    assert not server.hits


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_a_certificate_that_cannot_be_verified_is_refused_and_the_next_url_is_tried(server):
    subprocess.run(
        [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "rsa:2048",
            "-nodes",
            "-subj",
            "/CN=127.0.0.1",
            "-keyout",
            "key",
            "-out",
            "cert",
        ],
        check=True,
        capture_output=True,
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert", "key")
    with serve(context) as untrusted:
        url = untrusted.add("/a", Reply(BODY)).replace("http", "https")
        with pytest.raises(UnreachableError, match=r"its certificate could not be verified \(self.signed"):
            get(url)
        assert get(url, good := server.add("/a", Reply(BODY))).origin == good
    assert not untrusted.hits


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
        (Reply(b"The site is down for maintenance.\nPlease, try later."), "notice.*down for maintenance", 1),
        (Reply(b'{\n"error": "Service Unavailable",\n"code": 1\n}'), "notice", 1),
        (Reply(b"<?xml version='1.0'?><Error>Scheduled maintenance</Error>"), "notice", 1),
        (Reply(status=503, headers={"Retry-After": "3600"}), "Retry-After: 3600", 1),
        (Reply(status=429, headers={"Retry-After": "soon"}), "HTTP 429", 3),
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
    monkeypatch.setattr(transfer, "STALL_SECONDS", 0.1)
    with pytest.raises(UnreachableError, match=r"stalled for 0.1 s"):
        get(server.add("/a", reply))
    assert server.hits["/a"] == 3
    assert left_behind() == set()


def test_a_refusal_is_not_retried_and_ends_the_fetch(server, pauses):
    with refusing_url() as url, pytest.raises(UnreachableError, match="refused") as caught:
        later = RemoteFile(name="b.csv", urls=(server.add("/b", Reply(BODY)),))
        fetch("demo", [RemoteFile(name="a.csv", urls=(url,)), later], None, offline=False)
    assert pauses == []
    assert "Also needed there: b.csv." in str(caught.value)
    assert not server.hits


def test_a_resolver_that_hangs_is_not_waited_for(server, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: release.wait(30))
    monkeypatch.setattr(transfer, "CONNECT_SECONDS", 0.05)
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
