"""Whether some bytes are the file that a dataset asks for."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path
from typing import TYPE_CHECKING

from heldout.errors import HeldoutError
from heldout.sources.archives import members_sha256

if TYPE_CHECKING:
    from heldout.config.source import RemoteFile

PAGE_START = re.compile(
    r"\s*(?:<\?xml[^>]*>\s*)?<(?:!--|(?:!doctype\s+html|html|head|body|meta|title|script|form|div|h1)[\s>])",
    re.IGNORECASE,
)
PAGE_INSIDE = re.compile(r"^\s*<|<(?:html|body|form)[\s>]", re.IGNORECASE)


def is_pinned(file: RemoteFile) -> bool:
    return bool(file.sha256 or file.git_blob or file.members_sha256)


def git_blob(path: Path) -> str:
    start = hashlib.sha1(b"blob %d\0" % path.stat().st_size, usedforsecurity=False)
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: start).hexdigest()


def mismatches(path: Path, sha256: str, file: RemoteFile) -> list[str]:
    """A line for each pin that the file fails; none if it passes. `sha256` is the file's own."""
    failed = []
    if file.sha256 and sha256 != file.sha256:
        failed.append(mismatch("sha256", file.sha256, sha256))
    if file.git_blob and (blob := git_blob(path)) != file.git_blob:
        failed.append(mismatch("git_blob", file.git_blob, blob))
    if file.members_sha256 and (failed or not (file.sha256 or file.git_blob)):
        try:
            members = members_sha256(path)
        except HeldoutError:
            members = "none (it is not a readable tar archive)"
        if members == file.members_sha256:
            return []
        failed.append(mismatch("members_sha256", file.members_sha256, members))
    return failed


def mismatch(kind: str, expected: str, found: str) -> str:
    return f"  {kind}: expected {expected}, found {found}"


def is_web_page(path: Path, content_type: str = "") -> bool:
    """The content type alone is not enough: some servers send every file as text/html."""
    with path.open("rb") as file:
        start = file.read(4096)
    text = start.decode("utf-16" if start[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")
    return bool(PAGE_START.match(text) or ("html" in content_type.lower() and PAGE_INSIDE.search(text)))
