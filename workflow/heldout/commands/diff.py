"""`heldout diff`: what changed between the results of two working directories."""

import filecmp
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from heldout import paths
from heldout.commands.tables import DAMAGED, differ, differing_cells
from heldout.config.load import SUFFIXES
from heldout.errors import HeldoutError
from heldout.store.audit import Audit, Manifest
from heldout.store.overview import Overview
from heldout.store.results import ModelFiles, read_result

SAME, DIFFERENT = 0, 1
MOST_TERMS = 10
COEFFICIENT_FILES = ("coefficients.csv", "final_coefficients.csv")


@dataclass(frozen=True)
class Side:
    """One dataset's results in one working directory."""

    folder: Path

    @cached_property
    def audit(self) -> Audit:
        return Audit.read(self.folder / "audit.json")

    @cached_property
    def tables(self) -> list[str]:
        """A user's own files are no part of the results."""
        if (self.folder / "manifest.json").is_file():
            names = list(Manifest.read(self.folder / "manifest.json").files)
        else:
            names = [path.relative_to(self.folder).as_posix() for path in self.folder.rglob("*")]
        return sorted(name for name in names if name.endswith((".csv", ".parquet")))

    @cached_property
    def models(self) -> dict[str, str]:
        names = [model.name for model in Overview.read(self.folder / "overview.json").models]
        summaries = {name: ModelFiles(self.folder, name).summary for name in names}
        return {
            name: f"{summary.formula} ({summary.family})" if summary.formula else "a column of predictions"
            for name, summary in summaries.items()
        }

    @property
    def inputs(self) -> dict[str, Any]:
        """Where a file came from, and the git commit, change no number."""
        provenance = self.audit.provenance
        hashes = {f"source {source.name}": source.sha256 for source in provenance.sources}
        hashes |= provenance.dataset_files | {"clean table": provenance.clean_table.sha256}
        hashes |= {f"code of the {stage} stage": sha256 for stage, sha256 in provenance.code.items()}
        return {
            "data": self.audit.data,
            **{name: sha256[:16] for name, sha256 in hashes.items()},
            "heldout": provenance.heldout,
            **provenance.libraries,
            **{f"seed of {name}": seed for name, seed in provenance.seeds.items()},
        }

    @property
    def rows(self) -> dict[str, str]:
        rows = self.audit.rows
        dropped: Counter[str] = Counter()
        for line in rows.dropped:
            dropped[f"dropped ({line.reason})"] += line.count
        counts = {"raw": rows.raw, **dropped, "train": rows.train, "test": rows.test}
        return {key: f"{count:,}" for key, count in counts.items()}

    @property
    def claims(self) -> dict[str, str]:
        return {claim.what: claim.status for claim in self.audit.claims}

    def table(self, name: str) -> pd.DataFrame:
        path = self.folder / name
        return pd.read_parquet(path) if path.suffix == ".parquet" else read_result(path)


def _changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[str]:
    for key in {**before, **after}:
        if key not in before or key not in after:
            yield f"{key}: only in {'A' if key in before else 'B'}: {before.get(key, after.get(key))}"
        elif before[key] != after[key]:
            yield f"{key}: {before[key]} → {after[key]}"


def _numbers(before: float, after: float) -> str:
    """With as many digits as it takes to tell them apart."""
    for digits in range(5, 18):
        texts = ["none" if np.isnan(one) else f"{one:.{digits}g}" for one in (before, after)]
        if texts[0] != texts[1]:
            break
    return " → ".join(texts)


def _moved_terms(before: pd.DataFrame, after: pd.DataFrame, tolerance: float) -> list[str]:
    """The furthest first."""
    before, after = (
        one.set_index(one.term + (" for " + one["class"] if "class" in one else ""))
        for one in (before, after)
    )
    lines = [(np.inf, f"{term}: only in A") for term in before.index.difference(after.index)]
    lines += [(np.inf, f"{term}: only in B") for term in after.index.difference(before.index)]
    before, after = before.align(after, join="inner", axis=0)
    moved = differ(before.estimate, after.estimate, tolerance, before.std_error)
    widened = differ(before.std_error, after.std_error, tolerance)
    # The degrees of freedom can change an interval and a p-value, and leave the standard error alone.
    retested = differ(before.low, after.low, tolerance, (before.high - before.low) + before.estimate.abs())
    for term in before.index[moved | widened | retested]:
        old, new = before.loc[term], after.loc[term]
        steps = (new.estimate - old.estimate) / old.std_error
        parts = []
        if moved[term]:
            size = f" ({steps:+.3g} standard errors)" if np.isfinite(steps) else ""
            parts.append(_numbers(old.estimate, new.estimate) + size)
        if widened[term]:
            parts.append(f"standard error {_numbers(old.std_error, new.std_error)}")
        text = ", ".join(parts) or f"p-value {_numbers(old.p_value, new.p_value)}"
        lines.append((abs(steps) if np.isfinite(steps) else np.inf, f"{term}: {text}"))
    return [line for _, line in sorted(lines, key=lambda pair: -pair[0])]


