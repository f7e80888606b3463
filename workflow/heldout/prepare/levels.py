"""The levels of a category: their labels, their order and the reference."""

import unicodedata
from itertools import compress

import numpy as np
import pandas as pd

from heldout.config.source import Column
from heldout.errors import HeldoutError, suggest
from heldout.language.values import Mask, as_labels, matching_labels, number_in, sort_levels
from heldout.readers.raw import Coding

MISSING_LEVEL = "missing"


def recode(column: pd.Series, spec: Column) -> tuple[pd.Series, Mask]:
    """The column with its declared levels, and the rows whose label is not among them."""
    labels = as_labels(column)
    present = [str(label) for label in labels.cat.categories]
    new_label: dict[str, str] = {}
    if spec.levels is None:
        order = present if labels.cat.ordered else sort_levels(present)
        undeclared = []
    else:
        mapping = spec.levels if isinstance(spec.levels, dict) else {level: level for level in spec.levels}
        for code, label in mapping.items():
            new_label |= {
                found: label
                for found in matching_labels(code, present)
                if found == code or found not in mapping
            }
        undeclared = [label for label in present if label not in new_label]
        order = list(dict.fromkeys([*mapping.values(), *undeclared]))
    fills = spec.fill == "missing" and bool(labels.isna().any())
    if fills and MISSING_LEVEL not in order:
        order = [*order, MISSING_LEVEL]
    position = {label: index for index, label in enumerate(order)}
    codes = [position[new_label.get(label, label)] for label in present]
    codes.append(position[MISSING_LEVEL] if fills else -1)
    # `ordered` records that the order was chosen, and must not be sorted again.
    chosen = spec.levels is not None or fills or bool(labels.cat.ordered)
    recoded = pd.Categorical.from_codes(
        np.array(codes, np.int32)[labels.cat.codes], pd.Index(order, dtype=str), ordered=chosen
    )
    return pd.Series(recoded, index=column.index), labels.isin(undeclared).to_numpy()


def _collated(label: str) -> list[tuple[bool, str]]:
    """Return a key that sorts as a dictionary does: signs first, and no regard to case or accents."""
    letters = unicodedata.normalize("NFKD", label.casefold())
    return [(letter.isalnum(), letter) for letter in letters if not unicodedata.combining(letter)]


def why_no_scale(coding: Coding) -> str | None:
    """Say why the order of a file's labels cannot be that of an ordinal scale, if it cannot."""
    levels = list(coding.labels.values())
    if None not in map(number_in, levels) and levels == sort_levels(levels):
        return None
    if not coding.is_order_known:
        return "the stacked files do not agree on one order"
    if coding.kind == "factor" and levels in (sorted(levels), sorted(levels, key=_collated)):
        return "it is a plain factor, whose levels R has sorted by the alphabet"
    return None


def levels_in(column: pd.Series, spec: Column, name: str) -> list[str]:
    """The levels that occur, with the reference first."""
    labels = as_labels(column).array
    occurs = np.zeros(len(labels.categories) + 1, bool)
    occurs[labels.codes] = True
    levels = list(map(str, compress(labels.categories.tolist(), occurs)))
    levels = levels if labels.ordered else sort_levels(levels)
    if spec.reference is None:
        return levels
    reference = matching_labels(spec.reference, levels)
    if len(reference) != 1:
        raise HeldoutError(
            f'the reference of "{name}", "{spec.reference}", is not among its levels in the training rows. '
            + suggest(spec.reference, levels)
        )
    return [*reference, *(level for level in levels if level != reference[0])]


def codes_of(column: pd.Series, levels: list[str]) -> np.typing.NDArray[np.signedinteger]:
    """Each row's place in `levels`, or -1."""
    labels = as_labels(column).array
    places = {level: place for place, level in enumerate(levels)}
    lookup = [places.get(label, -1) for label in labels.categories.tolist()]
    return np.asarray(np.array([*lookup, -1], np.int8 if len(levels) < 127 else np.int32)[labels.codes])
