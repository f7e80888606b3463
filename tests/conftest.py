import os

# Before numpy is imported: the tests run in parallel, as the jobs do.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import pytest
from hypothesis import settings

from studies import Study

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("HELDOUT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HELDOUT_OFFLINE", "1")


@pytest.fixture
def study(tmp_path, monkeypatch):
    """An empty working directory, with a space in its path."""
    folder = tmp_path / "my study"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return Study(folder)


def pytest_make_parametrize_id(val, argname):
    """Compressed bytes hold the time, and parallel workers must agree on every test's name."""
    return argname if isinstance(val, bytes) else None
