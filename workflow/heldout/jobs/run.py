"""Running one stage. Each imports its own heavy libraries, and only when it is the one that runs."""

import errno
import os
import shutil
import sys
import traceback
from pathlib import Path

from heldout import paths
from heldout.client import ADDRESS_VARIABLE, DOWNLOADS
from heldout.config.settings import Settings
from heldout.errors import DatasetFileError, HeldoutError, UnreachableError, require_known
from heldout.planning import trigger
from heldout.planning.code import code_hash, library_versions, software_of
from heldout.planning.job import RANKS, Job, jobs_of
from heldout.planning.state import (
    LAST_JOB,
    OFFLINE,
    OK,
    PAGES,
    UNREACHABLE,
    State,
    failure_folder,
    fetch_receipt,
    page_record,
    probe_file,
)
from heldout.planning.withdrawal import withdraw, withdraw_pages
from heldout.store.audit import PageRecord
from heldout.store.files import sha256_of, write_text

CHANGED = (
    "its data, its settings or an earlier result changed while the run was going, so this job was stopped. "
    "Run the same command again."
)


def _download(state: State, name: str, strict: bool) -> str:
    """What to say in the log."""
    from heldout.sources.store import fetch

    settings, target = state.settings, fetch_receipt(name) if strict else probe_file(name)
    try:
        fetch(name, state.catalogue[name].spec.source.remote_files, settings.mirror, settings.offline)
    except UnreachableError as error:
        if strict:
            raise
        outcome = f"{OFFLINE if settings.offline else UNREACHABLE}\n{error}"
    else:
        outcome = OK
    write_text(target, f"{outcome}\n")
    return outcome


def _refuse_changes(before: State, job: Job, now: State) -> None:
    """`before` is what the job worked from. The jobs that it rests on must have worked from the same."""
    if job.dataset in now.catalogue.paths:
        jobs = jobs_of(job.dataset, now.catalogue[job.dataset].spec)
        earlier = [one for one in jobs if RANKS[one.stage] < RANKS[job.stage]]
        if job in jobs and now.digests.of(job) == before.digests.of(job) and all(map(now.is_whole, earlier)):
            return
    raise HeldoutError(CHANGED)


def _run_checked(state: State, job: Job) -> None:
    dataset = state.catalogue[job.dataset]
    if job.stage == "fit":
        require_known("model", job.group, dataset.spec.fit_groups)
    withdraw(job, dataset.spec)
    if job.stage in ("prepare", "assess"):
        shutil.rmtree(failure_folder(job.dataset), ignore_errors=True)
    if not state.is_at_hand(job.dataset):
        # A run with a worker has fetched it once already, and the worker must not download.
        if ADDRESS_VARIABLE in os.environ:
            raise HeldoutError(CHANGED)
        _download(state, dataset.source_name, strict=True)
    _refuse_changes(state, job, state)
    try:
        _run_on_dataset(state, job)
        _refuse_changes(state, job, State(state.settings))
    except Exception:
        for writer in job.writers(dataset.spec):
            writer.withdraw()
        raise


def _run_on_dataset(state: State, job: Job) -> None:
    dataset = state.catalogue[job.dataset]
    digest = state.digests.of(job)
    if job.stage == "prepare":
        from heldout.jobs.prepare import prepare

        prepare(dataset, state.settings, digest)
    elif job.stage == "fit":
        from heldout.jobs.fit import fit

        fit(dataset, job.group, state.settings, digest)
    elif job.stage == "assess":
        from heldout.jobs.assess import assess

        # The pages are made later and again, so their code is recorded in the manifest instead.
        software = software_of(("prepare", "fit", "assess"), dataset.spec)
        assess(dataset, state.settings, state.catalogue.stands_in_for(job.dataset), software, digest)
    elif job.stage == "truth":
        from heldout.jobs.truth import write_truth

        write_truth(dataset, state.settings, digest)
    else:
        from heldout.jobs.report import report

        report(job.dataset, digest, code_hash("report"), library_versions("report"))


def _write_page(state: State, page: str) -> None:
    digest = state.index_digest()
    if page == "index":
        from heldout.report.pages.index import write_index

        write_index(state.listing(), state.unreachable(), state.has_lessons)
    else:
        from heldout.lessons.page import write_lessons

        write_lessons(state.listing())
    written = sha256_of(paths.RESULTS / f"{page}.html")
    PageRecord(digest=digest, sha256=written).write(page_record(page))


def _explain(error: Exception, place: str, log: Path | None) -> str:
    if isinstance(error, DatasetFileError):
        return str(error)
    if isinstance(error, HeldoutError):
        return f"{place}{',' if error.has_place else ':'} {error}"
    if isinstance(error, MemoryError):
        return f"{place}: the machine ran out of memory."
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"{place}: the disk is full. Make room, then run the same command again."
    if isinstance(error, OSError):
        return f"{place}: {error}"
    details = f" The details are in {log}." if log else " Run it again with --log FILE for the details."
    return (
        f"{place}: an internal error, which is a bug in heldout ({type(error).__name__}: {error}).{details}"
    )


def run_stage(settings: Settings, stage: str, name: str, model: str, log: Path | None) -> int:
    """The exit status. A failure's reason goes to the terminal, the log, and the index."""
    state = State(settings)
    owner = f"{name}.source" if stage in DOWNLOADS else name
    failure = failure_folder(owner) / f"{stage} {model}.txt"
    try:
        trigger.settle()
        LAST_JOB.parent.mkdir(exist_ok=True)
        LAST_JOB.touch()
        failure.unlink(missing_ok=True)
        outcome = "done"
        if stage not in PAGES:
            withdraw_pages()
        if stage in PAGES:
            _write_page(state, stage)
        elif stage in DOWNLOADS:
            shutil.rmtree(failure.parent, ignore_errors=True)
            outcome = _download(state, name, strict=stage == "fetch")
        else:
            _run_checked(state, Job(stage, name, model))
        if log:
            write_text(log, f"{' '.join(filter(None, [stage, name, model]))}: {outcome}\n")
    except Exception as error:
        message = _explain(error, str(state.catalogue.paths.get(name, stage)), log)
        print(f"\nError: {message}\n", file=sys.stderr, flush=True)
        is_expected = isinstance(error, HeldoutError | OSError | MemoryError)
        try:
            # A fault of the file is read from the file, so that it goes when that is mended.
            if name and not isinstance(error, DatasetFileError):
                write_text(failure, message)
            if log:
                write_text(log, f"{message}\n{'' if is_expected else traceback.format_exc()}")
        except OSError:
            pass  # The disk is full, which has just been said.
        return 1
    return 0
