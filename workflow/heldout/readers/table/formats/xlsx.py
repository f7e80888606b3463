"""What an xlsx file says of its cells beyond calamine's values: their formats, errors and formulas."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache
from xml.etree import ElementTree

UNSAVED = (
    "holds a formula whose result was never saved. Open the workbook in a spreadsheet program, "
    "let it calculate, and save it."
)
BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"}
# A row, from 1, and a column, from 0.
Place = tuple[int, int]


@dataclass
class Details:
    height: int = 0
    width: int = 0
    values: dict[Place, str | int] = field(default_factory=dict)
    """The values that calamine loses: errors, leading zeros, and the last digits of long integers."""
    early_dates: dict[Place, datetime] = field(default_factory=dict)
    """What each negative number means if it is a date. calamine then gives only its time of day."""
    percent: set[int] = field(default_factory=set)
    unsaved: list[Place] = field(default_factory=list)


@cache
def _column_of(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters.upper()))) - 1


class Xlsx:
    """The XML of a workbook. Tags are matched without their namespace, which differs in a Strict file."""

    def __init__(self, content: bytes, titles: list[str]) -> None:
        self.archive = zipfile.ZipFile(io.BytesIO(content))
        self.book = self._parse("xl/workbook.xml")
        links = self._parse("xl/_rels/workbook.xml.rels")
        paths = {link.get("Id"): posixpath.join("/xl", link.attrib["Target"]) for link in links}
        sheets = self.book.iterfind("{*}sheets/{*}sheet")
        ids = [value for sheet in sheets for key, value in sheet.items() if key.endswith("}id")]
        self.sheets = dict(zip(titles, (posixpath.normpath(paths[id])[1:] for id in ids), strict=True))

    def _parse(self, member: str) -> ElementTree.Element:
        return ElementTree.fromstring(self.archive.read(member))

    def _is_set(self, tag: str, flag: str) -> bool:
        return any(element.get(flag) in ("1", "true") for element in self.book.iterfind("{*}" + tag))

    def _formats(self) -> dict[str, str]:
        """Return the number format of each style, without its literal text."""
        if "xl/styles.xml" not in self.archive.namelist():
            return {}
        styles = self._parse("xl/styles.xml")
        codes = dict(BUILT_IN_FORMATS)
        for format in styles.iterfind("{*}numFmts/{*}numFmt"):
            codes[format.attrib["numFmtId"]] = re.sub(r'"[^"]*"|\\.', " ", format.get("formatCode", ""))
        used = (style.get("numFmtId", "0") for style in styles.iterfind("{*}cellXfs/{*}xf"))
        return {str(index): codes.get(code, "") for index, code in enumerate(used)}

    def _cells(self, title: str) -> Iterator[tuple[Place, ElementTree.Element]]:
        """Yield the cells that hold something. A row or cell without a reference follows the last."""
        row = 0
        for _, element in ElementTree.iterparse(self.archive.open(self.sheets[title])):
            if element.tag.endswith("}row"):
                row = int(element.get("r", row + 1))
                column = -1
                for cell in element:
                    letters = cell.get("r", "").rstrip("0123456789")
                    column = _column_of(letters) if letters else column + 1
                    if len(cell):
                        yield (row, column), cell
                element.clear()

    def has_data(self, title: str) -> bool:
        return any(cell.findtext("{*}v") or cell.get("t") == "inlineStr" for _, cell in self._cells(title))

    def details(self, title: str) -> Details:
        details = Details()
        formats = self._formats()
        epoch = datetime(1904, 1, 1) if self._is_set("workbookPr", "date1904") else datetime(1899, 12, 30)
        results: dict[Place, str] = {}
        for (row, column), cell in self._cells(title):
            details.height = max(details.height, row)
            details.width = max(details.width, column + 1)
            parts = {part.tag.rpartition("}")[2]: part.text or "" for part in cell}
            value = parts.get("v", "")
            kind = cell.get("t", "n")
            if "f" in parts:
                results[row, column] = value
                if not value and kind not in ("str", "inlineStr"):
                    details.unsaved.append((row, column))
            if kind == "e":
                details.values[row, column] = value
            if kind != "n" or not value:
                continue
            shown = formats.get(cell.get("s", "0"), "")
            if "%" in shown:
                details.percent.add(column)
            elif shown.startswith("00") and not shown.strip("0") and value.isdigit():
                details.values[row, column] = value.zfill(len(shown))
            elif len(value) > 15 and value.removeprefix("-").isdigit():
                details.values[row, column] = int(value)
            elif "s" in cell.attrib and (datetime.min - epoch).days < float(value) < 0:
                details.early_dates[row, column] = epoch + timedelta(seconds=round(float(value) * 86_400, 3))
        # Programs that cannot calculate save either no result, or 0 for every formula.
        if self._is_set("calcPr", "fullCalcOnLoad") and set(results.values()) == {"0"}:
            details.unsaved = list(results)
        return details
