"""Tables and paragraphs as a Word document."""

import io
import zipfile
from collections.abc import Iterable
from copy import deepcopy
from functools import cache
from pathlib import Path

from docx import Document
from docx.document import Document as WordDocument
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Pt

from heldout.display.grid import Grid
from heldout.store.files import created

MARGIN = Inches(0.9)
TABLE_STYLE = "Light Shading"
# The same as flags, which older programs read: a first row, and no bands in either direction.
HEADER_ONLY = "0620"
# No column is laid out for fewer or more characters than these.
NARROWEST = 8
WIDEST = 34


def _add_table(document: WordDocument, grid: Grid, width: int) -> None:
    lines = [grid.header, *grid.rows]
    table = document.add_table(2, len(grid.header), style=TABLE_STYLE)
    table.autofit = False
    # Rules above and below, as journals have them, without the style's shaded bands.
    look = table._tbl.tblPr.find(qn("w:tblLook"))
    look.set(qn("w:noHBand"), "1")
    look.set(qn("w:val"), HEADER_ONLY)
    lengths = [
        min(max(NARROWEST, *(len(line) + 2 for cell in column for line in cell.split("\n"))), WIDEST)
        for column in zip(*lines, strict=True)
    ]
    widths = [Pt(width * length / sum(lengths) / Pt(1)) for length in lengths]
    for column, own in zip(table.columns, widths, strict=True):
        column.width = own
    for row in table.rows:
        for index, cell in enumerate(row.cells):
            cell.width = widths[index]
            paragraph = cell.paragraphs[0]
            paragraph.add_run().bold = row._tr is table.rows[0]._tr
            if index not in grid.text_columns:
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    # Copying a formatted row is many times quicker than formatting each.
    header, blank = table._tbl.tr_lst
    table._tbl.remove(blank)
    rows = [header, *(deepcopy(blank) for _ in grid.rows)]
    table._tbl.extend(rows[1:])
    for row, texts in zip(rows, lines, strict=True):
        for run, text in zip(list(row.iter(qn("w:r"))), texts, strict=True):
            for number, line in enumerate(text.split("\n")):
                if number:
                    run.add_br()
                run.add_t(line)
    # The header is repeated on each page.
    header.get_or_add_trPr().append(OxmlElement("w:tblHeader"))


@cache
def blank_document() -> bytes:
    """Leaves out the library's hundreds of styles, which take longer to read and write than any table."""
    document = Document()
    document.core_properties.author = document.core_properties.comments = ""
    for style in list(document.styles):
        if style.name not in ("Normal", "Normal Table", "Default Paragraph Font", TABLE_STYLE):
            style.delete()
    for key, relation in list(document.part.rels.items()):
        if relation.reltype.endswith(("stylesWithEffects", "numbering")):
            document.part.drop_rel(key)
    document.styles["Normal"].font.size = Pt(10)
    document.sections[0].left_margin = document.sections[0].right_margin = MARGIN
    saved = io.BytesIO()
    document.save(saved)
    return saved.getvalue()


def write_word(path: Path, parts: Iterable[Grid | str]) -> None:
    """The text must hold no control character but a line break, since XML cannot."""
    document = Document(io.BytesIO(blank_document()))
    section = document.sections[0]
    for part in parts:
        if isinstance(part, Grid):
            _add_table(document, part, (section.page_width or 0) - 2 * MARGIN)
        else:
            document.add_paragraph(part).paragraph_format.space_before = Pt(4)
    saved = io.BytesIO()
    document.save(saved)
    # Packed again without the time of day, so that the same results give the same bytes.
    with zipfile.ZipFile(saved) as source, created(path) as file, zipfile.ZipFile(file, "w") as target:
        for name in source.namelist():
            target.writestr(zipfile.ZipInfo(name), source.read(name), zipfile.ZIP_DEFLATED, compresslevel=1)
