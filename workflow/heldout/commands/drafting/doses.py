"""A few amounts with a unit, such as 5mg, which the reader leaves unread until their type is declared."""

import pandas as pd

from heldout.commands.drafting.draft import Draft
from heldout.readers.table.cells import GAPS
from heldout.readers.table.types.numerals import WITH_UNIT

MOST_DOSES = 12
ROWS_A_DOSE = 2


def declare_doses(draft: Draft, labels: pd.DataFrame) -> None:
    """Declare as labels those of these columns that repeat a few amounts in one unit."""
    for name, column in labels.items():
        gaps = [label for label in column.cat.categories if label in GAPS]
        doses = [label for label in column.cat.categories if label not in GAPS]
        amounts = [found for label in doses if (found := WITH_UNIT.fullmatch(label))]
        are_few = len(doses) <= min(MOST_DOSES, len(column) / ROWS_A_DOSE)
        if are_few and 2 * len(amounts) >= len(doses) and len({found["unit"] for found in amounts}) == 1:
            draft.declare(name, type="category", **({"missing": gaps} if gaps else {}))
            draft.reasons["columns"].append(
                f'"{name}" holds a few amounts with a unit, such as "{amounts[0][0]}", so each is a level. '
                f"To treat it as a number, draft again with --columns '{{{name}: {{type: number}}}}'."
            )
