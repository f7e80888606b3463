"""Which rows are held out: for the test set, and in each fold of a cross-validation."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from heldout.config.dataset import Dataset
from heldout.config.split import Folding, Split
from heldout.errors import HeldoutError
from heldout.language import shifts
from heldout.language.durations import Duration
from heldout.language.evaluate import Evaluator
from heldout.language.expressions import parse_expression
from heldout.language.functions import argument
from heldout.language.values import Mask, as_labels, kind_of, number_in, parse_time
from heldout.prepare.shaping import inputs_of
from heldout.store.tables import SPLITS, Table

Codes = NDArray[np.integer]


def sorted_codes(column: pd.Series) -> Codes:
    return np.asarray(pd.factorize(column, sort=True)[0])


def _strata(spec: Dataset, frame: pd.DataFrame) -> Codes:
    if spec.has_follow_up:
        return sorted_codes(frame[spec.first_model.roles["event"]])
    if not spec.has_classes:
        return np.zeros(len(frame), np.int8)
    return sorted_codes(Evaluator(frame).value(spec.response))


def _latest_share(split: Split, times: pd.Series, kept: Mask) -> Mask:
    if kind_of(times) not in ("time", "number"):
        raise HeldoutError(
            f'column "{split.column}" is a {kind_of(times)}, so it has no latest values. '
            "Declare it under columns, with type: time and its format."
        )
    distinct = np.unique(times[kept])
    if not len(distinct):
        return np.zeros(len(times), bool)
    held_out = max(1, min(round(split.test * len(distinct)), len(distinct) - 1))
    return np.asarray(times >= distinct[-held_out])


def in_test_period(split: Split, times: pd.Series, kept: Mask) -> Mask:
    """The test rows of a split by time. A share is one of the times that the `kept` rows have."""
    if split.test_from is None:
        return _latest_share(split, times, kept)
    if kind_of(times) == "time":
        return np.asarray(times >= parse_time(split.test_from))
    if kind_of(times) == "number" and (number := number_in(split.test_from)) is not None:
        return np.asarray(times >= number)
    raise HeldoutError(
        f'column "{split.column}" is a {kind_of(times)}, so it cannot be compared with {split.test_from}. '
        f"Declare it under columns, with type: time and its format."
    )


def declared_test_rows(split: Split, frame: pd.DataFrame, kept: Mask) -> Mask | None:
    """For a split by time or by column, which the data alone decides."""
    if split.by == "time":
        return in_test_period(split, frame[split.column], kept)
    if split.by != "column":
        return None
    labels = as_labels(frame[split.column])
    return np.asarray(labels.isin([label for label in labels.cat.categories if label.casefold() == "test"]))


def refuse_stray_labels(column: str, table: Table) -> None:
    labels = as_labels(table.frame[column])
    stray = labels.isin([one for one in labels.cat.categories if one.casefold() not in SPLITS]).to_numpy()
    if stray.any():
        raise HeldoutError(
            f'column "{column}" should hold train and test, but holds '
            f'"{labels[stray].iloc[0]}" ({table.locate(stray)}).'
        )


def drawn_test_rows(spec: Dataset, table: Table) -> Mask:
    """For a split at random or by group."""
    split = spec.split
    generator = np.random.default_rng(split.seed)
    is_test = np.zeros(len(table), bool)
    if split.by == "random":
        strata = _strata(spec, table.frame)
        order = generator.permutation(len(table))
        for stratum in np.unique(strata):
            rows = order[strata[order] == stratum]
            is_test[rows[: min(round(split.test * len(rows)), len(rows) - 1)]] = True
    elif split.by == "group":
        groups = sorted_codes(table.frame[split.column])
        count = int(groups.max()) + 1
        is_test = np.isin(groups, generator.permutation(count)[: max(1, round(split.test * count))])
    return is_test


def look_ahead(spec: Dataset, used: list[str]) -> tuple[str, Duration] | None:
    """The clock that `lead` goes by, and how far ahead on it the used columns look.

    Of several clocks it is the one that divides the rows, since no row may look across that division.
    """
    reaches: dict[str, Duration] = {}
    clocks: list[str] = []
    _, derived = inputs_of(spec, used)
    for name in (name for name in spec.derived if name in derived):
        expression = parse_expression(spec.derived[name])
        reaches[name] = shifts.reach(expression, reaches)
        clocks += [argument(node, "time").value for node in expression.walk() if node.calls("lead")]
    furthest = max((reaches.get(name, Duration()) for name in used), key=Duration.longest, default=Duration())
    if not clocks or furthest.longest() <= 0:
        return None
    _, divided_by = spec.folded_by
    return (divided_by if divided_by in clocks else clocks[-1]), furthest


def reaching_into(clock: pd.Series, ahead: Duration, earlier: Mask, later: Mask) -> Mask:
    """The `earlier` rows that look into the period of the `later` ones."""
    if not later.any() or not earlier.any() or clock[earlier].max() > clock[later].min():
        return np.zeros(len(clock), bool)
    return np.asarray(earlier & (ahead.after(clock) >= clock[later].min()))


def folds(
    spec: Dataset,
    table: Table,
    count: int,
    seed: int,
    ahead: tuple[str, Duration] | None = None,
    folding: Folding | None = None,
) -> Iterator[tuple[Mask, Mask]]:
    """The rows to fit on and those to predict, in each fold."""
    by, column = folding or spec.folded_by
    generator = np.random.default_rng(seed)
    units = sorted_codes(table.frame[column]) if column else np.arange(len(table))
    distinct = int(units.max()) + 1
    if distinct < count + (by == "time"):
        what = {"time": "distinct times", "group": "groups", "random": "rows"}[by]
        raise HeldoutError(f"{count} folds are too many for {distinct} {what} in training. Ask for fewer.")
    if by == "time":
        period = units * (count + 1) // distinct
        for index in range(1, count + 1):
            fitted, held = period < index, period == index
            if ahead:
                fitted &= ~reaching_into(table.frame[ahead[0]], ahead[1], fitted, held)
            yield fitted, held
        return
    order = generator.permutation(distinct)
    if by == "random":
        order = order[np.argsort(_strata(spec, table.frame)[order], kind="stable")]
    fold = (np.argsort(order) % count)[units]
    for index in range(count):
        yield fold != index, fold == index
