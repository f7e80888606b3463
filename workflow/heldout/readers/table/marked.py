"""Cells that look like numbers but say more: limits, flags and ticked boxes."""

import json
import re
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from heldout.readers.table.cells import Cells, among, as_mask, blanked, matches, sample

NUMBER = r"[-−]?[0-9]*[.,]?[0-9]+"
LIMIT = re.compile(rf"(?P<mark>[<>]=?|[≤≥]) ?{NUMBER}")
# A letter straight after a whole number makes a code, such as 2b.
FLAG = re.compile(
    rf"{NUMBER}(?: ?(?P<sign>[*†‡]+|\([a-zA-Z]{{1,2}}\)|\[[a-zA-Z]\])|(?P<letters> ?[a-zA-Z]{{1,2}}))"
)
BAND = re.compile(r"[0-9] ?([-–]|to) ?[0-9]|[0-9]\+")
FEW_LABELS = 8


def without_marks(cells: Cells) -> Any:
    """The values, less what the column's `strip` names at either end."""
    if not cells.declared.strip:
        return cells.values
    marks = "|".join(rf"\Q{mark}\E" for mark in sorted(cells.declared.strip, key=len, reverse=True))
    pattern = f"^(?:(?:{marks}) *)+|(?: *(?:{marks}))+$"
    if (marked := matches(cells.values, pattern)).any():
        count = int(cells.by_row(marked).sum())
        cells.notes.append(f"Marks were taken off {count:,} of its cells, such as {cells.example(marked)}.")
    values = pc.replace_substring_regex(cells.values, pattern, "")
    return blanked(values, as_mask(pc.equal(values, "")))


def _mark_of(text: str) -> str | None:
    if limit := LIMIT.fullmatch(text):
        return limit["mark"]
    flag = FLAG.fullmatch(text)
    if not flag or re.fullmatch("[0-9]+[a-zA-Z]+", text):
        return None
    return (flag["sign"] or flag["letters"]).strip()


def advice_on_marks(cells: Cells, texts: list[str]) -> str:
    marks = sorted({mark for text in texts if (mark := _mark_of(text[:100]))})[:10]
    if not marks:
        return ""
    setting = cells.setting(f"strip: {json.dumps(marks, ensure_ascii=False)}")
    has_limits = any(LIMIT.fullmatch(text[:100]) for text in texts)
    bias = " A limit then counts as a measurement, which biases the fit." if has_limits else ""
    return f" To read the numbers without their marks, write {setting}.{bias}"


def refuse_marked(cells: Cells) -> None:
    """Measurements that mostly carry a mark would otherwise become one category for each value."""
    texts = [text[:100] for text in dict.fromkeys([*sample(cells.values), *sample(cells.values.unique())])]
    marked = [text for text in texts if _mark_of(text)]
    bare = [text for text in texts if re.fullmatch(NUMBER, text)]
    if not marked or 2 * (len(marked) + len(bare)) <= len(texts) or any(map(BAND.search, texts)):
        return
    wholes = sorted(int(text) for text in bare if text.isdigit())
    # Such as <1, 1, 2 and >2.
    are_steps = len(wholes) == len(bare) and (not bare or wholes[-1] - wholes[0] < len(wholes))
    are_many = len(texts) > FEW_LABELS or (len(texts) > 3 and 2 * len(texts) > len(cells.lines))
    has_decimals = any(re.search("[.,]", text) for text in marked)
    if not are_steps or are_many or (bare and has_decimals):
        raise cells.fault(
            among(cells.values, marked),
            f"a number with a limit or a flag.{advice_on_marks(cells, marked)} To leave such cells out, list "
            f"them under missing. For labels, write {cells.setting('type: category')}.",
        )


def ticked_boxes(cells: Cells) -> str | None:
    """What to ask if every cell could be one or two of a form's numbered boxes."""
    pairs = matches(cells.values, ",")
    if cells.declared.implied_type or not pairs.any():
        return None
    box = "(?:[0-9]|[12][0-9]|30|9[6-9])"
    if (as_mask(cells.values.is_valid()) & ~matches(cells.values, f"^{box}(?:,{box})?$")).any():
        return None
    boxes = [text.split(",") for text in cells.values.filter(pa.array(pairs)).unique().to_pylist()]
    if any(first == second or second == "0" for first, second in boxes):
        return None
    return str(
        cells.fault(
            pairs,
            "which may be two ticked boxes or a number with a decimal comma. For labels, write "
            f"{cells.setting('type: category')}; for numbers, {cells.setting('type: number')}.",
        )
    )
