"""One URL to one file, with time-outs, urllib3's retries and a progress bar."""

import socket
import ssl
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from tqdm import tqdm
from urllib3 import Retry, exceptions

from heldout.sources.archives import is_cut_short

CONNECT_SECONDS, STALL_SECONDS = 5.0, 20.0
LONGEST_WAIT_SECONDS = 60
CHUNK = 2**16
HEADERS = {"Accept-Encoding": "identity", "User-Agent": "heldout"}


class TransferError(Exception):
    """Why a URL did not give a file."""


class IncompleteReplyError(exceptions.ProtocolError):
    """A body that is not whole, although the connection ended in good order."""


class BoundedRetry(Retry):
    """Waits as long as Retry-After asks, or gives up: it never comes back sooner."""

    def get_retry_after(self, response: Any) -> float | None:
        try:
            seconds = super().get_retry_after(response)
        except exceptions.InvalidHeader:
            return None
        if seconds and seconds > LONGEST_WAIT_SECONDS:
            asked = response.headers["Retry-After"][:40]
            raise TransferError(f"HTTP {response.status}, and it asks for a long wait (Retry-After: {asked})")
        return seconds


# A failure to connect is not retried, so that a machine with no network finds out at once.
RETRY = BoundedRetry(
    total=2,
    connect=0,
    other=0,
    status_forcelist=(408, 425, 429, 500, 502, 503, 504),
    backoff_factor=1,
    raise_on_status=False,
)


def transfer(url: str, target: Path, name: str) -> str:
    """Save the whole body of `url` as `target`, and return its content type."""
    proxy = None
    try:
        proxy = requests.utils.select_proxy(url, requests.utils.get_environ_proxies(url))
        if not proxy:
            _find_host(url)
        return _get(url, target, name)
    except TransferError as error:
        reason = str(error)
    except (requests.RequestException, exceptions.HTTPError, ValueError) as error:
        reason = _reason(error, is_proxied=bool(proxy))
    if proxy:
        # What stands before an @ is a password.
        reason += f" (by way of the proxy {proxy.rpartition('@')[2]}; check http_proxy and https_proxy)"
    raise TransferError(reason)


def _get(url: str, target: Path, name: str) -> str:
    retry: Retry = RETRY
    while True:
        with requests.Session() as session:
            for scheme in ("http://", "https://"):
                session.mount(scheme, HTTPAdapter(max_retries=retry))
            response = session.get(
                url, headers=HEADERS, stream=True, timeout=(CONNECT_SECONDS, STALL_SECONDS)
            )
            with response:
                if response.status_code == requests.codes.proxy_authentication_required:
                    raise TransferError("the proxy asks for a user name and password (HTTP 407)")
                if response.status_code != requests.codes.ok:
                    raise TransferError(f"HTTP {response.status_code}")
                try:
                    _save(response, target, name)
                    return response.headers.get("Content-Type", "")
                except exceptions.HTTPError as error:
                    # urllib3's attempts end at the headers, so a broken body is counted among them here.
                    retry = response.raw.retries.increment("GET", url, error=error)
        retry.sleep()


def _find_host(url: str) -> None:
    """Socket time-outs do not cover name resolution, which can hang for a minute with no network."""
    host = urlsplit(url).hostname
    found = threading.Event()

    def resolve() -> None:
        try:
            socket.getaddrinfo(host, None)
        except (OSError, UnicodeError):
            return
        found.set()

    thread = threading.Thread(target=resolve, daemon=True)
    thread.start()
    thread.join(CONNECT_SECONDS)
    if not found.is_set():
        raise TransferError("the host's name could not be resolved")


def _save(response: requests.Response, target: Path, name: str) -> None:
    length = response.headers.get("Content-Length", "")
    # Some servers label a .gz file as gzip-encoded. Decoding it would change its checksum.
    decode = not name.endswith((".gz", ".tgz"))
    bar = tqdm(
        desc=name,
        total=int(length) if length.isdigit() else None,
        unit="B",
        unit_scale=True,
        delay=0.5,
        disable=not sys.stderr.isatty(),
    )
    with bar, target.open("wb") as file:
        for chunk in response.raw.stream(CHUNK, decode_content=decode):
            file.write(chunk)
            bar.update(len(chunk))
    if target.stat().st_size == 0:
        raise IncompleteReplyError("the reply was empty")
    if is_cut_short(target):
        raise IncompleteReplyError("the reply was cut short")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """requests and urllib3 wrap the first error several times, each in its own way."""
    while error is not None:
        yield error
        wrapped = (one for one in error.args if isinstance(one, BaseException))
        error = error.__cause__ or next(wrapped, None)


def _reason(error: Exception, is_proxied: bool) -> str:
    causes = list(_causes(error))

    def first(*kinds: type[BaseException]) -> Any:
        return next((one for one in causes if isinstance(one, kinds)), None)

    if untrusted := first(ssl.SSLCertVerificationError):
        return f"its certificate could not be verified ({untrusted.verify_message})"
    if first(exceptions.NewConnectionError) and is_proxied:
        return "the proxy could not be reached"
    if first(requests.exceptions.ProxyError):
        return f"the proxy gave no connection ({causes[-1]})"
    if first(ssl.SSLError, exceptions.SSLError):
        return "no secure connection could be made"
    if first(exceptions.NewConnectionError):
        return "no connection (refused, or no route to the host)"
    if first(exceptions.ConnectTimeoutError):
        return f"no connection within {CONNECT_SECONDS:g} s"
    if first(exceptions.TimeoutError):
        return f"the connection stalled for {STALL_SECONDS:g} s"
    if incomplete := first(IncompleteReplyError):
        return str(incomplete)
    if first(requests.TooManyRedirects):
        return "too many redirects"
    if isinstance(error, ValueError) and is_proxied:
        return "this address or the proxy's is not one that can be used"
    if isinstance(error, ValueError):
        return "it is not a valid address, or redirects to one that is not"
    return "the connection was dropped, and the reply cut short"
