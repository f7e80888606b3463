"""Threads, memory and run time for a job, from the size of its dataset's source."""

import math
from pathlib import Path

from heldout.config.combinations import FAMILY_KEYS
from heldout.config.dataset import Dataset

COMPRESSED = (".gz", ".bz2", ".xz", ".zip", ".xlsx", ".parquet", ".rdata")
EXPANSION = 5
# Megabytes of memory: to start, and for each megabyte of uncompressed source.
MEMORY = {"prepare": (800, 8), "fit": (1500, 6), "assess": (800, 8), "truth": (1000, 0), "report": (1000, 3)}
BASE_MINUTES, MEGABYTES_A_MINUTE = 10, 20
PARALLEL_ABOVE_MEGABYTES = 20
MOST_THREADS = 8
# A job of several threads waits until their cores are all free, so it starts after all other jobs.
WORTH_WAITING_ABOVE_MEGABYTES = 200


def megabytes(files: list[Path | None]) -> float:
    found = [path for path in files if path and path.is_file()]
    return (
        sum(path.stat().st_size * (EXPANSION if path.suffix.lower() in COMPRESSED else 1) for path in found)
        / 1e6
    )


def memory_mb(stage: str, size: float) -> int:
    base, factor = MEMORY[stage]
    return math.ceil(base + factor * size)


def minutes(size: float, fits: int = 1) -> int:
    return math.ceil(BASE_MINUTES + fits * size / MEGABYTES_A_MINUTE)


def fits_in(spec: Dataset, group: str) -> int:
    folds = spec.cross_validation.folds if spec.cross_validation else 0
    inner = max(
        one.penalty.folds if one.penalty and one.penalty.strength == "cv" else 0
        for one in spec.fit_groups[group].values()
    )
    return len(spec.fit_groups[group]) * (1 + folds + spec.final_fit) * (1 + inner)


def fit_threads(spec: Dataset, group: str, size: float) -> int:
    """Only work in blocks uses more than one. Snakemake lowers this to --cores."""
    model = next(iter(spec.fit_groups[group].values()))
    if not model.formula:
        return 1
    # These gain little from a second core, which another model would use fully.
    is_wide = any(node.calls("words", "tfidf", "pca") for node in model.parsed.right.walk())
    if is_wide and len(spec.own_models) > 1:
        return 1
    if size > PARALLEL_ABOVE_MEGABYTES:
        return MOST_THREADS
    # Each class of a response has its own coefficients, so even a small table can take long.
    has_classes = FAMILY_KEYS[model.family].response == "classes"
    return 2 if has_classes and model.parsed.terms(["any"]) else 1


def threads_among(datasets: int, wanted: int, size: float) -> int:
    """Beside other datasets, which keep the cores busy, only a long fit asks for more than one."""
    return wanted if datasets <= 1 or size > WORTH_WAITING_ABOVE_MEGABYTES else 1
