import pytest

from heldout.sources import transfer
from http_server import serve


@pytest.fixture(autouse=True)
def _in_empty_folder_with_little_patience(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(transfer, "PATIENCE", transfer.Patience(backoff=0))


@pytest.fixture
def server():
    with serve() as running:
        yield running
