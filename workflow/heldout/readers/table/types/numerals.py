"""Numbers, with their marks and signs. Arrow does the conversion, which is correctly rounded."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from heldout.readers.table.cells import AS_FRACTIONS, Cells, Mask, among, as_mask, blanked, matches, sample
from heldout.readers.table.types.marked import advice_on_marks
from heldout.readers.table.types.marks import Marks, grammar

LARGEST_EXACT = 2**53
CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪₫฿₴₦₱]|CHF|EUR|USD|GBP|JPY|CAD|AUD|Fr\.|kr\.?|zł|Kč)"
SPACE = "[ \xa0\u202f\u2009]"
DIGITS = r"[.,]?[0-9](?:[0-9.,'’ \xa0" + "\u202f\u2009" + r"]*[0-9])?[.,]?(?:[eE][-+]?[0-9]+)?"
SIGN = "[-+−–]"
# These patterns serve both Python and Arrow, so they keep to the syntax that the two share.
PARTS = (
    rf"(?P<open>\(?)(?P<sign>{SIGN}?){SPACE}*(?P<before>(?:{CURRENCY}|%)?){SPACE}*(?P<inner>[-+−–(]?)"
    rf"(?P<digits>{DIGITS})(?P<shut>\)?){SPACE}*(?P<after>(?:{CURRENCY}|%)?)(?P<close>[-)]?)"
)
INFINITY = rf"{SIGN}?(?:(?i:inf|infinity)|∞)"
NUMERAL = rf"^(?:{PARTS}|{INFINITY})$"
WITH_UNIT = re.compile(rf"{SIGN}?{DIGITS}{SPACE}*(?P<unit>(?:[^\W\d_]|°)(?:[^\W\d_]|[°/.]){{0,11}})")
NEGATIVE_SIGNS = ("-", "−", "–", "()")
_NUMERAL = re.compile(NUMERAL)


def is_numeral(text: str) -> bool:
    return len(text) < 400 and bool(_NUMERAL.fullmatch(text))


@dataclass
class Numerals:
    """A column's cells, taken apart. Stored cells of a workbook are left null."""

    digits: Any
    negative: Mask | None = None
    symbol: str = ""
    notes: list[str] = field(default_factory=list)


def plain_numbers(values: Any) -> NDArray[np.float64] | None:
    """Return the values, if every cell is a number as a program would write it."""
    try:
        # Arrow goes on to the end after a failure, slowly, so try a few cells first.
        pc.cast(values.slice(0, 100), pa.float64())
        return np.asarray(pc.cast(values, pa.float64()), dtype=np.float64)
    except pa.ArrowInvalid:
        return None


def shared_unit(values: Any) -> str | None:
    """Return the unit that most cells have beside their number, if they have only one."""
    some = sample(values)
    units = [found["unit"] for text in some if (found := WITH_UNIT.fullmatch(text[:100]))]
    return units[0] if len(set(units)) == 1 and 2 * len(units) > len(some) else None


def read_numbers(cells: Cells, marks: Marks, plain: NDArray[np.float64] | None) -> NDArray[np.float64]:
    values = cells.values if cells.stored is None else blanked(cells.values, cells.stored)
    if plain is None:
        numerals = _take_apart(cells, values)
        decimal = marks.decimal_of(cells, numerals.digits, numerals.symbol)
        numbers = _convert(cells, numerals, decimal, marks)
        if numerals.negative is not None and not cells.declared.implied_type:
            _refuse_open_bands(cells, decimal)
    else:
        numerals = Numerals(values)
        decimal = marks.decimal_of(cells, values, plain=True)
        numbers = plain if decimal == "." else _convert(cells, _take_apart(cells, values), decimal, marks)
    if cells.stored is not None and cells.stored.any():
        stored = blanked(cells.values, ~cells.stored)
        if (dates := matches(stored, ".-..-|:")).any():
            raise cells.stray(dates, "a number")
        numbers = np.where(cells.stored, np.asarray(pc.cast(stored, pa.float64())), numbers)
    numbers = without_declared_gaps(numbers, cells.missing, decimal)
    if (infinite := np.isinf(numbers)).any():
        raise cells.stray(infinite, "a finite number")
    check_exact(cells, numbers)
    cells.notes += numerals.notes
    return numbers


def _refuse_open_bands(cells: Cells, decimal: str) -> None:
    """Only among decimals is 18- surely a negative number."""
    trailing = matches(cells.values, "[^.,]-$")
    if trailing.any() and not matches(cells.values, f"[{decimal}][-0-9]").any():
        raise cells.fault(
            trailing, f"which may be a negative number, an open band or a mark. {cells.numbers_or_labels()}"
        )


