"""The run's worker: it imports the libraries once, and forks for each job.

A small table's job spends ten times as long on imports as on its work. The worker ends when its standard
input does, which is when Snakemake ends, however that happens; and a job ends when its client does.
"""

import contextlib
import gc
import importlib
import json
import os
import select
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NoReturn

from heldout.cli import main, use_one_blas_thread
from heldout.config.load import Catalogue
from heldout.config.settings import Settings
from heldout.planning.code import CODE, LIBRARIES, code_hash, library_versions
from heldout.store.record import Record

LONGEST_REQUEST = 1 << 16
# At Python's own 700, collecting takes a twentieth of a report's time.
OBJECTS_BETWEEN_COLLECTIONS = 10_000
FOR_REPORT = (
    *("matplotlib", "matplotlib.patches", "matplotlib.text", "matplotlib.image", "matplotlib.axes"),
    *("matplotlib.figure", "docx", "heldout.jobs.report", "heldout.report.pages.index"),
)


def _load(*modules: str) -> None:
    for module in modules:
        importlib.import_module(module)


def _build(kind: type[Record] | type[Settings]) -> None:
    """Its validator and those of its subclasses, which each job would otherwise build on first use."""
    kind.model_rebuild()
    for subclass in kind.__subclasses__():
        _build(subclass)


def _for_prepare() -> None:
    _load("heldout.jobs.run", "heldout.jobs.prepare", "heldout.readers.table")
    _build(Settings)
    Catalogue().valid()


def _for_fit() -> None:
    _load("heldout.jobs.fit", "statsmodels.genmod.generalized_linear_model")
    _load("heldout.jobs.assess", "heldout.jobs.truth", "statsmodels.discrete.discrete_model")
    _load("statsmodels.stats.sandwich_covariance", "pyarrow.pandas_compat")
    _build(Record)


def _for_pages() -> list[Callable[[], object]]:
    from heldout.report.export.word import blank_document
    from heldout.report.figures.gallery import load_fonts
    from heldout.report.pages.render import compile_templates

    return [compile_templates, blank_document, load_fonts]


def _preloads() -> Iterator[Callable[[], object]]:
    """They come in the order in which jobs need them. No job starts during one, so the last are short."""
    yield _for_prepare
    yield _for_fit
    for module in FOR_REPORT:
        yield partial(_load, module)
    with contextlib.suppress(Exception):
        yield from _for_pages()


def _end_with(connection: socket.socket) -> NoReturn:
    with contextlib.suppress(OSError):
        connection.recv(1)
    os._exit(1)


def _run_job(connection: socket.socket) -> NoReturn:
    try:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
        gc.enable()
        request, streams, _, _ = socket.recv_fds(connection, LONGEST_REQUEST, 2)
        for own, stream in enumerate(streams, start=1):
            os.dup2(stream, own)
        threading.Thread(target=_end_with, args=(connection,), daemon=True).start()
        status = main(json.loads(request))
        sys.stderr.flush()
        connection.send(bytes([status]))
    finally:
        os._exit(0)


def _end(listener: socket.socket, jobs: set[int]) -> NoReturn:
    with contextlib.suppress(OSError):
        Path(listener.getsockname()).unlink()
    for job in jobs:
        with contextlib.suppress(OSError):
            os.kill(job, signal.SIGKILL)
            os.waitpid(job, 0)
    os._exit(0)


def _serve(listener: socket.socket, jobs: set[int], timeout: float | None) -> None:
    """Start the jobs that are waiting."""
    while ready := select.select([listener, sys.stdin], [], [], timeout)[0]:
        if sys.stdin in ready:
            _end(listener, jobs)
        connection, _ = listener.accept()
        with connection:
            gc.freeze()  # Or each job's collections would copy all the pages that it shares.
            if (job := os.fork()) == 0:
                listener.close()
                _run_job(connection)
        jobs.add(job)
        jobs -= {one for one in jobs if os.waitpid(one, os.WNOHANG)[0]}


def work(listener: socket.socket) -> None:
    use_one_blas_thread()
    gc.disable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    jobs: set[int] = set()
    # Not by an exception, which a library that is being imported may swallow.
    signal.signal(signal.SIGTERM, lambda *_: _end(listener, jobs))
    try:
        # These are remembered, so that results name the code that is loaded here even if it is then edited.
        for stage in CODE:
            code_hash(stage)
        for stage in LIBRARIES:
            library_versions(stage)
        for preload in _preloads():
            # A job that needs it fails in its turn, and says why.
            with contextlib.suppress(Exception):
                preload()
            _serve(listener, jobs, timeout=0)
        _serve(listener, jobs, timeout=None)
    finally:
        _end(listener, jobs)


if __name__ == "__main__":
    work(socket.socket(fileno=int(sys.argv[1])))
