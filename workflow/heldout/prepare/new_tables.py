"""The tables named under `predict`, shaped as the source was. No row of them is dropped."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from heldout.config.dataset import Dataset, NewTable
from heldout.config.source import Column
from heldout.config.usage import Kinds, predictor_columns, require_columns, time_column
from heldout.errors import HeldoutError
from heldout.prepare.shaping import inputs_of, read_renamed, refuse_faults, shape, source_hints
from heldout.prepare.table import Table
from heldout.readers.table import read_table


def _needed(spec: Dataset, kinds: Kinds) -> list[str]:
    models = [model for model in spec.all_models.values() if model.formula]
    names = [
        name
        for model in models
        for name in (*predictor_columns(spec, model, kinds), model.exposure, model.trials)
    ]
    return [name for name in dict.fromkeys(names) if name]


def latest_rows(count: int, everything: Table, spec: Dataset, kinds: Kinds) -> Table:
    clock = time_column(spec, kinds)
    order = (
        everything.frame[clock].dropna().sort_values(kind="stable").index if clock else everything.frame.index
    )
    return everything.take(np.asarray(order[-count:]))


def read_new_table(new: NewTable, spec: Dataset, kinds: Kinds, source_kinds: Kinds) -> Table:
    path = Path(str(new.path))
    if not path.is_file():
        raise HeldoutError(f"there is no file {path}. Paths count from the working directory.")
    needed = _needed(spec, kinds)
    sources, derived = inputs_of(spec, needed)
    # A few rows cannot show a column's type as well as the source did.
    declared = source_hints(spec)
    hints = {
        name: declared.get(name, Column()).model_copy(update={"type": source_kinds[name]}) for name in sources
    }
    raw = read_renamed(lambda by_old_name: read_table(path, new, by_old_name), spec, hints)
    refuse_faults(raw, sorted(sources))
    require_columns(sorted(sources), raw.frame.columns)
    for column in raw.frame.columns:
        if (
            column in spec.columns
            and column not in sources
            and column not in [m.weights for m in spec.models.values()]
        ):
            raw.frame = raw.frame.drop(columns=column)
    shaped = shape(raw, spec, derived, check_labels=False)
    return replace(Table.of(shaped.frame, str(new.path)), line=raw.lines)
