"""Which columns can be predictors, judged without a look at the response."""

import re

import numpy as np
import pandas as pd

from heldout.audit.data_checks import MISSING_WARN, RARE_ROWS, rare_levels
from heldout.commands.drafting.draft import Draft, named
from heldout.config.sample import Impute
from heldout.language.values import is_whole, kind_of, sort_levels

ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|zip|zipcode|postcode)$|^id[\W_])|[a-z](ID|Id)$")
ROW_NUMBERS = "it numbers the rows."
TIMES = "it holds dates or times. To use them, derive a month, weekday or hour."
FREE_TEXT = "it is free text. To use it, write tfidf(column) in a model with ridge: cv."
MOST_GAPS = 0.4
MOST_LEVELS = 60
MOST_IN_RARE_LEVELS = 0.3
WORDS_IN_TEXT = 4
RARE = "(rare)"
FILLS = {"median": "the median of the training rows", "missing": 'a new level, "missing"'}


def is_id(column: pd.Series) -> bool:
    """Tells whether its name is that of an id. If it holds numbers, they must be whole."""
    return bool(ID_NAME.search(str(column.name))) and (kind_of(column) != "number" or is_whole(column))


def _against_labels(column: pd.Series) -> str | None:
    distinct = column.nunique()
    crowded = distinct > max(2, len(column) / 2) or distinct > MOST_LEVELS
    if not crowded and rare_levels(column).sum() <= MOST_IN_RARE_LEVELS * len(column):
        return None
    if column.head(1000).astype(str).str.count(" ").mean() + 1 >= WORDS_IN_TEXT:
        return FREE_TEXT
    if distinct > len(column) / 2:
        return "it seems to be an id, since most rows have a different label."
    return f"{distinct:,} different labels are too many. Merge some of them with levels, under columns."


def reason_to_leave_out(column: pd.Series) -> str | None:
    values, kind = column.dropna(), kind_of(column)
    if values.nunique() < 2:
        return "it is constant." if len(values) else "it is empty."
    if (gaps := 1 - len(values) / len(column)) > MOST_GAPS:
        return f"{gaps:.0%} of its values are missing."
    if kind == "time":
        return TIMES
    if kind == "text":
        return FREE_TEXT
    if kind == "category":
        return _against_labels(values)
    if is_id(column):
        return "its name suggests an id or a code. To use its values as categories, write C(column)."
    return None


def numbers_the_rows(column: pd.Series) -> bool:
    """In any order, since the table may have been sorted since. `column` has all of the file's rows."""
    if kind_of(column) != "number" or column.min() not in (0, 1):
        return False
    return bool((np.diff(np.sort(column.to_numpy())) == 1).all())


def merge_rare_levels(draft: Draft, frame: pd.DataFrame) -> None:
    for name, column in frame.items():
        if kind_of(column) == "category" and not draft.declared(name).keys() & {"levels", "reference"}:
            rare = rare_levels(column)
            if len(rare) > 1:
                # Rows without a response are not in `frame`, but their labels must be listed too.
                counts = column.value_counts()
                common = sort_levels([label for label in counts.index[counts > 0] if label not in rare])
                others = sort_levels([label for label in counts.index if label not in common])
                draft.declare(name, levels={label: label for label in common} | dict.fromkeys(others, RARE))
                draft.reasons["columns"].append(
                    f'{len(rare)} levels of "{name}" have fewer than {RARE_ROWS} rows each, '
                    f'and are merged as "{RARE}".'
                )


def impute_gaps(draft: Draft, frame: pd.DataFrame) -> bool:
    """Drafts an imputation if the missing values of these columns would cost many rows."""
    names = [name for name in frame if "fill" not in draft.declared(name) and kind_of(frame[name]) != "time"]
    is_missing = frame[names].isna()
    if is_missing.any(axis=1).mean() < MISSING_WARN:
        return False
    draft.keys["impute"] = Impute().model_dump()
    draft.reasons["impute"].append(
        f"Many rows have missing values in {named([name for name in names if is_missing[name].any()])}, so "
        "the missing values of every predictor are imputed, which assumes that they are missing at random. "
        "To drop the rows instead, remove impute."
    )
    return True


def fill_gaps(draft: Draft, frame: pd.DataFrame) -> int:
    """Fills the gappiest columns until few rows are lost, and gives the number of rows that are left."""
    gaps = frame[[name for name in frame if "fill" not in draft.declared(name)]].isna()
    counts, in_row = gaps.sum(), gaps.sum(axis=1)
    filled: dict[str, list[str]] = {how: [] for how in FILLS}
    for name in counts[counts > 0].sort_values(ascending=False, kind="stable").index:
        if (in_row > 0).mean() < MISSING_WARN:
            break
        if kind_of(frame[name]) != "time":
            how = "median" if kind_of(frame[name]) == "number" else "missing"
            draft.declare(name, fill=how)
            filled[how].append(name)
            in_row -= gaps[name]
    for how, with_what in FILLS.items():
        if filled[how]:
            draft.reasons["columns"].append(
                f"Many rows have missing values in {named(filled[how])}, so those values are filled in with "
                f"{with_what}. This can bias the coefficients. To drop those rows instead, remove fill."
            )
    return int((in_row == 0).sum())
