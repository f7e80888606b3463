"""A saved figure as a page shows it: cut into its panels, which reflow, and never shrunk past reading."""

import base64
import io
import math
from dataclasses import dataclass, field, replace
from pathlib import Path

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from heldout.store.record import Record

Box = tuple[int, int, int, int]
LAYOUT_KEY = "heldout layout"
SMALLEST_TEXT = 10
SCREEN_SCALE = 0.85
# With the tables' share, this keeps a page under 3 MB.
EMBEDDED_BYTES = 1_500_000


class Layout(Record):
    """Where the panels are. It is kept inside the PNG, so that any page can show the file."""

    panels: list[Box]
    smallest_text: float
    """Its height is in pixels of the file."""

    def as_metadata(self) -> PngInfo:
        metadata = PngInfo()
        metadata.add_text(LAYOUT_KEY, self.model_dump_json())
        return metadata


def has_layout(path: Path) -> bool:
    """Tells whether it is a PNG that a gallery saved."""
    return path.is_file() and LAYOUT_KEY.encode() in path.read_bytes()


@dataclass
class Room:
    """What one page may still embed."""

    left: int = EMBEDDED_BYTES


@dataclass(frozen=True)
class Panel:
    source: str
    width: int
    height: int
    least_width: int


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    png: bytes = field(repr=False)
    room: Room
    only: int | None = None

    @classmethod
    def saved(cls, path: Path, caption: str, room: Room) -> "Picture":
        return cls(path.stem, caption, path.read_bytes(), room)

    def panel(self, index: int, caption: str) -> "Picture":
        return replace(self, only=index, caption=caption)

    def embed(self) -> list[Panel]:
        """Returns nothing once the page is full, which then links to the file."""
        image = Image.open(io.BytesIO(self.png))
        layout = Layout.model_validate_json(image.info[LAYOUT_KEY])
        boxes = layout.panels if self.only is None else [layout.panels[self.only]]
        files = [self.png] if len(layout.panels) == 1 else [_cropped(image, box) for box in boxes]
        if sum(map(len, files)) > self.room.left:
            return []
        self.room.left -= sum(map(len, files))
        panels = []
        for (left, top, right, bottom), file in zip(boxes, files, strict=True):
            least = math.ceil((right - left) * SMALLEST_TEXT / layout.smallest_text)
            width, height = (round(SCREEN_SCALE * side) for side in (right - left, bottom - top))
            source = "data:image/png;base64," + base64.b64encode(file).decode()
            panels.append(Panel(source, width, height, least))
        return panels


def _cropped(image: Image.Image, box: Box) -> bytes:
    file = io.BytesIO()
    image.crop(box).save(file, "PNG")
    return file.getvalue()
