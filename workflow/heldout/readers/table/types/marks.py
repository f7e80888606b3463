"""Whether 1.234 and 1,234 are a little over one, or over a thousand."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from heldout.config.source import TableFormat
from heldout.readers.raw import file_codes
from heldout.readers.table.cells import Cells, Mask, as_mask, matches

OTHER = {".": ",", ",": "."}
SPACES_AND_APOSTROPHES = " \xa0\u202f\u2009'’"


class UndecidedError(Exception):
    """The column alone does not tell. Ask again when the other columns have been read."""


def grammar(decimal: str, thousands: str | None) -> str:
    group = f"[{SPACES_AND_APOSTROPHES}{OTHER[decimal] if thousands in (None, OTHER[decimal]) else ''}]"
    indian = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if "," in group else ""
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+{indian})"
    return f"^[-+]?(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?$"


def _require_proof_in_each_file(cells: Cells, proofs: Mask, grouped: Mask, decimal: str) -> None:
    """Refuse to take one file's 1,234 for thousands because another file has 1.5."""
    files = file_codes(cells.parts)
    doubtful = cells.by_row(grouped) & ~np.isin(files, files[cells.by_row(proofs)])
    if doubtful.any():
        mark = OTHER[decimal]
        raise replace(cells, values=cells.by_row(cells.values), codes=None).fault(
            doubtful,
            f'while another file marks decimals with "{decimal}". If "{mark}" marks thousands here, write '
            f'thousands: "{mark}" under source. Otherwise save the files alike.',
        )


@dataclass
class Marks:
    """What is known of one file's decimal mark."""

    saved_as: TableFormat
    delimiter: str | None
    seen: set[str] = field(default_factory=set)
    """The decimal marks of the columns that leave no doubt."""
    all_seen: bool = False
    boxes: dict[str, tuple[str, bool]] = field(default_factory=dict)
    """The columns whose commas may part ticked boxes: what to ask, and whether their own cells suggest it."""
    has_points: bool = False
    """Whether a point that could mark thousands was not taken to."""

    def decimal_of(self, cells: Cells, digits: Any, symbol: str = "", plain: bool = False) -> str:
        if declared := self.saved_as.decimal or OTHER.get(self.saved_as.thousands or ""):
            return declared
        if plain and not as_mask(pc.match_substring(digits, ".")).any():
            return "."
        grammars = [grammar(mark, self.saved_as.thousands) for mark in ".,"]
        # Among plain numbers only the point can be proved, so one proof is enough. `re` finds it sooner than
        # Arrow compiles the patterns, which it does anew for each column of a wide table.
        for cell in digits.slice(0, 1000) if plain else ():
            is_point, is_comma = (re.match(pattern, cell.as_py() or "") for pattern in grammars)
            if is_point and not is_comma:
                self.seen.add(".")
                return "."
        point, comma = (matches(digits, pattern) for pattern in grammars)
        for_point = (point & ~comma).sum()
        for_comma = (comma & ~point).sum()
        if for_point or for_comma:
            decimal = "." if for_point >= for_comma else ","
            self.seen.add(decimal)
            if cells.parts and not plain:
                grouped = matches(digits, f"[{OTHER[decimal]}]")
                _require_proof_in_each_file(cells, point != comma, grouped, decimal)
            return decimal
        marked = point & matches(digits, "[.,]")
        if not marked.any():
            return "."
        if not self.all_seen:
            raise UndecidedError
        text = cells.first(marked)[0]
        mark = "," if as_mask(pc.match_substring(digits, ","))[marked][0] else "."
        settled = self._from_context(digits, mark, symbol)
        self.has_points |= mark == "." and settled != ","
        if settled is None:
            raise cells.fault(
                marked,
                f'in which "{mark}" may mark decimals or thousands. Under source, write '
                f'decimal: "{mark}" or thousands: "{mark}".',
            )
        if (mark, settled) != (".", "."):
            role = "decimals" if mark == settled else "thousands"
            cells.notes.append(
                f'In numbers such as "{text}", "{mark}" was taken to mark {role}, as the rest of the file '
                f'suggests. If not, write decimal: "{OTHER[settled]}" under source.'
            )
        return settled

    def _from_context(self, digits: Any, mark: str, symbol: str) -> str | None:
        if matches(digits, "[.]").any() and matches(digits, ",").any():
            return None
        if self.seen:
            return min(self.seen) if len(self.seen) == 1 else None
        if self.boxes and (mark == "," or self.delimiter == ";"):
            return ","
        has_whole = matches(digits, "^[-+]?[1-9][0-9]*$").any()
        # Whoever writes 950 without decimals would write 1.2, not 1.200.
        looks_grouped = has_whole and matches(digits, "[.,][0-9][0-9]0$").any()
        if mark == ",":
            return "." if self.delimiter == "," and (looks_grouped or symbol in ("$", "£")) else None
        if looks_grouped or self.delimiter == ";" or symbol not in ("", "%"):
            return None
        return None if has_whole and self.delimiter != "," else "."
