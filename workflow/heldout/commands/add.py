"""`heldout add`: look at a table and write its dataset file."""

import re
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from heldout import paths
from heldout.commands.drafting.doses import declare_doses
from heldout.commands.drafting.draft import MOST_NAMED, WIDTH, Draft, printable
from heldout.commands.drafting.models import FEWEST_ROWS_FOR_RIDGE, MOST_WRITTEN_OUT, draft_models
from heldout.commands.drafting.orders import declare_orders
from heldout.commands.drafting.periods import declare_periods
from heldout.config.base import NAME_PATTERN
from heldout.config.checks import check_dataset
from heldout.config.combinations import FAMILY_KEYS
from heldout.config.dataset import Dataset, is_pattern
from heldout.config.load import SUFFIXES, validated
from heldout.config.settings import load_settings
from heldout.config.source import SOURCE_FILE, Source
from heldout.config.usage import require_columns
from heldout.design.learning import learn
from heldout.errors import HeldoutError, located, suggest
from heldout.families.choice import family_for
from heldout.families.response import Response, observe
from heldout.language.english import listed
from heldout.planning.clashes import refuse_clashes
from heldout.prepare.clean import clean
from heldout.prepare.shaping import loosely, read_renamed, shape, source_hints
from heldout.readers import read_source
from heldout.readers.raw import RawTable
from heldout.readers.table import tidy
from heldout.sources.locate import source_files
from heldout.sources.patterns import is_pattern_or_list
from heldout.store.clean import Rows

FILE_ENDINGS = re.compile(
    r"(?i)(\.(csv|tsv|tab|txt|dat|xls[xm]?|ods|parquet|pq|dta|z?sav|sas7bdat|xpt|rds|gz|bz2|xz|zst|zip))+$"
)
MOST_NOTES = 10
HOW_TO_SET = (
    'With heldout add, a setting of source is an option (decimal: "," is --decimal ,) and a setting of '
    "columns is pasted whole: --columns 'columns: {…}'."
)


def _specification(keys: dict[str, Any]) -> Dataset:
    """Until the models are chosen, one that names no real column stands in for them."""
    return validated({"models": {"any": {"formula": "`\0` ~ 1"}}, **keys}, "the options")


def _declarations(texts: Iterable[str]) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for text in texts:
        try:
            content = YAML(typ="safe", pure=True).load(text)
        except (YAMLError, ValueError, TypeError):
            content = None
        if isinstance(content, dict):
            content = content.get("columns", content)
        if not isinstance(content, dict) or not all(isinstance(one, dict) for one in content.values()):
            raise HeldoutError(f"--columns takes YAML such as '{{zip: {{type: category}}}}', not: {text}")
        for name, settings in content.items():
            columns.setdefault(tidy(str(name)), {}).update(settings)
    return columns


def _target(source: Source, name: str | None) -> tuple[Path, str]:
    """Returns the path of the dataset file to write, and its title."""
    stem = FILE_ENDINGS.sub(
        "", Path(source.written_paths[0]).name if source.path else source.remote_files[0].name
    )
    if is_pattern_or_list(source):
        stem = re.sub(r"[*?]|\[.*?\]", "", stem).strip("_-. ") or "table"
    if name is None:
        name = re.sub(r"\W+", "_", stem).strip("_").lower()[:100] or "table"
    elif not re.fullmatch(NAME_PATTERN, name):
        raise HeldoutError(f'--name "{name}": a dataset\'s name may hold only letters, digits and _ . + -.')
    for file in paths.DATASETS.glob("*"):
        if file.suffix in SUFFIXES and file.stem.casefold() == name.casefold():
            raise HeldoutError(f"{file} exists, and was left as it is. Choose another --name, or delete it.")
    return paths.DATASETS / f"{name}.yaml", printable(stem) + (f", {source.sheet}" if source.sheet else "")


def _read(draft: Draft, files: list[Path]) -> RawTable:
    spec = _specification(draft.keys)
    try:
        return read_renamed(lambda hints: read_source(files, spec.source, hints), spec, source_hints(spec))
    except HeldoutError as error:
        raise HeldoutError(f"{error}\n{HOW_TO_SET}") from None


def _read_usable(draft: Draft, files: list[Path]) -> RawTable:
    """The table, under names that a dataset file can hold."""
    raw = _read(draft, files)
    names = raw.names
    with located("--columns"):
        require_columns([name for name in draft.keys["columns"] if not is_pattern(name)], names)
    renames: dict[str, str] = {}
    for name in (name for name in names if "`" in name or is_pattern(name)):
        new = tidy(name.replace("`", "'").lstrip("* ")) or "star"
        while new in names or new in renames.values():
            new += "_"
        renames[name] = new
    if renames:
        draft.keys["rename"] = renames
        draft.keys["columns"] = {renames.get(name, name): one for name, one in draft.keys["columns"].items()}
        draft.reasons["rename"].append(
            "A column is renamed if its name holds a backtick or starts with a star."
        )
        raw = _read(draft, files)
    return raw


def _read_doses(draft: Draft, raw: RawTable, files: list[Path], response: str) -> RawTable:
    """Look at the unreadable columns as labels, and read the table again with any doses among them."""
    names = [name for name in raw.faults if not draft.declared(name) and loosely(name) != loosely(response)]
    if not names:
        return raw
    as_labels = draft.keys["columns"] | {name: {"type": "category"} for name in names}
    labels = _read(Draft(draft.keys | {"columns": as_labels}), files).frame.filter(names)
    declare_doses(draft, labels)
    return _read(draft, files) if any(map(draft.declared, names)) else raw


