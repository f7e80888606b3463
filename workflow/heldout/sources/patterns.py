"""The local files that a dataset file names: one by one, or by a pattern."""

import glob
import itertools
import os
import re
from pathlib import Path

from heldout.config.dataset import Dataset
from heldout.config.source import MOST_FILES, Source, has_wildcard
from heldout.errors import HeldoutError


def at_home(written: str) -> Path:
    # Unlike Path's, this leaves a name that only starts with a tilde, as Excel's lock files do.
    return Path(os.path.expanduser(written))  # noqa: PTH111


def is_pattern(written: str) -> bool:
    """A file that has the pattern as its name wins."""
    return has_wildcard(written) and not at_home(written).exists()


def is_pattern_or_list(source: Source) -> bool:
    return isinstance(source.path, tuple) or any(map(is_pattern, source.written_paths))


def _in_natural_order(path: Path) -> list[int | str]:
    """So that month_2 comes before month_10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split("([0-9]+)", str(path)))]


def matching(written: str) -> list[Path]:
    """A pattern that matches nothing stands for itself, as a file that is missing."""
    if not is_pattern(written):
        return [at_home(written)]
    found = map(Path, glob.iglob(str(at_home(written)), recursive=True))  # noqa: PTH207
    tables = (path for path in found if path.is_file() and not path.name.startswith("~$"))
    paths = list(itertools.islice(tables, MOST_FILES + 1))
    if len(paths) > MOST_FILES:
        raise HeldoutError(f"{written} matches more files than the limit of {MOST_FILES:,}.")
    return sorted(sorted(paths), key=_in_natural_order) or [at_home(written)]


def stacked_paths(source: Source) -> list[Path]:
    """Each file once, however many patterns or links lead to it."""
    by_target: dict[Path, Path] = {}
    for written in source.written_paths:
        for path in matching(written):
            by_target.setdefault(path.resolve(), path)
    return list(by_target.values())


def side_paths(spec: Dataset) -> list[Path]:
    """The files that the clean table is made from, beside the source's own."""
    catalogs = [table.catalog for table in (spec.source, *spec.join) if table.catalog]
    return [*(at_home(join.path) for join in spec.join), *map(at_home, catalogs)]


def new_table_paths(spec: Dataset) -> list[Path]:
    return [at_home(path) for table in spec.predict.values() for path in (table.path, table.catalog) if path]
