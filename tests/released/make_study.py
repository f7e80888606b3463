"""Builds the study that a release is held to: make_study.py CLONE_OF_THE_RELEASE ARCHIVE.

Its tables are simulated. Run it once for each released format, and never again for an earlier one.
"""

import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

ROWS = 160
KEPT = ("Snakefile", "config/config.yaml", "config/datasets", "profiles", "data", "results", ".heldout")
DATASETS = {
    "visits": {
        "title": "Simulated visits",
        "source": {"path": "data/simulated.csv"},
        "columns": {"age": {"unit": "years", "fill": "median"}, "region": {"reference": "south"}},
        "exclude": [{"where": "years > 3.9", "reason": "followed for too long"}],
        "split": {"by": "time", "column": "day", "test_from": "2024-05-01"},
        "cross_validation": {"folds": 3},
        "final_fit": True,
        "predict": "data/new.csv",
        "models": {
            "plane": {"formula": "visits ~ age + dose", "errors": {"kind": "hac", "lags": 3}},
            "median": {"formula": "visits ~ dose", "family": "laplace"},
            "rate": {
                "formula": "visits ~ bs(age, df=4) + region * dose",
                "family": "poisson",
                "exposure": "years",
                "errors": {"kind": "cluster", "column": "clinic"},
            },
            "spread": {"formula": "visits ~ dose + I(2 * dose) + region", "family": "negative_binomial"},
            "shrunk": {"formula": "visits ~ poly(age, 2) + dose + region", "ridge": "cv"},
            "given": {"prediction": "guess"},
        },
        "claims": [
            {
                "what": "Rows",
                "of": {"rows": "raw"},
                "published": ROWS,
                "tolerance": 0,
                "citation": "this file",
            }
        ],
    },
    "regions": {
        "title": "Simulated regions",
        "source": {"path": "data/simulated.csv"},
        "costs": {"north": {"south": 3}},
        "models": {
            "softmax": {
                "formula": "region ~ dose + years",
                "family": "categorical",
                "errors": {"kind": "hc3"},
            },
            "shrunk": {"formula": "region ~ dose", "family": "categorical", "ridge": 2.0},
        },
    },
    "known": {
        "source": {
            "simulate": {
                "inputs": {"x": {"distribution": "uniform", "low": 0, "high": 1}},
                "mean": "exp(x)",
                "family": "gamma",
                "noise": {"shape": 8},
                "train": 30,
                "test": 40,
                "repeats": 10,
                "learning_curves": {"sizes": [20, 40]},
            }
        },
        "models": {"degree": {"formula": "y ~ poly(x, {d})", "family": "gamma", "sweep": {"d": [1, 2]}}},
    },
}


def table():
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "day": pd.date_range("2024-01-01", periods=ROWS),
            "age": generator.integers(20, 80, ROWS).astype(float),
            "dose": generator.normal(size=ROWS).round(3),
            "years": generator.uniform(1, 4, ROWS).round(2),
            "region": generator.choice(["north", "south", "west"], ROWS),
            "clinic": generator.integers(20, size=ROWS),
        }
    )
    mean = frame.years * np.exp(0.4 * frame.dose + frame.age / 60)
    frame["visits"], frame["guess"] = generator.poisson(mean * generator.gamma(6, 1 / 6, ROWS)), mean.round(1)
    frame.loc[[3, 50], "age"] = np.nan
    frame.loc[7, "dose"] = np.nan
    return frame


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main(clone, archive):
    environment = os.environ | {"PYTHONPATH": str(clone / "workflow"), "HELDOUT_OFFLINE": "1"}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run([sys.executable, "-m", "heldout", "init", folder], env=environment, check=True)
        (folder / "data").mkdir()
        table().to_csv(folder / "data/simulated.csv", index=False)
        table().head(5).to_csv(folder / "data/new.csv", index=False)
        for dataset, keys in DATASETS.items():
            YAML().dump(keys, folder / f"config/datasets/{dataset}.yaml")
        subprocess.run([sys.executable, "-m", "snakemake", "-c2"], cwd=folder, env=environment, check=True)
        with tarfile.open(archive, "w:xz") as packed:
            for part in KEPT:
                packed.add(folder / part, part, filter=anonymous)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
