"""The prepare stage: read a dataset's source and write its clean table."""

import shutil
from dataclasses import asdict
from functools import partial

from heldout import paths
from heldout.config.load import DatasetFile
from heldout.config.settings import Settings
from heldout.config.usage import text_columns
from heldout.errors import located
from heldout.files import sha256_of, write_json
from heldout.prepare.clean import clean
from heldout.prepare.new_tables import latest_rows, read_new_table
from heldout.prepare.shaping import read_renamed, source_hints
from heldout.prepare.table import write_table
from heldout.readers import read_source
from heldout.readers.raw import RawTable
from heldout.sources.locate import source_files
from heldout.sources.store import SourceFile


def _read(dataset: DatasetFile, settings: Settings) -> tuple[RawTable, list[SourceFile]]:
    spec = dataset.spec
    if spec.source.simulate:
        from heldout.prepare.simulation import simulated_table

        return read_renamed(lambda _: simulated_table(spec.source), spec, {}), []
    files = source_files(dataset.source_name, spec.source, settings.mirror, settings.offline)
    read = partial(read_source, [file.path for file in files], spec.source)
    return read_renamed(read, spec, source_hints(spec)), files


def prepare(dataset: DatasetFile, settings: Settings, digest: str) -> None:
    spec = dataset.spec
    raw, files = _read(dataset, settings)
    origin = spec.source.path or (files[0].name if len(files) == 1 else "the data")
    table, record, everything = clean(raw, spec, origin)

    shutil.rmtree(paths.clean_new_table(dataset.name, "any").parent, ignore_errors=True)
    for name, new in spec.predict.items():
        with located(f'predict "{name}"'):
            if new.latest:
                rows = latest_rows(new.latest, everything, spec, record["columns"])
            else:
                rows = read_new_table(new, spec, record["columns"], raw.frame)
        write_table(paths.clean_new_table(dataset.name, name), rows)
    del raw, everything

    counted = text_columns(spec)
    paths.clean_words(dataset.name).unlink(missing_ok=True)
    if counted:
        from heldout.prepare.words import count_words, save_words  # scipy is slow to import

        save_words(
            paths.clean_words(dataset.name), {name: count_words(table.frame[name]) for name in counted}
        )
    write_table(
        paths.clean_table(dataset.name), table, spec.split.column if spec.split.by == "column" else None
    )
    sources = [
        {
            "name": file.name,
            "origin": file.origin,
            "url": file.url,
            "sha256": file.sha256,
            "verified": file.pin is not None,
            "pin": file.pin and asdict(file.pin),
        }
        for file in files
    ]
    written = {"digest": digest, "sources": sources, "sha256": sha256_of(paths.clean_table(dataset.name))}
    beside = [paths.clean_new_table(dataset.name, name) for name in spec.predict]
    beside += [paths.clean_words(dataset.name)] * bool(counted)
    record["beside"] = {path.as_posix(): sha256_of(path) for path in beside}
    write_json(paths.clean_record(dataset.name), {"format": 1, **written, "counted_words": counted, **record})
