"""A table of a page or a paper, as rows of text."""

from dataclasses import dataclass, field

# How many letters a phone's screen holds, and how many a cell's padding takes.
PHONE_LETTERS = 47
# A matrix has smaller type.
MATRIX_LETTERS = 60
CELL_PADDING = 2
LONG_TABLE = 20


@dataclass(frozen=True)
class Grid:
    """A cell may have a second, quieter line after a newline."""

    header: list[str]
    rows: list[list[str]]
    note: str = ""
    text_columns: tuple[int, ...] = (0,)
    strong_row: int | None = None
    blocks: list[int] = field(default_factory=list)
    """A run of rows that must stay together, such as a term's, starts at each of these."""
    is_matrix: bool = False

    @property
    def is_long(self) -> bool:
        return len(self.rows) > LONG_TABLE

    @property
    def runs(self) -> list[range]:
        starts = self.blocks or [0]
        return [range(start, end) for start, end in zip(starts, [*starts[1:], len(self.rows)], strict=True)]

    @property
    def fits_a_phone(self) -> bool:
        """If it does not, each row becomes a block, since scrolling sideways would cut numbers in two."""
        letters = 0
        for place, cells in enumerate(zip(self.header, *self.rows, strict=True)):
            longest = max((len(word) for cell in cells for word in cell.split()), default=0)
            is_text = place in self.text_columns and not self.is_matrix
            letters += min(max(longest, 12), 16) if is_text else longest
        if self.is_matrix:
            return letters <= MATRIX_LETTERS
        return letters + len(self.header) * CELL_PADDING <= PHONE_LETTERS
