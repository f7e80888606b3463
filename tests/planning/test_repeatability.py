"""The same results in another folder, on other cores, and after a run was cut short."""

import contextlib
import os
import resource
import signal
import subprocess
import time

import numpy as np
import pandas as pd
import pytest

from http_server import Reply, serve
from studies import Study

pytestmark = pytest.mark.slow

MODELS = {
    "counts": {"formula": "y ~ x * g", "family": "negative_binomial", "errors": {"kind": "hc3"}},
    "ridge": {"formula": "y ~ bs(x, df=6) * g", "family": "poisson", "ridge": "cv"},
}


def table():
    generator = np.random.default_rng(0)
    x = generator.normal(size=20_000)
    return pd.DataFrame(
        {"x": x, "g": generator.choice(list("abc"), len(x)), "y": generator.poisson(np.exp(x / 2))}
    )


def stored(study):
    files = [path for part in ("results", "data/clean") for path in (study.folder / part).rglob("*")]
    assert [path for path in files if path.name.endswith(".partial")] == []
    return {
        path.relative_to(study.folder): path.read_bytes()
        for path in files
        if path.suffix in (".csv", ".parquet", ".png", ".svg")
    }


def finish(study, **more):
    done = study.snakemake(**more)
    assert done.returncode == 0, done.stdout
    return stored(study)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    found = finish(Study(tmp_path_factory.mktemp("expected")).write(table(), models=MODELS))
    assert len(found) > 25
    return found


def kill_when(study, is_time, **environment):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    run = subprocess.Popen(
        study.command(), env={**os.environ, **environment}, start_new_session=True, **quiet
    )
    deadline = time.monotonic() + 120
    try:
        while not is_time():
            assert run.poll() is None and time.monotonic() < deadline, "the moment to kill never came"
            time.sleep(0.002)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(run.pid, signal.SIGKILL)
        run.wait()
    assert study.snakemake("--unlock").returncode == 0


def test_another_folder_and_one_core_give_the_same_bytes(study, expected):
    assert finish(study.write(table(), models=MODELS), cores=1) == expected


def test_a_kill_during_a_fit(study, expected):
    folder = study.folder / "results" / "case" / "models" / "counts"
    kill_when(study.write(table(), models=MODELS), (folder / "coefficients.csv").exists)
    assert not (folder / "summary.json").exists()
    assert finish(study) == expected


def test_a_kill_during_a_download(study, expected):
    body, raw = table().to_csv(index=False).encode(), study.folder / "data" / "raw" / "case"
    with serve() as server:
        url = server.add("/case.csv", Reply(body, cut_at=len(body) // 2, wait_after=20), Reply(body))
        study.write(source={"url": url}, models=MODELS)
        kill_when(
            study, lambda: any(path.stat().st_size for path in raw.glob(".*.partial")), HELDOUT_OFFLINE="0"
        )
        assert not (raw / "case.csv").exists()
        assert finish(study, HELDOUT_OFFLINE="0") == expected
    assert list(raw.glob(".*.partial")) == []


def test_a_full_disk(study, expected):
    def allow_small_files_only():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))

    done = subprocess.run(
        study.write(table(), models=MODELS).command(),
        capture_output=True,
        text=True,
        preexec_fn=allow_small_files_only,
    )
    assert (done.returncode, "the disk is full" in done.stderr, "Traceback" in done.stderr) == (
        1,
        True,
        False,
    )
    assert list(study.folder.glob("results/**/predictions.parquet")) == []
    assert finish(study) == expected
