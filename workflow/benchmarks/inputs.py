"""The benchmarks' working directories. The long tables are resampled, and are not real data."""

import shutil
import subprocess
from collections.abc import Callable
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from contenders import CATEGORIES, NUMBERS, PANEL_FORMULA, SOFTMAX_STRENGTH, SPAM_STRENGTH
from ruamel.yaml import YAML

ROOT = Path(__file__).resolve().parents[2]
BIKE_NAMES = {"mnth": "month", "hr": "hour", "weathersit": "weather", "hum": "humidity", "cnt": "count"}
JITTER = 0.01
SMALL_FORMULAS = ("cnt ~ temp + hum + C(season)", "cnt ~ temp * hum + C(season)")


def write_dataset(folder: Path, name: str, **keys: Any) -> None:
    (folder / "config" / "datasets").mkdir(parents=True, exist_ok=True)
    YAML().dump(keys, folder / "config" / "datasets" / f"{name}.yaml")


def censored_times(folder: Path, rows: int) -> None:
    """Simulated times in whole days, so with many ties, of which about a third are censored."""
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.normal(size=(rows, 20)).round(3)).add_prefix("x")
    until = generator.exponential(1000 * np.exp(-0.2 * table.sum(axis=1)))
    censoring = generator.uniform(0, 3650, rows)
    table = table.assign(time=np.ceil(np.minimum(until, censoring)), event=(until < censoring).astype(int))
    _write_one_model(folder, table, formula="Surv(time, event) ~ .", family="cox")


def _write_one_model(folder: Path, table: pd.DataFrame, **model: Any) -> None:
    write_dataset(folder, "rows", source={"path": "rows.csv"}, split={"by": "none"}, models={"m": model})
    pyarrow.csv.write_csv(pa.Table.from_pandas(table), folder / "rows.csv")


def spreading_errors(folder: Path) -> None:
    """Writes 100,000 simulated rows, whose errors have long tails and a spread that changes."""
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.normal(size=(100_000, 10)).round(4)).add_prefix("x")
    y = table.sum(axis=1) + np.exp(0.3 * table.x0) * generator.standard_t(3, len(table))
    _write_one_model(folder, table.assign(y=y.round(4)), formula="y ~ .", family="laplace", quantile=0.9)


def verbal_aggression(folder: Path) -> str:
    """Writes real answers of 316 people to 24 items, which come with lme4, and returns their formula."""
    script = "write.csv(transform(lme4::VerbAgg, r2 = as.numeric(r2 == 'Y')), row.names = FALSE)"
    table = pd.read_csv(BytesIO(subprocess.check_output(["Rscript", "-e", script])))
    formula = "r2 ~ Anger + Gender + btype + (1 | id) + (1 | item)"
    _write_one_model(folder, table, formula=formula, family="binomial")
    return formula


def grouped_events(folder: Path) -> str:
    """Writes 100,000 simulated rows in 5,000 groups, and returns their formula."""
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.normal(size=(100_000, 3)).round(3)).add_prefix("x")
    groups = generator.integers(5000, size=len(table))
    latent = 0.3 * table.sum(axis=1) + generator.normal(size=5000)[groups]
    table = table.assign(g=groups, y=(generator.logistic(size=len(table)) < latent).astype(int))
    formula = "y ~ x0 + x1 + x2 + (1 | g)"
    _write_one_model(folder, table, formula=formula, family="binomial")
    return formula


def workers_and_firms(folder: Path) -> None:
    """Writes a million simulated rows of 100,000 workers in 1,000 firms."""
    generator = np.random.default_rng(0)
    rows = 1_000_000
    worker = generator.integers(100_000, size=rows)
    firm = generator.integers(1000, size=rows)
    effects = generator.normal(size=100_000)[worker] + generator.normal(size=1000)[firm]
    table = pd.DataFrame(generator.normal(size=(rows, 3)) + 0.3 * effects[:, None]).round(4).add_prefix("x")
    y = (table.sum(axis=1) + effects + generator.normal(size=rows)).round(4)
    errors = {"kind": "cluster", "column": "worker"}
    _write_one_model(
        folder, table.assign(worker=worker, firm=firm, y=y), formula=PANEL_FORMULA, errors=errors
    )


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
    pd.read_csv(mirror / "bikes" / "hour.csv").sample(200, random_state=0).to_csv(
        folder / "sampled.csv", index=False
    )
    models = {
        "simple": {"formula": "cnt ~ temp"},
        "full": {"formula": SMALL_FORMULAS[0], "family": "poisson"},
    }
    write_dataset(folder, "small", source={"path": "sampled.csv"}, models=models)


def _simulated_columns(rows: int, columns: int) -> pd.DataFrame:
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.normal(size=(rows, columns)).round(4)).add_prefix("x")
    return table.assign(y=(table.iloc[:, :3].sum(axis=1) + generator.normal(size=rows)).round(4))


def _simulated_levels(rows: int, levels: int) -> pd.DataFrame:
    generator, table = np.random.default_rng(1), _simulated_columns(rows, 3)
    level = generator.permutation(rows) % levels
    return table.assign(
        g=[f"level {one}" for one in level], y=table.y + generator.normal(size=levels)[level].round(4)
    )


def _simulated_classes(rows: int, classes: int) -> pd.DataFrame:
    table = _simulated_columns(rows, 3)
    return table.assign(y="class " + pd.qcut(table.y, classes, labels=False).astype(str))


# Each table, and the model that is fitted to it.
SHAPES: dict[str, tuple[Callable[[], pd.DataFrame], dict[str, str]]] = {
    "3,000 rows, 50 columns": (partial(_simulated_columns, 3000, 50), {}),
    "200 rows, 4,000 columns, ridge": (partial(_simulated_columns, 200, 4000), {"ridge": "cv"}),
    "3,000 rows, 1,500 columns": (partial(_simulated_columns, 3000, 1500), {}),
    "10,000 rows, 150 classes": (partial(_simulated_classes, 10_000, 150), {"family": "categorical"}),
    "30,000 rows, 3,000 levels": (partial(_simulated_levels, 30_000, 3000), {}),
}


def shaped_table(folder: Path, shape: str) -> None:
    make, keys = SHAPES[shape]
    folder.mkdir(parents=True)
    make().to_csv(folder / "simulated.csv", index=False)
    models = {"full": {"formula": "y ~ .", **keys}}
    write_dataset(folder, "shape", title="Simulated", source={"path": "simulated.csv"}, models=models)
