"""A scripted HTTP server on the loopback address, so that no test contacts another host.

with serve() as server:
    url = server.add("/data.csv", Reply(status=503), Reply(b"x,y"))
"""

import os
import socket
import ssl
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Reply:
    body: bytes = b""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    cut_at: int | None = None
    """Send only this many bytes of the body, then close."""
    declare_length: bool = True
    wait_before: float = 0
    """Seconds of silence before the status line."""
    wait_after: float = 0
    """Seconds of silence before closing. With `cut_at`, a stalled transfer."""


class Server(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__((LOOPBACK, 0), _Handler)
        self.replies: dict[str, tuple[Reply, ...]] = {}
        self.hits: Counter[str] = Counter()
        self.closing = threading.Event()

    def url(self, path: str) -> str:
        """The address of a path. It gives 404 unless it has been added."""
        return f"http://{LOOPBACK}:{self.server_port}{path}"

    def add(self, path: str, *replies: Reply) -> str:
        """Give these replies in turn, the last one from then on. Returns the URL."""
        self.replies[path] = replies
        return self.url(path)


class _Handler(BaseHTTPRequestHandler):
    server: Server

    def do_GET(self) -> None:
        replies = self.server.replies.get(self.path, (Reply(status=404),))
        reply = replies[min(self.server.hits[self.path], len(replies) - 1)]
        self.server.hits[self.path] += 1
        self.server.closing.wait(reply.wait_before)
        with suppress(ConnectionError):
            self.send_response(reply.status)
            length = {"Content-Length": str(len(reply.body))} if reply.declare_length else {}
            for name, value in (length | reply.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.body[: reply.cut_at])
        self.server.closing.wait(reply.wait_after)

    def log_message(self, format: str, *args: object) -> None:
        pass


def _without_proxy():
    return patch.dict(os.environ, no_proxy=LOOPBACK, NO_PROXY=LOOPBACK)


@contextmanager
def serve(tls: ssl.SSLContext | None = None) -> Iterator[Server]:
    with Server() as server, _without_proxy():
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


@contextmanager
def refusing_url(path: str = "/file") -> Iterator[str]:
    """A URL that refuses connections: its port is held, but not listened on."""
    with socket.socket() as held, _without_proxy():
        held.bind((LOOPBACK, 0))
        yield f"http://{LOOPBACK}:{held.getsockname()[1]}{path}"
