"""What a file is, told from its bytes, and what is inside it if it is compressed."""

import bz2
import gzip
import lzma
import re
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from heldout.errors import HeldoutError
from heldout.readers.table import limits

MOST_LAYERS = 3
SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\x00",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "parquet": rb"PAR1[\x00-\x08\x15-\x1f]",
}
OPENERS: dict[str, Callable[[Path], Any]] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}
SAVE_AS = "Save the table as CSV, xlsx or Parquet."
START = rb"(\xef\xbb\xbf)?\s*"
REFUSED = {
    rb"\xd0\xcf\x11\xe0": f"an old Excel workbook (.xls), or one with a password. {SAVE_AS}",
    rb"%PDF-": f"a PDF document. {SAVE_AS}",
    rb"SQLite format 3": f"an SQLite database. {SAVE_AS}",
    rb"\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|(?s:.{257})ustar[\x00 ]": (
        "a tar, zstd, 7z or rar archive. Unpack it, and give the table inside."
    ),
    START + rb"(?i:<(!doctype|!--|html|head|body|table|meta|\?xml))": (
        "a web page (HTML or XML), not a table. If it was downloaded, use the address of the raw file, "
        f"which needs no sign-in. Otherwise: {SAVE_AS}"
    ),
    START + rb'(\[\s*)?\{\s*"[^"\n]*"\s*:': f"JSON. {SAVE_AS}",
    rb"version https://git-lfs": "a Git LFS pointer, not the data. Run `git lfs pull`.",
}


@contextmanager
def damage_reported(name: str, kind: str) -> Iterator[None]:
    """Decoders of binary formats raise almost any type of exception when the bytes are wrong."""
    try:
        yield
    except (HeldoutError, MemoryError):
        raise
    except Exception as error:
        reason = str(error).partition("\n")[0][:200] or type(error).__name__
        raise HeldoutError(
            f"{name} cannot be read as {kind} ({reason}). It may be damaged or cut short: "
            "save or download it again."
        ) from None


@contextmanager
def unpacked(path: Path) -> Iterator[tuple[Path, str, list[str]]]:
    """The uncompressed file, its kind (text, xlsx or parquet), and the layers that were taken off."""
    name, packed = str(path), path.stat().st_size
    if not path.is_file():
        raise HeldoutError(f"{name} is not a file. Give the path of the table itself.")
    limits.check_size(name, packed)
    layers: list[str] = []
    with ExitStack() as stack:
        while (kind := _kind(path, name, packed)) not in ("text", "xlsx", "parquet"):
            if len(layers) == MOST_LAYERS:
                raise HeldoutError(f"{name} is compressed many times over. Unpack it first.")
            inner = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "table"
            with damage_reported(name, kind), _opened(path, kind, name) as source, inner.open("wb") as copy:
                while block := source.read(limits.MIB):
                    copy.write(block)
                    limits.check_expansion(name, packed, copy.tell())
            path = inner
            layers.append(kind)
        yield path, kind, layers


def _kind(path: Path, name: str, packed: int) -> str:
    with path.open("rb") as file:
        head = file.read(1024)
    kind = next((kind for kind, start in SIGNATURES.items() if re.match(start, head)), "text")
    if kind == "text":
        for start, what in REFUSED.items():
            if re.match(start, head):
                raise HeldoutError(f"{name} is {what}")
    if kind != "zip":
        return kind
    with damage_reported(name, "zip or xlsx"), zipfile.ZipFile(path) as archive:
        limits.check_expansion(name, packed, sum(member.file_size for member in archive.infolist()))
        members = set(archive.namelist())
    if "xl/workbook.xml" in members:
        return "xlsx"
    if {"mimetype", "content.xml"} <= members:
        raise HeldoutError(f"{name} is an OpenDocument file (.ods). {SAVE_AS}")
    if members & {"[Content_Types].xml", "Index/Document.iwa"}:
        raise HeldoutError(f"{name} is an office document (.xlsb, .docx or .numbers), not xlsx. {SAVE_AS}")
    return kind


@contextmanager
def _opened(path: Path, kind: str, name: str) -> Iterator[Any]:
    if kind in OPENERS:
        with OPENERS[kind](path) as file:
            yield file
        return
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.namelist() if not _is_clutter(member)]
        if len(members) != 1:
            listed = f" ({', '.join(members[:10])})" if members else ""
            raise HeldoutError(
                f"{name} holds {len(members):,} files{listed}, where one table is expected. Unpack it and "
                "give the table's path, or for a download name its member under source: files."
            )
        with archive.open(members[0]) as file:
            yield file


def _is_clutter(member: str) -> bool:
    path = PurePosixPath(member)
    is_about = re.fullmatch(r"readme|licen[cs]e", path.stem, re.IGNORECASE)
    return member.endswith("/") or member.startswith("__MACOSX/") or path.name[:1] == "." or bool(is_about)
