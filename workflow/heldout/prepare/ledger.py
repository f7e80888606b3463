"""Dropping rows, with a line in the ledger for each reason."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from heldout.config.dataset import Dataset
from heldout.config.usage import require_columns
from heldout.errors import located
from heldout.language.evaluate import Evaluator
from heldout.language.expressions import parse_expression
from heldout.language.values import Mask
from heldout.prepare.shaping import Problem, Shaped, inputs_of, undefined_problems
from heldout.prepare.splitting import look_ahead, reaching_into
from heldout.readers.raw import Unmatched
from heldout.store.clean import LedgerKind, LedgerLine


@dataclass
class Ledger:
    """A row counts under the first reason that applies to it."""

    kept: Mask
    copies: NDArray[np.int64] | None = None
    """With a frequency: how many rows each of the source's stands for."""
    lines: list[LedgerLine] = field(default_factory=list)
    reasons: list[str] = field(default_factory=lambda: [""])
    reason_of_row: NDArray[np.int32] = field(init=False)
    """Its place in `reasons`."""

    def __post_init__(self) -> None:
        self.reason_of_row = np.zeros(len(self.kept), np.int32)

    def count(self, rows: Mask) -> int:
        return int(rows.sum() if self.copies is None else self.copies[rows].sum())

    @property
    def written_out(self) -> NDArray[Any]:
        """The kept rows, as a mask or as positions."""
        return (
            self.kept if self.copies is None else np.repeat(np.flatnonzero(self.kept), self.copies[self.kept])
        )

    def drop(
        self, rows: Mask, reason: str, kind: LedgerKind, where: str | None = None, column: str | None = None
    ) -> None:
        count = self.count(rows & self.kept)
        # An exclusion that matches nothing is still shown, since its author expected it to.
        if count or kind in ("excluded", "copies"):
            self.lines.append(LedgerLine(reason=reason, count=count, kind=kind, where=where, column=column))
        self.reason_of_row[rows & self.kept] = len(self.reasons)
        self.reasons.append(reason)
        self.kept = self.kept & ~rows

    def spread(self, of_kept: Mask) -> Mask:
        rows = np.zeros(len(self.kept), bool)
        rows[self.kept] = of_kept
        return rows


def drop_excluded(ledger: Ledger, shaped: Shaped, spec: Dataset) -> None:
    for exclusion in spec.exclude:
        with located(f'exclude "{exclusion.where}"'):
            condition = parse_expression(exclusion.where)
            require_columns(condition.columns, shaped.frame.columns)
            columns = [name for name in shaped.frame.columns if name in (*condition.columns, "pi")]
            evaluator = Evaluator(shaped.frame.loc[ledger.kept, columns], check_labels=True)
            matches = ledger.spread(evaluator.truth(condition) == 1)
        for problem in undefined_problems(evaluator, None):
            shaped.problems.append(Problem(None, ledger.spread(problem.rows), problem.what, problem.remedy))
        are_copies = any(node.calls("duplicated") for node in condition.walk())
        ledger.drop(matches, exclusion.reason, "copies" if are_copies else "excluded", where=exclusion.where)


def drop_unmatched(
    ledger: Ledger, frame: pd.DataFrame, spec: Dataset, used: list[str], joins: list[Unmatched]
) -> None:
    """A row with no match is lost only where a model needs what the match would have given."""
    for join in joins:
        needed = [name for name in used if inputs_of(spec, [name])[0] & set(join.columns)]
        gaps = frame[[name for name in needed if not spec.column(name).fill]].isna().any(axis=1).to_numpy()
        ledger.drop(join.rows & gaps, f"no match in {join.file}", "unmatched")


def drop_unusable(ledger: Ledger, frame: pd.DataFrame, spec: Dataset, used: list[str]) -> None:
    has_gaps = frame[used].isna().any()
    for name in used:
        if has_gaps[name] and not spec.column(name).fill:
            ledger.drop(frame[name].isna().to_numpy(), f'no value in "{name}"', "missing", column=name)
    for name in sorted({model.weights for model in spec.all_models.values() if model.weights}):
        ledger.drop((frame[name] == 0).to_numpy(), f'a weight of 0 in "{name}"', "weight", column=name)
    if spec.frequency:
        ledger.drop(
            (frame[spec.frequency] == 0).to_numpy(), f'a frequency of 0 in "{spec.frequency}"', "frequency"
        )


def drop_look_ahead(
    ledger: Ledger, frame: pd.DataFrame, spec: Dataset, used: list[str], is_test: Mask
) -> None:
    if ahead := look_ahead(spec, used):
        is_training = ~is_test & frame[spec.split.column].notna().to_numpy()
        rows = reaching_into(frame[ahead[0]], ahead[1], is_training, is_test)
        ledger.drop(rows, "a training row that looks ahead into the test period", "look-ahead")
