"""What a file is, told from its bytes, and what is inside it if it is compressed."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from xopen import xopen

from heldout.errors import HeldoutError
from heldout.readers.table import limits

MOST_LAYERS = 3
SIGNATURES = {
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "Parquet": rb"PAR1[\x00-\x08\x15-\x1f]",
    "xls": rb"\xd0\xcf\x11\xe0",
    "Stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00",
    "SPSS": rb"\$FL[23]",
    "SAS": rb"\x00{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
    "rds": rb"X\n\x00\x00\x00[\x02\x03]|A\r?\n[23]\r?\n\d{6}\r?\n",
}
SAVE_AS = "Save the table as CSV, xlsx or Parquet."
START = rb"(\xef\xbb\xbf)?\s*"
REFUSED = {
    rb"RD[XAB][23]\n": "an R workspace (.RData). Save the data frame with saveRDS().",
    rb"\x00{12}\xc2\xea\x81\x63": "a SAS catalog. Give the table as path, and this file as catalog.",
    rb"%PDF-": f"a PDF document. {SAVE_AS}",
    rb"SQLite format 3": f"an SQLite database. {SAVE_AS}",
    rb"7z\xbc\xaf|Rar!\x1a|(?s:.{257})ustar[\x00 ]": (
        "a tar, 7z or rar archive. Unpack it, and give the table inside."
    ),
    START + rb"(?i:<(!doctype|!--|html|head|body|table|meta|\?xml))": (
        "a web page (HTML or XML), not a table. If it was downloaded, use the address of the raw file, "
        f"which needs no sign-in. Otherwise: {SAVE_AS}"
    ),
    START + rb'(\[\s*)?\{\s*"[^"\n]*"\s*:': f"JSON. {SAVE_AS}",
    rb"version https://git-lfs": "a Git LFS pointer, not the data. Run `git lfs pull`.",
}


@contextmanager
def damage_reported(name: str, kind: str, or_else: str = "") -> Iterator[None]:
    """Decoders of binary formats raise almost any type of exception when the bytes are wrong."""
    try:
        yield
    except (HeldoutError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in a library written in Rust is no Exception.
        reason = str(error).partition("\n")[0][:200] or type(error).__name__
        raise HeldoutError(
            f"{name} cannot be read as {kind} ({reason}). It may be damaged or cut short: "
            f"save or download it again{or_else}."
        ) from None


def unpack(path: Path) -> tuple[bytes, str, bool]:
    """Return the content, its kind (text, xlsx, ods or a key of SIGNATURES), and if it was compressed."""
    name = str(path)
    packed = path.stat().st_size
    if not path.is_file():
        raise HeldoutError(f"{name} is not a file. Give the path of the table itself.")
    limits.check_size(name, packed)
    content = path.read_bytes()
    for layers in range(MOST_LAYERS + 1):
        with damage_reported(name, "a compressed file or a workbook"):
            kind = _kind(content, name, packed)
            file = io.BytesIO(content)
            # Given no name, xopen goes by the bytes, and gives back a file that is not compressed as it is.
            inner = _only_member(file, name) if kind == "zip" else xopen(file, "rb", threads=0)
            if inner is file:
                return content, kind, layers > 0
            content = inner.read(limits.most_unpacked(packed) + 1)
        limits.check_expansion(name, packed, len(content))
    raise HeldoutError(f"{name} is compressed many times over. Unpack it first.")


def _kind(content: bytes, name: str, packed: int) -> str:
    head = content[:1024]
    kind = next((kind for kind, start in SIGNATURES.items() if re.match(start, head)), "text")
    for start, what in REFUSED.items():
        if kind == "text" and re.match(start, head):
            raise HeldoutError(f"{name} is {what}")
    if kind != "zip":
        return kind
    archive = zipfile.ZipFile(io.BytesIO(content))
    limits.check_expansion(name, packed, sum(member.file_size for member in archive.infolist()))
    members = set(archive.namelist())
    if "xl/workbook.xml" in members:
        return "xlsx"
    if {"mimetype", "content.xml"} <= members:
        return "ods"
    if members & {"[Content_Types].xml", "Index/Document.iwa"}:
        raise HeldoutError(f"{name} is an office document (.xlsb, .docx or .numbers), not xlsx. {SAVE_AS}")
    return kind


def _only_member(file: IO[bytes], name: str) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    members = [member for member in archive.namelist() if not _is_clutter(member)]
    if len(members) != 1:
        listed = f" ({', '.join(members[:10])})" if members else ""
        raise HeldoutError(
            f"{name} holds {len(members):,} files{listed}, where one table is expected. Unpack it and "
            "give the table's path, or for a download name its member under source: files."
        )
    return archive.open(members[0])


def _is_clutter(member: str) -> bool:
    path = PurePosixPath(member)
    is_about = re.fullmatch(r"readme|licen[cs]e", path.stem, re.IGNORECASE)
    return member.endswith("/") or member.startswith("__MACOSX/") or path.name[:1] == "." or bool(is_about)
