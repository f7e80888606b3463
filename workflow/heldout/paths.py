"""Where things are: beside the package, and under the working directory."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# The root of the clone, or its copy inside an installed package.
BUNDLE = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parent.parent
SAMPLES = BUNDLE / "data" / "samples"

DATASETS = Path("config/datasets")
RAW = Path("data/raw")
CLEAN = Path("data/clean")
RESULTS = Path("results")
# Bookkeeping that is safe to delete.
STATE = Path(".heldout")


def clean_table(dataset: str) -> Path:
    return CLEAN / f"{dataset}.parquet"


def clean_record(dataset: str) -> Path:
    return CLEAN / f"{dataset}.json"


def clean_words(dataset: str) -> Path:
    return CLEAN / f"{dataset}.words.npz"


def model_folder(dataset: str, model: str) -> Path:
    return RESULTS / dataset / "models" / model


def clean_new_table(dataset: str, name: str) -> Path:
    return CLEAN / f"{dataset}.new" / f"{name}.parquet"


def row_fates(dataset: str) -> Path:
    return RESULTS / dataset / "rows.csv"
