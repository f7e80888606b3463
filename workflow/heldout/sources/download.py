"""Trying a file's URLs in turn until one gives the right bytes."""

import sys
from pathlib import Path

from heldout.config.source import RemoteFile
from heldout.errors import HeldoutError, UnreachableError
from heldout.sources.archives import ZIP_MAGIC, extract_member, starts_with
from heldout.sources.checks import Checked, check, is_web_page, notice_in
from heldout.sources.origins import public
from heldout.sources.transfer import TransferError, transfer
from heldout.store.journal import PARTIAL_SUFFIX


def download(file: RemoteFile, partial: Path) -> tuple[Checked, str]:
    """Leave the checked file at `partial`, and return its checksums and the URL that gave it.

    An UnreachableError holds a line for each URL. Wrong bytes from any URL make it a plain
    HeldoutError instead, unless a later URL gives the right ones.
    """
    failures = []
    wrong = False
    for url in file.urls:
        try:
            checked = _from_url(url, file, partial)
        except (TransferError, HeldoutError) as error:
            failures.append(f"  {public(url)}: {error}")
            wrong = wrong or isinstance(error, HeldoutError)
            continue
        if wrong:
            print(f"{file.name} came from {public(url)}, after:", *failures, sep="\n", file=sys.stderr)
        return checked, public(url)
    tried = "\n".join(failures)
    if wrong:
        raise HeldoutError(
            f"{file.name} was downloaded, but is not the file that the dataset asks for:\n{tried}\n"
            "The download was discarded. Either the publisher changed the file or the dataset file is "
            "wrong: find out which before you change a checksum."
        )
    raise UnreachableError(tried)


def _from_url(url: str, file: RemoteFile, partial: Path) -> Checked:
    content_type = transfer(url, partial, file.name)
    checked = check(partial, file)
    if checked.pin:
        return checked
    if is_web_page(partial, content_type):
        raise TransferError("it sent a web page, such as a login page or a notice, in place of the file")
    if notice := notice_in(partial):
        raise TransferError(f'it sent a notice in place of the file: "{notice}"')
    if file.member and starts_with(partial, ZIP_MAGIC):
        archive = partial.replace(partial.with_suffix(f".zip{PARTIAL_SUFFIX}"))
        try:
            extract_member(archive, file.member, partial)
        finally:
            archive.unlink()
        checked = check(partial, file)
    if checked.mismatches:
        raise HeldoutError("\n  ".join(["wrong checksum", *checked.mismatches]))
    return checked
