"""What a result was made from."""

import subprocess
from pathlib import Path

from heldout import __version__, paths
from heldout.config.load import DatasetFile
from heldout.inference.predictions import RESIDUAL_SEED
from heldout.sources.origins import public
from heldout.store.audit import GitState, HashedFile, Provenance, Replaced, Software, WantedFile
from heldout.store.clean import CleanRecord
from heldout.store.files import sha256_of
from heldout.store.memory import held_files


def git_state(folder: Path) -> GitState | None:
    def git(*arguments: str) -> str:
        command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-C", str(folder), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=30).stdout.strip()

    if held_files() is not None:
        return None
    try:
        return GitState(commit=git("rev-parse", "HEAD"), modified=bool(git("status", "--porcelain", "-uno")))
    except (OSError, subprocess.SubprocessError):
        return None


def _seeds(dataset: DatasetFile) -> dict[str, int]:
    spec = dataset.spec
    seeded = {
        "split": spec.split if spec.split.by in ("random", "group") else None,
        "bootstrap": spec.split,
        "source": spec.source.stand_in or spec.source.simulate,
        "cross_validation": spec.cross_validation,
        **{
            f"{model.penalty_key} of {name}": model.penalty
            for name, model in spec.all_models.items()
            if model.penalty and model.penalty.strength == "cv"
        },
    }
    return {name: section.seed for name, section in seeded.items() if section} | {
        "quantile_residuals": RESIDUAL_SEED
    }


def replaced(dataset: DatasetFile) -> Replaced:
    return Replaced(
        dataset=dataset.name,
        folder=(paths.RAW / dataset.source_name).as_posix(),
        files=[
            WantedFile(name=file.name, urls=[public(url) for url in file.urls])
            for file in dataset.spec.source.remote_files
        ],
    )


def provenance(dataset: DatasetFile, record: CleanRecord, software: Software) -> Provenance:
    own_record = paths.clean_record(dataset.name)
    return Provenance(
        heldout=__version__,
        sources=record.sources,
        dataset_files=dataset.file_hashes,
        clean_table=HashedFile(path=paths.clean_table(dataset.name).as_posix(), sha256=record.sha256),
        clean_files={own_record.as_posix(): sha256_of(own_record), **record.beside},
        code=software.code,
        libraries=software.libraries,
        seeds=_seeds(dataset),
        git={
            "working_directory": git_state(Path()),
            "heldout": git_state(paths.BUNDLE) if (paths.BUNDLE / ".git").exists() else None,
        },
        reading=record.reading,
    )
