"""Cells that look like numbers but say more: limits, flags and ticked boxes."""

import json
import re
from typing import Any

import pyarrow.compute as pc

from heldout.readers.table.cells import Cells, among, as_mask, blanked, matches, sample

NUMBER = r"[-−]?(?:[0-9]{1,3}(?:[ ,.'][0-9]{3})+|[0-9]*)(?:[.,]?[0-9]+)?(?<=[0-9])(?:[eE][-+]?[0-9]+)?"
DECIMALS = r"[-−]?[0-9 ,.']*[.,][0-9]+"
# A whole number with a unit is more often a band, such as <1 year.
MEASURE = rf"(?:{NUMBER}(?: ?%)?|{DECIMALS} ?[^\W\d_][\w/]*)"
LIMIT = re.compile(rf"(?P<mark>[<>]=?|[≤≥~≈]) ?{MEASURE}")
SIGNS = r"[*†‡]+|\([a-zA-Z]{1,3}\)|\[[a-zA-Z]\]"
# A letter straight after a whole number makes a code, such as 2b.
FLAGS = (
    re.compile(rf"{NUMBER} ?(?P<mark>{SIGNS}|(?<= )[a-zA-Z]{{1,2}})"),
    re.compile(rf"{DECIMALS} ?(?P<mark>[a-zA-Z]{{1,2}}|[a-z]{{3}})"),
)
BAND = re.compile(r"[0-9] ?([-–]|to) ?[0-9]|[0-9]\+")
FEW_LABELS = 8


def without_marks(cells: Cells) -> Any:
    """Return the values, less what the column's `strip` names at either end."""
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
    return next((found["mark"] for form in (LIMIT, *FLAGS) if (found := form.fullmatch(text))), None)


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
    form = MEASURE if any(map(LIMIT.fullmatch, marked)) else NUMBER
    bare = [text.rstrip(" %") for text in texts if re.fullmatch(form, text) and text not in marked]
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


def may_be_ticked_boxes(cells: Cells) -> bool:
    """Tell whether every cell could be one or two of a form's numbered boxes."""
    box = "(?:[0-9]|[12][0-9]|30|9[6-9])"
    present = as_mask(cells.values.is_valid())
    if cells.declared.implied_type or (present & ~matches(cells.values, f"^{box}(?:,{box})?$")).any():
        return False
    pairs = [text.split(",") for text in cells.values.drop_null().unique().to_pylist() if "," in text]
    return bool(pairs) and not any(second in (first, "0") for first, second in pairs)


def are_ticked_alone_too(cells: Cells) -> bool:
    """Tell whether each part of a pair also occurs alone, as boxes would and decimals would not."""
    texts = cells.values.drop_null().unique().to_pylist()
    return all(box in texts for text in texts for box in text.split(","))


def question_on_boxes(cells: Cells) -> str:
    doubt = f"which may be two ticked boxes or a number with a decimal comma. {cells.numbers_or_labels()}"
    return str(cells.fault(matches(cells.values, ","), doubt))
