"""Builds the study that a release is held to: make_study.py CLONE_OF_THE_RELEASE STUDY.

Its tables are simulated. STUDY is a key of STUDIES, and names the archive. Run it once for each released
format, and never again for an earlier one.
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


SOURCE = {"source": {"path": "data/simulated.csv"}}
CLUSTERED = {"errors": {"kind": "cluster", "column": "clinic"}}
QUASI = {"errors": {"kind": "quasi"}}
EVERY_KIND = {
    "amounts": {
        **SOURCE,
        "columns": {"age": {"fill": "median"}},
        "final_fit": True,
        "questions": {"dose": {"model": "slopes", "slope": "dose"}, "test": {"test": ["plain", "curves"]}},
        "models": {
            "plain": {"formula": "cost ~ dose", "weights": "years"},
            "curves": {
                "formula": "cost ~ poly(dose, 2) + bs(age, df=4) + ns(years, df=2)",
                "weights": "years",
            },
            "aliased": {"formula": "cost ~ scale(dose) + dose + relevel(region, 'west') * C(event)"},
            "logged": {"formula": "cost ~ dose", "family": "lognormal", "errors": {"kind": "hc3"}},
            "gamma": {"formula": "cost ~ poly(dose, 2, raw=True)", "family": "gamma"},
            "log_link": {"formula": "cost ~ dose", "link": "log"},
            "amount": {"formula": "cost ~ dose", "family": "poisson", **CLUSTERED},
            "median": {"formula": "cost ~ dose", "family": "laplace"},
            "upper": {"formula": "cost ~ dose", "family": "laplace", "quantile": 0.8},
            "ridge": {"formula": "cost ~ starts_with('reading', divide_by=2)", "ridge": "cv"},
            "net": {
                "formula": "cost ~ dose + pca(starts_with('reading'), 2, degree=2)",
                "lasso": 20,
                "ridge": 5,
            },
            "slopes": {"formula": "cost ~ dose + region + (dose | clinic)"},
            "nested": {"formula": "cost ~ dose + (1 | clinic/event)", "family": "lognormal"},
        },
    },
    "counts": {
        **SOURCE,
        "models": {
            "rate": {"formula": "sparse ~ dose", "family": "poisson", "exposure": "years", **QUASI},
            "spread": {"formula": "sparse ~ dose + offset(years / 4)", "family": "negative_binomial"},
            "zeros": {
                "formula": "sparse ~ dose + region",
                "family": "poisson",
                "zero": "~ dose",
                **CLUSTERED,
            },
            "both": {"formula": "sparse ~ dose", "family": "negative_binomial", "zero": "~ 1"},
            "shares": {"formula": "sparse ~ dose", "family": "binomial", "trials": "tries", **QUASI},
        },
    },
    "events": {
        **SOURCE,
        "models": {
            "probit": {"formula": "event ~ dose", "family": "binomial", "link": "probit"},
            "cloglog": {"formula": "event ~ dose", "family": "binomial", "link": "cloglog"},
            "separated": {"formula": "event ~ dose + I(event_note > 1)", "family": "binomial"},
            "words": {"formula": "event ~ words(note, 4)", "family": "binomial", "lasso": "cv"},
            "tfidf": {"formula": "event ~ tfidf(note)", "family": "binomial", "ridge": 1},
        },
    },
    "grades": {
        **SOURCE,
        "columns": {"grade": {"levels": ["low", "middle", "high"]}},
        "models": {
            "ordinal": {"formula": "grade ~ dose + region", "family": "ordinal"},
            "softmax": {"formula": "grade ~ dose", "family": "categorical"},
            "shrunk": {"formula": "grade ~ dose", "family": "categorical", "ridge": 2},
        },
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


def wider_table():
    frame = table()
    generator = np.random.default_rng(1)
    dose = frame.dose.fillna(0)
    level, slope = generator.normal(size=(2, 20))[:, frame.clinic]
    frame["cost"] = np.exp(2 + (level + dose * (1 + slope) + generator.normal(size=ROWS)) / 4).round(2)
    frame["event"] = (generator.logistic(size=ROWS) < dose).astype(int)
    frame["event_note"] = frame.event * generator.integers(3, size=ROWS)
    frame["sparse"] = frame.visits * (generator.random(ROWS) > 0.3)
    frame["tries"] = frame.visits + generator.integers(1, 20, ROWS)
    frame["grade"] = np.array(["low", "middle", "high"])[np.digitize(generator.logistic(dose), [-1, 1])]
    words = ["cough", "fever", "rash", "tired", "dizzy"]
    frame["note"] = [" ".join(generator.choice(words[event:], 3)) for event in frame.event]
    return frame.assign(**{f"reading{index}": generator.normal(dose).round(2) for index in range(4)})


STUDIES = {"format_1": (DATASETS, table), "model_format_1": (EVERY_KIND, wider_table)}


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main(clone, study):
    datasets, table = STUDIES[study]
    environment = os.environ | {"PYTHONPATH": str(clone / "workflow"), "HELDOUT_OFFLINE": "1"}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run([sys.executable, "-m", "heldout", "init", folder], env=environment, check=True)
        (folder / "data").mkdir()
        table().to_csv(folder / "data/simulated.csv", index=False)
        table().head(5).to_csv(folder / "data/new.csv", index=False)
        for dataset, keys in datasets.items():
            YAML().dump(keys, folder / f"config/datasets/{dataset}.yaml")
        subprocess.run([sys.executable, "-m", "snakemake", "-c2"], cwd=folder, env=environment, check=True)
        with tarfile.open(Path(__file__).with_name(f"{study}.tar.xz"), "w:xz") as packed:
            for part in KEPT:
                packed.add(folder / part, part, filter=anonymous)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2])
