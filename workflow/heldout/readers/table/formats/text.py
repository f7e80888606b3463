"""Bytes as text."""

import logging
import re

from bs4.dammit import UnicodeDammit

from heldout.errors import HeldoutError

WINDOWS = "windows-1252"
UNMARKED = ["utf-8", WINDOWS]
CONTROL = re.compile("[\x00-\x08\x0e-\x19]")
# It would warn of replacing characters in a text that is then refused.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


def as_utf8(content: bytes, name: str, given: str | None) -> tuple[bytes, str, list[str]]:
    """Return the text with a line feed after every line, its encoding, and any note on that."""
    text, encoding = _decode(content, name, given)
    # Fixed-width exports pad their cells with NULs, so a run of them counts once.
    head = re.sub("\x00+", "\x00", text[:4096])
    if len(CONTROL.findall(head)) > max(len(head) / 20, head.count("\n")):
        raise HeldoutError(f"{name} is binary, and in no format that can be read. Save it as CSV in UTF-8.")
    notes = [_windows_note(text)] if encoding == WINDOWS and not given else []
    # A large file is not copied if its bytes are already those of UTF-8.
    data = content if text.isascii() and len(text) == len(content) else text.encode(errors="replace")
    del text
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data if data.endswith(b"\n") else data + b"\n", encoding, notes


def _unmarked_utf16(head: bytes) -> str | None:
    """Recognise UTF-16 by its zero bytes. They are valid UTF-8, so no decoder would fail on them."""
    even = head[::2].count(0)
    odd = head[1::2].count(0)
    if head[:2] in (b"\xff\xfe", b"\xfe\xff") or max(even, odd) <= max(len(head) / 5, 10 * min(even, odd)):
        return None
    return "utf-16-be" if even > odd else "utf-16-le"


def _decode(content: bytes, name: str, given: str | None) -> tuple[str, str]:
    """Return the text and its encoding: the one given, else a byte-order mark's, else the first that fits."""
    encoding = given or _unmarked_utf16(content[: 2**20])
    try:
        if encoding:
            return content.decode(encoding).removeprefix("\ufeff"), encoding
        found = UnicodeDammit(content, user_encodings=UNMARKED)
        # Where those fail, the library goes on to guess.
        allowed = [found.detector.sniffed_encoding] if found.detector.sniffed_encoding else UNMARKED
        is_whole = not (found.contains_replacement_characters and found.unicode_markup)
        if found.original_encoding in allowed and is_whole:
            return found.unicode_markup or "", str(found.original_encoding)
    except LookupError:
        raise HeldoutError(
            f'{name}: encoding "{given}" is not known. Use a name such as utf-8, utf-16 or cp1250.'
        ) from None
    except ValueError:
        pass
    raise HeldoutError(
        f"{name} is not {given or 'UTF-8, UTF-16 or Windows-1252'} text: it is binary, or in another or a "
        "mixed encoding. Save it as CSV in UTF-8, or name its encoding under source, as in encoding: cp1251."
    )


def _windows_note(text: str) -> str:
    """Say that the text was read as Windows-1252, with an example by which to judge that."""
    found = re.search(r"[^\x00-\x7f]", text)
    place = found.start() if found else 0
    before = re.split(r'[\s,;|"]', text[max(0, place - 20) : place])[-1]
    after = re.split(r'[ \t\r\n,;|"]', text[place : place + 20])[0]
    return (
        f'The text is not UTF-8, and was read as Windows-1252, which gives "{before}{after}". '
        "If that looks wrong, name its encoding under source, as in encoding: cp1251."
    )
