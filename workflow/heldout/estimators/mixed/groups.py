"""The groups and the random slopes of the training rows, checked."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from heldout.errors import HeldoutError
from heldout.fitted.random_effects import group_labels, random_design
from heldout.language.evaluate import Learned
from heldout.language.random_effects import RandomPart
from heldout.language.values import Floats, kind_of
from heldout.prepare.splitting import Codes
from heldout.store.tables import Table


@dataclass(frozen=True)
class Groups:
    """One way of grouping the training rows."""

    columns: tuple[str, ...]
    codes: Codes
    """Each row's group."""
    labels: pd.Index

    @property
    def name(self) -> str:
        return ":".join(self.columns)

    def within(self, coarser: "Groups") -> Codes:
        """Returns, for each group, the coarser group that it lies in."""
        return np.asarray(coarser.codes[np.unique(self.codes, return_index=True)[1]])


def nested_groups(part: RandomPart, training: Table) -> list[Groups]:
    """Returns the groupings of a random term, the coarsest first."""
    groupings = []
    for columns in part.groupings:
        codes, labels = pd.factorize(group_labels(columns, training), sort=True)
        groupings.append(Groups(columns, codes, pd.Index(labels, dtype="str")))
        if not 1 < len(labels) < len(training) / (part.intercept + len(part.slopes)):
            raise HeldoutError(
                f'"{groupings[-1].name}" has {len(labels):,} groups in {len(training):,} training rows. '
                f"{part.written} needs two or more, and more rows than effects."
            )
    groupings.sort(key=lambda groups: len(groups.labels))
    for coarser, finer in pairwise(groupings):
        if (finer.within(coarser)[finer.codes] != coarser.codes).any() or len(finer.labels) == len(
            coarser.labels
        ):
            # The grouping with fewer labels may yet be the finer, if its labels start again in each group.
            many = finer.name
            few = coarser.name
            raise HeldoutError(
                f'"{many}" and "{few}" are not nested, and crossed groups are not supported. If the labels '
                f"of {few} start again in each {many}, write (1 | {many}/{few}); if those of {many} start "
                f"again in each {few}, (1 | {few}/{many}). Otherwise add C({few}), and use errors: "
                f"{{kind: cluster, column: {many}}} or keep (1 | {many})."
            )
    return groupings


def checked_random_design(part: RandomPart, training: Table, learned: Learned) -> Floats:
    for slope in part.slopes:
        if slope.kind == "column" and kind_of(training.frame[slope.value]) == "category":
            raise HeldoutError(
                f'"{slope.name}" is a category, and a random slope needs a number. The nearest is '
                f"(1 | {part.group_columns[0]}/{slope.written})."
            )
    design = random_design(part, training, learned)
    scaled = design / np.maximum(np.abs(design).max(axis=0), 1e-300)
    if not np.isfinite(design).all() or np.linalg.matrix_rank(scaled) < design.shape[1]:
        raise HeldoutError(
            f"the slopes of {part.written} must have a value in every row, and each vary on its own."
        )
    return design
