"""Bytes as text, in blocks of whole lines."""

import codecs
import io
import re
from collections.abc import Iterator
from pathlib import Path

from heldout.errors import HeldoutError
from heldout.readers.table import limits

FALLBACK = "windows-1252"
MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
# What UTF-8 and other scripts look like when they are taken for Windows-1252.
GARBLED = re.compile("Ã[\xa0-\xbfŸ–œ„‰]|â€|[¡-ÿ]{5}")
CONTROL = re.compile("[\x00-\x08\x0e-\x19]")


def detect_encoding(path: Path) -> str:
    with path.open("rb") as file:
        block = file.read(limits.MIB)
        for mark, encoding in MARKS.items():
            if block.startswith(mark):
                return encoding
        even, odd = block[::2].count(0), block[1::2].count(0)
        if max(even, odd) > max(len(block) / 5, 10 * min(even, odd)):
            return "utf-16-be" if even > odd else "utf-16-le"
        decoder = codecs.getincrementaldecoder("utf-8")()
        try:
            while block:
                decoder.decode(block)
                block = file.read(limits.MIB)
            decoder.decode(b"", final=True)
        except UnicodeDecodeError:
            return FALLBACK
    return "utf-8"


class Text:
    """A text file whose line ends all read as \\n, and which counts the lines it has given out."""

    def __init__(self, file: io.BufferedReader, name: str, encoding: str, guessed: bool) -> None:
        self.name, self.encoding, self.guessed = name, encoding, guessed
        self.line = 0
        self._ahead = io.StringIO()
        try:
            self._file = io.TextIOWrapper(file, encoding=encoding)
        except (LookupError, ValueError):
            raise HeldoutError(
                f'{name}: encoding "{encoding}" is not known. Use a name such as utf-8, utf-16 or cp1250.'
            ) from None

    def block(self, size: int) -> str:
        """About `size` characters, up to the end of a line; with size 0, one line."""
        text = self._ahead.read(size) + self._ahead.readline()
        text = text or self._decode(size)
        self.line += text.count("\n")
        return text

    def lines(self) -> Iterator[str]:
        return iter(lambda: self.block(0), "")

    def put_back(self, text: str) -> None:
        self._ahead = io.StringIO(text + self._ahead.read())
        self.line -= text.count("\n")

    def _decode(self, size: int) -> str:
        try:
            text, end = self._file.read(size), self._file.readline(limits.LONGEST_LINE)
            text += end
            if not text.isascii():
                text.encode()  # Some codecs let half a surrogate pair through.
        except UnicodeError:
            raise self._misread() from None
        if self.line == 0:
            text = text.removeprefix("\ufeff")
            # Fixed-width exports pad their cells with NULs, so a run of them counts once.
            head = re.sub("\x00+", "\x00", text[:4096])
            if len(CONTROL.findall(head)) > max(len(head) / 20, head.count("\n")):
                raise self._misread()
        if len(end) >= limits.LONGEST_LINE:
            raise HeldoutError(
                f"{self.name} has a line longer than the limit of {limits.LONGEST_LINE:,} characters. "
                "Check that it is a table, with one row a line."
            )
        if self.guessed and self.encoding == FALLBACK and (garbled := GARBLED.search(text)):
            line = self.line + text.count("\n", 0, garbled.start()) + 1
            raise self._misread(f' (line {line} would hold "{garbled[0]}")')
        return text if not text or text.endswith("\n") else text + "\n"

    def _misread(self, example: str = "") -> HeldoutError:
        tried = "UTF-8, UTF-16 or Windows-1252" if self.guessed else self.encoding
        return HeldoutError(
            f"{self.name} is not {tried} text{example}: it is binary, or in another or a mixed encoding. "
            "Save it as CSV in UTF-8, or name its encoding under source, as in encoding: cp1251."
        )
