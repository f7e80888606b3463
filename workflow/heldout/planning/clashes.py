"""Refusing, before any job runs, to write over a file that is the user's."""

from collections.abc import Mapping
from pathlib import Path

from heldout import paths
from heldout.config.dataset import Dataset
from heldout.errors import HeldoutError
from heldout.planning.ownership import is_our_page, occupied_outputs, written_by_us
from heldout.sources.locate import local_paths
from heldout.sources.patterns import new_table_paths, side_paths
from heldout.store.journal import Writer, writer_of
from heldout.store.outputs import FIGURE_SUFFIXES, TABLE_SUFFIXES

Specs = Mapping[str, Dataset]


def own_tables(spec: Dataset) -> list[Path]:
    """The source and the tables to join or predict, where the dataset file gives their paths."""
    source = local_paths(spec.source) if spec.source.path else []
    return [*source, *side_paths(spec), *new_table_paths(spec)]


def in_working_directory(path: Path) -> Path:
    """Through any links."""
    real = path.resolve()
    for folder in (paths.CLEAN, paths.RESULTS, Path()):
        if real.is_relative_to(folder.resolve()):
            return folder / real.relative_to(folder.resolve())
    return path


def as_rules_name_it(path: Path) -> Path:
    """Another dataset's result goes by its name in the rules, and any other file as it was written."""
    inside = in_working_directory(path)
    return inside if writer_of(inside) or path.is_absolute() else path


def _future_writer(path: Path, specs: Specs) -> Writer | None:
    writer = writer_of(path)
    if writer is None:
        return None
    # Some file systems ignore case.
    name = next((one for one in specs if one.casefold() == writer.dataset.casefold()), None)
    if name is None or (writer.model and writer.model not in specs[name].all_models):
        return None
    if path.parent.name == "predictions" and path.name not in (f"{one}.csv" for one in specs[name].predict):
        return None
    if path.parent.name in ("figures", "tables") and path.suffix not in FIGURE_SUFFIXES + TABLE_SUFFIXES:
        return None
    return Writer(name, writer.stage, writer.model)


def _is_a_strangers(path: Path, name: str, specs: Specs) -> bool:
    return path.exists() and path not in written_by_us(name, specs[name])


def _refuse_input(name: str, table: Path, specs: Specs) -> None:
    path = in_working_directory(table)
    writer = _future_writer(path, specs)
    # What another dataset wrote may be read.
    if writer and (writer.dataset == name or _is_a_strangers(path, writer.dataset, specs)):
        raise HeldoutError(
            f'dataset "{name}" reads {table}, which is where dataset "{writer.dataset}" writes. The file was '
            f"left as it is. Move it out of {paths.CLEAN}/ and {paths.RESULTS}/, for instance to data/."
        )


def _refuse_strangers(name: str, spec: Dataset) -> None:
    ours = written_by_us(name, spec)
    if strangers := [path.as_posix() for path in occupied_outputs(name, spec) if path not in ours]:
        raise HeldoutError(
            f'dataset "{name}" writes to {", ".join(strangers)}, where there is a file that heldout has no '
            "record of having written. Nothing was changed. Move it or delete it."
        )


def refuse_strangers_page(path: Path) -> None:
    if path.exists() and not is_our_page(path):
        raise HeldoutError(
            f"the run writes to {path}, where there is a page that is not heldout's. Nothing was changed. "
            "Move it or delete it."
        )


def refuse_clashes(specs: Specs) -> None:
    for name, spec in specs.items():
        for table in own_tables(spec):
            _refuse_input(name, table, specs)
    for name, spec in specs.items():
        _refuse_strangers(name, spec)
