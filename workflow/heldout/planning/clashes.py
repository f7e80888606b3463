"""Refusing, before any job runs, to write over a file that is the user's."""

from collections.abc import Mapping
from pathlib import Path

from heldout import paths
from heldout.config.dataset import Dataset
from heldout.errors import HeldoutError
from heldout.planning.job import receipt_of
from heldout.sources.locate import local_paths
from heldout.store.journal import MODEL_FILES, Writer, writer_of

Specs = Mapping[str, Dataset]


def own_tables(spec: Dataset) -> list[Path]:
    """The source and the tables to predict, where the dataset file gives their paths."""
    source = local_paths(spec.source) if spec.source.path else []
    return [*source, *(Path(table.path) for table in spec.predict.values() if table.path)]


def in_working_directory(path: Path) -> Path:
    """As the rules would name it, through any links."""
    real = path.resolve()
    for folder in (paths.CLEAN, paths.RESULTS, Path()):
        if real.is_relative_to(folder.resolve()):
            return folder / real.relative_to(folder.resolve())
    return path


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
    if path.parent.name in ("figures", "tables") and path.suffix not in (".png", ".svg", ".tex", ".md"):
        return None
    return Writer(name, writer.stage, writer.model)


def _is_ours(path: Path, writer: Writer) -> bool:
    manifest = receipt_of(Writer(writer.dataset, "report"))
    return bool(receipt_of(writer)) or path in writer.files() or bool(manifest and path in manifest.files)


def _refuse_input(name: str, table: Path, specs: Specs) -> None:
    path = in_working_directory(table)
    writer = _future_writer(path, specs)
    # What another dataset wrote may be read.
    if writer and (writer.dataset == name or (path.exists() and not _is_ours(path, writer))):
        raise HeldoutError(
            f'dataset "{name}" reads {table}, which is where dataset "{writer.dataset}" writes. The file was '
            f"left as it is. Move it out of {paths.CLEAN}/ and {paths.RESULTS}/, for instance to data/."
        )


def _refuse_strangers(name: str, spec: Dataset) -> None:
    outputs = [paths.model_folder(name, model) / file for model in spec.all_models for file in MODEL_FILES]
    if not receipt_of(Writer(name, "assess")):
        outputs += [paths.clean_table(name), paths.clean_record(name)]
    judged = set()
    for path in filter(Path.exists, outputs):
        if (writer := writer_of(path)) and writer not in judged and not _is_ours(path, writer):
            raise HeldoutError(
                f'{path} is where dataset "{name}" writes, but heldout has no record of having written it. '
                "The file was left as it is. Move it or delete it."
            )
        judged.add(writer)


def refuse_clashes(specs: Specs) -> None:
    for name, spec in specs.items():
        for table in own_tables(spec):
            _refuse_input(name, table, specs)
    for name, spec in specs.items():
        _refuse_strangers(name, spec)
