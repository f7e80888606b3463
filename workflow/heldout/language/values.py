"""The four kinds of column, and the conversions between them."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from heldout.errors import HeldoutError

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Kind = Literal["number", "category", "time", "text"]
TRUTHS = {"false": 0.0, "true": 1.0}
MICROSECONDS_A_DAY = 86_400e6
MOST_DAYS = 100_000


def kind_of(column: pd.Series) -> Kind:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "category"
    if column.dtype.kind == "M":
        return "time"
    return "number" if column.dtype.kind in "fiub" else "text"


def is_whole(column: pd.Series) -> bool:
    numbers = column.to_numpy(float)
    return bool((np.isnan(numbers) | (np.isfinite(numbers) & (numbers == np.floor(numbers)))).all())


def label_of(number: float) -> str:
    return str(int(number)) if float(number).is_integer() and abs(number) < 2**53 else repr(float(number))


def number_in(label: str) -> float | None:
    try:
        number = float(label)
    except ValueError:
        return None
    return number if math.isfinite(number) and "_" not in label else None


def matching_labels(wanted: str, labels: Sequence[str]) -> list[str]:
    """The labels that `wanted` names: itself, or else its other spellings (1.0 for 1, TRUE for true)."""
    if wanted in labels:
        return [wanted]
    if (number := number_in(wanted)) is not None:
        return [label for label in labels if number_in(label) == number]
    return [label for label in labels if label.casefold() == wanted.casefold()]


def sort_levels(labels: Sequence[str]) -> list[str]:
    """As numbers if all are numbers, else by code point."""
    if all(number_in(label) is not None for label in labels):
        return sorted(labels, key=lambda label: (float(label), label))
    return sorted(labels)


def as_labels(column: pd.Series) -> pd.Series:
    kind = kind_of(column)
    if kind == "category":
        return column
    codes, distinct = pd.factorize(column, sort=True)
    labels = [label_of(value) if kind == "number" else str(value) for value in distinct]
    if kind == "time":
        labels = [label.removesuffix(" 00:00:00") for label in labels]
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(labels, dtype=str)), index=column.index)


def as_numbers(column: pd.Series, name: str) -> Floats:
    """Times count in days since 1970, and the labels true and false as 1 and 0."""
    kind = kind_of(column)
    numbers: Any
    if kind == "number":
        numbers = column.to_numpy(dtype=float)
    elif kind == "time":
        ticks = column.to_numpy().astype("datetime64[us]").astype(np.int64)
        numbers = np.where(column.isna(), np.nan, ticks / MICROSECONDS_A_DAY)
    elif kind == "category" and all(label.casefold() in TRUTHS for label in column.cat.categories):
        truths = [TRUTHS[label.casefold()] for label in column.cat.categories]
        numbers = np.array([*truths, np.nan])[column.cat.codes]
    else:
        example = "" if kind == "text" or column.isna().all() else f' (such as "{column.dropna().iloc[0]}")'
        raise HeldoutError(f'"{name}" holds {"text" if kind == "text" else "labels"}{example}, not numbers.')
    return np.asarray(numbers, dtype=float)


def times_of(days: Floats, name: str) -> pd.DatetimeIndex:
    """From days since 1970, to the second, since a day's fractions are not exact."""
    if (np.abs(days) > MOST_DAYS).any():
        raise HeldoutError(f"{name} is too far from 1970 to be a time. It counts in days.")
    return pd.to_datetime(np.round(days * (MICROSECONDS_A_DAY / 1e6)), unit="s").as_unit("us")


def parse_time(text: str) -> pd.Timestamp:
    try:
        moment = datetime.fromisoformat(text)
        return pd.Timestamp(moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment)
    except (ValueError, OverflowError):
        raise HeldoutError(f'"{text}" is not a date. Write it as 2024-01-31 or 2024-01-31 18:00.') from None
