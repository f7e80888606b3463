"""What a result was made from."""

import subprocess
from pathlib import Path
from typing import Any

from heldout import __version__, paths
from heldout.config.load import DatasetFile
from heldout.files import sha256_of
from heldout.outputs.predictions import RESIDUAL_SEED


def git_state(folder: Path) -> dict[str, Any] | None:
    def git(*arguments: str) -> str:
        command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-C", str(folder), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=30).stdout.strip()

    try:
        return {"commit": git("rev-parse", "HEAD"), "modified": bool(git("status", "--porcelain", "-uno"))}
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
            f"ridge of {name}": one.ridge
            for name, one in spec.all_models.items()
            if one.ridge and one.ridge.strength == "cv"
        },
    }
    return {name: section.seed for name, section in seeded.items() if section} | {
        "quantile_residuals": RESIDUAL_SEED
    }


def provenance(dataset: DatasetFile, record: dict[str, Any], software: dict[str, Any]) -> dict[str, Any]:
    return {
        "heldout": __version__,
        "sources": record["sources"],
        "dataset_files": dataset.file_hashes,
        "clean_table": {"path": paths.clean_table(dataset.name).as_posix(), "sha256": record["sha256"]},
        "clean_files": {
            paths.clean_record(dataset.name).as_posix(): sha256_of(paths.clean_record(dataset.name)),
            **record["beside"],
        },
        **software,
        "seeds": _seeds(dataset),
        "git": {
            "working_directory": git_state(Path()),
            "heldout": git_state(paths.BUNDLE) if (paths.BUNDLE / ".git").exists() else None,
        },
        "reading": record["reading"],
    }
