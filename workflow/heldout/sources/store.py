"""The files under data/raw: found, copied from a mirror or downloaded, and checked every time.

The Snakefile imports this module, so at import time it needs no numerical library.
"""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from heldout.config.source import RemoteFile
from heldout.errors import HeldoutError, UnreachableError
from heldout.paths import RAW
from heldout.sources.archives import is_cut_short, zip_names
from heldout.sources.checks import Checked, check, is_web_page
from heldout.sources.lock import writing_in
from heldout.sources.origins import BY_HAND, MIRROR, public, record_origin, recorded_origin, sidecar
from heldout.store.clean import Pin, SourceRecord
from heldout.store.files import atomic


@dataclass(frozen=True)
class SourceFile:
    name: str
    path: Path
    sha256: str
    origin: str
    """A URL or one of the phrases in `origins`. Never an absolute path: it is printed in reports."""
    pin: Pin | None = None
    """The checksum that it matched."""
    url: str | None = None
    """The address that it stands for, also when it came from a mirror or by hand."""

    @property
    def record(self) -> SourceRecord:
        return SourceRecord(
            name=self.name,
            origin=self.origin,
            url=self.url,
            sha256=self.sha256,
            verified=self.pin is not None,
            pin=self.pin,
        )


def _source_file(file: RemoteFile, path: Path, checked: Checked, origin: str) -> SourceFile:
    url = public(file.urls[0]) if origin in (BY_HAND, MIRROR) else origin
    return SourceFile(file.name, path, checked.sha256, origin, checked.pin, url)


def at_hand(source_name: str, file: RemoteFile, mirror: Path | None) -> Path | None:
    """Where the file can be had without the network. Its content is not looked at."""
    places = [root / source_name / file.name for root in (RAW, mirror) if root is not None]
    return next((place for place in places if place.is_file()), None)


def fetch(
    source_name: str, files: Sequence[RemoteFile], mirror: Path | None, offline: bool
) -> list[SourceFile]:
    """Bring every file into data/raw/<source_name>/, checked. A file that is there is never replaced."""
    folder = RAW / source_name
    found: dict[str, SourceFile] = {}
    with writing_in(folder):
        # What is at hand comes first, so that an unreachable file cannot hide a wrong one.
        for file in files:
            place = at_hand(source_name, file, mirror)
            if place == folder / file.name:
                found[file.name] = _kept(file, folder / file.name)
            elif place:
                found[file.name] = _copied(file, place, folder / file.name)
        for file in files:
            if file.name not in found:
                try:
                    found[file.name] = _downloaded(file, folder / file.name, offline)
                except UnreachableError as error:
                    missing = [other for other in files if other.name not in found]
                    raise UnreachableError(_how_to_supply(source_name, missing, mirror, str(error))) from None
    return [found[file.name] for file in files]


def _kept(file: RemoteFile, path: Path) -> SourceFile:
    checked = _checked(file, path, path, "Delete it to fetch it again, or put the right file there.")
    origin = recorded_origin(path, checked.sha256)
    if not checked.pin and origin not in (BY_HAND, MIRROR, *map(public, file.urls)):
        raise HeldoutError(
            f"{path} came from {origin}, which the dataset no longer lists, and no checksum says that it is "
            f"the same file. Delete it to fetch the new one, or delete {sidecar(path)} to keep it."
        )
    return _source_file(file, path, checked, origin)


def _copied(file: RemoteFile, original: Path, path: Path) -> SourceFile:
    with atomic(path) as partial:
        shutil.copyfile(original, partial)
        checked = _checked(
            file, partial, original, "It was not used. Replace it, or take it out of the mirror."
        )
        # Before the move, so that a kill between the two cannot leave a file with no record.
        record_origin(path, checked.sha256, MIRROR)
    return _source_file(file, path, checked, MIRROR)


def _downloaded(file: RemoteFile, path: Path, offline: bool) -> SourceFile:
    if offline:
        raise UnreachableError(
            "\n".join(f"  {public(url)}: not tried, as the run is offline" for url in file.urls)
        )
    from heldout.sources.download import download

    with atomic(path) as partial:
        checked, url = download(file, partial)
        record_origin(path, checked.sha256, url)
    return _source_file(file, path, checked, url)


def _checked(file: RemoteFile, path: Path, shown_as: Path, remedy: str) -> Checked:
    """The checksums of a file at hand, if it passes."""
    checked = check(path, file)
    if checked.pin:
        return checked
    failed = list(checked.mismatches)
    if file.member in zip_names(path):
        failed.append(f'  It is the whole zip archive, and only its member "{file.member}" belongs there.')
    elif is_web_page(path):
        failed.append("  It is a web page, such as a login page.")
    elif path.stat().st_size == 0 or is_cut_short(path):
        failed.append("  It is empty or cut short.")
    if failed:
        raise HeldoutError(
            "\n".join([f"{shown_as} is not the file that the dataset asks for:", *failed, remedy])
        )
    return checked


def _how_to_supply(source_name: str, missing: Sequence[RemoteFile], mirror: Path | None, tried: str) -> str:
    file, *others = missing
    what = f'the file (from a zip, its member "{file.member}")' if file.member else "the file"
    lines = [
        f'{file.name} of source "{source_name}" could not be fetched:',
        tried,
        f"Put {what} at {RAW / source_name / file.name}, or in a mirror as {source_name}/{file.name} "
        + ("(the mirror that was given lacks it)." if mirror else "(--config mirror=DIR)."),
    ]
    if others:
        lines.append(f"Also needed there: {', '.join(other.name for other in others)}.")
    return "\n".join(lines)
