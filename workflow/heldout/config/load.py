"""Reading the dataset files of a working directory."""

import contextlib
import copy
import hashlib
import math
import re
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from heldout import paths
from heldout.config.base import NAME_PATTERN
from heldout.config.checks import check_dataset
from heldout.config.dataset import Dataset
from heldout.config.inheritance import check_always_inherited, with_inherited_columns
from heldout.config.messages import explain
from heldout.errors import DatasetFileError, HeldoutError, located, suggest

NOT_INHERITED = ("default", "fallback", "optional")
SUFFIXES = (".yaml", ".yml")
# In values and characters. Aliases of aliases multiply, and a few hundred bytes could fill the memory.
MOST_EXPANDED = 1_000_000


@dataclass(frozen=True)
class DatasetFile:
    name: str
    file: str
    spec: Dataset
    source_name: str
    """The dataset that declares the source."""
    file_hashes: dict[str, str]
    """Of this file and those that it extends."""
    claims_apply: bool
    """False when the claims were written for another source than the one that is read."""
    inherited: frozenset[str]
    """The top-level keys that come from a file that it extends."""
    content: dict[str, Any]
    """The keys as they are written, with the inherited ones."""


def _expanded_size(node: Node, sizes: dict[int, float]) -> float:
    if id(node) not in sizes:
        sizes[id(node)] = math.inf  # For a value that holds itself.
        if isinstance(node, ScalarNode):
            sizes[id(node)] = 1 + len(node.value)
        else:
            items = chain.from_iterable(node.value) if isinstance(node, MappingNode) else node.value
            sizes[id(node)] = 1 + sum(_expanded_size(item, sizes) for item in items)
    return sizes[id(node)]


def read_yaml(path: Path) -> dict[Any, Any]:
    return copy.deepcopy(_parse(path, path.read_bytes()))


@cache
def _parse(path: Path, saved: bytes) -> dict[Any, Any]:
    try:
        yaml, text = YAML(typ="safe", pure=True), saved.decode("utf-8-sig")
        root = yaml.compose(text)
        if root and _expanded_size(root, {}) > MOST_EXPANDED + 2 * len(text):
            raise HeldoutError(
                f"{path}: its aliases (*name) expand it by over {MOST_EXPANDED:,} characters. Use extends."
            )
        content = root and yaml.constructor.construct_document(root)
    except UnicodeDecodeError:
        raise HeldoutError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = str(getattr(error, "problem", None) or error)
        if isinstance(error, DuplicateKeyError):
            problem = problem.partition(" with value")[0].replace("found duplicate", "repeated")
        elif mark and "\t" in text.split("\n")[mark.line][: mark.column + 1]:
            problem = "not valid YAML: it has a tab where spaces are needed. Indent with spaces"
        else:
            problem = (
                f"not valid YAML: {problem}. Put quotes around a value that starts with ` or holds , : or #"
            )
        raise HeldoutError(f"{path}{f', line {mark.line + 1}' if mark else ''}: {problem}.") from None
    if not isinstance(content, dict):
        raise HeldoutError(f"{path} should hold keys and their values, such as source: and models:.")
    return content


def validated(content: dict[str, Any], file: str) -> Dataset:
    try:
        return Dataset.model_validate(content)
    except ValidationError as error:
        raise HeldoutError(explain(error, Dataset, file)) from None


