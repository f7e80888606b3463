"""The tables named under `predict`, shaped as the source was. No row of them is dropped."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from heldout.config.dataset import Dataset, NewTable
from heldout.config.model import Model
from heldout.config.source import Column
from heldout.config.usage import Kinds, predictor_columns, require_columns
from heldout.errors import HeldoutError
from heldout.language.values import TRUTHS, kind_of, matching_labels, number_in
from heldout.prepare.joins import Lookup, add_columns
from heldout.prepare.shaping import Hints, inputs_of, read_renamed, refuse_faults, shape, source_hints
from heldout.readers.raw import RawTable
from heldout.readers.table import read_table
from heldout.sources.patterns import at_home
from heldout.store.clean import Clock
from heldout.store.tables import Table


class Known(NamedTuple):
    """What the dataset's own table says about how to read a new one."""

    source: pd.DataFrame
    """The table as it was read, before any shaping. Only the types of its columns matter."""
    kinds: Kinds
    lookups: Sequence[Lookup]
    clock: str | None


def _needed(spec: Dataset, models: list[Model], kinds: Kinds) -> list[str]:
    names = [
        name
        for model in models
        for name in (*predictor_columns(spec, model, kinds), model.exposure, model.trials, model.offset)
    ]
    names += [name for model in models if model.parsed.random for name in model.parsed.random.slope_columns]
    names += [name for model in models for effect in model.parsed.absorbed for name in effect]
    # The trials of cbind() are made from the response, so a new row is one trial.
    of_response = {model.trials for model in models if model.parsed.failures} & spec.derived.keys()
    return [name for name in dict.fromkeys(names) if name and name not in of_response]


def latest_rows(count: int, everything: Table, clock: Clock) -> Table:
    if clock.column is None and clock.doubt:
        raise HeldoutError(f"it is not clear which rows are the latest: {clock.doubt}")
    frame = everything.frame
    order = frame[clock.column].dropna().sort_values(kind="stable").index if clock.column else frame.index
    return everything.take(np.asarray(order[-count:]))


def _spelt_as(column: pd.Series, source: pd.Series) -> pd.Series:
    """Another program may write the source's label 1 as 1.0, and its True as TRUE."""
    known = [str(label) for label in source.cat.categories]
    spellings = {}
    for label in column.cat.categories:
        if number_in(label) is not None or label.casefold() in TRUTHS:
            matching = matching_labels(label, known)
            spellings[label] = matching[0] if len(matching) == 1 else label
    if all(old == new for old, new in spellings.items()):
        return column
    return column.astype("str").map(lambda label: spellings.get(label, label)).astype("category")


def _look_up(raw: RawTable, lookups: Sequence[Lookup], wanted: set[str], file: str) -> None:
    """Only what the models need, and the new table does not give itself."""
    given = set(raw.names)
    joins = []
    for lookup in reversed(lookups):
        if lacking := [name for name in lookup.columns if name in wanted and name not in given]:
            table = replace(lookup.table, frame=lookup.table.frame[lookup.join.keys + lacking], faults={})
            joins.append(replace(lookup, table=table))
            wanted = wanted | set(lookup.join.keys)
    for lookup in reversed(joins):
        if set(lookup.join.keys) <= set(raw.names):
            add_columns(raw, lookup, file)


def read_new_table(new: NewTable, spec: Dataset, known: Known) -> Table:
    path = at_home(str(new.path))
    if not path.is_file():
        raise HeldoutError(f"there is no file {path}. Paths count from the working directory.")
    read = partial(read_table, path, new.with_missing_of(spec.source))
    models = [model for model in spec.all_models.values() if model.formula]
    return shape_new_rows(read, str(new.path), spec, models, known)


def shape_new_rows(
    read: Callable[[Hints], RawTable], origin: str, spec: Dataset, models: list[Model], known: Known
) -> Table:
    """Reads what these models need, and shapes it as the source was."""
    source, kinds, lookups, clock = known
    needed = _needed(spec, models, kinds)
    optional = [model.weights for model in models if model.weights]
    optional += [name for model in models if model.parsed.random for name in model.parsed.group_columns]
    dated_by = [clock] if clock else []
    # A few rows cannot show a column's type as well as the source did.
    declared = source_hints(spec)
    hints = {
        name: declared.get(name, Column()).model_copy(update={"type": kind_of(source[name])})
        for name in (
            *inputs_of(spec, [*needed, *optional, *dated_by])[0],
            *(key for one in spec.join for key in one.keys),
        )
    }
    raw = read_renamed(read, spec, hints)
    _look_up(raw, lookups, inputs_of(spec, [*needed, *optional])[0], origin)
    # A table may go without weights, which then count as 1, and without groups, which are then new.
    needed += [name for name in optional if inputs_of(spec, [name])[0] <= set(raw.names)]
    # No model needs the clock, so one that cannot be read only leaves the predictions without their times.
    needed += [name for name in dated_by if inputs_of(spec, [name])[0] <= set(raw.frame.columns)]
    sources, derived = inputs_of(spec, needed)
    refuse_faults(raw, sorted(sources))
    require_columns(sorted(sources), raw.frame.columns)
    unwanted = {*spec.columns, *optional} - sources
    raw.frame = raw.frame.drop(columns=[name for name in raw.frame.columns if name in unwanted])
    for name in sources:
        if kind_of(source[name]) == kind_of(raw.frame[name]) == "category":
            raw.frame[name] = _spelt_as(raw.frame[name], source[name])
    shaped = shape(raw, spec, derived, check_labels=False)
    return replace(Table.of(shaped.frame, origin), line=raw.lines)
