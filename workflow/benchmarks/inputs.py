"""The benchmarks' working directories. The long tables are resampled, and are not real data."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from contenders import CATEGORIES, NUMBERS, SOFTMAX_STRENGTH, SPAM_STRENGTH
from ruamel.yaml import YAML

ROOT = Path(__file__).resolve().parents[2]
BIKE_NAMES = {"mnth": "month", "hr": "hour", "weathersit": "weather", "hum": "humidity", "cnt": "count"}
JITTER = 0.01


def write_dataset(folder: Path, name: str, **keys: Any) -> None:
    (folder / "config" / "datasets").mkdir(parents=True, exist_ok=True)
    YAML().dump(keys, folder / "config" / "datasets" / f"{name}.yaml")


def resampled_bikes(folder: Path, mirror: Path, rows: int) -> None:
    """Writes the table, a dataset `all_rows` that fits on all of it, and `split`, which holds a fifth out."""
    generator = np.random.default_rng(0)
    hours = pd.read_csv(mirror / "bikes" / "hour.csv").rename(columns=BIKE_NAMES)[
        [*CATEGORIES, *NUMBERS, "count"]
    ]
    table = hours.iloc[generator.integers(len(hours), size=rows)].reset_index(drop=True)
    for name in NUMBERS[1:]:
        table[name] = (table[name] + generator.normal(0, JITTER, rows)).round(5)
    folder.mkdir(parents=True, exist_ok=True)
    pyarrow.csv.write_csv(pa.Table.from_pandas(table), folder / "resampled.csv")
    keys = {
        "title": "Bike rentals, resampled with jitter",
        "source": {"path": "resampled.csv"},
        "columns": {name: {"type": "category"} for name in CATEGORIES},
        "models": {"m": {"formula": f"count ~ {' + '.join(CATEGORIES + NUMBERS)}", "family": "poisson"}},
    }
    write_dataset(folder, "split", **keys)
    write_dataset(folder, "all_rows", split={"by": "none"}, **keys)


def shipped_datasets(folder: Path) -> None:
    shutil.copytree(ROOT / "config" / "datasets", folder / "config" / "datasets")


def ridge_datasets(folder: Path) -> None:
    shipped_datasets(folder)
    for name, parent, formula, family, strength in (
        ("softmax", "mnist", "digit ~ starts_with('pixel', divide_by=255)", "categorical", SOFTMAX_STRENGTH),
        ("spam", "enron", "label ~ tfidf(text)", "binomial", SPAM_STRENGTH),
    ):
        model = {"formula": formula, "family": family, "ridge": {"strength": strength, "standardize": False}}
        write_dataset(folder, name, extends=parent, models={"m": model}, claims=[])


def small_table(folder: Path, mirror: Path) -> None:
    folder.mkdir(parents=True)
    pd.read_csv(mirror / "bikes" / "hour.csv").sample(500, random_state=0).to_csv(
        folder / "sampled.csv", index=False
    )
    models = {
        "simple": {"formula": "cnt ~ temp"},
        "full": {"formula": "cnt ~ temp + hum + C(season)", "family": "poisson"},
    }
    write_dataset(folder, "small", source={"path": "sampled.csv"}, models=models)