class Catalogue:
    """The dataset files of the working directory, each read once and on demand."""

    def __init__(self, folder: Path = paths.DATASETS) -> None:
        self.folder = folder
        self.paths: dict[str, Path] = {}
        # Names become folders, and some file systems ignore case.
        self._by_folded_name: dict[str, list[Path]] = {}
        for path in sorted(folder.glob("*")):
            if path.suffix in SUFFIXES and not path.name.startswith("."):
                self.paths[path.stem] = path
                self._by_folded_name.setdefault(path.stem.casefold(), []).append(path)
        self._content: dict[str, dict[Any, Any]] = {}
        self._hashes: dict[str, str] = {}
        self._loaded: dict[str, DatasetFile] = {}

    def __getitem__(self, name: str) -> DatasetFile:
        if name not in self._loaded:
            self.require(name, str(self.folder))
            try:
                self._loaded[name] = self._load(name)
            except HeldoutError as error:
                raise DatasetFileError(str(error)) from None
        return self._loaded[name]

    def fault(self, name: str) -> str | None:
        """Why the dataset's file is invalid, or None if it is valid."""
        try:
            self[name]
        except DatasetFileError as error:
            return str(error)
        return None

    def invalid(self) -> list[str]:
        return [name for name in self.paths if self.fault(name)]

    def valid(self) -> list[DatasetFile]:
        return [self[name] for name in self.paths if not self.fault(name)]

    def fallbacks(self, name: str) -> list[str]:
        """The datasets that may take this one's place, in the order in which they are tried."""
        chain = [name]
        # A file that cannot be read ends the chain, and fails under its own name.
        with contextlib.suppress(HeldoutError):
            while (fallback := self._read(chain[-1]).get("fallback")) is not None:
                if str(fallback) in chain or str(fallback) not in self.paths:
                    break
                chain.append(str(fallback))
        return chain[1:]

    def stands_in_for(self, name: str) -> list[DatasetFile]:
        """The valid datasets that fall back to this one."""
        return [
            self[other] for other in self.paths if name in self.fallbacks(other) and not self.fault(other)
        ]

    def _read(self, name: str) -> dict[Any, Any]:
        if name not in self._content:
            path = self.paths[name]
            if not re.fullmatch(NAME_PATTERN, name):
                raise HeldoutError(f"{path}: a dataset's name may hold only letters, digits and _ . + -.")
            first, *others = self._by_folded_name[name.casefold()]
            if others:
                raise HeldoutError(
                    f"{first} and {others[0]} name the same dataset, as case is ignored. Keep one."
                )
            try:
                # Read once, so that the hash is that of the bytes that were used.
                saved = path.read_bytes()
            except OSError as error:
                raise HeldoutError(f"{path} cannot be read: {error.strerror}.") from None
            self._content[name] = _parse(path, saved)
            self._hashes[name] = hashlib.sha256(saved).hexdigest()
        return self._content[name]

    def require(self, name: str, place: str) -> None:
        if name not in self.paths:
            raise HeldoutError(f'{place}: there is no dataset "{name}". {suggest(name, self.paths)}')

    def _lineage(self, name: str) -> list[str]:
        """The dataset and those that it extends, nearest first."""
        lineage = [name]
        while True:
            path = self.paths[lineage[-1]]
            parent = self._read(lineage[-1]).get("extends")
            if parent is None:
                return lineage
            self.require(str(parent), f"{path}, extends")
            if str(parent) in lineage:
                raise HeldoutError(f"{path}, extends: these go round in a circle: {', '.join(lineage)}.")
            lineage.append(str(parent))

    def _load(self, name: str) -> DatasetFile:
        lineage = self._lineage(name)
        if lineage[1:]:
            self[lineage[1]]  # A parent's faults are reported under the parent's name.
        owners = {
            key: owner
            for owner in reversed(lineage)
            for key in self._content[owner]
            if owner == name or key not in NOT_INHERITED
        }
        if lineage.index(owners.get("questions", name)) > lineage.index(owners.get("models", name)):
            del owners["questions"]  # They were put to other models.
        tabulated = [lineage.index(owners[key]) for key in ("models", "questions") if key in owners]
        if lineage.index(owners.get("tables", name)) > min(tabulated, default=0):
            del owners["tables"]  # Their rows are those of other models or questions.
        file = self.paths[name].as_posix()
        content = {key: self._content[owner][key] for key, owner in owners.items()}
        spec = validated(content, file)
        if owners.get("always_inherited") == name:
            check_always_inherited(spec, file)
        if lineage[1:] and self[lineage[1]].spec.always_inherited.model_fields_set:
            with located(file):
                spec = with_inherited_columns(spec, self[lineage[1]].spec)
        claims_apply = lineage.index(owners.get("claims", name)) <= lineage.index(owners["source"])
        check_dataset(spec, file)
        if spec.fallback:
            self.require(spec.fallback, f"{file}, fallback")
            if spec.fallback == name:
                raise HeldoutError(f"{file}, fallback: a dataset cannot stand in for itself.")
        hashes = {self.paths[owner].as_posix(): self._hashes[owner] for owner in lineage}
        inherited = frozenset(key for key, owner in owners.items() if owner != name)
        return DatasetFile(name, file, spec, owners["source"], hashes, claims_apply, inherited, content)
