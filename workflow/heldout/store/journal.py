"""Which files heldout wrote, so that it removes no other.

A name is noted before its file is written, so the list is whole even after a kill. The lists in the records
cannot serve for this: Snakemake deletes a record before its job starts.
"""

import contextlib
import glob
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from heldout import paths
from heldout.store.memory import held_files
from heldout.store.outputs import BY_STAGE, FIT

PARTIAL_SUFFIX = ".partial"


@dataclass(frozen=True)
class Writer:
    """A stage of a dataset or, in the fit stage, one of its models."""

    dataset: str
    stage: str
    model: str = ""

    @property
    def _journal(self) -> Path:
        return _folder(self.dataset) / f"{self.stage} {self.model}.jsonl"

    def files(self) -> list[Path]:
        if (held := held_files()) is not None:
            return sorted(path for path in held if writer_of(path) == self)
        try:
            lines = self._journal.read_text(encoding="utf-8").splitlines()
        except FileNotFoundError:
            return []
        names = set()
        for line in lines:
            with contextlib.suppress(ValueError):  # A full disk may have cut it short.
                names.add(Path(json.loads(line)))
        return sorted(path for path in names if writer_of(path) == self)

    def withdraw(self) -> None:
        """Remove what it wrote, with any folder of its own that is then empty."""
        if (held := held_files()) is not None:
            for path in self.files():
                del held[path]
            return
        for path in self.files():
            path.unlink(missing_ok=True)
            for partial in path.parent.glob(f".{glob.escape(path.name)}.*{PARTIAL_SUFFIX}"):
                partial.unlink(missing_ok=True)
            for folder in path.parents:
                if folder in (paths.CLEAN, paths.RESULTS / self.dataset) or folder.name == "models":
                    break
                with contextlib.suppress(OSError):
                    folder.rmdir()
        self._journal.unlink(missing_ok=True)

    def note(self, files: Iterable[Path]) -> None:
        self._journal.parent.mkdir(parents=True, exist_ok=True)
        with self._journal.open("a", encoding="utf-8") as journal:
            journal.write("".join(f"\n{json.dumps(path.as_posix())}" for path in files))


def _folder(dataset: str) -> Path:
    return paths.STATE / "written" / dataset


def writer_of(path: Path) -> Writer | None:
    """Who would write a file of this name, which is relative to the working directory."""
    if ".." in path.parts:
        return None
    match path.parts:
        case ("data", "clean", name):
            ending = next((one for one in (".words.npz", ".parquet", ".json") if name.endswith(one)), None)
            return Writer(name.removesuffix(ending), "prepare") if ending else None
        case ("data", "clean", folder, _) if folder.endswith(".new"):
            return Writer(folder.removesuffix(".new"), "prepare")
        case ("results", dataset, "models", model, name) if name in FIT.files:
            return Writer(dataset, "fit", model)
        case ("results", dataset, "models", model, folder, _) if folder in FIT.folders:
            return Writer(dataset, "fit", model)
        case ("results", dataset, name, *inside) if len(inside) <= 1:
            for stage, outputs in BY_STAGE.items():
                if name in (outputs.folders if inside else outputs.files):
                    return Writer(dataset, stage)
    return None


def note(files: Iterable[Path]) -> None:
    by_writer: dict[Writer, list[Path]] = {}
    for path in files:
        if writer := writer_of(path):
            by_writer.setdefault(writer, []).append(path)
    for writer, own in by_writer.items():
        if new := set(own) - set(writer.files()):
            writer.note(new)


def writers(dataset: str) -> list[Writer]:
    """Those that have files."""
    return [Writer(dataset, *path.stem.split(" ", 1)) for path in sorted(_folder(dataset).glob("*.jsonl"))]
