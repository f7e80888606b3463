"""Months and quarters, which the reader leaves as labels until they are declared to be times."""

import pandas as pd

from heldout.commands.drafting.draft import Draft
from heldout.language.values import kind_of
from heldout.readers.table.types.dates import is_date, read_day

# Fewer are more likely the levels of a factor.
FEWEST_PERIODS = 8


def _are_periods(labels: list[str]) -> bool:
    if len(labels) < FEWEST_PERIODS:
        return False
    days = []
    for label in labels:
        day = None if label.isdigit() or is_date(label) else read_day(label, "ymd", declared=True)
        if day is None:
            return False
        days.append(day)
    # 2010-11 and 2011-12 are seasons or school years.
    return any(day.month != (day.year + 1) % 100 for day in days)


def declare_periods(draft: Draft, frame: pd.DataFrame, spared: set[str | None]) -> bool:
    """Whether any was declared, so that the table must be read again."""
    found = False
    for name in frame:
        if name in spared or name in draft.keys["columns"] or kind_of(frame[name]) != "category":
            continue
        labels = list(frame[name].cat.categories)
        if _are_periods(labels):
            draft.keys["columns"][name] = {"type": "time"}
            draft.reasons["columns"].append(
                f'"{name}" holds periods such as "{labels[0]}", so each is read as its first day. If they '
                f"are only labels, draft again with --columns '{{{name}: {{type: category}}}}'."
            )
            found = True
    return found
