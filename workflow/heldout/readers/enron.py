"""The Enron-Spam archives: one file a message, in a folder named for its class."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from heldout.errors import HeldoutError, located
from heldout.readers.raw import RawTable
from heldout.sources.archives import tar_members
from heldout.sources.locate import recorded_name

# Hidden files are not messages: macOS adds a `._` twin of each file when it packs a folder.
MESSAGE = re.compile(r"([^/]+)/(ham|spam)/[^./][^/]*\.txt")


def read_enron(paths: Sequence[Path]) -> RawTable:
    """Rows are in order of member name, so a repacked archive gives the same table and the same split."""
    messages: dict[str, tuple[str, str, str, str]] = {}
    for path in paths:
        with located(str(path)):
            before = len(messages)
            archive = recorded_name(path)
            for name, body in tar_members(path):
                if match := MESSAGE.fullmatch(name):
                    if name in messages:
                        raise HeldoutError(f'the message "{name}" occurs twice. Is an archive listed twice?')
                    # A member's name need not be UTF-8, and rows.csv must be.
                    file = f"{archive}/{name}".encode(errors="backslashreplace").decode()
                    # Latin-1 maps bytes to characters one to one. Trying UTF-8 first would not.
                    messages[name] = (body.decode("latin-1"), match[2], match[1], file)
            if len(messages) == before:
                raise HeldoutError("it holds no messages named <corpus>/ham/*.txt or <corpus>/spam/*.txt.")
    # The names give the label away, so they stay out of the table.
    texts, labels, corpora, files = zip(*(messages[name] for name in sorted(messages)), strict=True)
    frame = pd.DataFrame(
        {
            "text": pd.array(texts, dtype="str"),
            "label": pd.Categorical(labels, categories=["ham", "spam"]),
            "corpus": pd.Categorical(corpora),
        }
    )
    return RawTable(frame, places=pd.DataFrame({"file": files, "line": 1}), detected={"encoding": "latin-1"})
