"""Where a file in data/raw came from, kept in a hidden file beside it."""

import re
from pathlib import Path

from heldout.store.files import read_json, write_json

MIRROR = "mirror"
BY_HAND = "placed in data/raw by hand"
LOCAL = "local file"
SAMPLE = "bundled sample"
SIMULATED = "simulated"


def public(url: str) -> str:
    """The URL without a user name or password, since reports are passed around."""
    return re.sub(r"^(https?://)[^/?#]*@", r"\1", url)


def sidecar(path: Path) -> Path:
    return path.with_name(f".{path.name}.origin.json")


def record_origin(path: Path, sha256: str, origin: str) -> None:
    write_json(sidecar(path), {"sha256": sha256, "origin": origin})


def recorded_origin(path: Path, sha256: str) -> str:
    """A record holds only for the bytes that it was written for."""
    try:
        record = read_json(sidecar(path))
        return str(record["origin"]) if record["sha256"] == sha256 else BY_HAND
    except (OSError, ValueError, KeyError, TypeError):
        return BY_HAND
