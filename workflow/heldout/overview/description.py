"""description.csv: the columns that the models use, by split."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from heldout.audit.evidence import Evidence
from heldout.language.values import Floats, as_labels, kind_of
from heldout.prepare.levels import levels_in

COLUMNS = [
    "column",
    "level",
    "split",
    "n",
    "missing",
    "share",
    "mean",
    "sd",
    "min",
    "median",
    "max",
    "missing_in_source",
]
MOST_LEVELS = 30


def _of_numbers(values: Floats) -> dict[str, float]:
    values = values[~np.isnan(values)]
    if not len(values):
        return {}
    return {
        "mean": values.mean(),
        "sd": values.std(ddof=1) if len(values) > 1 else np.nan,
        "min": values.min(),
        "median": float(np.median(values)),
        "max": values.max(),
    }


def _rows(evidence: Evidence, name: str, content: pd.Series) -> Iterator[dict[str, Any]]:
    is_category = kind_of(content) == "category" or name in evidence.categories
    content = as_labels(content) if is_category else content
    levels = levels_in(content, evidence.spec.column(name), name) if is_category else []
    is_missing = pd.isna(content.array)
    for split, rows in (("train", ~evidence.table.is_test), ("test", evidence.table.is_test)):
        if not (size := int(rows.sum())):
            continue
        row, missing = {"column": name, "level": "", "split": split}, int(is_missing[rows].sum())
        counts = {
            "n": size - missing,
            "missing": missing,
            "missing_in_source": evidence.record.gaps.get(name, 0),
        }
        yield (
            row
            | counts
            | (_of_numbers(content.to_numpy(float)[rows]) if kind_of(content) == "number" else {})
        )
        found = content[rows].value_counts().to_dict() if is_category else {}
        for level in levels[:MOST_LEVELS]:
            yield row | {"level": level, "n": found[level], "share": found[level] / size}
        if rest := levels[MOST_LEVELS:]:
            count = sum(found[level] for level in rest)
            yield row | {"level": f"({len(rest):,} other levels)", "n": count, "share": count / size}


def describe(evidence: Evidence) -> pd.DataFrame:
    frame = evidence.table.frame
    roles = [
        name for model in evidence.fitted for key, name in model.summary.roles.items() if key != "errors"
    ]
    columns = {evidence.spec.response.name: evidence.response(evidence.table)}
    columns |= {name: frame[name] for name in (*evidence.predictors, *roles) if name not in columns}
    rows = [row for name, content in columns.items() for row in _rows(evidence, name, content)]
    return pd.DataFrame(rows, columns=COLUMNS).astype(
        dict.fromkeys(["missing", "missing_in_source"], "Int64")
    )
