import gc
import os
from functools import cache
from pathlib import Path

# Before numpy is imported: the tests run in parallel, as the jobs do.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import pytest
from hypothesis import settings

from heldout.report.figures.gallery import Gallery
from studies import Study

DRAW = Gallery.add

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("HELDOUT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HELDOUT_OFFLINE", "1")


@cache
def _blank_drawing():
    gallery = Gallery(Path())
    gallery._write = lambda drawing: None
    sheet = gallery.sheet([0.5] * 12, width=1)
    DRAW(gallery, "blank", sheet, "")
    return gallery.drawn[0]


def _add_blank(gallery, name, drawn, caption):
    return gallery._write(_blank_drawing().model_copy(update={"name": name, "caption": caption}))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """Figures are built, but turning them into pixels takes most of a report's time. Slow tests do that.

    Unlike a fixture, this also holds while a module's fixtures are made.
    """
    draws = item.get_closest_marker("slow") or item.get_closest_marker("draws")
    Gallery.add = DRAW if draws else _add_blank


def pytest_collection_finish():
    """The garbage collector would go through every library's objects again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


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
