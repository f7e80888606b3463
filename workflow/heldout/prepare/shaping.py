"""Renaming, typing and deriving columns: the steps that the source and any new table share."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

import pandas as pd

from heldout.config.dataset import Dataset
from heldout.config.source import Column
from heldout.config.usage import named_columns, require_columns, text_columns
from heldout.errors import HeldoutError, located
from heldout.language.evaluate import Evaluator
from heldout.language.expressions import parse_expression
from heldout.language.values import Mask, as_labels, kind_of
from heldout.prepare.levels import recode
from heldout.readers.raw import RawTable

Hints = Mapping[str, Column]


@dataclass(frozen=True)
class Problem:
    """Rows without a valid value. It is an error only if one of them would be used."""

    column: str | None
    rows: Mask
    what: str
    remedy: str


@dataclass
class Shaped:
    frame: pd.DataFrame
    problems: list[Problem] = field(default_factory=list)
    filled: dict[str, Mask] = field(default_factory=dict)


def source_hints(spec: Dataset) -> dict[str, Column]:
    """What is declared about the source's own columns, by their new names."""
    declared = {name: Column(type="text") for name in text_columns(spec) if name not in spec.derived}
    for name, column in spec.columns.items():
        if name not in spec.derived and (column.implied_type or name not in declared):
            declared[name] = column
        elif name in spec.derived and column.missing:
            declared[name] = Column(missing=column.missing)
    return declared


def loosely(name: str) -> str:
    """Returns a name without its case and spacing, or the # that numpy puts before the first."""
    return "".join(name.casefold().lstrip("#").replace("_", " ").split())


def read_renamed(read: Callable[[Hints], RawTable], spec: Dataset, hints: Hints) -> RawTable:
    """Read a table under the dataset file's names, which may differ from its own in case or spacing."""
    renames = dict(spec.rename)

    def read_with_hints() -> RawTable:
        old_names = {new: old for old, new in renames.items()}
        return read({old_names.get(name, name): column for name, column in hints.items()})

    raw = read_with_hints()
    present = raw.names
    wanted = {*renames, *named_columns(spec), *hints} - set(spec.derived) - set(renames.values())
    respelt = {}
    for name in sorted(wanted - set(present)):
        alike = [one for one in present if loosely(one) == loosely(name) and one not in wanted]
        if len(alike) == 1 and alike[0] not in respelt:
            respelt[alike[0]] = renames.pop(name, name)
    renames |= respelt
    if set(respelt.values()) & set(hints):
        raw = read_with_hints()
    for name in set(renames.values()) & (set(present) - set(renames)):
        raise HeldoutError(f'rename: there is already a column "{name}".')
    if renames:
        raw.frame = raw.frame.rename(columns=renames)
    raw.faults = {renames.get(name, name): fault for name, fault in raw.faults.items()}
    raw.labels = {renames.get(name, name): label for name, label in raw.labels.items()}
    raw.codings = {renames.get(name, name): coding for name, coding in raw.codings.items()}
    raw.notes = [(name and renames.get(name, name), note) for name, note in raw.notes]
    raw.notes += [(new, f'The column "{old}" was taken for "{new}".') for old, new in respelt.items()]
    return raw


def inputs_of(spec: Dataset, columns: Iterable[str]) -> tuple[set[str], set[str]]:
    """The source columns and the derived ones that `columns` are made from."""
    sources, derived = set(columns), set()
    for name, expression in reversed(spec.derived.items()):
        if name in sources:
            derived.add(name)
            sources = sources - {name} | set(parse_expression(expression).columns)
    return sources, derived


def refuse_faults(raw: RawTable, columns: Iterable[str]) -> None:
    for name in columns:
        if name in raw.faults:
            raise HeldoutError(raw.faults[name])


def _apply_column(shaped: Shaped, name: str, column: Column) -> None:
    content = shaped.frame[name]
    if column.implied_type == "category" or (kind_of(content) == "category" and not column.implied_type):
        shaped.frame[name], undeclared = recode(content, column)
        if column.fill:
            shaped.filled[name] = content.isna().to_numpy()
        if undeclared.any():
            labels = ", ".join(f'"{label}"' for label in as_labels(content)[undeclared].unique()[:5])
            what = f'column "{name}" holds {labels}, which its levels do not list'
            shaped.problems.append(Problem(name, undeclared, what, "Add to levels, or exclude those rows."))
    elif column.implied_type == "text":
        shaped.frame[name] = content.astype("str")
    elif column.implied_type not in (None, kind_of(content)):
        raise HeldoutError(
            f'column "{name}" is a {kind_of(content)}, but is declared as a {column.implied_type}.'
        )


def undefined_problems(evaluator: Evaluator, column: str | None) -> list[Problem]:
    remedy = "Exclude those rows, or change the expression."
    return [
        Problem(column, rows, f"{written} has no value", remedy)
        for written, rows in evaluator.undefined.items()
    ]


def shape(raw: RawTable, spec: Dataset, derived: Iterable[str], check_labels: bool) -> Shaped:
    shaped = Shaped(raw.frame.copy(deep=False))
    for name, dtype in raw.frame.dtypes.items():
        if name in spec.columns or isinstance(dtype, pd.CategoricalDtype):
            _apply_column(shaped, name, Column() if name in spec.derived else spec.column(name))
    wanted = set(derived)
    for name in (name for name in spec.derived if name in wanted):
        with located(f'derive "{name}"'):
            expression = parse_expression(spec.derived[name])
            refuse_faults(raw, [one for one in expression.columns if one not in shaped.frame])
            require_columns(expression.columns, shaped.frame.columns)
            evaluator = Evaluator(shaped.frame, check_labels=check_labels)
            shaped.frame = pd.concat(
                [shaped.frame.drop(columns=name, errors="ignore"), evaluator.value(expression).rename(name)],
                axis=1,
            )
            shaped.problems += undefined_problems(evaluator, name)
            _apply_column(shaped, name, spec.column(name))
    return shaped
