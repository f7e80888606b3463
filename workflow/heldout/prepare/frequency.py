"""A table in which each line stands for several identical rows."""

import numpy as np
from numpy.typing import NDArray

from heldout.errors import HeldoutError
from heldout.language.values import Floats, Mask, label_of
from heldout.store.tables import Table

MOST_ROWS, MOST_CELLS = 10_000_000, 200_000_000


def copies_of(frequencies: Floats) -> NDArray[np.int64]:
    """How many rows each line counts as in the ledger. One that stands for none is still a line to account
    for."""
    is_count = (frequencies >= 1) & (frequencies < 2**53)
    return np.where(is_count, frequencies, 1).astype(np.int64)


def refuse_unusable(column: str, frequencies: Floats, kept: Mask, table: Table) -> None:
    invalid = kept & ((frequencies < 0) | (frequencies != np.round(frequencies)))
    if invalid.any():
        raise HeldoutError(
            f'it counts rows, but column "{column}" holds {label_of(frequencies[invalid][0])} '
            f"({table.locate(invalid)}). Correct those rows. For precisions, give a model weights instead."
        )
    total, width = frequencies[kept].sum(), table.frame.shape[1]
    if total > MOST_ROWS or total * width > MOST_CELLS:
        raise HeldoutError(
            f'written out, "{column}" makes {total:,.0f} rows of {width:,} columns, and the limit is '
            f"{MOST_ROWS:,} rows and {MOST_CELLS:,} cells. Model the counts themselves instead: with trials "
            "for two classes, or with family: poisson."
        )