def _coefficients(a: Side, b: Side, tolerance: float) -> Iterator[str]:
    for name in a.tables:
        path = Path(name)
        if name in b.tables and name.startswith("models/") and path.name in COEFFICIENT_FILES:
            model = path.parent.name + (" (final fit)" if path.name != COEFFICIENT_FILES[0] else "")
            lines = _moved_terms(a.table(name), b.table(name), tolerance)
            yield from (f"{model}, {line}" for line in lines[:MOST_TERMS])
            if lines[MOST_TERMS:]:
                yield f"{model}: and {len(lines) - MOST_TERMS:,} more"


def _scores(a: Side, b: Side, tolerance: float) -> Iterator[str]:
    before, after = (side.table("scores.csv").set_index(["model", "split", "metric"]) for side in (a, b))
    for key in dict.fromkeys([*before.index, *after.index]):
        model, split, metric = key
        if model not in a.models or model not in b.models:
            continue
        if key not in before.index or key not in after.index:
            yield f"{model}, {split} {metric}: only in {'A' if key in before.index else 'B'}"
            continue
        old, new = before.loc[key], after.loc[key]
        # The baseline's r2 is 0 but for rounding.
        changed = [
            one
            for one in ("value", "low", "high", "n")
            if differ(float(old[one]), float(new[one]), tolerance, metric == "r2")
        ]
        for column in changed[:1]:
            label = "" if column == "value" else f"{column} "
            yield f"{model}, {split} {metric}: {label}{_numbers(old[column], new[column])}"


def _findings(a: Side, b: Side) -> Iterator[str]:
    before = [str(finding) for finding in a.audit.findings if finding.severity != "pass"]
    after = [str(finding) for finding in b.audit.findings if finding.severity != "pass"]
    yield from (f"only in A: {line}" for line in before if line not in after)
    yield from (f"only in B: {line}" for line in after if line not in before)


def _other_tables(a: Side, b: Side, tolerance: float) -> Iterator[str]:
    """Predictions, term tests and the rest, so that "nothing differs" speaks for them too."""
    lone = set(a.models) ^ set(b.models)
    for name in dict.fromkeys([*a.tables, *b.tables]):
        if name.startswith("models/") and name.split("/")[1] in lone:
            continue
        if name not in a.tables or name not in b.tables:
            yield f"{name}: only in {'A' if name in a.tables else 'B'}"
        elif not filecmp.cmp(a.folder / name, b.folder / name, shallow=False):
            before, after = a.table(name), b.table(name)
            if before.shape != after.shape or list(before.columns) != list(after.columns):
                yield f"{name}: has other rows or columns"
            elif count := differing_cells(before, after, tolerance).any(axis=1).sum():
                yield f"{name}: {count:,} of {len(before):,} rows differ"


def _compare(a: Side, b: Side, tolerance: float) -> list[str]:
    found = {
        "inputs": list(_changes(a.inputs, b.inputs)),
        "rows": list(_changes(a.rows, b.rows)),
        "models": list(_changes(a.models, b.models)),
        "coefficients": list(_coefficients(a, b, tolerance)),
        "scores": list(_scores(a, b, tolerance)),
        "findings": list(_findings(a, b)),
        "claims": list(_changes(a.claims, b.claims)),
    }
    if not found["coefficients"] and not found["scores"]:
        found["other tables"] = list(_other_tables(a, b, tolerance))
    lines = [
        line for title, items in found.items() if items for line in (title, *(f"  {one}" for one in items))
    ]
    same = [title for title in ("rows", "coefficients", "scores", "findings") if not found[title]]
    if lines and same:
        lines.append(f"the same in both: {', '.join(same)}")
    return lines


def _holds_results(folder: Path) -> bool:
    has_dataset_file = any(
        (folder.parents[1] / paths.DATASETS / f"{folder.name}{end}").is_file() for end in SUFFIXES
    )
    return folder.is_dir() and (has_dataset_file or (folder / "audit.json").is_file())


def _results(folder: Path) -> dict[str, Side]:
    found = {one.name: Side(one) for one in sorted((folder / paths.RESULTS).glob("*")) if _holds_results(one)}
    if not any((side.folder / "audit.json").is_file() for side in found.values()):
        raise HeldoutError(
            f"{folder} has no finished results. Give a working directory in which snakemake has run."
        )
    return found


def diff(first: Path, second: Path, tolerance: float) -> int:
    before, after = _results(first), _results(second)
    print(f"A is {first}, and B is {second}.")
    status = SAME
    for name in sorted({*before, *after}):
        if name not in before or name not in after:
            lines = [f"only in {'A' if name in before else 'B'}"]
        elif unfinished := [
            side.folder for side in (before[name], after[name]) if not (side.folder / "audit.json").is_file()
        ]:
            lines = [f"{folder} has no audit.json: its run failed or did not finish" for folder in unfinished]
        else:
            try:
                lines = _compare(before[name], after[name], tolerance)
            except DAMAGED as error:
                raise HeldoutError(
                    f'the results of "{name}" cannot be read ({error}). Run heldout verify on both.'
                ) from None
        print(f"{name}:{'' if lines else ' no difference'}", *lines, sep="\n  ")
        status = DIFFERENT if lines else status
    if status == SAME:
        print(f"Nothing differs, to a relative tolerance of {tolerance:g}.")
    return status
