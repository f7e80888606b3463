"""The groups that some columns divide rows into."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from heldout.language.values import as_labels
from heldout.prepare.splitting import Codes
from heldout.store.tables import Table

SEPARATOR = "\x1f"


def _one_row_of_each(codes: Codes) -> Codes:
    rows = np.empty(codes.max(initial=-1) + 1, np.intp)
    rows[codes] = np.arange(len(codes))
    return rows


def is_constant_within(values: Codes, groups: Codes) -> bool:
    return bool((values[_one_row_of_each(groups)][groups] == values).all())


@dataclass(frozen=True)
class Groups:
    """One way of grouping some rows, with a group for each combination of the columns' values."""

    columns: tuple[str, ...]
    codes: Codes
    """Each row's group."""
    labels: pd.Index
    """A label is missing where one of its values is."""

    @classmethod
    def of(cls, columns: tuple[str, ...], table: Table) -> "Groups":
        frame = table.frame.reindex(columns=list(columns))
        codes = frame.groupby(list(columns), observed=True, dropna=False).ngroup().to_numpy()
        examples = frame.iloc[_one_row_of_each(codes)]
        first, *others = (as_labels(examples[name]).astype("str") for name in columns)
        return cls(columns, codes, pd.Index(first.str.cat(others, sep=SEPARATOR) if others else first))

    @property
    def name(self) -> str:
        return ":".join(self.columns)

    def __len__(self) -> int:
        return len(self.labels)

    def places_among(self, labels: pd.Index) -> Codes:
        """Returns the place of each row's group among these labels, or −1."""
        return np.asarray(labels.get_indexer(self.labels)[self.codes])

    def of_each(self, values: Codes) -> Codes:
        """Returns, for each group, the value of one of its rows."""
        return values[_one_row_of_each(self.codes)]

    def lies_within(self, coarser: Codes) -> bool:
        return is_constant_within(coarser, self.codes)