def without_declared_gaps(numbers: NDArray[Any], missing: frozenset[str], decimal: str = ".") -> NDArray[Any]:
    """A missing value of -999 is also one where it is written -999.0."""
    spelled = (cell.replace(decimal, ".") for cell in missing)
    codes = [float(cell) for cell in spelled if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", cell)]
    if codes and (gaps := np.isin(numbers, codes)).any():
        return np.where(gaps, np.nan, numbers)
    return numbers


def check_exact(cells: Cells, numbers: NDArray[np.float64]) -> None:
    """Long identifiers that differ in their last digits would become one number."""
    large = np.abs(numbers) >= LARGEST_EXACT
    if not large.any() or (numbers % 1 > 0).any():
        return
    for index in np.flatnonzero(large & matches(cells.values, "^[-+]?[0-9]{1,320}$")):
        if int(cells.values[int(index)].as_py()) != int(numbers[index]):
            where = np.arange(len(numbers)) == index
            if cells.declared.implied_type == "number":
                cells.notes.append(f"Numbers such as {cells.example(where)} were rounded to 16 digits.")
                return
            raise cells.fault(
                where,
                "which has more digits than a number can keep. If these are identifiers, write "
                f"{cells.setting('type: category')}; to round them, write {cells.setting('type: number')}.",
            )


def _take_apart(cells: Cells, values: Any) -> Numerals:
    present = as_mask(values.is_valid())
    if (matches(values, rf"^[-+]?{DIGITS}$") == present).all():
        return Numerals(values)
    notes = []
    if (infinite := matches(values, f"^{INFINITY}$")).any():
        raise cells.stray(infinite, "a finite number")
    if cells.declared.implied_type and (unit := shared_unit(values)):
        values = pc.replace_substring_regex(values, rf"{SPACE}*\Q{unit}\E$", "")
        notes.append(f'The unit "{unit}" was taken off its numbers.')
    # Matching costs far less than taking apart, so a stray cell is reported first.
    if (wrong := present & ~matches(values, NUMERAL)).any():
        raise cells.stray(wrong, "a number", advice_on_marks(cells, sample(values.filter(pa.array(wrong)))))
    if (whole := matches(values, "[0-9][.,]-$")).any():
        notes.append(f"Amounts such as {cells.example(whole)} were read as whole ones.")
        values = pc.replace_substring_regex(values, "[.,]-$", "")
    parts = pc.extract_regex(values, f"^{PARTS}$")
    signs = _joined(parts, "open", "sign", "inner", "shut", "close")
    negative = among(signs, NEGATIVE_SIGNS)
    if (wrong := present & ~negative & ~among(signs, ["", "+"])).any():
        raise cells.stray(wrong, "a number")
    if (bracketed := as_mask(pc.equal(signs, "()"))).any():
        notes.append(f"Numbers in brackets, such as {cells.example(bracketed)}, were read as negative.")
    digits = pc.struct_field(parts, "digits")
    symbols = _joined(parts, "before", "after")
    symbol = next((symbol for symbol in symbols.unique().to_pylist() if symbol), "")
    if symbol:
        marked = as_mask(pc.equal(symbols, symbol))
        # A bare 5 among prices is a price, but among percentages it may be 5% or 500%.
        bare = ~matches(digits, "[1-9]") if "%" in symbol else as_mask(pc.equal(symbols, ""))
        if (others := present & ~marked & ~bare).any():
            raise cells.fault(others, f"but also {cells.example(marked)}. Write them all in one unit.")
        if "%" in symbol and symbol != "%":
            raise cells.stray(marked, "a number")
        if symbol == "%" and cells.stored is not None and cells.stored.any():
            raise cells.fault(marked, "which is text among numbers. Enter it again as a number.")
        notes.append(AS_FRACTIONS if symbol == "%" else f'The currency "{symbol}" was taken off its numbers.')
    return Numerals(digits, negative=negative, symbol=symbol, notes=notes)


def _joined(parts: Any, *names: str) -> Any:
    return pc.binary_join_element_wise(*(pc.struct_field(parts, name) for name in names), "")


def _convert(cells: Cells, numerals: Numerals, decimal: str, marks: Marks) -> NDArray[np.float64]:
    digits = numerals.digits
    wrong = as_mask(digits.is_valid()) & ~matches(digits, grammar(decimal, marks.saved_as.thousands))
    if numerals.symbol == "%":
        wrong |= matches(digits, "[eE]")
    if wrong.any():
        raise cells.stray(wrong, f'a number with the decimal mark "{decimal}"')
    if matches(digits, f"[^-+0-9eE{decimal}]").any():
        digits = pc.replace_substring_regex(digits, f"[^-+0-9eE{decimal}]", "")
    digits = pc.replace_substring(digits, decimal, ".")
    if numerals.symbol == "%":
        # Dividing by 100 afterwards would round a second time.
        digits = pc.binary_join_element_wise(digits, "e-2", "")
    numbers = np.asarray(pc.cast(digits, pa.float64()), dtype=np.float64)
    return numbers if numerals.negative is None else np.where(numerals.negative, -numbers, numbers)
