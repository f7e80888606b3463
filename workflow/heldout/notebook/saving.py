"""Turning a fit into a dataset of a working directory."""

import os
import re
from pathlib import Path

from heldout import paths
from heldout.commands.init import write_absent
from heldout.config.base import NAME_PATTERN
from heldout.config.load import Catalogue
from heldout.display.changes import as_yaml
from heldout.errors import HeldoutError
from heldout.notebook.study import Study


def save(study: Study, folder: Path, name: str) -> None:
    if study.frame is None:
        raise HeldoutError(f"this fit is saved already. To vary it, copy or extend {study.dataset.file}.")
    if not re.fullmatch(NAME_PATTERN, name):
        raise HeldoutError(f'"{name}": a dataset\'s name may hold only letters, digits and _ . + -.')
    data = Path("data") / f"{name}.parquet"
    namesakes = [
        path
        for other, path in Catalogue(folder / paths.DATASETS).paths.items()
        if other.casefold() == name.casefold()
    ]
    for path in (*namesakes, folder / data, folder / paths.RESULTS / name):
        if os.path.lexists(path):
            raise HeldoutError(f"{path} is there already, and was left as it is. Save under another name.")
    content = study.dataset.content
    content = content | {"source": content["source"] | {"path": data.as_posix()}}
    try:
        write_absent(folder, examples=False)
        (folder / data).parent.mkdir(exist_ok=True)
        with (folder / data).open("xb") as file:
            file.write(study.frame.parquet)
        with (folder / paths.DATASETS / f"{name}.yaml").open("xb") as file:
            file.write(as_yaml(content).encode())
    except OSError as error:
        raise HeldoutError(f"{error.filename or folder} cannot be written: {error.strerror}.") from None
