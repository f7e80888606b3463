"""Adding the columns of other tables, by key."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from heldout.config.dataset import Dataset
from heldout.config.source import Column, Join
from heldout.config.usage import require_columns
from heldout.errors import HeldoutError, located
from heldout.language.values import as_labels, kind_of
from heldout.prepare.shaping import read_renamed, refuse_faults, source_hints
from heldout.readers.raw import RawTable, Unmatched
from heldout.readers.table import read_table
from heldout.sources.patterns import at_home


@dataclass(frozen=True)
class Lookup:
    join: Join
    table: RawTable
    undeclared: list[str]
    """The keys whose type the dataset file leaves open."""

    @property
    def columns(self) -> list[str]:
        return [name for name in self.table.frame.columns if name not in self.join.keys]


def _require_keys(table: RawTable, join: Join, file: str) -> None:
    refuse_faults(table, join.keys)
    with located(f"the key in {file}"):
        require_columns(join.keys, table.frame.columns)


def _keys_of(table: RawTable, join: Join) -> pd.DataFrame:
    """As text, since one file may hold as a number what another holds as a label."""
    columns = [table.frame[key] for key in join.keys]
    texts = [
        one.dt.strftime("%Y-%m-%d %H:%M:%S.%f") if kind_of(one) == "time" else as_labels(one)
        for one in columns
    ]
    return pd.concat([one.astype("str") for one in texts], axis=1)


def _shown(keys: pd.DataFrame, row: int) -> str:
    cells = keys.iloc[row].fillna("").items()
    return ", ".join(
        f'{name} "{text.removesuffix(".000000").removesuffix(" 00:00:00")}"' for name, text in cells
    )


def _codes_of(table: RawTable, key: str) -> dict[str, str]:
    """Return the label of each code, if the key was read as the labels of codes."""
    coding = table.codings.get(key)
    return coding.labels if coding and coding.kind == "codes" else {}


def _present(table: RawTable, key: str) -> set[str]:
    return set(as_labels(table.frame[key]).dropna().unique())


def _align_key(source: RawTable, table: RawTable, key: str, file: str, is_declared: bool) -> None:
    """Spell a labelled key as the source does, so that rows with one code match."""
    own = _codes_of(source, key)
    theirs = _codes_of(table, key)
    if not (own or theirs):
        return
    own_code = {label: code for code, label in own.items()}
    for code, label in theirs.items():
        # Stata's encode numbers the labels anew in each file.
        if own_code.get(label, code) != code:
            note = f'"{label}" has the code {code} here and {own_code[label]} in the source'
            table.notes.append((key, f"{note}, so rows were matched by label."))
            return
    unmatched = _present(source, key) - _present(table, key)
    for code, label in own.items():
        if label in unmatched and theirs.get(code, label) != label and not is_declared:
            raise HeldoutError(
                f'code {code} of "{key}" is "{label}" in the source, but "{theirs[code]}" in {file}. If '
                f"these are one, write columns: {{{key}: {{type: number}}}} to match rows by code, and "
                f"C({key}) in any formula. If they differ, write type: category."
            )
    if not (own and theirs) and _present(source, key) & _present(table, key):
        return  # The file without labels has them as its text.
    spellings = {code: label for code, label in own.items() if code not in theirs}
    spellings |= {label: code for code, label in theirs.items() if code not in own}
    spellings = {old: new for old, new in spellings.items() if new in unmatched}
    if spellings.keys() & _present(table, key):
        table.frame[key] = (
            as_labels(table.frame[key]).map(lambda text: spellings.get(text, text)).astype("str")
        )
        table.notes.append((key, "Codes that only one of the files labels were matched by code."))


def read_lookup(join: Join, spec: Dataset, source: RawTable) -> Lookup:
    hints = source_hints(spec)
    undeclared = [key for key in join.keys if not hints.get(key, Column()).implied_type]
    for key in join.keys:
        # Among codes such as 01 and K77, a file that happens to hold only 10 and 11 holds codes too.
        if key in source.frame and kind_of(source.frame[key]) != "number":
            hints[key] = hints.get(key, Column()).model_copy(update={"type": kind_of(source.frame[key])})
    saved_as = join.with_missing_of(spec.source)
    renaming = spec.model_copy(update={"rename": spec.rename | join.rename})
    table = read_renamed(lambda declared: read_table(at_home(join.path), saved_as, declared), renaming, hints)
    _require_keys(table, join, join.path)
    for key in (key for key in join.keys if key in source.frame):
        _align_key(source, table, key, join.path, is_declared=bool(spec.column(key).type))
    keys = _keys_of(table, join)
    repeats = np.flatnonzero(keys.duplicated(keep=False) & keys.notna().all(axis=1))
    if len(repeats):
        rows = np.flatnonzero((keys == keys.iloc[repeats[0]]).all(axis=1))[:2]
        word, places = ("rows", rows + 1) if table.lines is None else ("lines", table.lines[rows])
        raise HeldoutError(
            f"{join.path}, {word} {places[0]} and {places[1]}: both have {_shown(keys, rows[0])}, so the "
            "join would copy rows. Keep one row for each key, or add a column to the key."
        )
    return Lookup(join, table, undeclared)


def _places(own: pd.DataFrame, theirs: pd.DataFrame) -> NDArray[np.intp]:
    """For each of our rows the row of theirs with its key, or -1."""
    theirs = theirs.dropna().drop_duplicates()
    found = pd.MultiIndex.from_frame(theirs).get_indexer(pd.MultiIndex.from_frame(own))
    return np.where(own.isna().any(axis=1), -1, np.append(theirs.index, -1)[found])


def _refuse_near_misses(own: pd.DataFrame, theirs: pd.DataFrame, lookup: Lookup, origin: str) -> None:
    """Where a spreadsheet has made 1 of 01, only the keys from 10 on would match."""

    def loosened(keys: pd.DataFrame) -> pd.DataFrame:
        bare = {
            key: keys[key].str.lower().str.replace(r"^0+(\d)", r"\1", regex=True) for key in lookup.undeclared
        }
        return keys.assign(**bare)

    places = _places(loosened(own), loosened(theirs))
    if (places >= 0).any():
        row = int((places >= 0).argmax())
        key = next(key for key in lookup.undeclared if own[key].iloc[row] != theirs[key].iloc[places[row]])
        one = "give it type: number" if own[key].iloc[row].isdigit() else "list its levels"
        raise HeldoutError(
            f"{origin} has {_shown(own, row)}, and {lookup.join.path} has {_shown(theirs, places[row])}. If "
            f'these are one, spell them alike or, for "{key}" under columns, {one}. If they differ, give it '
            "type: category."
        )


def add_columns(raw: RawTable, lookup: Lookup, origin: str) -> None:
    """Every row stays. One with no match has gaps in the new columns."""
    join, other = lookup.join, lookup.table
    _require_keys(raw, join, origin)
    own, theirs = _keys_of(raw, join), _keys_of(other, join)
    rows = _places(own, theirs)
    unmatched = rows < 0
    if unmatched.any():
        _refuse_near_misses(own[unmatched].drop_duplicates(), theirs, lookup, origin)
    if unmatched.all():
        raise HeldoutError(
            f"no row of {origin}, which starts with {_shown(own, 0)}, has a match in {join.path}, which "
            f"starts with {_shown(theirs, 0)}. Check the key, and give it one type under columns."
        )
    taken = set(raw.names)
    shared = [name for name in (*lookup.columns, *other.faults) if name in taken]
    new = [name for name in lookup.columns if name not in taken]
    added = other.frame[new].reindex(rows).set_axis(raw.frame.index)
    raw.frame = pd.concat([raw.frame.drop(columns=shared, errors="ignore"), added], axis=1)
    raw.faults |= other.faults
    for name in shared:
        raw.faults[name] = (
            f'column "{name}" is both in {origin} and in {join.path}. Add it to the key, or give it another '
            f"name under that join, as in rename: {{{name}: {name}_2}}."
        )
    raw.codings |= {name: other.codings[name] for name in new if name in other.codings}
    raw.labels = other.labels | raw.labels
    raw.notes += [(column, f"{join.path}: {note}") for column, note in other.notes]
    raw.unmatched.append(Unmatched(join.path, unmatched, new))
    if unmatched.any():
        first = _shown(own, int(unmatched.argmax()))
        share = f"{unmatched.sum():,} of {len(rows):,} rows"
        raw.notes.append((None, f"{join.path} has no match for {share}, such as that with {first}."))


def join_tables(raw: RawTable, spec: Dataset, origin: str) -> list[Lookup]:
    """In order, so that a key may come from an earlier join."""
    lookups = []
    for join in spec.join:
        with located("join"):
            lookups.append(read_lookup(join, spec, raw))
            add_columns(raw, lookups[-1], origin)
    return lookups
