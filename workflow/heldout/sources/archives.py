"""Reading zip, gzip and tar archives. Nothing is ever unpacked by a member's path."""

import gzip
import hashlib
import io
import lzma
import shutil
import tarfile
import zipfile
import zlib
from pathlib import Path

from heldout.errors import HeldoutError, suggest

# A small archive can unpack to terabytes, so what is unpacked has a bound.
MOST_BYTES_IN_MEMORY = 2**30
MOST_BYTES_ON_DISK = 2**32

GZIP_MAGIC = b"\x1f\x8b"
ZIP_MAGIC = b"PK\x03\x04"
DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile)
TAR_BLOCK = 512
CHUNK = 2**20


def starts_with(path: Path, magic: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(magic)) == magic


def is_cut_short(path: Path) -> bool:
    """Whether a zip or gzip file lacks its end. Other formats do not mark theirs."""
    if starts_with(path, ZIP_MAGIC):
        return not zipfile.is_zipfile(path)
    if starts_with(path, GZIP_MAGIC):
        try:
            with gzip.open(path) as file:
                file.seek(MOST_BYTES_ON_DISK)
        except DAMAGE as error:
            return isinstance(error, EOFError)
    return False


def zip_names(path: Path) -> list[str]:
    """The members of a zip archive, or none if the file is not one."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.namelist()
    except zipfile.BadZipFile:
        return []


def extract_member(path: Path, member: str, target: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            if member not in archive.namelist():
                raise HeldoutError(f'the zip has no member "{member}". {suggest(member, archive.namelist())}')
            # zipfile never gives more than the declared size.
            size = archive.getinfo(member).file_size
            if size > MOST_BYTES_ON_DISK:
                raise HeldoutError(
                    f'"{member}" unpacks to {size:,} bytes, and the limit is {MOST_BYTES_ON_DISK:,}. '
                    "Unpack it yourself and give it as the source's path."
                )
            with archive.open(member) as packed, target.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
    except (*DAMAGE, RuntimeError) as error:
        raise HeldoutError(f'"{member}" cannot be taken from the zip ({error}).') from None


def unpacked_bytes(path: Path) -> bytes:
    """The content of a file, gzipped or not."""
    content = io.BytesIO()
    try:
        with gzip.open(path) if starts_with(path, GZIP_MAGIC) else path.open("rb") as file:
            while chunk := file.read(CHUNK):
                content.write(chunk)
                if content.tell() > MOST_BYTES_IN_MEMORY:
                    raise HeldoutError(f"it unpacks to more than {MOST_BYTES_IN_MEMORY:,} bytes.")
    except DAMAGE as error:
        raise HeldoutError(f"it is damaged or incomplete ({error}). Replace it with a good copy.") from None
    return content.getvalue()


def tar_members(path: Path) -> list[tuple[str, bytes]]:
    """The name and bytes of each regular file, sorted, so that the order of packing does not matter."""
    content = unpacked_bytes(path)
    # A gzip's own checksum vouches for the headers, which the fast path does not check.
    members = _plain_members(content) if starts_with(path, GZIP_MAGIC) else None
    if members is None:
        members = _any_members(content)
    return sorted((name.removeprefix("./"), body) for name, body in members)


def members_sha256(path: Path) -> str:
    """SHA-256 over `<name> NUL <size> NUL <bytes>` for each regular file, in order of name."""
    digest = hashlib.sha256()
    for name, body in tar_members(path):
        digest.update(b"%b\0%d\0" % (name.encode("utf-8", "surrogateescape"), len(body)))
        digest.update(body)
    return digest.hexdigest()


def _plain_members(content: bytes) -> list[tuple[str, bytes]] | None:
    """Halves the time that tarfile needs. None for all but files and folders with short names."""
    members = []
    start = 0
    end_marker = bytes(TAR_BLOCK)
    while (header := content[start : start + TAR_BLOCK]) != end_marker:
        kind, digits, has_prefix = header[156:157], header[124:136].strip(b"\0 "), header[345:346] != b"\0"
        if (
            len(header) < TAR_BLOCK
            or kind not in b"05"
            or has_prefix
            or not digits
            or digits.strip(b"01234567")
        ):
            return None
        start += TAR_BLOCK
        if kind == b"0":
            size = int(digits, 8)
            name = header[:100].partition(b"\0")[0].decode("utf-8", "surrogateescape")
            members.append((name, content[start : start + size]))
            start += size + -size % TAR_BLOCK
    return members


def _any_members(content: bytes) -> list[tuple[str, bytes]]:
    members = []
    total = 0
    try:
        with tarfile.open(fileobj=io.BytesIO(content), mode="r:", encoding="utf-8") as archive:
            for info in archive:
                if info.islnk() or info.issym():
                    raise tarfile.ReadError(f'"{info.name}" is a link')
                total += info.size
                if total > MOST_BYTES_IN_MEMORY:
                    raise HeldoutError(f"it unpacks to more than {MOST_BYTES_IN_MEMORY:,} bytes.")
                if file := archive.extractfile(info):
                    members.append((info.name, file.read()))
            # tarfile stops without a word at a missing or damaged header.
            if content[archive.offset : archive.offset + TAR_BLOCK] != bytes(TAR_BLOCK):
                raise tarfile.ReadError("it has no end marker")
    except DAMAGE as error:
        raise HeldoutError(f"it is not a whole tar archive of plain files ({error}).") from None
    return members
