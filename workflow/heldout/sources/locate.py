"""From any source but a simulation to the files that its reader takes."""

from dataclasses import replace
from pathlib import Path

from heldout.config.source import Source, StandIn
from heldout.errors import HeldoutError, suggest
from heldout.paths import RAW, SAMPLES
from heldout.sources import origins
from heldout.sources.checks import mismatch
from heldout.sources.lock import writing_in
from heldout.sources.patterns import is_pattern, is_pattern_or_list, stacked_paths
from heldout.sources.store import SourceFile, fetch
from heldout.store.clean import Pin
from heldout.store.files import sha256_of
from heldout.store.hashes import FileHashes


def local_paths(source: Source) -> list[Path]:
    """The files of a `path` or `sample` source, whether or not they exist. Other sources have none."""
    if source.path:
        return stacked_paths(source)
    if not source.sample:
        return []
    sample = SAMPLES / source.sample
    return _visible(sample) if sample.is_dir() else [sample]


def source_files(source_name: str, source: Source, mirror: Path | None, offline: bool) -> list[SourceFile]:
    if source.path:
        if not is_pattern_or_list(source):
            return [_local_file(local_paths(source)[0], source.sha256, FileHashes())]
        if source.sha256:
            raise HeldoutError(f"sha256 is the checksum of one file, and {source.path} is a pattern.")
        return files_by_path(local_paths(source))
    if source.sample:
        if not (SAMPLES / source.sample).exists():
            names = [path.name for path in _visible(SAMPLES) if path.suffix != ".md"]
            raise HeldoutError(
                f'there is no bundled sample "{source.sample}". {suggest(source.sample, names)}'
            )
        return _unpinned(local_paths(source), origins.SAMPLE)
    if source.stand_in:
        with writing_in(RAW / source_name):
            return _unpinned(_stand_in(RAW / source_name, source.reader, source.stand_in), origins.SIMULATED)
    return fetch(source_name, source.remote_files, mirror, offline)


def files_by_path(paths: list[Path]) -> list[SourceFile]:
    hashes = FileHashes()
    return [replace(_local_file(path, None, hashes), name=recorded_name(path)) for path in paths]


def recorded_name(path: Path) -> str:
    """Files in different folders may share a name. Reports are passed around, so no whole path is given."""
    return (Path(*path.parts[-2:]) if path.is_absolute() else path).as_posix()


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


def _unpinned(paths: list[Path], origin: str) -> list[SourceFile]:
    return [SourceFile(path.name, path, sha256_of(path), origin) for path in paths]


def _local_file(path: Path, pinned: str | None, hashes: FileHashes) -> SourceFile:
    try:
        if path.is_dir():
            raise HeldoutError(
                f"{path} is a folder. Give the path of one file in it, or a pattern such as {path}/*.csv."
            )
        if not path.is_file():
            beside = [other.name for other in _visible(path.parent)] if path.parent.is_dir() else []
            raise HeldoutError(
                f"there is no file {'that matches ' if is_pattern(str(path)) else ''}{path} (a relative path "
                f"counts from the working directory). "
                f"{suggest(path.name, beside) if beside else ''}".rstrip()
            )
        sha256 = hashes.of_file(path)
    except OSError as error:
        raise HeldoutError(f"{path} cannot be read: {error.strerror}.") from None
    if pinned and sha256 != pinned:
        raise HeldoutError(
            f"{path} is not the file that the dataset asks for:\n{mismatch('sha256', pinned, sha256)}\n"
            "Restore the file or, if the change is meant, update sha256 in the dataset file."
        )
    return SourceFile(
        path.name, path, sha256, origins.LOCAL, Pin(key="sha256", value=pinned) if pinned else None
    )


def _stand_in(folder: Path, reader: str, settings: StandIn) -> list[Path]:
    if reader == "enron":
        from heldout.sources.simulated_enron import write_messages

        return write_messages(folder, settings.seed, settings.size)
    from heldout.sources.simulated_weather import write_weather

    return write_weather(folder, settings.seed, settings.size)
