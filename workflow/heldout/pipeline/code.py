"""The code and the libraries that each stage depends on, beyond those of the stages before it."""

import sys
import typing
from functools import cache
from importlib import metadata
from pathlib import Path

from heldout import paths
from heldout.config.source import Source
from heldout.files import sha256_of
from heldout.pipeline.hashes import digest_of

CODE = {
    "prepare": ("errors.py", "files.py", "paths.py", "config", "language", "sources", "readers", "prepare"),
    "fit": ("blocks.py", "csv_files.py", "design", "models", "outputs"),
    "assess": ("result_files.py", "scoring", "audit"),
    "truth": ("result_files.py", "truth"),
    "report": ("listing.py", "report"),
    "lessons": ("lessons",),
}
LIBRARIES = {
    "prepare": ("numpy", "pandas", "pyarrow", "scipy", "openpyxl", "rdata"),
    "fit": ("statsmodels", "formulaic"),
    "assess": (),
    "truth": (),
    "report": ("matplotlib", "jinja2", "pillow"),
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


def _for_other_sources(source: Source) -> tuple[str, ...]:
    readers = [f"readers/{reader}.py" for reader in READERS if reader != source.reader]
    return (*readers, *([] if source.stand_in else ["sources/simulated_"]))


def code_hash(stage: str, source: Source | None = None) -> str:
    unused = _for_other_sources(source) if source else ()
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
