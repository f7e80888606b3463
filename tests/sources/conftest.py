import pytest

from heldout.sources import transfer
from http_server import serve


@pytest.fixture(autouse=True)
def _in_empty_folder_without_pauses(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(transfer, "RETRY", transfer.RETRY.new(backoff_factor=0))


@pytest.fixture
def server():
    with serve() as running:
        yield running
