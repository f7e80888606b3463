"""description.csv: the columns that the models use, by split."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from heldout.audit.evidence import Evidence
from heldout.language.values import as_labels, kind_of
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


def _rows(evidence: Evidence, name: str, content: pd.Series) -> Iterator[dict[str, Any]]:
    is_category = kind_of(content) == "category" or name in evidence.categories
    content = as_labels(content) if is_category else content
    levels = levels_in(content, evidence.spec.column(name), name) if is_category else []
    for split, rows in (("train", ~evidence.table.is_test), ("test", evidence.table.is_test)):
        if not rows.any():
            continue
        part = content[rows]
        counts = {
            "n": part.count(),
            "missing": part.isna().sum(),
            "missing_in_source": evidence.record.gaps.get(name, 0),
        }
        row = {"column": name, "level": "", "split": split}
        if kind_of(content) == "number":
            counts |= {
                "mean": part.mean(),
                "sd": part.std(),
                "min": part.min(),
                "median": part.median(),
                "max": part.max(),
            }
        yield row | counts
        found = part.value_counts() if is_category else {}
        for level in levels[:MOST_LEVELS]:
            yield row | {"level": level, "n": found[level], "share": found[level] / len(part)}
        if rest := levels[MOST_LEVELS:]:
            count = sum(found[level] for level in rest)
            yield row | {"level": f"({len(rest):,} other levels)", "n": count, "share": count / len(part)}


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