def _find_column(draft: Draft, raw: RawTable, given: str, option: str) -> str:
    name = tidy(given)
    name = draft.keys.get("rename", {}).get(name, name)
    alike = [other for other in raw.names if loosely(other) == loosely(name)]
    name = alike[0] if len(alike) == 1 else name
    with located(option):
        require_columns([name], raw.names)
    if name in raw.faults:
        raise HeldoutError(f"{raw.faults[name]}\n{HOW_TO_SET}")
    return name


def _set_aside_unreadable(draft: Draft, raw: RawTable, files: list[Path]) -> RawTable:
    """A wide table's formula has a dot, which passes over text but not over a column that cannot be read."""
    if not raw.faults or raw.frame.shape[1] <= MOST_WRITTEN_OUT:
        return raw
    for name, fault in raw.faults.items():
        draft.keys["columns"][name] = {"type": "text"}
        draft.reasons["columns"].append(f'"{name}" is kept as text, since it cannot be read. {fault}')
    return _read(draft, files)


def _try_out(draft: Draft, raw: RawTable, file: Path) -> Rows:
    """Refuse what the run would refuse, and return the run's account of the rows."""
    spec = Dataset.model_validate(YAML(typ="safe", pure=True).load(draft.as_yaml()))
    check_dataset(spec, file.as_posix())
    table, record, *_ = clean(raw, spec, str(spec.source.path or "the data"))
    training = table.take(~table.is_test)
    family = family_for(spec, spec.first_model, training)
    observe(Response.of(spec, spec.first_model), family, table)
    for model in spec.models.values():
        width = learn(spec, model, record.columns, training).width
        if width > len(training) and not model.penalty:
            raise HeldoutError(
                f"{len(training):,} rows are too few for {width:,} coefficients. A ridge penalty "
                f"needs {FEWEST_ROWS_FOR_RIDGE} rows and a family that takes one. Use fewer columns."
            )
    return record.rows


def _explain_dropped(draft: Draft, rows: Rows) -> None:
    if lines := [line for line in rows.dropped if line.count]:
        reasons = listed((f"{line.reason} ({line.count:,})" for line in lines), MOST_NAMED)
        lost = sum(line.count for line in lines)
        draft.reasons["columns"].append(f"{lost:,} of {rows.raw:,} rows are dropped: {reasons}.")


def _announce(draft: Draft, raw: RawTable, file: Path) -> None:
    notes = [
        f'"{column}": {note}' if column and f'"{column}"' not in note else note for column, note in raw.notes
    ]
    if len(notes) > MOST_NOTES:
        notes[MOST_NOTES:] = [f"The audit will list {len(notes) - MOST_NOTES:,} more notes on reading."]
    detected = "; ".join(f"{key}: {value}" for key, value in raw.detected.items())
    print(printable(f"Read {len(raw.frame):,} rows and {len(raw.names):,} columns ({detected})."))
    bullets = textwrap.TextWrapper(WIDTH, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False)
    for sentence in [*map(printable, notes), *draft.sentences, *([HOW_TO_SET] if raw.faults else [])]:
        print(bullets.fill(sentence))
    print(f"Wrote {file}:")
    for name, model in draft.keys["models"].items():
        print(f"  {name}: {textwrap.shorten(printable(model['formula']), 2 * WIDTH)}")
    if not Path("Snakefile").exists():
        print("This folder has no Snakefile yet: heldout init .")
    print(
        f"Edit it if you like, then run: snakemake --cores 2\n"
        f"The report will be results/{file.stem}/report.html"
    )


def add(
    origin: str,
    response: str,
    name: str | None,
    family: str | None,
    saved_as: dict[str, Any],
    columns: list[str],
    effect: str | None = None,
) -> None:
    if family and family not in FAMILY_KEYS:
        raise HeldoutError(f'--family: there is no "{family}". {suggest(family, FAMILY_KEYS)}')
    is_url = bool(re.match(r"https?://", origin))
    draft = Draft(
        {"source": {"url" if is_url else "path": origin, **saved_as}, "columns": _declarations(columns)}
    )
    source = _specification(draft.keys).source
    file, draft.keys["title"] = _target(source, name)
    settings = load_settings({})
    refuse_clashes({file.stem: _specification(draft.keys)})
    found = source_files(file.stem, source, settings.mirror, settings.offline)
    if is_url:
        draft.keys["source"]["sha256"] = found[0].sha256
        draft.reasons["source"].append(
            "The checksum is that of this download. A file that differs is refused."
        )
    files = [one.path for one in found]
    raw = _read_doses(draft, _read_usable(draft, files), files, response)
    response = _find_column(draft, raw, response, "--response")
    effect = None if effect is None else _find_column(draft, raw, effect, "--effect")
    raw = _set_aside_unreadable(draft, raw, files)
    if declare_periods(draft, raw.frame, {response, effect}):
        raw = _read(draft, files)
    declare_orders(draft, raw.frame, response)
    shaped = shape(raw, _specification(draft.keys), (), check_labels=True).frame
    if raw.parts:
        shaped = shaped.drop(columns=SOURCE_FILE)
    draft_models(draft, raw, shaped, response, family, effect)
    _explain_dropped(draft, _try_out(draft, raw, file))
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("x", encoding="utf-8", newline="\n") as opened:
        opened.write(draft.as_yaml())
    _announce(draft, raw, file)
