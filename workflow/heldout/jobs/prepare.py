"""Read a dataset's source and write its clean table."""

import operator
from functools import partial

from heldout import paths
from heldout.blocks import map_blocks
from heldout.config.load import DatasetFile
from heldout.config.settings import Settings
from heldout.config.usage import text_columns
from heldout.errors import located
from heldout.language.english import listed
from heldout.prepare.clean import clean
from heldout.prepare.fates import fates, write_fates
from heldout.prepare.joins import join_tables
from heldout.prepare.new_tables import Known, latest_rows, read_new_table
from heldout.prepare.shaping import read_renamed, source_hints
from heldout.readers import read_source
from heldout.readers.raw import RawTable
from heldout.sources.locate import files_by_path, source_files
from heldout.sources.patterns import side_paths
from heldout.sources.store import SourceFile
from heldout.store.clean import CleanRecord
from heldout.store.hashes import FileHashes
from heldout.store.tables import write_table


def read(dataset: DatasetFile, settings: Settings) -> tuple[RawTable, list[SourceFile]]:
    spec = dataset.spec
    if spec.source.simulate:
        from heldout.prepare.simulation import simulated_table

        return read_renamed(lambda _: simulated_table(spec.source), spec, {}), []
    # Downloads are over before this job starts.
    files = source_files(dataset.source_name, spec.source, settings.mirror, offline=True)
    read_files = partial(read_source, [file.path for file in files], spec.source)
    return read_renamed(read_files, spec, source_hints(spec)), files


def prepare(dataset: DatasetFile, settings: Settings, digest: str) -> None:
    write_clean(dataset, *read(dataset, settings), digest)


def write_clean(dataset: DatasetFile, raw: RawTable, files: list[SourceFile], digest: str) -> None:
    spec = dataset.spec
    origin = listed(spec.source.written_paths) or (files[0].name if len(files) == 1 else "the data")
    files += files_by_path(side_paths(spec))
    lookups = join_tables(raw, spec, origin)
    table, record, everything, ledger = clean(raw, spec, origin)
    beside = [paths.row_fates(dataset.name)]
    writes = [partial(write_fates, beside[-1], fates(raw, ledger, table), spec.source.kind)]

    for name, new in spec.predict.items():
        with located(f'predict "{name}"'):
            if new.latest:
                rows = latest_rows(new.latest, everything, record.clock)
            else:
                rows = read_new_table(
                    new, spec, Known(raw.frame, record.columns, lookups, record.clock.column)
                )
        beside.append(paths.clean_new_table(dataset.name, name))
        write_table(beside[-1], rows)
    raw.frame = raw.frame.iloc[:0].copy()  # The caller still holds it, and the table may be large.
    del everything, lookups, ledger

    counted = text_columns(spec)
    if counted:
        from heldout.store.words import count_words, save_words  # scipy is slow to import

        beside.append(paths.clean_words(dataset.name))
        save_words(beside[-1], {name: count_words(table.frame[name]) for name in counted})
    split_column = spec.split.column if spec.split.by == "column" else None
    writes.append(partial(write_table, paths.clean_table(dataset.name), table, split_column))
    list(map_blocks(operator.call, writes))
    hashes = FileHashes()
    CleanRecord(
        **dict(record),
        digest=digest,
        sources=[file.record for file in files],
        counted_words=counted,
        beside={path.as_posix(): hashes.of_file(path) for path in beside},
        sha256=hashes.of_file(paths.clean_table(dataset.name)),
    ).write(paths.clean_record(dataset.name))
