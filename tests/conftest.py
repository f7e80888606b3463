"""The package is imported late, since the process that hands out the tests needs none of it."""

import gc
import os

# Before numpy is imported: the tests run in parallel, as the jobs do.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import pytest
from hypothesis import settings

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("HELDOUT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HELDOUT_OFFLINE", "1")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """Figures are built, but turning them into pixels takes most of a report's time. Slow tests do that.

    Unlike a fixture, this also holds while a module's fixtures are made.
    """
    import blank_figures

    blank_figures.use(not (item.get_closest_marker("slow") or item.get_closest_marker("draws")))


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The garbage collector would go through every library's objects again and again."""
    gc.set_threshold(50_000)
    collected = yield
    gc.freeze()
    return collected


def pytest_sessionfinish():
    gc.freeze()


@pytest.fixture
def study(tmp_path, monkeypatch):
    """An empty working directory, with a space in its path."""
    from studies import Study

    folder = tmp_path / "my study"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return Study(folder)


def pytest_make_parametrize_id(val, argname):
    """Compressed bytes hold the time, and parallel workers must agree on every test's name."""
    return argname if isinstance(val, bytes) else None
