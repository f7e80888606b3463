"""The cells of one sheet."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from heldout.errors import HeldoutError, suggest
from heldout.readers.table.cells import PADDING, tidy

LAST_ROW = 2**20
MERGED = "holds one number in a cell that is merged over several rows. Unmerge it, and fill in each row."


@dataclass
class Sheet:
    file: str
    title: str
    rows: dict[int, dict[int, Any]] = field(default_factory=dict)
    """The values of the cells that are not empty, by row (from 1) and column (from 0)."""
    problems: list[tuple[int, int, str]] = field(default_factory=list)
    percent: set[int] = field(default_factory=set)
    durations: set[int] = field(default_factory=set)
    filled_down: set[int] = field(default_factory=set)

    @property
    def name(self) -> str:
        return f'{self.file}, sheet "{self.title}"'

    def put(self, row: int, place: int, value: Any) -> None:
        if value is None or (isinstance(value, str) and not value.strip(PADDING)):
            return
        if isinstance(value, timedelta):
            value = value.total_seconds()
            self.durations.add(place)
        self.rows.setdefault(row, {})[place] = value

    def fill_down(self, place: int, top: int, bottom: int) -> None:
        """A label that is merged over several rows belongs to each. A number may be their sum."""
        value = self.rows.get(top, {}).get(place)
        for row in range(top + 1, min(bottom, LAST_ROW) + 1):
            if value is None or row not in self.rows:
                continue
            if type(value) in (int, float):
                self.problems.append((top, place, MERGED))
                return
            self.rows[row][place] = value
            self.filled_down.add(place)


def choose_sheet(
    file: str, is_visible: Mapping[str, bool], has_data: Callable[[str], bool], wanted: str | None
) -> str:
    if wanted is not None:
        for title in is_visible:
            if tidy(title).casefold() == tidy(wanted).casefold():
                return title
        raise HeldoutError(f'{file} has no sheet "{wanted}". {suggest(wanted, is_visible)}')
    used = [title for title in is_visible if has_data(title)]
    used = [title for title in used if is_visible[title]] or used
    if not used:
        raise HeldoutError(f"{file} is empty: none of its sheets holds a value.")
    if len(used) > 1:
        titles = ", ".join(f'"{title}"' for title in used)
        raise HeldoutError(
            f'{file} has several sheets with data: {titles}. Name one under source, as in sheet: "{used[0]}".'
        )
    return used[0]
