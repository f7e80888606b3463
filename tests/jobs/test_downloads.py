"""No download runs in the forked worker. The only server is on loopback."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from heldout.cli import main
from http_server import Reply, serve
from studies import ROOT

TABLE = b"x,y\n1,2\n2,5\n3,7\n"


@pytest.fixture
def server(study, monkeypatch):
    monkeypatch.setenv("HELDOUT_OFFLINE", "0")
    with serve() as running:
        running.add("/t.csv", Reply(TABLE))
        study.write(source={"url": running.url("/t.csv")}, models={"m": {"formula": "y ~ x"}})
        yield running


@pytest.mark.parametrize("stage", ["probe", "fetch"])
def test_a_download_is_not_handed_to_the_worker(server, stage):
    with socket.socket(socket.AF_UNIX) as silent_worker:
        silent_worker.bind("worker")
        silent_worker.listen()
        command = [sys.executable, "-m", "heldout", "stage", stage, "case"]
        environment = os.environ | {"HELDOUT_WORKER": "worker", "PYTHONPATH": str(ROOT / "workflow")}
        subprocess.run(command, env=environment, check=True, timeout=60)
    assert Path("data/raw/case/t.csv").read_bytes() == TABLE


def test_a_job_of_the_worker_does_not_fetch_a_file_that_has_gone(server, monkeypatch, capsys):
    monkeypatch.setenv("HELDOUT_WORKER", "worker")
    assert main(["stage", "prepare", "case"]) == 1
    assert "changed while the run was going" in capsys.readouterr().err
    assert server.hits.total() == 0
