"""What a run prints."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from heldout.cli import main

pytestmark = pytest.mark.slow

DATA = {"x": range(40), "y": [3 * x + x % 3 for x in range(40)]}


def test_a_run_shows_progress_and_ends_with_its_answer(study):
    study.write(DATA, models={"line": {"formula": "y ~ x"}})
    first, second = study.snakemake().stdout, study.snakemake().stdout
    assert re.search(r"^\[\d/\d\] fit_model case line$", first, re.MULTILINE)
    assert len(first.splitlines()) < 20
    rmse = study.results().score("rmse", "line").value
    for text in (first, second):
        (row,) = re.findall(r"^case +real +line: test RMSE ([\d.]+) .* results/case/report.html$", text, re.M)
        assert abs(float(row) - rmse) < 0.005
    (log,) = sorted(study.folder.glob(".snakemake/log/*"))[:1]
    assert "rule fit_model:" in log.read_text()
    assert "rule report_dataset:" in study.snakemake("--verbose", "-R", "report_dataset").stdout


def test_a_failure_of_a_named_target_ends_with_its_reason(study):
    done = study.write(DATA, models={"m": {"formula": "y ~ z"}}).snakemake("results/case/report.html")
    assert done.returncode == 1
    assert done.stdout.splitlines()[-1].startswith(
        'FAILED: config/datasets/case.yaml, model "m": there is no'
    )
    assert not re.search("shell:|CalledProcessError|HELDOUT_PYTHON", done.stdout)


@pytest.mark.parametrize(
    ("send", "number"),
    [(os.killpg, signal.SIGINT), (os.kill, signal.SIGINT), (os.kill, signal.SIGTERM)],
    ids=["Ctrl-C", "SIGINT", "SIGTERM"],
)
def test_a_signal_is_acknowledged_at_once_and_not_blamed_on_memory(study, send, number):
    study.write(DATA, models={"line": {"formula": "y ~ x"}})
    with subprocess.Popen(
        study.command(),
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # Tests that are started in the background inherit an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        while not Path(".heldout/last job").exists():
            assert run.poll() is None
            time.sleep(0.005)
        send(run.pid, number)
        text = run.stderr.read()
    assert run.returncode == 1
    assert f"Stopping on {number.name}" in text
    assert text.splitlines()[-1].startswith(f"STOPPED: the run was interrupted by {number.name}")
    assert not re.search("memory|FAILED|Traceback", text)


def test_a_profile_that_keeps_a_core_busy_is_pointed_out(study):
    main(["init", "."])
    study.write(DATA, models={"line": {"formula": "y ~ x"}})
    profile = Path("profiles/default/config.yaml")
    assert "max-jobs-per-timespan" not in profile.read_text()
    profile.write_text(f"{profile.read_text()}max-jobs-per-timespan: 100/0s\n")
    done = study.snakemake("data/clean/case.json")
    assert f'Remove the line "max-jobs-per-timespan: 100/0s" from {profile}' in done.stdout
