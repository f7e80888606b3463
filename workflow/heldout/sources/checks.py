"""Whether some bytes are the file that a dataset asks for."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from heldout.config.source import RemoteFile
from heldout.errors import HeldoutError
from heldout.sources.archives import members_sha256
from heldout.store.clean import Pin
from heldout.store.files import sha256_of

PAGE_START = re.compile(
    r"\s*(?:<\?xml[^>]*>\s*)?<(?:!--|(?:!doctype\s+html|html|head|body|meta|title|script|form|div|h1)[\s>])",
    re.IGNORECASE,
)
PAGE_INSIDE = re.compile(r"^\s*<|<(?:html|body|form)[\s>]", re.IGNORECASE)
NOTICE = re.compile(
    r"\b(?:maintenance|unavailable|try again|be back|back soon|rate limit|too many requests|wartung)",
    re.IGNORECASE,
)
LONGEST_NOTICE = 2048


@dataclass(frozen=True)
class Checked:
    sha256: str
    pin: Pin | None
    """The one that matched. None for a file that fails its pins, or has none."""
    mismatches: list[str]
    """A line for each pin that it fails; none if it passes."""


def git_blob(path: Path) -> str:
    start = hashlib.sha1(b"blob %d\0" % path.stat().st_size, usedforsecurity=False)
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: start).hexdigest()


def check(path: Path, file: RemoteFile) -> Checked:
    """`sha256` and `git_blob` must both hold where they are given. `members_sha256` does in their place."""
    sha256, failed = sha256_of(path), []
    if file.sha256 and sha256 != file.sha256:
        failed.append(mismatch("sha256", file.sha256, sha256))
    if file.git_blob and (blob := git_blob(path)) != file.git_blob:
        failed.append(mismatch("git_blob", file.git_blob, blob))
    if file.sha256 and not failed:
        return Checked(sha256, Pin(key="sha256", value=file.sha256), [])
    if file.git_blob and not failed:
        return Checked(sha256, Pin(key="git_blob", value=file.git_blob), [])
    if file.members_sha256:
        try:
            members = members_sha256(path)
        except HeldoutError:
            members = "none (it is not a readable tar archive)"
        if members == file.members_sha256:
            return Checked(sha256, Pin(key="members_sha256", value=members), [])
        failed.append(mismatch("members_sha256", file.members_sha256, members))
    return Checked(sha256, None, failed)


def mismatch(kind: str, expected: str, found: str) -> str:
    return f"  {kind}: expected {expected}, found {found}"


def is_web_page(path: Path, content_type: str = "") -> bool:
    """The content type alone is not enough: some servers send every file as text/html."""
    with path.open("rb") as file:
        start = file.read(4096)
    text = start.decode("utf-16" if start[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")
    return bool(PAGE_START.match(text) or ("html" in content_type.lower() and PAGE_INSIDE.search(text)))


def _is_table(lines: list[str]) -> bool:
    header, *rows = lines
    if not rows or header.startswith(("{", "[", "<")) or header.endswith((".", "!")):
        return False
    has_columns = any(mark in header and all(mark in row for row in rows) for mark in ",;\t|")
    return has_columns or (
        not NOTICE.search(header) and all(len(row.split()) == len(header.split()) for row in rows)
    )


def notice_in(path: Path) -> str | None:
    """The words of a short reply that says the service is down. A table about maintenance is none."""
    if path.stat().st_size > LONGEST_NOTICE:
        return None
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if (
        "\0" in text
        or not NOTICE.search(text)
        or _is_table([line.strip() for line in text.strip().splitlines()])
    ):
        return None
    return "".join(filter(str.isprintable, " ".join(text.split())))[:100]
