"""One URL to one file, with time-outs, bounded retries and a progress bar."""

import socket
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import requests
import urllib3.exceptions
from tqdm import tqdm

from heldout.sources.archives import is_cut_short

PASSING_STATUSES = frozenset({408, 425, 429, 500, 502, 503, 504})
CHUNK = 2**16


@dataclass(frozen=True)
class Patience:
    connect: float = 5
    """Seconds to find a host's address, and to connect to it."""
    read: float = 20
    """Seconds of silence after which a connection counts as stalled."""
    attempts: int = 3
    backoff: float = 1
    """Seconds before the second attempt, doubled for each later one."""


PATIENCE = Patience()


class TransferError(Exception):
    """Why a URL did not give a file."""


class _PassingError(TransferError):
    """A failure that may be gone a moment later."""


def transfer(url: str, target: Path, name: str) -> str:
    """Save the whole body of `url` as `target`, and return its content type."""
    attempt = 1
    while True:
        try:
            return _attempt(url, target, name)
        except _PassingError as error:
            if attempt >= PATIENCE.attempts:
                raise TransferError(f"{error} ({attempt} attempts)") from None
        time.sleep(PATIENCE.backoff * 2 ** (attempt - 1))
        attempt += 1


def _attempt(url: str, target: Path, name: str) -> str:
    headers = {"Accept-Encoding": "identity", "User-Agent": "heldout"}
    try:
        _find_host(url)
        timeout = (PATIENCE.connect, PATIENCE.read)
        with requests.get(url, headers=headers, stream=True, timeout=timeout) as response:
            if response.status_code != requests.codes.ok:
                kind = _PassingError if response.status_code in PASSING_STATUSES else TransferError
                raise kind(f"HTTP {response.status_code}")
            _save(response, target, name)
    except (requests.RequestException, urllib3.exceptions.HTTPError, ValueError) as error:
        raise _explained(error) from None
    if target.stat().st_size == 0:
        raise _PassingError("the reply was empty")
    if is_cut_short(target):
        raise _PassingError("the reply was cut short")
    return response.headers.get("Content-Type", "")


def _find_host(url: str) -> None:
    """Socket time-outs do not cover name resolution, which can hang for a minute with no network."""
    if requests.utils.select_proxy(url, requests.utils.get_environ_proxies(url)):
        return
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
    thread.join(PATIENCE.connect)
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
        mininterval=0.1 if sys.stderr.isatty() else 5,
    )
    with bar, target.open("wb") as file:
        for chunk in response.raw.stream(CHUNK, decode_content=decode):
            file.write(chunk)
            bar.update(len(chunk))
    # urllib3 checks this itself only from version 2.
    if length.isdigit() and not response.raw.chunked and response.raw.tell() < int(length):
        raise _PassingError("the reply was cut short")


def _explained(error: Exception) -> TransferError:
    """Failures to connect are not retried, so that a machine with no network finds out at once."""
    if isinstance(error, requests.exceptions.ProxyError):
        return TransferError("the proxy gave no connection")
    if isinstance(error, requests.exceptions.SSLError):
        return TransferError("no secure connection could be made (check the certificate)")
    if isinstance(error, requests.ConnectTimeout):
        return TransferError(f"no connection within {PATIENCE.connect:g} s")
    if isinstance(error, requests.Timeout | urllib3.exceptions.TimeoutError):
        return _PassingError(f"the connection stalled for {PATIENCE.read:g} s")
    if isinstance(error, requests.ConnectionError):
        if error.args and isinstance(error.args[0], urllib3.exceptions.ProtocolError):
            return _PassingError("the connection was dropped")
        return TransferError("no connection (refused, or no route to the host)")
    if isinstance(error, requests.TooManyRedirects):
        return TransferError("too many redirects")
    if isinstance(error, ValueError):
        return TransferError("it is not a valid address, or redirects to one that is not")
    return _PassingError("the reply was cut short")
