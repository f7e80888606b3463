"""The code and the libraries that each stage depends on, beyond those of the stages before it."""

import sys
import typing
from collections.abc import Collection
from functools import cache
from importlib import metadata
from pathlib import Path

from heldout import paths
from heldout.config.dataset import Dataset
from heldout.config.source import Source
from heldout.store.audit import Software
from heldout.store.files import sha256_of
from heldout.store.hashes import digest_of

CODE = {
    "prepare": (
        *("errors.py", "paths.py", "blocks.py", "language", "config", "store"),
        *("sources", "readers", "prepare", "jobs/prepare.py"),
    ),
    "fit": (
        *("linear_algebra.py", "design", "families"),
        *("fitted", "estimators", "inference", "jobs/fit.py"),
    ),
    "assess": ("display", "components", "scoring", "audit", "overview", "jobs/assess.py", "jobs/answer.py"),
    "truth": ("lessons/truth", "jobs/truth.py"),
    "report": ("report", "lessons/sections", "lessons/truth/records.py", "jobs/report.py"),
    "lessons": ("lessons",),
}
LIBRARIES = {
    "prepare": (
        "numpy",
        "pandas",
        "pyarrow",
        "scipy",
        "rdata",
        "python-calamine",
        "pyreadstat",
        "beautifulsoup4",
    ),
    "fit": ("statsmodels", "formulaic", "glum"),
    "assess": (),
    "truth": (),
    "report": ("matplotlib", "jinja2", "pillow", "python-docx", "pylatexenc"),
}
SUFFIXES = (".py", ".html", ".css", ".js")
READERS = typing.get_args(Source.model_fields["reader"].annotation)


@cache
def code_files(stage: str) -> dict[str, Path]:
    roots = [paths.PACKAGE / name for name in CODE[stage]]
    found = [path for root in roots for path in (root.rglob("*") if root.is_dir() else [root])]
    chosen = [path for path in found if path.suffix in SUFFIXES and not path.name.startswith(".")]
    return {path.relative_to(paths.PACKAGE).as_posix(): path for path in sorted(chosen)}


@cache
def _hashes(stage: str) -> dict[str, str]:
    return {name: sha256_of(path) for name, path in code_files(stage).items()}


def _for_other_sources(spec: Dataset) -> tuple[str, ...]:
    """The start of each path that this dataset never runs."""
    used = set() if spec.source.simulate else {spec.source.reader}
    if spec.join or any(table.path for table in spec.predict.values()):
        used.add("table")
    unused = [f"readers/{reader}" for reader in READERS if reader not in used]
    return (*unused, *([] if spec.source.stand_in else ["sources/simulated_"]))


def code_hash(stage: str, spec: Dataset | None = None) -> str:
    unused = _for_other_sources(spec) if spec else ()
    return digest_of({name: one for name, one in _hashes(stage).items() if not name.startswith(unused)})


@cache
def library_versions(stage: str) -> dict[str, str]:
    versions = {"python": f"{sys.version_info.major}.{sys.version_info.minor}"} if stage == "prepare" else {}
    for name in LIBRARIES[stage]:
        try:
            versions[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            versions[name] = "not installed"
    return versions


def software_of(stages: Collection[str], spec: Dataset) -> Software:
    return Software(
        code={stage: code_hash(stage, spec) for stage in stages},
        libraries={name: version for stage in stages for name, version in library_versions(stage).items()},
    )
