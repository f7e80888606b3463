"""Figures that were drawn before, kept so that only those whose content has changed are drawn again."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pydantic import ConfigDict

from heldout.store.files import write_text
from heldout.store.record import Record


class Drawing(Record):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    name: str
    caption: str
    png: bytes
    svg: bytes


class Kept(Record):
    drawings: list[Drawing]


def key_of(made_from: Any) -> str:
    return hashlib.sha256(json.dumps(made_from, default=repr).encode()).hexdigest()


class Drawings:
    def __init__(self, folder: Path, software: Any) -> None:
        self.folder = folder
        self.software = software
        self.used: set[Path] = set()

    def _path(self, made_from: Any) -> Path:
        self.used.add(path := self.folder / f"{key_of([self.software, made_from])}.json")
        return path

    def find(self, made_from: Any) -> list[Drawing] | None:
        try:
            return Kept.model_validate_json(self._path(made_from).read_bytes()).drawings
        except (OSError, ValueError):
            return None

    def keep(self, made_from: Any, drawings: list[Drawing]) -> None:
        write_text(self._path(made_from), Kept(drawings=drawings).model_dump_json())

    def forget_unused(self) -> None:
        for path in set(self.folder.glob("*")) - self.used:
            path.unlink()
